//! The task that tells of another's final failure.

use crate::{FailedTask, FailureCause, Status, TaskRecord, store::ValidTask};

/// Whether a task that had the status `before` has now failed in a way that calls its kind's hook.
/// A hook's own failure calls none.
pub fn calls_hook(before: Status, task: &TaskRecord) -> bool {
    before != Status::Failed && task.status == Status::Failed && task.hook_for.is_none()
}

/// The hook of `failed`. Add it in the same atomic step, and note its id in [`TaskRecord::hook`].
pub fn hook(failed: &TaskRecord, hook_kind: &str) -> ValidTask {
    let payload = FailedTask {
        id: failed.id,
        kind: failed.kind.clone(),
        key: failed.any_key().map(str::to_owned),
        error: failed.last_error.clone().unwrap_or_default(),
        cause: failed.failure_cause.unwrap_or(FailureCause::Error),
    };
    let payload = serde_json::to_string(&payload).expect("it holds only a number and strings");
    ValidTask {
        metadata: failed.metadata.clone(),
        partition: failed.partition.clone(),
        hook_for: Some(failed.id),
        ..ValidTask::bare(hook_kind.to_owned(), payload)
    }
}
