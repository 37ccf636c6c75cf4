//! Where a task is in its life.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, word::parse_word};

/// Where a task is in its life.
///
/// ```text
/// pending ──claim──▶ processing ──▶ succeeded
///    ▲                   │ ├──────▶ failed
///    └───────────────────┘ └──────▶ cancelled (also from pending)
///  retry, snooze, release, expired lease
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[non_exhaustive]
pub enum Status {
    /// Waiting for its time or its turn.
    Pending,
    /// Claimed by a consumer.
    Processing,
    /// Done.
    Succeeded,
    /// Out of attempts, or failed for good.
    Failed,
    /// Stopped by an operator, or replaced by a later run of its schedule.
    Cancelled,
}

impl Status {
    /// Every status, in the order of a task's life.
    pub const ALL: &[Self] = &[
        Self::Pending,
        Self::Processing,
        Self::Succeeded,
        Self::Failed,
        Self::Cancelled,
    ];

    /// The word in the `status` column.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Processing => "processing",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    /// Whether the task will not run again unless an operator retries it.
    pub const fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::Processing)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Status {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.trim().eq_ignore_ascii_case("canceled") {
            return Ok(Self::Cancelled);
        }
        parse_word("status", text, Self::ALL, Self::as_str)
    }
}

impl TryFrom<String> for Status {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
