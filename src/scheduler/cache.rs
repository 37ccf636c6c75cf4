//! The schedules as this process last read them, and when each needs attention.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, Utc};
use tokio::time::Instant;

use super::{
    ScheduleState,
    decision::{CountFrom, OFF, Step},
    handle::SchedulerStatus,
};
use crate::{
    Error, Schedule,
    schedule::{Defaults, Timetable, by_name},
    store::{Capabilities, Fire},
    task::limits::check_name,
    time::{Backoff, after, between},
};

pub(super) struct ScheduleCache<'a> {
    pub(super) entries: BTreeMap<String, Entry>,
    /// When the last look at the whole source began, on the store's clock.
    pub(super) read_at: Option<DateTime<Utc>>,
    defaults: Defaults,
    capabilities: Capabilities,
    status: &'a SchedulerStatus,
}

pub(super) struct Entry {
    /// This is `None` from when the source drops the schedule until its cursor records that.
    schedule: Option<Schedule>,
    /// The schedule's instants and its task, while it is valid and enabled.
    pub(super) active: Option<(Timetable, Fire)>,
    error: Option<Error>,
    pub(super) terms: String,
    pub(super) count_from: CountFrom,
    /// When the last poll began that is known to have ended with no instant overdue.
    pub(super) watched_at: Option<DateTime<Utc>>,
    next: Option<DateTime<Utc>>,
    /// Set while a fire that changed nothing waits for its next try.
    postponed: Option<(Instant, Backoff)>,
}

impl Entry {
    /// When the schedule's cursor must next be read. The answer is `instant` at the soonest, which
    /// is the moment at which the store's clock reads `now`.
    pub(super) fn next_check(&self, now: DateTime<Utc>, instant: Instant) -> Option<Instant> {
        let due = match self.count_from {
            CountFrom::Time(_) => after(instant, between(now, self.next?)),
            CountFrom::Startup | CountFrom::ChangeAfter(_) => instant,
        };
        Some(due.max(self.postponed.as_ref().map_or(due, |(until, _)| *until)))
    }

    pub(super) fn is_postponed(&self) -> bool {
        matches!(self.postponed, Some((until, _)) if until > Instant::now())
    }

    pub(super) fn postpone(&mut self) {
        let earlier = self.postponed.take().map(|(_, backoff)| backoff);
        let mut backoff = earlier.unwrap_or(Backoff::up_to(Duration::from_secs(1)));
        self.postponed = Some((Instant::now() + backoff.next_wait(), backoff));
    }
}

impl<'a> ScheduleCache<'a> {
    pub(super) fn new(
        defaults: Defaults,
        capabilities: Capabilities,
        status: &'a SchedulerStatus,
    ) -> Self {
        Self {
            entries: BTreeMap::new(),
            read_at: None,
            defaults,
            capabilities,
            status,
        }
    }

    /// Takes in a read of the whole source.
    pub(super) fn read_all(&mut self, schedules: Vec<Schedule>) {
        let read = by_name(schedules).into_iter();
        let mut read: BTreeMap<_, _> = read
            .map(|(name, schedule)| (name, Some(schedule)))
            .collect();
        for name in self.entries.keys() {
            if !read.contains_key(name) {
                read.insert(name.clone(), None);
            }
        }
        for (name, schedule) in read {
            self.update(&name, schedule);
        }
    }

    /// Notes that the store's clock read `now` after the last poll. Nothing else shows that the
    /// poll ended before an instant: the process may have been frozen or asleep in the middle.
    pub(super) fn clock_read(&mut self, now: DateTime<Utc>) {
        for entry in self.entries.values_mut() {
            if entry.next.is_some_and(|next| now <= next) {
                entry.watched_at = self.read_at;
            }
        }
    }

    /// Takes in a read of `names`, and answers whether any had changed.
    ///
    /// A schedule with new terms is postponed, since they must count from a time that is read after them.
    pub(super) fn read_named(&mut self, names: &[String], schedules: Vec<Schedule>) -> bool {
        let mut read = by_name(schedules);
        let mut any_changed = false;
        for name in names {
            if self.update(name, read.remove(name)) {
                any_changed = true;
                if let Some(entry) = self.entries.get_mut(name)
                    && matches!(entry.count_from, CountFrom::ChangeAfter(_))
                {
                    entry.postpone();
                }
            }
        }
        any_changed
    }

    /// Notes that `step` has been carried out.
    pub(super) fn advance(&mut self, name: &str, step: &Step) {
        match self.entries.get_mut(name) {
            Some(entry) if entry.schedule.is_some() => {
                entry.count_from = CountFrom::Time(step.since);
                entry.next = step.next;
                entry.postponed = None;
            }
            _ => drop(self.entries.remove(name)),
        }
    }

    pub(super) fn states(&self, now: DateTime<Utc>) -> Vec<ScheduleState> {
        let listed = self
            .entries
            .iter()
            .filter(|(_, entry)| entry.schedule.is_some());
        let state = |(name, entry): (&String, &Entry)| ScheduleState {
            name: name.clone(),
            next_fire: entry
                .active
                .as_ref()
                .and_then(|(timetable, _)| match entry.count_from {
                    CountFrom::Time(_) => entry.next,
                    CountFrom::Startup | CountFrom::ChangeAfter(_) => timetable.next_after(now),
                }),
            error: entry.error.as_ref().map(Error::to_string),
        };
        listed.map(state).collect()
    }

    fn update(&mut self, name: &str, schedule: Option<Schedule>) -> bool {
        let old = self.entries.get(name);
        if old.and_then(|old| old.schedule.as_ref()) == schedule.as_ref() {
            return false;
        }
        let (active, error) = match schedule.as_ref().map(|schedule| self.prepare(schedule)) {
            Some(Ok(active)) => (active, None),
            Some(Err(error)) => (None, Some(error)),
            None => (None, None),
        };
        self.status.set_invalid(name, error.as_ref());

        let terms = active
            .as_ref()
            .map_or_else(|| OFF.to_owned(), |(timetable, _)| timetable.terms());
        // An edit that leaves the instants alone moves nothing.
        let same_terms = old.filter(|old| old.terms == terms && schedule.is_some());
        let changed = self
            .read_at
            .map_or(CountFrom::Startup, CountFrom::ChangeAfter);
        if same_terms.is_none() && self.read_at.is_some() {
            tracing::info!(schedule = name, terms, "schedule changed");
        }
        let entry = Entry {
            count_from: same_terms.map_or(changed, |old| old.count_from),
            watched_at: same_terms.and_then(|old| old.watched_at),
            next: same_terms.and_then(|old| old.next),
            postponed: None,
            schedule,
            active,
            error,
            terms,
        };
        // A name that no store would take has no cursor to write.
        match check_name("name", name) {
            Ok(()) => self.entries.insert(name.to_owned(), entry),
            Err(_) if entry.schedule.is_none() => self.entries.remove(name),
            Err(_) => {
                let count_from = CountFrom::Time(DateTime::UNIX_EPOCH);
                self.entries.insert(
                    name.to_owned(),
                    Entry {
                        count_from,
                        ..entry
                    },
                )
            }
        };
        true
    }

    fn prepare(&self, schedule: &Schedule) -> Result<Option<(Timetable, Fire)>, Error> {
        let active = (
            schedule.timetable(self.defaults)?,
            Fire::of(schedule, &self.capabilities)?,
        );
        Ok(schedule.is_enabled().then_some(active))
    }
}
