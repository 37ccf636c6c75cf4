//! Why a task failed for good, and what its failure hook is told.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::TaskId;

/// Why a task failed for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureCause {
    /// Its handler panicked in the last attempt.
    Panic,
    /// The last attempt ran out of time.
    Timeout,
    /// Its payload did not decode.
    BadPayload,
    /// Leases expired under it too often, as when it crashes its process.
    Crashes,
    /// It expired while it waited for its first run, or for a later one.
    Expired,
    /// It waited to retry when its schedule fired again.
    Superseded,
    /// Its handler returned an error, or the database refused to store its result. A cause that
    /// only a later release knows reads as this one too.
    #[serde(other)]
    Error,
}

impl FailureCause {
    /// Every cause.
    pub const ALL: &[Self] = &[
        Self::Error,
        Self::Panic,
        Self::Timeout,
        Self::BadPayload,
        Self::Crashes,
        Self::Expired,
        Self::Superseded,
    ];

    /// The word in the `failure_cause` column, and in JSON.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Panic => "panic",
            Self::Timeout => "timeout",
            Self::BadPayload => "bad_payload",
            Self::Crashes => "crashes",
            Self::Expired => "expired",
            Self::Superseded => "superseded",
        }
    }
}

impl fmt::Display for FailureCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The payload of a [failure hook](crate::TaskStoreExt::set_failure_hook).
///
/// The failed task is kept until its hook has ended, so the hook can read the rest with
/// [`find_task`](crate::TaskAdmin::find_task).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FailedTask {
    /// The task that failed.
    pub id: TaskId,
    /// Its kind.
    pub kind: String,
    /// Its idempotency key, or the key of its policy.
    pub key: Option<String>,
    /// Its last error.
    pub error: String,
    /// Why it failed.
    pub cause: FailureCause,
}

impl FailedTask {
    /// The failure of a task with no key. Use it to test a hook's handler.
    pub fn new(
        id: TaskId,
        kind: impl Into<String>,
        error: impl Into<String>,
        cause: FailureCause,
    ) -> Self {
        Self {
            id,
            kind: kind.into(),
            key: None,
            error: error.into(),
            cause,
        }
    }
}
