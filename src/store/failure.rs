//! Reporting the failures that no run causes.

use crate::{FailureCause, Status, TaskRecord, metrics};

/// Whether the store itself has just failed a task that had the status `before`, as after its last
/// crash. No consumer sees such a task end. Only a settled run leaves a running task its token.
pub(super) fn is_failed_by_store(before: Status, task: &TaskRecord) -> bool {
    let is_settled = before == Status::Processing && task.token.is_some();
    before != Status::Failed && task.status == Status::Failed && !is_settled
}

/// Counts and logs such a task. Call it once the change is committed.
pub(super) fn report_failure(task: &TaskRecord) {
    metrics::runs(&task.kind, "failed").add(1);
    // Tasks expire by the thousand, so the consumer logs only their number.
    if task.failure_cause != Some(FailureCause::Expired) {
        let schedule = task.origin.as_ref().map(|origin| &origin.schedule);
        let (task, kind, error) = (task.id.get(), &task.kind, &task.last_error);
        tracing::error!(task, kind, schedule, error, "task failed");
    }
}
