//! What the end of a run means for its task.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use crate::{
    CancelReason, HandlerSettings, RetryPolicy, TaskContext, TaskError,
    handler::Disposition,
    store::Outcome,
    time::{CENTURY, readable},
};

pub(super) enum Ending {
    Returned(Result<(), TaskError>),
    TimedOut(Duration),
    GraceOver,
    LeaseLost,
}

/// Returns the outcome to settle, if the task is still this consumer's, and the error behind it.
pub(super) fn decide(
    ending: Ending,
    task: &TaskContext,
    settings: &HandlerSettings,
) -> (Option<Outcome>, Option<TaskError>) {
    let error = match ending {
        Ending::LeaseLost => return (None, None),
        Ending::Returned(Ok(())) => match task.ending() {
            (output, false) => return (Some(Outcome::Succeeded { output }), None),
            // If the transaction did commit, the store refuses this and the success stands.
            (_, true) => TaskError::new(
                Disposition::Crashed,
                "the handler returned Ok, but the transaction of `complete_in` was never committed",
            ),
        },
        Ending::Returned(Err(error)) => error,
        Ending::GraceOver => TaskError::interrupted(),
        Ending::TimedOut(timeout) => TaskError::new(
            Disposition::Crashed,
            format_args!(
                "timed out after {}: raise the limit with `HandlerSettings::timeout`, or turn it \
                 off with `no_timeout`",
                readable(timeout)
            ),
        ),
    };
    (Some(outcome_of(&error, task, settings)), Some(error))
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
