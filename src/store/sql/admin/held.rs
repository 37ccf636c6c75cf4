//! Finding the lines that failed tasks hold, and the tasks that are set aside.

use super::{
    list::{ERRORS_READ, conditions},
    parts,
};
use crate::{
    Error, TaskFilter,
    store::{
        HeldLine, SetAside,
        sql::{
            connection::Session,
            text::{Arg, and_also, sql},
        },
    },
};

pub(crate) async fn lines(
    session: &mut Session<'_>,
    filter: &TaskFilter,
    limit: usize,
) -> Result<Vec<HeldLine>, Error> {
    let kinds = parts::finished_kinds(session, filter.kind.as_deref()).await?;
    if kinds.is_empty() || filter.ids.as_ref().is_some_and(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let ids =
        (filter.ids.as_ref()).map(|ids| and_also(sql!("id IN ?", Arg::list(ids.iter().copied()))));
    let heads = sql!(
        "SELECT id, kind, serial_key, last_error, (
             SELECT COUNT(*) FROM taskwheel_tasks {ByLine}
             WHERE blocked > 0 AND {LineKey} = head.serial_key AND id > head.id AND status = 'pending'
         ) AS waiting
         FROM (SELECT id, kind, serial_key, last_error FROM taskwheel_tasks {ByBlocked}
             WHERE status = 'failed' AND kind IN ? AND blocked > 0",
        Arg::list(kinds),
    );
    let heads = heads.then(ids.unwrap_or_default()).then(conditions(filter));
    let most = if filter.reads_errors() {
        limit.max(ERRORS_READ)
    } else {
        limit
    };
    let mut rows = session
        .fetch(heads.then(sql!("LIMIT ?) head", most)))
        .await?;
    rows.retain(|row| filter.matches_error(row.maybe_text("last_error").as_deref()));
    let mut lines = Vec::from_iter(rows.iter().take(limit).map(|row| {
        HeldLine::new(
            row.id(),
            row.text("kind"),
            row.text("serial_key"),
            row.size("waiting") as u64,
        )
    }));
    lines.sort_by_key(|line| line.task);
    Ok(lines)
}

pub(crate) async fn set_aside(
    session: &mut Session<'_>,
    limit: usize,
) -> Result<Vec<SetAside>, Error> {
    let oldest = sql!(
        "SELECT task_id AS id, reason FROM taskwheel_set_aside ORDER BY task_id LIMIT ?",
        limit
    );
    let rows = session.fetch(oldest).await?;
    Ok(rows
        .iter()
        .map(|row| SetAside::new(row.id(), row.text("reason")))
        .collect())
}
