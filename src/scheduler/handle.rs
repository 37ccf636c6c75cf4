//! A view of a scheduler from outside.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::{
    sync::{mpsc, oneshot},
    time::{sleep, timeout},
};

use crate::{
    Error, Health, Problem,
    health::{CALL_TIMEOUT, LoopHealth, Phase},
    metrics,
    schedule::Defaults,
};

pub(super) type Reply = oneshot::Sender<Result<Vec<ScheduleState>, Error>>;

/// A scheduler's health, and `refresh`. Take it before `run`; it is cheap to clone.
#[derive(Clone, Debug)]
pub struct SchedulerHandle {
    pub(super) status: Arc<SchedulerStatus>,
    refreshes: mpsc::UnboundedSender<Reply>,
}

/// What a scheduler makes of one schedule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ScheduleState {
    /// The schedule's name.
    pub name: String,
    /// `None` if it is paused or invalid, has fired for the last time, or is a fixed delay that
    /// waits for its run to end.
    pub next_fire: Option<DateTime<Utc>>,
    /// Why it is invalid.
    pub error: Option<String>,
}

impl SchedulerHandle {
    pub(super) fn new() -> (Self, mpsc::UnboundedReceiver<Reply>) {
        let (refreshes, receiver) = mpsc::unbounded_channel();
        let status = Arc::new(SchedulerStatus {
            loop_health: LoopHealth::new("scheduler"),
            state: Mutex::default(),
        });
        (Self { status, refreshes }, receiver)
    }

    /// Unhealthy when it is not running, when the store or the source fails or has taken 5
    /// seconds, or when its loop is 5 seconds late. Invalid schedules are warnings.
    pub fn health(&self) -> Health {
        self.status.health()
    }

    pub(crate) fn defaults(&self) -> Defaults {
        self.status.defaults()
    }

    /// Reads the source now, applies every edit, and answers with each schedule's state, by name.
    ///
    /// # Errors
    ///
    /// If the source or the store fails, or the scheduler is not running.
    pub async fn refresh(&self) -> Result<Vec<ScheduleState>, Error> {
        let (reply, answer) = oneshot::channel();
        // If nobody receives it, the reply is dropped, and that is reported below.
        let _ = self.refreshes.send(reply);
        match timeout(CALL_TIMEOUT, answer).await {
            Ok(Ok(states)) => states,
            Ok(Err(_)) => Err(Error::Setup("the scheduler has stopped".to_owned())),
            Err(_) => Err(Error::Timeout(format!(
                "no answer from the scheduler: {}",
                self.health()
            ))),
        }
    }
}

#[derive(Debug)]
pub(super) struct SchedulerStatus {
    pub(super) loop_health: LoopHealth,
    pub(super) state: Mutex<State>,
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) phase: Phase,
    defaults: Defaults,
    invalid: BTreeMap<String, String>,
}

impl SchedulerStatus {
    pub(super) fn start(&self, defaults: Defaults) {
        let mut state = self.state.lock();
        (state.phase, state.defaults) = (Phase::Running, defaults);
        metrics::invalid_schedules().set(0.0);
    }

    pub(super) fn defaults(&self) -> Defaults {
        self.state.lock().defaults
    }

    /// The cache calls this once for each change of a schedule, so that a bad row is logged once.
    pub(super) fn set_invalid(&self, schedule: &str, error: Option<&Error>) {
        let error = error.map(Error::to_string);
        if let Some(error) = &error {
            tracing::error!(schedule, error, "schedule is invalid, and will not fire");
        }
        let invalid = &mut self.state.lock().invalid;
        let earlier = match error {
            Some(error) => invalid.insert(schedule.to_owned(), error),
            None => invalid.remove(schedule),
        };
        if earlier.is_some() != invalid.contains_key(schedule) {
            metrics::invalid_schedules().set(invalid.len() as f64);
        }
    }

    pub(super) async fn log_heartbeats(&self, interval: Duration) -> Infallible {
        loop {
            sleep(interval).await;
            let mut health = self.health();
            let invalid_schedules = std::mem::take(&mut health.warnings).len();
            tracing::info!(
                target: "taskwheel::heartbeat",
                healthy = health.is_healthy(),
                invalid_schedules,
                health = health.to_string(),
                "scheduler is alive"
            );
        }
    }

    fn health(&self) -> Health {
        let state = self.state.lock();
        let mut health = Health::of("scheduler", state.phase, &[&self.loop_health]);
        let warning = |(name, error)| Problem::new(format!("schedule {name:?}"), error);
        health.warnings.extend(state.invalid.iter().map(warning));
        health
    }
}
