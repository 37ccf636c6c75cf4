//! How a claim ends.

use std::time::Duration;

use super::{FailureCause, NewWait, Status};

/// How a claim ends. The consumer has applied every policy; a store only records it.
///
/// The accessors say all that a store must write, so a store need not match on the variants.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The handler succeeded.
    Succeeded {
        /// What it set as its output, as JSON text.
        output: Option<String>,
    },
    /// The attempt failed, and another follows.
    Retried {
        /// Why it failed.
        error: String,
        /// The wait before the next.
        delay: Duration,
    },
    /// The attempt failed, and none follows.
    Failed {
        /// Why it failed.
        error: String,
    },
    /// The handler asked to run later.
    Snoozed {
        /// How much later.
        delay: Duration,
    },
    /// The task is handed back, and keeps its place.
    Released,
    /// The handler stopped because the task was cancelled.
    Cancelled,
    /// Like `Failed`, when the cause is not an error that the handler returned.
    FailedBy {
        /// A panic, a timeout or a bad payload.
        cause: FailureCause,
        /// What happened.
        error: String,
    },
    /// The handler waits until one of some steps is filled. Only a store with
    /// [workflows](crate::store::WorkflowStore) gets this.
    Parked {
        /// The steps.
        waits: Vec<NewWait>,
    },
}

impl Outcome {
    /// The task's new status.
    pub fn status(&self) -> Status {
        match self {
            Self::Succeeded { .. } => Status::Succeeded,
            Self::Failed { .. } | Self::FailedBy { .. } => Status::Failed,
            Self::Cancelled => Status::Cancelled,
            Self::Retried { .. } | Self::Snoozed { .. } | Self::Parked { .. } | Self::Released => {
                Status::Pending
            }
        }
    }

    /// Whether the task's count of attempts goes up by one.
    pub fn uses_attempt(&self) -> bool {
        self.status() == Status::Succeeded || self.error().is_some()
    }

    /// How long from now the task is due again; `None` leaves its `run_at` alone.
    pub fn delay(&self) -> Option<Duration> {
        match self {
            Self::Retried { delay, .. } | Self::Snoozed { delay } => Some(*delay),
            _ => None,
        }
    }

    /// The task's new last error.
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Retried { error, .. } | Self::Failed { error } | Self::FailedBy { error, .. } => {
                Some(error)
            }
            _ => None,
        }
    }

    /// Why the task fails for good, if it does.
    pub fn failure_cause(&self) -> Option<FailureCause> {
        match self {
            Self::Failed { .. } => Some(FailureCause::Error),
            Self::FailedBy { cause, .. } => Some(*cause),
            _ => None,
        }
    }

    /// The task's output, as JSON text.
    pub fn output(&self) -> Option<&str> {
        match self {
            Self::Succeeded { output } => output.as_deref(),
            _ => None,
        }
    }
}
