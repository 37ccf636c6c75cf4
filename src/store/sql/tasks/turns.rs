//! A claim of a kind whose partitions take turns, by the rules of [`PartitionState`].

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use chrono::{DateTime, TimeDelta, Utc};

use super::{
    levels::{KindClaim, take_levels},
    limits,
    partition_rows::{self, NO_PARTITION},
    queueing::{Arrivals, DUE, RUNNING, WAITING},
    taker::Taker,
};
use crate::{
    Error, KindLimits,
    store::{
        ClaimedTask, Remaining,
        rules::{self, PartitionState},
        sql::{
            connection::Session,
            text::{Arg, Lookup, LookupField, MAX_LOOKUPS, Row, Sql, sql},
        },
    },
    time::later,
};

/// The most rounds of turns in one claim. Another follows when partitions have left their shares.
const ROUNDS: usize = 8;
/// The fewest partitions that the first round locks, since some may have nothing to start. Each
/// further round doubles it.
const LEAST_PAGE: usize = 16;
/// How many waiting tasks one round finds to be due, unless the shares are larger.
const PROMOTIONS: usize = 2000;

/// Partitions that go on at once are set a microsecond apart, to keep their order. So a turn that
/// is no further off than this has come.
const TIE_BREAK: Duration = Duration::from_micros(MAX_LOOKUPS as u64 + 1);

/// The limits of a kind, and the first partition in its queue.
#[derive(Clone, Copy, Default)]
pub(super) struct Queue {
    pub(super) limits: KindLimits,
    pub(super) remaining: Remaining,
}

/// Selects the [`Queue`] of each of `kinds`, for [`queue`].
pub(super) fn select_queues<'a>(kinds: impl IntoIterator<Item = &'a str>) -> Sql<'a> {
    let columns = limits::COLUMNS;
    sql!(
        "SELECT {columns}, {Now} AS now,
             (SELECT next_turn FROM taskwheel_partitions {ByTurn}
              WHERE kind = kinds.kind AND next_turn IS NOT NULL AND partition_key <> '' ORDER BY next_turn LIMIT 1) AS next_turn,
             (SELECT is_held FROM taskwheel_partitions {ByHeld}
              WHERE kind = kinds.kind AND is_held > FALSE AND partition_key <> '' ORDER BY is_held LIMIT 1) AS is_any_held
         FROM taskwheel_kinds kinds WHERE kind IN ?",
        Arg::list(kinds)
    )
}

pub(super) fn queue(row: &Row) -> (String, Queue) {
    let first = PartitionState {
        next_turn: row.maybe_time("next_turn"),
        ..PartitionState::default()
    };
    let queue = Queue {
        limits: limits::limiter(row).limits,
        remaining: first.remaining(row.flag("is_any_held"), later(row.time("now"), TIE_BREAK)),
    };
    (row.text("kind"), queue)
}

/// One locked partition in a round.
#[derive(Default)]
struct Turn {
    name: String,
    partition: PartitionState,
    running: usize,
    allowance: usize,
    /// Whether partitions that this round has left out are ahead of it.
    is_early: bool,
    share: usize,
    tasks: Vec<ClaimedTask>,
    next_due: Option<DateTime<Utc>>,
}

/// Takes `claim`'s tasks from its partitions, and says what remains of them.
pub(super) async fn take_turns(
    tx: &mut Session<'_>,
    taker: &mut Taker<'_>,
    claim: &mut KindClaim,
    Queue { limits, .. }: Queue,
) -> Result<(), Error> {
    let (mut unpartitioned, mut held) = (Remaining::Nothing, Arrivals::default());
    for round in 0..ROUNDS {
        let count = claim.count.min(taker.room()).min(tx.dialect.sql().max_rows);
        if count == 0 {
            break;
        }
        let page = count.max(LEAST_PAGE << round).min(MAX_LOOKUPS);
        let (mut turns, now) = lock(tx, claim, page).await?;
        if turns.is_empty() {
            break;
        }
        count_running(tx, &claim.kind, &limits, &mut turns).await?;
        for turn in &mut turns {
            turn.allowance = turn.partition.allowance(&limits, turn.running, now);
            claim.batch.limited |= turn.partition.limits_in(&limits).is_limited();
        }
        let allowances = Vec::from_iter(
            turns
                .iter()
                .map(|turn| if turn.is_early { 0 } else { turn.allowance }),
        );
        (turns.iter_mut().zip(rules::shares(count, &allowances)))
            .for_each(|(it, share)| it.share = share);
        take_shares(tx, taker, claim, &mut turns, now).await?;

        let ended = end_turns(&mut turns, &limits, taker.room() > 0, now);
        if let Some(partition) = ended.get(NO_PARTITION).filter(|it| it.is_held) {
            unpartitioned = partition.remaining(true, now);
            claim.hold();
        }
        for (name, partition) in &ended {
            if partition.is_held && name != NO_PARTITION {
                held.add(&claim.kind, Some(name), None);
            }
        }
        partition_rows::save(tx, &claim.kind, ended).await?;
        deal(claim, turns);
    }
    let rows = tx.fetch(select_queues([&*claim.kind])).await?;
    claim.of_partitions = unpartitioned;
    if let Some((_, after)) = rows.first().map(queue) {
        claim.of_partitions = unpartitioned.and(after.remaining);
        // A change of the limits since they were read has not woken what the old ones now hold.
        if after.limits != limits {
            held.leave(tx).await?;
        }
    }
    claim.count = 0;
    Ok(())
}

/// Locks the partitions whose turn it is, in their order, and answers with the store's time too.
async fn lock(
    tx: &mut Session<'_>,
    claim: &KindClaim,
    page: usize,
) -> Result<(Vec<Turn>, DateTime<Utc>), Error> {
    let (columns, has_unpartitioned) = (partition_rows::columns(), !claim.levels.is_empty());
    let select = sql!("SELECT {columns}, {Now} AS now FROM taskwheel_partitions");
    // The tasks with no partition are locked with the others. If they were locked apart, a claim
    // that finds the others locked would give them all its starts.
    let only_named = match has_unpartitioned {
        true => "",
        false => "AND partition_key <> ''",
    };
    let first = sql!(
        "{ByTurn} WHERE kind = ? AND next_turn <= {Now} + ? {only_named} ORDER BY next_turn LIMIT ? {LockOrSkip}",
        &*claim.kind,
        TIE_BREAK,
        page,
    );
    let mut rows = tx.fetch(select.clone().then(first)).await?;
    let is_named = |row: &Row| row.text("partition_key") != NO_PARTITION;
    if has_unpartitioned && rows.iter().all(is_named) {
        let own = sql!(
            "{ByPartition} WHERE kind = ? AND partition_key = '' AND (next_turn IS NULL OR next_turn > {Now} + ?) {LockOrSkip}",
            &*claim.kind,
            TIE_BREAK,
        );
        rows.extend(tx.fetch(select.then(own)).await?);
    }
    let now = rows
        .iter()
        .map(|row| row.time("now"))
        .max()
        .unwrap_or_default();
    let turn = |(name, mut partition): (String, PartitionState)| {
        // The tasks with no partition leave no arrival, so they join the queue here.
        if name == NO_PARTITION {
            partition.arrive(now, now);
        }
        Turn {
            name,
            partition,
            ..Turn::default()
        }
    };
    let mut turns = Vec::from_iter(rows.iter().map(partition_rows::read).map(turn));
    turns.sort_by_key(|turn| turn.partition.next_turn);
    if let Some(last) = turns.get_mut(page) {
        last.is_early = last.name == NO_PARTITION;
    }
    Ok((turns, now))
}

/// `FROM … WHERE` for the tasks of a lookup's partition that have this `queue_state`.
fn in_queue(kind: &str, state: i64) -> Sql<'_> {
    // Plain SQL may have ended a task, and left it in the index.
    let status = if state == RUNNING {
        sql!("{IsProcessing}")
    } else {
        sql!("{IsPending}")
    };
    let from = sql!(
        "FROM taskwheel_tasks {ByQueue}
         WHERE {InQueue} AND queue_state = {state} AND kind = ? AND partition_key = ? AND {QueueBlocked} = 0 AND",
        kind,
        LookupField::Name,
    );
    from.then(status)
}

/// Runs `query` for each named partition to which `limit` gives one, and answers with each row
/// after the place of its turn.
async fn for_each_turn(
    tx: &mut Session<'_>,
    turns: &[Turn],
    query: Sql<'_>,
    limit: impl Fn(&Turn) -> Option<usize>,
) -> Result<Vec<(usize, Row)>, Error> {
    let (places, lookups) = lookups(turns, limit);
    if lookups.is_empty() {
        return Ok(Vec::new());
    }
    let query = sql!("SELECT ? AS lookup,", LookupField::Index).then(query);
    let rows = tx
        .fetch(tx.dialect.for_each(query, &Lookup::padded(lookups)))
        .await?;
    let placed = |row: Row| Some((*places.get(row.size("lookup"))?, row));
    Ok(rows.into_iter().filter_map(placed).collect())
}

fn lookups(
    turns: &[Turn],
    limit: impl Fn(&Turn) -> Option<usize>,
) -> (Vec<usize>, Vec<Lookup<'_>>) {
    let named = turns
        .iter()
        .enumerate()
        .filter(|(_, turn)| turn.name != NO_PARTITION);
    named
        .filter_map(|(at, turn)| Some((at, Lookup::new(&turn.name, 0, limit(turn)?))))
        .unzip()
}

/// Counts after the lock is held, so that no other claim of these partitions is missed.
async fn count_running(
    tx: &mut Session<'_>,
    kind: &str,
    limits: &KindLimits,
    turns: &mut [Turn],
) -> Result<(), Error> {
    let has_limit = |turn: &Turn| turn.partition.limits_in(limits).concurrency.map(|_| 1);
    let count = sql!("COUNT(*) AS running").then(in_queue(kind, RUNNING));
    for (at, row) in for_each_turn(tx, turns, count, has_limit).await? {
        turns[at].running = row.size("running");
    }
    if let Some(turn) = turns
        .iter_mut()
        .find(|it| it.name == NO_PARTITION && has_limit(it).is_some())
    {
        let count = sql!(
            "SELECT COUNT(*) AS running FROM taskwheel_tasks {ByRunning}
             WHERE status = 'processing' AND kind = ? AND COALESCE(partition_key, '') = ''",
            kind
        );
        turn.running = tx.fetch_one(count).await?.size("running");
    }
    Ok(())
}

/// Takes each turn's share, and finds the time of its next task.
async fn take_shares(
    tx: &mut Session<'_>,
    taker: &mut Taker<'_>,
    claim: &mut KindClaim,
    turns: &mut [Turn],
    now: DateTime<Utc>,
) -> Result<(), Error> {
    promote(tx, taker, claim, turns, now).await?;
    let due = || in_queue(&claim.kind, DUE);
    let (places, wanted) = lookups(turns, |turn| Some(turn.share).filter(|&share| share > 0));
    let found = taker.take_queued(tx, due(), &wanted, claim.place).await?;
    for (at, found) in places.into_iter().zip(found) {
        turns[at].tasks = found.tasks;
    }
    let first = sql!("queue_run_at")
        .then(due())
        .then(taker.unless_set_aside())
        .then(sql!(
            "ORDER BY queue_rank, queue_run_at LIMIT ?",
            LookupField::Limit
        ));
    for (at, _) in for_each_turn(tx, turns, first, |_| Some(1)).await? {
        turns[at].next_due = Some(now);
    }
    if let Some(turn) = turns.iter_mut().find(|turn| turn.name == NO_PARTITION) {
        for level in claim.levels.iter().filter(|_| turn.allowance == 0) {
            taker
                .queue_behind_held(tx, (&claim.kind, level.rank), claim.place)
                .await?;
        }
        let (count, earlier) = (claim.count, claim.batch.tasks.len());
        claim.count = turn.share;
        take_levels(tx, taker, std::slice::from_mut(claim)).await?;
        (claim.count, turn.tasks) = (count, claim.batch.tasks.split_off(earlier));
        turn.next_due = (!claim.levels.is_empty()).then_some(now);
    }
    Ok(())
}

/// Makes the waiting tasks whose time has come due, and notes when each turn's next one falls due.
async fn promote(
    tx: &mut Session<'_>,
    taker: &Taker<'_>,
    claim: &KindClaim,
    turns: &mut [Turn],
    now: DateTime<Utc>,
) -> Result<(), Error> {
    let first = |condition: Sql<'static>, ending: Sql<'static>| {
        let order = sql!("ORDER BY queue_run_at LIMIT ?", LookupField::Limit);
        let waiting = in_queue(&claim.kind, WAITING)
            .then(sql!("AND queue_rank = 0"))
            .then(taker.unless_set_aside());
        sql!("id, queue_run_at")
            .then(waiting)
            .then(condition)
            .then(order)
            .then(ending)
    };
    let earliest = || first(Sql::default(), Sql::default());
    let mut next = for_each_turn(tx, turns, earliest(), |_| Some(1)).await?;
    let is_due = |(at, row): &(usize, Row)| {
        (row.time("queue_run_at") <= now).then(|| (&*turns[*at].name, ()))
    };
    let late: HashMap<_, _> = next.iter().filter_map(is_due).collect();
    if !late.is_empty() {
        let page = |turn: &Turn| {
            late.get(&*turn.name)
                .map(|()| turn.share.max(taker.ahead(PROMOTIONS) / late.len()))
        };
        let due = first(sql!("AND queue_run_at <= ?", now), sql!("{LockOrSkip}"));
        let ids = Vec::from_iter(
            for_each_turn(tx, turns, due, page)
                .await?
                .iter()
                .map(|(_, row)| row.id()),
        );
        if !ids.is_empty() {
            let update = sql!(
                "UPDATE taskwheel_tasks {ById} SET queue_state = {DUE}, queue_rank = 0 - priority WHERE id IN ?",
                Arg::list(ids.iter().copied())
            );
            taker.prepare(tx, claim.place, &ids, update).await?;
            next = for_each_turn(tx, turns, earliest(), |_| Some(1)).await?;
        }
    }
    for (at, row) in next {
        turns[at].next_due = Some(row.time("queue_run_at"));
    }
    Ok(())
}

/// Answers with each partition as its turn leaves it. One that has a due task keeps its place if it
/// got no share, or if the request had no room left.
fn end_turns(
    turns: &mut [Turn],
    limits: &KindLimits,
    has_room: bool,
    now: DateTime<Utc>,
) -> BTreeMap<String, PartitionState> {
    // Those that started fewer go first next time, and otherwise they keep their order.
    let mut order = Vec::from_iter(0..turns.len());
    order.sort_by_key(|&at| turns[at].tasks.len());
    let mut ended = BTreeMap::new();
    for (place, at) in order.into_iter().enumerate() {
        let Turn {
            name,
            partition,
            running,
            allowance,
            share,
            tasks,
            next_due,
            ..
        } = &mut turns[at];
        let is_idle = next_due.is_none_or(|time| time > now);
        if is_idle || !tasks.is_empty() || *allowance == 0 || (*share > 0 && has_room) {
            partition.end_turn(limits, *running, tasks.len(), *next_due, now);
            if partition.next_turn == Some(now) {
                partition.next_turn = Some(now + TimeDelta::microseconds(place as i64 + 1));
            }
        } else if name != NO_PARTITION {
            continue;
        }
        ended.insert(name.clone(), *partition);
    }
    ended
}

/// Adds the tasks to the claim, one of each partition in turn.
fn deal(claim: &mut KindClaim, turns: Vec<Turn>) {
    let ranked = turns
        .into_iter()
        .flat_map(|turn| turn.tasks.into_iter().enumerate());
    let mut ranked = Vec::from_iter(ranked);
    ranked.sort_by_key(|&(place, _)| place);
    claim.count -= ranked.len();
    claim
        .batch
        .tasks
        .extend(ranked.into_iter().map(|(_, task)| task));
}
