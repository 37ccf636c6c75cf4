//! Cluster-wide limits on a kind, as people write and read them.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Error, duration::parse_duration, task::limits::check_count, word::shown};

/// How many tasks of a kind may run and how often one may start, across the cluster.
///
/// ```
/// use taskwheel::prelude::*;
///
/// let limits = KindLimits::new().concurrency(4).rate(Rate::per_second(50));
/// assert_eq!(limits.to_string(), "4 at once, 50/s");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KindLimits {
    /// The most tasks that may be processing at once.
    pub concurrency: Option<u32>,
    /// How often one may start.
    pub rate: Option<Rate>,
    /// The most tasks of each [partition](crate::NewTask::partition) that may be processing at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition_concurrency: Option<u32>,
    /// How often a task of each partition may start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition_rate: Option<Rate>,
}

impl KindLimits {
    /// No limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets at most so many tasks be processing at once.
    #[must_use]
    pub fn concurrency(mut self, limit: impl Into<Option<u32>>) -> Self {
        self.concurrency = limit.into();
        self
    }

    /// Lets tasks start no faster than this.
    #[must_use]
    pub fn rate(mut self, rate: impl Into<Option<Rate>>) -> Self {
        self.rate = rate.into();
        self
    }

    /// Lets at most so many tasks of each partition be processing at once.
    #[must_use]
    pub fn partition_concurrency(mut self, limit: impl Into<Option<u32>>) -> Self {
        self.partition_concurrency = limit.into();
        self
    }

    /// Lets the tasks of each partition start no faster than this.
    #[must_use]
    pub fn partition_rate(mut self, rate: impl Into<Option<Rate>>) -> Self {
        self.partition_rate = rate.into();
        self
    }

    /// Its limits for each partition, as that partition's concurrency and rate.
    pub(crate) fn of_each_partition(&self) -> Self {
        Self::new()
            .concurrency(self.partition_concurrency)
            .rate(self.partition_rate)
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.concurrency.is_some() || self.rate.is_some()
    }

    /// Checks the limits, as storing them does.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], for a limit of zero (pause the kind instead) or one out of range.
    pub fn validate(&self) -> Result<(), Error> {
        check_count("concurrency", self.concurrency.unwrap_or(1))?;
        check_count(
            "partition_concurrency",
            self.partition_concurrency.unwrap_or(1),
        )?;
        self.rate
            .into_iter()
            .chain(self.partition_rate)
            .try_for_each(Rate::validate)
    }
}

impl fmt::Display for KindLimits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.concurrency.map(|limit| format!("{limit} at once")),
            self.rate.map(|rate| rate.to_string()),
            self.partition_concurrency
                .map(|limit| format!("{limit} at once in each partition")),
            self.partition_rate
                .map(|rate| format!("{rate} in each partition")),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        match parts.is_empty() {
            true => f.pad("no limits"),
            false => f.pad(&parts.join(", ")),
        }
    }
}

/// So many starts in a period, evenly spaced. As text and in JSON it reads like `50/s`.
///
/// After a lull, [`burst`](Self::burst) tasks may start together.
///
/// ```
/// use std::time::Duration;
/// use taskwheel::Rate;
///
/// assert_eq!("100 / 5m".parse::<Rate>()?, Rate::new(100, Duration::from_secs(300)));
/// assert_eq!("1000/hour".parse::<Rate>()?.to_string(), "1000/h");
/// # Ok::<(), taskwheel::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Rate {
    count: u32,
    period: Duration,
}

impl Rate {
    const LONGEST_PERIOD: Duration = Duration::from_secs(366 * 86_400);
    const MOST_PER_SECOND: u128 = 1_000_000;

    /// `count` starts in each `period`: whole milliseconds, up to 366 days.
    pub const fn new(count: u32, period: Duration) -> Self {
        Self { count, period }
    }

    /// `count` starts a second.
    pub const fn per_second(count: u32) -> Self {
        Self::new(count, Duration::from_secs(1))
    }

    /// The starts in each period.
    pub const fn count(&self) -> u32 {
        self.count
    }

    /// The period.
    pub const fn period(&self) -> Duration {
        self.period
    }

    fn validate(self) -> Result<(), Error> {
        check_count("rate", self.count)?;
        let millis = self.period.as_millis();
        let reason = if millis == 0 || self.period.as_nanos() != millis * 1_000_000 {
            "its period is not a whole number of milliseconds above zero"
        } else if self.period > Self::LONGEST_PERIOD {
            "its period is over the limit of 366 days"
        } else if u128::from(self.count) * 1000 > Self::MOST_PER_SECOND * millis {
            "it is over the limit of a million a second"
        } else {
            return Ok(());
        };
        Err(Error::invalid("rate", reason))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let period = humantime::format_duration(self.period).to_string();
        let unit = period.strip_prefix('1');
        let unit = unit.filter(|unit| unit.chars().all(char::is_alphabetic));
        f.pad(&format!("{}/{}", self.count, unit.unwrap_or(&period)))
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || {
            let shown = shown(text);
            let reason =
                format!("{shown:?} is not a whole number in a period, such as 50/s or 100/5m");
            Error::invalid("rate", reason)
        };
        // Lowering ASCII letters moves no byte.
        let per = || {
            text.to_ascii_lowercase()
                .find(" per ")
                .map(|at| (&text[..at], &text[at + 5..]))
        };
        let (count, period) = text.split_once('/').or_else(per).ok_or_else(malformed)?;
        let period = period.trim();
        let one = if period.starts_with(char::is_alphabetic) {
            "1"
        } else {
            ""
        };
        let rate = Self {
            count: count.trim().parse().map_err(|_| malformed())?,
            period: parse_duration("rate", &format!("{one}{period}"))?,
        };
        rate.validate().map(|()| rate)
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        rate.to_string()
    }
}

impl TryFrom<String> for Rate {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
