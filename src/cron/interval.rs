//! The whole seconds of `@every` and `@after`.

use std::time::Duration;

use super::error::{CronError, Quoted};
use crate::duration::iso_duration;

/// Longer numbers can overflow, and so panic, inside `humantime`.
const MAX_DIGITS: usize = 10;

/// A positive number of seconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Interval(i64);

impl Interval {
    /// Reads a clean, lower-case duration such as `90s`, `1h 30m` or `pt5m`, which follows `word`.
    pub(super) fn parse(word: &str, text: &str) -> Result<Self, CronError> {
        let refuse =
            |why: &str| CronError::new(format!("invalid {word} interval {}: {why}", Quoted(text)));

        let mut units = text.split(|c: char| !c.is_ascii_alphabetic());
        if units.any(|unit| unit.starts_with("mo") || unit.starts_with('y')) {
            return Err(refuse(
                "months and years vary in length; use @monthly, @yearly or cron fields",
            ));
        }
        // `humantime` would read "1 30s" as 130 seconds.
        let mut numbers = text
            .split(|c: char| !c.is_ascii_digit() && c != ' ')
            .map(str::trim);
        if numbers.any(|number| number.contains(' ') || number.len() > MAX_DIGITS) {
            return Err(refuse(&format!(
                "each number needs a unit, and has at most {MAX_DIGITS} digits"
            )));
        }
        iso_duration(text).transpose().map_err(refuse)?
.or_else(|| humantime::parse_duration(text).ok())
            .filter(|length| length.subsec_nanos() == 0 && !length.is_zero())
            .and_then(|length| length.as_secs().try_into().ok())
            .map(Self)
            .ok_or_else(|| refuse("allowed are whole seconds from 1s up, in s, m, h, d or w, such as 90s or 1h30m"))
    }

    pub(super) const fn length(self) -> Duration {
        Duration::from_secs(self.0.unsigned_abs())
    }

    /// The first multiple of the interval after a Unix time.
    pub(super) fn next_fire(self, after: i64) -> Option<i64> {
        (after.div_euclid(self.0) + 1).checked_mul(self.0)
    }
}
