//! The loop that claims tasks, runs their handlers and settles the results.
//!
//! `claiming` fetches a task, which then waits among the `held_tasks` until `running` calls its
//! handler. `outcome` decides what the run means, and `settling` writes that to the store. `lease`,
//! `progress` and `upkeep` work beside them, and `serve` starts and stops them all.
//!
//! Tasks wait and run in batches. Each task of a plain handler is a batch of one.

mod batch_size;
mod claiming;
mod deadline;
mod handle;
mod held_tasks;
mod lane;
mod lease;
mod outbox;
mod outcome;
mod plan;
mod progress;
mod queue;
mod report;
mod running;
mod runtime_waker;
mod serve;
mod settings;
mod settling;
mod shared;
mod slots;
mod splits;
mod upkeep;

use std::{fmt, future::pending, sync::Arc, time::Duration};

use self::{claiming::Until, settings::Settings, shared::Shared};
pub use self::{handle::ConsumerHandle, report::Counts};
use crate::{Batched, Error, IntoHandler, Middleware, Retention, TaskStore, handler::AnyHandler};

/// Claims the due tasks of its handlers' kinds from a store, and runs them.
///
/// Any number of consumers, in any number of processes, may share a store. It sizes its claims
/// by itself: there is nothing to tune for speed.
///
/// ```
/// use taskwheel::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let store = MemoryStore::new();
/// let consumer = Consumer::new(store.clone())
///     .handler(handler_fn("ping", |_: Task<()>| async { Ok(()) }))
///     .concurrency(64);
///
/// let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
/// let running = tokio::spawn(consumer.run(stopped));
/// store.enqueue(NewTask::new("ping", ())).await?;
///
/// drop(stop);
/// running.await.unwrap()
/// # }
/// ```
#[must_use = "a consumer does nothing until it is run"]
pub struct Consumer<S> {
    store: S,
    handlers: Vec<AnyHandler>,
    middleware: Vec<Box<dyn Middleware>>,
    settings: Settings,
    handle: ConsumerHandle,
}

impl<S: TaskStore> Consumer<S> {
    /// A consumer with no handler yet.
    pub fn new(store: S) -> Self {
        Self {
            store,
            handlers: Vec::new(),
            middleware: Vec::new(),
            settings: Settings::default(),
            handle: ConsumerHandle::new(),
        }
    }

    /// Adds the handler of one kind. Tasks of other kinds wait for a consumer that has theirs.
    pub fn handler(mut self, handler: impl IntoHandler) -> Self {
        self.handlers.push(handler.into_handler());
        self
    }

    /// Adds the handler of one kind that takes its tasks in batches: a [`batch_fn`](crate::batch_fn)
    /// or a [`BatchHandler`](crate::BatchHandler).
    pub fn batch_handler(mut self, handler: impl Into<Batched>) -> Self {
        self.handlers.push(handler.into().0);
        self
    }

    /// Wraps every run. The first one added is the outermost.
    pub fn middleware(mut self, middleware: impl Middleware) -> Self {
        self.middleware.push(Box::new(middleware));
        self
    }

    /// Runs at most this many tasks at once, in place of 32. A batch counts as one.
    pub fn concurrency(mut self, limit: usize) -> Self {
        self.settings.concurrency = limit;
        self
    }

    /// How long after its last sign of life its tasks go to other consumers: 100 ms to a day, and
    /// 30 seconds by default. It renews at a third of this, so a task may run for much longer.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = lease;
        self
    }

    /// How long a handler that was asked to stop may go on, in place of 25 seconds.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.settings.grace = grace;
        self
    }

    /// How often it looks for tasks that no wake-up told it of, in place of every second.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.settings.poll_interval = interval;
        self
    }

    /// How often it logs on the target `taskwheel::heartbeat`, in place of every 30 seconds.
    pub fn heartbeat_interval(mut self, interval: Duration) -> Self {
        self.settings.heartbeat_interval = interval;
        self
    }

    /// How often a task may be recovered from an expired lease, in place of 5. The next expiry
    /// fails it. Any consumer recovers tasks of any kind, so give all the same number.
    pub fn max_recoveries(mut self, recoveries: u32) -> Self {
        self.settings.max_recoveries = recoveries;
        self
    }

    /// How long finished tasks of its kinds are kept, unless their handler's
    /// [settings](crate::HandlerSettings::retention) say otherwise.
    pub fn retention(mut self, retention: Retention) -> Self {
        self.settings.retention = retention;
        self
    }

    /// A view of its health and counts, for use while it runs.
    pub fn handle(&self) -> ConsumerHandle {
        self.handle.clone()
    }

    /// Works until `shutdown` completes, then stops within the grace period and a few seconds.
    ///
    /// Stopping hands back the tasks that have not started, asks the running ones to stop, and at
    /// the end of the grace period drops and hands back the rest. None of this uses an attempt.
    /// Dropping this future drops the handlers too, and leaves their tasks to recovery.
    ///
    /// # Errors
    ///
    /// Only before the first claim: [`Error::Setup`] or [`Error::Schema`]. Other store errors are
    /// logged, shown in [health](ConsumerHandle::health) and retried.
    pub async fn run(self, shutdown: impl Future) -> Result<(), Error> {
        serve::serve(self.into_shared()?, Until::Stopped, shutdown).await
    }

    /// Works until nothing of its kinds is due or running here, and counts how the runs ended.
    /// A task that waits for a later time, a retry included, is left for a later run.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub async fn run_until_idle(self) -> Result<Counts, Error> {
        let handle = self.handle();
        serve::serve(self.into_shared()?, Until::Idle, pending::<()>()).await?;
        Ok(handle.counts())
    }

    fn into_shared(self) -> Result<Arc<Shared>, Error> {
        self.settings.check(&self.handlers, &self.middleware)?;
        let empties_payloads = |handler| {
            self.settings
                .retention_of(handler)
                .payload_period()
                .is_some()
        };
        if self.handlers.iter().any(empties_payloads)
            && !self.store.capabilities().payload_retention
        {
            return Err(Error::Unsupported("`Retention::payloads`"));
        }
        let store = Arc::new(self.store);
        Ok(Shared::new(
            store,
            self.handlers,
            self.middleware,
            self.settings,
            self.handle,
        ))
    }
}

impl<S> fmt::Debug for Consumer<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer")
            .field("handlers", &self.handlers)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
