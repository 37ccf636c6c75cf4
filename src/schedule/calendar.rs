//! Which of a cron's times a schedule keeps: its start, its end and its exclusions.

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};

use super::{
    Schedule,
    exclusions::{Exclusions, entries},
};
use crate::{
    Cron, Dialect, Error, Tz,
    cron::clean,
    moment::{end_of_day, leading_date, parse_fixed_time, start_of_day, tidy_time},
    task::limits::cut,
    time::LATEST,
};

/// A search gives up after this many excluded stretches in a row. Whole days last it for 54 years.
const MAX_STRETCHES: usize = 20_000;
/// No valid field of a calendar is longer than this.
const FIELD_BYTES: usize = 16 << 10;

#[derive(Clone, Debug)]
pub(super) struct Calendar {
    pub(super) starts_at: DateTime<Utc>,
    pub(super) ends_at: DateTime<Utc>,
    exclusions: Exclusions,
}

impl Calendar {
    pub(super) fn of(
        schedule: &Schedule,
        cron: &Cron,
        dialect: Option<Dialect>,
        zone: Tz,
    ) -> Result<Self, Error> {
        let starts_at = schedule
            .get_starts_at()
            .map(|text| bound("starts_at", text, zone, |date| start_of_day(date, zone)));
        let ends_at = schedule.get_ends_at().map(|text| {
            let last_moment = |date| end_of_day(date, zone) - TimeDelta::microseconds(1);
            bound("ends_at", text, zone, last_moment)
        });
        let except = schedule.get_except().unwrap_or_default();
        let calendar = Self {
            starts_at: starts_at.unwrap_or(Ok(DateTime::<Utc>::MIN_UTC))?,
            ends_at: ends_at.unwrap_or(Ok(LATEST))?.min(LATEST),
            exclusions: Exclusions::parse(except, cron, dialect, zone)?,
        };
        match calendar.starts_at {
            start if start > LATEST => {
                Err(Error::invalid("starts_at", "it is after the year 9999"))
            }
            start if start > calendar.ends_at => Err(Error::invalid(
                "ends_at",
                "it is before the schedule's start",
            )),
            _ => Ok(calendar),
        }
    }

    /// The first instant from `from` on that the calendar keeps. `first_from` gives the cron's
    /// first instant at or after a time.
    pub(super) fn search(
        &self,
        from: DateTime<Utc>,
        first_from: impl Fn(DateTime<Utc>) -> Option<DateTime<Utc>>,
    ) -> Result<Option<DateTime<Utc>>, Error> {
        let mut from = from.max(self.starts_at);
        for _ in 0..MAX_STRETCHES {
            let Some(instant) = first_from(from).filter(|&instant| instant <= self.ends_at) else {
                return Ok(None);
            };
            match self.exclusions.cover_until(instant) {
                Some(end) => from = end,
                None => return Ok(Some(instant)),
            }
        }
        let reason = format!(
            "it leaves out every instant, or over {MAX_STRETCHES} separate times in a row; to leave \
             out whole days, write * for the minute and the hour"
        );
        Err(Error::invalid("except", reason))
    }
}

/// Reads a start or an end. `of_day` gives the time for which a date alone stands.
fn bound(
    field: &'static str,
    text: &str,
    zone: Tz,
    of_day: impl Fn(NaiveDate) -> DateTime<Utc>,
) -> Result<DateTime<Utc>, Error> {
    if let Some((date, "")) = leading_date(&tidy_time(field, text)?) {
        return Ok(of_day(date));
    }
    let hint = "or the date 2030-01-31; the year comes first";
    parse_fixed_time(field, text, Some(zone), hint)
}

/// Whether two texts name one time, whatever the zone of their schedule.
pub(super) fn is_same_bound(a: &str, b: &str) -> bool {
    // A date alone is a whole day, and so differs from every time.
    let read = |text, zone| {
        bound("time", text, zone, |_| LATEST)
            .ok()
            .filter(|&it| it != LATEST)
    };
    let mut zones = ["UTC", "Asia/Tokyo"]
        .into_iter()
        .filter_map(|name| name.parse().ok());
    zones.all(|zone| read(a, zone).is_some_and(|a| Some(a) == read(b, zone)))
}

impl Schedule {
    /// A short text that changes with the start, the end or the exclusions, and not with their
    /// case, spaces or comments. It is empty if the schedule has none of them.
    pub(super) fn calendar_mark(&self) -> String {
        let fields = [self.get_starts_at(), self.get_ends_at(), self.get_except()];
        let [start, end, except] = fields.map(|it| cut(it.unwrap_or_default(), FIELD_BYTES));
        match [clean(&start), clean(&end), entries(&except).join(";")] {
            parts if parts.iter().all(String::is_empty) => String::new(),
            parts => format!("{CALENDAR_MARK}{:016x}", stable_hash(&parts.join("\n"))),
        }
    }
}

/// How [`Schedule::calendar_mark`] begins.
pub(super) const CALENDAR_MARK: &str = " calendar:";

/// FNV-1a. Every build must agree on it, which `std::hash` does not promise.
pub(super) fn stable_hash(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}
