//! Reading tasks whole.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::value::RawValue;

use crate::{
    Attempt, Error, FailureCause, KeyPolicy, KeyRule, Metadata, Origin, Status, TaskId, TaskRecord,
    store::{
        ClaimedTask, LeaseId, Token,
        sql::{
            connection::Session,
            engine::Engine,
            text::{Arg, MAX_LOOKUPS, Row, Sql, sql},
        },
    },
    time::micros,
};

const COLUMNS: &str = "id, kind, task_key, priority, status, run_at, created_at, started_at, \
    finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, \
    cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, \
    policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, \
    parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at";

/// The tasks that `rest` picks, which follows `FROM taskwheel_tasks`. Their payloads are empty,
/// and they have no checkpoint, output or progress: no transition reads those.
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
    engine: &Engine,
    condition: Sql<'_>,
) -> Result<Vec<TaskId>, Error> {
    let find = sql!("SELECT id FROM taskwheel_tasks {ByRunning} WHERE status = 'processing' AND");
    let rows = engine.read_by_index(find.then(condition)).await?;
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

/// Selects `columns`, which include the id, of those of `ids` that exist. In a caller's transaction it
/// also finds those that are newer than the snapshot, and locks no others.
pub(super) async fn select_latest(
    session: &mut Session<'_>,
    columns: Sql<'_>,
    ids: &[TaskId],
) -> Result<Vec<Row>, Error> {
    session.avoid_stale_plans();
    let (mut rows, mut missing) = (Vec::new(), BTreeSet::from_iter(ids.iter().copied()));
    for ending in [Sql::default(), sql!("{ReadLatest}")] {
        for ids in Vec::from_iter(missing.clone()).chunks(session.dialect.sql().max_rows) {
            let select = sql!("SELECT")
                .then(columns.clone())
                .then(sql!("FROM taskwheel_tasks"));
            let select = select
                .then(with_ids(ids.iter().copied()))
                .then(ending.clone());
            for row in session.fetch(select).await? {
                missing.remove(&row.id());
                rows.push(row);
            }
        }
    }
    Ok(rows)
}

/// The `id`, `serial_key` and `status` of the first task that waits in each of these lines.
pub(super) async fn first_in_line(
    tx: &mut Session<'_>,
    keys: Vec<&str>,
) -> Result<Vec<Row>, Error> {
    let mut rows = Vec::new();
    for keys in keys.chunks(MAX_LOOKUPS) {
        rows.extend(tx.fetch(tx.dialect.first_in_line(keys)).await?);
    }
    Ok(rows)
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
        policy: policy(row),
        priority: row.int("priority").clamp(i16::MIN.into(), i16::MAX.into()) as i16,
        status: row.status(),
        partition: partition(row),
        run_at: row.maybe_time("queue_run_at").unwrap_or(row.time("run_at")),
        expires_at: row.maybe_time("expires_at"),
        created_at: row.time("created_at"),
        started_at: row.maybe_time("started_at"),
        finished_at: row.maybe_time("finished_at"),
        attempts: row.count("attempts"),
        max_attempts: row.maybe_count("max_attempts"),
        recoveries: row.count("recoveries"),
        last_error: row.maybe_text("last_error"),
        failure_cause: failure_cause(row),
        hook: row.maybe_int("hook").map(TaskId::new),
        hook_for: row.maybe_int("hook_for").map(TaskId::new),
        failures: failures(row),
        consumer: row.maybe_text("consumer"),
        lease: row.maybe_int("lease").map(LeaseId::new),
        token: row.maybe_int("token").map(Token::new),
        cancel_requested: row.flag("cancel_requested"),
        serial_key: row.maybe_text("serial_key"),
        blocked: row.flag("blocked") && !row.status().is_finished(),
        holds_line: row.flag("blocked") && row.status() == Status::Failed,
        continue_on_failure: row.flag("continue_on_failure"),
        metadata: metadata(row),
        origin: origin(row),
        parent: row.maybe_int("parent_id").map(TaskId::new),
        // A success that reads no task first leaves the column as it was.
        parked_at: row
            .maybe_time("parked_at")
            .filter(|_| row.status() != Status::Succeeded),
        workflow: row.collection("workflow"),
        has_steps: row.flag("has_steps"),
        has_dependents: row.flag("has_dependents"),
        payload: row.maybe_json("payload").unwrap_or_default(),
        progress: None,
        checkpoint: row.maybe_json("checkpoint"),
        output: row.maybe_json("output"),
    }
}

pub(super) fn claimed_task(row: &Row) -> ClaimedTask {
    ClaimedTask {
        id: row.id(),
        created_at: row.time("created_at"),
        run_at: row.time("run_at"),
        expires_at: row.maybe_time("expires_at"),
        payload: row.maybe_json("payload").unwrap_or_default(),
        checkpoint: row.maybe_json("checkpoint"),
        key: row.maybe_text("task_key"),
        attempts: row.count("attempts"),
        max_attempts: row.maybe_count("max_attempts"),
        recoveries: row.count("recoveries"),
        partition: partition(row),
        serial_key: row.maybe_text("serial_key"),
        metadata: metadata(row),
        origin: origin(row),
        workflow: row.collection("workflow"),
        is_awaited: row.flag("is_awaited"),
    }
}

fn failure_cause(row: &Row) -> Option<FailureCause> {
    let (word, mut causes) = (
        row.maybe_text("failure_cause")?,
        FailureCause::ALL.iter().copied(),
    );
    causes.find(|cause| cause.as_str() == word && row.status() == Status::Failed)
}

fn policy(row: &Row) -> Option<KeyPolicy> {
    let key = row.maybe_text("policy_key")?;
    let duration = Duration::from_micros(row.int("policy_micros").unsigned_abs());
    let rule = KeyRule::stored(&row.text("policy"), duration);
    Some(KeyPolicy::new(key, rule.unwrap_or(KeyRule::Replace)))
}

/// The value of the column `policy`.
pub(super) fn policy_word(policy: &Option<KeyPolicy>) -> Arg<'static> {
    policy.as_ref().map(|it| it.rule.as_str()).into()
}

/// The value of the column `policy_micros`.
pub(super) fn policy_micros(policy: &Option<KeyPolicy>) -> Arg<'static> {
    let duration = policy.as_ref().and_then(|it| it.rule.duration());
    duration.map(micros).into()
}

/// Text that does not parse becomes the error of a run, so that it is shown and the next write
/// keeps it.
fn failures(row: &Row) -> Vec<Attempt> {
    let Some(text) = row.maybe_text("failures") else {
        return Vec::new();
    };
    let unreadable = |text: &str| {
        let time = row.time("created_at");
        Attempt {
            error: Some(format!("unreadable history: {text}")),
            ..Attempt::new(0, "", time, time)
        }
    };
    let read = |entry: &RawValue| {
        serde_json::from_str(entry.get()).unwrap_or_else(|_| unreadable(entry.get()))
    };
    match serde_json::from_str::<Vec<&RawValue>>(&text) {
        Ok(entries) => entries.into_iter().map(read).collect(),
        Err(_) => vec![unreadable(&text)],
    }
}

/// A value that is no string is given as its JSON. Text that is no object is given whole, under
/// the name `taskwheel:unreadable`.
pub(super) fn metadata(row: &Row) -> Metadata {
    let Some(text) = row.maybe_text("metadata") else {
        return Metadata::new();
    };
    let read = |(name, value): (String, &RawValue)| {
        (
            name,
            serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned()),
        )
    };
    match serde_json::from_str::<BTreeMap<_, _>>(&text) {
        Ok(entries) => entries.into_iter().map(read).collect(),
        Err(_) => Metadata::from([("taskwheel:unreadable".to_owned(), text.clone())]),
    }
}

/// An empty name, as plain SQL may write, stands for none.
pub(super) fn partition(row: &Row) -> Option<String> {
    row.maybe_text("partition_key")
        .filter(|name| !name.is_empty())
}

pub(crate) fn origin(row: &Row) -> Option<Origin> {
    Some(Origin::new(
        row.maybe_text("schedule_name")?,
        row.time("scheduled_for"),
    ))
}
