//! A view of a consumer from outside.

use std::{fmt, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Counts, held_tasks::HeldTasks};
use crate::{
    Health, Problem,
    health::{LEASE, LoopHealth, STUCK_AFTER},
    time::readable,
};

/// How long a lost lease stays among the warnings.
const LOST_LEASE_WARNING_TIME: Duration = Duration::from_secs(300);

/// A consumer's health and counts. Take it before `run`; it is cheap to clone.
///
/// ```
/// use taskwheel::prelude::*;
///
/// let handle = Consumer::new(MemoryStore::new()).handle();
/// assert_eq!(handle.health().to_string(), "unhealthy; consumer: it has not started");
/// ```
#[derive(Clone)]
pub struct ConsumerHandle(pub(super) Arc<Monitor>);

/// The part of a consumer that its handles can see. It holds no store.
pub(super) struct Monitor {
    pub(super) held: Mutex<HeldTasks>,
    pub(super) loops: Loops,
}

/// The health of each of a consumer's loops.
pub(super) struct Loops {
    pub(super) lease: LoopHealth,
    pub(super) claim: LoopHealth,
    pub(super) settle: LoopHealth,
    pub(super) recover: LoopHealth,
    pub(super) prune: LoopHealth,
}

impl ConsumerHandle {
    pub(super) fn new() -> Self {
        Self(Arc::new(Monitor {
            held: Mutex::default(),
            loops: Loops {
                lease: LoopHealth::new(LEASE),
                claim: LoopHealth::new("claim"),
                settle: LoopHealth::new("settle"),
                recover: LoopHealth::new("recover"),
                prune: LoopHealth::new("prune"),
            },
        }))
    }

    /// The consumer is unhealthy when it is not running, when a call to the store fails or has
    /// taken 5 seconds, when a loop is 5 seconds late, or when a handler blocks its thread and
    /// cannot be dropped.
    pub fn health(&self) -> Health {
        self.0.health()
    }

    /// Its runs so far, one for each task of a batch. Each is counted once the store has recorded it.
    pub fn counts(&self) -> Counts {
        self.0.held.lock().counts()
    }

    /// How many handlers are running. A batch counts as one.
    pub fn running(&self) -> usize {
        self.0.held.lock().slots().running().count()
    }

    /// How many tasks are claimed, and wait for a slot or for their batch to fill.
    pub fn queued(&self) -> usize {
        self.0.held.lock().queued()
    }
}

impl Monitor {
    pub(super) fn health(&self) -> Health {
        let Loops {
            lease,
            claim,
            settle,
            recover,
            prune,
        } = &self.loops;
        let held = self.held.lock();
        let mut health = Health::of(
            "consumer",
            held.phase(),
            &[lease, claim, settle, recover, prune],
        );
        for (tasks, overdue) in held.slots().running() {
            if overdue > STUCK_AFTER {
                let (id, kind, overdue) = (tasks[0].id(), tasks[0].kind(), readable(overdue));
                let message =
                    format!("its {kind:?} handler blocks a thread, and is {overdue} overdue");
                health
                    .problems
                    .push(Problem::new(format!("task {id}"), message));
            }
        }
        let lost = held.lease_lost_at().as_ref().map(Instant::elapsed);
        if let Some(ago) = lost.filter(|&ago| ago < LOST_LEASE_WARNING_TIME) {
            let message = format!(
                "it was lost {} ago, and its handlers dropped: the store did not answer, or the \
                 process was frozen or its threads blocked",
                readable(ago)
            );
            health.warnings.push(Problem::new(LEASE, message));
        }
        health
    }
}

impl fmt::Debug for ConsumerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConsumerHandle")
            .field("counts", &self.counts())
            .finish_non_exhaustive()
    }
}
