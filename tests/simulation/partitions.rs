//! What the operator does with partitions.

use taskwheel::{TaskRecord, Waiting, prelude::*};

use crate::{history::Ms, operator::at_once, work::TENANTS, world::World};

/// Of [`TENANTS`], it runs two at once, where any other partition runs one.
pub(crate) const LARGE: &str = "large";
/// Of [`TENANTS`], it starts once in each [`PACE`], and has no other limit.
pub(crate) const SLOW: &str = "slow";
pub(crate) const USUAL: &str = "usual";
pub(crate) const PACE: Ms = 500;

pub(crate) fn set_limits(world: &World) {
    let (store, limits) = (&world.store, KindLimits::new());
    let rate = Rate::per_second((1000 / PACE) as u32);
    at_once(store.set_limits(TENANTS, limits.partition_concurrency(1)));
    at_once(store.set_partition_limits(TENANTS, LARGE, limits.concurrency(2)));
    at_once(store.set_partition_limits(TENANTS, SLOW, limits.rate(rate)));
}

/// Whether it is of [`TENANTS`] and in this partition, or with an empty name in none.
pub(crate) fn is_in(task: &TaskRecord, name: &str) -> bool {
    task.kind == TENANTS && task.partition.as_deref().unwrap_or_default() == name
}

pub(crate) fn in_any(task: NewTask) -> NewTask {
    match [LARGE, SLOW, USUAL].get(fastrand::usize(..5)) {
        Some(name) => task.partition(*name),
        None => task,
    }
}

/// Pauses a partition, or resumes it if it is paused.
pub(crate) fn pause_or_resume(world: &World) {
    let name = fastrand::choice([LARGE, USUAL]).unwrap();
    if !resume(world, name) {
        at_once(world.store.pause_partition(TENANTS, name));
        world
            .history
            .lock()
            .pauses
            .push((name, world.now()..Ms::MAX));
    }
}

/// Answers whether it was paused.
pub(crate) fn resume(world: &World, name: &str) -> bool {
    let pauses = &mut world.history.lock().pauses;
    let open = pauses
        .iter_mut()
        .find(|it| it.0 == name && it.1.end == Ms::MAX);
    open.map(|(_, pause)| {
        pause.end = world.now();
        at_once(world.store.resume_partition(TENANTS, name));
    })
    .is_some()
}

/// A task with a partition that is due while no task at all is processing.
pub(crate) fn neglected(world: &World) -> Option<TaskId> {
    let list = |filter| at_once(world.store.list_tasks(&ListRequest::new(filter))).items;
    if !list(TaskFilter::new().status(Status::Processing)).is_empty() {
        return None;
    }
    let mut due = list(TaskFilter::new().waiting(Waiting::Due)).into_iter();
    due.find(|task| task.partition.is_some())
        .map(|task| task.id)
}
