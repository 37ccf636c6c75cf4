//! The newest tasks of schedules, from which fixed delays count.

use std::collections::HashMap;

use crate::{
    Error, TaskId,
    store::{
        Cursor, NewestTask,
        sql::{
            connection::Session,
            engine::Engine,
            text::{Lookup, LookupField, MAX_LOOKUPS, Row, may_be_stored, sql},
        },
    },
};

/// The `id`, `schedule_name` and `finished_at` of the newest `count` tasks of each schedule.
pub(crate) async fn newest_rows(
    session: &mut Session<'_>,
    schedules: &[String],
    count: usize,
) -> Result<Vec<Row>, Error> {
    let names = schedules.iter().filter(|name| may_be_stored(name));
    let lookups = names.map(|name| Lookup::new(name, 0, count));
    let mut rows = Vec::new();
    for lookups in Vec::from_iter(lookups).chunks(MAX_LOOKUPS) {
        // With `=`, the primary key would give the order too, and might be walked to its end.
        let newest = sql!(
            "SELECT id, schedule_name, finished_at FROM taskwheel_tasks {BySchedule}
             WHERE schedule_name BETWEEN ? AND ? ORDER BY schedule_name DESC, id DESC LIMIT {count}",
            LookupField::Name,
            LookupField::Name,
        );
        rows.extend(
            session
                .fetch(session.dialect.for_each(newest, lookups))
                .await?,
        );
    }
    Ok(rows)
}

/// The newest task of each of these schedules that has one.
pub(crate) async fn newest_tasks(
    session: &mut Session<'_>,
    schedules: &[String],
) -> Result<HashMap<String, NewestTask>, Error> {
    let named = |row: &Row| {
        let task = NewestTask::new(row.id(), row.maybe_time("finished_at"));
        (row.text("schedule_name"), task)
    };
    Ok(newest_rows(session, schedules, 1)
        .await?
        .iter()
        .map(named)
        .collect())
}

/// The tasks from which a fixed delay counts, and which pruning therefore spares.
pub(super) async fn spared(engine: &Engine) -> Result<Vec<TaskId>, Error> {
    let pattern = format!("%{}%", Cursor::FIXED_DELAY);
    let fixed_delays = sql!(
        "SELECT name FROM taskwheel_cursors WHERE terms LIKE ? OR earlier_terms LIKE ?",
        &pattern,
        &pattern,
    );
    let read = || async {
        let mut session = engine.checked().await?.reader().await?;
        let cursors = session.fetch(fixed_delays.clone()).await?;
        let names = Vec::from_iter(cursors.iter().map(|row| row.text("name")));
        let newest = newest_rows(&mut session, &names, 1).await?;
        Ok(newest.iter().map(|row| row.id()).collect())
    };
    engine.retry(read).await
}
