//! A view of an intake from outside.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use crate::{
    Health, Problem,
    health::{LoopHealth, Phase},
    metrics,
    on_drop::OnDrop,
};

const PLACE: &str = "intake";

/// An intake's health and counts. Take it before `run`; it is cheap to clone.
#[derive(Clone, Debug)]
pub struct IntakeHandle {
    pub(super) status: Arc<IntakeStatus>,
}

/// What became of an intake's messages. Each is counted once the store has answered for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct IntakeCounts {
    /// Those that became a task.
    pub enqueued: u64,
    /// Those whose task was there already, as after a redelivery.
    pub duplicates: u64,
    /// Those that became a failed task with a [`RejectedMessage`](super::RejectedMessage).
    pub rejected: u64,
}

#[derive(Debug)]
pub(super) struct IntakeStatus {
    source: String,
    pub(super) loop_health: LoopHealth,
    phase: Mutex<Phase>,
    counts: Mutex<IntakeCounts>,
}

impl IntakeHandle {
    pub(super) fn new(source: &str) -> Self {
        let status = Arc::new(IntakeStatus {
            source: source.to_owned(),
            loop_health: LoopHealth::new(PLACE),
            phase: Mutex::default(),
            counts: Mutex::default(),
        });
        Self { status }
    }

    /// Unhealthy when it is not running, when the store or the source fails or has taken 5
    /// seconds, or when its loop is 5 seconds late.
    pub fn health(&self) -> Health {
        let status = &*self.status;
        let mut health = Health::of(PLACE, *status.phase.lock(), &[&status.loop_health]);
        for problem in &mut health.problems {
            *problem = Problem::new(format!("{PLACE} {:?}", status.source), problem.message());
        }
        health
    }

    /// Its messages so far.
    pub fn counts(&self) -> IntakeCounts {
        *self.status.counts.lock()
    }
}

impl IntakeStatus {
    /// It counts as running until the answer is dropped.
    pub(super) fn start(&self) -> OnDrop<impl FnMut()> {
        *self.phase.lock() = Phase::Running;
        // A counter that starts at zero lets an alert see its first rise.
        self.add(IntakeCounts::default());
        OnDrop(|| *self.phase.lock() = Phase::Stopped)
    }

    pub(super) fn add(&self, more: IntakeCounts) {
        let counts = &mut *self.counts.lock();
        for (outcome, count, more) in [
            ("enqueued", &mut counts.enqueued, more.enqueued),
            ("duplicate", &mut counts.duplicates, more.duplicates),
            ("rejected", &mut counts.rejected, more.rejected),
        ] {
            *count += more;
            metrics::messages(&self.source, outcome).add(more as usize);
        }
    }
}
