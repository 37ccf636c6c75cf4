//! Whether the loops are making progress, and where they are stuck if not.

mod loop_health;

use std::{fmt, time::Duration};

use serde::Serialize;
use tokio::time::Instant;

pub(crate) use self::loop_health::{CALL_TIMEOUT, LoopHealth, STUCK_AFTER};

/// The [`Problem::place`] of the lease loop, and of the warning that a lease was lost.
pub(crate) const LEASE: &str = "lease";

/// The state of a consumer, a scheduler or an intake. It is worked out when asked for, so it is true even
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

    pub(crate) fn of(place: &str, phase: Phase, loops: &[&LoopHealth]) -> Self {
        let now = Instant::now();
        let progress = loops.iter().filter_map(|each| each.last_progress());
        Self {
            problems: match phase {
                Phase::New => vec![Problem::new(place, "it has not started")],
                Phase::Running => loops.iter().filter_map(|each| each.problem(now)).collect(),
                Phase::Stopped => vec![Problem::new(place, "it has stopped")],
            },
            warnings: Vec::new(),
            last_progress: progress.max().map(|at| now.saturating_duration_since(at)),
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
    pub(crate) message: String,
}

impl Problem {
    pub(crate) fn new(place: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            place: place.into(),
            message: message.into(),
        }
    }

    /// The loop (`claim`, `settle`, `lease`, `recover`, `prune`, `scheduler`), or the intake,
    /// task or schedule.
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
