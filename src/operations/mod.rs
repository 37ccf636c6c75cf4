//! What an operator asks, answered once for Rust, HTTP and the command.

#[cfg(feature = "metrics")]
mod backlog;
mod checks;
mod diagnosis;
mod explanation;
mod failures;
mod finding;
mod held;
mod history;
mod parked;
mod partitions;
mod reason;
mod schedule_checks;
mod schedules;
mod snapshot;
mod stranded;
mod waiting;
mod workflow;

use std::{fmt, sync::Arc, time::Duration};

use self::waiting::SharedPoller;
pub use self::{
    diagnosis::Diagnosis,
    explanation::Explanation,
    finding::{ErrorGroup, Finding, Trouble},
    history::ScheduleRun,
    reason::{Cause, Reason},
    schedules::ScheduleReport,
    workflow::{ChildrenReport, Dependency, Relative, StepReport, StepState, WorkflowReport},
};
use crate::{
    ConsumerHandle, Health, IntakeHandle, Redaction, ScheduleSource, SchedulerHandle, TaskAdmin,
};

/// Diagnosis, schedule listings and waiting, over any [`TaskAdmin`] store. It is cheap to clone.
///
/// A store is enough, so it works from any process. Each further part that it is given makes its
/// answers fuller.
///
/// ```
/// use taskwheel::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let store = MemoryStore::new();
/// let operations = Operations::new(store.clone()).source(store.clone());
///
/// let id = store.enqueue(NewTask::new("mail", "Ada")).await?.id();
/// let why = operations.explain(id).await?;
/// assert!(why.to_string().contains("no live consumer handles"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Operations {
    store: Arc<dyn TaskAdmin>,
    source: Option<Arc<dyn ScheduleSource>>,
    consumers: Vec<ConsumerHandle>,
    intakes: Vec<IntakeHandle>,
    scheduler: Option<SchedulerHandle>,
    max_due_age: Duration,
    max_run_time: Duration,
    poller: SharedPoller,
    /// The rule by which errors are masked before they are grouped.
    pub(crate) redaction: Option<Redaction>,
}

impl Operations {
    /// Operations on `store`, with no schedules.
    pub fn new(store: impl TaskAdmin) -> Self {
        Self {
            store: Arc::new(store),
            source: None,
            consumers: Vec::new(),
            intakes: Vec::new(),
            scheduler: None,
            max_due_age: Duration::from_secs(5 * 60),
            max_run_time: Duration::from_secs(15 * 60),
            poller: SharedPoller::default(),
            redaction: None,
        }
    }

    /// Reads the schedules from `source`, which may be the store itself.
    pub fn source(mut self, source: impl ScheduleSource) -> Self {
        self.source = Some(Arc::new(source));
        self
    }

    /// Adds a consumer of this process, whose health then counts.
    pub fn consumer(mut self, handle: ConsumerHandle) -> Self {
        self.consumers.push(handle);
        self
    }

    /// Adds an intake of this process, whose health then counts.
    pub fn intake(mut self, handle: IntakeHandle) -> Self {
        self.intakes.push(handle);
        self
    }

    /// Gives it this process's scheduler, whose health then counts, and which can be refreshed.
    pub fn scheduler(mut self, handle: SchedulerHandle) -> Self {
        self.scheduler = Some(handle);
        self
    }

    /// Diagnoses a [backlog](Trouble::Backlog) once a task has been due for this long, in place
    /// of 5 minutes.
    pub fn max_due_age(mut self, age: Duration) -> Self {
        self.max_due_age = age;
        self
    }

    /// Diagnoses a task that [stays in processing](Trouble::StaysProcessing) once it has run for
    /// this long, in place of 15 minutes.
    pub fn max_run_time(mut self, time: Duration) -> Self {
        self.max_run_time = time;
        self
    }

    /// The store.
    pub fn store(&self) -> &dyn TaskAdmin {
        &*self.store
    }

    #[cfg(feature = "http")]
    pub(crate) fn given_source(&self) -> Option<&dyn ScheduleSource> {
        self.source.as_deref()
    }

    #[cfg(feature = "http")]
    pub(crate) fn has_scheduler(&self) -> bool {
        self.scheduler.is_some()
    }

    /// The health of every consumer, intake and scheduler that it was given, as one.
    pub fn health(&self) -> Health {
        let consumers = self.consumers.iter().map(ConsumerHandle::health);
        let scheduler = self.scheduler.iter().map(SchedulerHandle::health);
        consumers
            .chain(self.intakes.iter().map(IntakeHandle::health))
            .chain(scheduler)
            .fold(Health::default(), Health::and)
    }
}

impl fmt::Debug for Operations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Operations").finish_non_exhaustive()
    }
}
