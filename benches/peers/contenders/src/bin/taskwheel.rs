//! Taskwheel, with no setting touched.

use std::future::pending;

use anyhow::Result;
use harness::{Payload, Producer, Run, Setting, Store};
use sqlx::SqlitePool;
use sqlx::sqlite::SqliteSynchronous;
use taskwheel::prelude::*;

struct Noop;

#[async_trait]
impl TaskHandler for Noop {
    const KIND: &'static str = "noop";
    type Payload = Payload;

    async fn handle(&self, task: Task<Payload>) -> Result<(), TaskError> {
        harness::handle(task.payload());
        Ok(())
    }
}

struct Queue<S> {
    store: S,
    keyed: bool,
}

impl<S> Queue<S> {
    fn task(&self, payload: Payload) -> NewTask {
        match self.keyed.then_some(payload.number) {
            Some(number) => Noop::task(payload).key(format!("reward-{number}")),
            None => Noop::task(payload),
        }
    }
}

impl<S: TaskStore> Producer for Queue<S> {
    async fn enqueue(&mut self, payload: Payload) -> Result<()> {
        self.store.enqueue(self.task(payload)).await?;
        Ok(())
    }

    async fn enqueue_all(&mut self, payloads: Vec<Payload>) -> Result<()> {
        let tasks = payloads.into_iter().map(|payload| self.task(payload));
        self.store.enqueue_all(tasks).await?;
        Ok(())
    }
}

async fn measure(
    run: &Run,
    store: impl TaskStore + Clone,
    unfinished: impl AsyncFnMut() -> Result<i64>,
) -> Result<()> {
    let consumer = Consumer::new(store.clone()).handler(Noop);
    let worker = async { Ok(consumer.run(pending::<()>()).await?) };
    let keyed = run.setting == Setting::Keyed;
    run.measure(Queue { store, keyed }, worker, unfinished)
        .await
}

#[tokio::main]
async fn main() -> Result<()> {
    let run = Run::from_stdin()?;
    if run.store == Store::Memory {
        let store = MemoryStore::new();
        let unfinished = async || {
            let kinds = store.statistics().await?.kinds;
            let unfinished = kinds.iter().map(|kind| kind.due + kind.processing);
            Ok(unfinished.sum::<u64>().try_into()?)
        };
        return measure(&run, store.clone(), unfinished).await;
    }
    let mut store = taskwheel::connect(&run.url).await?;
    if let (Setting::Normal, Some(durable)) = (run.setting, store.downcast::<sqlx::Sqlite>()) {
        let options = (*durable.pool().connect_options()).clone();
        let pool = SqlitePool::connect_with(options.synchronous(SqliteSynchronous::Normal)).await?;
        store = SqliteStore::from_pool(pool).into();
    }
    let unfinished = contenders::counter(&run, contenders::UNFINISHED_IN_TASKWHEEL).await?;
    measure(&run, store, unfinished).await
}
