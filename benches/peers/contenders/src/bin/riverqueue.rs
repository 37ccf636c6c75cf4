//! River on PostgreSQL and SQLite.

use std::time::Duration;

use anyhow::Result;
use harness::{Payload, Producer, Run, Store};
use riverqueue::migrate::{PostgresMigrator, SqliteMigrator};
use riverqueue::{BoxError, Client, Job, JobArgs, QueueConfig, WorkContext, WorkOutcome, Workers};
use serde::{Deserialize, Serialize};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{PgPool, SqlitePool};

#[derive(Clone, Debug, Serialize, Deserialize, JobArgs)]
#[river(kind = "noop")]
struct Noop {
    #[serde(flatten)]
    payload: Payload,
}

async fn noop(_: WorkContext, job: Job<Noop>) -> Result<WorkOutcome, BoxError> {
    harness::handle(&job.args.payload);
    Ok(WorkOutcome::Complete)
}

struct Queue(Client);

impl Producer for Queue {
    async fn enqueue(&mut self, payload: Payload) -> Result<()> {
        self.0.insert(Noop { payload }).await?;
        Ok(())
    }

    async fn enqueue_all(&mut self, payloads: Vec<Payload>) -> Result<()> {
        self.0
            .insert_many(payloads.into_iter().map(|payload| Noop { payload }))
            .await?;
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let run = Run::from_stdin()?;
    let builder = if run.store == Store::Postgres {
        let pool = PgPool::connect(&run.url).await?;
        PostgresMigrator::new(pool.clone()).migrate_up().await?;
        Client::builder(pool)
    } else {
        let mut options = run
            .url
            .parse::<SqliteConnectOptions>()?
            .journal_mode(SqliteJournalMode::Wal);
        if run.is_tuned() {
            options = options.synchronous(SqliteSynchronous::Normal);
        }
        let pool = SqlitePool::connect_with(options).await?;
        SqliteMigrator::new(pool.clone()).migrate_up().await?;
        Client::builder(pool)
    };
    let builder = if run.is_tuned() {
        builder
            .queue("default", QueueConfig::new(2_000))
            .fetch_cooldown(Duration::from_millis(1))
    } else {
        // River has no default number of workers.
        builder.queue("default", QueueConfig::new(100))
    };
    let mut workers = Workers::new();
    workers.add_fn(noop)?;
    let client = builder.workers(workers).build()?;
    let queue = Queue(client.clone());
    let unfinished = contenders::counter(
        &run,
        "SELECT count(*) FROM river_job WHERE state <> 'completed'",
    )
    .await?;
    run.measure(
        queue,
        async move { Ok(client.start()?.wait().await?) },
        unfinished,
    )
    .await
}
