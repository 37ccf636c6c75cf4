//! The loop that turns schedules into tasks.

mod cache;
mod decision;
mod fires;
mod handle;
mod registration;
mod rounds;

use std::{fmt, time::Duration};

use tokio::sync::mpsc;

pub(crate) use self::decision::{CountFrom, View};
pub use self::handle::{ScheduleState, SchedulerHandle};
use self::{handle::Reply, rounds::SchedulerLoop};
use crate::{
    Dialect, Error, ScheduleSource, TaskStore, health::Phase, on_drop::OnDrop, parse_timezone,
    schedule::Defaults,
};

/// Enqueues a task at each instant of each schedule in a source, which it reads again before
/// every fire. It runs no handler: a [`Consumer`](crate::Consumer) does.
///
/// Run one in every instance. There is no leader, and each instant fires once in the cluster.
///
/// ```
/// use taskwheel::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let store = MemoryStore::new();
/// let scheduler = DynamicScheduler::new(store.clone(), store.clone()).default_timezone("Europe/Berlin");
/// let handle = scheduler.handle();
/// tokio::spawn(scheduler.run(std::future::pending::<()>()));
///
/// store.save(Schedule::new("report", "0 2 * * *")).await?;
/// let states = handle.refresh().await?;
/// assert!(states[0].next_fire.is_some());
/// # Ok(()) }
/// ```
#[must_use = "a scheduler does nothing until it is run"]
pub struct DynamicScheduler<R, S> {
    source: R,
    store: S,
    timezone: String,
    dialect: Option<Dialect>,
    poll_interval: Duration,
    heartbeat_interval: Duration,
    handle: SchedulerHandle,
    refreshes: mpsc::UnboundedReceiver<Reply>,
}

impl<R: ScheduleSource, S: TaskStore> DynamicScheduler<R, S> {
    /// Reads schedules from `source`, and enqueues their tasks in `store`.
    pub fn new(source: R, store: S) -> Self {
        let (handle, refreshes) = SchedulerHandle::new();
        Self {
            source,
            store,
            timezone: "UTC".to_owned(),
            dialect: None,
            poll_interval: Duration::from_secs(1),
            heartbeat_interval: Duration::from_secs(30),
            handle,
            refreshes,
        }
    }

    /// The zone of schedules that name none, in place of UTC.
    ///
    /// Where schedulers that read one schedule differ on the default zone or dialect, all follow the
    /// one that has been running longest. So a new default applies once the old version has stopped.
    pub fn default_timezone(mut self, timezone: impl fmt::Display) -> Self {
        self.timezone = timezone.to_string();
        self
    }

    /// The dialect of schedules that name none. By default it follows from the number of fields.
    pub fn default_dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = Some(dialect);
        self
    }

    /// How often it looks for edits, in place of every second.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.poll_interval = interval;
        self
    }

    /// How often it logs on the target `taskwheel::heartbeat`, in place of every 30 seconds.
    pub fn heartbeat_interval(mut self, interval: Duration) -> Self {
        self.heartbeat_interval = interval;
        self
    }

    /// Its health, and `refresh`, for use while it runs.
    pub fn handle(&self) -> SchedulerHandle {
        self.handle.clone()
    }

    /// Fires schedules until `shutdown` completes, then returns within a second.
    ///
    /// # Errors
    ///
    /// Only before the first fire: [`Error::Setup`] or [`Error::Schema`]. Other errors of the
    /// store or the source are logged, shown in [health](SchedulerHandle::health) and retried.
    pub async fn run(self, shutdown: impl Future) -> Result<(), Error> {
        if self.poll_interval.is_zero() || self.heartbeat_interval.is_zero() {
            let mistake = "the scheduler needs poll and heartbeat intervals above zero";
            return Err(Error::Setup(mistake.to_owned()));
        }
        let defaults = Defaults {
            timezone: parse_timezone(&self.timezone)
                .map_err(|error| Error::Setup(format!("the scheduler's default {error}")))?,
            dialect: self.dialect,
        };
        let status = &*self.handle.status;
        status.start(defaults);
        let _stopped = OnDrop(|| status.state.lock().phase = Phase::Stopped);
        let mut rounds = SchedulerLoop::new(
            &self.source,
            &self.store,
            status,
            self.poll_interval,
            self.heartbeat_interval,
        );
        // A fire is atomic, so dropping one midway is safe.
        let result = tokio::select! {
            biased;
            _ = shutdown => Ok(()),
            error = rounds.run(self.refreshes) => Err(error),
            never = status.log_heartbeats(self.heartbeat_interval) => match never {},
        };
        rounds.stop().await;
        result
    }
}

impl<R, S> fmt::Debug for DynamicScheduler<R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicScheduler")
            .field("timezone", &self.timezone)
            .field("dialect", &self.dialect)
            .finish_non_exhaustive()
    }
}
