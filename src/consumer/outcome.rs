//! What the end of a run means for each of its tasks.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock},
    time::Duration,
};

use crate::{
    CancelReason, FailureCause, HandlerSettings, RetryPolicy, TaskContext, TaskError,
    handler::Disposition,
    store::{NewWait, Outcome},
    time::{CENTURY, readable},
};

pub(super) enum Ending {
    Returned(Result<(), TaskError>),
    Parked(Vec<NewWait>),
    TimedOut(Duration),
    GraceOver,
    LeaseLost,
}

/// The result of a whole run, which has waits if it is parked. The tasks of a batch share its error.
pub(super) type SharedResult = Result<Vec<NewWait>, Arc<TaskError>>;

impl Ending {
    /// The run's result, unless its tasks are no longer this consumer's.
    pub(super) fn into_result(self) -> Option<SharedResult> {
        let result = match self {
            Self::LeaseLost => return None,
            Self::Returned(result) => result.map(|()| Vec::new()),
            Self::Parked(waits) => Ok(waits),
            Self::GraceOver => Err(TaskError::interrupted()),
            Self::TimedOut(timeout) => Err(TaskError::new(
                Disposition::Crashed,
                format_args!(
                    "timed out after {}: raise the limit with `HandlerSettings::timeout`, or turn \
                     it off with `no_timeout`",
                    readable(timeout)
                ),
            )
            .with_cause(FailureCause::Timeout)),
        };
        Some(result.map_err(Arc::new))
    }
}

/// If the transaction did commit, the store refuses this error and the success stands.
static NEVER_COMMITTED: LazyLock<Arc<TaskError>> = LazyLock::new(|| {
    let message =
        "the handler returned Ok, but the transaction of `complete_in` was never committed";
    Arc::new(TaskError::new(Disposition::Crashed, message))
});
/// Only batches of several tasks get this error, so it releases them.
static STALE_BATCH: LazyLock<Arc<TaskError>> = LazyLock::new(|| {
    let message = "a task of the batch was no longer this consumer's";
    Arc::new(TaskError::new(Disposition::Fail, message))
});

pub(super) struct Decision {
    pub(super) outcome: Outcome,
    /// The error behind the outcome.
    pub(super) error: Option<Arc<TaskError>>,
    /// Whether a neighbour may have caused the error, so that the task needs a smaller batch.
    pub(super) splits: bool,
}

/// Decides the outcome of one task of a batch of `count`.
pub(super) fn decide(
    result: &SharedResult,
    task: &TaskContext,
    count: usize,
    settings: &HandlerSettings,
) -> Decision {
    let own = task.result();
    let is_shared = count > 1 && own.mark.is_none();
    let error: &Arc<_> = match (&own.mark, result) {
        _ if is_shared && own.is_batch_stale => &STALE_BATCH,
        (Some(error), _) | (None, Err(error)) => error,
        _ if own.completing => &NEVER_COMMITTED,
        (None, Ok(waits)) => {
            return Decision {
                outcome: match waits.is_empty() {
                    true => Outcome::Succeeded { output: own.output },
                    false => Outcome::Parked {
                        waits: waits.clone(),
                    },
                },
                error: None,
                splits: false,
            };
        }
    };
    let outcome = outcome_of(error, task, settings);
    let splits = is_shared && outcome.error().is_some();
    let outcome = match outcome {
        // No task fails for good before it has run alone.
        Outcome::Failed { .. } if splits => match error.delay() {
            Some(delay) => Outcome::Snoozed {
                delay: delay.min(CENTURY),
            },
            None => Outcome::Released,
        },
        Outcome::Retried { error, delay } if splits => Outcome::Retried {
            error: format!("{error} (in a batch of {count})"),
            delay,
        },
        Outcome::Failed { error: message } if error.cause() != FailureCause::Error => {
            Outcome::FailedBy {
                cause: error.cause(),
                error: message,
            }
        }
        outcome => outcome,
    };
    Decision {
        outcome,
        error: Some(Arc::clone(error)),
        splits,
    }
}

fn outcome_of(error: &TaskError, task: &TaskContext, settings: &HandlerSettings) -> Outcome {
    match (error.disposition(), task.cancel_reason()) {
        (Disposition::Fail, _) => Outcome::Failed {
            error: error.to_string(),
        },
        (_, Some(CancelReason::Cancelled)) => Outcome::Cancelled,
        (Disposition::Release, _) | (Disposition::Retry, Some(CancelReason::Shutdown)) => {
            Outcome::Released
        }
        (Disposition::Snooze(delay), _) => Outcome::Snoozed {
            delay: delay.min(CENTURY),
        },
        _ if task.attempt() >= task.max_attempts() => Outcome::Failed {
            error: error.to_string(),
        },
        _ => Outcome::Retried {
            error: error.to_string(),
            delay: error
                .delay()
                .unwrap_or_else(|| backoff(settings, task.attempt()))
                .min(CENTURY),
        },
    }
}

/// A user's policy that panics gives way to the default.
fn backoff(settings: &HandlerSettings, attempt: u32) -> Duration {
    catch_unwind(AssertUnwindSafe(|| settings.retry.delay(attempt)))
        .unwrap_or_else(|_| RetryPolicy::default().delay(attempt))
}
