//! How far the children of a task have come.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::Status;

/// The number of some children that have each status now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChildCounts {
    /// Those that are pending.
    pub pending: u64,
    /// Those that are processing.
    pub processing: u64,
    /// Those that succeeded.
    pub succeeded: u64,
    /// Those that failed.
    pub failed: u64,
    /// Those that were cancelled.
    pub cancelled: u64,
    /// The kinds of those that are pending.
    #[serde(skip)]
    pub pending_kinds: BTreeSet<String>,
}

impl ChildCounts {
    /// Counts so many more `tasks` of one kind and status.
    pub fn count(&mut self, kind: &str, status: Status, tasks: u64) {
        if status == Status::Pending {
            self.pending_kinds.insert(kind.to_owned());
        }
        *match status {
            Status::Pending => &mut self.pending,
            Status::Processing => &mut self.processing,
            Status::Succeeded => &mut self.succeeded,
            Status::Failed => &mut self.failed,
            Status::Cancelled => &mut self.cancelled,
        } += tasks;
    }

    /// Each status with its count.
    #[doc(hidden)]
    pub fn by_status(&self) -> [(Status, u64); 5] {
        [
            (Status::Succeeded, self.succeeded),
            (Status::Failed, self.failed),
            (Status::Cancelled, self.cancelled),
            (Status::Processing, self.processing),
            (Status::Pending, self.pending),
        ]
    }
}
