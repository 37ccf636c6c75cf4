//! Every change of status after the claim, as the built-in stores make it.

use chrono::{DateTime, Utc};

use super::{
    Outcome, Status, TaskRecord, Token,
    limits::{MAX_COUNT, cut},
};
use crate::time::later;

/// From this many recoveries on, a task is a suspect: a consumer holds at most one.
pub(crate) const SUSPECT_RECOVERIES: u32 = 2;
/// A lease that expires under a task with this many recoveries fails it.
pub(crate) const MAX_RECOVERIES: u32 = 5;

const FAILURES_KEPT: usize = 10;
const FAILURE_BYTES: usize = 1 << 10;

impl TaskRecord {
    /// The guard on every write by a worker.
    pub(crate) fn is_owned_by(&self, token: Token) -> bool {
        self.token == Some(token) && self.status == Status::Processing
    }

    pub(crate) fn settle(&mut self, outcome: &Outcome, now: DateTime<Utc>) {
        if let Some(error) = outcome.error() {
            self.note_failure(error, now);
        }
        if outcome.uses_attempt() {
            self.attempts = (self.attempts + 1).min(MAX_COUNT);
        }
        if let Some(delay) = outcome.delay() {
            self.run_at = later(now, delay);
        }
        self.output = outcome.output().map(str::to_owned);
        self.move_to(outcome.status(), now);
    }

    /// Hands back a task whose claim never reached its consumer.
    pub(crate) fn abandon(&mut self, now: DateTime<Utc>) {
        self.token = None;
        self.move_to(Status::Pending, now);
    }

    /// Takes back a task whose lease is gone.
    pub(crate) fn recover(&mut self, max_recoveries: u32, now: DateTime<Utc>) {
        self.token = None;
        self.recoveries = (self.recoveries + 1).min(MAX_COUNT);
        if self.recoveries <= max_recoveries {
            self.note_failure("the lease expired: its consumer died or stalled", now);
            return self.move_to(Status::Pending, now);
        }
        let times = self.recoveries;
        let error = format!("the lease expired {times} times: this task may crash its process");
        self.note_failure(&error, now);
        self.move_to(Status::Failed, now);
    }

    /// Ends a pending task, or asks a running one to stop. False if it has finished.
    pub(crate) fn cancel(&mut self, now: DateTime<Utc>) -> bool {
        match self.status {
            Status::Pending => self.move_to(Status::Cancelled, now),
            Status::Processing => self.cancel_requested = true,
            _ => return false,
        }
        true
    }

    pub(crate) fn supersede(&mut self, now: DateTime<Utc>) {
        let cause = self.last_error.as_deref().unwrap_or("an error");
        let error =
            format_args!("superseded by a later fire while waiting to retry after: {cause}");
        self.last_error = Some(cut(error, super::limits::ERROR_BYTES));
        self.move_to(Status::Failed, now);
    }

    /// An operator's retry: due now, with fresh counts. False unless it failed or was cancelled.
    pub(crate) fn retry(&mut self, now: DateTime<Utc>) -> bool {
        if !matches!(self.status, Status::Failed | Status::Cancelled) {
            return false;
        }
        self.attempts = 0;
        self.recoveries = 0;
        self.token = None;
        self.run_at = now;
        self.cancel_requested = false;
        self.blocked = self.serial_key.is_some();
        self.move_to(Status::Pending, now);
        true
    }

    fn move_to(&mut self, status: Status, now: DateTime<Utc>) {
        // A task that was asked to stop never waits for another run.
        self.status = match status {
            Status::Pending if self.cancel_requested => Status::Cancelled,
            status => status,
        };
        self.finished_at = self.status.is_finished().then_some(now);
        self.blocked &= !self.status.is_finished();
        self.cancel_requested = false;
        self.lease = None;
    }

    fn note_failure(&mut self, error: &str, now: DateTime<Utc>) {
        let failure = self.attempt(self.attempts + 1, now, Some(cut(error, FAILURE_BYTES)));
        let surplus = self.failures.len().saturating_sub(FAILURES_KEPT - 1);
        self.failures.drain(..surplus);
        self.failures.push(failure);
        self.last_error = Some(cut(error, super::limits::ERROR_BYTES));
    }
}
