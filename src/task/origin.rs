//! The fire that made a task.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// The fire that made a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// The schedule's name.
    pub schedule: String,
    /// The instant that fired; for run-now, the time of the call.
    pub scheduled_for: DateTime<Utc>,
}

impl Origin {
    /// The fire of `schedule` at `scheduled_for`.
    pub fn new(schedule: impl Into<String>, scheduled_for: DateTime<Utc>) -> Self {
        Self {
            schedule: schedule.into(),
            scheduled_for,
        }
    }
}
