//! A consumer's sign of life.

use std::time::Duration;

use super::LeaseId;
use crate::{TaskId, task::limits};

/// A consumer's sign of life. Every task that it claims lives under its lease, so one renewal
/// keeps them all.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lease {
    /// Fresh for each lease, so that a restarted process keeps no old task alive.
    pub id: LeaseId,
    /// The machine's name.
    pub host: String,
    /// The host and the process id, such as `web-1:4242`.
    pub consumer: String,
    /// The kinds that the consumer handles.
    pub kinds: Vec<String>,
    /// How long it lives without a renewal.
    pub ttl: Duration,
}

impl Lease {
    /// A fresh lease for this process.
    pub fn new(kinds: impl IntoIterator<Item = impl Into<String>>, ttl: Duration) -> Self {
        let host = limits::cut(gethostname::gethostname().display(), 64);
        Self {
            id: LeaseId::random(),
            consumer: format!("{host}:{}", std::process::id()),
            host,
            kinds: kinds.into_iter().map(Into::into).collect(),
            ttl,
        }
    }
}

/// The answer to a renewal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Renewal {
    /// The lease lives on.
    #[non_exhaustive]
    Held {
        /// Its tasks that were asked to stop.
        cancel: Vec<TaskId>,
    },
    /// It had expired, and its tasks are no longer the consumer's.
    Lost,
}

impl Renewal {
    /// A lease that lives on, with its tasks that were asked to stop.
    pub const fn held(cancel: Vec<TaskId>) -> Self {
        Self::Held { cancel }
    }
}
