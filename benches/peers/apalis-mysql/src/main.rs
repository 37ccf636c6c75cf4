//! apalis on MySQL, whose latest adapter is for a release candidate of apalis and sqlx 0.8.

use std::time::Duration;

use anyhow::Result;
use apalis::prelude::*;
use apalis_mysql::{Config, MySqlStorage};
use harness::{Payload, Producer, Run};
use sqlx::mysql::MySqlPoolOptions;
use sqlx::{Connection, MySqlConnection};

struct Queue<B>(B);

impl<B: TaskSink<Payload, Error = sqlx::Error>> Producer for Queue<B> {
    async fn enqueue(&mut self, payload: Payload) -> Result<()> {
        Ok(self.0.push(payload).await?)
    }

    async fn enqueue_all(&mut self, payloads: Vec<Payload>) -> Result<()> {
        Ok(self.0.push_bulk(payloads).await?)
    }
}

async fn noop(payload: Payload) {
    harness::handle(&payload);
}

#[tokio::main]
async fn main() -> Result<()> {
    let run = Run::from_stdin()?;
    let (mut pool, mut config) = (MySqlPoolOptions::new(), Config::new("noop"));
    if run.is_tuned() {
        // It commits twice for each task, so more connections let more commits share a flush.
        pool = pool.max_connections(16).test_before_acquire(false);
        let poll = StrategyBuilder::new().apply(IntervalStrategy::new(Duration::from_millis(5)));
        config = config
            .set_buffer_size(1_000)
            .with_poll_interval(poll.build());
    }
    let pool = pool.connect(&run.url).await?;
    MySqlStorage::setup(&pool).await?;
    let storage = || MySqlStorage::<Payload, _, _>::new_with_config(&pool, &config);
    let backend = storage();
    let worker = async {
        Ok(WorkerBuilder::new("worker")
            .backend(backend)
            .build(noop)
            .run()
            .await?)
    };

    let mut observer = MySqlConnection::connect(&run.url).await?;
    let count = "SELECT count(*) FROM jobs WHERE status <> 'Done'";
    let unfinished = async || Ok(sqlx::query_scalar(count).fetch_one(&mut observer).await?);
    run.measure(Queue(storage()), worker, unfinished).await
}
