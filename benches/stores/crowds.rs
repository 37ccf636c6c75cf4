//! Many consumers of one kind, each with connections of its own.

use std::{
    future::pending,
    time::{Duration, Instant},
};

use taskwheel::{chrono::Utc, prelude::*};
use tokio::{task::JoinSet, time::sleep};

use crate::{
    Result,
    backend::{Backend, Database},
    footprint::{count_statements, take_statement_count},
    load::*,
    report,
};

const CROWD: usize = 50;

pub(crate) async fn crowds(backend: Backend) -> Result {
    let rate_of = async |consumers| {
        let measure = async |database: &Database| drain_by(database, consumers).await;
        backend.with_fresh(measure).await
    };
    let share = median(async || Ok(rate_of(CROWD).await? / rate_of(1).await?)).await?;
    report_share("Drain by 50 consumers, against one", share);
    count_statements(backend);
    backend.with_fresh(lone_enqueues).await
}

/// Runs `measure` beside consumers that have started and come to rest.
async fn with_consumers<T>(
    database: &Database,
    count: usize,
    measure: impl AsyncFnOnce(&[ConsumerHandle]) -> Result<T>,
) -> Result<T> {
    let (mut consumers, mut handles, mut stores) = (JoinSet::new(), Vec::new(), Vec::new());
    for _ in 0..count {
        let store = taskwheel::connect(&database.url).await?;
        let consumer = Consumer::new(store.clone()).handler(noop(KIND));
        handles.push(consumer.handle());
        consumers.spawn(consumer.run(pending::<()>()));
        stores.push(store);
    }
    sleep(Duration::from_secs(1)).await;
    let outcome = measure(&handles).await;
    consumers.shutdown().await;
    for store in stores {
        store.close().await;
    }
    outcome
}

fn succeeded(handles: &[ConsumerHandle]) -> usize {
    let counts = handles.iter().map(|handle| handle.counts().succeeded);
    counts.sum::<u64>() as usize
}

/// The tasks fall due together, once every consumer has connected.
async fn drain_by(database: &Database, consumers: usize) -> Result<f64> {
    const COUNT: usize = 4 * BACKLOG;
    const LEAD: Duration = Duration::from_secs(6);
    let (start, due) = (Instant::now() + LEAD, Utc::now() + LEAD);
    fill(database, COUNT, |at| task(at).run_at(due)).await?;
    let measure = async |handles: &[ConsumerHandle]| {
        if Instant::now() > start {
            return Err("the tasks fell due before the consumers were ready".into());
        }
        until(|| succeeded(handles) >= COUNT).await?;
        Ok(rate(COUNT, start))
    };
    with_consumers(database, consumers, measure).await
}

/// Counts the statements of a time with lone enqueues, less those of as long a time with none.
async fn lone_enqueues(database: &Database) -> Result {
    const COUNT: usize = 60;
    const GAP: Duration = Duration::from_millis(150);
    let measure = async |handles: &[ConsumerHandle]| {
        take_statement_count();
        let start = Instant::now();
        for number in 0..COUNT {
            database.store.enqueue(task(number)).await?;
            until(|| succeeded(handles) > number).await?;
            sleep(GAP).await;
        }
        let (in_use, took) = (take_statement_count(), start.elapsed());
        sleep(took).await;
        Ok(in_use.saturating_sub(take_statement_count()) / COUNT)
    };
    let each = with_consumers(database, CROWD, measure).await?;
    report(
        "Statements from a lone enqueue on, among 50 idle consumers",
        each,
    );
    Ok(())
}
