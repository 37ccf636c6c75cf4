//! Times as people type them.

use chrono::{DateTime, Utc};

use crate::{
    Error, Tz,
    duration::parse_duration,
    moment::{parse_fixed_time, tidy_time},
};

/// Reads a date, an optional time of day, and an offset, a zone or both; or `now`, `in 5m` or `2h ago`.
///
/// A time that names no zone is in `zone`. Without one it is refused, since this machine's zone,
/// the database's and the typist's may all differ.
pub fn parse_time(
    field: &'static str,
    text: &str,
    zone: Option<Tz>,
) -> Result<DateTime<Utc>, Error> {
    let tidied = tidy_time(field, text)?;
    // Lowering ASCII letters moves no byte, and the duration needs its own case.
    let lowered = tidied.to_ascii_lowercase();
    if lowered == "now" {
        Ok(Utc::now())
    } else if lowered.starts_with("in ") {
        Ok(Utc::now() + parse_duration(field, &tidied[3..])?)
    } else if let Some(age) = lowered.strip_suffix(" ago") {
        Ok(Utc::now() - parse_duration(field, &tidied[..age.len()])?)
    } else {
        let hint = "\"in 5m\" or \"2h ago\"; the year comes first, and in a URL + is written %2B";
        parse_fixed_time(field, text, zone, hint)
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeZone;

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
