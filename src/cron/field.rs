//! The lists, ranges and steps of one field.
//!
//! The `cron` crate knows the names and expands a field into its values. Its grammar is none of the
//! three dialects', so each item is first checked by the dialect's rules and respelled in numbers.

use std::{fmt::Display, ops::RangeInclusive};

use ::cron::{Schedule, TimeUnitSpec};

use super::{
    Dialect::{self, Quartz, Spring, Unix},
    error::{CronError, Quoted},
};

/// What a field counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Second,
    Minute,
    Hour,
    DayOfMonth,
    Month,
    DayOfWeek,
    Year,
}

/// One field's rules in one dialect.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) unit: Unit,
    pub(super) dialect: Dialect,
}

impl Field {
    /// The values of a comma-separated list, in rising order and in the dialect's numbering.
    pub(super) fn values(self, list: &str) -> Result<Vec<u32>, CronError> {
        if list == "*" {
            return Ok(self.bounds().collect());
        }
        let items: Vec<_> = list
            .split(',')
            .map(|item| match item {
                "" => Err(self.refuse(list, "a comma needs a value on each side, with no space")),
                _ => self.respell(item),
            })
            .collect::<Result<_, _>>()?;
        let items = items.join(",");
        let values = match self.unit {
            Unit::Year => expand(format!("* * * * * * {items}"), |s| {
                s.years().iter().collect()
            }),
            // The crate's seconds span every other field, weekday 0 included.
            _ => expand(format!("{items} * * * * *"), |s| {
                s.seconds().iter().collect()
            }),
        };
        values.ok_or_else(|| self.refuse_value(list))
    }

    /// A single number or name, in the dialect's numbering.
    pub(super) fn value(self, text: &str) -> Option<u32> {
        if !is_name(text) {
            return number(text, self.bounds());
        }
        match self.unit {
            Unit::Month => expand(format!("* * * * {text} *"), |s| s.months().iter().next())?,
            Unit::DayOfWeek => {
                let sunday_is_1 = expand(format!("* * * * * {text}"), |s| {
                    s.days_of_week().iter().next()
                })??;
                Some(match (self.dialect, sunday_is_1) {
                    (Quartz, day) => day,
                    (Spring, 1) => 7,
                    (Unix | Spring, day) => day - 1,
                })
            }
            _ => None,
        }
    }

    /// One item of a list, as the `cron` crate must be given it to yield the dialect's values.
    fn respell(self, item: &str) -> Result<String, CronError> {
        self.check_not_random(item)?;
        let (range, step) = match item.split_once('/') {
            Some((range, step)) => (range, Some(self.step(item, step)?)),
            None => (item, None),
        };
        let (first, last) = self.ends(item, range, step)?;
        let step = step.unwrap_or(1);
        if first > last {
            self.wrapped(item, first, last, step)
        } else if step > last - first {
            Ok(first.to_string()) // The crate refuses a step past the field's end.
        } else {
            Ok(format!("{first}-{last}/{step}"))
        }
    }

    /// Refuses the forms with which other schedulers pick a value for the user.
    fn check_not_random(self, item: &str) -> Result<(), CronError> {
        let why = if item == "H" || item.starts_with("H/") || item.starts_with("H(") {
            "H is Jenkins's sign for a value that it picks; write a number, or * before a step"
        } else if item.contains('~') {
            "~ picks a value at random in some crons; write a number, or - for a range"
        } else {
            return Ok(());
        };
        Err(self.refuse(item, why))
    }

    fn step(self, item: &str, step: &str) -> Result<u32, CronError> {
        if self.dialect != Quartz {
            return number(step, 1..=u32::MAX)
                .ok_or_else(|| self.refuse(item, "a step is a number from 1 up"));
        }
        if item.starts_with(|c: char| c.is_ascii_alphabetic()) && self.has_names() {
            return Err(self.refuse(
                item,
                "Quartz ignores a step after a name; list the names, or use numbers",
            ));
        }
        let max = *self.bounds().end();
        number(step, 1..=max).ok_or_else(|| self.refuse(item, format!("allowed steps are 1-{max}")))
    }

    /// The first and last value of what stands before the step.
    fn ends(self, item: &str, range: &str, step: Option<u32>) -> Result<(u32, u32), CronError> {
        let (min, max) = self.bounds().into_inner();
        let value = |text| self.value(text).ok_or_else(|| self.refuse_value(item));
        // Outside Quartz, Sunday is both 0 and 7.
        let two_sundays = self.unit == Unit::DayOfWeek && self.dialect != Quartz;

        if range == "*" || (range.is_empty() && self.dialect == Quartz) {
            // Spring's week runs from Monday to Sunday.
            let spring_week = two_sundays && self.dialect == Spring;
            return Ok((if spring_week { 1 } else { min }, max));
        }
        if let Some((from, to)) = range.split_once('-') {
            let (first, last) = (value(from)?, value(to)?);
            if self.dialect == Quartz && is_name(from) != is_name(to) {
                return Err(self.refuse(item, "a range has two names or two numbers"));
            }
            return Ok(match (self.dialect, first, last) {
                _ if !two_sundays => (first, last),
                (Spring, 7, _) | (Unix, 7, 0..7) => (0, last),
                (Unix, 1.., 0) => (first, 7),
                _ => (first, last),
            });
        }
        let first = value(range)?;
        let Some(step) = step else {
            return Ok((first, first));
        };
        if two_sundays && self.dialect == Unix && first > 0 && (7 - first) % step == 0 {
            return Err(self.refuse(
                item,
                "Unix crons disagree on whether this step reaches Sunday; list the days",
            ));
        }
        Ok((first, max))
    }

    /// A range that runs over the field's end, such as hours `22-2`, as a list.
    fn wrapped(self, item: &str, first: u32, last: u32, step: u32) -> Result<String, CronError> {
        let (min, max) = self.bounds().into_inner();
        if self.dialect != Quartz || self.unit == Unit::Year {
            let fix = format!(
                "a range runs from low to high; to wrap around, write {first}-{max},{min}-{last}"
            );
            return Err(self.refuse(item, fix));
        }
        let values = (first..=max).chain(min..=last).step_by(step as usize);
        Ok(values
            .map(|value| value.to_string())
            .collect::<Vec<_>>()
            .join(","))
    }

    fn bounds(self) -> RangeInclusive<u32> {
        match self.unit {
            Unit::Second | Unit::Minute => 0..=59,
            Unit::Hour => 0..=23,
            Unit::DayOfMonth => 1..=31,
            Unit::Month => 1..=12,
            Unit::DayOfWeek if self.dialect == Quartz => 1..=7,
            Unit::DayOfWeek => 0..=7,
            Unit::Year => 1970..=2099,
        }
    }

    fn has_names(self) -> bool {
        matches!(self.unit, Unit::Month | Unit::DayOfWeek)
    }

    /// The error that lists what this field takes.
    pub(super) fn refuse_value(self, text: &str) -> CronError {
        let (min, max) = self.bounds().into_inner();
        let others = match (self.unit, self.dialect) {
            (Unit::Month, _) => " and JAN-DEC",
            (Unit::DayOfMonth, Spring) => ", ?, L, L-1 to L-30, LW and 1W to 31W",
            (Unit::DayOfMonth, Quartz) => ", ?, L, L-1 to L-30, LW, L-1W to L-30W and 1W to 31W",
            (Unit::DayOfWeek, Unix) => " (0 and 7 are Sunday) and SUN-SAT",
            (Unit::DayOfWeek, Spring) => {
                " (0 and 7 are Sunday), MON-SUN, ?, and a day with L or #1 to #5"
            }
            (Unit::DayOfWeek, Quartz) => {
                " (1 is Sunday), SUN-SAT, ?, L, and a day with L or #1 to #5"
            }
            _ => "",
        };
        self.refuse(text, format!("allowed are {min}-{max}{others}"))
    }

    pub(super) fn refuse(self, text: &str, why: impl Display) -> CronError {
        let name = match self.unit {
            Unit::Second => "second",
            Unit::Minute => "minute",
            Unit::Hour => "hour",
            Unit::DayOfMonth => "day of month",
            Unit::Month => "month",
            Unit::DayOfWeek => "day of week",
            Unit::Year => "year",
        };
        CronError::new(format!(
            "invalid {name} {} in a {} cron: {why}",
            Quoted(text),
            self.dialect
        ))
    }
}

/// A number within bounds, in digits alone: `str::parse` would also take a sign.
pub(super) fn number(text: &str, bounds: RangeInclusive<u32>) -> Option<u32> {
    text.parse()
        .ok()
        .filter(|value| bounds.contains(value) && !text.starts_with('+'))
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// Has the `cron` crate parse an expression, and reads one field's values from it.
fn expand<T>(expression: String, read: impl FnOnce(&Schedule) -> T) -> Option<T> {
    Schedule::try_from(expression).ok().as_ref().map(read)
}
