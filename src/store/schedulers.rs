//! The schedulers that use a store, as each reports itself.

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::LeaseId;
use crate::Error;

/// A scheduler's sign of life. Its times are by the store's clock.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SchedulerRecord {
    /// A random number, which is fresh for each run of a scheduler.
    pub id: LeaseId,
    /// When the scheduler last wrote this record.
    pub seen_at: DateTime<Utc>,
    /// When the scheduler stops counting as live, unless it writes again.
    pub expires_at: DateTime<Utc>,
    /// The scheduler's source and defaults, as text that only Taskwheel reads.
    pub profile: String,
}

impl SchedulerRecord {
    /// The record that a store read back.
    pub fn new(
        id: LeaseId,
        seen_at: DateTime<Utc>,
        expires_at: DateTime<Utc>,
        profile: String,
    ) -> Self {
        Self {
            id,
            seen_at,
            expires_at,
            profile,
        }
    }
}

/// Keeps a record of each scheduler. A store offers it through
/// [`TaskStore::scheduler_registry`](super::TaskStore::scheduler_registry).
///
/// By these records, schedulers agree on a default zone and dialect, and operators learn which
/// schedules are being read.
#[async_trait]
pub trait SchedulerRegistry: Send + Sync {
    /// Adds the record, or overwrites the one with its id.
    async fn save_scheduler(&self, record: &SchedulerRecord) -> Result<(), Error>;

    /// Every record, expired ones included, in any order.
    async fn schedulers(&self) -> Result<Vec<SchedulerRecord>, Error>;

    /// Removes the records with these ids.
    async fn forget_schedulers(&self, ids: &[LeaseId]) -> Result<(), Error>;

    /// Removes the cursors of the schedules that were deleted before `time` and have not come back,
    /// except those named in `keep`. The default removes none.
    async fn prune_cursors(&self, time: DateTime<Utc>, keep: &[String]) -> Result<(), Error> {
        let _ = (time, keep);
        Ok(())
    }
}
