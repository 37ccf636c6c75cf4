//! The rules that say when a schedule fires next, and what is wrong with it. No I/O.

use std::time::Duration;

use chrono::{DateTime, Utc};

use super::{Finding, ScheduleRun, Trouble, snapshot::Snapshot};
use crate::{
    Error, Misfire, Schedule, Status, Tz,
    schedule::Timetable,
    scheduler::{CountFrom, View},
    store::{Cursor, Peer, Peers, SQL_SOURCE, Schedulers, is_far_ahead},
    time::{between, readable},
};

/// A scheduler that is this late is taken to be missing.
const OVERDUE: Duration = Duration::from_secs(60);
/// A schedule is failing when this many of its latest runs have failed.
const FAILING_RUNS: usize = 2;
/// How many runs are read, so that those which have no result yet do not hide the others.
pub(super) const RECENT_RUNS: usize = FAILING_RUNS + 2;

/// The first instant still to come. A fixed delay has none while its newest task is unfinished.
pub(super) fn next_instant(
    timetable: &Timetable,
    cursor: &Cursor,
    now: DateTime<Utc>,
) -> Option<DateTime<Utc>> {
    match timetable.cron.fixed_delay() {
        Some(_) => cursor.delay_due(timetable, now, now),
        None => timetable.next_after(cursor.fired_through.map_or(now, |fired| fired.max(now))),
    }
}

/// All that was read about one schedule.
pub(super) struct ScheduleFacts<'a> {
    pub(super) schedule: &'a Schedule,
    pub(super) timetable: &'a Result<Timetable, Error>,
    pub(super) cursor: &'a Cursor,
    /// The latest runs, newest first.
    pub(super) runs: &'a [ScheduleRun],
    pub(super) schedulers: &'a Schedulers,
    pub(super) snapshot: &'a Snapshot,
    pub(super) max_due_age: Duration,
    pub(super) now: DateTime<Utc>,
}

impl ScheduleFacts<'_> {
    /// Whether it is known that no live scheduler reads the schedule. A cursor that has terms in a
    /// store with no records shows a scheduler that keeps none, so nothing is known then.
    pub(super) fn is_unread(&self) -> bool {
        let knows = |peers: &Peers| peers.iter().next().is_some() || self.cursor.terms.is_empty();
        self.schedulers.peers.as_ref().is_some_and(knows) && self.live_reader().is_none()
    }

    pub(super) fn next_fire(&self) -> Option<DateTime<Tz>> {
        let timetable = self.active().filter(|_| !self.is_in_unused_source())?;
        let next = next_instant(timetable, self.cursor, self.now)?;
        Some(next.with_timezone(&timetable.zone))
    }

    /// Whether the schedule is valid and has no instant left, not even one to make up.
    pub(super) fn has_ended(&self) -> bool {
        self.timetable.as_ref().is_ok_and(|timetable| {
            let is_running = self
                .cursor
                .newest_task
                .is_some_and(|it| it.finished_at.is_none());
            let next = match is_running {
                true => timetable.next_after(self.now),
                false => next_instant(timetable, self.cursor, self.now),
            };
            next.or_else(|| self.first_unfired()).is_none()
        })
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        let not_firing = (self.invalid().or_else(|| self.unused_source()))
            .or_else(|| self.clock_set_back())
            .or_else(|| self.refused())
            .or_else(|| self.late())
            .or_else(|| self.no_scheduler());
        let findings = [
            not_firing,
            self.two_defaults(),
            self.unhandled(),
            self.failing(),
        ];
        let about_schedule = |finding| Finding {
            schedule: Some(self.name().to_owned()),
            ..finding
        };
        findings.into_iter().flatten().map(about_schedule).collect()
    }

    fn name(&self) -> &str {
        self.schedule.name()
    }

    /// The timetable, while the schedule is valid and enabled.
    fn active(&self) -> Option<&Timetable> {
        let timetable = self.timetable.as_ref().ok();
        timetable.filter(|_| self.schedule.is_enabled())
    }

    /// Whether a fire is still to come, though its time may not be known yet.
    fn will_fire(&self) -> bool {
        self.active().is_some() && !self.is_in_unused_source() && !self.has_ended()
    }

    fn live_reader(&self) -> Option<&Peer> {
        self.schedulers
            .reader(self.schedule)
            .filter(|it| it.is_live)
    }

    /// Whether schedulers are running, and no scheduler on record has read this row.
    fn is_in_unused_source(&self) -> bool {
        self.schedulers.reader(self.schedule).is_none() && self.schedulers.live().next().is_some()
    }

    fn invalid(&self) -> Option<Finding> {
        let error = self.timetable.as_ref().err()?;
        let message = format!("{:?} does not fire: {error}", self.name());
        let advice = "Mend the schedule. It starts again by itself.";
        Some(Finding::new(Trouble::InvalidSchedule, message, advice))
    }

    fn unused_source(&self) -> Option<Finding> {
        let (name, mut live) = (self.name(), self.schedulers.live());
        if self.live_reader().is_some() {
            return None;
        }
        let message = match live.find(|peer| peer.reads_name(None, name)) {
            Some(other) => format!(
                "no live scheduler reads this row of {name:?}: {} has a schedule of that name in \
                 another source",
                other.profile.name
            ),
            None if self.is_in_unused_source() && self.schedule.is_enabled() => {
                format!("no live scheduler reads {name:?}: those that run have other sources")
            }
            None => return None,
        };
        let advice = "If the service reads its schedules from elsewhere, make the change there. If it \
            reads these rows through a wrapper, this ends at its next poll.";
        Some(Finding::new(Trouble::NotFiring, message, advice))
    }

    fn no_scheduler(&self) -> Option<Finding> {
        (self.will_fire() && self.is_unread()).then_some(())?;
        let message = format!("no live scheduler reads {:?}", self.name());
        let advice = "Run a `DynamicScheduler` on its source.";
        Some(Finding::new(Trouble::NotFiring, message, advice))
    }

    fn clock_set_back(&self) -> Option<Finding> {
        let fired = self.active().and(self.cursor.fired_through)?;
        let message = format!(
            "{:?} has already fired for {}, which is {} ahead, because the store's clock was ahead \
             and has been set back",
            self.name(),
            fired.format("%F %T UTC"),
            readable(between(self.now, fired))
        );
        let advice = "If the clock is right now, reset the schedule (`taskwheel schedules reset`). \
            It then fires from now on.";
        is_far_ahead(fired, self.now).then(|| Finding::new(Trouble::NotFiring, message, advice))
    }

    fn refused(&self) -> Option<Finding> {
        let reason = self.active().and(self.cursor.refusal.as_ref())?;
        let message = format!("the store refuses the fire of {:?}: {reason}", self.name());
        let advice = "Mend the schedule, or the constraint or trigger that refuses it. The fire is \
            tried again by itself.";
        Some(Finding::new(Trouble::NotFiring, message, advice))
    }

    fn first_unfired(&self) -> Option<DateTime<Utc>> {
        let timetable = self.active()?;
        let view = View {
            timetable: Some(timetable),
            terms: &timetable.terms(),
            timing: &self.schedule.timing(),
            is_sql_table: self.schedulers.source_id.as_deref() == Some(SQL_SOURCE),
            count_from: CountFrom::Startup,
            watched_at: None,
            last_read_at: None,
        };
        view.first_unfired(self.cursor, self.now)
    }

    /// Finds an instant that has waited too long, for a catch-up or for a scheduler.
    fn late(&self) -> Option<Finding> {
        let (name, timetable, first) = (self.name(), self.active()?, self.first_unfired()?);
        let is_fixed_delay = timetable.cron.fixed_delay().is_some();
        // A fixed delay also waits for an older run that an operator has retried.
        if is_fixed_delay && self.runs.iter().any(|run| !run.status.is_finished()) {
            return None;
        }
        let lag = between(first, self.now);
        let is_running = self
            .runs
            .first()
            .is_some_and(|run| !run.status.is_finished());
        let is_served = self.live_reader().is_some() || (is_running && !self.is_unread());
        if timetable.misfire == Misfire::All && is_served && !is_fixed_delay {
            let message = format!(
                "{name:?} is making up missed instants, and is {} behind: the next is {}",
                readable(lag),
                first.format("%F %T UTC"),
            );
            let advice = "Let it finish, or reset the schedule (`taskwheel schedules reset`) to \
                skip the rest.";
            let is_long = lag > self.max_due_age.max(OVERDUE);
            return is_long.then(|| Finding::new(Trouble::CatchingUp, message, advice));
        }
        let message = format!(
            "the schedule {name:?} should have fired {} ago",
            readable(lag)
        );
        let advice =
            "Run a `DynamicScheduler` on its source, or read the health of the one that runs.";
        (lag > OVERDUE).then(|| Finding::new(Trouble::Stuck, message, advice))
    }

    fn two_defaults(&self) -> Option<Finding> {
        let (oldest, terms) = (self.live_reader()?, self.active()?.terms());
        let (source_id, timing) = (self.schedulers.source_id.as_deref(), self.schedule.timing());
        let other = self.schedulers.live().find(|peer| {
            let agrees = |timetable: Timetable| timetable.terms() == terms;
            peer.defaults != oldest.defaults
                && peer.reads(source_id, self.name(), &timing)
                && !self.schedule.timetable(peer.defaults).is_ok_and(agrees)
        })?;
        let describe = |peer: &Peer| {
            let dialect = peer.defaults.dialect.map(|dialect| format!(", {dialect}"));
            let (name, zone) = (&peer.profile.name, peer.defaults.timezone);
            format!("{name} ({zone}{})", dialect.unwrap_or_default())
        };
        let message = format!(
            "{:?} goes by the default zone and dialect of {}, and not by those of {}",
            self.name(),
            describe(oldest),
            describe(other)
        );
        let advice = "Give every scheduler the same defaults, or name the zone and the dialect in \
            the schedule. The scheduler that has been running longest decides.";
        Some(Finding::new(Trouble::DefaultsDiffer, message, advice))
    }

    fn unhandled(&self) -> Option<Finding> {
        let kind = self.schedule.get_kind().unwrap_or(self.name());
        let cause = self.snapshot.unhandled(kind).filter(|_| self.will_fire())?;
        let message = format!(
            "the tasks of the schedule {:?} cannot run: {cause}",
            self.name()
        );
        let advice = "Start a consumer with a handler of this kind, or mend the schedule's kind.";
        Some(Finding {
            kind: Some(kind.to_owned()),
            ..Finding::new(Trouble::NotConsumed, message, advice)
        })
    }

    /// A run that waits to retry, or that was replaced while it waited, counts as failed.
    fn failing(&self) -> Option<Finding> {
        let has_result =
            |run: &&ScheduleRun| run.error.is_some() || run.status == Status::Succeeded;
        let results = self.active().map(|_| self.runs.iter().filter(has_result))?;
        let runs = Vec::from_iter(results.take(FAILING_RUNS));
        let (latest, error) = runs
            .first()
            .and_then(|run| Some((run, run.error.as_ref()?)))?;
        let is_failing = runs.iter().all(|run| run.error.is_some())
            && (runs.len() == FAILING_RUNS || latest.status == Status::Failed);
        let message = format!("the latest runs of {:?} all failed: {error}", self.name());
        let advice =
            "Read the errors in the schedule's history, and mend the handler or the payload.";
        is_failing
            .then(|| Finding::new(Trouble::FailingSchedule, message, advice).task(latest.task))
    }
}
