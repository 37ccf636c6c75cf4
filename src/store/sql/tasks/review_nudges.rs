//! Rows that ask for a [review](crate::store::rules::review) of a task, or of its dependents.
//!
//! They are only ever inserted by those who cause them, so no two callers wait for each other.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Error, TaskId,
    store::{
        rules::Nudge,
        sql::{
            connection::Session,
            text::{Arg, sql},
        },
    },
};

const NUDGES_PER_ROUND: usize = 500;

/// The tasks of one round of reviews.
#[derive(Default)]
pub(super) struct Taken {
    /// Each task, with how often its review has met a lock.
    pub(super) tasks: BTreeMap<TaskId, u32>,
    /// Whether more nudges may be waiting.
    pub(super) is_full: bool,
}

/// Stores `nudges`, whose reviews have been postponed so many times.
pub(super) async fn leave(
    tx: &mut Session<'_>,
    nudges: impl IntoIterator<Item = Nudge>,
    postponed: u32,
) -> Result<(), Error> {
    let cells = |nudge: &Nudge| -> [Arg<'static>; 3] {
        let (Nudge::Task(id) | Nudge::DependentsOf(id)) = *nudge;
        [
            id.into(),
            (*nudge != Nudge::Task(id)).into(),
            postponed.into(),
        ]
    };
    let nudges = Vec::from_iter(BTreeSet::from_iter(nudges));
    for nudges in nudges.chunks(tx.dialect.sql().max_rows) {
        let insert = sql!("INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed)");
        let rows = tx.dialect.rows(3, nudges.iter().flat_map(cells).collect());
        tx.execute(insert.then(rows)).await?;
    }
    Ok(())
}

/// Uses up the oldest nudges that nobody else has.
pub(super) async fn take(tx: &mut Session<'_>) -> Result<Taken, Error> {
    let mut taken = Taken::default();
    // The second pass takes the dependents that the first has nudged.
    for _ in 0..2 {
        let oldest = sql!(
            "SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews ORDER BY id LIMIT ? {LockOrSkip}",
            NUDGES_PER_ROUND,
        );
        let (rows, mut targets) = (tx.fetch(oldest).await?, Vec::new());
        for row in &rows {
            let (id, postponed) = (TaskId::new(row.int("task_id")), row.count("postponed"));
            if row.flag("of_dependents") {
                targets.push(id);
            } else {
                let fewest = taken.tasks.entry(id).or_insert(postponed);
                *fewest = postponed.min(*fewest);
            }
        }
        if !rows.is_empty() {
            let ids = Arg::list(rows.iter().map(|row| row.id()));
            tx.execute(sql!("{DeleteReviewsWhere} id IN ?", ids))
                .await?;
        }
        taken.is_full = rows.len() == NUDGES_PER_ROUND || !targets.is_empty();
        if targets.is_empty() {
            break;
        }
        let forward = sql!(
            "INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed)
             SELECT task_id, FALSE, 0 FROM taskwheel_dependencies WHERE target_id IN ?",
            Arg::list(targets),
        );
        tx.execute(forward).await?;
    }
    Ok(taken)
}
