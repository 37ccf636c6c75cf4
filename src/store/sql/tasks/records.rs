//! Reading tasks whole.

use crate::{
    Error, Origin, TaskId, TaskRecord,
    store::{
        LeaseId, Token,
        sql::{
            connection::Session,
            text::{Arg, Row, Sql, sql},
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

/// Loads those of `ids` that exist, as [`load`] does.
pub(crate) async fn load_ids(
    session: &mut Session<'_>,
    ids: Vec<TaskId>,
) -> Result<Vec<TaskRecord>, Error> {
    match ids.is_empty() {
        true => Ok(Vec::new()),
        false => load(session, with_ids(ids)).await,
    }
}

/// The processing tasks that meet `condition`, in order. They are found first and locked by id,
/// since MySQL would lock every running task that it looked at.
pub(super) async fn find_processing(
    session: &mut Session<'_>,
    condition: Sql<'_>,
) -> Result<Vec<TaskId>, Error> {
    let find = sql!("SELECT id FROM taskwheel_tasks {ByRunning} WHERE status = 'processing' AND");
    let rows = session.fetch(find.then(condition)).await?;
    let mut ids = Vec::from_iter(rows.iter().map(|row| row.id()));
    ids.sort_unstable();
    Ok(ids)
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
