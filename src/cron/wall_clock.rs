//! From wall time to instants, across clock changes, by Debian cron's rule.
//!
//! An instant is a Unix time in seconds, and a wall time is an instant plus the zone's offset.
//! `chrono` cannot list a zone's changes, so they are found by comparing offsets at most a day
//! apart; no zone changes its clocks twice in a day.

use chrono::{DateTime, NaiveDateTime, Offset, TimeZone};

use super::pattern::Pattern;

const DAY: i64 = 24 * 60 * 60;

/// Ends the search for a pattern that matches skipped times alone, year after year. A year of that
/// takes a few steps, so the search covers centuries.
const MAX_STEPS: usize = 4096;

/// The first instant after `after` at which the pattern fires in the zone.
pub(super) fn next_fire(pattern: &Pattern, zone: &impl TimeZone, after: i64) -> Option<i64> {
    let mut now = Moment::at(zone, after);
    let mut earliest = now.wall() + 1;
    if pattern.fixed_time
        && let Some(change) = Moment::at(zone, after - DAY).change_by(zone, after)
    {
        // On the second pass of a repeated hour, the whole of the first pass is spent.
        earliest = earliest.max(Moment::at(zone, change.instant - 1).wall() + 1);
    }
    let mut wall = first_match(pattern, earliest);

    for _ in 0..MAX_STEPS {
        // Even with no match ahead, clocks that go back within the day may bring one round again.
        let due = wall.map(|wall| wall - now.offset);
        let horizon = due.unwrap_or(i64::MAX).min(now.instant + DAY);
        now = match now.change_by(zone, horizon) {
            Some(change) if !pattern.fixed_time => {
                wall = first_match(pattern, change.wall());
                change
            }
            Some(change) if wall? < change.wall() => return Some(change.instant), // It was skipped.
            Some(change) => change,
            None if due? == horizon => return due,
            // Offsets differ by under two days, so a change before then cannot reach the match.
            None => Moment::at(zone, horizon.max(due? - 2 * DAY)),
        };
    }
    None
}

fn first_match(pattern: &Pattern, earliest: i64) -> Option<i64> {
    let wall = pattern
        .first_from(nearest_datetime(earliest))?
        .and_utc()
        .timestamp();
    (wall >= earliest).then_some(wall)
}

/// An instant and the offset in force at it.
#[derive(Clone, Copy)]
struct Moment {
    instant: i64,
    offset: i64,
}

impl Moment {
    fn at(zone: &impl TimeZone, instant: i64) -> Self {
        let offset = zone.offset_from_utc_datetime(&nearest_datetime(instant));
        Self {
            instant,
            offset: offset.fix().local_minus_utc().into(),
        }
    }

    fn wall(self) -> i64 {
        self.instant + self.offset
    }

    /// The first moment with another offset, if there is one up to and including `limit`.
    fn change_by(self, zone: &impl TimeZone, limit: i64) -> Option<Self> {
        let (mut unchanged, mut changed) = (self, Self::at(zone, limit));
        if changed.offset == self.offset {
            return None;
        }
        while changed.instant - unchanged.instant > 1 {
            let middle = Self::at(zone, unchanged.instant.midpoint(changed.instant));
            if middle.offset == self.offset {
                unchanged = middle;
            } else {
                changed = middle;
            }
        }
        Some(changed)
    }
}

/// The date and time of a count of seconds, or the end of `chrono`'s range that it lies beyond.
fn nearest_datetime(seconds: i64) -> NaiveDateTime {
    match DateTime::from_timestamp(seconds, 0) {
        Some(datetime) => datetime.naive_utc(),
        None if seconds < 0 => NaiveDateTime::MIN,
        None => NaiveDateTime::MAX,
    }
}
