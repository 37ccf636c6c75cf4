//! Reading tasks whole, and writing back what a transition changed.

use serde::{Serialize, de::DeserializeOwned};

use super::{
    row::Row,
    serial,
    session::Session,
    statement::{Arg, Sql, sql},
};
use crate::{
    Error, Origin, Status, TaskId, TaskRecord,
    store::{LeaseId, Token, Wakeup},
};

const COLUMNS: &str = "id, kind, task_key, priority, status, run_at, created_at, started_at, \
    finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, \
    cancel_requested, serial_key, blocked, metadata, schedule_name, scheduled_for";

/// The tasks that `rest` picks, which follows `FROM taskwheel_tasks`. Their payloads are empty,
/// and they have no checkpoint or output: no transition reads those.
pub(super) async fn load(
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
pub(super) async fn lock_processing(
    tx: &mut Session<'_>,
    condition: Sql<'_>,
    limit: usize,
    lock: &str,
) -> Result<Vec<TaskRecord>, Error> {
    let find = sql!("SELECT id FROM taskwheel_tasks {by_running} WHERE status = 'processing' AND");
    let mut ids: Vec<_> = tx
        .fetch(find.then(condition.clone()))
        .await?
        .iter()
        .map(|row| row.id(0))
        .collect();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    ids.sort_unstable();
    let still = with_ids(ids, "AND {is_processing} AND").then(condition);
    load(
        tx,
        still.then(sql!(format!("ORDER BY id LIMIT ? {lock}"), limit)),
    )
    .await
}

/// As [`load`], with three expressions that give the payload, the checkpoint and the output.
pub(super) async fn load_with(
    session: &mut Session<'_>,
    contents: &str,
    rest: Sql<'_>,
) -> Result<Vec<TaskRecord>, Error> {
    let select = sql!(format!("SELECT {COLUMNS}, {contents} FROM taskwheel_tasks"));
    Ok(session
        .fetch(select.then(rest))
        .await?
        .iter()
        .map(|row| record(&**row))
        .collect())
}

/// The `rest` for tasks with these ids. `lock` ends the statement.
pub(super) fn with_ids(ids: impl IntoIterator<Item = TaskId>, lock: &str) -> Sql<'static> {
    sql!(format!("{{by_id}} WHERE id IN ? {lock}"), Arg::list(ids))
}

/// Writes back locked tasks after a transition, with all that must follow from it.
pub(super) async fn save(tx: &mut Session<'_>, tasks: &[TaskRecord]) -> Result<(), Error> {
    for task in tasks {
        let update = sql!(
            "UPDATE taskwheel_tasks {by_id} SET status = ?, run_at = ?, finished_at = ?, attempts = ?,
                 recoveries = ?, last_error = ?, failures = ?, lease = ?, token = ?,
                 cancel_requested = ?, blocked = ?, output = ?
             WHERE id = ?",
            task.status.as_str(),
            task.run_at,
            task.finished_at,
            task.attempts,
            task.recoveries,
            task.last_error.as_ref(),
            json(&task.failures),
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
pub(super) async fn save_alike(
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
pub(super) async fn follow_up(tx: &mut Session<'_>, tasks: &[TaskRecord]) -> Result<(), Error> {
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

fn record(row: &(dyn Row + 'static)) -> TaskRecord {
    TaskRecord {
        id: row.id(0),
        kind: row.text(1),
        key: row.maybe_text(2),
        priority: row.int(3).clamp(i16::MIN.into(), i16::MAX.into()) as i16,
        status: status(row, 4),
        run_at: row.time(5),
        created_at: row.time(6),
        started_at: row.maybe_time(7),
        finished_at: row.maybe_time(8),
        attempts: row.count(9),
        max_attempts: row.maybe_count(10),
        recoveries: row.count(11),
        last_error: row.maybe_text(12),
        failures: decoded(row, 13),
        consumer: row.maybe_text(14),
        lease: row.maybe_int(15).map(LeaseId::new),
        token: row.maybe_int(16).map(Token::new),
        cancel_requested: row.flag(17),
        serial_key: row.maybe_text(18),
        blocked: row.flag(19),
        metadata: decoded(row, 20),
        origin: origin(row, 21),
        payload: row.maybe_json(23).unwrap_or_default(),
        checkpoint: row.maybe_json(24),
        output: row.maybe_json(25),
    }
}

/// The schema allows no other word, so the fallback only keeps a damaged row from running.
pub(super) fn status(row: &(dyn Row + 'static), column: usize) -> Status {
    row.text(column).parse().unwrap_or(Status::Failed)
}

/// From `schedule_name` in `column`, and `scheduled_for` in the next.
pub(super) fn origin(row: &(dyn Row + 'static), column: usize) -> Option<Origin> {
    Some(Origin::new(row.maybe_text(column)?, row.time(column + 1)))
}

/// A collection that we keep as JSON. NULL is the empty one.
pub(super) fn decoded<T: DeserializeOwned + Default>(
    row: &(dyn Row + 'static),
    column: usize,
) -> T {
    row.maybe_bytes(column)
        .and_then(|json| serde_json::from_slice(json).ok())
        .unwrap_or_default()
}

pub(super) fn json<T: Serialize + Default + PartialEq>(collection: &T) -> Option<String> {
    (*collection != T::default()).then(|| serde_json::to_string(collection).ok())?
}
