//! One kind's claimed tasks, in the batches in which they will run.

use std::{collections::VecDeque, time::Duration};

use smallvec::{SmallVec, smallvec};
use tokio::time::Instant;

use crate::{TaskContext, time::after};

/// A batch takes no task that would bring its payloads and checkpoints over this size.
const BATCH_BYTES: usize = 4 << 20;

/// A value for each task of a batch. A batch of one needs no allocation.
pub(super) type PerTask<T> = SmallVec<[T; 1]>;

/// A task that is claimed and has not started.
pub(super) struct Queued {
    pub(super) context: TaskContext,
    pub(super) payload: String,
    pub(super) bytes: usize,
    pub(super) received: Instant,
    /// How long the task had been due when it was claimed.
    pub(super) waited: Duration,
    /// The earliest moment at which the store's clock may reach the task's expiry.
    pub(super) expires: Option<Instant>,
}

/// The tasks of one call of a handler. It is never empty.
struct Batch {
    tasks: PerTask<Queued>,
    bytes: usize,
    /// The most tasks that it may hold.
    size: usize,
    is_full: bool,
    /// When it stops waiting for more tasks, and starts to wait for a slot.
    ready_at: Instant,
}

#[derive(Default)]
pub(super) struct Queue {
    /// The batches that wait for more tasks.
    filling: Vec<Batch>,
    /// The batches that wait for a slot. They take more tasks too, if any come.
    ready: VecDeque<Batch>,
}

impl Queue {
    /// How many batches wait for a slot.
    pub(super) fn ready(&self) -> usize {
        self.ready.len()
    }

    /// How many tasks it holds.
    pub(super) fn tasks(&self) -> usize {
        let batches = self.filling.iter().chain(&self.ready);
        batches.map(|batch| batch.tasks.len()).sum()
    }

    /// How many tasks wait for their batch to fill.
    pub(super) fn filling_tasks(&self) -> usize {
        self.filling.iter().map(|batch| batch.tasks.len()).sum()
    }

    pub(super) fn filling_bytes(&self) -> usize {
        self.filling.iter().map(|batch| batch.bytes).sum()
    }

    /// Since when the first batch has waited for a slot.
    pub(super) fn oldest_ready_at(&self) -> Option<Instant> {
        self.ready.front().map(|batch| batch.ready_at)
    }

    /// When the next batch will have waited long enough for more tasks.
    pub(super) fn next_ready_at(&self) -> Option<Instant> {
        self.filling.iter().map(|batch| batch.ready_at).min()
    }

    /// Puts a task in a batch of at most `size`. A new batch waits up to `wait` to fill, but no
    /// batch waits for more than half of the time that one of its tasks has left to start.
    ///
    /// Only tasks with the same `size` share a batch, so those of a failed batch meet no new ones.
    pub(super) fn push(&mut self, task: Queued, size: usize, wait: Duration) {
        let half_left = |expiry: Instant| task.received + (expiry - task.received) / 2;
        let latest = task.expires.map(half_left);
        let soon_enough = |at: Instant| latest.map_or(at, |latest| latest.min(at));
        if size > 1
            && let Some(batch) = self.open_batch(size)
        {
            if batch.bytes + task.bytes <= BATCH_BYTES {
                batch.bytes += task.bytes;
                batch.ready_at = soon_enough(batch.ready_at);
                batch.tasks.push(task);
                batch.is_full = batch.tasks.len() == size;
                return;
            }
            batch.is_full = true;
        }
        let mut batch = Batch {
            bytes: task.bytes,
            size,
            is_full: size == 1,
            ready_at: task.received,
            tasks: smallvec![task],
        };
        if batch.is_full || wait.is_zero() {
            self.ready.push_back(batch);
        } else {
            batch.ready_at = soon_enough(after(batch.ready_at, wait));
            self.filling.push(batch);
        }
    }

    fn open_batch(&mut self, size: usize) -> Option<&mut Batch> {
        let mut batches = self.ready.iter_mut().chain(&mut self.filling);
        let newest = batches.rfind(|batch| batch.size == size);
        newest.filter(|batch| !batch.is_full)
    }

    /// Makes ready the batches that are full, or have waited long enough by `now`.
    pub(super) fn advance_to(&mut self, now: Instant) {
        let is_ready = |batch: &mut Batch| batch.is_full || batch.ready_at <= now;
        for mut batch in self.filling.extract_if(.., is_ready) {
            batch.ready_at = now;
            self.ready.push_back(batch);
        }
    }

    /// Takes the tasks of the first ready batch.
    pub(super) fn pop(&mut self) -> Option<PerTask<Queued>> {
        self.ready.pop_front().map(|batch| batch.tasks)
    }

    /// Takes out the tasks of the batches that have waited `limit` for a slot by `now`.
    pub(super) fn remove_overdue(&mut self, limit: Duration, now: Instant) -> Vec<Queued> {
        let is_overdue = |batch: &&Batch| batch.ready_at + limit <= now;
        let count = self.ready.iter().take_while(is_overdue).count();
        let batches = self.ready.drain(..count);
        batches.flat_map(|batch| batch.tasks).collect()
    }

    pub(super) fn first_expiry(&self) -> Option<Instant> {
        let batches = self.filling.iter().chain(&self.ready);
        batches
            .flat_map(|batch| &batch.tasks)
            .filter_map(|task| task.expires)
            .min()
    }

    /// Takes out the tasks that `chosen` picks.
    pub(super) fn remove(&mut self, chosen: impl Fn(&Queued) -> bool) -> Vec<Queued> {
        let mut removed = Vec::new();
        let mut has_tasks_left = |batch: &mut Batch| {
            let taken: PerTask<_>;
            (taken, batch.tasks) = batch.tasks.drain(..).partition(&chosen);
            batch.bytes -= taken.iter().map(|task| task.bytes).sum::<usize>();
            removed.extend(taken);
            !batch.tasks.is_empty()
        };
        self.ready.retain_mut(&mut has_tasks_left);
        self.filling.retain_mut(&mut has_tasks_left);
        removed
    }
}
