//! Which of the due tasks a claim takes.

use std::cmp::Reverse;

use crate::{
    TaskRecord,
    store::{Batch, ClaimRequest, Remaining},
};

/// The key by which to sort a kind's due tasks: priority (higher first), `run_at`, then id.
pub fn claim_order(task: &TaskRecord) -> impl Ord + use<> {
    (Reverse(task.priority), task.run_at, task.id)
}

/// What is left of a request's limits, as a store takes tasks one by one.
#[derive(Clone, Debug)]
pub struct Budget {
    pub(crate) total: usize,
    pub(crate) bytes: usize,
    pub(crate) suspect: bool,
    untouched: bool,
}

impl Budget {
    /// All that `request` allows, over all its kinds.
    pub fn of(request: &ClaimRequest) -> Self {
        Self {
            total: request.total,
            bytes: request.bytes,
            suspect: request.suspect,
            untouched: true,
        }
    }

    /// Whether to leave a task, and go on to those behind it.
    pub fn passes_over(&self, is_suspect: bool) -> bool {
        is_suspect && !self.suspect
    }

    /// Spends on a task, and answers `true`, unless it does not fit. Then its kind's batch ends.
    pub fn take(&mut self, bytes: usize, is_suspect: bool) -> bool {
        if self.total == 0 || (bytes > self.bytes && !self.untouched) {
            return false;
        }
        self.total -= 1;
        self.bytes = self.bytes.saturating_sub(bytes);
        self.suspect &= !is_suspect;
        self.untouched = false;
        true
    }

    /// Takes up to `count` of a kind's `due` tasks, which come in [`claim_order`]. If none is left
    /// after that, the batch says that `later` remains. Then [`claim`](super::claim) each task of it.
    pub fn fill<'a>(
        &mut self,
        due: impl IntoIterator<Item = &'a TaskRecord>,
        count: usize,
        later: Remaining,
    ) -> Batch {
        let mut tasks = Vec::new();
        for task in due.into_iter().map(TaskRecord::to_claimed) {
            if self.passes_over(task.is_suspect()) {
                continue;
            }
            if tasks.len() == count || !self.take(task.bytes(), task.is_suspect()) {
                return Batch::new(tasks, Remaining::Due);
            }
            tasks.push(task);
        }
        Batch::new(tasks, later)
    }
}
