//! Cron expressions in three dialects, and the instants at which they fire.

mod bits;
mod days;
mod dialect;
mod error;
mod field;
mod foreign;
mod interval;
mod mask;
mod parse;
mod pattern;
mod text;
mod timezone;
mod tz;
mod wall_clock;

use std::{fmt, str::FromStr, time::Duration};

use chrono::{DateTime, TimeDelta, TimeZone};

pub use self::{
    dialect::Dialect,
    error::CronError,
    timezone::{parse_timezone, timezone_names},
    tz::{Tz, TzOffset},
};
use self::{interval::Interval, pattern::Pattern};
pub(crate) use self::{mask::TimeMask, text::clean};

/// A cron expression in the Unix, Spring or Quartz [`Dialect`], a macro such as `@daily`, an
/// interval such as `@every 90s`, or a [fixed delay](Self::fixed_delay) such as `@after 30s`.
///
/// Letter case, extra spaces, full-width signs, surrounding quotes and a trailing `# comment` make
/// no difference. `Display` gives the text cleaned of them, and two values are equal if that text
/// and the dialect are.
///
/// ```
/// use taskwheel::{Cron, chrono::TimeZone, parse_timezone};
///
/// let last_friday = Cron::parse("0 30 9 ? * FRIL")?;
/// let now = parse_timezone("Asia/Shanghai")?.with_ymd_and_hms(2030, 1, 1, 0, 0, 0).unwrap();
///
/// let next = last_friday.next_after(&now).unwrap();
/// assert_eq!(next.to_rfc3339(), "2030-01-25T09:30:00+08:00");
/// # Ok::<(), taskwheel::CronError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Cron {
    text: String,
    dialect: Option<Dialect>,
    recurrence: Recurrence,
}

#[derive(Clone, PartialEq, Eq)]
enum Recurrence {
    Calendar(Box<Pattern>),
    Every(Interval),
    After(Interval),
}

impl Cron {
    /// Reads five fields as Unix, seven as Quartz, and six as Spring unless only Quartz accepts
    /// them.
    ///
    /// # Errors
    ///
    /// If the text is not valid, is over 1,024 bytes, or means different days to Spring and Quartz.
    /// An expression that can never fire, such as February 30, is valid.
    ///
    /// ```
    /// use taskwheel::Cron;
    ///
    /// assert!(Cron::parse("0 0 9 ? * MON").is_ok());
    /// assert!(Cron::parse("0 0 9 ? * 2").is_err()); // Tuesday to Spring, Monday to Quartz
    /// ```
    pub fn parse(text: &str) -> Result<Self, CronError> {
        parse::expression(text, None)
    }

    /// Reads the text in the given dialect.
    ///
    /// # Errors
    ///
    /// If the text is not valid in that dialect, or is over 1,024 bytes. Quartz has no macros;
    /// `@every` and `@after` are valid in all dialects.
    ///
    /// ```
    /// use taskwheel::{Cron, Dialect};
    ///
    /// let mondays = Cron::parse_as("0 0 9 ? * 2", Dialect::Quartz)?;
    /// assert_eq!(mondays.dialect(), Some(Dialect::Quartz));
    /// # Ok::<(), taskwheel::CronError>(())
    /// ```
    pub fn parse_as(text: &str, dialect: Dialect) -> Result<Self, CronError> {
        parse::expression(text, Some(dialect))
    }

    /// Reads fields in the `default` dialect, if there is one, and a macro whatever the default.
    pub(crate) fn parse_with_default(
        text: &str,
        default: Option<Dialect>,
    ) -> Result<Self, CronError> {
        parse::with_default(text, default)
    }

    /// The first fire strictly after `after`, by the clocks of its time zone, or `None` if there
    /// is none.
    ///
    /// When the clocks change, an expression whose minute or hour starts with `*`, or whose hour is
    /// `0/n`, follows them: no fire for skipped times, and a fire on both passes of repeated ones.
    /// Any other fires once at the end of a gap that skipped it, and only on the first pass of a
    /// repeated time.
    ///
    /// A [fixed delay](Self::fixed_delay) answers as though a run had ended at `after`.
    pub fn next_after<Z: TimeZone>(&self, after: &DateTime<Z>) -> Option<DateTime<Z>> {
        let zone = after.timezone();
        let next = match &self.recurrence {
            Recurrence::Calendar(pattern) => {
                wall_clock::next_fire(pattern, &zone, after.timestamp())
            }
            Recurrence::Every(interval) => interval.next_fire(after.timestamp()),
            Recurrence::After(delay) => {
                return after
                    .clone()
                    .checked_add_signed(TimeDelta::from_std(delay.length()).ok()?);
            }
        };
        zone.timestamp_opt(next?, 0).single()
    }

    /// The delay of `@after`, which names no times: it counts from the end of each run.
    ///
    /// ```
    /// use std::time::Duration;
    /// use taskwheel::Cron;
    ///
    /// assert_eq!(Cron::parse("@after 2m")?.fixed_delay(), Some(Duration::from_secs(120)));
    /// assert_eq!(Cron::parse("@every 2m")?.fixed_delay(), None);
    /// # Ok::<(), taskwheel::CronError>(())
    /// ```
    pub fn fixed_delay(&self) -> Option<Duration> {
        match self.recurrence {
            Recurrence::After(delay) => Some(delay.length()),
            Recurrence::Calendar(_) | Recurrence::Every(_) => None,
        }
    }

    /// The dialect in which the fields were read; `None` for a macro, `@every` or `@after`.
    pub fn dialect(&self) -> Option<Dialect> {
        self.dialect
    }
}

impl FromStr for Cron {
    type Err = CronError;

    fn from_str(text: &str) -> Result<Self, CronError> {
        Self::parse(text)
    }
}

impl fmt::Display for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cron")
            .field("text", &self.text)
            .field("dialect", &self.dialect)
            .finish_non_exhaustive()
    }
}
