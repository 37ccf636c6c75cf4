//! Forgetting a payload, and keeping its task.

use chrono::{DateTime, Utc};

use crate::{Status, TaskRecord, store::PruneRequest, time::later};

pub(crate) const EMPTY_PAYLOAD: &str = "null";

/// Empties the payload of a task that succeeded as long ago as
/// [`Retention::payloads`](crate::Retention::payloads) says, and answers whether that changed it.
pub fn empty_payload(task: &mut TaskRecord, request: &PruneRequest, now: DateTime<Utc>) -> bool {
    let times = task.finished_at.zip(request.retention.payload_period());
    let is_due = task.status == Status::Succeeded
        && times.is_some_and(|(finished_at, period)| later(finished_at, period) <= now)
        && task.payload != EMPTY_PAYLOAD
        && request.kinds.contains(&task.kind);
    if is_due {
        task.payload = EMPTY_PAYLOAD.to_owned();
    }
    is_due
}
