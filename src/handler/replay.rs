//! What one run of a workflow has done so far, and what it waits for.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, OnceCell},
    time::Instant,
};

use super::TaskError;
use crate::{StepKind, store::NewWait, task::Step};

#[derive(Default)]
pub(super) struct Replay {
    /// The steps that the task had when the run first needed one.
    pub(super) stored: OnceCell<HashMap<(StepKind, String), Step>>,
    pub(super) state: Mutex<ReplayState>,
    changed: Notify,
}

#[derive(Default)]
pub(super) struct ReplayState {
    /// The name of each step, wait and spawn, with the time at which it began.
    pub(super) names: HashMap<String, Instant>,
    /// The steps for which `step_in` was called, and which only its commit can fill.
    pub(super) in_transaction: HashSet<String>,
    /// The bytes of the values that this run has seen or saved.
    pub(super) bytes: usize,
    /// Whether a step was newly filled, which resets the task's attempts.
    pub(super) has_progressed: bool,
    /// The first error of a step.
    pub(super) failure: Option<TaskError>,
    /// Why a parent of shards must fail, whatever its `after_shards` does.
    pub(super) shard_failure: Option<String>,
    pub(super) in_flight: usize,
    pub(super) waits: BTreeMap<String, NewWait>,
    changes: u64,
}

impl Replay {
    pub(super) fn change(&self, change: impl FnOnce(&mut ReplayState)) {
        let mut state = self.state.lock();
        change(&mut state);
        state.changes += 1;
        drop(state);
        self.changed.notify_waiters();
    }

    /// How long ago the step `name` began.
    pub(super) fn duration_of(&self, name: &str) -> Duration {
        let state = self.state.lock();
        state
            .names
            .get(name)
            .map(Instant::elapsed)
            .unwrap_or_default()
    }

    /// Completes once the run only waits: with its waits, or with the error of a step that failed.
    pub(super) async fn only_waits(&self) -> Result<Vec<NewWait>, TaskError> {
        let mut seen = None;
        loop {
            let changed = self.changed.notified();
            let is_idle = {
                let mut state = self.state.lock();
                let is_idle = state.in_flight == 0 && !state.waits.is_empty();
                if is_idle && seen.replace(state.changes) == Some(state.changes) {
                    let waits = state.waits.values().cloned().collect();
                    return state.failure.take().map_or(Ok(waits), Err);
                }
                is_idle
            };
            match is_idle {
                // A set of futures may yield before it has polled them all, so it gets one more
                // poll in which to begin a step.
                true => tokio::task::yield_now().await,
                false => changed.await,
            }
        }
    }
}
