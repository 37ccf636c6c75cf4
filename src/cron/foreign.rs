//! Why text from another scheduler is not a cron here, and what to write in its place.
//!
//! The parser's own error would blame a field, which misleads when the text is a whole crontab line
//! or has its fields in another order.

use super::{
    Dialect::{self, Quartz, Spring, Unix},
    error::{CronError, Quoted},
    field::{Field, Unit},
    text::clean,
    tz::Tz,
};

/// Replaces `error` with one that names the cause, if the text has a known foreign form.
/// `is_valid` says whether clean text is a cron in a dialect.
pub(super) fn explain(
    typed: &str,
    error: CronError,
    is_valid: impl Fn(&str, Dialect) -> bool,
) -> CronError {
    let text = clean(typed);
    let words: Vec<_> = text.split(' ').collect();
    let cause = comment(typed, &words)
        .or_else(|| zone(&words))
        .or_else(|| event_bridge(&text, &is_valid))
        .or_else(|| command(&words, &is_valid));
    // The text is not quoted, since a command may hold a secret.
    cause.map_or(error, |cause| {
        CronError::new(format!("invalid cron text: {cause}"))
    })
}

fn comment(typed: &str, words: &[&str]) -> Option<String> {
    if words == [""] && typed.contains(['#', '＃']) {
        return Some("all of it is a comment; remove the #, or pause the schedule".to_owned());
    }
    let nth = words.iter().find(|word| word.starts_with('#'))?;
    Some(format!(
        "{} may be a comment, or part of the day of week; remove it, or the space before it",
        Quoted(nth)
    ))
}

/// `CRON_TZ=Asia/Tokyo 0 9 * * *`, or `0 9 * * * Asia/Tokyo`.
fn zone(words: &[&str]) -> Option<String> {
    let advice = "leave it out, and give it as the timezone";
    if let Some(name @ ("CRON_TZ" | "TZ")) = words.first()?.split('=').next() {
        return Some(format!("it sets a time zone with {name}; {advice}"));
    }
    let zone = Tz::named(words.get(1..)?.last()?)?;
    Some(format!("it ends with the time zone {zone}; {advice}"))
}

/// `rate(5 minutes)`, or `0 12 * * ? *` with or without `cron(…)` around it.
///
/// The six bare fields are not taken, because they may also be Quartz's with one left out.
fn event_bridge(text: &str, is_valid: impl Fn(&str, Dialect) -> bool) -> Option<String> {
    let argument = |call| text.strip_prefix(call)?.strip_suffix(')').map(str::trim);
    let (form, ours) = match argument("RATE(") {
        Some(rate) => ("rate", clean(&format!("@every {rate}"))),
        None => (
            "cron, which starts with the minute and ends with the year",
            format!("0 {}", argument("CRON(").unwrap_or(text)),
        ),
    };
    // Five fields with a second before them would be valid too, but EventBridge needs the year.
    let is_whole = ours.starts_with('@') || ours.split(' ').count() == 7;
    (is_whole && is_valid(&ours, Quartz)).then(|| {
        format!(
            "it looks like an EventBridge {form}; if so, write {}",
            Quoted(&ours)
        )
    })
}

/// `0 9 * * * /usr/bin/backup`, or a macro and a command.
fn command(words: &[&str], is_valid: impl Fn(&str, Dialect) -> bool) -> Option<String> {
    let splits = [(1, Unix), (5, Unix), (6, Spring)];
    splits.into_iter().find_map(|(count, dialect)| {
        let (fields, rest) = words.split_at_checked(count)?;
        let cron = fields.join(" ");
        (is_command(rest) && is_valid(&cron, dialect)).then(|| {
            format!(
                "it looks like a crontab line with its command; write only {}, since the \
                 schedule's kind says what runs",
                Quoted(&cron)
            )
        })
    })
}

/// Whether the words are more like a command than like a day of week or a year with a mistake.
fn is_command(words: &[&str]) -> bool {
    let weekday = Field {
        unit: Unit::DayOfWeek,
        dialect: Spring,
    };
    let Some(first) = words.first() else {
        return false;
    };
    let mut names = first.split(|c: char| !c.is_ascii_alphabetic());
    let Some(name) = names.find(|name| name.len() > 1) else {
        return false;
    };
    let short = name.get(..3).and_then(|start| weekday.value(start));
    let is_weekday = short.is_some() || name.ends_with("DAY");
    let is_path = first.starts_with(['/', '.', '~', '$']) || first.contains(['.', '_']);
    let has_arguments = words[1..]
        .iter()
        .any(|word| word.contains(char::is_alphabetic));
    // A word of three letters alone is more likely a misspelled weekday.
    is_path || has_arguments || (!is_weekday && name.len() > 3)
}
