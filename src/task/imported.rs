//! Giving a new task a [`Past`], and reading it.

use std::fmt::Display;

use chrono::{DateTime, SubsecRound, TimeZone, Utc};

use super::{
    NewTask, Past, Status, ValidTask,
    limits::{ERROR_BYTES, MAX_COUNT, cut},
};
use crate::{Error, time::LATEST};

impl NewTask {
    /// Stores it as a task that succeeded at `time`, so that its [key](Self::key) is taken and it
    /// never runs. It is listed, counted and pruned by that time.
    ///
    /// See [`import`](crate::TaskStoreExt::import), which refuses a time that has yet to come. An
    /// enqueue takes such a time as the present.
    pub fn already_succeeded<Z: TimeZone>(self, time: DateTime<Z>) -> Self {
        self.ended(Status::Succeeded, time)
    }

    /// Like [`already_succeeded`](Self::already_succeeded), for a task that failed for good. It runs
    /// only if an operator retries it. It calls no failure hook, and holds up no serial key.
    pub fn already_failed<Z: TimeZone>(self, time: DateTime<Z>, error: impl Display) -> Self {
        self.ended(Status::Failed, time).last_error(error)
    }

    /// Counts this many attempts as used, in another system. An unfinished task runs at least once
    /// more, even if they reach its limit.
    pub fn attempts_used(mut self, attempts: u32) -> Self {
        self.past().attempts = attempts;
        self
    }

    /// Records why its latest attempt failed, in another system. Text past 8 KiB is cut.
    pub fn last_error(mut self, error: impl Display) -> Self {
        self.past().last_error = Some(cut(error, ERROR_BYTES));
        self
    }

    fn ended<Z: TimeZone>(mut self, status: Status, time: DateTime<Z>) -> Self {
        let time = time.to_utc().max(DateTime::UNIX_EPOCH).trunc_subsecs(6);
        self.past().ending = Some((status, time));
        self
    }

    fn past(&mut self) -> &mut Past {
        self.task.past.get_or_insert_default()
    }
}

impl ValidTask {
    /// The status with which it is stored.
    pub fn status(&self) -> Status {
        self.ending().map_or(Status::Pending, |(status, _)| status)
    }

    /// When it finished, if it has, given the store's time. That is also when it was enqueued.
    pub fn finished_at(&self, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.ending().map(|(_, time)| time.min(now))
    }

    /// When it is or was due, given the store's time.
    pub fn run_at(&self, now: DateTime<Utc>) -> DateTime<Utc> {
        let due = (self.parked_at(now)).map_or_else(|| self.due.run_at(now), |_| LATEST);
        self.finished_at(now).map_or(due, |end| due.min(end))
    }

    pub(crate) fn ending(&self) -> Option<(Status, DateTime<Utc>)> {
        self.past.as_ref()?.ending
    }

    /// The method of [`NewTask`] that made it a finished task.
    pub(crate) fn ending_name(&self) -> Option<&'static str> {
        self.ending().map(|(status, _)| match status {
            Status::Succeeded => "already_succeeded",
            _ => "already_failed",
        })
    }

    /// Checks its past, and drops what a finished task has no use for.
    pub(super) fn check_past(&mut self) -> Result<(), Error> {
        let Some(past) = &mut self.past else {
            return Ok(());
        };
        if let Some(policy) = &self.policy {
            let reason = "a task from another system takes a plain key in place of a key policy";
            return Err(Error::invalid(policy.rule.as_str(), reason));
        }
        if past.attempts > MAX_COUNT {
            let reason = format!("{} is over the limit of {MAX_COUNT}", past.attempts);
            return Err(Error::invalid("attempts_used", reason));
        }
        if let Some((status, _)) = past.ending {
            if self.workflow.is_some() {
                let reason = "a task that has already finished takes no dependencies and no shards";
                return Err(Error::invalid("after", reason));
            }
            // A success is an attempt too.
            past.attempts = past.attempts.max(u32::from(status == Status::Succeeded));
            self.expiry = None;
        }
        Ok(())
    }
}
