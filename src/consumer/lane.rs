//! One kind's tasks in a consumer, and what the consumer knows of those still in the store.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    queue::{PerTask, Queue, Queued},
    splits::Splits,
};
use crate::{handler::Batching, time::Backoff};

/// A lane fetches ahead as many tasks as its handler gets through in this time.
pub(super) const PREFETCH_WINDOW: Duration = Duration::from_millis(100);

/// What a claim left of a lane's kind in the store, with times on the process's clock.
pub(super) enum Backlog {
    Empty,
    Due,
    DueAt(Instant),
    /// A cluster-wide limit holds due tasks back until a time, until a task ends, or until either.
    AtLimit {
        until: Option<Instant>,
        awaits_end: bool,
    },
    /// Tasks are due, but none was given: another transaction may have them locked, perhaps for long.
    Locked,
}

/// A lane counts in batches, since each takes one slot.
pub(super) struct Lane {
    /// The most batches that may run at once.
    limit: usize,
    batching: Batching,
    pub(super) queue: Queue,
    pub(super) splits: Splits,
    /// Whether the last task that it got was a suspect, so that the next is likely to be one too.
    expects_suspect: bool,
    running: usize,
    /// The consumer's count of starts when this lane last started a batch.
    last_start: u64,
    /// The store is believed to have due tasks.
    due: bool,
    /// When the store will next have due tasks.
    due_at: Option<Instant>,
    /// Due tasks are held back, by a cluster-wide limit or by another transaction's locks.
    held_back: bool,
    /// The end of one of its tasks may let another start.
    awaits_end: bool,
    /// The kind has a cluster-wide limit, whose slots a task that only waits here would waste.
    limited: bool,
    /// How many batches the lane fetches beyond its slots.
    prefetch: usize,
    run_rate: RunRate,
    /// The waits between claims that find the due tasks locked.
    contention: Backoff,
}

impl Lane {
    pub(super) fn new(limit: usize, batching: Batching) -> Self {
        Self {
            limit,
            batching,
            queue: Queue::default(),
            splits: Splits::default(),
            expects_suspect: false,
            running: 0,
            last_start: 0,
            due: true,
            due_at: None,
            held_back: false,
            awaits_end: false,
            limited: false,
            prefetch: 0,
            run_rate: RunRate::default(),
            contention: Backoff::default(),
        }
    }

    pub(super) fn limit(&self) -> usize {
        self.limit
    }

    /// How many tasks to claim for one batch. Asked for a whole batch of suspects, a store would
    /// read them all to take one.
    pub(super) fn batch_size(&self) -> usize {
        match self.expects_suspect {
            true => 1,
            false => self.batching.size,
        }
    }

    pub(super) fn running(&self) -> usize {
        self.running
    }

    pub(super) fn queued(&self) -> usize {
        self.queue.ready()
    }

    pub(super) fn startable(&self) -> usize {
        self.queued().min(self.limit - self.running)
    }

    pub(super) fn last_start(&self) -> u64 {
        self.last_start
    }

    pub(super) fn push(&mut self, task: Queued) {
        let Batching { size, wait } = self.batching;
        self.expects_suspect = task.context.claimed().is_suspect();
        let size = self.splits.size_for(task.context.claimed(), size);
        self.queue.push(task, size, wait);
    }

    /// Takes the next batch and counts it as running. It is the consumer's `start`th.
    pub(super) fn start(&mut self, start: u64) -> Option<PerTask<Queued>> {
        let tasks = self.queue.pop()?;
        self.last_start = start;
        self.running += 1;
        Some(tasks)
    }

    pub(super) fn finish(&mut self, duration: Duration) {
        self.running -= 1;
        self.run_rate.count(duration);
    }

    pub(super) fn is_due(&self) -> bool {
        self.due
    }

    pub(super) fn due_at(&self) -> Option<Instant> {
        self.due_at
    }

    pub(super) fn is_held_back(&self) -> bool {
        self.held_back
    }

    /// Whether the store is believed to have due tasks, even if they cannot be claimed yet.
    pub(super) fn expects_work(&self) -> bool {
        self.due || self.held_back
    }

    pub(super) fn mark_due(&mut self) {
        self.due = true;
    }

    /// Ends the waits that are over: for batches to fill, and for the time that the store named.
    pub(super) fn advance_to(&mut self, now: Instant) {
        self.queue.advance_to(now);
        self.due |= self.due_at.take_if(|at| *at <= now).is_some();
    }

    /// Forgets that tasks are due. This comes before the claim is sent, so that a wake-up which
    /// arrives during the claim is not lost.
    pub(super) fn begin_claim(&mut self) {
        self.due = false;
    }

    /// Records what a claim answered at `now`, and whether the kind has a cluster-wide limit.
    pub(super) fn end_claim(&mut self, backlog: Backlog, limited: bool, now: Instant) {
        if !matches!(backlog, Backlog::Locked) {
            self.contention.reset();
        }
        self.limited = limited;
        self.held_back = matches!(backlog, Backlog::AtLimit { .. } | Backlog::Locked);
        self.awaits_end = matches!(
            backlog,
            Backlog::AtLimit {
                awaits_end: true,
                ..
            }
        );
        self.due |= matches!(backlog, Backlog::Due);
        self.due_at = match backlog {
            Backlog::Empty | Backlog::Due => None,
            Backlog::DueAt(at) => Some(at),
            Backlog::AtLimit { until, .. } => until,
            Backlog::Locked => Some(now + self.contention.next_wait()),
        };
    }

    /// Notes that a task has given up its share of a cluster-wide limit.
    pub(super) fn note_claim_ended(&mut self) {
        self.due |= self.awaits_end;
    }

    pub(super) fn prefetch(&self) -> usize {
        self.prefetch
    }

    /// Sets the prefetch to what the handler gets through in so many [`PREFETCH_WINDOW`]s.
    pub(super) fn prefetch_for(&mut self, windows: f64, now: Instant) {
        let runs = (self.run_rate.at(now) * windows).round() as usize;
        self.prefetch = if self.limited { 0 } else { runs };
    }

    pub(super) fn prefetch_tasks(&self) -> usize {
        self.prefetch * self.batch_size()
    }

    pub(super) fn cap_prefetch(&mut self, most_tasks: usize) {
        self.prefetch = self.prefetch.min(most_tasks / self.batch_size());
    }

    /// Whether the queue is at most half full. Refilling at that point keeps the handlers busy
    /// during a claim, and the claims large.
    pub(super) fn is_low(&self) -> bool {
        self.queued() * 2 <= self.prefetch
    }
}

/// How many runs end in a [`PREFETCH_WINDOW`], as a count that decays. Runs that take longer than
/// the window are left out, so that slow tasks are never fetched ahead.
#[derive(Default)]
struct RunRate {
    average: f64,
    recent: u32,
    updated: Option<Instant>,
}

impl RunRate {
    fn count(&mut self, run: Duration) {
        self.recent = self.recent.saturating_add(u32::from(run < PREFETCH_WINDOW));
    }

    fn at(&mut self, now: Instant) -> f64 {
        let elapsed = now - self.updated.replace(now).unwrap_or(now);
        let windows = elapsed.div_duration_f64(PREFETCH_WINDOW);
        let kept = (-windows).exp();
        // The recent runs are taken to be spread evenly over the time elapsed.
        let weight = if windows > 1e-6 {
            (1.0 - kept) / windows
        } else {
            1.0
        };
        self.average = self.average * kept + f64::from(std::mem::take(&mut self.recent)) * weight;
        self.average
    }
}

#[cfg(test)]
impl Lane {
    /// A lane in the given state, for the tests of the plan.
    pub(super) fn with(limit: usize, running: usize, prefetch: usize) -> Self {
        Self {
            running,
            prefetch,
            ..Self::new(limit, Batching::SINGLE)
        }
    }
}
