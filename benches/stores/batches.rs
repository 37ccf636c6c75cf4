//! Batch handlers that write a ledger.

use sqlx::AssertSqlSafe;
use taskwheel::{AnyStore, prelude::*};

use crate::{
    Result,
    backend::{Backend, Database, typed},
    handlers::{CONCURRENCY, rate_of_writers, rate_with_complete_in},
    load::*,
    report,
};

const SIZE: usize = 500;

pub(crate) async fn batches(backend: Backend) -> Result {
    let measure = async |database: &Database| {
        database
            .execute("CREATE TABLE ledger (amount BIGINT)")
            .await?;
        let bare = median(async || bare_rate(database, false).await).await?;
        let by_hand = median(async || bare_rate(database, true).await).await?;
        let single = median(async || rate_with_complete_in(database).await).await?;
        let batched = median(async || rate_with_complete_all_in(database).await).await?;
        report_rate("Rows in bare transactions of 500", bare);
        report_rate("… that also finish 500 tasks by plain SQL", by_hand);
        report_rate("Tasks with `complete_in`", single);
        report_rate("Tasks with `complete_all_in`", batched);
        report(
            "… against `complete_in`",
            format_args!("{:.1}×", batched / single),
        );
        report_share("… of the bare rows", batched / bare);
        report_share("… of those that finish tasks", batched / by_hand);
        Ok(())
    };
    backend.with_fresh(measure).await
}

/// With `finishes_tasks`, each transaction also ends a task for each row, with no claim before it.
async fn bare_rate(database: &Database, finishes_tasks: bool) -> Result<f64> {
    const EACH: usize = BACKLOG.div_ceil(SIZE * CONCURRENCY);
    let mut updates = Vec::new();
    for _ in 0..EACH * CONCURRENCY {
        updates.push(match finishes_tasks {
            true => Some(add_tasks(database).await?),
            false => None,
        });
    }
    let write = |store, update| async move { grant_all(&store, None, update).await };
    Ok(rate_of_writers(database, &updates, write).await? * SIZE as f64)
}

/// Adds a batch's tasks, and answers with the statement that finishes them.
async fn add_tasks(database: &Database) -> Result<String> {
    let added = database.store.enqueue_all((0..SIZE).map(task)).await?;
    let ids = Vec::from_iter(added.iter().map(|task| task.id().to_string())).join(",");
    Ok(format!(
        "UPDATE taskwheel_tasks SET status = 'succeeded', finished_at = created_at WHERE id IN ({ids})"
    ))
}

async fn rate_with_complete_all_in(database: &Database) -> Result<f64> {
    let store = database.sql().clone();
    let handler = batch_fn(KIND, move |batch: TaskBatch<Payload>| {
        let store = store.clone();
        async move { Ok(grant_all(&store, Some(&batch), None).await?) }
    });
    fill(database, BACKLOG, task).await?;
    let consumer = Consumer::new(database.store.clone());
    drain(consumer.batch_handler(handler.size(SIZE)), BACKLOG).await
}

async fn grant_all(
    store: &AnyStore,
    batch: Option<&TaskBatch<Payload>>,
    update: Option<String>,
) -> Result {
    let rows = vec!["(1)"; batch.map_or(SIZE, |batch| batch.len())].join(",");
    let insert = AssertSqlSafe(format!("INSERT INTO ledger VALUES {rows}"));
    typed!(store, |store| {
        let mut tx = store.begin().await?;
        sqlx::query(insert).execute(&mut *tx).await?;
        if let Some(update) = update {
            sqlx::raw_sql(AssertSqlSafe(update))
                .execute(&mut *tx)
                .await?;
        }
        if let Some(batch) = batch {
            store.complete_all_in(&mut tx, batch).await?;
        }
        Ok(tx.commit().await?)
    })
}
