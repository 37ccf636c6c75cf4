//! Times as people type them.

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeZone, Utc};

use crate::{
    Error, Tz,
    duration::parse_duration,
    parse_timezone,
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

/// Reads a date, an optional time of day, and an offset, a zone or both; or `now`, `in 5m` or `2h ago`.
///
/// A time that names no zone is in `zone`. Without one it is refused, since this machine's zone,
/// the database's and the typist's may all differ.
pub fn parse_time(
    field: &'static str,
    text: &str,
    zone: Option<Tz>,
) -> Result<DateTime<Utc>, Error> {
    let text = text.trim();
    let shown = shown(text);
    let refuse = |reason: &str| Error::invalid(field, format!("{shown:?} {reason}"));
    if text.len() > MAX_BYTES {
        return Err(refuse("is too long to be a time"));
    }
    let text = tidy(text);
    // Lowering ASCII letters moves no byte, and the duration needs its own case.
    let lowered = text.to_ascii_lowercase();
    if lowered == "now" {
        return Ok(Utc::now());
    } else if lowered.starts_with("in ") {
        return Ok(Utc::now() + parse_duration(field, &text[3..])?);
    } else if let Some(age) = lowered.strip_suffix(" ago") {
        return Ok(Utc::now() - parse_duration(field, &text[..age.len()])?);
    } else if let Ok(time) = DateTime::parse_from_rfc2822(&text)
        && lowered.contains(['+', '-']) | lowered.ends_with(" gmt")
    {
        // That format's other zones are abbreviations, which it takes for American ones.
        return Ok(time.to_utc());
    }

    let malformed = || {
        refuse(
            "is not a time, such as 2030-01-31T09:00:00Z, \"2030-01-31 09:00 Asia/Shanghai\", \
             \"in 5m\" or \"2h ago\"; the year comes first, and in a URL + is written %2B",
        )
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
    let is_digit = |c: char| c.is_ascii_digit();
    let (date, rest) = DATES.iter().find_map(|format| {
        let read = NaiveDate::parse_and_remainder(text, format).ok();
        read.filter(|(date, rest)| date.year() >= 1000 && !rest.starts_with(is_digit))
    })?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_instant_reads_the_same() {
        let expected = Utc.with_ymd_and_hms(2030, 1, 31, 13, 0, 0).unwrap();
        for text in [
            "2030-01-31T13:00:00Z",
            " 2030-01-31t13:00:00.000z\r\n",
            "2030-01-31 21:00:00+08:00",
            "2030-01-31 21:00:00+08",
            "2030/1/31  21:00 +0800",
            "2030.01.31 13:00 utc",
            "2030年1月31日 21:00 asia/shanghai",
            "2030-01-31 08:00 America/Lima",
            "31 Jan 2030 1:00 PM UTC",
            "January 31, 2030, 8:00 am America/New_York",
            "Thu, 31 Jan 2030 13:00:00 GMT",
            "Thu, 31 Jan 2030 08:00:00 -0500",
            "2030-01-31T21:00:00+08:00[Asia/Shanghai]",
            "2030-01-31T21:00[!Asia/Shanghai]",
            "2030-01-31T13:00:00Z[Asia/Shanghai]",
            "2030-01-31 08:00 -05:00 America/New York",
            "2030-01-31 13:00:00 +0000 UTC",
            "2030-01-31 13:00 Zulu",
            "２０３０－０１－３１\u{3000}２１：００\u{3000}＋０８：００",
            "\"2030-01-31 08:00 \u{2212}05:00\"",
        ] {
            assert_eq!(
                parse_time("at", text, None).expect(text),
                expected,
                "{text}"
            );
        }
        let in_zone = parse_time("at", "2030-01-31T21:00", "Asia/Shanghai".parse().ok());
        assert_eq!(in_zone.unwrap(), expected);
    }

    #[test]
    fn a_time_with_two_readings_or_none_is_refused_with_the_reason() {
        for (text, reason) in [
            ("2030-01-31 09:00", "names no zone"),
            ("2030-01-31", "names no zone"),
            ("01/02/2030 09:00 UTC", "the year comes first"),
            ("30-01-31 09:00 UTC", "the year comes first"),
            ("2030-02-30T09:00:00Z", "is not a time"),
            ("1896080400", "is not a time"),
            ("2030-01-31 09:00 CST", "ambiguous"),
            ("2030-01-31 09:00 GMT+8", "ambiguous"),
            ("31 Jan 2030 09:00:00 CST", "ambiguous"),
            ("2030-03-31 02:30 Europe/Berlin", "skipped or repeated"),
            ("2030-10-27 02:30 Europe/Berlin", "skipped or repeated"),
            ("in 5", "is not a duration"),
            ("2030-01-31T17:00+09:00[Asia/Shanghai]", "is then +08:00"),
            ("2030-01-31T17:00+08:00[Asia/Shangai]", "mean Asia/Shanghai"),
            ("2030-01-31T17:00+08:00[Asia/Shanghai", "is not a time"),
        ] {
            let error = parse_time("at", text, None).expect_err(text).to_string();
            assert!(error.contains(reason), "{error}");
        }
    }

    #[test]
    fn a_relative_time_counts_from_now() {
        for (text, minutes) in [("Now", 0), ("IN 1h 5m", 65), ("2 hours Ago", -120)] {
            let before = Utc::now();
            let start = parse_time("at", text, None).unwrap() - chrono::TimeDelta::minutes(minutes);
            assert!((before..=Utc::now()).contains(&start), "{text}");
        }
    }
}
