//! One kind's tasks in a consumer, and what it knows of those still in the store.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

use crate::{TaskContext, time::Backoff};

/// The "next moment": a lane fetches ahead what its handler gets through in this time.
pub(super) const HORIZON: Duration = Duration::from_millis(100);

/// A task that is claimed and has not started.
pub(super) struct Queued {
    pub(super) lane: usize,
    pub(super) context: TaskContext,
    pub(super) payload: String,
    pub(super) bytes: usize,
    pub(super) received: Instant,
    /// How long it had been due when it was claimed.
    pub(super) waited: Duration,
}

pub(super) struct Lane {
    pub(super) limit: usize,
    pub(super) queue: VecDeque<Queued>,
    pub(super) running: usize,
    /// When it last started a task, on the board's count of starts.
    pub(super) last_start: u64,
    /// The store is believed to have due tasks.
    pub(super) due: bool,
    /// When it will next have some.
    pub(super) due_at: Option<Instant>,
    /// Due tasks are held back, by a cluster-wide limit or by another transaction's locks.
    pub(super) held: bool,
    /// It has a cluster-wide limit, whose slots a task that only waits here would waste.
    pub(super) limited: bool,
    /// How many tasks it fetches beyond its slots.
    pub(super) ahead: usize,
    pub(super) pace: Pace,
    /// The waits between claims that find its due tasks locked.
    pub(super) contention: Backoff,
}

impl Lane {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            limit,
            queue: VecDeque::new(),
            running: 0,
            last_start: 0,
            due: true,
            due_at: None,
            held: false,
            limited: false,
            ahead: 0,
            pace: Pace::default(),
            contention: Backoff::default(),
        }
    }

    pub(super) fn startable(&self) -> usize {
        self.queue.len().min(self.limit - self.running)
    }

    /// Refilling at half keeps the handlers busy during a claim, and the batches large.
    pub(super) fn is_low(&self) -> bool {
        self.queue.len() * 2 <= self.ahead
    }
}

/// How many runs end in a [`HORIZON`], as a count that decays. Slower runs are left out, so that
/// slow tasks are never fetched ahead.
#[derive(Default)]
pub(super) struct Pace {
    average: f64,
    recent: u32,
    updated: Option<Instant>,
}

impl Pace {
    pub(super) fn count(&mut self, run: Duration) {
        self.recent = self.recent.saturating_add(u32::from(run < HORIZON));
    }

    pub(super) fn at(&mut self, now: Instant) -> f64 {
        let elapsed = now - self.updated.replace(now).unwrap_or(now);
        let horizons = elapsed.div_duration_f64(HORIZON);
        let kept = (-horizons).exp();
        // The recent runs are taken to be spread evenly over the time elapsed.
        let weight = if horizons > 1e-6 {
            (1.0 - kept) / horizons
        } else {
            1.0
        };
        self.average = self.average * kept + f64::from(std::mem::take(&mut self.recent)) * weight;
        self.average
    }
}
