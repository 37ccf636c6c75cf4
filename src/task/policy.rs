//! Keys for work that recurs.

use std::{fmt, time::Duration};

use serde::{Serialize, Serializer};
use siphasher::sip128::SipHasher24;

use super::limits::check_key;
use crate::{
    Error,
    time::{CENTURY, as_seconds, readable},
};

/// How the serial keys that keep the runs of one key apart begin.
pub(crate) const KEY_LINE: &str = "taskwheel:key:";

/// A key that may be used again and again, and what an enqueue does when it is in use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KeyPolicy {
    /// The key, which counts within one kind.
    pub key: String,
    /// What an enqueue does.
    #[serde(flatten)]
    pub rule: KeyRule,
}

/// Which of [`NewTask`](crate::NewTask)'s four key policies a task has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "rule", rename_all = "lowercase")]
#[non_exhaustive]
pub enum KeyRule {
    /// See [`NewTask::unique`](crate::NewTask::unique).
    Unique,
    /// See [`NewTask::replace`](crate::NewTask::replace).
    Replace,
    /// See [`NewTask::debounce`](crate::NewTask::debounce). The quiet time is the task's delay.
    #[non_exhaustive]
    Debounce {
        /// The longest wait after the first enqueue.
        #[serde(rename = "at_most_seconds", serialize_with = "seconds")]
        at_most: Duration,
    },
    /// See [`NewTask::throttle`](crate::NewTask::throttle).
    #[non_exhaustive]
    Throttle {
        /// The least time between two starts.
        #[serde(rename = "period_seconds", serialize_with = "seconds")]
        period: Duration,
    },
}

fn seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    as_seconds(&Some(*duration), serializer)
}

impl KeyPolicy {
    /// `rule` for the tasks with `key`.
    pub fn new(key: impl Into<String>, rule: KeyRule) -> Self {
        let key = key.into();
        Self { key, rule }
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        let field = self.rule.as_str();
        check_key(field, &self.key)?;
        match self.rule.duration() > Some(CENTURY) {
            true => Err(Error::invalid(field, "its time is over 100 years")),
            false => Ok(()),
        }
    }

    /// The serial key of its tasks of `kind`. It is a hash, since the two together may be longer
    /// than a serial key. Stored tasks carry it, so it must never change.
    pub(super) fn line(&self, kind: &str) -> String {
        let hash = SipHasher24::new().hash(format!("{kind}\0{}", self.key).as_bytes());
        format!("{KEY_LINE}{:032x}", hash.as_u128())
    }
}

impl KeyRule {
    /// The name of the method that sets it, which is also the word in the `policy` column.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Unique => "unique",
            Self::Replace => "replace",
            Self::Debounce { .. } => "debounce",
            Self::Throttle { .. } => "throttle",
        }
    }

    /// A debounce's longest wait, or a throttle's period.
    pub const fn duration(self) -> Option<Duration> {
        match self {
            Self::Unique | Self::Replace => None,
            Self::Debounce { at_most } => Some(at_most),
            Self::Throttle { period } => Some(period),
        }
    }

    /// The rule that a store saved as this [word](Self::as_str) and [duration](Self::duration).
    pub fn stored(word: &str, duration: Duration) -> Option<Self> {
        let rules = [
            Self::Unique,
            Self::Replace,
            Self::Debounce { at_most: duration },
            Self::Throttle { period: duration },
        ];
        rules.into_iter().find(|rule| rule.as_str() == word)
    }
}

/// The rule for people, such as `throttle, once in 5m`.
impl fmt::Display for KeyRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Debounce { at_most } => write!(f, "debounce, at most {}", readable(at_most)),
            Self::Throttle { period } => write!(f, "throttle, once in {}", readable(period)),
            Self::Unique | Self::Replace => f.write_str(self.as_str()),
        }
    }
}
