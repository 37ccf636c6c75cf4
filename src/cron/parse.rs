//! From text to a [`Cron`]: macros, the field count, and the choice of dialect.

use super::{
    Cron,
    Dialect::{self, Quartz, Spring, Unix},
    Recurrence,
    days::{Days, weekdays_by_name},
    error::{CronError, Quoted},
    field::{Field, Unit},
    foreign,
    interval::Interval,
    pattern::Pattern,
    text::{check_length, clean},
};

pub(super) fn expression(typed: &str, dialect: Option<Dialect>) -> Result<Cron, CronError> {
    check_length("cron", typed)?;
    read(clean(typed), dialect).map_err(|error| {
        let is_valid = |text: &str, dialect| read(text.to_owned(), Some(dialect)).is_ok();
        foreign::explain(typed, error, is_valid)
    })
}

/// As [`expression`], but the dialect applies only to fields. So Quartz does not refuse `@daily`.
pub(super) fn with_default(typed: &str, default: Option<Dialect>) -> Result<Cron, CronError> {
    check_length("cron", typed)?;
    expression(typed, default.filter(|_| !clean(typed).starts_with('@')))
}

fn read(mut text: String, dialect: Option<Dialect>) -> Result<Cron, CronError> {
    // Debian cron has no `?`, but the crons that take one in five fields all read it as `*`.
    if dialect.is_none()
        && let [minute, hour, of_month, month, of_week] = fields(&text)[..]
    {
        let [of_month, of_week] = [of_month, of_week].map(|day| if day == "?" { "*" } else { day });
        text = [minute, hour, of_month, month, of_week].join(" ");
    }
    let (dialect, recurrence) = if let Some(interval) = text.strip_prefix("@every") {
        (
            None,
            Recurrence::Every(Interval::parse("@every", interval.trim_start())?),
        )
    } else if let Some(delay) = text.strip_prefix("@after") {
        (
            None,
            Recurrence::After(Interval::parse("@after", delay.trim_start())?),
        )
    } else if text.starts_with('@') {
        (
            None,
            Recurrence::Calendar(pattern(expand_macro(&text, dialect)?, Unix)?),
        )
    } else {
        let (dialect, pattern) = match dialect {
            Some(dialect) => (dialect, pattern(&text, dialect)?),
            None => detect(&text)?,
        };
        (Some(dialect), Recurrence::Calendar(pattern))
    };
    Ok(Cron {
        text,
        dialect,
        recurrence,
    })
}

/// The Unix expression that a macro stands for.
fn expand_macro(text: &str, dialect: Option<Dialect>) -> Result<&'static str, CronError> {
    let refuse = |why| CronError::new(format!("invalid cron macro {}: {why}", Quoted(text)));
    match text {
        _ if dialect == Some(Quartz) => Err(refuse(
            "quartz has no macros; write fields, such as 0 0 0 * * ?, or name another dialect",
        )),
        "@yearly" | "@annually" => Ok("0 0 1 1 *"),
        "@monthly" => Ok("0 0 1 * *"),
        "@weekly" => Ok("0 0 * * 0"),
        "@daily" | "@midnight" => Ok("0 0 * * *"),
        "@hourly" => Ok("0 * * * *"),
        _ => Err(refuse(
            "allowed are @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly, and \
             @every or @after with an interval",
        )),
    }
}

fn detect(text: &str) -> Result<(Dialect, Box<Pattern>), CronError> {
    match fields(text)[..] {
        [_, _, _, _, _] => Ok((Unix, pattern(text, Unix)?)),
        [_, _, _, _, _, _, _] => Ok((Quartz, pattern(text, Quartz)?)),
        [_, _, _, of_month, _, of_week] => match (pattern(text, Spring), pattern(text, Quartz)) {
            (Ok(spring), Ok(quartz)) if !spring.has_same_days(&quartz) => {
                Err(CronError::new(ambiguity(of_month, of_week)?))
            }
            (Err(_), Ok(quartz)) => Ok((Quartz, quartz)),
            (spring, _) => Ok((Spring, spring?)),
        },
        _ => Err(wrong_field_count(text, None)),
    }
}

/// How Spring and Quartz differ on day fields that both accept. One of the two fields is `?`.
fn ambiguity(of_month: &str, of_week: &str) -> Result<String, CronError> {
    if of_week == "?" {
        return Ok(format!(
            "ambiguous day of month {}: when that day is a Sunday and ends the month, a spring \
             cron does not fire and a quartz cron fires on the Friday before; name the dialect, \
             or write LW for the last weekday",
            Quoted(of_month),
        ));
    }
    Ok(format!(
        "ambiguous day of week {}: it is {} in a spring cron and {} in a quartz cron; write the \
         one you mean, or name the dialect",
        Quoted(of_week),
        weekdays_by_name(of_week, Spring)?,
        weekdays_by_name(of_week, Quartz)?,
    ))
}

fn pattern(text: &str, dialect: Dialect) -> Result<Box<Pattern>, CronError> {
    let [second, minute, hour, of_month, month, of_week, year] = match (dialect, &fields(text)[..])
    {
        (Unix, &[a, b, c, d, e]) => ["0", a, b, c, d, e, "*"],
        (Spring | Quartz, &[a, b, c, d, e, f]) => [a, b, c, d, e, f, "*"],
        (Quartz, &[a, b, c, d, e, f, g]) => [a, b, c, d, e, f, g],
        _ => return Err(wrong_field_count(text, Some(dialect))),
    };
    let values = |unit, list| Field { unit, dialect }.values(list);
    let bits = |unit, list| values(unit, list).map(FromIterator::from_iter);
    Ok(Box::new(Pattern {
        seconds: bits(Unit::Second, second)?,
        minutes: bits(Unit::Minute, minute)?,
        hours: bits(Unit::Hour, hour)?,
        days: Days::parse(of_month, of_week, dialect)?,
        months: bits(Unit::Month, month)?,
        years: (year != "*")
            .then(|| values(Unit::Year, year))
            .transpose()?,
        // The hour `0/n` counts as `*/n`. The minute `0/n` does not, so `0 0/15 2 * * ?` keeps
        // its fire on a night that skips 02:00.
        fixed_time: !minute.starts_with(['*', '/'])
            && !hour.trim_start_matches('0').starts_with(['*', '/']),
    }))
}

fn fields(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

fn wrong_field_count(text: &str, dialect: Option<Dialect>) -> CronError {
    let allowed = match dialect {
        None => "allowed are 5 (unix), 6 (spring or quartz), 7 (quartz), or a macro such as @daily",
        Some(Unix) => "unix has 5: minute, hour, day of month, month, day of week",
        Some(Spring) => "spring has 6: second, minute, hour, day of month, month, day of week",
        Some(Quartz) => {
            "quartz has 6 or 7: second, minute, hour, day of month, month, day of week, year"
        }
    };
    let count = fields(text).len();
    let plural = if count == 1 { "" } else { "s" };
    CronError::new(format!(
        "invalid cron {}: it has {count} field{plural}; {allowed}",
        Quoted(text)
    ))
}
