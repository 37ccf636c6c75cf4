//! Looking up particular tasks, and the live consumers.

use crate::{
    Error, ListRequest, TaskId, TaskRecord,
    store::{
        LeaseId, LiveConsumer, TaskRef, TaskSummary,
        sql::{
            engine::Engine,
            records::{self, with_ids},
            session::Session,
            statement::{Arm, ArmField, MAX_ARMS, Sql, sql},
        },
    },
};

pub(super) async fn task(
    session: &mut Session<'_>,
    task: &TaskRef,
) -> Result<Option<TaskRecord>, Error> {
    let rest = match task {
        TaskRef::Id(id) => with_ids([*id], ""),
        TaskRef::Key { kind, key } => sql!("{by_key} WHERE kind = ? AND task_key = ?", kind, key),
    };
    let found = records::load_with(session, "payload, checkpoint, output", rest);
    Ok(found.await?.pop())
}

/// Those of `ids` that exist, in any order.
pub(super) async fn summaries(
    session: &mut Session<'_>,
    ids: &[TaskId],
) -> Result<Vec<TaskSummary>, Error> {
    let mut found = Vec::with_capacity(ids.len());
    for ids in ids.chunks(ListRequest::MAX_LIMIT) {
        found.extend(summarise(session, with_ids(ids.iter().copied(), "")).await?);
    }
    Ok(found)
}

async fn summarise(session: &mut Session<'_>, rest: Sql<'_>) -> Result<Vec<TaskSummary>, Error> {
    // One character more than fits, so that the summary can tell that it was cut.
    let preview = TaskSummary::PREVIEW_BYTES + 1;
    let contents =
        format!("SUBSTR(payload, 1, {preview}) AS payload, NULL AS checkpoint, NULL AS output");
    let tasks = records::load_with(session, &contents, rest).await?;
    Ok(tasks.iter().map(TaskSummary::from).collect())
}

pub(super) async fn serial_head(
    session: &mut Session<'_>,
    serial_key: &str,
) -> Result<Option<TaskSummary>, Error> {
    let head = sql!("{by_head} WHERE {head_key} = ? AND {is_head}", serial_key);
    if let Some(head) = summarise(session, head).await?.pop() {
        return Ok(Some(head));
    }
    // Until the next claim promotes it, the task whose turn it is is still blocked.
    let next = sql!(
        "{by_line} WHERE {line_key} = ? AND blocked > 0 ORDER BY id LIMIT 1",
        serial_key
    );
    Ok(summarise(session, next).await?.pop())
}

pub(super) async fn latest(
    session: &mut Session<'_>,
    schedules: &[String],
) -> Result<Vec<TaskSummary>, Error> {
    // No task has a name with a NUL, which PostgreSQL would refuse to compare.
    let names = schedules.iter().filter(|name| !name.contains('\0'));
    let arms = names.map(|name| Arm {
        name,
        number: 0,
        limit: 1,
    });
    let mut ids = Vec::new();
    for arms in Vec::from_iter(arms).chunks(MAX_ARMS) {
        // With `=`, the primary key would give the order too, and might be walked to its end.
        let newest = sql!(
            "SELECT id FROM taskwheel_tasks {by_schedule} WHERE schedule_name BETWEEN ? AND ?
             ORDER BY schedule_name DESC, id DESC LIMIT 1",
            ArmField::Name,
            ArmField::Name,
        );
        let rows = session.fetch(session.adapter().each(newest, arms)).await?;
        ids.extend(rows.iter().map(|row| row.id(0)));
    }
    summaries(session, &ids).await
}

pub(super) async fn consumers(engine: &Engine) -> Result<Vec<LiveConsumer>, Error> {
    let live = sql!(
        "SELECT id, consumer, host, kinds, renewed_at, expires_at FROM taskwheel_leases
         WHERE expires_at > {now}"
    );
    let rows = engine.slow_reader().await?.fetch(live).await?;
    let mut live = Vec::from_iter(rows.iter().map(|row| LiveConsumer {
        lease: LeaseId::new(row.int(0)),
        name: row.text(1),
        host: row.text(2),
        kinds: records::decoded(&**row, 3),
        renewed_at: row.time(4),
        expires_at: row.time(5),
    }));
    live.sort_by(|a, b| (&a.name, a.lease).cmp(&(&b.name, b.lease)));
    Ok(live)
}
