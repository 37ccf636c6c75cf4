//! The settings of one handler.

use std::time::Duration;

use super::RetryPolicy;
use crate::Retention;

/// A handler's timeout, retries, concurrency and retention. A zero is an error from the consumer's `run`.
///
/// ```
/// use std::time::Duration;
/// use taskwheel::{HandlerSettings, RetryPolicy};
///
/// let settings = HandlerSettings::new()
///     .timeout(Duration::from_secs(30))
///     .max_attempts(5)
///     .retry(RetryPolicy::fixed(Duration::from_secs(60)));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct HandlerSettings {
    pub(crate) timeout: Option<Duration>,
    pub(crate) max_attempts: u32,
    pub(crate) retry: RetryPolicy,
    pub(crate) concurrency: usize,
    pub(crate) retention: Option<Retention>,
}

impl HandlerSettings {
    /// The defaults: a timeout of 10 minutes, 20 attempts, the default [`RetryPolicy`], and the
    /// consumer's concurrency and retention.
    pub fn new() -> Self {
        Self {
            timeout: Some(Duration::from_secs(600)),
            max_attempts: 20,
            retry: RetryPolicy::default(),
            concurrency: usize::MAX,
            retention: None,
        }
    }

    /// Drops a run that takes longer, as a failed attempt.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Lets a run take as long as it likes.
    pub fn no_timeout(mut self) -> Self {
        self.timeout = None;
        self
    }

    /// Fails a task after this many attempts, unless it has a limit of its own.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.max_attempts = attempts;
        self
    }

    /// Sets the waits between attempts.
    pub fn retry(mut self, policy: RetryPolicy) -> Self {
        self.retry = policy;
        self
    }

    /// Runs at most this many at once in each consumer.
    pub fn concurrency(mut self, limit: usize) -> Self {
        self.concurrency = limit;
        self
    }

    /// Keeps this kind's finished tasks for so long, in place of the consumer's whole
    /// [retention](crate::Consumer::retention).
    pub fn retention(mut self, retention: Retention) -> Self {
        self.retention = Some(retention);
        self
    }
}

impl Default for HandlerSettings {
    fn default() -> Self {
        Self::new()
    }
}
