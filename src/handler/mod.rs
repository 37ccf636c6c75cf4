//! The code that does a task, and all that it sees.

mod any;
mod batch;
mod batching;
mod context;
mod error;
mod function;
mod middleware;
mod replay;
mod retry;
mod settings;
mod task;
mod task_batch;
mod workflow;

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Serialize, de::DeserializeOwned};

pub(crate) use self::{
    any::AnyHandler, batching::Batching, context::ConsumerLink, error::Disposition,
};
pub use self::{
    any::IntoHandler,
    batch::{BatchHandler, Batched, batch_fn},
    context::{CancelReason, TaskContext},
    error::TaskError,
    function::{HandlerFn, handler_fn},
    middleware::{Middleware, Next},
    retry::RetryPolicy,
    settings::HandlerSettings,
    task::Task,
    task_batch::TaskBatch,
    workflow::{Child, Joined, Spawned},
};
use crate::NewTask;

/// Does the tasks of one kind. Its state, such as pools and clients, goes in its fields.
///
/// A task runs at least once, so make its effects safe to repeat, or commit them with a SQL
/// store's `complete_in`.
///
/// ```
/// use std::time::Duration;
/// use taskwheel::prelude::*;
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Bill {
///     customer: u64,
///     cents: u64,
/// }
///
/// struct SendBill;
///
/// #[async_trait]
/// impl TaskHandler for SendBill {
///     const KIND: &'static str = "send-bill";
///     type Payload = Bill;
///
///     async fn handle(&self, task: Task<Bill>) -> Result<(), TaskError> {
///         if task.payload().cents == 0 {
///             return Err(TaskError::permanent("nothing to bill"));
///         }
///         Ok(())
///     }
///
///     fn settings(&self) -> HandlerSettings {
///         HandlerSettings::new().timeout(Duration::from_secs(30)).concurrency(4)
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let store = MemoryStore::new();
/// store.enqueue(SendBill::task(Bill { customer: 7, cents: 1200 })).await?;
/// let counts = Consumer::new(store).handler(SendBill).run_until_idle().await?;
/// assert_eq!(counts.succeeded, 1);
/// # Ok(()) }
/// ```
#[async_trait]
pub trait TaskHandler: Send + Sync + 'static {
    /// The name of the kind, in 1 to 128 bytes. Stored tasks carry it, so keep it stable.
    const KIND: &'static str;

    /// What a task's JSON is decoded into. JSON that does not fit is a failed attempt, and is
    /// retried, so that newer code can take the task during a rolling deploy.
    type Payload: DeserializeOwned + Send + 'static;

    /// Does one task. An error, a panic or a timeout uses an attempt; see [`TaskError`].
    async fn handle(&self, task: Task<Self::Payload>) -> Result<(), TaskError>;

    /// Runs in the parent of a [sharded](NewTask::shards) task, once all its shards have ended,
    /// however they ended. Like `handle`, it is retried after an error, and may use steps. If
    /// a shard did not succeed the parent fails, so `complete_in` is then refused. The default does
    /// nothing.
    async fn after_shards(
        &self,
        task: Task<Self::Payload>,
        shards: Joined,
    ) -> Result<(), TaskError> {
        let _ = (task, shards);
        Ok(())
    }

    /// Its timeout, retries and concurrency. Read once, when it is given to a consumer.
    fn settings(&self) -> HandlerSettings {
        HandlerSettings::new()
    }

    /// A task for this handler.
    fn task(payload: Self::Payload) -> NewTask
    where
        Self::Payload: Serialize,
    {
        NewTask::new(Self::KIND, payload)
    }
}

#[async_trait]
impl<H: TaskHandler> TaskHandler for Arc<H> {
    const KIND: &'static str = H::KIND;
    type Payload = H::Payload;

    async fn handle(&self, task: Task<H::Payload>) -> Result<(), TaskError> {
        (**self).handle(task).await
    }

    async fn after_shards(&self, task: Task<H::Payload>, shards: Joined) -> Result<(), TaskError> {
        (**self).after_shards(task, shards).await
    }

    fn settings(&self) -> HandlerSettings {
        (**self).settings()
    }
}
