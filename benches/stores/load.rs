//! The workload that the scenarios share: tasks of 100 bytes, and handlers that do nothing.

use std::{
    future::pending,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use taskwheel::{HandlerFn, prelude::*};
use tokio::time::sleep;

use crate::{
    Result,
    backend::{Database, Store},
    report,
};

pub(crate) const BACKLOG: usize = 50_000;
pub(crate) const KIND: &str = "noop";
const BATCH: usize = 1000;

#[derive(Serialize, Deserialize)]
pub(crate) struct Payload {
    number: usize,
    text: String,
}

/// The number in the environment's `variable`, or else `usual`.
pub(crate) fn setting(variable: &str, usual: usize) -> Result<usize> {
    let number = std::env::var(variable).map_or(Ok(usual), |text| text.trim().parse());
    let number = number.ok().filter(|&number| number > 0);
    Ok(number.ok_or_else(|| format!("{variable} must be a whole number above 0"))?)
}

pub(crate) fn rounds_wanted() -> Result<usize> {
    setting("TASKWHEEL_BENCH_ROUNDS", 5)
}

pub(crate) fn payload(number: usize) -> Payload {
    let digits = number.max(1).ilog10() as usize + 1;
    let text = "x".repeat(100 - r#"{"number":,"text":""}"#.len() - digits);
    Payload { number, text }
}

pub(crate) fn task_of(kind: &str, number: usize) -> NewTask {
    NewTask::new(kind, payload(number))
}

pub(crate) fn task(number: usize) -> NewTask {
    task_of(KIND, number)
}

pub(crate) fn noop(kind: &str) -> HandlerFn {
    handler_fn(kind, |_: Task<Payload>| async { Ok(()) })
}

pub(crate) fn sleeping(kind: &str, time: Duration) -> HandlerFn {
    handler_fn(kind, move |_: Task<Payload>| async move {
        sleep(time).await;
        Ok(())
    })
}

pub(crate) fn consumer(database: &Database) -> Consumer<Store> {
    Consumer::new(database.store.clone()).handler(noop(KIND))
}

/// A consumer of the kinds `noop-0`, `noop-1` and so on.
pub(crate) fn consumer_of_kinds(database: &Database, kinds: usize) -> Consumer<Store> {
    let handlers = (0..kinds).map(|at| noop(&format!("{KIND}-{at}")));
    handlers.fold(Consumer::new(database.store.clone()), Consumer::handler)
}

/// Enqueues in batches, and gives the rate.
pub(crate) async fn fill(
    database: &Database,
    count: usize,
    task: impl Fn(usize) -> NewTask,
) -> Result<f64> {
    let start = Instant::now();
    for first in (0..count).step_by(BATCH) {
        let batch = (first..count.min(first + BATCH)).map(&task);
        database.store.enqueue_all(batch).await?;
    }
    Ok(rate(count, start))
}

/// The rate from the consumer's start until the store has recorded `count` successes.
pub(crate) async fn drain(consumer: Consumer<Store>, count: usize) -> Result<f64> {
    let (handle, start) = (consumer.handle(), Instant::now());
    let drained = async {
        until(|| handle.counts().succeeded >= count as u64).await?;
        Ok(rate(count, start))
    };
    let rate = beside(consumer.run(pending::<()>()), drained).await?;
    match handle.counts().succeeded {
        succeeded if succeeded == count as u64 => Ok(rate),
        succeeded => Err(format!("{succeeded} runs of {count} tasks").into()),
    }
}

/// Enqueues the usual backlog, and gives the rate at which a consumer on its defaults drains it.
pub(crate) async fn usual_drain(database: &Database) -> Result<f64> {
    fill(database, BACKLOG, task).await?;
    drain(consumer(database), BACKLOG).await
}

/// Takes `measure` while `service` runs, and then drops the service.
pub(crate) async fn beside<T>(
    service: impl Future<Output = std::result::Result<(), taskwheel::Error>> + Send + 'static,
    measure: impl Future<Output = Result<T>>,
) -> Result<T> {
    let mut services = tokio::task::JoinSet::new();
    services.spawn(service);
    let outcome = tokio::select! {
        ended = services.join_next() => Err(format!("the service ended: {ended:?}").into()),
        outcome = measure => outcome,
    };
    services.shutdown().await;
    outcome
}

pub(crate) async fn until(condition: impl Fn() -> bool) -> Result {
    let waiting = async {
        while !condition() {
            sleep(Duration::from_millis(1)).await;
        }
    };
    Ok(tokio::time::timeout(Duration::from_secs(600), waiting).await?)
}

pub(crate) fn rate(count: usize, start: Instant) -> f64 {
    count as f64 / start.elapsed().as_secs_f64()
}

pub(crate) fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100) - 1]
}

pub(crate) async fn median(mut measure: impl AsyncFnMut() -> Result<f64>) -> Result<f64> {
    let mut values = vec![0.0; rounds_wanted()?];
    for value in &mut values {
        *value = measure().await?;
    }
    Ok(percentile(&mut values, 50))
}

/// Reports the median of `measure` as a share of the usual drain in an empty database. The two
/// take turns, so that a slow minute falls on both.
pub(crate) async fn compare(
    database: &Database,
    label: &str,
    mut measure: impl AsyncFnMut() -> Result<f64>,
) -> Result {
    let usual = || database.backend.with_fresh(usual_drain);
    let share = median(async || Ok(measure().await? / usual().await?)).await?;
    report_share(label, share);
    Ok(())
}

pub(crate) fn report_rate(label: &str, rate: f64) {
    report(
        format_args!("{label}, per second"),
        format_args!("{rate:.0}"),
    );
}

pub(crate) fn report_share(label: &str, share: f64) {
    report(label, format_args!("{:.0}%", share * 100.0));
}
