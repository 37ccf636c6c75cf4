//! Batch handlers that write a ledger.

use std::time::Instant;

use sqlx::AssertSqlSafe;
use taskwheel::{AnyStore, prelude::*};
use tokio::task::JoinSet;

use crate::{
    Result,
    backend::{Backend, Database, typed},
    handlers::{CONCURRENCY, rate_with_complete_in},
    load::*,
    report,
};

const SIZE: usize = 500;

pub(crate) async fn batches(backend: Backend) -> Result {
    let measure = async |database: &Database| {
        database
            .execute("CREATE TABLE ledger (amount BIGINT)")
            .await?;
        let bare = median(async || bare_rate(database).await).await?;
        let single = median(async || rate_with_complete_in(database).await).await?;
        let batched = median(async || rate_with_complete_all_in(database).await).await?;
        report_rate("Rows in bare transactions of 500", bare);
        report_rate("Tasks with `complete_in`", single);
        report_rate("Tasks with `complete_all_in`", batched);
        report(
            "… against `complete_in`",
            format_args!("{:.1}×", batched / single),
        );
        report_share("… of the bare rows", batched / bare);
        Ok(())
    };
    backend.with_fresh(measure).await
}

async fn bare_rate(database: &Database) -> Result<f64> {
    const EACH: usize = BACKLOG.div_ceil(SIZE * CONCURRENCY);
    let start = Instant::now();
    let writer = |store: AnyStore| async move {
        for _ in 0..EACH {
            grant_all(&store, None).await?;
        }
        Result::Ok(())
    };
    let writers: JoinSet<_> = (0..CONCURRENCY)
        .map(|_| writer(database.sql().clone()))
        .collect();
    writers.join_all().await.into_iter().collect::<Result>()?;
    Ok(rate(EACH * SIZE * CONCURRENCY, start))
}

async fn rate_with_complete_all_in(database: &Database) -> Result<f64> {
    let store = database.sql().clone();
    let handler = batch_fn(KIND, move |batch: TaskBatch<Payload>| {
        let store = store.clone();
        async move { Ok(grant_all(&store, Some(&batch)).await?) }
    });
    fill(database, BACKLOG, task).await?;
    let consumer = Consumer::new(database.store.clone());
    drain(consumer.batch_handler(handler.size(SIZE)), BACKLOG).await
}

async fn grant_all(store: &AnyStore, batch: Option<&TaskBatch<Payload>>) -> Result {
    let rows = vec!["(1)"; batch.map_or(SIZE, |batch| batch.len())].join(",");
    let insert = AssertSqlSafe(format!("INSERT INTO ledger VALUES {rows}"));
    typed!(store, |store| {
        let mut tx = store.begin().await?;
        sqlx::query(insert).execute(&mut *tx).await?;
        if let Some(batch) = batch {
            store.complete_all_in(&mut tx, batch).await?;
        }
        Ok(tx.commit().await?)
    })
}
