//! The two day fields, with their `?`, `L`, `W` and `#`.

use std::array;

use chrono::{Datelike, NaiveDate, Weekday};

use super::{
    CronError,
    Dialect::{self, Quartz, Unix},
    bits::Bits,
    field::{Field, Unit, number},
};

const SHORTEST_MONTH: u32 = 28;

/// The days that fire, for every shape of month: 4 lengths by 7 weekdays to start on.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Days([[Bits; 7]; 4]);

impl Days {
    pub(super) fn parse(
        of_month: &str,
        of_week: &str,
        dialect: Dialect,
    ) -> Result<Self, CronError> {
        let by_date = rules(Unit::DayOfMonth, of_month, dialect)?;
        let by_weekday = rules(Unit::DayOfWeek, of_week, dialect)?;
        if dialect == Quartz && (of_month == "?") == (of_week == "?") {
            let field = Field {
                unit: Unit::DayOfWeek,
                dialect,
            };
            return Err(field.refuse(
                of_week,
                "exactly one of day of month and day of week must be ?",
            ));
        }
        // Debian cron looks at the first character alone: `*/2` counts as open, and `1-31` does not.
        let either_will_do =
            dialect == Unix && !of_month.starts_with('*') && !of_week.starts_with('*');

        let fires = |day: Day| {
            let matches = |rules: &[Rule]| rules.iter().any(|rule| rule.matches(day));
            if either_will_do {
                matches(&by_date) || matches(&by_weekday)
            } else {
                matches(&by_date) && matches(&by_weekday)
            }
        };
        Ok(Self(array::from_fn(|extra_days| {
            let month_length = SHORTEST_MONTH + extra_days as u32;
            array::from_fn(|first_weekday| {
                let day = |date| Day {
                    date,
                    weekday: weekday(first_weekday as u32 + date - 1),
                    month_length,
                };
                (1..=month_length)
                    .filter(|&date| fires(day(date)))
                    .collect()
            })
        })))
    }

    /// The days that fire in the month that begins on `first`.
    pub(super) fn in_month(&self, first: NaiveDate) -> Bits {
        let extra_days = u32::from(first.num_days_in_month()) - SHORTEST_MONTH;
        self.0[extra_days as usize][first.weekday().num_days_from_sunday() as usize]
    }

    /// Whether a day of this month fires in some year.
    pub(super) fn ever_in(&self, month: u32) -> bool {
        let mut shapes = self.shapes_of(month).iter().flatten();
        shapes.any(|days| !days.is_empty())
    }

    /// The days that fire in each shape that this month can have.
    pub(super) fn shapes_of(&self, month: u32) -> &[[Bits; 7]] {
        match month {
            2 => &self.0[..2],
            4 | 6 | 9 | 11 => &self.0[2..3],
            _ => &self.0[3..],
        }
    }
}

/// A day-of-week field respelled in names, which mean the same in every dialect.
pub(super) fn weekdays_by_name(of_week: &str, dialect: Dialect) -> Result<String, CronError> {
    let mut names = Vec::new();
    for rule in rules(Unit::DayOfWeek, of_week, dialect)? {
        match rule {
            Rule::Weekdays(days) => {
                names.extend(days.starting_at(0).map(|day| weekday(day).to_string()))
            }
            Rule::Last(day) => names.push(format!("{day}L")),
            Rule::Nth(day, n) => names.push(format!("{day}#{n}")),
            _ => {}
        }
    }
    Ok(names.join(",").to_ascii_uppercase())
}

#[derive(Clone, Copy)]
struct Day {
    date: u32,
    weekday: Weekday,
    month_length: u32,
}

impl Day {
    /// Whether this is the day from Monday to Friday that is nearest to `target` within the month.
    fn is_workday_nearest(self, target: u32) -> bool {
        let Self {
            date,
            weekday,
            month_length,
        } = self;
        let stands_in = match weekday {
            Weekday::Sat | Weekday::Sun => return false,
            Weekday::Mon => date == target + 1 || (target == 1 && date == 3),
            Weekday::Fri => date + 1 == target || (target == month_length && date + 2 == target),
            _ => false,
        };
        target <= month_length && (date == target || stands_in)
    }
}

/// One item of a day field.
#[derive(Clone, Copy)]
enum Rule {
    /// `1-15`
    Dates(Bits),
    /// `L`, `L-3`
    BeforeLast(u32),
    /// `15W` in Quartz
    WorkdayNearest(u32),
    /// `15W` in Spring, which fires nothing for a Sunday that ends the month
    SpringWorkdayNearest(u32),
    /// `LW`, `L-3W`
    WorkdayNearestBeforeLast(u32),
    /// `MON-FRI`, as days from Sunday
    Weekdays(Bits),
    /// `FRIL`
    Last(Weekday),
    /// `FRI#3`
    Nth(Weekday, u32),
}

impl Rule {
    fn matches(self, day: Day) -> bool {
        match self {
            Self::Dates(dates) => dates.contains(day.date),
            Self::BeforeLast(days) => day.date + days == day.month_length,
            Self::WorkdayNearest(date) => day.is_workday_nearest(date),
            Self::SpringWorkdayNearest(date) => {
                day.is_workday_nearest(date) && day.date + 2 != date
            }
            Self::WorkdayNearestBeforeLast(days) => {
                days < day.month_length && day.is_workday_nearest(day.month_length - days)
            }
            Self::Weekdays(weekdays) => weekdays.contains(day.weekday.num_days_from_sunday()),
            Self::Last(weekday) => day.weekday == weekday && day.date + 7 > day.month_length,
            Self::Nth(weekday, n) => day.weekday == weekday && day.date.div_ceil(7) == n,
        }
    }
}

fn rules(unit: Unit, text: &str, dialect: Dialect) -> Result<Vec<Rule>, CronError> {
    let field = Field { unit, dialect };
    let list = if text == "?" && dialect != Unix {
        "*"
    } else {
        text
    };
    let mut rules = Vec::new();
    let mut plain = Vec::new();
    for item in list.split(',') {
        let special = match (dialect, unit) {
            (Unix, _) => None,
            (_, Unit::DayOfMonth) => special_date(field, item),
            _ => special_weekday(field, item),
        };
        match special {
            Some(_) if (dialect, unit) == (Quartz, Unit::DayOfWeek) && item != list => {
                return Err(field.refuse(list, "L and # stand alone, not in a list"));
            }
            Some(rule) => rules.push(rule),
            None => plain.push(item),
        }
    }
    if !plain.is_empty() {
        let values = field.values(&plain.join(","))?.into_iter();
        rules.push(match unit {
            Unit::DayOfMonth => Rule::Dates(values.collect()),
            _ => Rule::Weekdays(values.map(|day| days_from_sunday(day, dialect)).collect()),
        });
    }
    Ok(rules)
}

fn special_date(field: Field, item: &str) -> Option<Rule> {
    match item {
        "L" => return Some(Rule::BeforeLast(0)),
        "LW" => return Some(Rule::WorkdayNearestBeforeLast(0)),
        _ => {}
    }
    let quartz = field.dialect == Quartz;
    if let Some(days) = item.strip_prefix("L-") {
        return match days.strip_suffix('W') {
            Some(days) if quartz => number(days, 1..=30).map(Rule::WorkdayNearestBeforeLast),
            _ => number(days, 1..=30).map(Rule::BeforeLast),
        };
    }
    let date = number(item.strip_suffix('W')?, 1..=31)?;
    Some(if quartz {
        Rule::WorkdayNearest(date)
    } else {
        Rule::SpringWorkdayNearest(date)
    })
}

fn special_weekday(field: Field, item: &str) -> Option<Rule> {
    let day = |text| Some(weekday(days_from_sunday(field.value(text)?, field.dialect)));
    if item == "L" && field.dialect == Quartz {
        return Some(Rule::Weekdays(Bits::from_iter([
            Weekday::Sat.num_days_from_sunday()
        ])));
    }
    match item.split_once('#') {
        Some((text, n)) => Some(Rule::Nth(day(text)?, number(n, 1..=5)?)),
        None => day(item.strip_suffix('L')?).map(Rule::Last),
    }
}

fn days_from_sunday(value: u32, dialect: Dialect) -> u32 {
    if dialect == Quartz {
        value - 1
    } else {
        value % 7
    }
}

fn weekday(days_from_sunday: u32) -> Weekday {
    use Weekday::{Fri, Mon, Sat, Sun, Thu, Tue, Wed};
    [Sun, Mon, Tue, Wed, Thu, Fri, Sat][days_from_sunday as usize % 7]
}
