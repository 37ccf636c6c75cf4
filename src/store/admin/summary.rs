//! What a list shows of a task.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{
    KeyPolicy, Origin, Progress, Status, TaskId, TaskRecord, store::LeaseId, task::limits::cut,
    time::as_null_if_never,
};

/// What a list shows of a task. The fields are those of [`TaskRecord`], with long text cut.
///
/// It is a type of its own so that a cut payload cannot be taken for the whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TaskSummary {
    /// Its id.
    pub id: TaskId,
    /// Names the handler.
    pub kind: String,
    /// Unique within the kind.
    pub key: Option<String>,
    /// The key policy with which it was last enqueued.
    pub policy: Option<KeyPolicy>,
    /// Where it is in its life.
    pub status: Status,
    /// The tenant whose turns it takes.
    pub partition: Option<String>,
    /// Higher goes first.
    pub priority: i16,
    /// When it is, or last was, due. In JSON it is `null` if that is never.
    #[serde(serialize_with = "as_null_if_never")]
    pub run_at: DateTime<Utc>,
    /// When it was enqueued.
    pub created_at: DateTime<Utc>,
    /// When it was last claimed.
    pub started_at: Option<DateTime<Utc>>,
    /// When it succeeded, failed or was cancelled.
    pub finished_at: Option<DateTime<Utc>>,
    /// The attempts used.
    pub attempts: u32,
    /// Its own limit on attempts.
    pub max_attempts: Option<u32>,
    /// How often a lease has expired under it, since its checkpoint last changed.
    pub recoveries: u32,
    /// The first 1 KiB of the latest failure.
    pub last_error: Option<String>,
    /// The consumer that last claimed it.
    pub consumer: Option<String>,
    /// The lease that it lives under while it is processing.
    #[serde(skip)]
    pub lease: Option<LeaseId>,
    /// Whether it was cancelled while processing, and its handler has yet to stop.
    pub cancel_requested: bool,
    /// The line in which it waits for its turn.
    pub serial_key: Option<String>,
    /// Whether it waits for another task, such as the one ahead of it under its serial key.
    pub blocked: bool,
    /// Whether it has failed, and holds up the tasks behind it under its serial key.
    pub holds_line: bool,
    /// How far its run has come, while it is processing and if its handler says.
    pub progress: Option<Progress>,
    /// The fire that made it.
    pub origin: Option<Origin>,
    /// The task that spawned it.
    pub parent: Option<TaskId>,
    /// Since when it is parked, if it is pending. See [`is_parked`](Self::is_parked).
    pub parked_at: Option<DateTime<Utc>>,
    /// Whether a run of it has filled a step or been parked.
    #[serde(skip)]
    pub has_steps: bool,
    /// Whether another task is known to depend on it.
    #[serde(skip)]
    pub has_dependents: bool,
    /// The first 200 bytes of its payload's text, ending in `…` if there is more.
    pub payload_preview: String,
}

impl TaskSummary {
    pub(crate) const PREVIEW_BYTES: usize = 200;
    pub(crate) const ERROR_BYTES: usize = 1 << 10;

    /// As [`TaskRecord::is_parked`].
    pub fn is_parked(&self, now: DateTime<Utc>) -> bool {
        self.status == Status::Pending && self.parked_at.is_some() && self.run_at > now
    }

    /// The key that a search finds it by: its [`key`](Self::key), or that of its policy.
    pub fn any_key(&self) -> Option<&str> {
        let of_policy = self.policy.as_ref().map(|policy| &*policy.key);
        self.key.as_deref().or(of_policy)
    }
}

impl From<&TaskRecord> for TaskSummary {
    fn from(task: &TaskRecord) -> Self {
        let error = task.last_error.as_ref();
        Self {
            id: task.id,
            kind: task.kind.clone(),
            key: task.key.clone(),
            policy: task.policy.clone(),
            status: task.status,
            partition: task.partition.clone(),
            priority: task.priority,
            run_at: task.run_at,
            created_at: task.created_at,
            started_at: task.started_at,
            finished_at: task.finished_at,
            attempts: task.attempts,
            max_attempts: task.max_attempts,
            recoveries: task.recoveries,
            last_error: error.map(|error| cut(error, Self::ERROR_BYTES)),
            consumer: task.consumer.clone(),
            lease: task.lease,
            cancel_requested: task.cancel_requested,
            serial_key: task.serial_key.clone(),
            blocked: task.blocked,
            holds_line: task.holds_line,
            progress: task.progress,
            origin: task.origin.clone(),
            parent: task.parent,
            parked_at: task.parked_at.filter(|_| task.status == Status::Pending),
            has_steps: task.has_steps,
            has_dependents: task.has_dependents,
            payload_preview: cut(&task.payload, Self::PREVIEW_BYTES),
        }
    }
}
