//! graphile_worker on PostgreSQL. It deletes a task when it finishes.

use std::time::Duration;

use anyhow::Result;
use graphile_worker::{
    IntoTaskHandlerResult, JobSpec, LocalQueueConfig, RefetchDelayConfig, TaskHandler,
    WorkerContext, WorkerOptions, WorkerUtils,
};
use harness::{Payload, Producer, Run};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
struct Noop(Payload);

impl TaskHandler for Noop {
    const IDENTIFIER: &'static str = "noop";

    async fn run(self, _: WorkerContext) -> impl IntoTaskHandlerResult {
        harness::handle(&self.0);
    }
}

struct Queue(WorkerUtils);

impl Producer for Queue {
    async fn enqueue(&mut self, payload: Payload) -> Result<()> {
        self.0.add_job(Noop(payload), JobSpec::default()).await?;
        Ok(())
    }

    async fn enqueue_all(&mut self, payloads: Vec<Payload>) -> Result<()> {
        let spec = JobSpec::default();
        let jobs: Vec<_> = payloads
            .into_iter()
            .map(|payload| (Noop(payload), &spec))
            .collect();
        self.0.add_jobs(&jobs).await?;
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let run = Run::from_stdin()?;
    let mut options = WorkerOptions::default()
        .database_url(&run.url)
        .define_job::<Noop>();
    if run.is_tuned() {
        // Without a refetch delay, a worker with a local queue spins when idle.
        let refetch = RefetchDelayConfig::default().with_duration(Duration::from_millis(100));
        options = options
            .concurrency(500)
            .local_queue(
                LocalQueueConfig::default()
                    .with_size(if run.is_far() { 20_000 } else { 5_000 })
                    .with_refetch_delay(refetch),
            )
            .complete_job_batch_delay(Duration::from_millis(25));
    }
    let worker = options.init().await?;
    let queue = Queue(worker.create_utils());
    let unfinished =
        contenders::counter(&run, "SELECT count(*) FROM graphile_worker._private_jobs").await?;
    run.measure(queue, async move { Ok(worker.run().await?) }, unfinished)
        .await
}
