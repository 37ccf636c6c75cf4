//! The error of every fallible call but a handler's.

use std::{any::Any, sync::Arc};

/// Any error that can cross threads.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a call failed. The message names the cause and, where there is one, the remedy.
///
/// ```
/// use taskwheel::{Error, prelude::*};
///
/// # #[tokio::main] async fn main() {
/// let task = NewTask::new("greet", "Ada").key("");
/// let error = MemoryStore::new().enqueue(task).await.unwrap_err();
/// assert!(matches!(error, Error::Invalid { field: "key", .. }));
/// assert_eq!(error.to_string(), "invalid key: it is empty");
/// # }
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value was refused, and nothing was stored.
    #[error("invalid {field}{}: {reason}", place_in_batch(*.index))]
    #[non_exhaustive]
    Invalid {
        /// The name of the field, such as `key` or `cron`.
        field: &'static str,
        /// What is wrong with it.
        reason: String,
        /// Which task of several it belongs to, counted from 0.
        index: Option<usize>,
    },
    /// A consumer, a scheduler or a store is set up in a way that cannot work.
    #[error("{0}")]
    Setup(String),
    /// The store lacks the named feature.
    #[error("this store does not support {0}")]
    Unsupported(&'static str),
    /// The task, or the lease, is no longer this worker's, so the write changed nothing.
    #[error("this run no longer owns the task: it was settled, or its lease expired")]
    Stale,
    /// The named task or schedule does not exist.
    #[error("{0} does not exist")]
    NotFound(String),
    /// The change does not fit the present state, which someone else may just have changed.
    #[error("{0}")]
    Conflict(String),
    /// A bulk change was made to some tasks, and others refused it. It is safe to repeat.
    #[error("{0}")]
    Incomplete(String),
    /// The database's tables are missing, or of a version that this release cannot use.
    #[error("{0}")]
    Schema(String),
    /// No answer came in time. A write may still have taken effect.
    #[error("{0}")]
    Timeout(String),
    /// The store or the schedule source failed. The SQL stores put the `sqlx::Error` here.
    #[error(transparent)]
    Store(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// An [`Error::Invalid`].
    pub fn invalid(field: &'static str, reason: impl Into<String>) -> Self {
        Self::Invalid {
            field,
            reason: reason.into(),
            index: None,
        }
    }

    /// An [`Error::Store`], unless `error` already is one of this type.
    pub fn store(error: impl Into<BoxError>) -> Self {
        match error.into().downcast::<Self>() {
            Ok(own) => *own,
            Err(other) => Self::Store(other.into()),
        }
    }

    /// Whether the database ended a transaction to resolve a deadlock or a serialisation failure.
    /// The remedy is to run the whole transaction again.
    ///
    /// The stores retry their own transactions, so this comes from `enqueue_in` and the like. To
    /// ask the same of your own statement's `sqlx::Error`, wrap it with [`Error::store`].
    pub fn is_deadlock(&self) -> bool {
        match self {
            #[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
            Self::Store(cause) => {
                let cause = cause.downcast_ref::<sqlx::Error>();
                let code = cause.and_then(|cause| cause.as_database_error()?.code());
                // The first two are SQLSTATEs, and the last is SQLITE_BUSY_SNAPSHOT.
                matches!(code.as_deref(), Some("40001" | "40P01" | "517"))
            }
            _ => false,
        }
    }

    /// Whether a loop that meets it before any work should return it, in place of retrying.
    pub(crate) fn is_fatal_at_start(&self) -> bool {
        matches!(self, Self::Setup(_) | Self::Schema(_))
    }

    pub(crate) fn at_index(mut self, at: usize) -> Self {
        if let Self::Invalid { index, .. } = &mut self {
            *index = Some(at);
        }
        self
    }
}

fn place_in_batch(index: Option<usize>) -> String {
    index.map_or_else(String::new, |index| format!(" at index {index}"))
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let owned = || panic.downcast_ref::<String>().map(String::as_str);
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or_else(owned).unwrap_or("no message")
}
