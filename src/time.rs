//! Time arithmetic that cannot overflow, and the pace of retries.

use std::{ops::Range, time::Duration};

use chrono::{DateTime, TimeDelta, TimeZone, Utc};
use tokio::time::Instant;

/// The longest wait. Anything longer is clamped to it or refused.
pub(crate) const CENTURY: Duration = Duration::from_secs(36_525 * 86_400);

/// The last second of the year 9999, past which MySQL stores nothing.
pub(crate) const LATEST: DateTime<Utc> = DateTime::from_timestamp(253_402_300_799, 0).unwrap();

/// A time `wait` after `time`, in the whole microseconds that every store keeps.
pub(crate) fn later(time: DateTime<Utc>, wait: Duration) -> DateTime<Utc> {
    let wait = TimeDelta::microseconds(micros(wait));
    time.checked_add_signed(wait).unwrap_or(LATEST).min(LATEST)
}

pub(crate) fn micros(wait: Duration) -> i64 {
    wait.min(CENTURY).as_micros() as i64
}

/// The wait from `start` until `end`: zero if `end` comes first.
pub(crate) fn between(start: DateTime<Utc>, end: DateTime<Utc>) -> Duration {
    (end - start).to_std().unwrap_or_default().min(CENTURY)
}

pub(crate) fn utc_period<Z: TimeZone>(period: Range<DateTime<Z>>) -> Range<DateTime<Utc>> {
    period.start.to_utc()..period.end.to_utc()
}

pub(crate) fn after(instant: Instant, wait: Duration) -> Instant {
    instant + wait.min(CENTURY)
}

/// A duration for people: to the millisecond below ten seconds, and to the second above.
pub(crate) fn readable(duration: Duration) -> humantime::FormattedDuration {
    humantime::format_duration(match duration.as_secs() {
        ..10 => Duration::from_millis(duration.as_millis() as u64),
        seconds => Duration::from_secs(seconds),
    })
}

/// Writes a duration as JSON's number of seconds.
pub(crate) fn as_seconds<S: serde::Serializer>(
    duration: &Option<Duration>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&duration.map(|duration| duration.as_secs_f64()), serializer)
}

/// `time`, unless it stands for "never", as the due time of a parked task with no timer does.
pub(crate) fn unless_never(time: DateTime<Utc>) -> Option<DateTime<Utc>> {
    (time < LATEST).then_some(time)
}

pub(crate) fn as_null_if_never<S: serde::Serializer>(
    time: &DateTime<Utc>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&unless_never(*time), serializer)
}

/// Between three quarters of `wait` and all of it, so that what failed together retries apart.
pub(crate) fn jittered(wait: Duration) -> Duration {
    wait.min(CENTURY).mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// Waits that double from 20 ms up to a cap.
#[derive(Clone, Debug)]
pub(crate) struct Backoff {
    next: Duration,
    cap: Duration,
}

impl Backoff {
    pub(crate) const FIRST: Duration = Duration::from_millis(20);

    pub(crate) fn up_to(cap: Duration) -> Self {
        Self {
            next: Self::FIRST,
            cap,
        }
    }

    pub(crate) fn next_wait(&mut self) -> Duration {
        let wait = self.next.min(self.cap);
        self.next = wait.saturating_mul(2);
        jittered(wait)
    }

    pub(crate) fn reset(&mut self) {
        self.next = Self::FIRST;
    }
}

impl Default for Backoff {
    fn default() -> Self {
        Self::up_to(Duration::from_secs(2))
    }
}
