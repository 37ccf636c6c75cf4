//! Reporting the failures that no run causes.

use crate::{Status, TaskRecord, metrics};

/// Counts and logs `task` if the store itself has just failed it, as after its last crash. No
/// consumer sees such a task end. Call it once the change is committed.
pub(super) fn report_if_failed(task: &TaskRecord) {
    if task.status == Status::Failed {
        metrics::runs(&task.kind, "failed").add(1);
        let schedule = task.origin.as_ref().map(|origin| &origin.schedule);
        let (task, kind, error) = (task.id.get(), &task.kind, &task.last_error);
        tracing::error!(task, kind, schedule, error, "task failed");
    }
}
