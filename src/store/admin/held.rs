//! Tasks that cannot go on until an operator acts.

use serde::Serialize;

use crate::TaskId;

/// A serial key's line that a failed task holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HeldLine {
    /// The failed task.
    pub task: TaskId,
    /// The failed task's kind.
    pub kind: String,
    /// The line's serial key.
    pub serial_key: String,
    /// How many pending tasks are behind the failed one.
    pub waiting: u64,
}

impl HeldLine {
    /// The line `serial_key`, in which `waiting` tasks are behind `task`.
    pub fn new(
        task: TaskId,
        kind: impl Into<String>,
        serial_key: impl Into<String>,
        waiting: u64,
    ) -> Self {
        Self {
            task,
            kind: kind.into(),
            serial_key: serial_key.into(),
            waiting,
        }
    }
}

/// A task that the store passes over, since the database refuses to change or delete it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SetAside {
    /// The task.
    pub task: TaskId,
    /// What was refused, with the database's own words.
    pub reason: String,
}

impl SetAside {
    /// The task `task`, which is set aside for `reason`.
    pub fn new(task: TaskId, reason: impl Into<String>) -> Self {
        Self {
            task,
            reason: reason.into(),
        }
    }
}
