//! Why one task is not running.

use std::fmt;

use serde::Serialize;

use super::Operations;
use crate::{Error, Status, TaskId};

/// Why a task is where it is. It prints as one line for each reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The task.
    pub task: TaskId,
    /// Its status.
    pub status: Status,
    /// Everything that holds it back: at least one.
    pub reasons: Vec<Reason>,
}

/// One part of an [`Explanation`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// For programs.
    pub cause: Cause,
    /// For people.
    pub message: String,
}

/// What a [`Reason`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// It succeeded, failed or was cancelled.
    Finished,
    /// A live consumer holds it.
    Running,
    /// It was cancelled, and its handler has yet to stop.
    Stopping,
    /// Its consumer is gone, and it has yet to be recovered.
    LeaseExpired,
    /// Its time has not come.
    NotDue,
    /// An attempt failed, and the next is not due yet.
    AwaitingRetry,
    /// Another task with its serial key goes first.
    Blocked,
    /// Its kind is paused.
    Paused,
    /// No live consumer handles its kind.
    NoConsumer,
    /// Its kind's concurrency limit is reached.
    ConcurrencyLimit,
    /// Its kind has a rate limit.
    RateLimit,
    /// It is due, and waits for a free slot.
    Queued,
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.reasons.iter().map(|reason| &*reason.message).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl Operations {
    /// Why the task `id` is not running, or where it is.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or a failure of the store.
    pub async fn explain(&self, id: TaskId) -> Result<Explanation, Error> {
        self.store.find_task(id).await?;
        Err(Error::Unsupported("explanations"))
    }
}
