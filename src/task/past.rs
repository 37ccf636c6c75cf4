//! What happened to a task in another system, before it came to a store.

use chrono::{DateTime, Utc};

use super::Status;

/// What happened to a new task elsewhere. [`TaskRecord::new`](super::TaskRecord::new) applies it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Past {
    /// The attempts that it has used.
    pub attempts: u32,
    /// Its latest failure.
    pub last_error: Option<String>,
    /// How and when it finished, if it has.
    pub ending: Option<(Status, DateTime<Utc>)>,
}
