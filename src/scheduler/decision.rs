//! What to do about one schedule, given its cursor and the time. No I/O.

use chrono::{DateTime, TimeDelta, Utc};

use crate::{Misfire, schedule::Timetable, store::Cursor};

/// An instant later than this is a misfire.
const MISFIRE_AFTER: TimeDelta = TimeDelta::seconds(60);
/// A process this late for an instant has not been watching its source.
const CUT_OFF_AFTER: TimeDelta = TimeDelta::seconds(5);
/// How many missed instants [`Misfire::All`] makes up.
pub(super) const CATCH_UP: usize = 100;

/// The terms of a schedule that is paused, invalid or gone.
pub(super) const OFF: &str = "off";

/// From when this process counts a schedule's instants.
///
/// Each process starts counting once, and then goes by its own `since`. If it started again at every
/// mismatch, two versions of a deploy would keep resetting each other, and nothing would fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CountFrom {
    /// The terms were there when the process started.
    Startup,
    /// The terms changed at some time after this one.
    ChangeAfter(DateTime<Utc>),
    /// The process has settled on this time.
    Time(DateTime<Utc>),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Step {
    pub(super) decision: Decision,
    /// What holds once the decision is carried out.
    pub(super) since: DateTime<Utc>,
    pub(super) next: Option<DateTime<Utc>>,
    /// The first instant given up to the bound on catching up, or to an edit that went unseen.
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

/// `timetable` is `None` while the terms are [`OFF`]. `watched_at` is when this process last found
/// `terms` in its source with no instant overdue.
pub(super) fn step(
    timetable: Option<&Timetable>,
    terms: &str,
    count_from: CountFrom,
    watched_at: Option<DateTime<Utc>>,
    cursor: &Cursor,
    now: DateTime<Utc>,
) -> Step {
    let agreed = (cursor.terms == terms).then_some(cursor.since);
    let done_since = |since| cursor.fired_through.map_or(since, |fired| fired.max(since));
    let first_since = |since| timetable?.next_after(done_since(since));
    // Other terms that were written while this process was not watching may be a pause or an edit
    // that came and went. Older ones are another version's, such as a deploy that was rolled back.
    let first_unwatched = match count_from {
        CountFrom::Time(own) if agreed.is_none() && Some(cursor.since) >= watched_at => {
            first_since(own).filter(|&first| now - first > CUT_OFF_AFTER)
        }
        _ => None,
    };
    let known_since = match count_from {
        _ if first_unwatched.is_some() => None,
        CountFrom::Time(own) => agreed.max(Some(own)),
        // Nothing has fired, so there is nothing to turn off.
        _ if timetable.is_none() && cursor.version == 0 => Some(now),
        CountFrom::Startup => agreed,
        // An older `since` dates from before a pause that nobody wrote down.
        CountFrom::ChangeAfter(after) => agreed.filter(|&since| since >= after),
    };
    let since = known_since.unwrap_or(now);
    let done = done_since(since);
    let decision = match (known_since, timetable) {
        (None, _) => Decision::WriteTerms,
        (Some(_), None) => Decision::Nothing,
        (Some(_), Some(timetable)) => due(timetable, done, now),
    };
    let next =
        timetable.and_then(|timetable| timetable.next_after(decision.instant().unwrap_or(done)));
    let dropped_from = match decision {
        Decision::CatchUp(instant) => first_since(since).filter(|&first| first < instant),
        _ => first_unwatched,
    };
    Step {
        decision,
        since,
        next,
        dropped_from,
    }
}

fn due(timetable: &Timetable, done: DateTime<Utc>, now: DateTime<Utc>) -> Decision {
    let cutoff = now - MISFIRE_AFTER;
    let missed = |count| nth_latest(timetable, done, cutoff, count);
    match timetable.next_after(done).filter(|&first| first <= now) {
        None => Decision::Nothing,
        Some(first) if first >= cutoff => Decision::Fire(first),
        Some(first) => match timetable.misfire {
            Misfire::Once => Decision::Fire(missed(1).unwrap_or(first)),
            Misfire::Skip => Decision::SkipMissed(missed(1).unwrap_or(first)),
            Misfire::All => Decision::CatchUp(missed(CATCH_UP).unwrap_or(first)),
        },
    }
}

/// The `count`th latest instant strictly between two times, if there are so many. It bisects,
/// because a month of an every-second schedule is too long to walk.
fn nth_latest(
    timetable: &Timetable,
    mut low: DateTime<Utc>,
    cutoff: DateTime<Utc>,
    count: usize,
) -> Option<DateTime<Utc>> {
    let has_enough = |after| {
        timetable
            .instants_after(after)
            .nth(count - 1)
            .is_some_and(|at| at < cutoff)
    };
    if !has_enough(low) {
        return None;
    }
    let mut high = cutoff;
    while high - low > TimeDelta::milliseconds(500) {
        let middle = low + (high - low) / 2;
        *(if has_enough(middle) {
            &mut low
        } else {
            &mut high
        }) = middle;
    }
    timetable.next_after(low)
}

#[cfg(test)]
mod tests {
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

    /// The decision and the `since` of a schedule with the terms "ours", which fires every 10 s.
    fn decide(count_from: CountFrom, stored: (&str, i64), now: i64) -> (Decision, i64) {
        let cursor = Cursor {
            version: 1,
            terms: stored.0.to_owned(),
            since: at(stored.1),
            ..Cursor::new("job")
        };
        let step = step(
            Some(&timetable("@every 10s")),
            "ours",
            count_from,
            Some(at(6)),
            &cursor,
            at(now),
        );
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
        assert_eq!(decide(own, (OFF, 8), 16), (Decision::WriteTerms, 16));
        assert_eq!(decide(own, ("ours", 5), 16), (Decision::Fire(at(10)), 5));
    }

    #[test]
    fn a_paused_schedule_that_has_no_cursor_gets_none() {
        let step = step(
            None,
            OFF,
            CountFrom::Startup,
            None,
            &Cursor::new("job"),
            at(5),
        );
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
                let walk = timetable.instants_after(low).take_while(|&at| at < cutoff);
                let count = random.usize(1..=12);
                let expected = Vec::from_iter(walk).into_iter().nth_back(count - 1);
                assert_eq!(nth_latest(&timetable, low, cutoff, count), expected);
            }
        }
    }
}
