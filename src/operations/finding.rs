//! One thing that looks wrong, and the troubles that there are.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{TaskFilter, TaskId};

/// One thing that looks wrong. It prints as its message and its advice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Which trouble it is.
    pub trouble: Trouble,
    /// What was seen.
    pub message: String,
    /// What to do.
    pub advice: String,
    /// The kind that it is about.
    pub kind: Option<String>,
    /// A task that shows it.
    pub task: Option<TaskId>,
    /// The schedule that it is about.
    pub schedule: Option<String>,
    /// The serial key whose line it is about.
    pub serial_key: Option<String>,
    /// The partition that it is about.
    pub partition: Option<String>,
    /// For a kind that is [failing](Trouble::Failing), its commonest errors, the commonest first.
    pub errors: Vec<ErrorGroup>,
}

impl Finding {
    pub(super) fn new(trouble: Trouble, message: String, advice: impl Into<String>) -> Self {
        Self {
            trouble,
            message,
            advice: advice.into(),
            kind: None,
            task: None,
            schedule: None,
            serial_key: None,
            partition: None,
            errors: Vec::new(),
        }
    }

    pub(super) fn task(mut self, id: TaskId) -> Self {
        self.task = Some(id);
        self
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.trouble, self.message)?;
        if let Some(commonest) = self.errors.first() {
            write!(f, ", most often with {:?}", commonest.error)?;
        }
        write!(f, ". {}", self.advice)
    }
}

/// The troubles that a [`Diagnosis`](super::Diagnosis) detects. Each prints as a heading for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trouble {
    /// Tasks are due, and their kind or partition is paused, or no live consumer handles them. Or
    /// none handles a schedule's kind.
    NotConsumed,
    /// A process lives, but does no work.
    Stuck,
    /// A task is processing for too long, or with no consumer.
    StaysProcessing,
    /// Consumers are working and falling behind, or a serial key's line is held up.
    Backlog,
    /// A lease expired under a task, and it was started again.
    RanTwice,
    /// A schedule has a mistake, and does not fire.
    InvalidSchedule,
    /// Tasks of a kind have failed for good in the last hour, or wait to retry.
    Failing,
    /// A failed task holds up the tasks behind it under its serial key.
    HeldLine,
    /// The database refuses to change a task, so the store passes over it.
    SetAside,
    /// A task waits for a child or a dependency whose kind has no live consumer.
    StrandedWait,
    /// A valid schedule does not fire: no live scheduler reads it, it has fired ahead of the
    /// store's clock, or the store refuses its fire.
    NotFiring,
    /// The latest runs of a schedule all failed.
    FailingSchedule,
    /// A schedule is making up missed instants, and is far behind.
    CatchingUp,
    /// The schedulers that read a schedule have different default zones or dialects.
    DefaultsDiffer,
    /// A consumer runs a release that was made for an older version of the store's schema.
    OlderRelease,
}

impl Trouble {
    /// Its place in a diagnosis, where causes come before the troubles that they lead to.
    pub(super) fn rank(self) -> (u8, Self) {
        match self {
            Self::Failing | Self::HeldLine | Self::SetAside => (0, self),
            Self::NotConsumed | Self::StrandedWait => (1, self),
            _ => (2, self),
        }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Failing => "A kind is failing",
            Self::HeldLine => "A line is held",
            Self::SetAside => "A task is set aside",
            Self::NotConsumed => "Nothing is consumed",
            Self::StrandedWait => "A wait cannot end",
            Self::Stuck => "A process is stuck",
            Self::StaysProcessing => "A task stays in processing",
            Self::Backlog => "The backlog grows",
            Self::RanTwice => "A task may have run twice",
            Self::InvalidSchedule => "A schedule is invalid",
            Self::NotFiring => "A schedule does not fire",
            Self::FailingSchedule => "A schedule keeps failing",
            Self::CatchingUp => "A schedule is catching up",
            Self::DefaultsDiffer => "Schedulers differ on their defaults",
            Self::OlderRelease => "An older release is running",
        })
    }
}

/// Tasks of one kind that failed with the same error. In JSON, its fields but the count are the
/// conditions that find them in the API and the command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ErrorGroup {
    /// The first words of the error, with `*` where they differ between tasks.
    #[serde(rename = "error_group")]
    pub error: String,
    /// `failed`, `retrying`, or `due,processing` for those whose wait to retry is over.
    #[doc(hidden)]
    pub status: &'static str,
    /// For failed tasks, the time from which they were counted.
    pub finished_since: Option<DateTime<Utc>>,
    /// How many there are.
    pub count: u64,
    /// Whether there may be more, because too many tasks have failed to read them all.
    pub is_partial: bool,
    /// Picks out these tasks, to list, retry or delete.
    #[serde(skip)]
    pub filter: TaskFilter,
}
