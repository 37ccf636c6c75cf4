//! Dates and fixed times as people type them.

use chrono::{
    DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Utc,
};

use crate::{
    Error, Tz, parse_timezone,
    time::LATEST,
    word::{shown, tidy},
};

const MAX_BYTES: usize = 128;
/// None lets a day be taken for a month.
const DATES: [&str; 8] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
];
const TWELVE_HOURS: [&str; 2] = ["%I:%M:%S %p", "%I:%M %p"];
const TWENTY_FOUR_HOURS: [&str; 2] = ["%H:%M:%S%.f", "%H:%M"];

fn refusal(field: &'static str, typed: &str, reason: &str) -> Error {
    Error::invalid(field, format!("{:?} {reason}", shown(typed.trim())))
}

/// The [tidy] text of a time, unless it is too long to be one.
pub(crate) fn tidy_time(field: &'static str, typed: &str) -> Result<String, Error> {
    match typed.trim().len() {
        ..=MAX_BYTES => Ok(tidy(typed)),
        _ => Err(refusal(field, typed, "is too long to be a time")),
    }
}

/// Reads a date, an optional time of day, and an offset, a zone or both. A time that names no zone
/// is in `zone`. `hint` ends the list of examples that answers other text.
pub(crate) fn parse_fixed_time(
    field: &'static str,
    typed: &str,
    zone: Option<Tz>,
    hint: &str,
) -> Result<DateTime<Utc>, Error> {
    let refuse = |reason: &str| refusal(field, typed, reason);
    let text = tidy_time(field, typed)?;
    if let Ok(time) = DateTime::parse_from_rfc2822(&text)
        && text.contains(['+', '-']) | text.to_ascii_lowercase().ends_with(" gmt")
    {
        // That format's other zones are abbreviations, which it takes for American ones.
        return Ok(time.to_utc());
    }

    let malformed = || {
        refuse(&format!(
            "is not a time, such as 2030-01-31T09:00:00Z, \"2030-01-31 09:00 Asia/Shanghai\", {hint}"
        ))
    };
    let (clock, rest) = wall_clock(&text).ok_or_else(malformed)?;
    let (with_offset, name) = offset_and_zone(clock, rest);
    let named = match name {
        "" => None,
        _ if !name.starts_with(char::is_alphabetic) => return Err(malformed()),
        _ => Some(parse_timezone(name).map_err(|error| Error::invalid(field, error.to_string()))?),
    };
    if let Some(time) = with_offset {
        // `Z` gives the instant, and says nothing of the zone's clocks.
        let claims_local_time = !rest.starts_with(['Z', 'z']);
        let local = named.map(|zone| time.with_timezone(&zone));
        return match local {
            Some(local) if claims_local_time && local.naive_local() != clock => {
                Err(refuse(&format!(
                    "has an offset that differs from its zone's, which is then {}: give only one of them",
                    local.format("%:z")
                )))
            }
            _ => Ok(time.to_utc()),
        };
    }
    let zone = named.or(zone);
    let zone =
        zone.ok_or_else(|| refuse("names no zone: add UTC, +08:00 or Asia/Shanghai, say"))?;
    let time = zone.from_local_datetime(&clock).single();
    time.map(|time| time.to_utc()).ok_or_else(|| {
        refuse(&format!(
            "is skipped or repeated when the clocks of {zone} change: give an offset"
        ))
    })
}

/// Splits what follows a time of day, such as `+08:00[Asia/Shanghai]`. Gives the time with its
/// offset if there is one, and the name of the zone, which may be empty.
fn offset_and_zone(clock: NaiveDateTime, text: &str) -> (Option<DateTime<FixedOffset>>, &str) {
    let ends_offset = |&(at, c): &(usize, char)| {
        c == '[' || (at > 0 && c.is_alphabetic() && text[..at].ends_with(' '))
    };
    let end = text.char_indices().find(ends_offset);
    let (offset, name) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    let with_offset = format!("{clock} {}", offset.trim_end().to_ascii_uppercase());
    let time = DateTime::parse_from_str(&with_offset, "%F %T%.f %#z").ok();
    let name = if time.is_some() { name } else { text };
    // RFC 9557 puts the zone in brackets, and may mark it as critical with a `!`.
    let bracketed = name
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    (
        time,
        bracketed.map_or(name, |name| name.trim_start_matches('!')),
    )
}

/// The date and the time of day, which is midnight if there is none, and the text after them.
fn wall_clock(text: &str) -> Option<(NaiveDateTime, &str)> {
    let (date, rest) = leading_date(text)?;
    let rest = rest.trim_start_matches([',', ' ']);
    let clock = rest.strip_prefix(['T', 't']).unwrap_or(rest);
    let read = |format: &&str| NaiveTime::parse_and_remainder(clock, format).ok();
    // "America/Lima" starts with AM too.
    let twelve = TWELVE_HOURS.iter().find_map(read);
    let twelve = twelve.filter(|(_, rest)| !rest.starts_with(char::is_alphabetic));
    let time = twelve.or_else(|| TWENTY_FOUR_HOURS.iter().find_map(read));
    let (time, rest) = time.unwrap_or((NaiveTime::MIN, rest));
    Some((date.and_time(time), rest.trim_start()))
}

/// The date with which tidy `text` starts, and the text after it.
pub(crate) fn leading_date(text: &str) -> Option<(NaiveDate, &str)> {
    let is_digit = |c: char| c.is_ascii_digit();
    DATES.iter().find_map(|format| {
        let read = NaiveDate::parse_and_remainder(text, format).ok();
        read.filter(|(date, rest)| date.year() >= 1000 && !rest.starts_with(is_digit))
    })
}

/// When `date` begins in `zone`. That is after midnight if the clocks skip it.
pub(crate) fn start_of_day(date: NaiveDate, zone: Tz) -> DateTime<Utc> {
    let quarters = (0..=24 * 4).map(|quarter| TimeDelta::minutes(15 * quarter));
    let mut walls = quarters.filter_map(|it| date.and_time(NaiveTime::MIN).checked_add_signed(it));
    let start = walls.find_map(|wall| zone.from_local_datetime(&wall).earliest());
    start.map_or(LATEST, |start| start.to_utc())
}

/// When the day after `date` begins in `zone`.
pub(crate) fn end_of_day(date: NaiveDate, zone: Tz) -> DateTime<Utc> {
    start_of_day(date.succ_opt().unwrap_or(date), zone)
}
