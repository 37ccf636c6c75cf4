//! Code that wraps every run.

use std::{any::type_name, fmt, panic::AssertUnwindSafe};

use async_trait::async_trait;
use futures::FutureExt;
use smallvec::SmallVec;

use super::{AnyHandler, TaskContext, TaskError, workflow::run_shards};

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

    /// Does for a batch what [`around`](Self::around) does for one task. Override it together with
    /// [`wraps_batches`](Self::wraps_batches). The default runs no batch, and fails its attempt.
    ///
    /// To refuse one task, fail the batch. It is then split until that task is alone.
    async fn around_batch(&self, tasks: &[TaskContext], next: Next<'_>) -> Result<(), TaskError> {
        let _ = (tasks, next);
        Err(format!(
            "the middleware `{}` has no `around_batch`",
            type_name::<Self>()
        )
        .into())
    }

    /// Whether it has an [`around_batch`](Self::around_batch). If not, a consumer with a batch
    /// handler refuses to start, so that no check is skipped for the tasks of a batch.
    fn wraps_batches(&self) -> bool {
        false
    }
}

/// The rest of a run: the inner middleware, then the handler.
#[must_use = "the handler runs only if `run` is awaited"]
pub struct Next<'a> {
    middleware: &'a [Box<dyn Middleware>],
    handler: &'a AnyHandler,
    tasks: &'a [TaskContext],
    payloads: SmallVec<[String; 1]>,
}

impl<'a> Next<'a> {
    pub(crate) fn new(
        middleware: &'a [Box<dyn Middleware>],
        handler: &'a AnyHandler,
        tasks: &'a [TaskContext],
        payloads: SmallVec<[String; 1]>,
    ) -> Self {
        Self {
            middleware,
            handler,
            tasks,
            payloads,
        }
    }

    /// Runs it.
    pub async fn run(self) -> Result<(), TaskError> {
        let running = async move {
            if let Some((outer, middleware)) = self.middleware.split_first() {
                let (tasks, is_batch) = (self.tasks, self.handler.batching.is_some());
                let next = Self { middleware, ..self };
                return match is_batch {
                    true => outer.around_batch(tasks, next).await,
                    false => outer.around(&tasks[0], next).await,
                };
            }
            let (handler, first) = (&self.handler.erased, &self.tasks[0]);
            let running = match first.claimed().has_shards() {
                true => {
                    let after = |parent: &_, payload: &_, shards| {
                        handler.after_shards(parent, payload, shards)
                    };
                    Box::pin(run_shards(first.clone(), self.payloads[0].clone(), after))
                }
                false => handler.start(self.tasks, &self.payloads),
            };
            drop(self.payloads);
            running.await
        };
        let result = AssertUnwindSafe(running).catch_unwind().await;
        result.unwrap_or_else(|panic| Err(TaskError::panicked(&*panic)))
    }
}

impl fmt::Debug for Next<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next")
            .field("tasks", &self.tasks)
            .finish_non_exhaustive()
    }
}
