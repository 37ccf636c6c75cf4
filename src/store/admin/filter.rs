//! Picking tasks out.

use std::{fmt, ops::RangeInclusive};

use chrono::{DateTime, Utc};

use super::{Waiting, batch_limit::check_batch, errors};
use crate::{
    Error, Redaction, Status, TaskId, TaskRecord,
    store::Capabilities,
    task::{
        Dependencies,
        limits::{ERROR_BYTES, KEY_BYTES, NAME_BYTES, check_text},
    },
    time::LATEST,
};

/// One task, by id or by kind and key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TaskRef {
    /// The task with this id.
    Id(TaskId),
    /// The task with this kind and idempotency key, or else the latest with it by a key policy.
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
    /// With an id in this range.
    pub id_range: Option<RangeInclusive<TaskId>>,
    /// Spawned by this task.
    pub parent: Option<TaskId>,
    /// With this task among its dependencies.
    pub depends_on: Option<TaskId>,
    /// Of this kind.
    pub kind: Option<String>,
    /// With this key, as its idempotency key or by a key policy.
    pub key: Option<String>,
    /// With one of these statuses; with any, if this is empty.
    pub statuses: Vec<Status>,
    /// Fired by this schedule.
    pub schedule: Option<String>,
    /// Enqueued at this time or later.
    pub since: Option<DateTime<Utc>>,
    /// Enqueued before this time.
    pub until: Option<DateTime<Utc>>,
    /// In this partition.
    pub partition: Option<String>,
    /// With this serial key.
    pub serial_key: Option<String>,
    /// If it is pending, waiting in one of these ways; in any, if this is empty.
    pub waiting: Vec<Waiting>,
    /// Finished at this time or later.
    pub finished_since: Option<DateTime<Utc>>,
    /// Finished before this time.
    pub finished_until: Option<DateTime<Utc>>,
    /// With this text in its latest error.
    pub error: Option<String>,
    /// With a latest error that belongs to this group.
    pub error_group: Option<String>,
    /// Errors are compared as this rule masks them, so that no search can confirm a guess.
    pub(crate) redaction: Option<Redaction>,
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

    /// Only tasks whose ids are in `ids`.
    pub fn id_range(mut self, ids: RangeInclusive<TaskId>) -> Self {
        self.id_range = Some(ids);
        self
    }

    /// Only the children or the shards of `task`.
    pub fn parent(mut self, task: TaskId) -> Self {
        self.parent = Some(task);
        self
    }

    /// Only the tasks that run [after](crate::NewTask::after) `task`, or
    /// [after it has finished](crate::NewTask::after_finished).
    pub fn depends_on(mut self, task: TaskId) -> Self {
        self.depends_on = Some(task);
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

    /// Only this partition.
    pub fn partition(mut self, partition: impl AsRef<str>) -> Self {
        self.partition = Some(partition.as_ref().trim().to_owned());
        self
    }

    /// Only this serial key, compared exactly.
    pub fn serial_key(mut self, key: impl Into<String>) -> Self {
        self.serial_key = Some(key.into());
        self
    }

    /// Only this status. Call it again to allow another too.
    pub fn status(mut self, status: Status) -> Self {
        if !self.statuses.contains(&status) {
            self.statuses.push(status);
        }
        if status == Status::Pending {
            self.waiting.clear();
        }
        self
    }

    /// Only pending tasks that wait in this way. Like a [`status`](Self::status), it adds to the
    /// statuses and the ways that are allowed already.
    pub fn waiting(mut self, way: Waiting) -> Self {
        if !self.statuses.contains(&Status::Pending) {
            self.statuses.push(Status::Pending);
            self.waiting = vec![way];
        } else if !self.allows_waiting(way) {
            self.waiting.push(way);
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

    /// Only tasks that succeeded, failed or were cancelled at `time` or later.
    pub fn finished_since(mut self, time: DateTime<Utc>) -> Self {
        self.finished_since = Some(time.clamp(DateTime::UNIX_EPOCH, LATEST));
        self
    }

    /// Only tasks that succeeded, failed or were cancelled before `time`.
    pub fn finished_until(mut self, time: DateTime<Utc>) -> Self {
        self.finished_until = Some(time.clamp(DateTime::UNIX_EPOCH, LATEST));
        self
    }

    /// Only tasks whose latest error holds `text`, whatever its case and spacing.
    ///
    /// On a SQL store one page looks at no more than 10,000 errors, so it may be short, or empty, and
    /// still have a [`next`](super::Page::next).
    pub fn error(mut self, text: impl AsRef<str>) -> Self {
        self.error = Some(errors::fold(text.as_ref()));
        self
    }

    /// Only tasks whose latest error belongs to the [group](crate::ErrorGroup) with this text. Its
    /// pages may be short, as those of [`error`](Self::error) may.
    pub fn error_group(mut self, text: impl AsRef<str>) -> Self {
        self.error_group = Some(text.as_ref().trim().to_owned());
        self
    }

    /// Whether `task` meets every condition, by this machine's clock.
    pub fn matches(&self, task: &TaskRecord) -> bool {
        self.matches_at(task, Utc::now())
    }

    /// Whether `task` meets every condition at the store's time `now`.
    pub fn matches_at(&self, task: &TaskRecord, now: DateTime<Utc>) -> bool {
        let schedule = task.origin.as_ref().map(|origin| &origin.schedule);
        let mut targets = task
            .workflow()
            .dependencies
            .iter()
            .flat_map(Dependencies::all);
        self.ids.as_ref().is_none_or(|ids| ids.contains(&task.id))
            && self
                .id_range
                .as_ref()
                .is_none_or(|ids| ids.contains(&task.id))
            && (self.parent.is_none() || self.parent == task.parent)
            && self.depends_on.is_none_or(|id| targets.any(|it| it == id))
            && self.kind.as_ref().is_none_or(|kind| *kind == task.kind)
            && (self.key.is_none() || self.key.as_deref() == task.any_key())
            && (self.serial_key.is_none() || self.serial_key == task.serial_key)
            && (self.partition.is_none() || self.partition == task.partition)
            && self.allows(task.status)
            && (self.schedule.is_none() || self.schedule.as_ref() == schedule)
            && self.since.is_none_or(|since| since <= task.created_at)
            && self.until.is_none_or(|until| task.created_at < until)
            && Waiting::of(task, now).is_none_or(|way| self.allows_waiting(way))
            && self.finished_since <= task.finished_at
            && (self.finished_until)
                .is_none_or(|until| task.finished_at.is_some_and(|at| at < until))
            && self.matches_error(task.last_error.as_deref())
    }

    /// Whether a task with this latest error meets the conditions on errors.
    pub fn matches_error(&self, error: Option<&str>) -> bool {
        let redaction = self.redaction.as_ref();
        let holds = |text: &String| {
            let masked = error.zip(redaction).map(|(error, rule)| rule.text(error));
            errors::fold(masked.as_deref().or(error).unwrap_or_default()).contains(text)
        };
        let is_in = |group: &String| {
            let headline = errors::headline(error, redaction);
            *group == headline || *group == errors::pattern(&headline)
        };
        self.error.as_ref().is_none_or(holds) && self.error_group.as_ref().is_none_or(is_in)
    }

    pub(crate) fn reads_errors(&self) -> bool {
        self.error.is_some() || self.error_group.is_some()
    }

    pub(crate) fn allows_waiting(&self, way: Waiting) -> bool {
        self.waiting.is_empty() || self.waiting.contains(&way)
    }

    pub(crate) fn allows(&self, status: Status) -> bool {
        self.statuses.is_empty() || self.statuses.contains(&status)
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        self.validate_for(&Capabilities::default())
    }

    pub(super) fn validate_for(&self, store: &Capabilities) -> Result<(), Error> {
        let searches = [
            (
                !self.waiting.is_empty(),
                "a search for due, delayed, retrying, parked or blocked tasks",
            ),
            (
                self.finished_since.or(self.finished_until).is_some(),
                "a search by time of finish",
            ),
            (self.reads_errors(), "a search by error"),
            (self.serial_key.is_some(), "a search by serial key"),
            (self.id_range.is_some(), "a search by a range of ids"),
            (
                self.parent.or(self.depends_on).is_some(),
                "a search by parent or dependency",
            ),
            (self.partition.is_some(), "a search by partition"),
        ];
        if let Some((_, name)) = searches
            .into_iter()
            .find(|&(used, _)| used && !store.search)
        {
            return Err(Error::Unsupported(name));
        }
        // Every error holds the empty text, so that would widen a change.
        if self.error.as_deref() == Some("") {
            return Err(Error::invalid("error", "it is blank"));
        }
        let texts = [
            ("kind", &self.kind, NAME_BYTES),
            ("key", &self.key, KEY_BYTES),
            ("serial_key", &self.serial_key, KEY_BYTES),
            ("partition", &self.partition, NAME_BYTES),
            ("schedule", &self.schedule, NAME_BYTES),
            ("error", &self.error, ERROR_BYTES),
            ("error_group", &self.error_group, ERROR_BYTES),
        ];
        for (field, text, limit) in texts {
            check_text(field, text.as_deref().unwrap_or_default(), limit)?;
        }
        check_batch("ids", self.ids.as_ref().map_or(0, Vec::len))
    }
}
