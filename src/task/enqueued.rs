//! The answer to an enqueue.

use serde::Serialize;

use super::{Status, TaskId};

/// The answer to an enqueue. A duplicate key is an answer too, not an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Enqueued {
    id: TaskId,
    duplicate: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    replaced: bool,
    status: Status,
}

impl Enqueued {
    /// A store's answer for a task that it added.
    pub const fn added(id: TaskId) -> Self {
        Self {
            id,
            duplicate: false,
            replaced: false,
            status: Status::Pending,
        }
    }

    /// A store's answer when the task `id` has the kind and key already.
    pub const fn duplicate(id: TaskId, status: Status) -> Self {
        Self {
            id,
            duplicate: true,
            replaced: false,
            status,
        }
    }

    /// A store's answer when the waiting task `id` took the new payload.
    pub const fn replaced(id: TaskId) -> Self {
        Self {
            replaced: true,
            ..Self::added(id)
        }
    }

    /// The same answer, about the task `id`.
    #[must_use]
    pub const fn with_id(self, id: TaskId) -> Self {
        Self { id, ..self }
    }

    /// The same answer, about a task with `status`, as when it was added
    /// [finished](super::ValidTask::status).
    #[must_use]
    pub const fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    /// The new task's id; for a duplicate or a replacement, that of the task that was there.
    pub const fn id(&self) -> TaskId {
        self.id
    }

    /// Whether a task with this kind and key was there already, so that nothing was added.
    pub const fn is_duplicate(&self) -> bool {
        self.duplicate
    }

    /// Whether a waiting task took the new payload, by a [key policy](super::NewTask::replace).
    /// That is no duplicate: the payload will run.
    pub const fn is_replaced(&self) -> bool {
        self.replaced
    }

    /// [`Status::Pending`] for a new task that has yet to run; for a duplicate, the first task's status.
    pub const fn status(&self) -> Status {
        self.status
    }
}
