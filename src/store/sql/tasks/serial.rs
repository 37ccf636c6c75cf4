//! Serial keys: one task of each at a time, in order.
//!
//! Such a task is inserted blocked. Whatever may let a line move leaves a nudge in the same
//! transaction, and a later claim acts on it. Promoting the next task at the settle itself would
//! miss one whose enqueue had yet to commit, and strand it.

use std::collections::{BTreeSet, HashMap};

use crate::{
    Error,
    store::{
        Wakeup,
        sql::{
            connection::Session,
            engine::Engine,
            text::{Arg, MAX_LOOKUPS, sql},
        },
    },
};

const NUDGES_PER_ROUND: usize = 500;
const ROUNDS: usize = 40;

pub(super) async fn nudge(session: &mut Session<'_>, mut keys: Vec<&str>) -> Result<(), Error> {
    keys.sort_unstable();
    keys.dedup();
    for keys in keys.chunks(NUDGES_PER_ROUND) {
        let rows = session
            .dialect
            .rows(1, keys.iter().map(|&key| key.into()).collect());
        session
            .execute(sql!("INSERT INTO taskwheel_nudges (serial_key)").then(rows))
            .await?;
    }
    Ok(())
}

/// Acts on the nudges that nobody else is acting on, until some line has moved. So one round's
/// tasks run and settle while the next round's are promoted.
pub(super) async fn promote(engine: &Engine) -> Result<(), Error> {
    for _ in 0..ROUNDS {
        match engine.retry(|| promote_some(engine)).await? {
            Round::Last => return Ok(()),
            Round::Moved => break,
            Round::Fruitless => {}
        }
    }
    // The claim must get its turn, and ask again for the rest.
    engine
        .notifier
        .announce(&engine.connections, vec![Wakeup::AnyKind]);
    Ok(())
}

async fn promote_some(engine: &Engine) -> Result<Round, Error> {
    let mut tx = engine.begin().await?;
    let take = sql!(
        "SELECT id, serial_key FROM taskwheel_nudges ORDER BY id LIMIT ? {LockOrSkip}",
        NUDGES_PER_ROUND
    );
    let nudges = tx.fetch(take).await?;
    let (mut moved, mut put_back) = (0, 0);
    if !nudges.is_empty() {
        let ids = Arg::list(nudges.iter().map(|nudge| nudge.int("id")));
        tx.execute(sql!("{DeleteNudgesWhere} id IN ?", ids)).await?;
        let keys = nudges
            .iter()
            .map(|nudge| nudge.text("serial_key"))
            .collect();
        (moved, put_back) = unblock(&mut tx, keys).await?;
    }
    let round = if nudges.len() < NUDGES_PER_ROUND || put_back == nudges.len() {
        Round::Last
    } else if moved == 0 {
        Round::Fruitless
    } else {
        Round::Moved
    };
    engine.commit(tx).await.map(|()| round)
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
        "SELECT serial_key FROM taskwheel_tasks {ByHead} WHERE {HeadKey} IN ? AND {IsHead}",
        Arg::list(&keys),
    );
    for row in tx.fetch(headed).await? {
        keys.remove(&row.text("serial_key"));
    }
    let mut lines = HashMap::new();
    for keys in Vec::from_iter(keys.iter().map(String::as_str)).chunks(MAX_LOOKUPS) {
        let rows = tx.fetch(tx.dialect.oldest_blocked(keys)).await?;
        lines.extend(rows.iter().map(|row| (row.id(), row.text("serial_key"))));
    }
    if lines.is_empty() {
        return Ok((0, 0));
    }
    // The sum keeps the planner from scanning the index of all blocked tasks in place of the ids.
    let free = sql!(
        "SELECT id, kind FROM taskwheel_tasks {ById} WHERE id IN ? AND blocked + 0 > 0 {LockOrSkip}",
        Arg::list(lines.keys().copied())
    );
    let free = tx.fetch(free).await?;
    for row in &free {
        lines.remove(&row.id());
        tx.wake_kind(&row.text("kind"));
    }
    if !free.is_empty() {
        let ids = Arg::list(free.iter().map(|row| row.id()));
        tx.execute(sql!(
            "UPDATE taskwheel_tasks {ById} SET blocked = blocked - 1 WHERE id IN ?",
            ids
        ))
        .await?;
    }
    nudge(tx, lines.values().map(String::as_str).collect()).await?;
    Ok((free.len(), lines.len()))
}
