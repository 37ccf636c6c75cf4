//! The workers of a consumer, and the task that each is running.

use std::time::Duration;

use tokio::time::Instant;

use crate::{CancelReason, TaskContext, TaskId, time::after};

struct Running {
    context: TaskContext,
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

    pub(super) fn start(&mut self, slot: usize, context: TaskContext, dropped_by: Option<Instant>) {
        self.slots[slot] = Some(Running {
            context,
            dropped_by,
        });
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
        let running = self.slots.iter_mut().flatten();
        for task in running.filter(|task| chosen(task.context.id())) {
            task.context.cancel(reason);
            task.dropped_by = Some(task.dropped_by.map_or(deadline, |at| at.min(deadline)));
        }
    }

    /// Each running task, with how long ago its handler should have been dropped.
    pub(super) fn running(&self) -> impl Iterator<Item = (&TaskContext, Duration)> {
        self.slots.iter().flatten().map(|task| {
            let overdue = task.dropped_by.map_or(Duration::ZERO, |at| at.elapsed());
            (&task.context, overdue)
        })
    }
}
