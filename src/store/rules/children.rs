//! What a parent does to its children, and how it learns of their ends.
//!
//! Both go through the children in order, a page at a time, and keep their place in the step. So
//! the work for a child does not grow with their number.

use chrono::{DateTime, Utc};

use super::transition::{cancel, retry};
use crate::{
    Status, TaskId, TaskRecord,
    task::{Cascade, Children, Step},
};

fn cascade_of(parent: &TaskRecord) -> Option<Cascade> {
    match parent.status {
        Status::Failed | Status::Cancelled => Some(Cascade::Cancel),
        Status::Pending if parent.cancel_requested => Some(Cascade::Cancel),
        Status::Pending if parent.workflow().is_retrying_children => Some(Cascade::Retry),
        _ => None,
    }
}

/// The next `limit` children of `step` that `parent` must cancel or retry. Lock them, and pass them
/// in order to [`change_child`].
pub fn children_to_change(parent: &TaskRecord, step: &mut Step, limit: usize) -> Vec<TaskId> {
    let (Some(cascade), Some(children)) = (cascade_of(parent), &mut step.children) else {
        return Vec::new();
    };
    let done = match children.cascade {
        Some((begun, done)) if begun == cascade => done,
        _ if children.succeeded == children.total() => children.succeeded,
        // A child that was counted may have been retried alone since, so the count starts again.
        _ => {
            (children.succeeded, children.failed, children.cancelled) = (0, 0, 0);
            step.finished_at = None;
            0
        }
    };
    children.cascade = Some((cascade, done));
    children.ids_from(done).take(limit).collect()
}

/// Cancels or retries the next child of `step`, which is `None` if it was deleted. After `false`,
/// leave the rest: this child must end first, and that will nudge the parent.
pub fn change_child(step: &mut Step, child: Option<&mut TaskRecord>, now: DateTime<Utc>) -> bool {
    let Some((cascade, done)) = step.children.as_mut().and_then(|it| it.cascade.as_mut()) else {
        return false;
    };
    match (*cascade, child) {
        (Cascade::Retry, Some(child)) if child.cancel_requested => return false,
        (Cascade::Retry, Some(child)) => drop(retry(child, now)),
        (Cascade::Cancel, Some(child)) if !child.status.is_finished() => drop(cancel(child, now)),
        _ => {}
    }
    *done += 1;
    true
}

/// The next `limit` children of `step` whose end has not been counted. Pass them in order to
/// [`count_child`].
pub fn children_to_count(step: &Step, limit: usize) -> Vec<TaskId> {
    let Some(children) = &step.children else {
        return Vec::new();
    };
    // A child that the parent has yet to change may not have ended for good.
    let end = children.cascade.map_or(usize::MAX, |(_, done)| done);
    let left = end.saturating_sub(children.counted());
    children
        .ids_from(children.counted())
        .take(limit.min(left))
        .collect()
}

/// Counts the next child of `step`, whose status is `None` if it was deleted. The last fills the
/// step. After `false`, leave the rest: this child has yet to end.
pub fn count_child(step: &mut Step, status: Option<Status>, now: DateTime<Utc>) -> bool {
    let Some(children) = &mut step.children else {
        return false;
    };
    match status {
        Some(Status::Succeeded) => children.succeeded += 1,
        Some(Status::Failed) => children.failed += 1,
        Some(Status::Cancelled) | None => children.cancelled += 1,
        Some(_) => return false,
    }
    if children.ids_from(children.counted()).next().is_none() {
        step.finished_at = Some(now);
    }
    true
}

/// Whether `cascade` has reached every child of `steps`.
pub(super) fn has_reached_all(steps: &[Step], cascade: Cascade) -> bool {
    let is_done = |children: &Children| children.cascade == Some((cascade, children.total()));
    steps
        .iter()
        .filter_map(|step| step.children.as_ref())
        .all(is_done)
}
