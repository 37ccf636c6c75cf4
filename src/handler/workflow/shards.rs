//! The built-in workflow of a sharded task.

use super::children::Joined;
use crate::{NewTask, Shard, TaskContext, TaskError, task::Workflow};

/// Spawns the shards of `parent`, calls `after_shards` once all have ended, and fails unless all
/// succeeded.
pub(in crate::handler) async fn run_shards<F: Future<Output = Result<(), TaskError>>>(
    parent: TaskContext,
    payload: String,
    after_shards: impl FnOnce(&TaskContext, &str, Joined) -> F,
) -> Result<(), TaskError> {
    let task = parent.claimed();
    let workflow = Workflow::or_none(&task.workflow);
    let count = workflow.shards.unwrap_or_default();
    let mut template =
        NewTask::from_json(parent.kind(), &payload).priority(workflow.shard_priority);
    if let Some(attempts) = task.max_attempts {
        template = template.max_attempts(attempts);
    }
    let shard = |index| {
        template
            .clone()
            .into_shard(Shard { index, count }, task.origin.clone())
    };
    let joined = parent
        .spawn_all("shards", (0..count).map(shard))
        .await?
        .join()
        .await?;
    let (failed, cancelled) = (joined.failed(), joined.cancelled());
    let failure = (failed + cancelled > 0)
        .then(|| format!("of its {count} shards, {failed} failed and {cancelled} were cancelled"));
    parent
        .replay()
        .state
        .lock()
        .shard_failure
        .clone_from(&failure);
    after_shards(&parent, &payload, joined).await?;
    failure.map_or(Ok(()), |failure| Err(TaskError::permanent(failure)))
}
