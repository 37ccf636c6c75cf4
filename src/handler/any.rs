//! Handlers of every payload type behind one type.

use std::{fmt, future::ready, sync::Arc};

use futures::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::{HandlerSettings, Task, TaskContext, TaskError, TaskHandler};
use crate::task::json;

pub(super) type Running<'a> = BoxFuture<'a, Result<(), TaskError>>;

/// What [`Consumer::handler`](crate::Consumer::handler) takes: a [`TaskHandler`], an `Arc` of
/// one, or a [`handler_fn`](super::handler_fn).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a task handler",
    note = "implement `TaskHandler` for it, or wrap a closure in `handler_fn(kind, ..)`"
)]
pub trait IntoHandler {
    /// No other crate can name the result, which seals the trait.
    #[doc(hidden)]
    fn into_handler(self) -> AnyHandler;
}

#[doc(hidden)]
pub struct AnyHandler {
    pub(crate) kind: Arc<str>,
    pub(crate) settings: HandlerSettings,
    pub(super) erased: Box<dyn ErasedHandler>,
}

pub(super) trait ErasedHandler: Send + Sync + 'static {
    fn start(&self, context: TaskContext, payload: &str) -> Running<'_>;
}

impl<H: TaskHandler> ErasedHandler for H {
    fn start(&self, context: TaskContext, payload: &str) -> Running<'_> {
        decode_and_handle(context, payload, |task| self.handle(task))
    }
}

impl<H: TaskHandler> IntoHandler for H {
    fn into_handler(self) -> AnyHandler {
        AnyHandler {
            kind: H::KIND.into(),
            settings: self.settings(),
            erased: Box::new(self),
        }
    }
}

pub(super) fn decode_and_handle<'a, P: DeserializeOwned>(
    context: TaskContext,
    payload: &str,
    handle: impl FnOnce(Task<P>) -> Running<'a>,
) -> Running<'a> {
    match json::decode(payload) {
        Ok(payload) => handle(Task::new(context, payload)),
        Err(error) => Box::pin(ready(Err(TaskError::undecodable(&error)))),
    }
}

impl fmt::Debug for AnyHandler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)
    }
}
