//! One reason why a task is where it is.

use serde::Serialize;

/// One part of an [`Explanation`](super::Explanation).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// The reason, for programs to match on.
    pub cause: Cause,
    /// The reason as a sentence for people.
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
    Processing,
    /// It was cancelled, and its handler or its children have yet to stop.
    Stopping,
    /// Its consumer is gone, and it has yet to be recovered.
    LeaseExpired,
    /// Its time has not come.
    NotDue,
    /// An attempt failed, and the next is not due yet.
    AwaitingRetry,
    /// It waits for another task, such as the one ahead of it under its serial key.
    Blocked,
    /// Its kind or its partition is paused, or the kind of a task which it waits for.
    Paused,
    /// No live consumer handles its kind, or that of a task which it waits for.
    NoConsumer,
    /// The concurrency limit of its kind or its partition is reached.
    ConcurrencyLimit,
    /// Its kind or its partition has a rate limit.
    RateLimit,
    /// It is due, and waits for a free slot.
    Due,
    /// It waits for a sleep, a signal, its children or its dependencies.
    Parked,
    /// Its key policy delays it, or has given its key to a later task.
    KeyPolicy,
    /// Its expiry has passed, and it has yet to be failed.
    Expired,
    /// It failed, and holds up the tasks behind it under its serial key.
    HoldsLine,
    /// The database refuses to change it, so the store passes over it.
    SetAside,
}

impl Cause {
    pub(super) fn because(self, message: String) -> Reason {
        Reason {
            cause: self,
            message,
        }
    }
}
