//! Taking back the tasks whose lease is gone.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use parking_lot::Mutex;

use super::{
    expire::expire,
    lines::LineSweep,
    partition_sweep::{PartitionSweep, admit_oldest},
    records::{self, with_ids},
    refused::{self, NOT_SET_ASIDE},
    review_rounds::{WaiterSweep, review_nudged},
    stalled::{self, LockedTasks},
    write,
};
use crate::{
    Error, Status, TaskId,
    store::{
        RecoverRequest, Recovered, rules,
        sql::{
            engine::Engine,
            text::{Arg, Sql, sql},
        },
    },
};

/// The places that the walks through all lines, waiters and partitions have reached, and the lost
/// tasks that were found locked.
#[derive(Default)]
pub(crate) struct Sweeps {
    lines: LineSweep,
    waiters: WaiterSweep,
    partitions: PartitionSweep,
    locked: LockedTasks,
}

/// Recovers tasks, and also moves on what else may be stuck: expired tasks, those set aside,
/// waiters, partitions and lines.
pub(crate) async fn recover(
    engine: &Engine,
    sweeps: &Sweeps,
    request: &RecoverRequest,
) -> Result<Recovered, Error> {
    const MISSING: i64 = 0;
    const EXPIRED: i64 = 1;
    const SET_ASIDE: i64 = 2;
    const EXPIRED_TASK: i64 = 3;
    const WAITERS: i64 = 4;
    const REVIEWS: i64 = 5;
    const ARRIVALS: i64 = 6;
    const PARTITIONS: i64 = 7;

    // Nearly always there is nothing to do, and one statement says so.
    let look = sql!("SELECT {MISSING} AS finding, lease AS id FROM")
        .then(engine.connections.dialect.leases_in_use())
        .then(sql!(
            "in_use WHERE lease NOT IN (SELECT id FROM taskwheel_leases)
             UNION ALL SELECT {EXPIRED}, id FROM taskwheel_leases WHERE expires_at <= {Now}
             UNION ALL SELECT {EXPIRED_TASK}, CASE WHEN {FirstExpiry} <= {Now} THEN 1 END
             UNION ALL SELECT {WAITERS}, MIN(task_id) FROM taskwheel_waiters
             UNION ALL SELECT {REVIEWS}, MIN(id) FROM taskwheel_reviews
             UNION ALL SELECT {ARRIVALS}, MIN(id) FROM taskwheel_arrivals
             UNION ALL SELECT {PARTITIONS}, NULLIF(COUNT(*), 0) FROM taskwheel_kinds WHERE has_partitions
             UNION ALL SELECT {SET_ASIDE}, MIN(task_id)"
        ))
        .then(refused::from_due());
    let rows = engine.read(look).await?;
    let found = |finding| {
        let rows = rows.iter().filter(|row| row.int("finding") == finding);
        Vec::from_iter(rows.filter_map(|row| row.maybe_int("id")))
    };

    let mut recovered = Recovered::default();
    let mut locked = BTreeSet::new();
    let (mut dead, expired) = (found(MISSING), found(EXPIRED));
    if !expired.is_empty() {
        // Deleting comes first: it settles a race with a renewal, one way or the other.
        let delete = sql!(
            "DELETE FROM taskwheel_leases WHERE id IN ? AND expires_at <= {Now}",
            Arg::list(expired.clone()),
        );
        engine.write(delete).await?;
        dead.extend(expired);
    }
    if !dead.is_empty() {
        let statuses;
        (statuses, locked) = take_back(engine, request, dead).await?;
        statuses
            .into_iter()
            .for_each(|status| recovered.count(status));
    }
    sweeps.locked.note(&locked);
    if !found(SET_ASIDE).is_empty() {
        recovered.ended += refused::retry(engine).await?;
    }
    if !found(EXPIRED_TASK).is_empty() {
        recovered.expired = expire(engine, request.limit).await?;
    }
    if !found(WAITERS).is_empty() {
        sweeps.waiters.step(engine).await?;
    }
    // A consumer whose slots are all taken makes no claim, and so no review.
    if !found(REVIEWS).is_empty() {
        review_nudged(engine).await?;
    }
    if !found(ARRIVALS).is_empty() {
        admit_oldest(engine).await?;
    }
    if !found(PARTITIONS).is_empty() {
        sweeps.partitions.step(engine).await?;
    }
    sweeps.lines.step(engine).await.map(|()| recovered)
}

/// Recovers the tasks of those of `leases` that are not in the table, and answers with the new
/// status of each, and with the tasks that were locked.
async fn take_back(
    engine: &Engine,
    request: &RecoverRequest,
    leases: Vec<i64>,
) -> Result<(Vec<Status>, BTreeSet<TaskId>), Error> {
    let is_lost = &sql!(
        "COALESCE(lease, 0) IN ? AND COALESCE(lease, 0) NOT IN (SELECT id FROM taskwheel_leases)",
        Arg::list(leases),
    );
    let ids =
        records::find_processing(engine, is_lost.clone().then(sql!("AND {NOT_SET_ASIDE}"))).await?;
    let still_lost = &sql!("{IsProcessing} AND").then(is_lost.clone());
    let room = &AtomicUsize::new(request.limit);
    let all_locked = &Mutex::new(BTreeSet::new());
    let recover = |ids| async move {
        let (statuses, locked) =
            recover_some(engine, ids, still_lost, room.load(Relaxed), request).await?;
        all_locked.lock().extend(locked);
        room.fetch_sub(statuses.len(), Relaxed);
        Ok(statuses)
    };
    let give_up = |&id: &TaskId, cause| async move {
        let reason = refused::reason("recover", &cause);
        let has_failed = refused::give_up(engine, id, still_lost.clone(), &reason).await?;
        Ok(Vec::from_iter(has_failed.then_some(Status::Failed)))
    };
    let statuses = engine
        .connections
        .around_refusals(&ids, recover, give_up)
        .await?;
    let locked = std::mem::take(&mut *all_locked.lock());
    if !locked.is_empty() {
        stalled::end_sessions(engine, locked.clone(), still_lost).await;
    }
    Ok((statuses, locked))
}

async fn recover_some(
    engine: &Engine,
    ids: &[TaskId],
    condition: &Sql<'_>,
    limit: usize,
    request: &RecoverRequest,
) -> Result<(Vec<Status>, BTreeSet<TaskId>), Error> {
    let mut tx = engine.begin().await?;
    let lost = with_ids(ids.iter().copied())
        .then(sql!("AND"))
        .then(condition.clone());
    let mut tasks = write::lock(
        &mut tx,
        lost.then(sql!("ORDER BY id LIMIT ? {LockOrSkip}", limit)),
    )
    .await?;
    let now = tx.now().await?;
    let recover = |task: &mut write::Locked| rules::recover(task, request.max_recoveries, now);
    let statuses = tasks.iter_mut().map(recover).collect();
    let mut locked_elsewhere =
        BTreeSet::from_iter(ids.iter().copied().filter(|_| tasks.len() < limit));
    for task in &tasks {
        locked_elsewhere.remove(&task.id);
    }
    write::save(&mut tx, tasks).await?;
    engine.commit(tx).await?;
    Ok((statuses, locked_elsewhere))
}
