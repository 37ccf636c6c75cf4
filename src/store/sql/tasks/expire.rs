//! Ending the tasks whose expiry has passed. Until then, claims pass over them.

use super::{
    records::with_ids,
    refused::{self, NOT_SET_ASIDE},
    write,
};
use crate::{
    Error, TaskId,
    store::{
        rules,
        sql::{engine::Engine, text::sql},
    },
};

/// Fails up to `limit` expired tasks, and answers with their number.
pub(super) async fn expire(engine: &Engine, limit: usize) -> Result<usize, Error> {
    let set_aside = |&id: &TaskId, cause| async move {
        let reason = refused::reason("expire", &cause);
        refused::set_aside(engine, id, &reason)
            .await
            .map(|()| Vec::new())
    };
    let mut failed = 0;
    // Finished tasks only lose their expiry, and must not use up the limit.
    while failed < limit {
        let room = limit - failed;
        let find = sql!(
            "SELECT id FROM taskwheel_tasks {ByExpiry}
             WHERE {InExpiryIndex} AND expires_at <= {Now} AND status <> 'processing' AND {NOT_SET_ASIDE}
             ORDER BY expires_at LIMIT ?",
            room,
        );
        let ids = Vec::from_iter(engine.read_by_index(find).await?.iter().map(|row| row.id()));
        let expire = |ids| expire_some(engine, ids);
        let handled = (engine.connections.around_refusals(&ids, expire, set_aside)).await?;
        failed += handled.iter().filter(|&&has_failed| has_failed).count();
        if handled.len() < room {
            break;
        }
    }
    Ok(failed)
}

/// Answers, for each of `ids` that nobody else has locked, whether it failed.
async fn expire_some(engine: &Engine, ids: &[TaskId]) -> Result<Vec<bool>, Error> {
    let mut tx = engine.begin().await?;
    let lock = with_ids(ids.iter().copied()).then(sql!("{LockOrSkip}"));
    let mut tasks = write::lock(&mut tx, lock).await?;
    let now = tx.now().await?;
    tasks.retain(|task| task.is_expired(now));
    write::give_way(&mut tx, &mut tasks).await?;
    let answers = Vec::from_iter(tasks.iter_mut().map(|task| rules::expire(task, now)));
    write::save(&mut tx, tasks).await?;
    engine.commit(tx).await.map(|()| answers)
}
