//! Drain rate, enqueue rates and pick-up latency.

use std::{
    future::pending,
    sync::Arc,
    time::{Duration, Instant},
};

use taskwheel::prelude::*;
use tokio::{sync::mpsc, task::JoinSet, time::sleep};

use crate::{
    Result,
    backend::{Backend, Database, Store},
    load::*,
    report,
};

pub(crate) async fn rates(backend: Backend) -> Result {
    figure(backend, "Drain", usual_drain).await?;
    figure(backend, "Drain, keyed", keyed_drain).await?;
    figure(backend, "Bulk enqueue", async |fresh| {
        fill(fresh, BACKLOG, task).await
    })
    .await?;
    figure(backend, "Enqueue, 1 caller", async |fresh| {
        enqueue(fresh, 1).await
    })
    .await?;
    figure(backend, "Enqueue, 64 callers", async |fresh| {
        enqueue(fresh, 64).await
    })
    .await
}

async fn figure(
    backend: Backend,
    label: &str,
    measure: impl AsyncFn(&Database) -> Result<f64>,
) -> Result {
    report_rate(
        label,
        median(async || backend.with_fresh(&measure).await).await?,
    );
    Ok(())
}

async fn keyed_drain(database: &Database) -> Result<f64> {
    fill(database, BACKLOG, |at| task(at).key(format!("reward-{at}"))).await?;
    drain(consumer(database), BACKLOG).await
}

async fn enqueue(database: &Database, callers: usize) -> Result<f64> {
    let start = Instant::now();
    let caller = |store: Store| async move {
        let mut count = 0;
        while start.elapsed() < Duration::from_millis(500) {
            store.enqueue(task(count)).await?;
            count += 1;
        }
        Result::Ok(count)
    };
    let callers: JoinSet<_> = (0..callers)
        .map(|_| caller(database.store.clone()))
        .collect();
    let count = callers.join_all().await.into_iter().sum::<Result<_>>()?;
    Ok(rate(count, start))
}

pub(crate) async fn pickup(backend: Backend) -> Result {
    let measure = async |database: &Database| {
        latency(database, "Pick-up", database.store.clone(), 300, false).await?;
        latency(
            database,
            "Pick-up by a batch handler",
            database.store.clone(),
            300,
            true,
        )
        .await?;
        if backend == Backend::Memory {
            return Ok(());
        }
        // A store of its own shares nothing with the consumer's but the database.
        let elsewhere = Arc::new(taskwheel::connect(&database.url).await?);
        let label = "Pick-up from another process";
        latency(database, label, elsewhere.clone(), 100, false).await?;
        // The pauses span a whole poll interval, so that tasks meet the consumer at every phase.
        let quiet = || Duration::from_millis(fastrand::u64(1500..2500));
        let mut waits = waits(database, elsewhere, 21, quiet, false).await?;
        report_wait(
            "The same after a quiet spell",
            50,
            percentile(&mut waits, 50),
        );
        Ok(())
    };
    backend.with_fresh(measure).await
}

async fn latency(
    database: &Database,
    label: &str,
    producer: Store,
    count: usize,
    in_batches: bool,
) -> Result {
    let pause = || Duration::from_millis(fastrand::u64(7..20));
    let mut waits = waits(database, producer, count, pause, in_batches).await?;
    for percent in [50, 99] {
        report_wait(label, percent, percentile(&mut waits, percent));
    }
    Ok(())
}

pub(crate) fn report_wait(label: &str, percent: usize, wait: f64) {
    report(
        format_args!("{label}, p{percent}, ms"),
        format_args!("{wait:.2}"),
    );
}

/// The milliseconds from before each enqueue call to the handler's start, on an idle consumer.
pub(crate) async fn waits(
    database: &Database,
    producer: Store,
    count: usize,
    pause: impl Fn() -> Duration,
    in_batches: bool,
) -> Result<Vec<f64>> {
    const WARM_UP: usize = 5;
    let (started, mut starts) = mpsc::unbounded_channel();
    let start = move || std::future::ready(started.send(Instant::now()).map_err(TaskError::from));
    let consumer = Consumer::new(database.store.clone());
    let consumer = match in_batches {
        true => consumer.batch_handler(batch_fn(KIND, move |_: TaskBatch<Payload>| start())),
        false => consumer.handler(handler_fn(KIND, move |_: Task<Payload>| start())),
    };
    let (handle, mut waits) = (consumer.handle(), Vec::new());
    let measure = async {
        for number in 0..WARM_UP + count {
            sleep(pause()).await;
            let sent = Instant::now();
            producer.enqueue(task(number)).await?;
            let started = starts.recv().await.ok_or("the consumer is gone")?;
            waits.push((started - sent).as_secs_f64() * 1e3);
        }
        // A task that was left unsettled would run again in the next measurement.
        until(|| handle.counts().succeeded == waits.len() as u64).await
    };
    beside(consumer.run(pending::<()>()), measure).await?;
    Ok(waits.split_off(WARM_UP))
}
