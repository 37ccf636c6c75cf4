//! Pick-up when a claim must pass over future tasks, or over the rows of finished ones.

use std::{
    future::pending,
    time::{Duration, Instant},
};

use taskwheel::prelude::*;
use tokio::{sync::mpsc, time::interval};

use crate::{
    Result,
    backend::{Backend, Database, typed},
    basics::{report_wait, waits},
    load::*,
};

/// The future tasks all have a higher priority than the one that is due.
pub(crate) async fn priorities(backend: Backend) -> Result {
    for priorities in [1000, 30_000] {
        let measure = async |database: &Database| {
            let day = Duration::from_secs(24 * 3600);
            let future = |at: usize| task(at).delay(day).priority((1 + at % priorities) as i16);
            fill(database, 100_000, future).await?;
            let pause = || Duration::from_millis(100);
            waits(database, database.store.clone(), 30, pause, false).await
        };
        let wait = percentile(&mut backend.with_fresh(measure).await?, 50);
        let label = format!("Pick-up beside 100,000 future tasks of {priorities} priorities");
        report_wait(&label, 50, wait);
    }
    Ok(())
}

/// A long report or a backup keeps the database from removing the old versions of rows.
pub(crate) async fn snapshot(backend: Backend) -> Result {
    let measure = async |database: &Database| {
        let before = pickup_under_load(database, Duration::from_secs(10)).await?;
        report_wait("Pick-up at 1,000 tasks a second", 50, before);
        let begin = match backend {
            Backend::Postgres => "BEGIN ISOLATION LEVEL REPEATABLE READ",
            _ => "START TRANSACTION",
        };
        let after = typed!(database.sql(), |store| {
            let mut tx = store.pool().begin_with(begin).await?;
            let read = sqlx::raw_sql("SELECT MAX(id) FROM taskwheel_tasks");
            read.execute(&mut *tx).await?;
            pickup_under_load(database, Duration::from_secs(180)).await?
        });
        report_wait("The same once a snapshot is 3 minutes old", 50, after);
        Ok(())
    };
    backend.with_fresh(measure).await
}

/// Enqueues five tasks every 5 ms, and gives the median wait in the last five seconds.
async fn pickup_under_load(database: &Database, period: Duration) -> Result<f64> {
    let (start, (waited, mut waits)) = (Instant::now(), mpsc::unbounded_channel());
    let handler = handler_fn(KIND, move |task: Task<Duration>| {
        let wait = start.elapsed().saturating_sub(*task.payload());
        std::future::ready(
            waited
                .send(wait.as_secs_f64() * 1e3)
                .map_err(TaskError::from),
        )
    });
    let feed = async {
        let (mut ticks, mut all) = (interval(Duration::from_millis(5)), Vec::new());
        let count = period.as_millis() as usize;
        for _ in 0..count / 5 {
            ticks.tick().await;
            let tasks = vec![NewTask::new(KIND, start.elapsed()); 5];
            database.store.enqueue_all(tasks).await?;
        }
        while all.len() < count {
            all.push(waits.recv().await.ok_or("the consumer is gone")?);
        }
        Ok(percentile(&mut all[count - 5000..], 50))
    };
    let consumer = Consumer::new(database.store.clone()).handler(handler);
    beside(consumer.run(pending::<()>()), feed).await
}
