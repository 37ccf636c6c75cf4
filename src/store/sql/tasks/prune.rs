//! Deleting the finished tasks that are past their retention.

use super::{
    dependencies, key_rows, newest, payloads,
    refused::{self, NOT_SET_ASIDE},
    write,
};
use crate::{
    Error, TaskId,
    store::{
        PruneRequest,
        sql::{
            engine::Engine,
            text::{Arg, Sql, and_also, sql},
        },
    },
};

pub(crate) async fn prune(engine: &Engine, request: &PruneRequest) -> Result<usize, Error> {
    let (spared, mut pruned) = (newest::spared(engine).await?, 0);
    for (keyed, failed) in [(false, false), (false, true), (true, false), (true, true)] {
        let period = request.retention.period(keyed, failed);
        let Some(period) = period.filter(|_| !request.kinds.is_empty()) else {
            continue;
        };
        let statuses = if failed {
            // A failed task that is still blocked holds its line.
            "('failed') AND blocked + 0 = 0"
        } else {
            "('succeeded', 'cancelled')"
        };
        let is_old = sql!(
            "{FinalStatus} IN {statuses} AND finished_at <= {Now} - ?",
            period
        );
        let is_old = &is_old.then(and_also(is_unneeded(&spared)));
        let find = sql!(
            "SELECT id FROM taskwheel_tasks {ByFinished} WHERE kind IN ? AND {Keyed} = ? AND",
            Arg::list(&request.kinds),
            i64::from(keyed),
        );
        let first = sql!("AND {NOT_SET_ASIDE} LIMIT ?", request.limit - pruned);
        let rows = engine
            .read_by_index(find.then(is_old.clone()).then(first))
            .await?;
        let ids = Vec::from_iter(rows.iter().map(|row| row.id()));
        let set_aside = |&id: &TaskId, cause| async move {
            let reason = refused::reason("prune", &cause);
            refused::set_aside(engine, id, &reason)
                .await
                .map(|()| Vec::new())
        };
        let deleted =
            engine
                .connections
                .around_refusals(&ids, |ids| delete(engine, ids, is_old), set_aside);
        pruned += deleted.await?.len();
    }
    Ok(pruned + payloads::empty(engine, request, request.limit - pruned).await?)
}

/// The rest of [`rules::is_prunable`](crate::store::rules::is_prunable), as a condition that no task of
/// `spared` meets.
fn is_unneeded(spared: &[TaskId]) -> Sql<'static> {
    let needs = "waiter.status NOT IN ('succeeded', 'cancelled')";
    let is_unneeded = sql!(
        "(COALESCE(policy, '') <> 'throttle' OR finished_at <= {Now} - {PolicySpan})
         AND (hook IS NULL OR NOT EXISTS (
             SELECT 1 FROM taskwheel_tasks called WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL))
         AND (parent_id IS NULL OR NOT EXISTS (
             SELECT 1 FROM taskwheel_tasks waiter WHERE waiter.id = taskwheel_tasks.parent_id AND {needs}))
         AND NOT EXISTS (
             SELECT 1 FROM taskwheel_dependencies link WHERE link.target_id = taskwheel_tasks.id AND (
                 SELECT {needs} FROM taskwheel_tasks waiter WHERE waiter.id = link.task_id))"
    );
    match spared {
        [] => is_unneeded,
        ids => is_unneeded.then(sql!("AND NOT (id IN ?)", Arg::list(ids.iter().copied()))),
    }
}

/// Deletes those of `ids` that are still old and that nobody has locked, and answers with them.
async fn delete(engine: &Engine, ids: &[TaskId], is_old: &Sql<'_>) -> Result<Vec<TaskId>, Error> {
    let mut tx = engine.begin().await?;
    let lock = sql!(
        "SELECT id, policy, SUBSTR(workflow, 1, 1) AS workflow FROM taskwheel_tasks {ById} WHERE id IN ?",
        Arg::list(ids.iter().copied())
    );
    let rows = tx
        .fetch(
            lock.then(and_also(is_old.clone()))
                .then(sql!("{LockOrSkip}")),
        )
        .await?;
    let mut ids = Vec::from_iter(rows.iter().map(|row| row.id()));
    let with_policies = rows
        .iter()
        .filter(|row| row.maybe_bytes("policy").is_some());
    let mut with_policies = Vec::from_iter(with_policies.map(|row| row.id()));
    let standing = key_rows::lock_rows_of(&mut tx, with_policies.clone()).await?;
    for ids in [&mut ids, &mut with_policies] {
        ids.retain(|id| !standing.busy.contains(id));
    }
    key_rows::delete_rows_of(&mut tx, with_policies).await?;
    let dependents = rows
        .iter()
        .filter(|row| row.maybe_bytes("workflow").is_some())
        .map(|row| row.id());
    dependencies::unlink(
        &mut tx,
        dependents
            .filter(|id| !standing.busy.contains(id))
            .collect(),
    )
    .await?;
    write::delete_finished(&mut tx, &ids).await?;
    engine.commit(tx).await.map(|()| ids)
}
