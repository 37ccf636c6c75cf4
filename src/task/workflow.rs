//! What a task waits for, and its place among parents and shards.

use std::{collections::BTreeSet, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Origin, StepKind, TaskId};

/// What a store keeps of a task that waits, spawns or is sharded, beside its [steps](super::Step).
/// A store saves it whole, as JSON for example, and leaves its meaning to the rules.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Workflow {
    /// What its handler waited for when it was last parked. Any one of them wakes it.
    #[serde(skip_serializing_if = "is_default")]
    pub waits: Vec<Wait>,
    /// The tasks that must end before it first runs.
    #[serde(skip_serializing_if = "is_default")]
    pub dependencies: Option<Dependencies>,
    /// Whether it has spawned children.
    #[serde(skip_serializing_if = "is_default")]
    pub has_children: bool,
    /// Whether an operator has retried it, and its children have yet to be retried too.
    #[serde(skip_serializing_if = "is_default")]
    pub is_retrying_children: bool,
    /// How many shards it is the parent of.
    #[serde(skip_serializing_if = "is_default")]
    pub shards: Option<u32>,
    /// The priority of those shards.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) shard_priority: i16,
    /// Which shard it is.
    #[serde(skip_serializing_if = "is_default")]
    pub shard: Option<Shard>,
    /// The fire that made the parent of this shard. Only the parent counts as the schedule's run.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) shard_origin: Option<Origin>,
    /// The serial keys of its ancestors, behind which no child of its own could ever run.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ancestor_lines: Vec<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Workflow {
    /// `workflow`, or that of a plain task.
    pub(crate) fn or_none(workflow: &Option<Box<Self>>) -> &Self {
        static NONE: Workflow = Workflow {
            waits: Vec::new(),
            dependencies: None,
            has_children: false,
            is_retrying_children: false,
            shards: None,
            shard_priority: 0,
            shard: None,
            shard_origin: None,
            ancestor_lines: Vec::new(),
        };
        workflow.as_deref().unwrap_or(&NONE)
    }

    /// The dependencies that it still waits for.
    pub fn unmet_dependencies(&self) -> impl Iterator<Item = TaskId> {
        self.dependencies.iter().flat_map(Dependencies::unmet)
    }
}

/// A [step](super::Step) that a task waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wait {
    /// The step's kind.
    pub kind: StepKind,
    /// Its name.
    pub name: String,
    /// When the task first waited for it.
    pub since: DateTime<Utc>,
    /// When a sleep ends, or a signal times out.
    pub until: Option<DateTime<Utc>>,
}

/// A [`Wait`] as a handler asks for it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewWait {
    /// The step's kind.
    pub kind: StepKind,
    /// Its name.
    pub name: String,
    /// How long a sleep or a signal may last, from when the task first waits for it.
    pub timeout: Option<Duration>,
}

impl NewWait {
    /// A wait for the step `name`.
    pub fn new(kind: StepKind, name: impl Into<String>, timeout: Option<Duration>) -> Self {
        let name = name.into();
        Self {
            kind,
            name,
            timeout,
        }
    }
}

/// The tasks that must end before another first runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Dependencies {
    /// Those that must succeed.
    pub after: BTreeSet<TaskId>,
    /// Those that may end in any way.
    pub after_finished: BTreeSet<TaskId>,
    /// Those of both that are seen to have done so.
    pub met: BTreeSet<TaskId>,
    /// The task's own due time, which holds once all are met.
    pub due: DateTime<Utc>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) retried: Option<Retried>,
}

/// An operator's retry of a dependent, after which it waits for targets that had failed already.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Retried {
    pub(crate) at: DateTime<Utc>,
    /// The targets that have been seen in no other state since.
    pub(crate) excused: BTreeSet<TaskId>,
}

impl Dependencies {
    /// All of them, in the order of their ids.
    pub fn all(&self) -> impl Iterator<Item = TaskId> {
        self.after.union(&self.after_finished).copied()
    }

    fn unmet(&self) -> impl Iterator<Item = TaskId> {
        self.all().filter(|id| !self.met.contains(id))
    }
}

/// Which part of a sharded task a run must do.
///
/// ```
/// use taskwheel::prelude::*;
///
/// let report = handler_fn("report", |task: Task<()>| async move {
///     let shard = task.shard();
///     println!("SELECT … WHERE account_id % {} = {}", shard.count, shard.index);
///     Ok(())
/// });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shard {
    /// Its number, from 0.
    pub index: u32,
    /// How many shards there are.
    pub count: u32,
}
