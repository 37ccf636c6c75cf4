//! Work whose value is remembered.

use serde::{Serialize, de::DeserializeOwned};

use super::run::{IN_STEP, decode, to_task_error};
use crate::{
    Error, StepKind, TaskContext, TaskError,
    store::{NewStep, new_step},
};

impl TaskContext {
    /// Runs `work` and remembers its value under `name`, unless an earlier run has. A later run
    /// gets that value, and does not call `work`.
    ///
    /// A step runs at least once: a crash before its value is saved runs it again. For writes to
    /// the store's own database, a SQL store's `step_in` makes that exactly once. A newly filled
    /// step gives the task fresh attempts.
    ///
    /// ```
    /// use taskwheel::prelude::*;
    ///
    /// # async fn charge(order: u64) -> Result<String, TaskError> { Ok("ch_1".into()) }
    /// # async fn send_receipt(charge: &str) -> Result<(), TaskError> { Ok(()) }
    /// let checkout = handler_fn("checkout", |task: Task<u64>| async move {
    ///     let charge: String = task.step("charge", || charge(*task.payload())).await?;
    ///     // If this fails, the retry does not charge again.
    ///     task.step("receipt", || send_receipt(&charge)).await
    /// });
    /// ```
    ///
    /// # Errors
    ///
    /// That of `work`, or of the store. It is permanent if the run has used `name` already, or if
    /// the value is over 64 KiB as JSON.
    pub async fn step<T, F>(
        &self,
        name: impl Into<String>,
        work: impl FnOnce() -> F,
    ) -> Result<T, TaskError>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T, TaskError>>,
    {
        let (name, _in_flight) = (name.into(), self.in_flight());
        let run = async {
            let stored = self.recall(StepKind::Step, &name).await;
            let value = match stored.map_err(to_task_error)? {
                Some(step) => step.value.clone(),
                None => {
                    let step = new_step(StepKind::Step, &name, &IN_STEP.scope((), work()).await?);
                    self.finish_step(step.map_err(to_task_error)?).await?
                }
            };
            // The first run decodes too, so that it sees what every later run will.
            decode(&name, value.as_deref().unwrap_or("null"))
        };
        self.note_result(run.await)
    }

    async fn finish_step(&self, mut step: NewStep) -> Result<Option<String>, Error> {
        if !self
            .replay()
            .state
            .lock()
            .in_transaction
            .contains(&step.name)
        {
            step.duration = self.replay().duration_of(&step.name);
            return self.fill(step).await;
        }
        let stored = self
            .workflows()?
            .read_steps(self.id(), Some(&step.name))
            .await?;
        let Some(stored) = stored.into_iter().find(|stored| stored.kind == step.kind) else {
            return Err(Error::Conflict(format!(
                "the step {:?} returned Ok, but the transaction of `step_in` was never committed",
                step.name
            )));
        };
        self.note_filled(stored.value.as_deref());
        Ok(stored.value)
    }
}
