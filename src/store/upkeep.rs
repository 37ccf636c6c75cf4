//! Taking back lost tasks, and forgetting old ones.

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::{
    Status,
    task::MAX_RECOVERIES,
    time::{CENTURY, later},
};

/// How many lost tasks to take back.
///
/// Each loses its token and gains a recovery, but uses no attempt.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecoverRequest {
    /// The most lost tasks in this call, and the most expired ones.
    pub limit: usize,
    /// A task that has had this many recoveries already is failed, with that reason.
    pub max_recoveries: u32,
}

impl RecoverRequest {
    /// A request for at most `limit` tasks, with the default of 5 recoveries.
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            max_recoveries: MAX_RECOVERIES,
        }
    }
}

/// The answer to a [`RecoverRequest`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recovered {
    /// The tasks that are pending again.
    pub requeued: usize,
    /// The tasks that ended: out of recoveries, or cancelled while they ran.
    pub ended: usize,
    /// The pending tasks that failed, since their expiry had passed.
    pub expired: usize,
}

impl Recovered {
    /// Counts a task that its recovery left with `status`.
    pub fn count(&mut self, status: Status) {
        if status.is_finished() {
            self.ended += 1;
        } else {
            self.requeued += 1;
        }
    }
}

/// Which finished tasks to delete.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PruneRequest {
    /// Only these kinds, so that one service's retention never applies to another's tasks.
    pub kinds: Vec<String>,
    /// How long each is kept after it finished.
    pub retention: Retention,
    /// The most tasks in this call.
    pub limit: usize,
}

impl PruneRequest {
    /// A request for at most `limit` tasks of these kinds.
    pub fn new(
        kinds: impl IntoIterator<Item = impl Into<String>>,
        retention: Retention,
        limit: usize,
    ) -> Self {
        Self {
            kinds: kinds.into_iter().map(Into::into).collect(),
            retention,
            limit,
        }
    }
}

/// How long finished tasks are kept. `None` is for ever.
///
/// By default keyed and failed tasks are kept for ever, and the rest for 7 days. A key is only
/// unique while its task is kept: forgetting it allows a second run.
///
/// ```
/// use std::time::Duration;
/// use taskwheel::Retention;
///
/// let year = Duration::from_secs(365 * 86_400);
/// let retention = Retention::default().keyed(year);
/// assert_eq!(retention.period(true, false), Some(year));
/// assert_eq!(retention.period(true, true), None); // failed ones are still kept
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Retention {
    finished: Option<Duration>,
    failed: Option<Duration>,
    keyed: Option<Duration>,
    payloads: Option<Duration>,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            finished: Some(Duration::from_secs(7 * 86_400)),
            failed: None,
            keyed: None,
            payloads: None,
        }
    }
}

impl Retention {
    /// For tasks that have no key and did not fail.
    pub fn finished(mut self, period: impl Into<Option<Duration>>) -> Self {
        self.finished = period.into();
        self
    }

    /// For failed tasks.
    pub fn failed(mut self, period: impl Into<Option<Duration>>) -> Self {
        self.failed = period.into();
        self
    }

    /// For tasks with a key. One that failed is kept for the longer of the two periods.
    pub fn keyed(mut self, period: impl Into<Option<Duration>>) -> Self {
        self.keyed = period.into();
        self
    }

    /// For the payload of a task that succeeded, which then becomes `null`. The task and its key
    /// stay. By default a payload lasts as long as its task.
    pub fn payloads(mut self, period: impl Into<Option<Duration>>) -> Self {
        self.payloads = period.into();
        self
    }

    /// How long a payload is kept after its task succeeded: as long as the task, or at most 100 years.
    pub fn payload_period(&self) -> Option<Duration> {
        self.payloads.filter(|&period| period <= CENTURY)
    }

    /// How long such a task is kept after it finished: for ever, or at most 100 years.
    pub fn period(&self, keyed: bool, failed: bool) -> Option<Duration> {
        let period = match (keyed, failed) {
            (true, true) => Some(self.keyed?.max(self.failed?)),
            (true, false) => self.keyed,
            (false, true) => self.failed,
            (false, false) => self.finished,
        };
        period.filter(|&period| period <= CENTURY)
    }

    /// Whether a task that ended with `status` at `finished_at` has been kept long enough.
    pub(super) fn has_passed(
        &self,
        keyed: bool,
        status: Status,
        finished_at: DateTime<Utc>,
        now: DateTime<Utc>,
    ) -> bool {
        let period = self.period(keyed, status == Status::Failed);
        period.is_some_and(|period| later(finished_at, period) <= now)
    }
}
