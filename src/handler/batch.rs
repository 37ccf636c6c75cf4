//! Handlers that take many tasks at once.

use std::{future::ready, marker::PhantomData, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    AnyHandler, Batching, HandlerSettings, Task, TaskBatch, TaskContext, TaskError,
    any::{ErasedHandler, Running, decode},
};
use crate::NewTask;

/// Does the tasks of one kind in batches, for work that costs less in bulk.
///
/// No task fails for good because of a neighbour. After an error, a panic or a timeout of a whole
/// batch, its tasks run in smaller batches, until the one at fault runs alone.
///
/// ```
/// use taskwheel::prelude::*;
///
/// struct Index;
///
/// #[async_trait]
/// impl BatchHandler for Index {
///     const KIND: &'static str = "index";
///     type Payload = u64;
///
///     async fn handle_batch(&self, batch: TaskBatch<u64>) -> Result<(), TaskError> {
///         let products = Vec::from_iter(batch.iter().map(Task::payload));
///         println!("indexing {products:?}");
///         Ok(())
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let store = MemoryStore::new();
/// store.enqueue_all((0..1000).map(Index::task)).await?;
/// let counts = Consumer::new(store).batch_handler(Index.size(500)).run_until_idle().await?;
/// assert_eq!(counts.succeeded, 1000);
/// # Ok(()) }
/// ```
#[async_trait]
pub trait BatchHandler: Send + Sync + 'static {
    /// The name of the kind, in 1 to 128 bytes. Stored tasks carry it, so keep it stable.
    const KIND: &'static str;

    /// What a task's JSON is decoded into. A task whose JSON does not fit is left out of the
    /// batch, and its attempt fails alone.
    type Payload: DeserializeOwned + Send + 'static;

    /// Does the tasks. The result applies to all that [`TaskBatch::fail`] has not marked.
    async fn handle_batch(&self, batch: TaskBatch<Self::Payload>) -> Result<(), TaskError>;

    /// Its timeout, retries and concurrency. A batch has one timeout, and counts as one run.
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

    /// This handler with another [size](Batched::size) of batch.
    fn size(self, size: usize) -> Batched
    where
        Self: Sized,
    {
        Batched::from(self).size(size)
    }

    /// This handler with a [wait](Batched::wait) for its batches to fill.
    fn wait(self, wait: Duration) -> Batched
    where
        Self: Sized,
    {
        Batched::from(self).wait(wait)
    }
}

#[async_trait]
impl<H: BatchHandler> BatchHandler for Arc<H> {
    const KIND: &'static str = H::KIND;
    type Payload = H::Payload;

    async fn handle_batch(&self, batch: TaskBatch<H::Payload>) -> Result<(), TaskError> {
        (**self).handle_batch(batch).await
    }

    fn settings(&self) -> HandlerSettings {
        (**self).settings()
    }
}

/// Makes a [`BatchHandler`] of a closure.
///
/// ```
/// use std::time::Duration;
/// use taskwheel::prelude::*;
///
/// let greet = batch_fn("greet", |batch: TaskBatch<String>| async move {
///     println!("Hello to all {} of you", batch.len());
///     Ok(())
/// });
/// let greet = greet.size(500).wait(Duration::from_millis(50));
/// let consumer = Consumer::new(MemoryStore::new()).batch_handler(greet);
/// ```
pub fn batch_fn<P, F, R>(kind: impl Into<String>, handle: F) -> Batched
where
    P: DeserializeOwned + Send + 'static,
    F: Fn(TaskBatch<P>) -> R + Send + Sync + 'static,
    R: Future<Output = Result<(), TaskError>> + Send + 'static,
{
    Batched(AnyHandler {
        kind: kind.into().into(),
        settings: HandlerSettings::new(),
        batching: Some(Batching::DEFAULT),
        erased: Box::new(BatchClosure(handle, PhantomData)),
    })
}

/// What [`Consumer::batch_handler`](crate::Consumer::batch_handler) takes: a [`batch_fn`] or a
/// [`BatchHandler`], with the size of its batches.
#[derive(Debug)]
#[must_use = "a handler does nothing until it is given to a consumer"]
pub struct Batched(pub(crate) AnyHandler);

impl Batched {
    /// Puts at most this many tasks in a batch: 1 to 10,000, and 100 by default. A batch also ends
    /// at 4 MiB of payloads.
    pub fn size(mut self, size: usize) -> Self {
        self.batching().size = size;
        self
    }

    /// Lets a batch that is not full wait this long for more tasks, at most an hour. It uses no
    /// slot meanwhile. By default there is no wait, since batches fill by themselves under load.
    pub fn wait(mut self, wait: Duration) -> Self {
        self.batching().wait = wait;
        self
    }

    /// Sets its timeout, retries and concurrency. A batch has one timeout, and counts as one run.
    pub fn settings(mut self, settings: HandlerSettings) -> Self {
        self.0.settings = settings;
        self
    }

    fn batching(&mut self) -> &mut Batching {
        self.0.batching.get_or_insert(Batching::DEFAULT)
    }
}

impl<H: BatchHandler> From<H> for Batched {
    fn from(handler: H) -> Self {
        let (settings, handler) = (handler.settings(), Arc::new(handler));
        let handle = move |batch| {
            let handler = Arc::clone(&handler);
            async move { H::handle_batch(&handler, batch).await }
        };
        batch_fn(H::KIND, handle).settings(settings)
    }
}

struct BatchClosure<F, P>(F, PhantomData<fn(P)>);

impl<P, F, R> ErasedHandler for BatchClosure<F, P>
where
    P: DeserializeOwned + Send + 'static,
    F: Fn(TaskBatch<P>) -> R + Send + Sync + 'static,
    R: Future<Output = Result<(), TaskError>> + Send + 'static,
{
    fn start(&self, tasks: &[TaskContext], payloads: &[String]) -> Running<'_> {
        let decode_or_mark = |(task, payload): (&TaskContext, &String)| {
            decode(task, payload).map_err(|error| task.mark(error)).ok()
        };
        let tasks: Vec<Task<P>> = tasks
            .iter()
            .zip(payloads)
            .filter_map(decode_or_mark)
            .collect();
        if tasks.is_empty() {
            return Box::pin(ready(Ok(())));
        }
        Box::pin((self.0)(TaskBatch::new(tasks)))
    }
}
