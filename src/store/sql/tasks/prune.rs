//! Deleting the finished tasks that are past their retention.

use super::write;
use crate::{
    Error,
    store::{
        PruneRequest,
        sql::{
            engine::Engine,
            text::{Arg, sql},
        },
    },
};

pub(crate) async fn prune(engine: &Engine, request: &PruneRequest) -> Result<usize, Error> {
    let mut old = Vec::new();
    for (keyed, failed) in [(false, false), (false, true), (true, false), (true, true)] {
        let Some(period) = request.retention.period(keyed, failed) else {
            continue;
        };
        let statuses = if failed {
            "'failed'"
        } else {
            "'succeeded', 'cancelled'"
        };
        let is_old = sql!(
            "{FinalStatus} IN ({statuses}) AND finished_at <= {Now} - ?",
            period
        );
        old.push((keyed, is_old));
    }
    if old.is_empty() || request.kinds.is_empty() {
        return Ok(0);
    }
    engine.retry(|| async {
            let (mut tx, mut pruned) = (engine.begin().await?, 0);
            for (keyed, is_old) in &old {
                let find = sql!(
                    "SELECT id FROM taskwheel_tasks {ByFinished} WHERE kind IN ? AND {Keyed} = ? AND",
                    Arg::list(&request.kinds),
                    i64::from(*keyed),
                );
                let limit = sql!("LIMIT ? {LockOrSkip}", request.limit - pruned);
                let rows = tx.fetch(find.then(is_old.clone()).then(limit)).await?;
                pruned += write::delete_finished(&mut tx, rows.iter().map(|row| row.id()).collect()).await?;
}
engine.commit(tx).await.map(|()| pruned)
        })
        .await
}
