//! apalis on PostgreSQL, on SQLite and in memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use apalis::prelude::*;
use apalis_core::backend::BackendConfig;
use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use contenders::counter;
use futures::{SinkExt, StreamExt, channel::mpsc, lock::Mutex, stream};
use harness::{Payload, Producer, Run, Store};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{PgPool, SqlitePool};

const TUNED_BATCH: usize = 5_000;
const TUNED_POLL: Duration = Duration::from_secs(1);

/// The memory store keeps no record of a task, so its backlog is counted here.
static BACKLOG: AtomicUsize = AtomicUsize::new(0);

struct Queue<B>(B);

impl<B> Producer for Queue<B>
where
    B: BackendConfig + TaskSink<Payload, B::Kind, Error: std::error::Error + Send + Sync + 'static>,
{
    async fn enqueue(&mut self, payload: Payload) -> Result<()> {
        Ok(self.0.push(payload).await?)
    }

    async fn enqueue_all(&mut self, payloads: Vec<Payload>) -> Result<()> {
        BACKLOG.fetch_add(payloads.len(), Relaxed);
        Ok(self.0.push_bulk(payloads).await?)
    }
}

async fn noop(payload: Payload) {
    harness::handle(&payload);
}

/// A macro, because a function would have to spell out the builder's many bounds.
macro_rules! worker {
    ($backend:expr) => {{
        let backend = $backend;
        async move {
            Ok(WorkerBuilder::new("worker")
                .backend(backend)
                .build(noop)
                .run()
                .await?)
        }
    }};
}

async fn postgres(run: Run) -> Result<()> {
    let pool = PgPool::connect(&run.url).await?;
    PostgresStorage::setup(&pool).await?;
    let unfinished = counter(
        &run,
        "SELECT count(*) FROM apalis.jobs WHERE status <> 'Done'",
    )
    .await?;
    let storage = PostgresStorage::<Payload>::new(&pool);
    if !run.is_tuned() {
        return run
            .measure(Queue(storage.clone()), worker!(storage), unfinished)
            .await;
    }
    let config = storage
        .config()
        .clone()
        .batch_size(if run.is_far() { 20_000 } else { TUNED_BATCH })
        .lock_tasks(false);
    let storage = storage.with_config(config);
    let backend = storage.clone().with_pubsub().poll_with_interval(TUNED_POLL);
    run.measure(Queue(storage), worker!(backend), unfinished)
        .await
}

async fn sqlite(run: Run) -> Result<()> {
    let unfinished = counter(&run, "SELECT count(*) FROM Jobs WHERE status <> 'Done'").await?;
    if !run.is_tuned() {
        let pool = SqlitePool::connect(&run.url).await?;
        SqliteStorage::setup(&pool).await?;
        let storage = SqliteStorage::<Payload>::new(&pool);
        return run
            .measure(Queue(storage.clone()), worker!(storage), unfinished)
            .await;
    }
    // The pragmas of `setup`, on every connection, but for its `synchronous = OFF`.
    let options = run
        .url
        .parse::<SqliteConnectOptions>()?
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Normal)
        .pragma("temp_store", "MEMORY")
        .pragma("cache_size", "64000");
    let (pool, changes) = SqliteStorage::connect_with_callback(&run.url)?;
    pool.set_connect_options(options);
    SqliteStorage::migrations().run(&pool).await?;
    let config = apalis_sqlite::Config::default()
        .batch_size(TUNED_BATCH)
        .lock_tasks(false);
    let storage = SqliteStorage::<Payload>::new(&pool).with_config(config);
    let wake_ups = Strategy::new()
        .stream(changes.ready_chunks(TUNED_BATCH))
        .interval(TUNED_POLL);
    let queue = Queue(storage.clone());
    let worker = worker!(storage.poll_with_strategy(wake_ups));
    let worker = async move {
        // Without statistics, SQLite acknowledges a batch in time quadratic in its size.
        let analyze = sqlx::raw_sql("PRAGMA analysis_limit = 1000; ANALYZE");
        analyze.execute(&pool).await?;
        worker.await
    };
    run.measure(queue, worker, unfinished).await
}

async fn memory(run: Run) -> Result<()> {
    // `MemoryStorage::new`, in two halves, so that tasks can be pushed while the worker runs.
    // Each has its own sink: a worker that finds a shared one locked is never woken again.
    let (sender, receiver) = mpsc::unbounded::<Task<Payload>>();
    let sink = || {
        MemorySink::new(Arc::new(Mutex::new(Box::new(
            sender.clone().sink_err_into(),
        ))))
    };
    let queue = Queue(MemoryStorage::new_with(sink(), stream::empty().boxed()));
    let backend = MemoryStorage::new_with(sink(), receiver.boxed());
    let unfinished = async || Ok(BACKLOG.load(Relaxed) as i64 - harness::handled() as i64);
    run.measure(queue, worker!(backend), unfinished).await
}

#[tokio::main]
async fn main() -> Result<()> {
    let run = Run::from_stdin()?;
    match run.store {
        Store::Postgres => postgres(run).await,
        Store::Sqlite => sqlite(run).await,
        Store::Memory => memory(run).await,
        Store::Mysql => anyhow::bail!("apalis on MySQL is the program `apalis_mysql`"),
    }
}
