//! The names of the dialects.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{
    error::{CronError, Quoted},
    text::check_length,
};
use crate::word::tidy;

/// Whose rules a cron expression follows.
///
/// As text, and with serde, a dialect is its name in lower case. Any letter case is read.
///
/// ```
/// use taskwheel::Dialect;
///
/// assert_eq!(" Quartz ".parse(), Ok(Dialect::Quartz));
/// assert_eq!(Dialect::Quartz.to_string(), "quartz");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Five fields, as in Debian's crontab. Sunday is 0 or 7. If neither day field starts with `*`,
    /// a day that matches either one fires.
    Unix,
    /// Six fields, seconds first. Sunday is 0 or 7. A day must match both day fields.
    Spring,
    /// Six fields, seconds first, and an optional year. Sunday is 1. One day field must be `?`.
    Quartz,
}

impl Dialect {
    /// Every dialect.
    pub const ALL: &[Self] = &[Self::Unix, Self::Spring, Self::Quartz];

    /// The name in lower case.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Unix => "unix",
            Self::Spring => "spring",
            Self::Quartz => "quartz",
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Dialect {
    type Err = CronError;

    fn from_str(text: &str) -> Result<Self, CronError> {
        check_length("cron dialect", text).map_err(|error| error.about("dialect"))?;
        let name = tidy(text);
        Self::ALL
            .iter()
            .copied()
            .find(|dialect| name.eq_ignore_ascii_case(dialect.as_str()))
            .ok_or_else(|| {
                CronError::new(format!(
                    "invalid cron dialect {}: allowed are unix, spring and quartz",
                    Quoted(&name)
                ))
                .about("dialect")
            })
    }
}

impl Serialize for Dialect {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Dialect {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}
