//! The health of one loop: what it waits for, and whether it fails.

use std::{panic::AssertUnwindSafe, sync::OnceLock, time::Duration};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout};

use super::Problem;
use crate::{
    Error,
    error::panic_message,
    metrics::{self, Counter, Gauge},
    on_drop::OnDrop,
    task::limits::cut,
    time::{after, readable},
};

/// How late a loop may be before it counts as stuck.
pub(crate) const STUCK_AFTER: Duration = Duration::from_secs(5);
/// The longest that a loop waits for a store or a source.
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// How often, at most, one loop logs a failure.
const FAILURE_LOG_INTERVAL: Duration = Duration::from_secs(30);

/// What one loop is waiting for, and whether its last round failed.
#[derive(Debug)]
pub(crate) struct LoopHealth {
    place: &'static str,
    state: Mutex<LoopState>,
    /// The metrics of its errors and of its last progress. Its first round registers them.
    meters: OnceLock<(Counter, Gauge)>,
}

#[derive(Debug, Default)]
struct LoopState {
    /// What the loop awaits, and from when that wait counts as lateness.
    awaiting: Option<(Awaited, Instant)>,
    last_call: &'static str,
    failure: Option<Failure>,
    /// When a failure was last logged. This outlasts the failure, so that a store which fails on
    /// and off does not flood the log.
    logged_at: Option<Instant>,
    progress: Option<Instant>,
}

#[derive(Clone, Copy, Debug)]
enum Awaited {
    Call,
    Timer,
}

#[derive(Debug)]
struct Failure {
    message: String,
    since: Instant,
}

impl LoopHealth {
    pub(crate) fn new(place: &'static str) -> Self {
        Self {
            place,
            state: Mutex::default(),
            meters: OnceLock::new(),
        }
    }

    /// Runs a round that is one call: [`watch`](Self::watch), then [`record`](Self::record).
    pub(crate) async fn call<T>(
        &self,
        to: &'static str,
        limit: Duration,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let result = self.watch(to, limit, call).await;
        self.record(result.as_ref().err());
        result
    }

    /// Awaits a store or a source, which may hang or panic and must not take the loop with it.
    pub(crate) async fn watch<T>(
        &self,
        to: &'static str,
        limit: Duration,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        self.state.lock().last_call = to;
        let _waiting = self.awaiting(Awaited::Call, Instant::now());
        let result = match timeout(limit, AssertUnwindSafe(call).catch_unwind()).await {
            Ok(Ok(result)) => result,
            Ok(Err(panic)) => Err(Error::store(format!("panic: {}", panic_message(&*panic)))),
            Err(_) => Err(Error::Timeout(format!("no answer in {}", readable(limit)))),
        };
        // A store that answers at once would otherwise let one loop starve the others.
        tokio::task::yield_now().await;
        result
    }

    /// Ends a round. A failure is logged when it starts, now and then, and when it ends.
    pub(crate) fn record(&self, error: Option<&Error>) {
        let (now, place) = (Instant::now(), self.place);
        let register = || (metrics::store_errors(place), metrics::last_progress(place));
        let (errors, last_progress) = self.meters.get_or_init(register);
        match error {
            Some(_) => errors.add(1),
            None => last_progress.set_to_now(),
        }
        let mut state = self.state.lock();
        let earlier = state.failure.take();
        let Some(error) = error else {
            state.progress = Some(now);
            let logged = earlier.filter(|failure| state.logged_at >= Some(failure.since));
            drop(state);
            if let Some(Failure { since, .. }) = logged {
                tracing::info!(place, after = %readable(now - since), "working again");
            }
            return;
        };
        let message = cut(format_args!("cannot {}: {error}", state.last_call), 2 << 10);
        let since = earlier.as_ref().map_or(now, |failure| failure.since);
        let logged = state
            .logged_at
            .filter(|&at| now - at < FAILURE_LOG_INTERVAL);
        state.logged_at = logged.or(Some(now));
        state.failure = Some(Failure {
            message: message.clone(),
            since,
        });
        drop(state);
        if logged.is_none() {
            tracing::error!(place, error = message, "failing, and will retry");
        }
    }

    /// Clears the failure of a call that the loop no longer needs to make.
    pub(crate) fn forget_failure(&self) {
        self.state.lock().failure = None;
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.state.lock().failure.is_some()
    }

    pub(crate) async fn sleep(&self, wait: Duration) {
        self.sleep_until(after(Instant::now(), wait)).await;
    }

    /// Sleeps, in a way that shows if nothing wakes the loop.
    pub(crate) async fn sleep_until(&self, wake: Instant) {
        let _waiting = self.awaiting(Awaited::Timer, wake);
        sleep_until(wake).await;
    }

    fn awaiting(&self, awaited: Awaited, from: Instant) -> OnDrop<impl FnMut()> {
        self.state.lock().awaiting = Some((awaited, from));
        OnDrop(|| self.state.lock().awaiting = None)
    }

    /// When the loop last finished a round.
    pub(super) fn last_progress(&self) -> Option<Instant> {
        self.state.lock().progress
    }

    pub(super) fn problem(&self, now: Instant) -> Option<Problem> {
        let state = self.state.lock();
        let age = |since| readable(now.saturating_duration_since(since));
        let message = match (
            state.awaiting.filter(|&(_, from)| now > from + STUCK_AFTER),
            &state.failure,
        ) {
            (Some((Awaited::Timer, from)), _) => format!(
                "it should have woken {} ago: something blocks the runtime's threads",
                age(from)
            ),
            (_, Some(failure)) => format!("{} (for {})", failure.message, age(failure.since)),
            (Some((Awaited::Call, from)), None) => {
                format!(
                    "it has been trying to {} for {}",
                    state.last_call,
                    age(from)
                )
            }
            (None, None) => return None,
        };
        Some(Problem::new(self.place, message))
    }
}
