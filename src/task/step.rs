//! The named, write-once rows in which a workflow is remembered.

use std::{fmt, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Children, stored_json::as_stored};

/// Who fills a [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StepKind {
    /// The handler, with the value of its closure.
    Step,
    /// The clock.
    Sleep,
    /// Anyone who sends the signal, or else the clock.
    Signal,
    /// The end of the last of some children.
    Children,
}

impl StepKind {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::Step, Self::Sleep, Self::Signal, Self::Children];

    /// The word in the `step_kind` column, and in JSON.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Step => "step",
            Self::Sleep => "sleep",
            Self::Signal => "signal",
            Self::Children => "children",
        }
    }
}

impl fmt::Display for StepKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One remembered part of a workflow. A task has at most one for each kind and name.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Who fills it.
    pub kind: StepKind,
    /// Its name.
    pub name: String,
    /// When the work or the wait began; for a signal, when it came.
    pub started_at: DateTime<Utc>,
    /// When it was filled. Only children that have yet to end leave it open.
    pub finished_at: Option<DateTime<Utc>>,
    /// The value of a step or a signal, as JSON text. A signal that timed out has none.
    #[serde(serialize_with = "as_stored")]
    pub value: Option<String>,
    /// The children, for that kind.
    pub children: Option<Children>,
}

impl Step {
    /// An open row with no value. Set the other fields as they are stored.
    pub fn new(kind: StepKind, name: impl Into<String>, started_at: DateTime<Utc>) -> Self {
        Self {
            kind,
            name: name.into(),
            started_at,
            finished_at: None,
            value: None,
            children: None,
        }
    }
}

/// Leaves the value out, so that logging a step is safe.
impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step")
            .field("kind", &self.kind)
            .field("name", &self.name)
            .field("finished_at", &self.finished_at)
            .field("children", &self.children)
            .finish_non_exhaustive()
    }
}

/// A filled [`Step`] on its way into a store.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewStep {
    /// Who filled it.
    pub kind: StepKind,
    /// Its name.
    pub name: String,
    /// Its value, as JSON text.
    pub value: Option<String>,
    /// How long before now it began.
    pub duration: Duration,
}

impl NewStep {
    /// A step that took no time.
    pub fn new(kind: StepKind, name: impl Into<String>, value: Option<String>) -> Self {
        Self {
            kind,
            name: name.into(),
            value,
            duration: Duration::ZERO,
        }
    }

    /// The row, if it is stored at `now`.
    pub fn stored_at(&self, now: DateTime<Utc>) -> Step {
        let duration = chrono::TimeDelta::microseconds(crate::time::micros(self.duration));
        Step {
            finished_at: Some(now),
            value: self.value.clone(),
            ..Step::new(self.kind, &self.name, now - duration)
        }
    }
}

impl fmt::Debug for NewStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NewStep")
            .field("kind", &self.kind)
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
