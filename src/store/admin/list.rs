//! Listing tasks, a page at a time.

use std::ops::RangeInclusive;

use serde::Serialize;

use super::{
    TaskFilter, TaskSummary,
    batch_limit::{MAX_BATCH, check_batch},
};
use crate::{Error, TaskId, store::Capabilities};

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
    pub const MAX_LIMIT: usize = MAX_BATCH;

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

    /// The check that a store without [`Capabilities::search`] makes before it lists.
    ///
    /// # Errors
    ///
    /// Those of [`validate_for`](Self::validate_for).
    pub fn validate(&self) -> Result<(), Error> {
        self.validate_for(&Capabilities::default())
    }

    /// The check that a store with these capabilities makes before it lists.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the field that is past its limit, or [`Error::Unsupported`], with
    /// the condition that the store lacks.
    pub fn validate_for(&self, store: &Capabilities) -> Result<(), Error> {
        if self.limit == 0 {
            return Err(Error::invalid("limit", "a page holds at least one task"));
        }
        check_batch("limit", self.limit)?;
        self.filter.validate_for(store)
    }

    /// The ids that the cursor and the filter's range leave, if any.
    pub fn ids_left(&self) -> Option<RangeInclusive<TaskId>> {
        let range = self.filter.id_range.as_ref();
        let (mut low, mut high) = range.map_or((i64::MIN, i64::MAX), |ids| {
            (ids.start().get(), ids.end().get())
        });
        match (self.cursor.map(TaskId::get), self.oldest_first) {
            (None, _) => {}
            (Some(cursor), true) => low = low.max(cursor.checked_add(1)?),
            (Some(cursor), false) => high = high.min(cursor.checked_sub(1)?),
        }
        (low <= high).then(|| TaskId::new(low)..=TaskId::new(high))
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
