//! Taking the tasks that the probe found.

use std::collections::{HashMap, VecDeque};

use chrono::{DateTime, Utc};

use super::{
    engine::Engine,
    probe::{Level, Probe, recoveries_below},
    records,
    row::Row,
    session::Session,
    statement::{Arg, Arm, ArmField, MAX_ARMS, padded, sql},
    valves,
};
use crate::{
    Error,
    store::{Batch, ClaimRequest, Claimed, ClaimedTask, Remaining, claim::Budget},
};

/// One kind's part of a claim in progress.
struct Taking<'a> {
    kind: &'a str,
    /// How many more it may take.
    count: usize,
    levels: VecDeque<Level>,
    /// Whether due tasks may be left at a level that is no longer in `levels`.
    left_some: bool,
    batch: Batch,
}

impl Engine {
    pub(super) async fn claim(&self, request: &ClaimRequest) -> Result<Claimed, Error> {
        if request.kinds.is_empty() {
            return Ok(Claimed::new(self.reader().await?.now().await?, Vec::new()));
        }
        let mut probe = self.probe(request).await?;
        if !probe.lease_is_live {
            return Err(Error::Stale);
        }
        if probe.has_nudges {
            self.promote().await?;
            probe = self.probe(request).await?;
        }
        let mut takings = self.retry(|| self.take(request, &probe)).await?;
        self.look_beyond(request, &mut takings).await;
        let batches = takings.into_iter().map(|taking| taking.batch);
        Ok(Claimed::new(probe.now, batches.collect()))
    }

    /// Finds what remains of the kinds that ran dry past the probe's page. The tasks are already
    /// ours, so after a failure those kinds simply stay due.
    async fn look_beyond(&self, request: &ClaimRequest, takings: &mut [Taking<'_>]) {
        let mut tasks = takings.iter().flat_map(|taking| &taking.batch.tasks);
        let suspect = request.suspect && !tasks.any(ClaimedTask::is_suspect);
        let mut unsure: Vec<_> = (takings.iter_mut().zip(&request.kinds))
            .filter(|(taking, _)| taking.levels.is_empty() && !taking.batch.tasks.is_empty())
            .filter(|(taking, _)| taking.batch.remaining == Remaining::Due)
            .collect();
        if unsure.is_empty() {
            return;
        }
        let again = ClaimRequest {
            kinds: unsure.iter().map(|&(_, want)| want.clone()).collect(),
            suspect,
            ..request.clone()
        };
        let outlooks = self.probe(&again).await.unwrap_or_default().outlooks;
        for ((taking, _), outlook) in unsure.iter_mut().zip(outlooks) {
            if outlook.levels.is_empty() {
                taking.batch.remaining = outlook.when_none_is_due();
            }
        }
    }

    async fn take<'a>(
        &self,
        request: &'a ClaimRequest,
        probe: &Probe,
    ) -> Result<Vec<Taking<'a>>, Error> {
        let outlooks = request.kinds.iter().zip(&probe.outlooks);
        let takings = outlooks.map(|(want, outlook)| Taking {
            kind: &want.kind,
            count: want.count,
            levels: outlook.levels.iter().copied().collect(),
            left_some: outlook.is_partial,
            batch: Batch {
                tasks: Vec::new(),
                remaining: outlook.when_none_is_due(),
                limited: probe.limited.contains(&want.kind),
            },
        });
        let mut takings: Vec<_> = takings.collect();
        let is_wanted =
            |taking: &Taking| taking.count.min(request.total) > 0 && !taking.levels.is_empty();
        if !takings.iter().any(is_wanted) {
            takings
                .iter_mut()
                .for_each(|taking| taking.finish(Remaining::Due));
            return Ok(takings);
        }

        let mut tx = self.transaction().await?;
        let limited = takings
            .iter()
            .filter(|taking| taking.batch.limited && is_wanted(taking));
        let mut valves = valves::lock(&mut tx, limited.map(|taking| taking.kind).collect()).await?;
        for taking in &mut takings {
            taking.count = taking.count.min(valves.allowance(taking.kind));
        }
        let mut budget = Budget::of(request);
        while take_round(&mut tx, request, &mut takings, &mut budget, probe.now).await? {}
        for taking in &mut takings {
            let if_due = valves
                .spend(&mut tx, taking.kind, taking.batch.tasks.len())
                .await?;
            taking.finish(if_due);
        }
        tx.commit().await.map(|()| takings)
    }
}

impl Taking<'_> {
    fn finish(&mut self, if_due: Remaining) {
        if self.left_some || !self.levels.is_empty() {
            self.batch.remaining = if_due;
        }
    }
}

/// Takes from each kind's best levels, and answers whether another round could take more.
async fn take_round(
    tx: &mut Session<'_>,
    request: &ClaimRequest,
    takings: &mut [Taking<'_>],
    budget: &mut Budget,
    now: DateTime<Utc>,
) -> Result<bool, Error> {
    // A driver's rows are several times the size of the tasks, so a round reads only so many.
    let (most_rows, _) = tx.adapter().phrases().chunk;
    let (owners, arms) = arms(takings, budget.total.min(most_rows));
    if arms.is_empty() {
        return Ok(false);
    }
    // Only a payload within its share comes with the row, so no answer can pass the byte limit.
    let share = budget.bytes / arms.iter().map(|arm| arm.limit).sum::<usize>();
    let query = sql!(
        "SELECT ? AS lookup, id, run_at, {bytes} AS bytes,
             CASE WHEN {bytes} <= ? THEN payload END AS payload,
             CASE WHEN {bytes} <= ? THEN checkpoint END AS checkpoint,
             task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for
         FROM taskwheel_tasks {by_ready}
         WHERE status = 'pending' AND blocked = 0 AND kind = ? AND {rank} = ? AND run_at <= ? AND recoveries < ?
         ORDER BY run_at, id LIMIT ? {lock_or_skip}",
        ArmField::Index,
        share,
        share,
        ArmField::Name,
        ArmField::Number,
        now,
        recoveries_below(budget.suspect),
        ArmField::Limit,
    );
    let mut found: Vec<Vec<_>> = arms.iter().map(|_| Vec::new()).collect();
    let query = tx.adapter().each(query, &padded(arms.clone()));
    for row in tx.fetch(query).await? {
        found[row.size(0)].push((claimed_task(&*row), row.size(3)));
    }

    let (mut ids, mut large, mut has_room) = (Vec::new(), Vec::new(), true);
    for ((owner, arm), mut tasks) in owners.into_iter().zip(arms).zip(found) {
        let taking = &mut takings[owner];
        let (count, mut passed_over) = (tasks.len(), false);
        tasks.sort_by_key(|(task, _)| (task.run_at, task.id));
        for (task, bytes) in tasks {
            if budget.passes_over(task.is_suspect()) {
                passed_over = true;
                continue;
            }
            has_room = has_room && budget.take(bytes, task.is_suspect());
            if has_room {
                ids.push(task.id);
                large.extend((bytes > share).then_some(task.id));
                taking.count -= 1;
                taking.batch.tasks.push(task);
            }
        }
        if has_room {
            taking.close_level(arm, count, passed_over);
        }
    }
    if !ids.is_empty() {
        let mark = sql!(
            "UPDATE taskwheel_tasks {by_id}
             SET status = 'processing', token = ?, lease = ?, consumer = ?, started_at = {now}
             WHERE id IN ?",
            request.token,
            request.lease,
            &request.consumer,
            Arg::list(ids),
        );
        tx.execute(mark).await?;
    }
    fetch_large(tx, takings, large).await?;
    Ok(has_room)
}

/// For each kind, its levels up to the first whose size is unknown; and whose each arm is.
fn arms<'a>(takings: &[Taking<'a>], mut total: usize) -> (Vec<usize>, Vec<Arm<'a>>) {
    let mut arms = Vec::new();
    for (owner, taking) in takings.iter().enumerate() {
        let mut count = taking.count;
        for level in &taking.levels {
            let limit = level.due.unwrap_or(usize::MAX).min(count).min(total);
            if limit == 0 || arms.len() == MAX_ARMS {
                break;
            }
            arms.push((
                owner,
                Arm {
                    name: taking.kind,
                    number: level.rank,
                    limit,
                },
            ));
            (count, total) = (count - limit, total - limit);
        }
    }
    arms.into_iter().unzip()
}

impl Taking<'_> {
    /// Drops the level that `arm` read, if the `found` tasks were the last to be had there.
    fn close_level(&mut self, arm: Arm<'_>, found: usize, passed_over: bool) {
        let Some(at) = self
            .levels
            .iter()
            .position(|level| level.rank == arm.number)
        else {
            return;
        };
        let level = &mut self.levels[at];
        level.due = level.due.map(|due| due - found);
        if level.due == Some(0) || found < arm.limit {
            // Tasks that were locked may come back, and beyond a page the next due time is unknown.
            self.left_some |= level.due != Some(0) && !passed_over;
            self.levels.remove(at);
        }
    }
}

fn claimed_task(row: &(dyn Row + 'static)) -> ClaimedTask {
    ClaimedTask {
        id: row.id(1),
        run_at: row.time(2),
        payload: row.maybe_json(4).unwrap_or_default(),
        checkpoint: row.maybe_json(5),
        key: row.maybe_text(6),
        attempts: row.count(7),
        max_attempts: row.maybe_count(8),
        recoveries: row.count(9),
        serial_key: row.maybe_text(10),
        metadata: records::decoded(row, 11),
        origin: records::origin(row, 12),
    }
}

async fn fetch_large(
    tx: &mut Session<'_>,
    takings: &mut [Taking<'_>],
    ids: Vec<crate::TaskId>,
) -> Result<(), Error> {
    if ids.is_empty() {
        return Ok(());
    }
    let contents = sql!("SELECT id, payload, checkpoint FROM taskwheel_tasks")
        .then(records::with_ids(ids, ""));
    let mut rows: HashMap<_, _> = tx
        .fetch(contents)
        .await?
        .into_iter()
        .map(|row| (row.id(0), row))
        .collect();
    for task in takings
        .iter_mut()
        .flat_map(|taking| &mut taking.batch.tasks)
    {
        if let Some(row) = rows.remove(&task.id) {
            (task.payload, task.checkpoint) =
                (row.maybe_json(1).unwrap_or_default(), row.maybe_json(2));
        }
    }
    Ok(())
}
