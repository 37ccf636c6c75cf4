//! Taking the tasks that the probe found.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;

use super::{
    limits,
    probe::{Level, Probe, recoveries_below},
    records,
    refused::NOT_SET_ASIDE,
};
use crate::{
    Error, TaskId,
    store::{
        Batch, Budget, ClaimRequest, ClaimedTask, Remaining,
        sql::{
            connection::Session,
            engine::Engine,
            text::{Arg, Lookup, LookupField, MAX_LOOKUPS, Row, sql},
        },
    },
};

/// One kind's part of a claim in progress.
pub(super) struct KindClaim {
    /// How many more it may take.
    count: usize,
    pub(super) levels: VecDeque<Level>,
    /// Whether due tasks may be left at a level that is no longer in `levels`.
    left_some: bool,
    pub(super) batch: Batch,
}

impl KindClaim {
    /// Says that `if_due` remains, if due tasks may be left.
    fn finish(&mut self, if_due: Remaining) {
        if self.left_some || !self.levels.is_empty() {
            self.batch.remaining = if_due;
        }
    }

    /// Drops the level that `lookup` read, if the `found` tasks were the last to be had there.
    fn close_level(&mut self, lookup: Lookup<'_>, found: usize, passed_over: bool) {
        let Some(at) = self
            .levels
            .iter()
            .position(|level| level.rank == lookup.number)
        else {
            return;
        };
        let level = &mut self.levels[at];
        level.due = level.due.map(|due| due - found);
        if level.due == Some(0) || found < lookup.limit {
            // Tasks that were locked may come back, and beyond a page the next due time is unknown.
            self.left_some |= level.due != Some(0) && !passed_over;
            self.levels.remove(at);
        }
    }
}

/// Takes the tasks in one transaction. So that a refusal can be traced, `marked` lists each task
/// that it wrote, after the place of its kind in the request.
pub(super) async fn take(
    engine: &Engine,
    request: &ClaimRequest,
    probe: &Probe,
    marked: &Mutex<Vec<(usize, TaskId)>>,
) -> Result<Vec<KindClaim>, Error> {
    marked.lock().clear();
    let kinds = request.kinds.iter().zip(&probe.kinds);
    let claims = kinds.map(|(want, due)| KindClaim {
        count: want.count,
        levels: due.levels.iter().copied().collect(),
        left_some: due.is_partial,
        batch: Batch {
            tasks: Vec::new(),
            remaining: due.when_none_is_due(),
            limited: probe.limited.contains(&want.kind),
        },
    });
    let mut claims: Vec<_> = claims.collect();
    let is_wanted =
        |claim: &KindClaim| claim.count.min(request.total) > 0 && !claim.levels.is_empty();
    if !claims.iter().any(is_wanted) {
        claims
            .iter_mut()
            .for_each(|claim| claim.finish(Remaining::Due));
        return Ok(claims);
    }

    let mut tx = engine.begin().await?;
    let names = || request.kinds.iter().map(|want| want.kind.as_str());
    let limited = names()
        .zip(&claims)
        .filter(|(_, claim)| claim.batch.limited && is_wanted(claim));
    let mut limits = limits::lock(&mut tx, limited.map(|(kind, _)| kind).collect()).await?;
    for (kind, claim) in names().zip(&mut claims) {
        claim.count = claim.count.min(limits.allowance(kind));
    }
    let mut budget = Budget::of(request);
    while take_round(&mut tx, request, &mut claims, &mut budget, probe, marked).await? {}
    for (kind, claim) in names().zip(&mut claims) {
        let if_due = limits.spend(&mut tx, kind, claim.batch.tasks.len()).await?;
        claim.finish(if_due);
    }
    engine.commit(tx).await.map(|()| claims)
}

/// Takes from each kind's best levels, and answers whether another round could take more.
async fn take_round(
    tx: &mut Session<'_>,
    request: &ClaimRequest,
    claims: &mut [KindClaim],
    budget: &mut Budget,
    probe: &Probe,
    marked: &Mutex<Vec<(usize, TaskId)>>,
) -> Result<bool, Error> {
    // A driver's rows are several times the size of the tasks, so a round reads only so many.
    let max_rows = tx.dialect.sql().max_rows;
    let (owners, lookups) = lookups(request, claims, budget.total.min(max_rows));
    if lookups.is_empty() {
        return Ok(false);
    }
    // Only a payload within its share comes with the row, so no answer can pass the byte limit.
    let share = budget.bytes / lookups.iter().map(|lookup| lookup.limit).sum::<usize>();
    let and_not_set_aside = match probe.has_set_aside {
        true => format!("AND {NOT_SET_ASIDE}"),
        false => String::new(),
    };
    let query = sql!(
        "SELECT ? AS lookup, id, run_at, expires_at, {Bytes} AS bytes,
             CASE WHEN {Bytes} <= ? THEN payload END AS payload,
             CASE WHEN {Bytes} <= ? THEN checkpoint END AS checkpoint,
             created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow
         FROM taskwheel_tasks {ByReady}
         WHERE status = 'pending' AND blocked = 0 AND kind = ? AND {Rank} = ? AND run_at <= ? AND recoveries < ?
             AND (expires_at IS NULL OR expires_at > {Now}) {and_not_set_aside}
         ORDER BY run_at, id LIMIT ? {LockOrSkip}",
        LookupField::Index,
        share,
        share,
        LookupField::Name,
        LookupField::Number,
        probe.now,
        recoveries_below(budget.suspect),
        LookupField::Limit,
    );
    let mut found: Vec<Vec<_>> = lookups.iter().map(|_| Vec::new()).collect();
    let query = tx.dialect.for_each(query, &Lookup::padded(lookups.clone()));
    for row in tx.fetch(query).await? {
        found[row.size("lookup")].push((claimed_task(&row), row.size("bytes")));
    }

    let (mut ids, mut large, mut has_room) = (Vec::new(), Vec::new(), true);
    for ((owner, lookup), mut tasks) in owners.into_iter().zip(lookups).zip(found) {
        let claim = &mut claims[owner];
        let (count, mut passed_over) = (tasks.len(), probe.has_set_aside);
        tasks.sort_by_key(|(task, _)| (task.run_at, task.id));
        for (task, bytes) in tasks {
            if budget.passes_over(task.is_suspect()) {
                passed_over = true;
                continue;
            }
            has_room = has_room && budget.take(bytes, task.is_suspect());
            if has_room {
                ids.push((owner, task.id));
                large.extend((bytes > share).then_some(task.id));
                claim.count -= 1;
                claim.batch.tasks.push(task);
            }
        }
        if has_room {
            claim.close_level(lookup, count, passed_over);
        }
    }
    if !ids.is_empty() {
        marked.lock().extend(&ids);
        let mark = sql!(
            "UPDATE taskwheel_tasks {ById}
             SET status = 'processing', token = ?, lease = ?, consumer = ?, started_at = {Now}{UnmarkSessionInRow}
             WHERE id IN ?",
            request.token,
            request.lease,
            &request.consumer,
            Arg::list(ids.iter().map(|&(_, id)| id)),
        );
        tx.execute(mark).await?;
    }
    fetch_large(tx, claims, large).await?;
    Ok(has_room)
}

/// Makes a lookup for each level of each kind, up to the first level whose size is unknown. The
/// first list says to which of `claims` each lookup belongs.
fn lookups<'a>(
    request: &'a ClaimRequest,
    claims: &[KindClaim],
    mut total: usize,
) -> (Vec<usize>, Vec<Lookup<'a>>) {
    let mut lookups = Vec::new();
    for (owner, claim) in claims.iter().enumerate() {
        let mut count = claim.count;
        for level in &claim.levels {
            let limit = level.due.unwrap_or(usize::MAX).min(count).min(total);
            if limit == 0 || lookups.len() == MAX_LOOKUPS {
                break;
            }
            lookups.push((
                owner,
                Lookup::new(&request.kinds[owner].kind, level.rank, limit),
            ));
            (count, total) = (count - limit, total - limit);
        }
    }
    lookups.into_iter().unzip()
}

fn claimed_task(row: &Row) -> ClaimedTask {
    ClaimedTask {
        id: row.id(),
        created_at: row.time("created_at"),
        run_at: row.time("run_at"),
        expires_at: row.maybe_time("expires_at"),
        payload: row.maybe_json("payload").unwrap_or_default(),
        checkpoint: row.maybe_json("checkpoint"),
        key: row.maybe_text("task_key"),
        attempts: row.count("attempts"),
        max_attempts: row.maybe_count("max_attempts"),
        recoveries: row.count("recoveries"),
        serial_key: row.maybe_text("serial_key"),
        metadata: records::metadata(row),
        origin: records::origin(row),
        workflow: row.collection("workflow"),
    }
}

/// Reads the payloads and checkpoints that were too large to come with their rows.
async fn fetch_large(
    tx: &mut Session<'_>,
    claims: &mut [KindClaim],
    ids: Vec<TaskId>,
) -> Result<(), Error> {
    if ids.is_empty() {
        return Ok(());
    }
    let contents =
        sql!("SELECT id, payload, checkpoint FROM taskwheel_tasks").then(records::with_ids(ids));
    let mut rows: HashMap<_, _> = tx
        .fetch(contents)
        .await?
        .into_iter()
        .map(|row| (row.id(), row))
        .collect();
    for task in claims.iter_mut().flat_map(|claim| &mut claim.batch.tasks) {
        if let Some(row) = rows.remove(&task.id) {
            (task.payload, task.checkpoint) = (
                row.maybe_json("payload").unwrap_or_default(),
                row.maybe_json("checkpoint"),
            );
        }
    }
    Ok(())
}
