//! How a handler says that it did not succeed.

use std::{any::Any, fmt, iter, time::Duration};

use crate::{
    BoxError, FailureCause,
    error::panic_message,
    task::{
        json::DecodeError,
        limits::{ERROR_BYTES, cut},
    },
};

/// Why a run did not succeed, and what should happen next.
///
/// `?` makes a retryable one from any error or string. Its message and those of its sources are
/// stored on the task, cut at 8 KiB.
///
/// ```
/// use std::time::Duration;
/// use taskwheel::TaskError;
///
/// fn check(status: u16) -> Result<(), TaskError> {
///     match status {
///         200 => Ok(()),
///         404 => Err(TaskError::permanent("no such account")),
///         429 => Err(TaskError::snooze(Duration::from_secs(30))),
///         _ => Err(format!("the bank answered {status}"))?,
///     }
/// }
/// assert!(check(404).unwrap_err().is_permanent());
/// ```
#[must_use = "it does nothing unless the handler returns it"]
pub struct TaskError(Box<Details>);

struct Details {
    disposition: Disposition,
    /// What a failure hook is told, if this error ends the task.
    cause: FailureCause,
    message: String,
    source: Option<BoxError>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Disposition {
    Retry,
    RetryAfter(Duration),
    /// A retry that counts as the handler's own fault even during a shutdown.
    Crashed,
    Fail,
    Snooze(Duration),
    Release,
}

impl TaskError {
    /// Fails the task now, however many attempts are left.
    pub fn permanent(error: impl Into<BoxError>) -> Self {
        Self::caused_by(Disposition::Fail, error.into())
    }

    /// Uses an attempt, and retries after `delay` in place of the retry policy's.
    pub fn retry_after(delay: Duration, error: impl Into<BoxError>) -> Self {
        Self::caused_by(Disposition::RetryAfter(delay), error.into())
    }

    /// Runs the task again after `delay`, and uses no attempt.
    pub fn snooze(delay: Duration) -> Self {
        Self::new(Disposition::Snooze(delay), "snoozed")
    }

    /// Hands the task back, and uses no attempt: the answer to a request to stop.
    pub fn interrupted() -> Self {
        Self::new(Disposition::Release, "interrupted")
    }

    /// Whether it fails the task for good.
    pub fn is_permanent(&self) -> bool {
        self.0.disposition == Disposition::Fail
    }

    /// Whether it is [`interrupted`](Self::interrupted).
    pub fn is_interrupted(&self) -> bool {
        self.0.disposition == Disposition::Release
    }

    /// Whether it is a [`snooze`](Self::snooze).
    pub fn is_snooze(&self) -> bool {
        matches!(self.0.disposition, Disposition::Snooze(_))
    }

    /// The delay of a [`snooze`](Self::snooze) or a [`retry_after`](Self::retry_after).
    pub fn delay(&self) -> Option<Duration> {
        match self.0.disposition {
            Disposition::RetryAfter(delay) | Disposition::Snooze(delay) => Some(delay),
            _ => None,
        }
    }

    /// The error that it was made from.
    pub fn source(&self) -> Option<&(dyn std::error::Error + Send + Sync + 'static)> {
        self.0.source.as_deref()
    }

    pub(crate) fn new(disposition: Disposition, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            disposition,
            cause: FailureCause::Error,
            message: cut(message, ERROR_BYTES),
            source: None,
        }))
    }

    pub(crate) fn panicked(panic: &(dyn Any + Send)) -> Self {
        Self::new(
            Disposition::Crashed,
            format_args!("panicked: {}", panic_message(panic)),
        )
        .with_cause(FailureCause::Panic)
    }

    pub(super) fn undecodable(error: &DecodeError) -> Self {
        let disposition = match error {
            DecodeError::Syntax(_) => Disposition::Fail,
            // In a rolling deploy, a consumer with newer code may get the next attempt.
            DecodeError::Mismatch(_) => Disposition::Retry,
        };
        Self::new(
            disposition,
            format_args!("cannot decode the payload: {error}"),
        )
        .with_cause(FailureCause::BadPayload)
    }

    /// A copy of all but the source, which cannot be cloned.
    pub(super) fn without_source(&self) -> Self {
        Self::new(self.0.disposition, &self.0.message).with_cause(self.0.cause)
    }

    pub(crate) fn with_cause(mut self, cause: FailureCause) -> Self {
        self.0.cause = cause;
        self
    }

    pub(crate) fn cause(&self) -> FailureCause {
        self.0.cause
    }

    pub(crate) fn disposition(&self) -> Disposition {
        self.0.disposition
    }

    pub(crate) fn message(&self) -> &str {
        &self.0.message
    }

    fn caused_by(disposition: Disposition, error: BoxError) -> Self {
        let mut failure = Self::new(disposition, chain(&*error));
        failure.0.source = Some(error);
        failure
    }
}

/// An error and its sources, without those that the one before already quotes.
fn chain(error: &(dyn std::error::Error + 'static)) -> String {
    const MAX_SOURCES: usize = 64;
    let mut text = cut(error, ERROR_BYTES);
    for source in iter::successors(error.source(), |error| error.source()).take(MAX_SOURCES) {
        let cause = cut(source, ERROR_BYTES);
        if !text.ends_with(&cause) {
            text = cut(format_args!("{text}: {cause}"), ERROR_BYTES);
        }
    }
    text
}

impl<E: Into<BoxError>> From<E> for TaskError {
    fn from(error: E) -> Self {
        Self::caused_by(Disposition::Retry, error.into())
    }
}

impl fmt::Display for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TaskError")
            .field(&self.0.disposition)
            .field(&self.0.message)
            .finish()
    }
}
