//! effectum on SQLite. It always runs with `synchronous = NORMAL`.

use std::sync::Arc;

use anyhow::Result;
use effectum::{Job, JobRunner, RunningJob, Worker};
use harness::{Payload, Producer, Run};

struct Queue(Arc<effectum::Queue>);

impl Producer for Queue {
    async fn enqueue(&mut self, payload: Payload) -> Result<()> {
        self.0.add_job(job(&payload)?).await?;
        Ok(())
    }

    async fn enqueue_all(&mut self, payloads: Vec<Payload>) -> Result<()> {
        self.0
            .add_jobs(payloads.iter().map(job).collect::<Result<_>>()?)
            .await?;
        Ok(())
    }
}

fn job(payload: &Payload) -> Result<Job> {
    Ok(Job::builder("noop").json_payload(payload)?.build())
}

async fn noop(job: RunningJob, (): ()) -> Result<()> {
    harness::handle(&job.json_payload()?);
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let run = Run::from_stdin()?;
    let file = run.url.trim_start_matches("sqlite://");
    let queue = Arc::new(effectum::Queue::new(file.as_ref()).await?);
    let (producer, tuned) = (Queue(queue.clone()), run.is_tuned());
    let worker = async move {
        let mut builder =
            Worker::builder(&queue, ()).jobs([JobRunner::builder("noop", noop).build()]);
        if tuned {
            builder = builder.max_concurrency(2_000);
        }
        let _worker = builder.build().await?;
        std::future::pending().await
    };

    let observer = rusqlite::Connection::open(file)?;
    let count = "SELECT count(*) FROM jobs WHERE status <> 'succeeded'";
    let unfinished = async || Ok(observer.query_row(count, [], |row| row.get(0))?);
    run.measure(producer, worker, unfinished).await
}
