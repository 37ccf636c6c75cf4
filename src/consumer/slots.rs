//! The workers of a consumer, and the batch that each is running.

use std::time::Duration;

use tokio::time::Instant;

use super::queue::PerTask;
use crate::{
    CancelReason, Progress, TaskContext, TaskId,
    store::{AsClaim, Claim},
    time::after,
};

struct Running {
    tasks: PerTask<TaskContext>,
    /// When the handler's future will have been dropped, unless it blocks its thread.
    dropped_by: Option<Instant>,
}

/// Each worker has a slot for as long as it lives, and knows it by its index.
#[derive(Default)]
pub(super) struct Slots {
    slots: Vec<Option<Running>>,
    /// The slots whose worker has ended.
    vacant: Vec<usize>,
}

impl Slots {
    /// Reserves slots until `workers` are taken, and returns the new ones.
    pub(super) fn reserve_up_to(&mut self, workers: usize) -> Vec<usize> {
        let taken = self.slots.len() - self.vacant.len();
        let reserve = |_| {
            self.vacant.pop().unwrap_or_else(|| {
                self.slots.push(None);
                self.slots.len() - 1
            })
        };
        (taken..workers).map(reserve).collect()
    }

    pub(super) fn vacate(&mut self, slot: usize) {
        self.vacant.push(slot);
    }

    pub(super) fn start(
        &mut self,
        slot: usize,
        tasks: PerTask<TaskContext>,
        dropped_by: Option<Instant>,
    ) {
        self.slots[slot] = Some(Running { tasks, dropped_by });
    }

    pub(super) fn finish(&mut self, slot: usize) {
        self.slots[slot] = None;
    }

    pub(super) fn finish_all(&mut self) {
        self.slots.fill_with(|| None);
    }

    /// Asks the handlers of the tasks that `chosen` picks to stop within `grace`.
    pub(super) fn cancel(
        &mut self,
        reason: CancelReason,
        grace: Duration,
        chosen: impl Fn(TaskId) -> bool,
    ) {
        let deadline = after(Instant::now(), grace);
        for Running { tasks, dropped_by } in self.slots.iter_mut().flatten() {
            if !tasks.iter().any(|task| chosen(task.id())) {
                continue;
            }
            for task in tasks {
                match chosen(task.id()) {
                    true => task.cancel(reason),
                    false => task.stop_run(reason),
                }
            }
            *dropped_by = Some(dropped_by.map_or(deadline, |at| at.min(deadline)));
        }
    }

    /// The progress of each running task that has set any, and is still this consumer's.
    pub(super) fn progress(&self) -> Vec<(Claim, Progress)> {
        let tasks = self.slots.iter().flatten().flat_map(|batch| &batch.tasks);
        let owned = tasks.filter(|task| task.cancel_reason() != Some(CancelReason::LeaseLost));
        owned
            .filter_map(|task| Some((task.claim(), task.progress()?)))
            .collect()
    }

    /// Each running batch, with how long ago its handler should have been dropped.
    pub(super) fn running(&self) -> impl Iterator<Item = (&[TaskContext], Duration)> {
        self.slots.iter().flatten().map(|batch| {
            let overdue = batch.dropped_by.map_or(Duration::ZERO, |at| at.elapsed());
            (&batch.tasks[..], overdue)
        })
    }
}
