//! An operator's retry, cancel, delete and reschedule.

use chrono::{DateTime, Utc};

use super::{TaskFilter, batch_limit::check_batch};
use crate::{
    Error, Status, TaskId, TaskRecord,
    store::{Due, rules},
};

/// What an operator does to a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Makes it due now, with no attempts or recoveries used.
    Retry,
    /// Ends it if it is pending or holds its line, and asks its handler to stop if it is processing.
    Cancel,
    /// Removes it, which frees its key.
    Delete,
    /// Makes it due at this time, if it is pending.
    Reschedule(DateTime<Utc>),
}

impl Action {
    /// The statuses of the tasks that it applies to.
    pub const fn statuses(self) -> &'static [Status] {
        use Status::{Cancelled, Failed, Pending, Processing, Succeeded};
        match self {
            Self::Retry => &[Failed, Cancelled],
            Self::Cancel => &[Pending, Processing],
            Self::Reschedule(_) => &[Pending],
            Self::Delete => &[Pending, Succeeded, Failed, Cancelled],
        }
    }

    /// `filter`, less the statuses that it does not apply to.
    pub(crate) fn narrow(self, filter: &TaskFilter) -> Result<TaskFilter, Error> {
        let mut narrowed = filter.clone();
        narrowed.statuses = self.statuses().to_vec();
        narrowed.statuses.retain(|&status| filter.allows(status));
        // Cancelling a failed task lets its line go, so that must be asked for by name.
        if self == Self::Cancel && filter.statuses.contains(&Status::Failed) {
            narrowed.statuses.push(Status::Failed);
        }
        match narrowed.statuses.is_empty() {
            true => Err(Error::invalid("status", self.rule())),
            false => Ok(narrowed),
        }
    }

    pub(super) fn rule(self) -> &'static str {
        match self {
            Self::Retry => "only a failed or cancelled task can be retried",
            Self::Cancel => {
                "only a pending or processing task can be cancelled, or a failed one that holds its line"
            }
            Self::Reschedule(_) => {
                "only a pending task can be rescheduled, and not while it is parked"
            }
            Self::Delete => "a processing task cannot be deleted; cancel it first",
        }
    }
}

/// One action on a bounded batch of tasks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangeRequest {
    /// What to do.
    pub action: Action,
    /// The tasks: at most [`ListRequest::MAX_LIMIT`](super::ListRequest::MAX_LIMIT).
    pub ids: Vec<TaskId>,
    /// A task that has none of these statuses when it is locked is left alone.
    pub statuses: Vec<Status>,
}

impl ChangeRequest {
    /// `action` on those of `ids` that it applies to.
    pub fn new(action: Action, ids: impl IntoIterator<Item = TaskId>) -> Self {
        Self {
            action,
            ids: ids.into_iter().collect(),
            statuses: action.statuses().to_vec(),
        }
    }

    /// The check that a store makes before it changes anything.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], if there are too many ids, or the time is too late to store.
    pub fn validate(&self) -> Result<(), Error> {
        if let Action::Reschedule(time) = self.action {
            Due::At(time).validate("delay", "run_at")?;
        }
        check_batch("ids", self.ids.len())
    }

    /// Retries, cancels or reschedules `task`, and answers whether the request applies to it. After `true`
    /// for [`Action::Delete`], the store removes it. After a retry, it forgets the task's token.
    pub fn apply_to(&self, task: &mut TaskRecord, now: DateTime<Utc>) -> bool {
        self.statuses.contains(&task.status)
            && match self.action {
                Action::Retry => rules::retry(task, now),
                Action::Cancel => rules::cancel(task, now),
                Action::Reschedule(time) => rules::reschedule(task, time),
                Action::Delete => task.status != Status::Processing,
            }
    }
}
