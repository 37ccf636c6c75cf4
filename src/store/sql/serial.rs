//! Serial keys: one task of each at a time, in order.
//!
//! Such a task is inserted blocked. Whatever may let a line move leaves a nudge in the same
//! transaction, and a later claim acts on it. Promoting the next task at the settle itself would
//! miss one whose enqueue had yet to commit, and strand it.

use std::collections::{BTreeSet, HashMap};

use super::{
    engine::Engine,
    records::with_ids,
    session::Session,
    statement::{Arg, MAX_ARMS, sql},
};
use crate::{Error, store::Wakeup};

const NUDGES_PER_ROUND: usize = 500;
const ROUNDS: usize = 40;

pub(super) async fn nudge(session: &mut Session<'_>, mut keys: Vec<&str>) -> Result<(), Error> {
    keys.sort_unstable();
    keys.dedup();
    for keys in keys.chunks(NUDGES_PER_ROUND) {
        let rows = session
            .adapter()
            .rows(1, keys.iter().map(|&key| key.into()).collect());
        session
            .execute(sql!("INSERT INTO taskwheel_nudges (serial_key)").then(rows))
            .await?;
    }
    Ok(())
}

/// Nudges the lines of those of these tasks that have one.
pub(super) async fn nudge_lines_of(tx: &mut Session<'_>, ids: Arg<'_>) -> Result<(), Error> {
    let nudge = "INSERT INTO taskwheel_nudges (serial_key)
        SELECT serial_key FROM taskwheel_tasks {by_id} WHERE id IN ? AND serial_key IS NOT NULL";
    tx.execute(sql!(nudge, ids)).await.map(drop)
}

impl Engine {
    /// Acts on the nudges that nobody else is acting on, until some line has moved. So one round's
    /// tasks run and settle while the next round's are promoted.
    pub(super) async fn promote(&self) -> Result<(), Error> {
        for _ in 0..ROUNDS {
            match self.retry(|| self.promote_some()).await? {
                Round::Last => return Ok(()),
                Round::Moved => break,
                Round::Fruitless => {}
            }
        }
        // The claim must get its turn, and ask again for the rest.
        self.announce(vec![Wakeup::AnyKind]);
        Ok(())
    }

    async fn promote_some(&self) -> Result<Round, Error> {
        let mut tx = self.transaction().await?;
        let take = "SELECT id, serial_key FROM taskwheel_nudges ORDER BY id LIMIT ? {lock_or_skip}";
        let nudges = tx.fetch(sql!(take, NUDGES_PER_ROUND)).await?;
        let (mut moved, mut put_back) = (0, 0);
        if !nudges.is_empty() {
            let ids = Arg::list(nudges.iter().map(|nudge| nudge.int(0)));
            tx.execute(sql!("{delete_nudges_with} id IN ?", ids))
                .await?;
            let keys = nudges.iter().map(|nudge| nudge.text(1)).collect();
            (moved, put_back) = unblock(&mut tx, keys).await?;
        }
        let round = if nudges.len() < NUDGES_PER_ROUND || put_back == nudges.len() {
            Round::Last
        } else if moved == 0 {
            Round::Fruitless
        } else {
            Round::Moved
        };
        tx.commit().await.map(|()| round)
    }
}

enum Round {
    /// No nudge is left that could be acted on now.
    Last,
    Moved,
    Fruitless,
}

/// Gives each line that has no head its oldest task as one. If two promoters pick different
/// tasks, a unique index refuses the second, which tries again and finds the head.
///
/// A task that another transaction has locked gets its nudge back. Answers with how many
/// lines moved, and how many nudges went back.
async fn unblock(
    tx: &mut Session<'_>,
    mut keys: BTreeSet<String>,
) -> Result<(usize, usize), Error> {
    let headed = sql!(
        "SELECT serial_key FROM taskwheel_tasks {by_head} WHERE {head_key} IN ? AND {is_head}",
        Arg::list(&keys),
    );
    for row in tx.fetch(headed).await? {
        keys.remove(&row.text(0));
    }
    let mut lines = HashMap::new();
    for keys in Vec::from_iter(keys.iter().map(String::as_str)).chunks(MAX_ARMS) {
        let rows = tx.fetch(tx.adapter().oldest_blocked(keys)).await?;
        lines.extend(rows.iter().map(|row| (row.id(0), row.text(1))));
    }
    if lines.is_empty() {
        return Ok((0, 0));
    }
    // The sum keeps the planner from scanning the index of all blocked tasks in place of the ids.
    let free = with_ids(lines.keys().copied(), "AND blocked + 0 > 0 {lock_or_skip}");
    let free = tx
        .fetch(sql!("SELECT id, kind FROM taskwheel_tasks").then(free))
        .await?;
    for row in &free {
        lines.remove(&row.id(0));
        tx.wake_kind(&row.text(1));
    }
    if !free.is_empty() {
        let unblock = "UPDATE taskwheel_tasks {by_id} SET blocked = blocked - 1 WHERE id IN ?";
        tx.execute(sql!(unblock, Arg::list(free.iter().map(|row| row.id(0)))))
            .await?;
    }
    nudge(tx, lines.values().map(String::as_str).collect()).await?;
    Ok((free.len(), lines.len()))
}
