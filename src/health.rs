//! Whether the loops are making progress, and where they are stuck if not.

use std::{fmt, panic::AssertUnwindSafe, sync::OnceLock, time::Duration};

use futures::FutureExt;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::{Instant, sleep_until, timeout};

use crate::{
    Error,
    error::panic_message,
    metrics::{self, Counter, Gauge},
    task::limits::cut,
    time::{after, readable},
};

/// How late a loop may be before it counts as stuck.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);
/// The longest that a loop waits for a store or a source.
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// How often, at most, one loop logs a failure.
const REMINDER: Duration = Duration::from_secs(30);

/// The state of a consumer or a scheduler. It is worked out when asked for, so it is true even
/// when the loops have stopped dead.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Health {
    pub(crate) problems: Vec<Problem>,
    pub(crate) warnings: Vec<Problem>,
    #[serde(skip)]
    last_progress: Option<Duration>,
}

impl Health {
    /// Whether it is running, and none of its loops is failing or stuck.
    pub fn is_healthy(&self) -> bool {
        self.problems.is_empty()
    }

    /// What makes it unhealthy.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// What needs a person but not a restart: invalid schedules, or a lease lost lately.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    /// How long ago one of its loops last finished a round; `None` before the first.
    pub fn last_progress(&self) -> Option<Duration> {
        self.last_progress
    }

    /// The health of two parts as one, which has made progress no later than the slower.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.problems.extend(other.problems);
        self.warnings.extend(other.warnings);
        self.last_progress = self.last_progress.max(other.last_progress);
        self
    }

    pub(crate) fn of(place: &str, phase: Phase, pulses: &[&Pulse]) -> Self {
        let now = Instant::now();
        let beats = pulses
            .iter()
            .filter_map(|pulse| pulse.state.lock().progress);
        Self {
            problems: match phase {
                Phase::New => vec![Problem::new(place, "it has not started")],
                Phase::Running => pulses
                    .iter()
                    .filter_map(|pulse| pulse.problem(now))
                    .collect(),
                Phase::Stopped => vec![Problem::new(place, "it has stopped")],
            },
            warnings: Vec::new(),
            last_progress: beats.max().map(|beat| now.saturating_duration_since(beat)),
        }
    }
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_healthy() {
            "healthy"
        } else {
            "unhealthy"
        })?;
        let mut problems = self.problems.iter().chain(&self.warnings);
        problems.try_for_each(|problem| write!(f, "; {problem}"))
    }
}

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    place: String,
    message: String,
}

impl Problem {
    pub(crate) fn new(place: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            place: place.into(),
            message: message.into(),
        }
    }

    /// The loop (`claim`, `settle`, `lease`, `recover`, `prune`, `scheduler`), task or schedule.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// What is wrong there.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    New,
    Running,
    Stopped,
}

/// Runs `f` when dropped, so that it also runs when a future is.
pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// What one loop is waiting for, and whether its last round failed.
#[derive(Debug)]
pub(crate) struct Pulse {
    place: &'static str,
    state: Mutex<PulseState>,
    /// Its errors and its last progress, registered at its first round.
    meters: OnceLock<(Counter, Gauge)>,
}

#[derive(Debug, Default)]
struct PulseState {
    /// What it awaits, and from when that wait counts as lateness.
    awaiting: Option<(Awaited, Instant)>,
    last_call: &'static str,
    failure: Option<Failure>,
    /// Outlasts the failure, so that a store which fails on and off does not flood the log.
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

impl Pulse {
    pub(crate) fn new(place: &'static str) -> Self {
        Self {
            place,
            state: Mutex::default(),
            meters: OnceLock::new(),
        }
    }

    /// A round that is one call: [`watch`](Self::watch), then [`record`](Self::record).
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
        let logged = state.logged_at.filter(|&at| now - at < REMINDER);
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

    /// For a loop that no longer needs the call that failed.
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

    fn problem(&self, now: Instant) -> Option<Problem> {
        let state = self.state.lock();
        let age = |since| readable(now.saturating_duration_since(since));
        let message = match (
            state.awaiting.filter(|&(_, from)| now > from + PATIENCE),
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
