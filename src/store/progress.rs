//! The part of a store that keeps the progress of running tasks.

use async_trait::async_trait;

use super::{Claim, LeaseId};
use crate::{Error, Progress};

/// A store that shows operators how far each running task has come.
#[async_trait]
pub trait ProgressStore: Send + Sync {
    /// Saves the progress of every task that reports any under `lease`, so earlier values of that
    /// lease may be dropped. No two share a task.
    ///
    /// A value is a task's [`progress`](crate::TaskRecord::progress) only while its claim owns the
    /// task. The write must neither wait for a transaction that has completed the task, nor make
    /// one fail, so keep it apart from the task's row.
    async fn save_progress(&self, lease: LeaseId, tasks: &[(Claim, Progress)])
    -> Result<(), Error>;
}
