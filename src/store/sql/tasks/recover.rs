//! Taking back the tasks whose lease is gone.

use super::{records, write};
use crate::{
    Error,
    store::{
        RecoverRequest, Recovered, rules,
        sql::{
            engine::Engine,
            text::{Arg, Sql, sql},
        },
    },
};

pub(crate) async fn recover(engine: &Engine, request: &RecoverRequest) -> Result<Recovered, Error> {
    // Nearly always there is nothing to do, and one statement says so.
    let look = missing_leases(engine).then(sql!(
        "UNION ALL SELECT id FROM taskwheel_leases WHERE expires_at <= {Now}"
    ));
    if engine.read(look).await?.is_empty() {
        return Ok(Recovered::default());
    }
    engine.retry(|| take_back(engine, request)).await
}

/// The leases that tasks live under, and that are not in the table.
fn missing_leases(engine: &Engine) -> Sql<'static> {
    let in_use = sql!("SELECT lease FROM").then(engine.connections.dialect.leases_in_use());
    in_use.then(sql!(
        "in_use WHERE lease NOT IN (SELECT id FROM taskwheel_leases)"
    ))
}

async fn take_back(engine: &Engine, request: &RecoverRequest) -> Result<Recovered, Error> {
    let mut tx = engine.begin().await?;
    // Deleting comes first: it settles a race with a renewal, one way or the other.
    tx.execute(sql!(
        "DELETE FROM taskwheel_leases WHERE expires_at <= {Now}"
    ))
    .await?;
    let missing = tx.fetch(missing_leases(engine)).await?;
    let mut recovered = Recovered::default();
    if !missing.is_empty() {
        let leases = Arg::list(missing.iter().map(|row| row.int("lease")));
        let theirs = sql!("COALESCE(lease, 0) IN ?", leases);
        let ids = records::find_processing(&mut tx, theirs.clone()).await?;
        if !ids.is_empty() {
            let still_theirs = records::with_ids(ids)
                .then(sql!("AND {IsProcessing} AND"))
                .then(theirs);
            let first = sql!("ORDER BY id LIMIT ? {LockOrSkip}", request.limit);
            let mut tasks = write::lock(&mut tx, still_theirs.then(first)).await?;
            let now = tx.now().await?;
            for task in &mut tasks {
                recovered.count(rules::recover(task, request.max_recoveries, now));
            }
            write::save(&mut tx, tasks).await?;
        }
    }
    engine.commit(tx).await.map(|()| recovered)
}
