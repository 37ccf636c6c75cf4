//! [`WorkflowStore`] for every SQL store, and steps and signals in the caller's own transaction.

use async_trait::async_trait;
use serde::Serialize;
use sqlx::Pool;

use super::{
    boxed,
    store::{SqlDatabase, SqlStore},
    transaction::check_claimed,
};
use crate::{
    Error, StepKind, TaskId, TaskRecord,
    store::{
        AsClaim, Claim, NewStep, ValidTask, WorkflowStore,
        sql::tasks::steps,
        workflows::{WORKFLOWS, new_step},
    },
    task::Step,
};

#[async_trait]
impl<P: Send + Sync + 'static> WorkflowStore for SqlStore<P> {
    async fn read_steps(&self, task: TaskId, name: Option<&str>) -> Result<Vec<Step>, Error> {
        steps::read(&self.engine, task, name).await
    }

    async fn prepare_workflows(&self) -> Result<(), Error> {
        self.shared.fence.pass(&self.engine, Some(WORKFLOWS)).await
    }

    async fn save_step(&self, claim: Claim, step: &NewStep) -> Result<Option<String>, Error> {
        boxed::save_step(&self.engine, claim, step).await
    }

    async fn save_children(
        &self,
        claim: Claim,
        name: &str,
        children: Vec<ValidTask>,
    ) -> Result<Step, Error> {
        let spawn = || async {
            let mut tx = self.engine.begin().await?;
            let step = boxed::spawn(&mut tx, claim, name, &children).await?;
            self.engine.commit(tx).await.map(|()| step)
        };
        self.engine.retry(spawn).await
    }

    async fn save_signal(&self, task: TaskId, signal: &NewStep) -> Result<bool, Error> {
        let send = || async {
            let mut tx = self.engine.begin().await?;
            let is_new = boxed::signal(&mut tx, task, signal).await?;
            self.engine.commit(tx).await.map(|()| is_new)
        };
        self.engine.retry(send).await
    }

    async fn read_outputs(&self, ids: &[TaskId]) -> Result<Vec<TaskRecord>, Error> {
        steps::outputs(&self.engine, ids).await
    }
}

impl<DB: SqlDatabase> SqlStore<Pool<DB>> {
    /// Makes the value of the step `name` part of your transaction, so that the step's writes
    /// happen exactly once. Call it in the closure of [`step`](crate::TaskContext::step), or let
    /// [`transactional_step`](crate::TaskContext::transactional_step) do both.
    ///
    /// # Errors
    ///
    /// [`Error::Stale`] if this run no longer owns the task, [`Error::Conflict`] if the step is
    /// filled already, and [`Error::Invalid`] outside a transaction. Do not commit after any error.
    pub fn step_in<'a>(
        &'a self,
        connection: &'a mut DB::Connection,
        task: &impl AsClaim,
        name: &str,
        value: impl Serialize,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        let step = new_step(StepKind::Step, name, &value).and_then(|step| task.begin_step(step));
        let claim = task.claim();
        async move {
            let step = step?;
            check_claimed("step_in", claim)?;
            let mut session = self.borrow(connection).await?;
            let fence = &self.shared.fence;
            fence
                .pass_in(&self.engine, &mut session, Some(WORKFLOWS))
                .await?;
            let added = boxed::add_step(&mut session, claim, &step).await;
            match added.inspect_err(|error| self.engine.connections.note_borrowed_error(error))? {
                true => Ok(()),
                false => Err(Error::Conflict(format!(
                    "the step {:?} of task {} is filled already",
                    step.name, claim.id
                ))),
            }
        }
    }

    /// Does as [`signal`](crate::TaskStoreExt::signal) does, in your transaction: the signal is
    /// sent if, and once, you commit.
    ///
    /// # Errors
    ///
    /// As for that method, and [`Error::Invalid`] outside a transaction.
    pub fn signal_in<'a>(
        &'a self,
        connection: &'a mut DB::Connection,
        task: TaskId,
        name: &str,
        value: impl Serialize,
    ) -> impl Future<Output = Result<bool, Error>> + Send {
        let signal = new_step(StepKind::Signal, name.trim(), &value);
        async move {
            let (signal, mut session) = (signal?, self.borrow(connection).await?);
            let sent = boxed::signal(&mut session, task, &signal).await;
            let sent =
                sent.inspect_err(|error| self.engine.connections.note_borrowed_error(error))?;
            self.engine
                .notifier
                .announce_in(&mut session)
                .await
                .map(|()| sent)
        }
    }
}
