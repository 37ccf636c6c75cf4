//! Handlers that take time.

use std::time::{Duration, Instant};

use taskwheel::{AnyStore, prelude::*};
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
        let bare = median(async || {
            let start = Instant::now();
            let writer = |store: AnyStore| async move {
                for _ in 0..COUNT / CONCURRENCY {
                    grant(&store, None).await?;
                }
                Result::Ok(())
            };
            let writers: JoinSet<_> = (0..CONCURRENCY)
                .map(|_| writer(database.sql().clone()))
                .collect();
            writers.join_all().await.into_iter().collect::<Result>()?;
            Ok(rate(COUNT, start))
        });
        report_rate("Bare transactions", bare.await?);

        let completing = median(async || rate_with_complete_in(database).await);
        report_rate("Tasks with `complete_in`", completing.await?);
        Ok(())
    };
    backend.with_fresh(measure).await
}

pub(crate) async fn rate_with_complete_in(database: &Database) -> Result<f64> {
    let store = database.sql().clone();
    let handler = handler_fn(KIND, move |task: Task<Payload>| {
        let store = store.clone();
        async move { Ok(grant(&store, Some(&task)).await?) }
    });
    fill(database, COUNT, task).await?;
    drain(
        Consumer::new(database.store.clone()).handler(handler),
        COUNT,
    )
    .await
}

async fn grant(store: &AnyStore, task: Option<&Task<Payload>>) -> Result {
    typed!(store, |store| {
        let mut tx = store.begin().await?;
        sqlx::query("INSERT INTO ledger VALUES (1)")
            .execute(&mut *tx)
            .await?;
        if let Some(task) = task {
            store.complete_in(&mut tx, task).await?;
        }
        Ok(tx.commit().await?)
    })
}
