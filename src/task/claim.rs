//! A task in a worker's hands, and the proof of it.

use std::fmt;

use chrono::{DateTime, Utc};

use super::{Metadata, NewStep, Origin, TaskId, Token, Workflow};

/// From this many recoveries on, a task is a suspect: a consumer holds at most one.
const SUSPECT_RECOVERIES: u32 = 2;
/// A lease that expires under a task with this many recoveries fails it.
pub(crate) const MAX_RECOVERIES: u32 = 5;

/// The proof that a worker owns a task. It goes stale when the task is settled or recovered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Claim {
    /// The task.
    pub id: TaskId,
    /// The token under which it was claimed.
    pub token: Token,
}

impl Claim {
    /// The claim on task `id` under `token`.
    pub const fn new(id: TaskId, token: Token) -> Self {
        Self { id, token }
    }
}

/// What `complete_in` takes: a running [`Task`](crate::Task), its context, or a bare [`Claim`].
pub trait AsClaim {
    /// The claim that guards the write.
    fn claim(&self) -> Claim;

    /// Called before `complete_in` writes, after which only its commit makes the task a success.
    /// Answers with the output to store, as JSON text.
    fn begin_completion(&self) -> Option<String> {
        None
    }

    /// Refuses `complete_in` for a task that must fail.
    #[doc(hidden)]
    fn check_completion(&self) -> Result<(), crate::Error> {
        Ok(())
    }

    /// Whether other tasks could wait for its end when it was claimed, as under a serial key. Only a
    /// consumer's task knows, and that spares `complete_in` a statement.
    #[doc(hidden)]
    fn has_followers(&self) -> Option<bool> {
        None
    }

    /// Called before `step_in` writes, after which only its commit fills the step.
    #[doc(hidden)]
    fn begin_step(&self, step: NewStep) -> Result<NewStep, crate::Error> {
        Ok(step)
    }

    /// Called when `complete_all_in` has found one of its claims stale, and completed none.
    #[doc(hidden)]
    fn note_stale_batch(&self) {}
}

impl AsClaim for Claim {
    fn claim(&self) -> Claim {
        *self
    }
}

/// What `complete_all_in` takes: a running [`TaskBatch`](crate::TaskBatch), or bare [`Claim`]s.
/// It is not for other types to implement.
pub trait AsClaims {
    #[doc(hidden)]
    type Item: AsClaim + Send + 'static;

    #[doc(hidden)]
    fn claims(&self) -> Vec<Self::Item>;
}

impl AsClaims for [Claim] {
    type Item = Claim;

    fn claims(&self) -> Vec<Claim> {
        self.to_vec()
    }
}

/// What a store hands to a consumer about a task that it claimed.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClaimedTask {
    /// The task's id.
    pub id: TaskId,
    /// Its key.
    pub key: Option<String>,
    /// The stored text, which plain SQL may have left as invalid JSON.
    pub payload: String,
    /// When it was enqueued.
    pub created_at: DateTime<Utc>,
    /// When it fell due.
    pub run_at: DateTime<Utc>,
    /// From when no run may start.
    pub expires_at: Option<DateTime<Utc>>,
    /// The attempts used before this claim.
    pub attempts: u32,
    /// Its own limit on attempts.
    pub max_attempts: Option<u32>,
    /// How often a lease has expired under it.
    pub recoveries: u32,
    /// Its partition.
    pub partition: Option<String>,
    /// The line that it heads.
    pub serial_key: Option<String>,
    /// Its metadata.
    pub metadata: Metadata,
    /// The progress that an earlier run saved, as JSON text.
    pub checkpoint: Option<String>,
    /// The fire that made it.
    pub origin: Option<Origin>,
    /// What it last waited for, and its place among shards.
    pub workflow: Option<Box<Workflow>>,
    /// Whether it is known to have a parent or a dependent.
    pub(crate) is_awaited: bool,
}

impl ClaimedTask {
    /// From this many recoveries on, a task is a [suspect](Self::is_suspect).
    pub const SUSPECT_RECOVERIES: u32 = SUSPECT_RECOVERIES;

    /// A task with no history, which was enqueued when it fell due. Set the other fields as they
    /// are stored.
    pub fn new(id: TaskId, payload: impl Into<String>, run_at: DateTime<Utc>) -> Self {
        Self {
            id,
            key: None,
            payload: payload.into(),
            created_at: run_at,
            run_at,
            expires_at: None,
            attempts: 0,
            max_attempts: None,
            recoveries: 0,
            partition: None,
            serial_key: None,
            metadata: Metadata::new(),
            checkpoint: None,
            origin: None,
            workflow: None,
            is_awaited: false,
        }
    }

    /// Whether it has been recovered twice, and so may be what kills its process.
    pub fn is_suspect(&self) -> bool {
        self.recoveries >= SUSPECT_RECOVERIES
    }

    /// Whether it is the parent of shards, which does no work of its own.
    pub(crate) fn has_shards(&self) -> bool {
        Workflow::or_none(&self.workflow).shards.is_some()
    }

    /// What it weighs against a claim's byte limit: its payload and its checkpoint.
    pub fn bytes(&self) -> usize {
        self.payload.len() + self.checkpoint.as_ref().map_or(0, String::len)
    }
}

impl fmt::Debug for ClaimedTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClaimedTask")
            .field("id", &self.id)
            .field("key", &self.key)
            .field("attempts", &self.attempts)
            .field("recoveries", &self.recoveries)
            .finish_non_exhaustive()
    }
}
