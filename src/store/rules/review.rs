//! Waking the tasks whose wait is over.
//!
//! A change to a task leaves [`nudges`] in the same atomic step. Later, each nudged task is locked
//! and reviewed from stored state alone, so a review may be repeated, and misses no change that
//! committed meanwhile. A review first [changes](super::children_to_change) and
//! [counts](super::children_to_count) the task's children, and then calls [`review`].

use std::collections::HashSet;

use chrono::{DateTime, Utc};

use super::{children::has_reached_all, parking::wake, transition::set_status};
use crate::{
    Status, StepKind, TaskId, TaskRecord,
    task::{Cascade, Step},
};

/// Which tasks to review. A store must handle each variant, so none will be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Nudge {
    /// This one.
    Task(TaskId),
    /// Those that depend on this one.
    DependentsOf(TaskId),
}

/// What to review now that `task`, which had the status `before`, has changed. For a task that
/// was deleted, `before` is `None`. A new task with dependencies needs a review too.
pub fn nudges(before: Option<Status>, task: &TaskRecord) -> impl Iterator<Item = Nudge> + use<> {
    let has_moved = before != Some(task.status);
    let has_ended = before.is_none() || (has_moved && task.status.is_finished());
    let was_retried = has_moved && before.is_some_and(Status::is_finished);
    let waits_for_others = || {
        let mut waits = task.workflow().waits.iter();
        awaits_tasks(task) || waits.any(|wait| wait.kind != StepKind::Sleep)
    };
    let is_own_turn = match task.status {
        Status::Pending if task.cancel_requested => true,
        Status::Pending => has_moved && task.parked_at.is_some() && waits_for_others(),
        Status::Failed => has_moved && task.workflow().has_children,
        _ => false,
    };
    let own = is_own_turn.then_some(Nudge::Task(task.id));
    let parent = task.parent.filter(|_| has_ended).map(Nudge::Task);
    let is_news = task.has_dependents && (has_ended || was_retried);
    let dependents = is_news.then_some(Nudge::DependentsOf(task.id));
    [own, parent, dependents].into_iter().flatten()
}

/// Whether `task` is parked until other tasks end. If they can end with no nudge, as by plain
/// SQL, review it now and then.
pub fn awaits_tasks(task: &TaskRecord) -> bool {
    let workflow = task.workflow();
    (task.status == Status::Pending && task.parked_at.is_some())
        && (task.cancel_requested
            || workflow.is_retrying_children
            || workflow.unmet_dependencies().next().is_some()
            || (workflow.waits.iter()).any(|wait| wait.kind == StepKind::Children))
}

/// Whether the children and the dependencies of `task` must be kept for it.
pub fn needs_its_targets(task: &TaskRecord) -> bool {
    !matches!(task.status, Status::Succeeded | Status::Cancelled)
}

/// Wakes or cancels a parked task, if its wait is over.
///
/// `steps` need not hold its plain steps, nor any value. `target` gives the status and the time of
/// finish of each [unmet dependency](crate::store::Workflow::unmet_dependencies) that exists. Those that
/// have not succeeded must have [`has_dependents`](TaskRecord::has_dependents) set.
pub fn review(
    task: &mut TaskRecord,
    steps: &mut [Step],
    target: impl Fn(TaskId) -> Option<(Status, Option<DateTime<Utc>>)>,
    now: DateTime<Utc>,
) {
    if task.status != Status::Pending || task.parked_at.is_none() {
        return;
    }
    if task.cancel_requested {
        let have_ended = steps.iter().all(|step| step.finished_at.is_some());
        if have_ended && has_reached_all(steps, Cascade::Cancel) {
            task.run_at = now;
            set_status(task, Status::Cancelled, now);
        }
    } else if task.workflow().is_retrying_children {
        if has_reached_all(steps, Cascade::Retry) {
            for children in steps.iter_mut().filter_map(|step| step.children.as_mut()) {
                children.cascade = None;
            }
            task.workflow_mut().is_retrying_children = false;
            wake(task, now);
        }
    } else if task.workflow().unmet_dependencies().next().is_some() {
        review_dependencies(task, target, now);
    } else {
        let filled = steps.iter().filter(|step| step.finished_at.is_some());
        let filled: HashSet<_> = filled.map(|step| (step.kind, &step.name)).collect();
        let waits = &task.workflow().waits;
        if waits.iter().any(|it| filled.contains(&(it.kind, &it.name))) {
            wake(task, now);
        }
    }
}

fn review_dependencies(
    task: &mut TaskRecord,
    target: impl Fn(TaskId) -> Option<(Status, Option<DateTime<Utc>>)>,
    now: DateTime<Utc>,
) {
    let unmet = Vec::from_iter(task.workflow().unmet_dependencies());
    let Some(dependencies) = &mut task.workflow_mut().dependencies else {
        return;
    };
    let mut cause = None;
    for id in unmet {
        let (status, finished_at) = target(id).unzip();
        let is_excused = dependencies.retried.as_mut().is_some_and(|retried| {
            if finished_at.flatten().is_none_or(|time| time > retried.at) {
                retried.excused.remove(&id);
            }
            retried.excused.contains(&id)
        });
        let ending = match status {
            Some(Status::Pending | Status::Processing) => continue,
            _ if status == Some(Status::Succeeded) || !dependencies.after.contains(&id) => {
                dependencies.met.insert(id);
                continue;
            }
            _ if is_excused => continue,
            Some(Status::Failed) => "failed",
            Some(_) => "was cancelled",
            None => "was deleted",
        };
        cause.get_or_insert_with(|| format!("task {id}, which it runs after, {ending}"));
    }
    let due = dependencies.due.max(now);
    if cause.is_some() {
        (task.last_error, task.run_at) = (cause, due);
        set_status(task, Status::Cancelled, now);
    } else if task.workflow().unmet_dependencies().next().is_none() {
        wake(task, due);
    }
}
