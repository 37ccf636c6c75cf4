//! Durations as people type them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use crate::{
    Error,
    time::CENTURY,
    word::{shown, tidy},
};

const MAX_BYTES: usize = 128;

/// Reads a duration of up to 100 years, such as `90s`, `1h 30m`, `1.5 Hours`, `2 days` or `PT5M`.
///
/// # Errors
///
/// [`Error::Invalid`] for `field`, if a number has no unit or the text is ambiguous.
#[cfg_attr(
    not(feature = "http"),
    expect(unreachable_pub, reason = "`frontend` exports it")
)]
pub fn parse_duration(field: &'static str, text: &str) -> Result<Duration, Error> {
    let text = text.trim();
    let shown = shown(text);
    let refuse = |reason: &str| Error::invalid(field, format!("{shown:?} {reason}"));
    let too_long = || refuse("is over the limit of 100 years");
    if text.len() > MAX_BYTES {
        return Err(refuse("is too long to be a duration"));
    }
    let within_limit = |total| (total <= CENTURY).then_some(total).ok_or_else(too_long);
    let text = tidy(text);
    if let Some(duration) = iso_duration(&text) {
        return within_limit(duration.map_err(refuse)?);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut rest, mut total) = (&*text, Duration::ZERO);
    // humantime gets one short term at a time: it joins digits across spaces, and a sum can panic.
    loop {
        let (number, tail) = split_while(rest, is_numeric);
        let (unit, tail) = split_while(tail.trim_start(), char::is_alphabetic);
        if unit == "M" {
            return Err(refuse("is ambiguous: write m for minutes, or months"));
        }
        if number
            .split('.')
            .next()
            .is_some_and(|whole| whole.len() > 18)
        {
            return Err(too_long());
        }
        total = match humantime::parse_duration(&format!("{number}{}", unit.to_lowercase())) {
            Ok(term) if !unit.is_empty() || text == "0" => total.saturating_add(term),
            _ => return Err(refuse("is not a duration, such as 90s, 5m, 1h 30m or 2d")),
        };
        rest = tail.trim_start_matches([',', ' ']);
        if rest.is_empty() {
            return within_limit(total);
        }
    }
}

/// Reads an ISO 8601 duration, such as `PT5M` or `P1DT12H`, or gives `None` for any other text.
pub(crate) fn iso_duration(text: &str) -> Option<Result<Duration, &'static str>> {
    let span: Span = text.starts_with(['P', 'p']).then(|| text.parse().ok())??;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours());
    let vary = "counts months or years, which vary in length; minutes follow a T, as in PT5M";
    Some(length.map(|length| length.unsigned_abs()).or(Err(vary)))
}

fn split_while(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_typed() {
        let cases = [
            ("0", 0),
            ("90s", 90_000),
            (" 1H  30 Min\r\n", 5_400_000),
            ("1h30m", 5_400_000),
            ("1.5 hours", 5_400_000),
            ("2 days", 172_800_000),
            ("1s 1000ms", 2000),
            ("1 hour, 30 minutes", 5_400_000),
            ("５ｍ", 300_000),
            ("\u{feff}\"１．５\u{3000}ｓ\"", 1500),
            ("PT5M", 300_000),
            ("pt0.5s", 500),
            ("P1DT12H", 129_600_000),
            ("P2W", 1_209_600_000),
        ];
        for (text, millis) in cases {
            assert_eq!(
                parse_duration("delay", text).unwrap().as_millis(),
                millis,
                "{text:?}"
            );
        }
    }

    #[test]
    fn unclear_or_huge_durations_are_refused() {
        let cases = [
            ("", "not a duration"),
            ("30", "not a duration"),
            ("1 30s", "not a duration"),
            ("-5s", "not a duration"),
            ("5 fortnights", "not a duration"),
            ("5M", "ambiguous"),
            ("５Ｍ", "ambiguous"),
            ("1,5h", "not a duration"),
            ("P5M", "as in PT5M"),
            ("-PT5M", "not a duration"),
            ("PT", "not a duration"),
            ("P40000D", "100 years"),
            ("101 years", "100 years"),
            ("18446744073709551615s 1000ms", "100 years"),
            (&"1s".repeat(1000), "too long"),
        ];
        for (text, reason) in cases {
            let error = parse_duration("delay", text).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
