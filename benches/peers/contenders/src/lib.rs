//! What the contenders on sqlx share.

use anyhow::Result;
use harness::{Run, Store};
use sqlx::{AnyConnection, Connection};

/// Runs `count` on a connection of its own, where it waits behind none of the worker's calls. On
/// PostgreSQL the first count follows a checkpoint, as the drain of a real backlog would.
pub async fn counter(
    run: &Run,
    count: &'static str,
) -> Result<impl AsyncFnMut() -> Result<i64> + use<>> {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(&run.url).await?;
    let mut needs_checkpoint = run.store == Store::Postgres;
    Ok(async move || {
        if std::mem::take(&mut needs_checkpoint) {
            sqlx::raw_sql("CHECKPOINT").execute(&mut connection).await?;
        }
        Ok(sqlx::query_scalar(count).fetch_one(&mut connection).await?)
    })
}

/// Counts the unfinished tasks in taskwheel's schema.
pub const UNFINISHED_IN_TASKWHEEL: &str = "SELECT
    (SELECT count(*) FROM taskwheel_tasks WHERE status = 'pending' AND blocked = 0) +
    (SELECT count(*) FROM taskwheel_tasks WHERE status = 'processing')";
