//! The dates and times that an expression matches, apart from any time zone.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use super::{bits::Bits, days::Days};

/// The values of each field, the same whichever dialect spelled them.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Pattern {
    pub(super) seconds: Bits,
    pub(super) minutes: Bits,
    pub(super) hours: Bits,
    pub(super) days: Days,
    pub(super) months: Bits,
    /// In rising order; `None` is every year.
    pub(super) years: Option<Vec<u32>>,
    /// Neither the minute nor the hour is a wildcard, which matters when the clocks change.
    pub(super) fixed_time: bool,
}

impl Pattern {
    pub(super) fn matches(&self, wall: NaiveDateTime) -> bool {
        let in_years = |years: &Vec<u32>| years.contains(&wall.year().cast_unsigned());
        let has_day = |first| self.days.in_month(first).contains(wall.day());
        self.seconds.contains(wall.second())
            && self.minutes.contains(wall.minute())
            && self.hours.contains(wall.hour())
            && self.months.contains(wall.month())
            && self.years.as_ref().is_none_or(in_years)
            && wall.date().with_day(1).is_some_and(has_day)
    }

    /// The first match at or after `start`.
    pub(super) fn first_from(&self, start: NaiveDateTime) -> Option<NaiveDateTime> {
        let mut date = self.first_date_from(start.date())?;
        if date == start.date() {
            if let Some(time) = self.first_time_from(start.time()) {
                return Some(date.and_time(time));
            }
            date = self.first_date_from(date.succ_opt()?)?;
        }
        Some(date.and_time(self.first_time_from(NaiveTime::MIN)?))
    }

    /// Whether both fire on the same days of this pattern's months.
    pub(super) fn has_same_days(&self, other: &Self) -> bool {
        let mut months = self.months.starting_at(1);
        months.all(|month| self.days.shapes_of(month) == other.days.shapes_of(month))
    }

    fn first_time_from(&self, start: NaiveTime) -> Option<NaiveTime> {
        self.hours.starting_at(start.hour()).find_map(|hour| {
            let start = if hour == start.hour() {
                start
            } else {
                NaiveTime::MIN
            };
            self.minutes.starting_at(start.minute()).find_map(|minute| {
                let from = if minute == start.minute() {
                    start.second()
                } else {
                    0
                };
                NaiveTime::from_hms_opt(hour, minute, self.seconds.starting_at(from).next()?)
            })
        })
    }

    fn first_date_from(&self, start: NaiveDate) -> Option<NaiveDate> {
        let in_year = |year| {
            let start = NaiveDate::from_yo_opt(year, 1)?.max(start);
            (start.year() == year).then(|| self.first_date_in_year_from(start))?
        };
        match &self.years {
            Some(years) => years.iter().find_map(|&year| in_year(year as i32)),
            // Every shape of month comes round within 40 years, so this search is short.
            None if self.has_a_date() => (start.year()..=NaiveDate::MAX.year()).find_map(in_year),
            None => None,
        }
    }

    fn first_date_in_year_from(&self, start: NaiveDate) -> Option<NaiveDate> {
        self.months.starting_at(start.month()).find_map(|month| {
            let first = NaiveDate::from_ymd_opt(start.year(), month, 1)?;
            let from = if month == start.month() {
                start.day()
            } else {
                1
            };
            first.with_day(self.days.in_month(first).starting_at(from).next()?)
        })
    }

    fn has_a_date(&self) -> bool {
        self.months
            .starting_at(1)
            .any(|month| self.days.ever_in(month))
    }
}
