//! How many tasks there are, and who consumes them.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Waiting;
use crate::{
    Status, TaskId, TaskRecord,
    store::{Lease, LeaseId},
    time::{as_seconds, between, later},
};

/// The number of tasks of each kind, by state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The store's time.
    pub now: DateTime<Utc>,
    /// Each kind that has a task, by name.
    pub kinds: Vec<KindStatistics>,
    /// Where the store stops counting a kind's succeeded, failed or cancelled tasks: a count that
    /// equals this means "at least so many". Unfinished tasks are always counted in full.
    pub count_limit: Option<u64>,
}

impl Statistics {
    /// Exact counts at the store's time `now`.
    pub fn new(now: DateTime<Utc>, kinds: Vec<KindStatistics>) -> Self {
        Self {
            now,
            kinds,
            count_limit: None,
        }
    }

    /// The counts of one kind, if it has a task.
    pub fn kind(&self, kind: &str) -> Option<&KindStatistics> {
        self.kinds.iter().find(|counts| counts.kind == kind)
    }
}

/// One kind's part of [`Statistics`]. Each task is in exactly one count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KindStatistics {
    /// The kind.
    pub kind: String,
    /// Pending, and their time has come: the backlog.
    pub due: u64,
    /// Pending until a later time, with no failed attempt.
    pub delayed: u64,
    /// Pending until a later time, after a failed attempt.
    pub retrying: u64,
    /// Whether too many tasks are not due yet to look at each. `retrying` then means "at least so
    /// many", and the others are counted as `delayed` or `parked`, whichever seems commoner.
    pub retrying_is_partial: bool,
    /// Pending, and waiting for a sleep, a signal, their children or their dependencies.
    pub parked: u64,
    /// Pending, and waiting for another task, as under a serial key.
    pub blocked: u64,
    /// Claimed by a consumer.
    pub processing: u64,
    /// Succeeded, and still kept.
    pub succeeded: u64,
    /// Failed, and still kept.
    pub failed: u64,
    /// Cancelled, and still kept.
    pub cancelled: u64,
    /// How long the oldest due task has been due.
    #[serde(rename = "oldest_due_age_seconds", serialize_with = "as_seconds")]
    pub oldest_due_age: Option<Duration>,
    /// How long ago the time came of the oldest task that is still blocked.
    #[serde(skip)]
    pub oldest_blocked_age: Option<Duration>,
    /// When a task last finished.
    pub last_finished_at: Option<DateTime<Utc>>,
    /// When a task that is still kept last succeeded.
    pub last_succeeded_at: Option<DateTime<Utc>>,
    /// When a task that is still failed last failed for good.
    pub last_failed_at: Option<DateTime<Utc>>,
    /// A task that ran again after its lease expired, and finished in the last hour. A store may
    /// look only among the latest to finish.
    #[serde(skip)]
    pub ran_twice: Option<TaskId>,
}

impl KindStatistics {
    pub(crate) const RAN_TWICE_WINDOW: Duration = Duration::from_secs(3600);

    /// A kind with no tasks counted yet.
    pub fn new(kind: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            ..Self::default()
        }
    }

    /// Whether the split between `parked` and `delayed` is an estimate.
    pub fn parked_is_estimated(&self) -> bool {
        self.retrying_is_partial && self.parked > 0
    }

    /// Counts one more task, at the store's time `now`.
    pub fn count(&mut self, task: &TaskRecord, now: DateTime<Utc>) {
        let age = (task.run_at <= now).then(|| between(task.run_at, now));
        *match Waiting::of(task, now) {
            Some(Waiting::Blocked) => {
                self.oldest_blocked_age = self.oldest_blocked_age.max(age);
                &mut self.blocked
            }
            Some(Waiting::Due) => {
                self.oldest_due_age = self.oldest_due_age.max(age);
                &mut self.due
            }
            Some(Waiting::Delayed) => &mut self.delayed,
            Some(Waiting::Retrying) => &mut self.retrying,
            Some(Waiting::Parked) => &mut self.parked,
            None => self.count_of(task.status, task.finished_at),
        } += 1;
        let is_recent = |finished_at| between(finished_at, now) < Self::RAN_TWICE_WINDOW;
        if task.recoveries > 0 && task.finished_at.is_some_and(is_recent) {
            self.ran_twice = self.ran_twice.max(Some(task.id));
        }
    }

    /// Notes when a task with `status`, which is not pending, finished, and answers with the
    /// count that it belongs to.
    pub(crate) fn count_of(
        &mut self,
        status: Status,
        finished_at: Option<DateTime<Utc>>,
    ) -> &mut u64 {
        self.last_finished_at = self.last_finished_at.max(finished_at);
        match status {
            Status::Succeeded => {
                self.last_succeeded_at = self.last_succeeded_at.max(finished_at);
                &mut self.succeeded
            }
            Status::Failed => {
                self.last_failed_at = self.last_failed_at.max(finished_at);
                &mut self.failed
            }
            Status::Cancelled => &mut self.cancelled,
            Status::Pending | Status::Processing => &mut self.processing,
        }
    }
}

/// A consumer whose lease has not expired.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LiveConsumer {
    /// Its lease.
    #[serde(skip)]
    pub lease: LeaseId,
    /// The host and the process id, such as `web-1:4242`.
    pub name: String,
    /// The machine's name.
    pub host: String,
    /// The kinds that it handles.
    pub kinds: Vec<String>,
    /// Whether its release was made for an older version of the store's schema than this one.
    pub older_release: bool,
    /// When it last renewed its lease.
    pub renewed_at: DateTime<Utc>,
    /// When its lease runs out, unless it is renewed.
    pub expires_at: DateTime<Utc>,
}

impl LiveConsumer {
    /// The holder of `lease`, which was opened or last renewed at `renewed_at`.
    pub fn new(lease: Lease, renewed_at: DateTime<Utc>) -> Self {
        Self {
            lease: lease.id,
            name: lease.consumer,
            host: lease.host,
            kinds: lease.kinds,
            older_release: false,
            renewed_at,
            expires_at: later(renewed_at, lease.ttl),
        }
    }
}
