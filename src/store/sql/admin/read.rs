//! Looking up particular tasks, and the live consumers.

use crate::{
    Error, ListRequest, TaskId, TaskRecord,
    store::{
        LeaseId, LiveConsumer, TaskRef, TaskSummary,
        sql::{
            connection::Session,
            engine::Engine,
            schema::VERSION,
            tasks::{
                key_rows,
                newest::newest_rows,
                progress,
                records::{self, with_ids},
            },
            text::{Sql, may_be_stored, sql},
        },
    },
};

pub(crate) async fn task(
    session: &mut Session<'_>,
    task: &TaskRef,
) -> Result<Option<TaskRecord>, Error> {
    let rest = match task {
        TaskRef::Id(id) => with_ids([*id]),
        TaskRef::Key { kind, key } => sql!("{ByKey} WHERE kind = ? AND task_key = ?", kind, key),
    };
    let contents = "payload, checkpoint, output";
    let mut found = records::load_with(session, contents, rest).await?;
    if let (TaskRef::Key { kind, key }, []) = (task, &found[..]) {
        let latest = sql!("{ById} WHERE id = (SELECT MAX(task_id + 0)");
        let latest = latest.then(key_rows::from_rows(key, Some(kind)));
        found = records::load_with(session, contents, latest.then(sql!(")"))).await?;
    }
    progress::attach(session, &mut found).await?;
    Ok(found.pop())
}

/// Those of `ids` that exist, in any order.
pub(crate) async fn summaries(
    session: &mut Session<'_>,
    ids: &[TaskId],
) -> Result<Vec<TaskSummary>, Error> {
    let mut found = Vec::with_capacity(ids.len());
    for ids in ids.chunks(ListRequest::MAX_LIMIT) {
        found.extend(summarise(session, with_ids(ids.iter().copied())).await?);
    }
    Ok(found)
}

async fn summarise(session: &mut Session<'_>, rest: Sql<'_>) -> Result<Vec<TaskSummary>, Error> {
    // This reads a whole character more than fits, so that the summary can tell that it was cut.
    // That takes up to four bytes, which is what PostgreSQL counts in SQL_ASCII.
    let preview = TaskSummary::PREVIEW_BYTES + 4;
    let contents =
        format!("SUBSTR(payload, 1, {preview}) AS payload, NULL AS checkpoint, NULL AS output");
    let mut tasks = records::load_with(session, &contents, rest).await?;
    progress::attach(session, &mut tasks).await?;
    Ok(tasks.iter().map(TaskSummary::from).collect())
}

pub(crate) async fn serial_head(
    session: &mut Session<'_>,
    serial_key: &str,
) -> Result<Option<TaskSummary>, Error> {
    if !may_be_stored(serial_key) {
        return Ok(None);
    }
    let head = sql!("{ByHead} WHERE {HeadKey} = ? AND {IsHead}", serial_key);
    if let Some(head) = summarise(session, head).await?.pop() {
        return Ok(Some(head));
    }
    // Until the next claim promotes it, the task whose turn it is is still blocked.
    let next = sql!(
        "{ByLine} WHERE {LineKey} = ? AND blocked > 0 ORDER BY id LIMIT 1",
        serial_key
    );
    Ok(summarise(session, next).await?.pop())
}

pub(crate) async fn recent(
    session: &mut Session<'_>,
    schedules: &[String],
    count: usize,
) -> Result<Vec<TaskSummary>, Error> {
    let rows = newest_rows(session, schedules, count).await?;
    let ids = Vec::from_iter(rows.iter().map(|row| row.id()));
    summaries(session, &ids).await
}

pub(crate) async fn consumers(engine: &Engine) -> Result<Vec<LiveConsumer>, Error> {
    // Every diagnosis reads the consumers, and none may call a schema that is too new healthy.
    engine.reread_version().await?;
    let live = sql!(
        "SELECT id, consumer, host, kinds, schema_version, renewed_at, expires_at FROM taskwheel_leases
         WHERE expires_at > {Now}"
    );
    let rows = engine.checked().await?.pooled().await?.fetch(live).await?;
    let mut live = Vec::from_iter(rows.iter().map(|row| LiveConsumer {
        lease: LeaseId::new(row.int("id")),
        name: row.text("consumer"),
        host: row.text("host"),
        kinds: row.collection("kinds"),
        older_release: row.size("schema_version") < VERSION,
        renewed_at: row.time("renewed_at"),
        expires_at: row.time("expires_at"),
    }));
    live.sort_by(|a, b| (&a.name, a.lease).cmp(&(&b.name, b.lease)));
    Ok(live)
}
