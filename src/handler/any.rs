//! Handlers of every payload type behind one type.

use std::{fmt, future::ready, sync::Arc};

use futures::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::{Batching, HandlerSettings, Joined, Task, TaskContext, TaskError, TaskHandler};
use crate::task::json;

pub(super) type Running<'a> = BoxFuture<'a, Result<(), TaskError>>;

/// What [`Consumer::handler`](crate::Consumer::handler) takes: a [`TaskHandler`], an `Arc` of
/// one, or a [`handler_fn`](super::handler_fn).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a task handler",
    note = "implement `TaskHandler` for it, or wrap a closure in `handler_fn(kind, ..)`",
    note = "a batch handler goes to `Consumer::batch_handler`"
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
    /// A plain handler has none.
    pub(crate) batching: Option<Batching>,
    pub(super) erased: Box<dyn ErasedHandler>,
}

pub(super) trait ErasedHandler: Send + Sync + 'static {
    /// Calls the handler with the tasks of one run. For a plain handler that is exactly one.
    fn start(&self, tasks: &[TaskContext], payloads: &[String]) -> Running<'_>;

    /// Calls the handler with the parent of shards that have all ended.
    fn after_shards(&self, _parent: &TaskContext, _payload: &str, _shards: Joined) -> Running<'_> {
        Box::pin(ready(Ok(())))
    }
}

impl<H: TaskHandler> ErasedHandler for H {
    fn start(&self, tasks: &[TaskContext], payloads: &[String]) -> Running<'_> {
        decode_and_handle(&tasks[0], &payloads[0], |task| self.handle(task))
    }

    fn after_shards(&self, parent: &TaskContext, payload: &str, shards: Joined) -> Running<'_> {
        decode_and_handle(parent, payload, |task| {
            TaskHandler::after_shards(self, task, shards)
        })
    }
}

impl<H: TaskHandler> IntoHandler for H {
    fn into_handler(self) -> AnyHandler {
        AnyHandler {
            kind: H::KIND.into(),
            settings: self.settings(),
            batching: None,
            erased: Box::new(self),
        }
    }
}

pub(super) fn decode_and_handle<'a, P: DeserializeOwned>(
    context: &TaskContext,
    payload: &str,
    handle: impl FnOnce(Task<P>) -> Running<'a>,
) -> Running<'a> {
    match decode(context, payload) {
        Ok(task) => handle(task),
        Err(error) => Box::pin(ready(Err(error))),
    }
}

pub(super) fn decode<P: DeserializeOwned>(
    context: &TaskContext,
    payload: &str,
) -> Result<Task<P>, TaskError> {
    let payload = json::decode(payload).map_err(|error| TaskError::undecodable(&error))?;
    Ok(Task::new(context.clone(), payload))
}

impl fmt::Debug for AnyHandler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)
    }
}
