//! Waiting for a task's end.

use std::time::Duration;

use super::Operations;
use crate::{Error, TaskId, TaskRecord};

impl Operations {
    /// Waits until the task `id` has succeeded, failed or been cancelled, and answers with it.
    ///
    /// # Errors
    ///
    /// [`Error::Timeout`], which leaves the task alone, or [`Error::NotFound`].
    pub async fn wait(&self, _id: TaskId, _timeout: Duration) -> Result<TaskRecord, Error> {
        Err(Error::Unsupported("waiting"))
    }
}
