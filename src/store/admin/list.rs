//! Picking tasks out, and what a list shows of each.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{
    Error, Origin, Status, TaskId, TaskRecord,
    store::LeaseId,
    task::limits::{KEY_BYTES, NAME_BYTES, check_text, cut},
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

    /// Only these tasks: at most [`ListRequest::MAX_LIMIT`].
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

pub(super) fn check_batch(field: &'static str, count: usize) -> Result<(), Error> {
    let limit = ListRequest::MAX_LIMIT;
    if count <= limit {
        return Ok(());
    }
    let reason = format!("{count} is over the limit of {limit}");
    Err(Error::invalid(field, reason))
}

/// One page of the tasks that pass a filter, newest first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct ListRequest {
    /// Which tasks.
    pub filter: TaskFilter,
    /// The page starts past this id.
    pub cursor: Option<TaskId>,
    /// The most tasks on the page.
    pub limit: usize,
    /// Whether ids rise, in place of falling.
    pub oldest_first: bool,
}

impl ListRequest {
    /// The most tasks that one call reads or changes.
    pub const MAX_LIMIT: usize = 1000;

    /// The newest 50 tasks that pass `filter`.
    pub fn new(filter: TaskFilter) -> Self {
        Self {
            filter,
            cursor: None,
            limit: 50,
            oldest_first: false,
        }
    }

    /// Goes on from an earlier page's [`next`](Page::next).
    pub fn cursor(mut self, cursor: impl Into<Option<TaskId>>) -> Self {
        self.cursor = cursor.into();
        self
    }

    /// Puts up to so many tasks on the page: from 1 to [`MAX_LIMIT`](Self::MAX_LIMIT).
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    /// Lists in the order of enqueueing.
    pub fn oldest_first(mut self) -> Self {
        self.oldest_first = true;
        self
    }

    /// The check that a store makes before it lists.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the field that is past its limit.
    pub fn validate(&self) -> Result<(), Error> {
        if self.limit == 0 {
            return Err(Error::invalid("limit", "a page holds at least one task"));
        }
        check_batch("limit", self.limit)?;
        self.filter.validate()
    }

    /// The page made of `found`: the matching tasks in order, one past the limit if there is one.
    pub fn page(&self, found: impl IntoIterator<Item = TaskSummary>) -> Page<TaskSummary> {
        let mut found = found.into_iter();
        let items: Vec<_> = found.by_ref().take(self.limit).collect();
        let next = found.next().and(items.last()).map(|last| last.id);
        Page { items, next }
    }
}

/// Part of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Page<T> {
    /// What is on this page.
    pub items: Vec<T>,
    /// The [cursor](ListRequest::cursor) of the next page; `None` on the last.
    pub next: Option<TaskId>,
}

/// What a list shows of a task. The fields are those of [`TaskRecord`], with long text cut.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TaskSummary {
    /// Its id.
    pub id: TaskId,
    /// Names the handler.
    pub kind: String,
    /// Unique within the kind.
    pub key: Option<String>,
    /// Where it is in its life.
    pub status: Status,
    /// Higher goes first.
    pub priority: i16,
    /// When it is, or last was, due.
    pub run_at: DateTime<Utc>,
    /// When it was enqueued.
    pub created_at: DateTime<Utc>,
    /// When it was last claimed.
    pub started_at: Option<DateTime<Utc>>,
    /// When it succeeded, failed or was cancelled.
    pub finished_at: Option<DateTime<Utc>>,
    /// The attempts used.
    pub attempts: u32,
    /// Its own limit on attempts.
    pub max_attempts: Option<u32>,
    /// How often a lease has expired under it.
    pub recoveries: u32,
    /// The first 1 KiB of the latest failure.
    pub last_error: Option<String>,
    /// The consumer that last claimed it.
    pub consumer: Option<String>,
    /// The lease that it lives under while it is processing.
    #[serde(skip)]
    pub lease: Option<LeaseId>,
    /// Whether it was cancelled while processing, and its handler has yet to stop.
    pub cancel_requested: bool,
    /// The line in which it waits for its turn.
    pub serial_key: Option<String>,
    /// Whether it waits behind another task with its serial key.
    pub blocked: bool,
    /// The fire that made it.
    pub origin: Option<Origin>,
    /// The first 200 bytes of its payload's text, ending in `…` if there is more.
    pub payload_preview: String,
}

impl TaskSummary {
    pub(crate) const PREVIEW_BYTES: usize = 200;
    pub(crate) const ERROR_BYTES: usize = 1 << 10;
}

impl From<&TaskRecord> for TaskSummary {
    fn from(task: &TaskRecord) -> Self {
        let error = task.last_error.as_ref();
        Self {
            id: task.id,
            kind: task.kind.clone(),
            key: task.key.clone(),
            status: task.status,
            priority: task.priority,
            run_at: task.run_at,
            created_at: task.created_at,
            started_at: task.started_at,
            finished_at: task.finished_at,
            attempts: task.attempts,
            max_attempts: task.max_attempts,
            recoveries: task.recoveries,
            last_error: error.map(|error| cut(error, Self::ERROR_BYTES)),
            consumer: task.consumer.clone(),
            lease: task.lease,
            cancel_requested: task.cancel_requested,
            serial_key: task.serial_key.clone(),
            blocked: task.blocked,
            origin: task.origin.clone(),
            payload_preview: cut(&task.payload, Self::PREVIEW_BYTES),
        }
    }
}
