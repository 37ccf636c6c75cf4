//! The schedules as this process last read them, and when each needs attention.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, Utc};
use tokio::time::Instant;

use super::{
    ScheduleState,
    handle::Monitor,
    trigger::{Anchor, OFF, Step},
};
use crate::{
    Error, Schedule,
    schedule::{Defaults, Timetable, by_name},
    store::{Capabilities, Fire},
    task::limits::check_name,
    time::{Backoff, after, between},
};

pub(super) struct Book<'a> {
    pub(super) entries: BTreeMap<String, Entry>,
    /// When the last look at the whole source began, on the store's clock.
    pub(super) read_at: Option<DateTime<Utc>>,
    defaults: Defaults,
    capabilities: Capabilities,
    monitor: &'a Monitor,
}

pub(super) struct Entry {
    /// `None` from when it vanishes until its cursor says so.
    schedule: Option<Schedule>,
    /// Its instants and its task, while it is valid and enabled.
    pub(super) armed: Option<(Timetable, Fire)>,
    error: Option<Error>,
    pub(super) terms: String,
    pub(super) anchor: Anchor,
    /// When the last poll began that is known to have ended with no instant overdue.
    pub(super) watched: Option<DateTime<Utc>>,
    next: Option<DateTime<Utc>>,
    /// Set while a fire that changed nothing waits for its next try.
    postponed: Option<(Instant, Backoff)>,
}

impl Entry {
    /// When it next needs its cursor read: `instant` at the soonest, when the store reads `now`.
    pub(super) fn wake(&self, now: DateTime<Utc>, instant: Instant) -> Option<Instant> {
        let due = match self.anchor {
            Anchor::Since(_) => after(instant, between(now, self.next?)),
            Anchor::Starting | Anchor::Changed(_) => instant,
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

impl<'a> Book<'a> {
    pub(super) fn new(
        defaults: Defaults,
        capabilities: Capabilities,
        monitor: &'a Monitor,
    ) -> Self {
        Self {
            entries: BTreeMap::new(),
            read_at: None,
            defaults,
            capabilities,
            monitor,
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
                entry.watched = self.read_at;
            }
        }
    }

    /// Takes in a read of `names`, and answers whether any had changed.
    ///
    /// One with new terms is postponed: they must count from a time that is read after them.
    pub(super) fn read_named(&mut self, names: &[String], schedules: Vec<Schedule>) -> bool {
        let mut read = by_name(schedules);
        let mut any_changed = false;
        for name in names {
            if self.update(name, read.remove(name)) {
                any_changed = true;
                if let Some(entry) = self.entries.get_mut(name)
                    && matches!(entry.anchor, Anchor::Changed(_))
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
                entry.anchor = Anchor::Since(step.since);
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
                .armed
                .as_ref()
                .and_then(|(timetable, _)| match entry.anchor {
                    Anchor::Since(_) => entry.next,
                    Anchor::Starting | Anchor::Changed(_) => timetable.next_after(now),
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
        let (armed, error) = match schedule.as_ref().map(|schedule| self.arm(schedule)) {
            Some(Ok(armed)) => (armed, None),
            Some(Err(error)) => (None, Some(error)),
            None => (None, None),
        };
        self.monitor.set_invalid(name, error.as_ref());

        let terms = armed
            .as_ref()
            .map_or_else(|| OFF.to_owned(), |(timetable, _)| timetable.terms());
        // An edit that leaves the instants alone moves nothing.
        let unmoved = old.filter(|old| old.terms == terms && schedule.is_some());
        let changed = self.read_at.map_or(Anchor::Starting, Anchor::Changed);
        if unmoved.is_none() && self.read_at.is_some() {
            tracing::info!(schedule = name, terms, "schedule changed");
        }
        let entry = Entry {
            anchor: unmoved.map_or(changed, |old| old.anchor),
            watched: unmoved.and_then(|old| old.watched),
            next: unmoved.and_then(|old| old.next),
            postponed: None,
            schedule,
            armed,
            error,
            terms,
        };
        // A name that no store would take has no cursor to write.
        match check_name("name", name) {
            Ok(()) => self.entries.insert(name.to_owned(), entry),
            Err(_) if entry.schedule.is_none() => self.entries.remove(name),
            Err(_) => {
                let anchor = Anchor::Since(DateTime::UNIX_EPOCH);
                self.entries
                    .insert(name.to_owned(), Entry { anchor, ..entry })
            }
        };
        true
    }

    fn arm(&self, schedule: &Schedule) -> Result<Option<(Timetable, Fire)>, Error> {
        let armed = (
            schedule.timetable(self.defaults)?,
            Fire::of(schedule, &self.capabilities)?,
        );
        Ok(schedule.is_enabled().then_some(armed))
    }
}
