//! Moving the rows of `activity_task_record`, so that none is ever open in both systems.

use futures::StreamExt;
use taskwheel::{
    chrono::{DateTime, NaiveDateTime, TimeDelta, Utc},
    prelude::*,
    sqlx::{self, AssertSqlSafe, Row, mysql::MySqlRow},
};

use crate::rewards::{MAX_ATTEMPTS, Pay, reward_key};

/// The old table's times are local, and this far ahead of UTC.
const OLD_OFFSET: TimeDelta = TimeDelta::hours(8);
const IN_DOUBT: &str =
    "the old worker stopped while running this: retry it only if the ledger lacks the reward";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OldWorker {
    Running,
    Stopped,
}

/// Moves every row that the old worker is not working on. It is safe to repeat.
pub(crate) async fn move_all(store: &MySqlStore, old_worker: OldWorker) -> Result<(), BoxError> {
    hand_over_open_rows(store).await?;
    import_history(store, old_worker).await
}

/// The rows that the old worker would run, now or later.
fn is_open() -> String {
    format!(
        "(status = 'PENDING'
          OR status = 'FAILED' AND next_retry_time IS NOT NULL AND retry_count < {MAX_ATTEMPTS})"
    )
}

/// Takes each open row from the old worker in the transaction that enqueues it.
async fn hand_over_open_rows(store: &MySqlStore) -> Result<(), BoxError> {
    let is_open = is_open();
    let find = format!("SELECT id FROM activity_task_record WHERE {is_open}");
    let ids: Vec<i64> = (sqlx::query_scalar(AssertSqlSafe(find)).fetch_all(store.pool())).await?;
    let mut moved = 0;
    for page in ids.chunks(500) {
        // The old worker may have claimed some since, so the condition is checked under the lock.
        let page = Vec::from_iter(page.iter().map(i64::to_string)).join(",");
        let (table, these) = (
            "activity_task_record FORCE INDEX (PRIMARY)",
            format!("id IN ({page}) AND {is_open}"),
        );
        let lock = format!("SELECT * FROM {table} WHERE {these} FOR UPDATE");
        let mark = format!("UPDATE {table} SET status = 'MOVED' WHERE {these}");

        let mut tx = store.begin().await?;
        let rows = (sqlx::raw_sql(AssertSqlSafe(lock)).fetch_all(&mut *tx)).await?;
        let tasks: Vec<_> = rows.iter().map(open_task).collect::<Result<_, _>>()?;
        moved += store.enqueue_all_in(&mut tx, tasks).await?.len();
        sqlx::raw_sql(AssertSqlSafe(mark)).execute(&mut *tx).await?;
        tx.commit().await?;
    }
    println!("Handed over {moved} open rows");
    Ok(())
}

/// Imports the rows that will change no more, so that their keys stay taken.
async fn import_history(store: &MySqlStore, old_worker: OldWorker) -> Result<(), BoxError> {
    let ended = match old_worker {
        OldWorker::Running => "'SUCCESS', 'FAILED'",
        OldWorker::Stopped => "'SUCCESS', 'FAILED', 'PROCESSING'",
    };
    let select = format!(
        "SELECT * FROM activity_task_record WHERE status IN ({ended}) AND NOT {} ORDER BY id",
        is_open()
    );
    let rows = sqlx::query(AssertSqlSafe(select)).fetch(store.pool());
    let import = store.import(rows.map(|row| finished_task(&row?)));
    let report = |so_far: taskwheel::Imported| {
        let (added, known) = (so_far.added, so_far.duplicates);
        println!("Imported {added} finished rows, and passed over {known} that were there");
    };
    import.progress(report).await?;
    Ok(())
}

fn task(row: &MySqlRow) -> sqlx::Result<NewTask> {
    let failures: i32 = row.try_get("retry_count")?;
    let has_succeeded = row.try_get::<&str, _>("status")? == "SUCCESS";
    let task = NewTask::from_json(Pay::KIND, row.try_get("payload")?)
        .key(reward_key(row.try_get("biz_key")?))
        .attempts_used(failures.unsigned_abs() + u32::from(has_succeeded));
    Ok(match row.try_get::<Option<&str>, _>("last_error")? {
        Some(error) => task.last_error(error),
        None => task,
    })
}

fn open_task(row: &MySqlRow) -> sqlx::Result<NewTask> {
    Ok(match row.try_get("next_retry_time")? {
        Some(time) => task(row)?.run_at(in_utc(time)),
        None => task(row)?,
    })
}

fn finished_task(row: &MySqlRow) -> sqlx::Result<NewTask> {
    let (task, time) = (task(row)?, in_utc(row.try_get("update_time")?));
    let error: Option<&str> = row.try_get("last_error")?;
    Ok(match row.try_get("status")? {
        "SUCCESS" => task.already_succeeded(time),
        "FAILED" => task.already_failed(time, error.unwrap_or("it failed in the old system")),
        _ => task.already_failed(time, IN_DOUBT),
    })
}

fn in_utc(local: NaiveDateTime) -> DateTime<Utc> {
    (local - OLD_OFFSET).and_utc()
}
