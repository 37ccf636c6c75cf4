//! What the library logs on this thread, as JSON and as plain text.

use std::{cell::RefCell, io, sync::Once};

use serde_json::Value;
use tracing_subscriber::{filter::dynamic_filter_fn, fmt, prelude::*};

const JSON: usize = 0;
const TEXT: usize = 1;

thread_local! {
    static CAPTURED: RefCell<Option<[Vec<u8>; 2]>> = const { RefCell::new(None) };
}

struct Sink(usize);

impl io::Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        CAPTURED.with_borrow_mut(|captured| captured.as_mut().unwrap()[self.0].write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) struct Logs(());

impl Logs {
    /// The subscriber is global: `tracing` caches for all threads whether an event has a listener.
    pub(crate) fn capture() -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            tracing_subscriber::registry()
                .with(
                    fmt::layer()
                        .json()
                        .flatten_event(true)
                        .with_writer(|| Sink(JSON)),
                )
                .with(fmt::layer().with_ansi(false).with_writer(|| Sink(TEXT)))
                .with(dynamic_filter_fn(|_, _| {
                    CAPTURED.with_borrow(Option::is_some)
                }))
                .init();
        });
        CAPTURED.set(Some(Default::default()));
        Self(())
    }

    pub(crate) fn text(&self) -> String {
        read(TEXT)
    }

    pub(crate) fn events(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap();
        read(JSON).lines().map(parse).collect()
    }

    /// The events whose message starts with `opening`.
    pub(crate) fn saying(&self, opening: &str) -> Vec<Value> {
        let says = |event: &Value| event["message"].as_str().unwrap().starts_with(opening);
        self.events().into_iter().filter(says).collect()
    }
}

fn read(format: usize) -> String {
    let bytes = CAPTURED.with_borrow(|captured| captured.as_ref().unwrap()[format].clone());
    String::from_utf8(bytes).unwrap()
}
