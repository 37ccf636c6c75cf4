//! Numbers, times and JSON, as people read them. Templates pass their arguments by reference.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::de::IgnoredAny;

use crate::{Statistics, task::limits::cut, time::between};

/// The most of a payload that a page shows.
const SHOWN_BYTES: usize = 64 << 10;
/// Deeper nesting is indented no further, which bounds the growth of the text.
const DEEPEST_INDENT: usize = 12;

/// `1,234,567`.
pub fn number(number: &u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", self::number(&(number / 1000)), number % 1000),
    }
}

/// What follows the sum of some counts of finished tasks: `+` if the store cut one of them short.
pub fn cut_mark(statistics: &Statistics, counts: impl IntoIterator<Item = u64>) -> &'static str {
    let is_cut = |count| Some(count) == statistics.count_limit;
    if counts.into_iter().any(is_cut) {
        "+"
    } else {
        ""
    }
}

/// `250ms`, `1.5s` or `3h 20m`: the two largest units.
pub fn duration(duration: &Duration) -> String {
    let seconds = duration.as_secs();
    let (large, small) = match seconds {
        0 => return format!("{}ms", duration.as_millis()),
        1..10 if duration.subsec_millis() >= 100 => {
            return format!("{seconds}.{}s", duration.subsec_millis() / 100);
        }
        1..60 => return format!("{seconds}s"),
        60..3600 => ((seconds / 60, 'm'), (seconds % 60, 's')),
        3600..86_400 => ((seconds / 3600, 'h'), (seconds / 60 % 60, 'm')),
        _ => ((seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h')),
    };
    match small.0 {
        0 => format!("{}{}", large.0, large.1),
        _ => format!("{}{} {}{}", large.0, large.1, small.0, small.1),
    }
}

pub fn elapsed(start: &DateTime<Utc>, end: &DateTime<Utc>) -> String {
    duration(&between(*start, *end))
}

pub fn relative(time: DateTime<Utc>, now: DateTime<Utc>) -> String {
    let seconds = (time - now).num_seconds();
    let distance = duration(&Duration::from_secs(seconds.unsigned_abs()));
    match seconds {
        0 => "now".to_owned(),
        1.. => format!("in {distance}"),
        _ => format!("{distance} ago"),
    }
}

/// A setting as a form's field holds it.
pub fn or_blank(setting: Option<impl ToString>) -> String {
    setting.map(|value| value.to_string()).unwrap_or_default()
}

/// The text of a schedule's field, in which blank stands for the default.
pub fn or_default(field: &str) -> &str {
    if field.is_empty() { "(default)" } else { field }
}

/// The start of a long message, for a row of a table.
pub fn excerpt(message: &str) -> String {
    cut(message, 160)
}

/// Indents JSON without parsing its values, which would round big numbers and reorder keys.
/// Anything else is shown as it is stored.
pub fn indented(json: &str) -> String {
    if json.len() > SHOWN_BYTES || serde_json::from_str::<IgnoredAny>(json).is_err() {
        return cut(json, SHOWN_BYTES);
    }
    let (mut text, mut depth) = (String::new(), 0);
    let (mut in_string, mut escaped, mut previous) = (false, false, ' ');
    for next in json.chars() {
        if in_string {
            in_string = escaped || next != '"';
            escaped = !escaped && next == '\\';
        } else if next.is_whitespace() {
            continue;
        } else {
            let (opened, closes) = (matches!(previous, '[' | '{'), matches!(next, ']' | '}'));
            depth = depth + usize::from(opened) - usize::from(closes);
            if opened != closes || previous == ',' {
                text.push('\n');
                text.push_str(&"  ".repeat(depth.min(DEEPEST_INDENT)));
            } else if previous == ':' {
                text.push(' ');
            }
            (in_string, previous) = (next == '"', next);
        }
        text.push(next);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indenting_changes_only_the_space_between_values() {
        let json = r#"{"z":[ ],"id":[123456789012345678901234567890, 1.10],"a":"{\"x\\\": ,"}"#;
        let expected = r#"{
  "z": [],
  "id": [
    123456789012345678901234567890,
    1.10
  ],
  "a": "{\"x\\\": ,"
}"#;
        assert_eq!(indented(json), expected);
        assert_eq!(indented("]{not json"), "]{not json");
    }

    #[test]
    fn a_sum_is_marked_if_any_of_its_counts_was_cut() {
        let mut statistics = Statistics::new(DateTime::UNIX_EPOCH, Vec::new());
        assert_eq!(cut_mark(&statistics, [1000]), "");
        statistics.count_limit = Some(1000);
        assert_eq!(cut_mark(&statistics, [999, 1]), "");
        assert_eq!(cut_mark(&statistics, [7, 1000]), "+");
    }

    #[test]
    fn numbers_and_durations_are_short() {
        assert_eq!(number(&1_002_030), "1,002,030");
        let shown = [250, 1550, 42_900, 180_000, 12_000_000, 90_000_000];
        let shown = shown.map(|millis| duration(&Duration::from_millis(millis)));
        assert_eq!(shown, ["250ms", "1.5s", "42s", "3m", "3h 20m", "1d 1h"]);
    }
}
