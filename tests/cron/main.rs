//! Cron expressions, dialects and time zones, through the public API.

mod clock_changes;
mod meaning;
mod properties;
mod reference;
mod refusals;
mod timezones;

use std::iter::successors;

use chrono::{DateTime, TimeZone};
use taskwheel::{Cron, Tz, parse_timezone};

fn instant(zone: &str, rfc3339: &str) -> DateTime<Tz> {
    DateTime::parse_from_rfc3339(rfc3339)
        .unwrap()
        .with_timezone(&parse_timezone(zone).unwrap())
}

fn fires<Z: TimeZone>(cron: &Cron, after: &DateTime<Z>) -> impl Iterator<Item = DateTime<Z>> {
    successors(cron.next_after(after), |last| cron.next_after(last))
}

/// The next `count` fires, each in a `strftime` format, joined by commas.
fn listed(cron: &Cron, after: &DateTime<Tz>, count: usize, format: &str) -> String {
    let each = fires(cron, after)
        .take(count)
        .map(|fire| fire.format(format).to_string());
    each.collect::<Vec<_>>().join(", ")
}
