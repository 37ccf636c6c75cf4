//! How large a batch a task may run in, after it has been in one that failed.

use std::collections::HashMap;

use crate::{TaskId, store::ClaimedTask};

/// A failed batch is split in so many parts. Halves would take twice as many rounds to isolate a
/// task, and each round can cost its neighbours an attempt or a timeout.
const PARTS: usize = 4;
/// A task that ends in another consumer is never forgotten here, so past this number all are.
const MAX_REMEMBERED: usize = 100_000;

/// The most tasks in the next batch of each task whose batch failed in this consumer.
///
/// Such a task may be handed back with no attempt used, and then the store knows nothing of the
/// failure. Another consumer may try it in a larger batch, and learns in the same way.
#[derive(Default)]
pub(super) struct Splits(HashMap<TaskId, usize>);

impl Splits {
    /// Notes that a task was in a batch of `count` that failed as a whole.
    pub(super) fn remember(&mut self, task: TaskId, count: usize) {
        if self.0.len() == MAX_REMEMBERED {
            self.0.clear();
        }
        self.0.insert(task, count.div_ceil(PARTS));
    }

    pub(super) fn forget(&mut self, task: TaskId) {
        if !self.0.is_empty() {
            self.0.remove(&task);
        }
    }

    /// The most tasks in the batch of `task`, whose handler takes `size`.
    pub(super) fn size_for(&self, task: &ClaimedTask, size: usize) -> usize {
        if size == 1 || task.is_suspect() || task.has_shards() {
            return 1;
        }
        // The stored count splits a batch whichever consumer it failed in.
        let by_attempts = size.div_ceil(PARTS.saturating_pow(task.attempts));
        let remembered = self.0.get(&task.id).copied();
        by_attempts.min(remembered.unwrap_or(size))
    }
}
