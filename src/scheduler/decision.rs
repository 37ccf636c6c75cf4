//! What to do about one schedule, given its cursor and the time. No I/O.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use crate::{
    Misfire,
    schedule::Timetable,
    store::{Cursor, TimingEdit},
    time::between,
};

/// An instant later than this is a misfire.
const MISFIRE_AFTER: TimeDelta = TimeDelta::seconds(60);
/// A process this late for an instant has not been watching its source.
const STALL: Duration = Duration::from_secs(5);

/// From when this process counts a schedule's instants.
///
/// Each process starts counting once, and then goes by its own `since`. If it started again at every
/// mismatch, two versions of a deploy would keep resetting each other, and nothing would fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CountFrom {
    /// The terms were there when the process started.
    Startup,
    /// The terms changed at some time after this one.
    ChangeAfter(DateTime<Utc>),
    /// The process has settled on this time.
    Time(DateTime<Utc>),
}

/// What a process knows of a schedule before it reads the cursor.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    /// This is `None` while the schedule is paused, invalid or deleted.
    pub(crate) timetable: Option<&'a Timetable>,
    pub(crate) terms: &'a str,
    pub(crate) timing: &'a str,
    /// Whether the source is a SQL store's table, so that the edit in the cursor is of this row.
    pub(crate) is_sql_table: bool,
    pub(crate) count_from: CountFrom,
    /// When this process last found the terms in its source with no instant overdue.
    pub(crate) watched_at: Option<DateTime<Utc>>,
    /// When another scheduler that reads a schedule of this name was last seen.
    pub(crate) last_read_at: Option<DateTime<Utc>>,
}

/// A decision, and what holds once it is carried out.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Step {
    pub(super) decision: Decision,
    pub(super) since: DateTime<Utc>,
    /// No instant up to this time is left to fire.
    pub(super) done_through: DateTime<Utc>,
    pub(super) next: Option<DateTime<Utc>>,
    /// When to look again. That is at the next instant, or the soonest that it can be if unknown.
    pub(super) check_at: Option<DateTime<Utc>>,
    /// The first instant that is given up to an edit which this process did not see.
    pub(super) dropped_from: Option<DateTime<Utc>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decision {
    Nothing,
    WriteTerms,
    Fire(DateTime<Utc>),
    /// Fires a missed instant, whose task is to run after the earlier ones.
    CatchUp(DateTime<Utc>),
    /// Moves past the missed instants, up to this one.
    SkipMissed(DateTime<Utc>),
}

impl Decision {
    pub(super) fn instant(self) -> Option<DateTime<Utc>> {
        match self {
            Self::Nothing | Self::WriteTerms => None,
            Self::Fire(instant) | Self::CatchUp(instant) | Self::SkipMissed(instant) => {
                Some(instant)
            }
        }
    }
}

impl View<'_> {
    pub(super) fn step(&self, cursor: &Cursor, now: DateTime<Utc>) -> Step {
        let dropped_from = self.first_unwatched(cursor, now);
        let known_since = match dropped_from {
            Some(_) => self.edit(cursor, now).map(|edit| edit.at),
            None => self.known_since(cursor, now),
        };
        let since = known_since.unwrap_or(now);
        let done = done_through(cursor, since);
        let must_write = known_since.is_none()
            || dropped_from.is_some()
            || match self.count_from {
                CountFrom::Time(_) => false,
                // A schedule that has no cursor has nothing to turn off.
                _ if self.timetable.is_none() && cursor.is_blank() => false,
                _ => (self.terms, since) != (&cursor.terms, cursor.since),
            };
        if let Some(timetable) = self.fixed_delay() {
            return delay_step(timetable, cursor, since, must_write, now);
        }
        let decision = match self.timetable {
            _ if must_write => Decision::WriteTerms,
            Some(timetable) => due(timetable, done, now),
            None => Decision::Nothing,
        };
        let done_through = decision.instant().unwrap_or(done);
        let next = self.timetable.and_then(|it| it.next_after(done_through));
        Step {
            decision,
            since,
            done_through,
            next,
            check_at: next,
            dropped_from,
        }
    }

    /// The first instant that has yet to fire or be skipped. It may be in the past.
    pub(crate) fn first_unfired(
        &self,
        cursor: &Cursor,
        now: DateTime<Utc>,
    ) -> Option<DateTime<Utc>> {
        let since = self.known_since(cursor, now).unwrap_or(now);
        match self.fixed_delay() {
            Some(timetable) => cursor.delay_due(timetable, since, now),
            None => self.timetable?.next_after(done_through(cursor, since)),
        }
    }

    /// The timetable, if it is that of a fixed delay.
    fn fixed_delay(&self) -> Option<&Timetable> {
        self.timetable.filter(|it| it.cron.fixed_delay().is_some())
    }

    /// When the terms took effect, if that is known. A time after `now` came from a wrong clock.
    fn known_since(&self, cursor: &Cursor, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let agreed = Some(cursor.since).filter(|&since| cursor.terms == self.terms && since <= now);
        let edit = self.edit(cursor, now);
        let edited_at = edit.map(|edit| edit.at);
        let not_before = edit.map(|edit| edit.not_before);
        match self.count_from {
            _ if self.timetable.is_none() && cursor.is_blank() => Some(now),
            // The cursor was removed, and with it the record of what has fired.
            CountFrom::Time(_) if cursor.version == 0 => edited_at,
            CountFrom::Time(own) => {
                let since = agreed.max(Some(own).filter(|&own| own <= now))?;
                Some(since).max(not_before)
            }
            // An older time dates from before a pause that nobody wrote down.
            CountFrom::ChangeAfter(after) => agreed.max(edited_at).filter(|&since| since >= after),
            CountFrom::Startup if self.was_edited_by_sql(cursor, now) => None,
            CountFrom::Startup => match agreed.or_else(|| self.rolled_back_since(cursor, now)) {
                Some(since) => Some(since.min(edited_at.unwrap_or(now))).max(not_before),
                None => edited_at,
            },
        }
    }

    /// The edit that gave the schedule its timing, unless the cursor has already moved past it.
    fn edit<'c>(&self, cursor: &'c Cursor, now: DateTime<Utc>) -> Option<&'c TimingEdit> {
        let edit = cursor.edit.as_ref()?;
        let is_news = done_through(cursor, cursor.since) < edit.at && edit.at <= now;
        (is_news && edit.timing == self.timing).then_some(edit)
    }

    /// Whether the row has changed, at an unknown time, after an edit that no scheduler saw.
    fn was_edited_by_sql(&self, cursor: &Cursor, now: DateTime<Utc>) -> bool {
        let edit = cursor.edit.as_ref().filter(|_| self.is_sql_table);
        edit.is_some_and(|it| it.timing != self.timing && cursor.since < it.at && it.at <= now)
    }

    /// Terms that come back after others count from when the last scheduler stopped.
    fn rolled_back_since(&self, cursor: &Cursor, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let was_off = [Cursor::OFF, Cursor::DELETED].contains(&cursor.terms.as_str());
        let is_rollback = !was_off && cursor.earlier_terms.as_deref() == Some(self.terms);
        let stopped_at = self.last_read_at.filter(|_| is_rollback)?;
        Some(stopped_at.max(cursor.since).min(now))
    }

    /// The instant that this process is late for, if other terms were written while it was not
    /// watching. They may be a pause or an edit that came and went. Terms that were written earlier
    /// are another version's, such as those of a deploy that was rolled back.
    fn first_unwatched(&self, cursor: &Cursor, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let CountFrom::Time(own) = self.count_from else {
            return None;
        };
        if cursor.terms == self.terms || Some(cursor.since) < self.watched_at {
            return None;
        }
        let timetable = self.timetable.filter(|_| self.fixed_delay().is_none())?;
        let first = timetable.next_after(done_through(cursor, own))?;
        (between(first, now) > STALL).then_some(first)
    }
}

fn done_through(cursor: &Cursor, since: DateTime<Utc>) -> DateTime<Utc> {
    cursor.fired_through.map_or(since, |fired| fired.max(since))
}

/// A fixed delay has one instant at a time, which fires however late it is.
fn delay_step(
    timetable: &Timetable,
    cursor: &Cursor,
    since: DateTime<Utc>,
    must_write: bool,
    now: DateTime<Utc>,
) -> Step {
    let due = cursor.delay_due(timetable, since, now);
    // A run that has yet to end cannot make the schedule due within one delay from now.
    let after_run = timetable.next_after(now);
    let (decision, next, check_at) = match due {
        // The store gives the newest task only once the cursor has these terms.
        _ if must_write => (Decision::WriteTerms, None, Some(now)),
        Some(due) if due <= now => (Decision::Fire(due), None, after_run),
        Some(_) => (Decision::Nothing, due, due),
        None => (Decision::Nothing, None, after_run),
    };
    Step {
        decision,
        since,
        done_through: decision.instant().unwrap_or(done_through(cursor, since)),
        next,
        check_at,
        dropped_from: None,
    }
}

fn due(timetable: &Timetable, done: DateTime<Utc>, now: DateTime<Utc>) -> Decision {
    let cutoff = now - MISFIRE_AFTER;
    match timetable.next_after(done).filter(|&first| first <= now) {
        None => Decision::Nothing,
        Some(first) if first >= cutoff => Decision::Fire(first),
        Some(first) => match timetable.misfire {
            Misfire::Once => Decision::Fire(latest_before(timetable, first, cutoff)),
            Misfire::Skip => Decision::SkipMissed(latest_before(timetable, first, cutoff)),
            Misfire::All => Decision::CatchUp(first),
        },
    }
}

/// The latest instant before `cutoff`, given the earlier instant `known`. It bisects, because a
/// month of an every-second schedule is too long to walk.
fn latest_before(
    timetable: &Timetable,
    mut known: DateTime<Utc>,
    mut cutoff: DateTime<Utc>,
) -> DateTime<Utc> {
    // Instants are whole seconds, so no other lies within a second of `known`.
    while cutoff - known >= TimeDelta::seconds(1) {
        let middle = known + (cutoff - known) / 2;
        match timetable.next_after(middle).filter(|&next| next < cutoff) {
            Some(next) => known = next,
            None => cutoff = middle + TimeDelta::nanoseconds(1),
        }
    }
    known
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;
    use crate::{Schedule, schedule::Defaults};

    fn at(seconds: i64) -> DateTime<Utc> {
        DateTime::from_timestamp(seconds, 0).unwrap()
    }

    fn timetable(cron: &str) -> Timetable {
        Schedule::new("job", cron)
            .timetable(Defaults::default())
            .unwrap()
    }

    fn view(timetable: Option<&Timetable>, count_from: CountFrom) -> View<'_> {
        View {
            timetable,
            terms: timetable.map_or(Cursor::OFF, |_| "ours"),
            timing: "",
            is_sql_table: false,
            count_from,
            watched_at: Some(at(6)),
            last_read_at: None,
        }
    }

    /// The decision and the `since` of a schedule with the terms "ours", which fires every 10 s.
    fn decide(count_from: CountFrom, stored: (&str, i64), now: i64) -> (Decision, i64) {
        let cursor = Cursor {
            version: 1,
            terms: stored.0.to_owned(),
            since: at(stored.1),
            ..Cursor::new("job")
        };
        let step = view(Some(&timetable("@every 10s")), count_from).step(&cursor, at(now));
        (step.decision, step.since.timestamp())
    }

    #[test]
    fn a_start_goes_on_under_equal_terms_and_writes_others() {
        assert_eq!(
            decide(CountFrom::Startup, ("ours", 5), 25),
            (Decision::Fire(at(10)), 5)
        );
        assert_eq!(
            decide(CountFrom::Startup, ("theirs", 5), 25),
            (Decision::WriteTerms, 25)
        );
    }

    #[test]
    fn a_change_adopts_only_terms_that_were_written_after_it() {
        assert_eq!(
            decide(CountFrom::ChangeAfter(at(20)), ("ours", 21), 25),
            (Decision::Nothing, 21)
        );
        assert_eq!(
            decide(CountFrom::ChangeAfter(at(20)), ("ours", 5), 25),
            (Decision::WriteTerms, 25)
        );
    }

    #[test]
    fn a_later_since_is_adopted_only_under_equal_terms() {
        let own = CountFrom::Time(at(5));
        assert_eq!(decide(own, ("ours", 11), 12), (Decision::Nothing, 11));
        assert_eq!(decide(own, ("theirs", 11), 12), (Decision::Fire(at(10)), 5));
    }

    #[test]
    fn a_process_that_was_cut_off_under_other_terms_starts_anew() {
        let own = CountFrom::Time(at(5));
        assert_eq!(
            decide(own, (Cursor::OFF, 8), 16),
            (Decision::WriteTerms, 16)
        );
        assert_eq!(decide(own, ("ours", 5), 16), (Decision::Fire(at(10)), 5));
    }

    #[test]
    fn a_paused_schedule_that_has_no_cursor_gets_none() {
        let step = view(None, CountFrom::Startup).step(&Cursor::new("job"), at(5));
        assert_eq!((step.decision, step.next), (Decision::Nothing, None));
    }

    #[test]
    fn bisection_finds_the_instant_that_a_walk_does() {
        let mut random = fastrand::Rng::with_seed(7);
        for cron in ["* * * * * *", "0,1,59 */2 * * * *", "@every 7s", "@hourly"] {
            let timetable = timetable(cron);
            for _ in 0..50 {
                let low = at(0) + TimeDelta::milliseconds(random.i64(0..100_000));
                let cutoff = low + TimeDelta::milliseconds(random.i64(0..500_000));
                let instants = iter::successors(Some(low), |&at| timetable.next_after(at));
                let walk = Vec::from_iter(instants.skip(1).take_while(|&at| at < cutoff));
                let found = walk
                    .first()
                    .map(|&at| latest_before(&timetable, at, cutoff));
                assert_eq!(found.as_ref(), walk.last());
            }
        }
    }
}
