//! Handlers that take time.

use std::time::{Duration, Instant};

use taskwheel::{AnyStore, TaskId, prelude::*};
use tokio::task::JoinSet;

use crate::{
    Result,
    backend::{Backend, Database, typed},
    load::*,
    process::drain_elsewhere,
    report,
};

/// A consumer's default.
pub(crate) const CONCURRENCY: usize = 32;
/// How many transactions one round times.
const COUNT: usize = 200 * CONCURRENCY;

pub(crate) async fn quick(backend: Backend) -> Result {
    const EACH: usize = 15_000;
    let time = Duration::from_millis(10);
    let rate_of = async |processes: usize| {
        let measure = async |database: &Database| {
            fill(database, EACH * processes, task).await?;
            let (took, _) = drain_elsewhere(database, processes, time).await?;
            Ok((EACH * processes) as f64 / took.as_secs_f64())
        };
        backend.with_fresh(measure).await
    };
    let (one, four) = (rate_of(1).await?, rate_of(4).await?);
    report_share(
        "10 ms handlers, of 32 ÷ 10 ms",
        one * time.as_secs_f64() / CONCURRENCY as f64,
    );

    // A sleep of 10 ms lasts until the timer's next tick after that.
    let start = Instant::now();
    for _ in 0..200 {
        tokio::time::sleep(time).await;
    }
    report_share(
        "… of 32 ÷ their real length",
        one / rate(200 * CONCURRENCY, start),
    );
    report(
        "Four processes against one",
        format_args!("{:.2}×", four / one),
    );
    Ok(())
}

/// There is a slot for every task, so any task that is hoarded doubles the time.
pub(crate) async fn slow(backend: Backend) -> Result {
    let measure = async |database: &Database| {
        fill(database, 4 * CONCURRENCY, task).await?;
        let (took, shifts) = drain_elsewhere(database, 4, Duration::from_secs(5)).await?;
        let most = shifts.iter().map(|shift| shift.succeeded).max();
        report(
            "128 tasks of 5 s in four processes, seconds",
            format_args!("{:.1}", took.as_secs_f64()),
        );
        report("The most that one process ran", most.unwrap_or_default());
        Ok(())
    };
    backend.with_fresh(measure).await
}

pub(crate) async fn transactions(backend: Backend) -> Result {
    let measure = async |database: &Database| {
        database
            .execute("CREATE TABLE ledger (amount BIGINT)")
            .await?;
        // The three take turns, so that a slow minute falls on all.
        let mut rounds = Vec::new();
        for _ in 0..rounds_wanted()? {
            rounds.push([
                bare_rate(database, false).await?,
                bare_rate(database, true).await?,
                rate_with_complete_in(database).await?,
            ]);
        }
        let median_of = |figure: fn(&[f64; 3]) -> f64| {
            percentile(&mut Vec::from_iter(rounds.iter().map(figure)), 50)
        };
        report_rate("Tasks with `complete_in`", median_of(|rates| rates[2]));
        report_share(
            "… of bare transactions",
            median_of(|rates| rates[2] / rates[0]),
        );
        report_share(
            "Transactions that finish a task by plain SQL, of bare ones",
            median_of(|rates| rates[1] / rates[0]),
        );
        Ok(())
    };
    backend.with_fresh(measure).await
}

/// With `finishes_tasks`, each transaction also ends a task, with no claim before it.
async fn bare_rate(database: &Database, finishes_tasks: bool) -> Result<f64> {
    let update = match database.backend {
        Backend::MySql => {
            "UPDATE taskwheel_tasks SET status = 'succeeded', finished_at = created_at WHERE id = ?"
        }
        _ => {
            "UPDATE taskwheel_tasks SET status = 'succeeded', finished_at = created_at WHERE id = $1"
        }
    };
    let mut updates = vec![None; COUNT];
    if finishes_tasks {
        let added = database.store.enqueue_all((0..COUNT).map(task)).await?;
        updates = Vec::from_iter(added.iter().map(|task| Some((update, task.id()))));
    }
    let write = |store, update| async move { grant(&store, None, update).await };
    rate_of_writers(database, &updates, write).await
}

/// Shares `updates` evenly among [`CONCURRENCY`] writers, and gives the rate at which they are written.
pub(crate) async fn rate_of_writers<U, F>(
    database: &Database,
    updates: &[U],
    write: fn(AnyStore, U) -> F,
) -> Result<f64>
where
    U: Clone + Send + 'static,
    F: Future<Output = Result> + Send + 'static,
{
    let start = Instant::now();
    let writer = |updates: &[U]| {
        let (store, updates) = (database.sql().clone(), updates.to_vec());
        async move {
            for update in updates {
                write(store.clone(), update).await?;
            }
            Result::Ok(())
        }
    };
    let each = updates.len() / CONCURRENCY;
    let writers: JoinSet<_> = updates.chunks(each).map(writer).collect();
    writers.join_all().await.into_iter().collect::<Result>()?;
    Ok(rate(updates.len(), start))
}

pub(crate) async fn rate_with_complete_in(database: &Database) -> Result<f64> {
    let store = database.sql().clone();
    let handler = handler_fn(KIND, move |task: Task<Payload>| {
        let store = store.clone();
        async move { Ok(grant(&store, Some(&task), None).await?) }
    });
    fill(database, COUNT, task).await?;
    drain(
        Consumer::new(database.store.clone()).handler(handler),
        COUNT,
    )
    .await
}

/// A statement that finishes a task, and that task.
type Update = (&'static str, TaskId);

async fn grant(store: &AnyStore, task: Option<&Task<Payload>>, update: Option<Update>) -> Result {
    typed!(store, |store| {
        let mut tx = store.begin().await?;
        sqlx::query("INSERT INTO ledger VALUES (1)")
            .execute(&mut *tx)
            .await?;
        if let Some((update, id)) = update {
            sqlx::query(update).bind(id.get()).execute(&mut *tx).await?;
        }
        if let Some(task) = task {
            store.complete_in(&mut tx, task).await?;
        }
        Ok(tx.commit().await?)
    })
}
