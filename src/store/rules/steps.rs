//! Adding a task's steps.

use chrono::{DateTime, Utc};

use super::transition::stale_answer;
use crate::{
    Error, Status, StepKind, TaskId, TaskRecord,
    store::Token,
    task::{Children, Step, limits::MAX_STEPS},
};

/// Notes that a run has filled a step. The task has got further, so its counts start again.
///
/// # Errors
///
/// [`Error::Stale`], if `token` does not own the task.
pub fn fill_step(task: &mut TaskRecord, token: Token) -> Result<(), Error> {
    if stale_answer(task, token).is_some() {
        return Err(Error::Stale);
    }
    (task.has_steps, task.attempts, task.recoveries) = (true, 0, 0);
    Ok(())
}

/// Makes `parent` that of the tasks with these ids, and answers with the step that lists them.
/// Call [`fill_step`] before adding them.
pub fn spawn(
    parent: &mut TaskRecord,
    name: &str,
    ids: impl IntoIterator<Item = TaskId>,
    now: DateTime<Utc>,
) -> Step {
    let children = Children::new(ids);
    parent.workflow_mut().has_children |= children.total() > 0;
    Step {
        finished_at: (children.total() == 0).then_some(now),
        children: Some(children),
        ..Step::new(StepKind::Children, name, now)
    }
}

/// Whether the task `id`, which has this status and so many steps, may yet read a signal. One that
/// failed or was cancelled may be retried.
///
/// # Errors
///
/// If it does not exist, or has too many steps.
pub fn takes_signal(id: TaskId, status: Option<Status>, steps: usize) -> Result<bool, Error> {
    match status {
        None => Err(Error::NotFound(format!("task {id}"))),
        Some(Status::Succeeded) => Ok(false),
        Some(_) if steps >= MAX_STEPS => {
            let reason = format!("task {id} has {MAX_STEPS} steps and signals, which is the limit");
            Err(Error::invalid("signal", reason))
        }
        Some(_) => Ok(true),
    }
}
