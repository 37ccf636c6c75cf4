//! Picking tasks out.

use std::fmt;

use chrono::{DateTime, Utc};

use super::list::check_batch;
use crate::{
    Error, Status, TaskId, TaskRecord,
    task::limits::{KEY_BYTES, NAME_BYTES, check_text},
    time::LATEST,
};

/// One task, by id or by kind and key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TaskRef {
    /// The task with this id.
    Id(TaskId),
    /// The task with this kind and key.
    Key {
        /// Its kind.
        kind: String,
        /// Its key, compared exactly.
        key: String,
    },
}

impl fmt::Display for TaskRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "task {id}"),
            Self::Key { kind, key } if key.trim() != key => write!(
                f,
                "the {kind:?} task with the key {key:?}, which starts or ends with a space,"
            ),
            Self::Key { kind, key } => write!(f, "the {kind:?} task with the key {key:?}"),
        }
    }
}

/// Which tasks to list or change: those that meet every condition. With none, that is all.
///
/// ```
/// use taskwheel::prelude::*;
///
/// let failed_mail = TaskFilter::new().kind("mail").status(Status::Failed);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct TaskFilter {
    /// With one of these ids.
    pub ids: Option<Vec<TaskId>>,
    /// Of this kind.
    pub kind: Option<String>,
    /// With this key.
    pub key: Option<String>,
    /// With one of these statuses; with any, if this is empty.
    pub statuses: Vec<Status>,
    /// Fired by this schedule.
    pub schedule: Option<String>,
    /// Enqueued at this time or later.
    pub since: Option<DateTime<Utc>>,
    /// Enqueued before this time.
    pub until: Option<DateTime<Utc>>,
}

impl TaskFilter {
    /// A filter that every task passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only these tasks: at most [`ListRequest::MAX_LIMIT`](super::ListRequest::MAX_LIMIT).
    pub fn ids(mut self, ids: impl IntoIterator<Item = TaskId>) -> Self {
        self.ids = Some(ids.into_iter().collect());
        self
    }

    /// Only this kind.
    pub fn kind(mut self, kind: impl AsRef<str>) -> Self {
        self.kind = Some(kind.as_ref().trim().to_owned());
        self
    }

    /// Only this key, compared exactly.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Only this status. Call it again to allow another too.
    pub fn status(mut self, status: Status) -> Self {
        if !self.statuses.contains(&status) {
            self.statuses.push(status);
        }
        self
    }

    /// Only the tasks that this schedule fired.
    pub fn schedule(mut self, name: impl AsRef<str>) -> Self {
        self.schedule = Some(name.as_ref().trim().to_owned());
        self
    }

    /// Only tasks enqueued at `time` or later.
    pub fn since(mut self, time: DateTime<Utc>) -> Self {
        self.since = Some(time.clamp(DateTime::UNIX_EPOCH, LATEST));
        self
    }

    /// Only tasks enqueued before `time`.
    pub fn until(mut self, time: DateTime<Utc>) -> Self {
        self.until = Some(time.clamp(DateTime::UNIX_EPOCH, LATEST));
        self
    }

    /// Whether `task` meets every condition.
    pub fn matches(&self, task: &TaskRecord) -> bool {
        let schedule = task.origin.as_ref().map(|origin| &origin.schedule);
        self.ids.as_ref().is_none_or(|ids| ids.contains(&task.id))
            && self.kind.as_ref().is_none_or(|kind| *kind == task.kind)
            && (self.key.is_none() || self.key == task.key)
            && self.allows(task.status)
            && (self.schedule.is_none() || self.schedule.as_ref() == schedule)
            && self.since.is_none_or(|since| since <= task.created_at)
            && self.until.is_none_or(|until| task.created_at < until)
    }

    pub(crate) fn allows(&self, status: Status) -> bool {
        self.statuses.is_empty() || self.statuses.contains(&status)
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        let texts = [
            ("kind", &self.kind, NAME_BYTES),
            ("key", &self.key, KEY_BYTES),
            ("schedule", &self.schedule, NAME_BYTES),
        ];
        for (field, text, limit) in texts {
            check_text(field, text.as_deref().unwrap_or_default(), limit)?;
        }
        check_batch("ids", self.ids.as_ref().map_or(0, Vec::len))
    }
}
