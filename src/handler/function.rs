//! A closure as a handler.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use super::{
    AnyHandler, HandlerSettings, IntoHandler, Task, TaskContext, TaskError,
    any::{ErasedHandler, Running, decode_and_handle},
};

/// Makes a handler of a closure, for a kind that may be known only at run time.
///
/// ```
/// use taskwheel::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let greet = handler_fn("greet", |task: Task<String>| async move {
///     println!("Hello, {}", task.payload());
///     Ok(())
/// });
/// let store = MemoryStore::new();
/// store.enqueue(NewTask::new("greet", "Ada")).await?;
/// assert_eq!(Consumer::new(store).handler(greet).run_until_idle().await?.succeeded, 1);
/// # Ok(()) }
/// ```
pub fn handler_fn<P, F, R>(kind: impl Into<String>, handle: F) -> HandlerFn
where
    P: DeserializeOwned + Send + 'static,
    F: Fn(Task<P>) -> R + Send + Sync + 'static,
    R: Future<Output = Result<(), TaskError>> + Send + 'static,
{
    HandlerFn(AnyHandler {
        kind: kind.into().into(),
        settings: HandlerSettings::new(),
        batching: None,
        erased: Box::new(Closure(handle, PhantomData)),
    })
}

/// The handler that [`handler_fn`] makes.
#[derive(Debug)]
#[must_use = "a handler does nothing until it is given to a consumer"]
pub struct HandlerFn(AnyHandler);

impl HandlerFn {
    /// Sets its timeout, retries and concurrency.
    pub fn settings(mut self, settings: HandlerSettings) -> Self {
        self.0.settings = settings;
        self
    }
}

impl IntoHandler for HandlerFn {
    fn into_handler(self) -> AnyHandler {
        self.0
    }
}

struct Closure<F, P>(F, PhantomData<fn(P)>);

impl<P, F, R> ErasedHandler for Closure<F, P>
where
    P: DeserializeOwned + Send + 'static,
    F: Fn(Task<P>) -> R + Send + Sync + 'static,
    R: Future<Output = Result<(), TaskError>> + Send + 'static,
{
    fn start(&self, tasks: &[TaskContext], payloads: &[String]) -> Running<'_> {
        decode_and_handle(&tasks[0], &payloads[0], |task| Box::pin((self.0)(task)))
    }
}
