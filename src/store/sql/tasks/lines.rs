//! Moving the lines of serial keys: one task of each runs at a time, in order.
//!
//! A line is its tasks with `blocked > 0`, by id. A task that failed and holds its line is one of
//! them, so that nothing behind it gets a turn.

use std::collections::{BTreeMap, BTreeSet};

use chrono::DateTime;
use parking_lot::Mutex;

use super::{
    nudges::{self, NUDGES_PER_ROUND},
    queueing::Arrivals,
    records::{self, first_in_line, with_ids},
    refused, write,
};
use crate::{
    Error, Status, TaskId,
    store::{
        Wakeup,
        sql::{
            connection::Session,
            engine::Engine,
            text::{Arg, Row, sql},
        },
    },
    task::KEY_LINE,
};

/// The most rounds in one claim that move no line.
const FRUITLESS_ROUNDS: usize = 8;

/// What became of some lines.
#[derive(Default)]
struct Advanced {
    moved: usize,
    /// The lines whose next task another transaction has locked, or has overtaken.
    postponed: BTreeSet<String>,
}

/// Acts on the nudges that nobody else is acting on, until some line has moved. So one round's
/// tasks run and settle while the next round's are promoted.
pub(super) async fn promote(
    engine: &Engine,
    kinds: &[&str],
    has_missing_nudges: bool,
) -> Result<(), Error> {
    for _ in 0..FRUITLESS_ROUNDS {
        let round = engine
            .connections
            .retry_race(|| promote_some(engine, kinds, has_missing_nudges));
        let (taken, advanced) = match round.await {
            Err(error) if engine.connections.is_refusal(&error) => {
                promote_around_refusals(engine, kinds).await?
            }
            round => round?,
        };
        if taken < NUDGES_PER_ROUND || advanced.postponed.len() == taken {
            return Ok(());
        }
        if advanced.moved > 0 {
            break;
        }
    }
    // The claim must get its turn, and ask again for the rest.
    engine
        .notifier
        .announce(&engine.connections, vec![Wakeup::AnyKind]);
    Ok(())
}

/// Answers with how many nudges it took, and what became of their lines.
async fn promote_some(
    engine: &Engine,
    kinds: &[&str],
    has_missing_nudges: bool,
) -> Result<(usize, Advanced), Error> {
    let mut tx = engine.begin().await?;
    if has_missing_nudges {
        nudges::leave_missing(&mut tx, kinds).await?;
    }
    let taken = nudges::lock(&mut tx, kinds).await?;
    nudges::delete(&mut tx, &taken).await?;
    let keys = taken.values().map(|nudge| nudge.serial_key.clone());
    let advanced = advance(&mut tx, keys.collect()).await?;
    let again = taken
        .values()
        .filter(|nudge| advanced.postponed.contains(&nudge.serial_key));
    nudges::leave(&mut tx, again.cloned().collect()).await?;
    engine.commit(tx).await.map(|()| (taken.len(), advanced))
}

/// Uses up a round's nudges first, so that a refused task cannot keep them. If this call is cut
/// off, the [`LineSweep`] finds their lines.
async fn promote_around_refusals(
    engine: &Engine,
    kinds: &[&str],
) -> Result<(usize, Advanced), Error> {
    let take = || async {
        let mut tx = engine.begin().await?;
        let taken = nudges::lock(&mut tx, kinds).await?;
        nudges::delete(&mut tx, &taken).await?;
        engine.commit(tx).await.map(|()| taken)
    };
    let keys = Vec::from_iter(
        engine
            .retry(take)
            .await?
            .into_values()
            .map(|nudge| nudge.serial_key),
    );
    advance_around_refusals(engine, &keys).await?;
    Ok((keys.len(), Advanced::default()))
}

/// Walks through all the lines, a few hundred tasks at a time, and moves those that can move. So a
/// line that lost its nudge, as when plain SQL deleted its head, is not stranded.
#[derive(Default)]
pub(crate) struct LineSweep {
    last_key: Mutex<String>,
}

impl LineSweep {
    pub(super) async fn step(&self, engine: &Engine) -> Result<(), Error> {
        let next = sql!(
            "SELECT serial_key FROM taskwheel_tasks {ByLine} WHERE blocked > 0 AND {LineKey} > ?
             ORDER BY {LineKey} LIMIT {NUDGES_PER_ROUND}",
            self.last_key.lock().clone(),
        );
        let rows = engine.read_by_index(next).await?;
        let mut keys = Vec::from_iter(rows.iter().map(|row| row.text("serial_key")));
        *self.last_key.lock() = keys.get(NUDGES_PER_ROUND - 1).cloned().unwrap_or_default();
        keys.dedup();
        advance_around_refusals(engine, &keys).await
    }
}

async fn advance_around_refusals(engine: &Engine, keys: &[String]) -> Result<(), Error> {
    let advance = |keys: &[String]| {
        let keys = BTreeSet::from_iter(keys.iter().cloned());
        async move {
            let attempt = || async {
                let mut tx = engine.begin().await?;
                advance(&mut tx, keys.clone()).await?;
                engine.commit(tx).await.map(|()| Vec::<()>::new())
            };
            engine.connections.retry_race(attempt).await
        }
    };
    let give_up = |key: &String, cause| {
        let key = key.clone();
        async move {
            let first = engine.connections.dialect.first_in_line(&[&key]);
            for row in engine.read_by_index(first).await? {
                let reason = refused::reason("start", &cause);
                refused::give_up(engine, row.id(), sql!("blocked + 0 > 0"), &reason).await?;
            }
            Ok(Vec::new())
        }
    };
    engine
        .connections
        .around_refusals(keys, advance, give_up)
        .await
        .map(drop)
}

/// Gives each line that has no head its first task as one, unless that task has failed. If two
/// transactions pick different tasks, a unique index refuses the second.
async fn advance(tx: &mut Session<'_>, mut keys: BTreeSet<String>) -> Result<Advanced, Error> {
    if keys.is_empty() {
        return Ok(Advanced::default());
    }
    let headed = sql!(
        "SELECT id, serial_key, status FROM taskwheel_tasks {ByHead} WHERE {HeadKey} IN ? AND {IsHead}",
        Arg::list(&keys),
    );
    let heads = tx.fetch(headed).await?;
    let (cancelled, mut postponed) = give_way(tx, &heads).await?;
    for row in heads.iter().filter(|row| !cancelled.contains(&row.id())) {
        keys.remove(&row.text("serial_key"));
    }
    let first = first_in_line(tx, keys.iter().map(String::as_str).collect()).await?;
    let pending = first.iter().filter(|row| row.status() == Status::Pending);
    let mut next = BTreeMap::from_iter(pending.map(|row| (row.text("serial_key"), row.id())));
    if next.is_empty() {
        return Ok(Advanced {
            moved: 0,
            postponed,
        });
    }
    postponed.extend(next.keys().cloned());

    // The sum keeps the planner from scanning the index of all blocked tasks in place of the ids.
    let lock = sql!(
        "SELECT id, kind, status, partition_key FROM taskwheel_tasks {ById} WHERE id IN ? AND blocked + 0 > 0 {LockOrSkip}",
        Arg::list(next.values().copied()),
    );
    let (mut locked, mut arrivals) = (BTreeSet::new(), Arrivals::default());
    for row in tx
        .fetch(lock)
        .await?
        .iter()
        .filter(|row| row.status() == Status::Pending)
    {
        tx.wake_kind(&row.text("kind"));
        arrivals.add(
            &row.text("kind"),
            records::partition(row).as_deref(),
            Some(DateTime::UNIX_EPOCH),
        );
        locked.insert(row.id());
    }
    arrivals.leave(tx).await?;
    next.retain(|_, id| locked.contains(id));
    set_blocked(tx, next.values().copied().collect(), 0).await?;

    // Since the first read, an earlier task may have become the head, run and failed. The write
    // above has waited for that task's transaction, so this read sees it.
    if !tx.dialect.sql().single_writer {
        let first = first_in_line(tx, next.keys().map(String::as_str).collect()).await?;
        let overtakes = |row: &&Row| next.get(&row.text("serial_key")) > Some(&row.id());
        let too_early = Vec::from_iter(
            first
                .iter()
                .filter(overtakes)
                .map(|row| row.text("serial_key")),
        );
        set_blocked(
            tx,
            too_early
                .iter()
                .filter_map(|key| next.remove(key))
                .collect(),
            1,
        )
        .await?;
    }
    postponed.retain(|key| !next.contains_key(key));
    Ok(Advanced {
        moved: next.len(),
        postponed,
    })
}

/// Cancels each head of a key policy's line that waits for another run while a successor waits
/// behind it. Answers with those, and with the lines whose head another transaction has locked.
async fn give_way(
    tx: &mut Session<'_>,
    heads: &[Row],
) -> Result<(BTreeSet<TaskId>, BTreeSet<String>), Error> {
    let may_give_way = |row: &&Row| {
        row.status() == Status::Pending && row.text("serial_key").starts_with(KEY_LINE)
    };
    let heads = heads.iter().filter(may_give_way);
    let mut lines = BTreeMap::from_iter(heads.map(|row| (row.id(), row.text("serial_key"))));
    if lines.is_empty() {
        return Ok(Default::default());
    }
    let lock = with_ids(lines.keys().copied()).then(sql!("{LockOrSkip}"));
    let mut tasks = write::lock(tx, lock).await?;
    for task in &tasks {
        lines.remove(&task.id);
    }
    write::give_way(tx, &mut tasks).await?;
    tasks.retain(|task| task.status.is_finished());
    let cancelled = tasks.iter().map(|task| task.id).collect();
    write::save(tx, tasks).await?;
    Ok((cancelled, lines.into_values().collect()))
}

async fn set_blocked(tx: &mut Session<'_>, ids: Vec<TaskId>, blocked: u8) -> Result<(), Error> {
    if !ids.is_empty() {
        let update = sql!(
            "UPDATE taskwheel_tasks {ById} SET blocked = {blocked} WHERE id IN ?",
            Arg::list(ids)
        );
        tx.execute(update).await?;
    }
    Ok(())
}
