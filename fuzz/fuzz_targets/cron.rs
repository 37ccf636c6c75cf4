//! Any text is refused in one safe line, or reads back as itself and fires in order.

#![no_main]

use std::sync::LazyLock;

use chrono::{DateTime, TimeDelta, Utc};
use libfuzzer_sys::fuzz_target;
use taskwheel::{Cron, CronError, Dialect, Tz, parse_timezone, timezone_names};

static ZONES: LazyLock<Vec<Tz>> =
    LazyLock::new(|| timezone_names().map(|name| name.parse().unwrap()).collect());

fuzz_target!(|input: (u16, i32, i64, &str)| {
    let (zone, near, far, text) = input;
    let zone = ZONES[usize::from(zone) % ZONES.len()];
    // One instant among the zone's clock changes, and one anywhere in chrono's range.
    let far = far.clamp(
        DateTime::<Utc>::MIN_UTC.timestamp(),
        DateTime::<Utc>::MAX_UTC.timestamp(),
    );
    let instants = [near.into(), far].map(|seconds| {
        DateTime::from_timestamp(seconds, 0)
            .unwrap()
            .with_timezone(&zone)
    });

    let named = [Dialect::Unix, Dialect::Spring, Dialect::Quartz]
        .map(|dialect| Cron::parse_as(text, dialect));
    for parsed in named.into_iter().chain([Cron::parse(text)]) {
        match parsed {
            Ok(cron) => check_cron(&cron, instants),
            Err(error) => check_error(&error),
        }
    }
    // The search for a similar zone costs far more than a cron, so only marked text is read as a zone.
    if let Some(name) = text.strip_prefix("zone:")
        && let Err(error) = parse_timezone(name)
    {
        check_error(&error);
    }
});

fn check_cron(cron: &Cron, instants: [DateTime<Tz>; 2]) {
    let dialect = cron.dialect().unwrap_or(Dialect::Unix);
    assert_eq!(
        Cron::parse_as(&cron.to_string(), dialect).as_ref(),
        Ok(cron)
    );
    for after in instants {
        let Some(next) = cron.next_after(&after) else {
            continue;
        };
        assert!(next > after);
        match cron.fixed_delay() {
            Some(delay) => assert_eq!((next - after).to_std(), Ok(delay)),
            // The answer does not depend on how far ahead the question is asked.
            None => assert_eq!(cron.next_after(&(next - TimeDelta::seconds(1))), Some(next)),
        }
    }
}

fn check_error(error: &CronError) {
    let message = error.to_string();
    assert!(message.len() < 1024 && !message.contains(char::is_control));
}
