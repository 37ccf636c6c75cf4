//! The stretches of ids that hold imported history.
//!
//! Elsewhere, ids rise with `created_at`, and tasks finish in the present. Lists and the emptying of
//! payloads rely on that, so each insert of tasks that finished earlier leaves a row that says where
//! they are.

use std::ops::RangeInclusive;

use chrono::{DateTime, Utc};

use crate::{
    Enqueued, Error,
    store::{
        ValidTask,
        sql::{
            connection::Session,
            text::{Sql, sql},
        },
    },
    time::LATEST,
};

/// Records where the history among `tasks` went, in the transaction that added it at `now`.
pub(super) async fn record(
    tx: &mut Session<'_>,
    tasks: &[&ValidTask],
    answers: &[Enqueued],
    now: DateTime<Utc>,
) -> Result<(), Error> {
    let backdated = tasks.iter().zip(answers).filter_map(|(task, answer)| {
        let time = task.finished_at(now).filter(|&time| time < now)?;
        (!answer.is_duplicate()).then_some((answer.id(), time))
    });
    let (ids, times): (Vec<_>, Vec<_>) = backdated.unzip();
    if ids.is_empty() {
        return Ok(());
    }
    let insert = sql!(
        "INSERT INTO taskwheel_imports (first_id, last_id, earliest, latest, stored_at) VALUES (?, ?, ?, ?, ?)",
        ids.iter().copied().min(),
        ids.iter().copied().max(),
        times.iter().copied().min(),
        times.iter().copied().max(),
        now,
    );
    tx.execute(insert).await.map(drop)
}

/// When the row `task` was inserted, as an expression.
pub(crate) fn stored_at(task: &str) -> Sql<'static> {
    sql!(
        "COALESCE((SELECT MIN(stored_at) FROM taskwheel_imports
                   WHERE last_id >= {task}.id AND first_id <= {task}.id), {task}.created_at)"
    )
}

/// The ids among which lies all the history that was created from `since` and before `until`.
pub(crate) async fn ids_between(
    session: &mut Session<'_>,
    since: Option<DateTime<Utc>>,
    until: Option<DateTime<Utc>>,
) -> Result<Option<RangeInclusive<i64>>, Error> {
    let ends = sql!(
        "SELECT MIN(first_id) AS low, MAX(last_id) AS high FROM taskwheel_imports WHERE latest >= ? AND earliest < ?",
        since.unwrap_or(DateTime::UNIX_EPOCH),
        until.unwrap_or(LATEST),
    );
    let row = session.fetch_one(ends).await?;
    let ends = row.maybe_int("low").zip(row.maybe_int("high"));
    Ok(ends.map(|(low, high)| low..=high))
}

/// Selects a number that grows whenever history is added, since these rows are never deleted.
pub(super) const COUNT: &str = "SELECT COUNT(*) FROM taskwheel_imports";
