//! The schedules as this process last read them, and when each needs attention.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, Utc};
use tokio::time::Instant;

use super::{
    ScheduleState,
    decision::{CountFrom, Decision, Step, View},
    handle::SchedulerStatus,
};
use crate::{
    Error, Schedule,
    schedule::{Defaults, Timetable, by_name},
    store::{Cursor, Fire, LeaseId, Peers, Profile, SQL_SOURCE, TaskStore, is_far_ahead},
    task::limits::check_name,
    time::{Backoff, after, between},
};

pub(super) struct ScheduleCache<'a> {
    pub(super) entries: BTreeMap<String, Entry>,
    /// When the last look at the whole source began, on the store's clock.
    pub(super) read_at: Option<DateTime<Utc>>,
    /// Whether the [profile](Self::take_profile) has changed since it was last taken.
    pub(super) has_new_profile: bool,
    pub(super) peers: Peers,
    /// This scheduler's id among its peers.
    id: Option<LeaseId>,
    source_id: Option<String>,
    defaults: Defaults,
    store: &'a dyn TaskStore,
    status: &'a SchedulerStatus,
}

pub(super) struct Entry {
    /// This is `None` from when the source drops the schedule until its cursor records that.
    schedule: Option<Schedule>,
    /// The schedule's instants and its task, while it is valid and enabled.
    pub(super) active: Option<(Timetable, Fire)>,
    error: Option<Error>,
    pub(super) terms: String,
    timing: String,
    /// The defaults under which the terms were worked out.
    defaults: Defaults,
    progress: Progress,
    /// This is set while a fire that changed nothing waits for its next try.
    postponed: Option<(Instant, Backoff)>,
}

/// How far this process has come under an entry's present terms.
#[derive(Clone, Copy)]
struct Progress {
    count_from: CountFrom,
    /// When the last poll began that is known to have ended with no instant overdue.
    watched_at: Option<DateTime<Utc>>,
    done_through: DateTime<Utc>,
    next: Option<DateTime<Utc>>,
    check_at: Option<DateTime<Utc>>,
    /// How many missed instants this process has fired in a row.
    made_up: u64,
}

impl Progress {
    const fn new(count_from: CountFrom) -> Self {
        Self {
            count_from,
            watched_at: None,
            done_through: DateTime::UNIX_EPOCH,
            next: None,
            check_at: None,
            made_up: 0,
        }
    }
}

impl Entry {
    /// When the schedule's cursor must next be read. The answer is `instant` at the soonest, which
    /// is the moment at which the store's clock reads `now`.
    pub(super) fn next_check(&self, now: DateTime<Utc>, instant: Instant) -> Option<Instant> {
        let due = match self.progress.count_from {
            CountFrom::Time(_) if !self.awaits_reset(now) => {
                after(instant, between(now, self.progress.check_at?))
            }
            _ => instant,
        };
        Some(due.max(self.postponed.as_ref().map_or(due, |(until, _)| *until)))
    }

    /// A schedule that has fired ahead of the clock is watched for an operator's reset.
    fn awaits_reset(&self, now: DateTime<Utc>) -> bool {
        self.active.is_some() && is_far_ahead(self.progress.done_through, now)
    }

    pub(super) const fn made_up(&self) -> u64 {
        self.progress.made_up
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
        id: Option<LeaseId>,
        source_id: Option<String>,
        store: &'a dyn TaskStore,
        status: &'a SchedulerStatus,
    ) -> Self {
        Self {
            entries: BTreeMap::new(),
            read_at: None,
            has_new_profile: false,
            peers: Peers::default(),
            id,
            source_id,
            defaults: status.defaults(),
            store,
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
        for Entry { progress, .. } in self.entries.values_mut() {
            if progress.next.is_some_and(|next| now <= next) {
                progress.watched_at = self.read_at;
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
                    && matches!(entry.progress.count_from, CountFrom::ChangeAfter(_))
                {
                    entry.postpone();
                }
            }
        }
        any_changed
    }

    /// Takes in a read of the store's schedulers. A schedule that now has other defaults is taken
    /// up as at a start.
    pub(super) fn read_peers(&mut self, peers: Peers) {
        self.peers = peers;
        let entries = self.entries.iter();
        let changed = entries
            .filter(|(name, entry)| entry.defaults != self.defaults_for(name, &entry.timing))
            .filter_map(|(name, entry)| Some((name.clone(), entry.schedule.clone()?)));
        for (name, schedule) in Vec::from_iter(changed) {
            self.insert(&name, Some(schedule), CountFrom::Startup);
        }
    }

    /// What this scheduler has to tell the others.
    pub(super) fn take_profile(&mut self) -> Profile {
        self.has_new_profile = false;
        let mut profile = Profile {
            defaults: self.defaults.to_string(),
            source_id: self.source_id.clone(),
            ..Profile::default()
        };
        if !self.reads_sql_table() {
            let listed = self.listed().filter(|(name, _)| has_cursor(name));
            let timings = listed.map(|(name, entry)| (name.clone(), entry.timing.clone()));
            profile.timings = timings.collect();
        }
        profile
    }

    /// What this process knows of the schedule `name`, unless that has to wait.
    pub(super) fn view(&self, name: &str) -> Option<(&Entry, View<'_>)> {
        let entry = self.entries.get(name).filter(|it| !it.is_postponed())?;
        let source_id = self.source_id.as_deref();
        let others = self.peers.iter().filter(|peer| Some(peer.id) != self.id);
        let readers = others.filter(|peer| peer.reads_name(source_id, name));
        let view = View {
            timetable: entry.active.as_ref().map(|(timetable, _)| timetable),
            terms: &entry.terms,
            timing: &entry.timing,
            is_sql_table: self.reads_sql_table(),
            count_from: entry.progress.count_from,
            watched_at: entry.progress.watched_at,
            last_read_at: readers.map(|peer| peer.seen_at).max(),
        };
        Some((entry, view))
    }

    /// Notes that `step` was carried out when the store's clock read `now`.
    pub(super) fn advance(&mut self, name: &str, step: &Step, now: DateTime<Utc>) {
        let Some(entry) = self
            .entries
            .get_mut(name)
            .filter(|it| it.schedule.is_some())
        else {
            self.entries.remove(name);
            return;
        };
        let progress = &mut entry.progress;
        progress.count_from = CountFrom::Time(step.since);
        (progress.done_through, progress.next) = (step.done_through, step.next);
        progress.check_at = step.check_at;
        progress.made_up = match step.decision {
            Decision::CatchUp(_) => progress.made_up + 1,
            _ => 0,
        };
        match entry.awaits_reset(now) {
            true => entry.postpone(),
            false => entry.postponed = None,
        }
    }

    /// Has each fixed delay looked at again now, since its newest task may have ended or changed.
    pub(super) fn recheck_fixed_delays(&mut self) {
        for entry in self.entries.values_mut() {
            if entry.terms.contains(Cursor::FIXED_DELAY) {
                entry.progress.check_at = Some(DateTime::UNIX_EPOCH);
            }
        }
    }

    pub(super) fn states(&self, now: DateTime<Utc>) -> Vec<ScheduleState> {
        let state = |(name, entry): (&String, &Entry)| ScheduleState {
            name: name.clone(),
            next_fire: entry.active.as_ref().and_then(|(timetable, _)| {
                match entry.progress.count_from {
                    CountFrom::Time(_) => entry.progress.next,
                    _ if timetable.cron.fixed_delay().is_some() => None,
                    CountFrom::Startup | CountFrom::ChangeAfter(_) => timetable.next_after(now),
                }
            }),
            error: entry.error.as_ref().map(Error::to_string),
        };
        self.listed().map(state).collect()
    }

    fn reads_sql_table(&self) -> bool {
        self.source_id.as_deref() == Some(SQL_SOURCE)
    }

    fn listed(&self) -> impl Iterator<Item = (&String, &Entry)> {
        let entries = self.entries.iter();
        entries.filter(|(_, entry)| entry.schedule.is_some())
    }

    /// The defaults of the longest-running scheduler that reads the schedule, which may be this one.
    fn defaults_for(&self, name: &str, timing: &str) -> Defaults {
        let source_id = self.source_id.as_deref();
        let mut older = self.peers.live().take_while(|it| Some(it.id) != self.id);
        let oldest = older.find(|peer| peer.reads(source_id, name, timing));
        oldest.map_or(self.defaults, |peer| peer.defaults)
    }

    fn update(&mut self, name: &str, schedule: Option<Schedule>) -> bool {
        let old = self.entries.get(name);
        if old.and_then(|old| old.schedule.as_ref()) == schedule.as_ref() {
            return false;
        }
        self.has_new_profile |= !self.reads_sql_table();
        let changed = self.read_at.map(CountFrom::ChangeAfter);
        self.insert(name, schedule, changed.unwrap_or(CountFrom::Startup));
        true
    }

    /// If the schedule's terms are new, they count from `count_from`.
    fn insert(&mut self, name: &str, schedule: Option<Schedule>, count_from: CountFrom) {
        let timing = schedule.as_ref().map(Schedule::timing).unwrap_or_default();
        let defaults = self.defaults_for(name, &timing);
        let (active, error) = match schedule.as_ref().map(|it| self.prepare(it, defaults)) {
            Some(Ok(active)) => (active, None),
            Some(Err(error)) => (None, Some(error)),
            None => (None, None),
        };
        self.status.set_invalid(name, error.as_ref());

        let terms = match (&active, &schedule) {
            (Some((timetable, _)), _) => timetable.terms(),
            (None, Some(_)) => Cursor::OFF.to_owned(),
            (None, None) => Cursor::DELETED.to_owned(),
        };
        // An edit that leaves the instants alone moves nothing.
        let same_terms = self.entries.remove(name).filter(|old| old.terms == terms);
        if same_terms.is_none() && self.read_at.is_some() {
            tracing::info!(schedule = name, terms, "schedule changed");
        }
        let progress = match has_cursor(name) {
            true => same_terms.map_or(Progress::new(count_from), |old| old.progress),
            false if schedule.is_none() => return,
            false => Progress::new(CountFrom::Time(DateTime::UNIX_EPOCH)),
        };
        let entry = Entry {
            schedule,
            active,
            error,
            terms,
            timing,
            defaults,
            progress,
            postponed: None,
        };
        self.entries.insert(name.to_owned(), entry);
    }

    fn prepare(
        &self,
        schedule: &Schedule,
        defaults: Defaults,
    ) -> Result<Option<(Timetable, Fire)>, Error> {
        let active = (
            schedule.timetable(defaults)?,
            Fire::for_store(schedule, self.store)?,
        );
        Ok(schedule.is_enabled().then_some(active))
    }
}

/// A name that no store would take has no cursor.
fn has_cursor(name: &str) -> bool {
    check_name("name", name).is_ok()
}
