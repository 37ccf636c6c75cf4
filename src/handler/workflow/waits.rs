//! Sleeps and signals.

use std::time::Duration;

use serde::de::DeserializeOwned;

use super::run::{decode, to_task_error};
use crate::{
    Error, StepKind, TaskContext, TaskError,
    store::{NewStep, NewWait},
    task::Workflow,
    time::{CENTURY, between},
};

impl TaskContext {
    /// Lets `duration` pass, from when the task is first parked for the sleep `name`.
    ///
    /// A parked task holds no slot and uses no attempt. Its handler is dropped, and runs again from
    /// the start when the wait is over, so put all that must not be repeated in a [step](Self::step).
    /// Waits and steps may be joined with `join!`, but a `select!` over a wait is not supported.
    ///
    /// # Errors
    ///
    /// As for [`step`](Self::step).
    pub async fn sleep(
        &self,
        name: impl Into<String>,
        duration: Duration,
    ) -> Result<(), TaskError> {
        self.wait(StepKind::Sleep, name.into(), duration)
            .await
            .map(drop)
    }

    /// Waits for the [signal](crate::TaskStoreExt::signal) `name`, which may have been sent
    /// already. The answer is `None` if `timeout` passes first, and then stays so in every run. It
    /// parks the task as a [`sleep`](Self::sleep) does.
    ///
    /// ```
    /// use std::time::Duration;
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let store = MemoryStore::new();
    /// let consumer = || {
    ///     Consumer::new(store.clone()).handler(handler_fn("refund", |task: Task<()>| async move {
    ///         match task.signal("approved", Duration::from_secs(86_400)).await? {
    ///             Some(true) => Ok(()),
    ///             _ => Err(TaskError::permanent("nobody approved it")),
    ///         }
    ///     }))
    /// };
    /// let id = store.enqueue(NewTask::new("refund", ())).await?.id();
    /// assert_eq!(consumer().run_until_idle().await?.parked, 1);
    /// store.signal(id, "approved", true).await?;
    /// assert_eq!(consumer().run_until_idle().await?.succeeded, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`step`](Self::step), and if the value does not decode as a `T`.
    pub async fn signal<T: DeserializeOwned>(
        &self,
        name: impl Into<String>,
        timeout: Duration,
    ) -> Result<Option<T>, TaskError> {
        let name = name.into();
        let value = self.wait(StepKind::Signal, name.clone(), timeout).await?;
        self.note_result(value.map(|value| decode(&name, &value)).transpose())
    }

    async fn wait(
        &self,
        kind: StepKind,
        name: String,
        timeout: Duration,
    ) -> Result<Option<String>, TaskError> {
        let filled = self.filled(kind, &name).await;
        match self.note_result(filled.map_err(to_task_error))? {
            Some(value) => Ok(value),
            None => {
                self.wait_for(NewWait::new(kind, name, Some(timeout.min(CENTURY))))
                    .await
            }
        }
    }

    /// The value of a wait that is over. A timer that has run out fills it now.
    async fn filled(&self, kind: StepKind, name: &str) -> Result<Option<Option<String>>, Error> {
        let _in_flight = self.in_flight();
        if let Some(step) = self.recall(kind, name).await? {
            return Ok(Some(step.value.clone()));
        }
        // The store's clock has passed the time at which the task fell due, whatever this host's says.
        let task = self.claimed();
        let mut waits = Workflow::or_none(&task.workflow).waits.iter();
        let wait = waits.find(|wait| wait.kind == kind && wait.name == name);
        let Some(wait) = wait.filter(|wait| wait.until.is_some_and(|end| end <= task.run_at))
        else {
            return self.workflows().map(|_| None);
        };
        let step = NewStep {
            duration: between(wait.since, task.run_at),
            ..NewStep::new(kind, name, None)
        };
        self.fill(step).await.map(Some)
    }
}
