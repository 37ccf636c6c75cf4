//! What a consumer says about each run.

use std::{sync::Arc, time::Duration};

use serde::Serialize;
use tracing::{Level, Span};

use crate::{
    Status, TaskContext, TaskError,
    handler::AnyHandler,
    metrics::{self, Counter, Histogram},
    store::Outcome,
    time::readable,
};

/// A consumer's runs, by how they ended. Each task of a batch counts as a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// The task succeeded.
    pub succeeded: u64,
    /// The attempt failed, and the task will run again.
    pub retried: u64,
    /// The task failed for good.
    pub failed: u64,
    /// The task was cancelled.
    pub cancelled: u64,
    /// The handler asked to run later.
    pub snoozed: u64,
    /// The task was parked, to wait for a sleep, a signal or its children.
    pub parked: u64,
    /// The task was handed back, since its handler was interrupted or its batch was split.
    pub released: u64,
    /// The task was no longer this consumer's, so the run's result was not recorded.
    pub lost: u64,
}

impl Counts {
    /// All the runs.
    pub fn total(&self) -> u64 {
        let Self {
            succeeded,
            retried,
            failed,
            cancelled,
            snoozed,
            parked,
            released,
            lost,
        } = self;
        succeeded + retried + failed + cancelled + snoozed + parked + released + lost
    }

    pub(super) fn add(&mut self, result: RunResult) {
        *match result {
            RunResult::Succeeded => &mut self.succeeded,
            RunResult::Retried => &mut self.retried,
            RunResult::Failed => &mut self.failed,
            RunResult::Cancelled => &mut self.cancelled,
            RunResult::Snoozed => &mut self.snoozed,
            RunResult::Parked => &mut self.parked,
            RunResult::Released => &mut self.released,
            RunResult::Lost => &mut self.lost,
        } += 1;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RunResult {
    Succeeded,
    Retried,
    Failed,
    Cancelled,
    Snoozed,
    Parked,
    Released,
    Lost,
}

impl RunResult {
    /// The results, in the order of their discriminants.
    const ALL: [Self; 8] = [
        Self::Succeeded,
        Self::Retried,
        Self::Failed,
        Self::Cancelled,
        Self::Snoozed,
        Self::Parked,
        Self::Released,
        Self::Lost,
    ];

    fn as_str(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Retried => "retried",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Snoozed => "snoozed",
            Self::Parked => "parked",
            Self::Released => "released",
            Self::Lost => "lost",
        }
    }
}

/// One kind's metrics. They are registered once, so that a run costs no look-up.
pub(super) struct KindMetrics {
    runs: [Counter; RunResult::ALL.len()],
    duration: Histogram,
    wait: Histogram,
    /// Only a kind with a batch handler has these.
    batches: Option<Counter>,
    splits: Option<Counter>,
}

impl KindMetrics {
    pub(super) fn of(handler: &AnyHandler) -> Self {
        let (kind, batching) = (&*handler.kind, handler.batching);
        Self {
            runs: RunResult::ALL.map(|result| metrics::runs(kind, result.as_str())),
            duration: metrics::run_duration(kind),
            wait: metrics::run_wait(kind),
            batches: batching.map(|_| metrics::batches(kind)),
            splits: batching.map(|_| metrics::batch_splits(kind)),
        }
    }

    pub(super) fn count_batch(&self) {
        if let Some(batches) = &self.batches {
            batches.add(1);
        }
    }
}

/// A run that has ended. It is reported when it is settled, since only then is its result known.
pub(super) struct Run {
    pub(super) span: Span,
    /// The time from when the task was due until it started.
    pub(super) waited: Duration,
    pub(super) duration: Duration,
    pub(super) error: Option<Arc<TaskError>>,
    /// Whether the error is a whole batch's, so that the task's next batch must be smaller.
    pub(super) splits: bool,
}

/// The span of a task, or of a batch of several. It has the error level, so that no filter lets an
/// event through without it.
pub(super) fn span(tasks: &[TaskContext]) -> Span {
    let first = &tasks[0];
    let (id, kind, key, attempt) = (first.id().get(), first.kind(), first.key(), first.attempt());
    match tasks.len() {
        1 => tracing::error_span!(parent: None, "task", id, kind, key, attempt),
        size => tracing::error_span!(parent: None, "batch", first_id = id, kind, size),
    }
}

/// Reports a run whose task now has `status`, or was found stale.
pub(super) fn settled(
    kind: &KindMetrics,
    run: &Run,
    outcome: &Outcome,
    status: Option<Status>,
) -> RunResult {
    let result = match (status, outcome) {
        (None, _) => RunResult::Lost,
        (Some(Status::Succeeded), _) => RunResult::Succeeded,
        (Some(Status::Failed), _) => RunResult::Failed,
        (Some(Status::Cancelled), _) => RunResult::Cancelled,
        (_, Outcome::Snoozed { .. }) => RunResult::Snoozed,
        (_, Outcome::Parked { .. }) => RunResult::Parked,
        (_, Outcome::Released) => RunResult::Released,
        _ => RunResult::Retried,
    };
    report(kind, run, result, outcome.delay());
    result
}

/// Reports a run that was dropped with its lease.
pub(super) fn lost(kind: &KindMetrics, run: &Run) {
    report(kind, run, RunResult::Lost, None);
}

fn report(kind: &KindMetrics, run: &Run, result: RunResult, delay: Option<Duration>) {
    kind.runs[result as usize].add(1);
    kind.duration.record(run.duration);
    kind.wait.record(run.waited);

    let error = run.error.as_deref().map(TaskError::message);
    // A committed success stands, whatever the batch then returned.
    let is_split = run.splits && !matches!(result, RunResult::Succeeded | RunResult::Lost);
    if let Some(splits) = kind.splits.as_ref().filter(|_| is_split) {
        splits.add(1);
    }
    macro_rules! event {
        ($level:expr, $error:expr, $delay:expr) => {
            tracing::event!(
                parent: &run.span,
                $level,
                outcome = result.as_str(),
                duration_ms = run.duration.as_micros() as f64 / 1000.0,
                waited_ms = run.waited.as_millis() as u64,
                error = $error,
                next_in = $delay.map(|delay: Duration| tracing::field::display(readable(delay))),
                "run ended"
            )
        };
    }
    match result {
        RunResult::Failed => event!(Level::ERROR, error, None),
        _ if is_split => event!(Level::WARN, error, delay),
        RunResult::Retried => event!(Level::WARN, error, delay),
        RunResult::Lost => event!(Level::WARN, "the task was no longer this consumer's", None),
        RunResult::Snoozed => event!(Level::INFO, None::<&str>, delay),
        _ => event!(Level::INFO, None::<&str>, None),
    }
}
