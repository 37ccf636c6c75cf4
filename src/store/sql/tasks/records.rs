//! Reading tasks whole, and writing back what a transition changed.

use super::serial;
use crate::{
    Error, Origin, Status, TaskId, TaskRecord,
    store::{
        LeaseId, Token, Wakeup,
        sql::{
            connection::Session,
            text::{Arg, Fragment, Row, Sql, json_unless_empty, sql},
        },
    },
};

const COLUMNS: &str = "id, kind, task_key, priority, status, run_at, created_at, started_at, \
    finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, \
    cancel_requested, serial_key, blocked, metadata, schedule_name, scheduled_for";

/// The tasks that `rest` picks, which follows `FROM taskwheel_tasks`. Their payloads are empty,
/// and they have no checkpoint or output: no transition reads those.
pub(crate) async fn load(
    session: &mut Session<'_>,
    rest: Sql<'_>,
) -> Result<Vec<TaskRecord>, Error> {
    load_with(
        session,
        "NULL AS payload, NULL AS checkpoint, NULL AS output",
        rest,
    )
    .await
}

/// Locks the first processing tasks that meet `condition`. They are found first and locked by
/// id, since MySQL would lock every running task that it looked at.
pub(crate) async fn lock_processing(
    tx: &mut Session<'_>,
    condition: Sql<'_>,
    limit: usize,
    lock: Fragment,
) -> Result<Vec<TaskRecord>, Error> {
    let find = sql!("SELECT id FROM taskwheel_tasks {ByRunning} WHERE status = 'processing' AND");
    let mut ids: Vec<_> = tx
        .fetch(find.then(condition.clone()))
        .await?
        .iter()
        .map(|row| row.id())
        .collect();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    ids.sort_unstable();
    let still = with_ids(ids)
        .then(sql!("AND {IsProcessing} AND"))
        .then(condition);
    load(tx, still.then(sql!("ORDER BY id LIMIT ? {lock}", limit))).await
}

/// Loads tasks as [`load`] does, with `contents` selecting the `payload`, the `checkpoint` and the `output`.
pub(crate) async fn load_with(
    session: &mut Session<'_>,
    contents: &str,
    rest: Sql<'_>,
) -> Result<Vec<TaskRecord>, Error> {
    let select = sql!("SELECT {COLUMNS}, {contents} FROM taskwheel_tasks");
    Ok(session
        .fetch(select.then(rest))
        .await?
        .iter()
        .map(record)
        .collect())
}

/// The `rest` for tasks with these ids.
pub(crate) fn with_ids(ids: impl IntoIterator<Item = TaskId>) -> Sql<'static> {
    sql!("{ById} WHERE id IN ?", Arg::list(ids))
}

/// Writes back locked tasks after a transition, with all that must follow from it.
pub(crate) async fn save(tx: &mut Session<'_>, tasks: &[TaskRecord]) -> Result<(), Error> {
    for task in tasks {
        let update = sql!(
            "UPDATE taskwheel_tasks {ById} SET status = ?, run_at = ?, finished_at = ?, attempts = ?,
                 recoveries = ?, last_error = ?, failures = ?, lease = ?, token = ?,
                 cancel_requested = ?, blocked = ?, output = ?
             WHERE id = ?",
            task.status.as_str(),
            task.run_at,
            task.finished_at,
            task.attempts,
            task.recoveries,
            task.last_error.as_ref(),
            json_unless_empty(&task.failures),
            task.lease,
            task.token,
            task.cancel_requested,
            i64::from(task.blocked),
            task.output.as_ref(),
            task.id,
        );
        tx.execute(update).await?;
    }
    follow_up(tx, tasks).await
}

/// Writes back locked tasks that all changed as `update` says, with one statement.
pub(crate) async fn save_alike(
    tx: &mut Session<'_>,
    tasks: &[TaskRecord],
    update: Sql<'_>,
) -> Result<(), Error> {
    if !tasks.is_empty() {
        tx.execute(update.then(sql!("id IN ?", Arg::list(tasks.iter().map(|task| task.id)))))
            .await?;
    }
    follow_up(tx, tasks).await
}

/// What must follow when tasks have changed to this state, or have been deleted in it.
pub(crate) async fn follow_up(tx: &mut Session<'_>, tasks: &[TaskRecord]) -> Result<(), Error> {
    for task in tasks {
        if task.cancel_requested {
            tx.wakeups.push(Wakeup::Renew);
        } else if task.status == Status::Pending {
            tx.wake_kind(&task.kind);
        }
    }
    serial::nudge(
        tx,
        tasks
            .iter()
            .filter_map(|task| task.serial_key.as_deref())
            .collect(),
    )
    .await
}

fn record(row: &Row) -> TaskRecord {
    TaskRecord {
        id: row.id(),
        kind: row.text("kind"),
        key: row.maybe_text("task_key"),
        priority: row.int("priority").clamp(i16::MIN.into(), i16::MAX.into()) as i16,
        status: row.status(),
        run_at: row.time("run_at"),
        created_at: row.time("created_at"),
        started_at: row.maybe_time("started_at"),
        finished_at: row.maybe_time("finished_at"),
        attempts: row.count("attempts"),
        max_attempts: row.maybe_count("max_attempts"),
        recoveries: row.count("recoveries"),
        last_error: row.maybe_text("last_error"),
        failures: row.collection("failures"),
        consumer: row.maybe_text("consumer"),
        lease: row.maybe_int("lease").map(LeaseId::new),
        token: row.maybe_int("token").map(Token::new),
        cancel_requested: row.flag("cancel_requested"),
        serial_key: row.maybe_text("serial_key"),
        blocked: row.flag("blocked"),
        metadata: row.collection("metadata"),
        origin: origin(row),
        payload: row.maybe_json("payload").unwrap_or_default(),
        checkpoint: row.maybe_json("checkpoint"),
        output: row.maybe_json("output"),
    }
}

pub(crate) fn origin(row: &Row) -> Option<Origin> {
    Some(Origin::new(
        row.maybe_text("schedule_name")?,
        row.time("scheduled_for"),
    ))
}
