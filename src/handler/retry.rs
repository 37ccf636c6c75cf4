//! How long to wait after a failed attempt.

use std::{fmt, sync::Arc, time::Duration};

use crate::time::{CENTURY, jittered};

/// How long to wait after a failed attempt. The default is
/// [`exponential`](Self::exponential) from 1 second, capped at 1 hour.
///
/// ```
/// use std::time::Duration;
/// use taskwheel::RetryPolicy;
///
/// let linear = RetryPolicy::from_fn(|attempt| Duration::from_secs(10) * attempt);
/// assert_eq!(linear.delay(3), Duration::from_secs(30));
/// ```
#[derive(Clone)]
pub struct RetryPolicy(Arc<dyn Fn(u32) -> Duration + Send + Sync>);

impl RetryPolicy {
    /// Waits `first`, then twice as long each time, up to `cap`. Jitter shortens each wait by up
    /// to a quarter, so that tasks which failed together do not retry together.
    pub fn exponential(first: Duration, cap: Duration) -> Self {
        Self::from_fn(move |attempt| {
            let doubled = first.as_secs_f64() * f64::from(attempt.clamp(1, 128) - 1).exp2();
            jittered(Duration::try_from_secs_f64(doubled).unwrap_or(cap).min(cap))
        })
    }

    /// Always waits exactly `delay`.
    pub fn fixed(delay: Duration) -> Self {
        Self::from_fn(move |_| delay)
    }

    /// Asks `delay`, with the number of the attempt that failed, from 1.
    pub fn from_fn(delay: impl Fn(u32) -> Duration + Send + Sync + 'static) -> Self {
        Self(Arc::new(delay))
    }

    /// The wait after `attempt` failed: at most 100 years.
    pub fn delay(&self, attempt: u32) -> Duration {
        (self.0)(attempt).min(CENTURY)
    }
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self::exponential(Duration::from_secs(1), Duration::from_secs(3600))
    }
}

impl fmt::Debug for RetryPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RetryPolicy").finish_non_exhaustive()
    }
}
