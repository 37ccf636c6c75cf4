//! Nudges: rows that say that a serial key's line may be able to move.
//!
//! A task with a serial key is inserted blocked. Whatever may let a line move leaves a nudge in the
//! same transaction, and a later claim acts on it. Promoting the next task at the settle itself
//! would miss one whose enqueue had yet to commit.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use crate::{
    Error,
    store::sql::{
        connection::Session,
        text::{Arg, Lookup, LookupField, MAX_LOOKUPS, Row, sql},
    },
};

pub(super) const NUDGES_PER_ROUND: usize = 500;

#[derive(Clone)]
pub(super) struct Nudge {
    pub(super) serial_key: String,
    /// The kind of the task that caused it. Consumers of that kind take it first.
    pub(super) kind: Option<String>,
    /// When it becomes urgent for them.
    pub(super) due_at: DateTime<Utc>,
}

impl Nudge {
    /// A nudge that is urgent at once.
    pub(super) fn new(serial_key: &str, kind: &str) -> Self {
        Self {
            serial_key: serial_key.to_owned(),
            kind: Some(kind.to_owned()),
            due_at: DateTime::UNIX_EPOCH,
        }
    }

    fn read(row: &Row) -> (i64, Self) {
        let nudge = Self {
            serial_key: row.text("serial_key"),
            kind: row.maybe_text("kind"),
            due_at: row.time("due_at"),
        };
        (row.int("id"), nudge)
    }
}

/// Stores the first nudge of each line.
pub(super) async fn leave(session: &mut Session<'_>, mut nudges: Vec<Nudge>) -> Result<(), Error> {
    nudges.sort_by(|a, b| a.serial_key.cmp(&b.serial_key));
    nudges.dedup_by(|a, b| a.serial_key == b.serial_key);
    for nudges in nudges.chunks(session.dialect.sql().max_rows) {
        let cells = nudges.iter().flat_map(|nudge| {
            [
                (&nudge.serial_key).into(),
                nudge.kind.as_ref().into(),
                nudge.due_at.into(),
            ]
        });
        let rows = session.dialect.rows(3, cells.collect());
        let insert = sql!("INSERT INTO taskwheel_nudges (serial_key, kind, due_at)");
        session.execute(insert.then(rows)).await?;
    }
    Ok(())
}

/// Locks the oldest nudges that nobody else has, and answers with them by id. If more are waiting,
/// it adds the urgent ones of `kinds`, so that a flood of others cannot delay those.
pub(super) async fn lock(
    tx: &mut Session<'_>,
    kinds: &[&str],
) -> Result<BTreeMap<i64, Nudge>, Error> {
    let oldest = sql!(
        "SELECT id, serial_key, kind, due_at FROM taskwheel_nudges ORDER BY id LIMIT ? {LockOrSkip}",
        NUDGES_PER_ROUND,
    );
    let mut nudges = BTreeMap::from_iter(tx.fetch(oldest).await?.iter().map(Nudge::read));
    if nudges.len() < NUDGES_PER_ROUND {
        return Ok(nudges);
    }
    let share = (NUDGES_PER_ROUND / 5).div_ceil(kinds.len().max(1));
    for kinds in kinds.chunks(MAX_LOOKUPS) {
        let urgent = sql!(
            "SELECT id, serial_key, kind, due_at FROM taskwheel_nudges {ByNudgeKind}
             WHERE kind = ? AND due_at <= {Now} ORDER BY due_at LIMIT ? {LockOrSkip}",
            LookupField::Name,
            LookupField::Limit,
        );
        let lookups = Vec::from_iter(kinds.iter().map(|kind| Lookup::new(kind, 0, share)));
        let rows = tx.fetch(tx.dialect.for_each(urgent, &lookups)).await?;
        nudges.extend(rows.iter().map(Nudge::read));
    }
    Ok(nudges)
}

pub(super) async fn delete(
    tx: &mut Session<'_>,
    nudges: &BTreeMap<i64, Nudge>,
) -> Result<(), Error> {
    if !nudges.is_empty() {
        let ids = Arg::list(nudges.keys().copied());
        tx.execute(sql!("{DeleteNudgesWhere} id IN ?", ids)).await?;
    }
    Ok(())
}

/// Leaves the nudges that plain SQL did not leave for tasks of `kinds`. Where no trigger does that,
/// such a task has 2 in `blocked`.
pub(super) async fn leave_missing(tx: &mut Session<'_>, kinds: &[&str]) -> Result<(), Error> {
    let find = sql!(
        "SELECT id, serial_key, kind FROM taskwheel_tasks {ByBlocked}
         WHERE status = 'pending' AND kind IN ? AND blocked > 1 LIMIT ? {LockOrSkip}",
        Arg::list(kinds.iter().copied()),
        tx.dialect.sql().max_rows,
    );
    let rows = tx.fetch(find).await?;
    if !rows.is_empty() {
        let ids = Arg::list(rows.iter().map(|row| row.id()));
        tx.execute(sql!(
            "UPDATE taskwheel_tasks {ById} SET blocked = 1 WHERE id IN ?",
            ids
        ))
        .await?;
    }
    let nudge = |row: &Row| Nudge::new(&row.text("serial_key"), &row.text("kind"));
    leave(tx, rows.iter().map(nudge).collect()).await
}
