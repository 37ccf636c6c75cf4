//! How far each schedule has fired.

use chrono::{DateTime, TimeDelta, Utc};

use crate::{Schedule, TaskId, schedule::Timetable};

/// How far a schedule has fired. The task store keeps it, apart from the operator's row.
#[derive(Clone, Debug, Eq)]
#[non_exhaustive]
pub struct Cursor {
    /// The schedule's name.
    pub name: String,
    /// Goes up by one with each change; 0 before the first.
    pub version: u64,
    /// The cron, dialect, zone and calendar, as text that only the scheduler reads.
    pub terms: String,
    /// The terms before those, by which the scheduler knows a rollback.
    pub earlier_terms: Option<String>,
    /// When the present terms took effect. No earlier instant fires.
    pub since: DateTime<Utc>,
    /// The latest instant that fired or was skipped.
    pub fired_through: Option<DateTime<Utc>>,
    /// How many fires were [skipped](super::Fired::Skipped). The store counts them, run-now
    /// included, and ignores this field of a [`Fire`](super::Fire).
    pub skips: u64,
    /// Why the store [refused](super::Fired::Refused) the latest fire, if it did.
    pub refusal: Option<String>,
    /// The schedule's newest task, if the cursor [needs it](Self::needs_newest_task). It is not
    /// stored with the cursor: a store looks it up for each read and each fire.
    pub newest_task: Option<NewestTask>,
    /// The latest change of timing that was made through a built-in store. No fire changes it.
    pub(crate) edit: Option<TimingEdit>,
}

/// Cursors are compared by their public fields.
impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.version, self.skips) == (&other.name, other.version, other.skips)
            && (&self.terms, &self.earlier_terms) == (&other.terms, &other.earlier_terms)
            && (self.since, self.fired_through) == (other.since, other.fired_through)
            && (&self.refusal, self.newest_task) == (&other.refusal, other.newest_task)
    }
}

/// The task of a schedule that has the highest id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewestTask {
    /// The task's id.
    pub id: TaskId,
    /// When it ended, however it did. It is `None` while the task is unfinished.
    pub finished_at: Option<DateTime<Utc>>,
}

impl NewestTask {
    /// The task that a store found.
    pub const fn new(id: TaskId, finished_at: Option<DateTime<Utc>>) -> Self {
        Self { id, finished_at }
    }
}

/// A record of when a schedule was created, deleted, paused, resumed or given other instants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TimingEdit {
    /// The schedule's [timing](Schedule::timing) after the edit, or [`Cursor::DELETED`].
    pub(crate) timing: String,
    pub(crate) at: DateTime<Utc>,
    /// The time of the latest edit other than a deploy's new cron. Not even a rollback makes up
    /// the instants before it.
    pub(crate) not_before: DateTime<Utc>,
}

impl Cursor {
    /// The terms of a schedule that is paused or invalid.
    pub(crate) const OFF: &str = "off";
    /// The terms of a schedule that has left its source.
    pub(crate) const DELETED: &str = "deleted";
    /// The terms of a fixed delay hold this text, and no others do.
    pub(crate) const FIXED_DELAY: &str = " @after";

    /// The cursor of a name that has none stored.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            version: 0,
            terms: String::new(),
            earlier_terms: None,
            since: DateTime::UNIX_EPOCH,
            fired_through: None,
            skips: 0,
            refusal: None,
            newest_task: None,
            edit: None,
        }
    }

    /// Whether the schedule is a fixed delay, or was one before a pause or its latest edit. A store
    /// with [`fixed_delays`](super::Capabilities::fixed_delays) then fills in
    /// [`newest_task`](Self::newest_task), and does not prune that task.
    pub fn needs_newest_task(&self) -> bool {
        let mut terms = self.earlier_terms.iter().chain([&self.terms]);
        terms.any(|terms| terms.contains(Self::FIXED_DELAY))
    }

    /// Whether the terms are a fixed delay, or have a start, an end or exclusions.
    #[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
    pub(super) fn has_calendar(&self) -> bool {
        self.terms.contains(Self::FIXED_DELAY) || self.terms.contains(Timetable::CALENDAR_MARK)
    }

    /// When a fixed delay that counts from `since` is due. It is `None` while the newest task is
    /// unfinished. A schedule that has never run is due at once.
    pub(crate) fn delay_due(
        &self,
        timetable: &Timetable,
        since: DateTime<Utc>,
        now: DateTime<Utc>,
    ) -> Option<DateTime<Utc>> {
        let ended = match self.newest_task {
            // An end far ahead was written by a wrong clock, and no reset could mend it.
            Some(task) => Some(task.finished_at?).filter(|&end| !is_far_ahead(end, now)),
            None => None,
        };
        // The last fire stands in for a task that an operator has deleted.
        match ended.max(self.fired_through) {
            Some(last) => timetable.first_from(timetable.next_after(last)?.max(since)),
            None => timetable.first_from(since),
        }
    }

    /// Whether neither a scheduler nor an edit has written to it.
    pub(crate) const fn is_blank(&self) -> bool {
        self.version == 0 && self.edit.is_none()
    }

    /// Records that the row `old` became `new` at `now`, so that the change counts from then even
    /// if no scheduler is running.
    pub(super) fn record_edit(
        &mut self,
        old: Option<&Schedule>,
        new: Option<&Schedule>,
        now: DateTime<Utc>,
    ) {
        let timing =
            |row: Option<&Schedule>| row.map_or(Self::DELETED.to_owned(), Schedule::timing);
        if timing(old) == timing(new) {
            return;
        }
        let is_deploy = old.zip(new).is_some_and(|(old, new)| {
            old.is_enabled() && new.is_enabled() && old.get_declaration() != new.get_declaration()
        });
        let earlier = self.edit.as_ref().map(|edit| edit.not_before);
        self.edit = Some(TimingEdit {
            timing: timing(new),
            at: now,
            not_before: match is_deploy {
                true => earlier.unwrap_or(DateTime::UNIX_EPOCH),
                false => now,
            },
        });
    }

    /// Whether the schedule was deleted before `time`, and nothing has counted from it since.
    pub(super) fn was_deleted_before(&self, time: DateTime<Utc>) -> bool {
        let edit = self.edit.as_ref();
        let is_deleted = self.terms == Self::DELETED
            || edit.is_some_and(|edit| edit.timing == Self::DELETED && edit.at >= self.since);
        is_deleted && self.since < time && edit.is_none_or(|edit| edit.at < time)
    }
}

/// Whether `time` is so far ahead of `now` that the store's clock must have been set back.
pub(crate) fn is_far_ahead(time: DateTime<Utc>, now: DateTime<Utc>) -> bool {
    time - now > TimeDelta::seconds(60)
}

/// The answer of [`TaskStore::cursors`](super::TaskStore::cursors).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cursors {
    /// The store's time.
    pub now: DateTime<Utc>,
    /// In any order.
    pub cursors: Vec<Cursor>,
}

impl Cursors {
    /// The answer at the store's time `now`.
    pub fn new(now: DateTime<Utc>, cursors: Vec<Cursor>) -> Self {
        Self { now, cursors }
    }
}
