//! What a flood, a crowd of partitions and the turns themselves cost.
//!
//! `TASKWHEEL_BENCH_TASKS` sets the flood, in place of a million. The other sizes follow it.

use std::{
    future::pending,
    time::{Duration, Instant},
};

use taskwheel::{
    prelude::*,
    store::{ClaimRequest, Lease, Remaining},
};
use tokio::{sync::mpsc, time::sleep};

use crate::{
    Result,
    backend::{Backend, Database},
    load::*,
    report,
};

const DAY: Duration = Duration::from_secs(86_400);

pub(crate) async fn partitions(backend: Backend) -> Result {
    let flood: usize = setting("TASKWHEEL_BENCH_TASKS", 1_000_000)?;
    let (many, backlog) = ((flood / 10).max(4), (flood / 20).max(4));

    let plain = async |fresh: &Database| {
        fill(fresh, backlog, task).await?;
        drain(consumer(fresh), backlog).await
    };
    let plain = backend.with_fresh(plain).await?;
    report_rate("Drain with no partition", plain);
    for partitions in [1, 1000, many] {
        let spread = async |fresh: &Database| spread(fresh, backlog, partitions).await;
        let share = backend.with_fresh(spread).await? / plain;
        report_share(&format!("… spread over {partitions}"), share);
    }

    let crowded = async |database: &Database| {
        crowd(database, many / 4).await?;
        let ten = async |database: &Database| spread(database, backlog / 2, 10).await;
        let share = median(async || Ok(ten(database).await? / backend.with_fresh(ten).await?));
        report_share(
            &format!("Ten partitions, beside {many} that wait"),
            share.await?,
        );
        Ok(())
    };
    backend.with_fresh(crowded).await?;
    let flooded = async |database: &Database| behind_flood(database, flood).await;
    backend.with_fresh(flooded).await
}

/// The drain rate of `count` tasks, or of one for each partition if that is more.
async fn spread(database: &Database, count: usize, partitions: usize) -> Result<f64> {
    let count = count.max(partitions);
    let task = |at| task(at).partition(format!("tenant-{}", at % partitions));
    fill(database, count, task).await?;
    drain(consumer(database), count).await
}

/// Adds `each` partitions that are idle, and as many that are delayed, full and paused.
async fn crowd(database: &Database, each: usize) -> Result {
    let of = |state, at| task(at).partition(format!("{state}-{}", at % each));
    fill(database, each, |at| of("idle", at)).await?;
    drain(consumer(database), each).await?;
    fill(database, each, |at| of("delayed", at).delay(DAY)).await?;
    fill(database, each * 2, |at| of("full", at)).await?;
    fill(database, each, |at| of("paused", at)).await?;
    // A call for each partition would take longer than all the rest.
    for (state, values) in [("full", "FALSE, TRUE"), ("paused", "TRUE, FALSE")] {
        let insert = format!(
            "INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency)
             SELECT DISTINCT kind, partition_key, {values}, 1 FROM taskwheel_tasks
             WHERE partition_key LIKE '{state}-%'"
        );
        database.execute(insert).await?;
    }

    let (lease, mut running) = (Lease::new([KIND], DAY), 0);
    database.store.open_lease(&lease).await?;
    loop {
        let request = ClaimRequest::new(&lease, [(KIND, 1000)]);
        let batch = database.store.claim(&request).await?.batches.remove(0);
        running += batch.tasks.len();
        match batch.remaining {
            Remaining::Due => {}
            _ if running == each => return Ok(()),
            _ => return Err(format!("{running} tasks fill {each} partitions").into()),
        }
    }
}

/// From before the enqueue call to the handler's start, on a consumer that works through the flood.
async fn behind_flood(database: &Database, flood: usize) -> Result {
    fill(database, flood, |at| task(at).partition("flood")).await?;
    let (started, mut starts) = mpsc::unbounded_channel();
    let handler = handler_fn(KIND, move |task: Task<Payload>| {
        if task.partition() != Some("flood") {
            let _ = started.send(Instant::now());
        }
        async {
            sleep(Duration::from_millis(10)).await;
            Ok(())
        }
    });
    let consumer = Consumer::new(database.store.clone()).handler(handler);
    let (handle, mut waits) = (consumer.handle(), Vec::new());
    let measure = async {
        until(|| handle.counts().succeeded > 0).await?;
        for number in 0..30 {
            let sent = Instant::now();
            let task = task(number).partition(format!("tenant-{number}"));
            database.store.enqueue(task).await?;
            let started = starts.recv().await.ok_or("the consumer is gone")?;
            waits.push((started - sent).as_secs_f64() * 1e3);
            sleep(Duration::from_millis(fastrand::u64(20..100))).await;
        }
        Ok(())
    };
    beside(consumer.run(pending::<()>()), measure).await?;
    for (label, percent) in [("p50", 50), ("at most", 100)] {
        report(
            format_args!("Start behind {flood} of another, {label}, ms"),
            format_args!("{:.0}", percentile(&mut waits, percent)),
        );
    }
    Ok(())
}
