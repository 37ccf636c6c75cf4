//! Code that wraps every run.

use std::{fmt, panic::AssertUnwindSafe};

use async_trait::async_trait;
use futures::FutureExt;

use super::{AnyHandler, TaskContext, TaskError};

/// Wraps every run of a consumer: to set a tenant, report errors or continue a trace.
///
/// It sees a panic or an undecodable payload as an error from [`Next::run`]. The handler's
/// timeout covers it too, and drops it with the handler.
///
/// ```
/// use taskwheel::prelude::*;
///
/// struct ReportErrors;
///
/// #[async_trait]
/// impl Middleware for ReportErrors {
///     async fn around(&self, task: &TaskContext, next: Next<'_>) -> Result<(), TaskError> {
///         next.run().await.inspect_err(|error| eprintln!("task {}: {error}", task.id()))
///     }
/// }
///
/// let consumer = Consumer::new(MemoryStore::new()).middleware(ReportErrors);
/// ```
#[async_trait]
pub trait Middleware: Send + Sync + 'static {
    /// Runs `next`, or does not, and answers as a handler would.
    async fn around(&self, task: &TaskContext, next: Next<'_>) -> Result<(), TaskError>;
}

/// The rest of a run: the inner middleware, then the handler.
#[must_use = "the handler runs only if `run` is awaited"]
pub struct Next<'a> {
    middleware: &'a [Box<dyn Middleware>],
    handler: &'a AnyHandler,
    context: &'a TaskContext,
    payload: String,
}

impl<'a> Next<'a> {
    pub(crate) fn new(
        middleware: &'a [Box<dyn Middleware>],
        handler: &'a AnyHandler,
        context: &'a TaskContext,
        payload: String,
    ) -> Self {
        Self {
            middleware,
            handler,
            context,
            payload,
        }
    }

    /// Runs it.
    pub async fn run(self) -> Result<(), TaskError> {
        let running = async move {
            if let Some((outer, middleware)) = self.middleware.split_first() {
                return outer
                    .around(self.context, Self { middleware, ..self })
                    .await;
            }
            let running = self
                .handler
                .erased
                .start(self.context.clone(), &self.payload);
            drop(self.payload);
            running.await
        };
        let result = AssertUnwindSafe(running).catch_unwind().await;
        result.unwrap_or_else(|panic| Err(TaskError::panicked(&*panic)))
    }
}

impl fmt::Debug for Next<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next")
            .field("task", self.context)
            .finish_non_exhaustive()
    }
}
