//! Leases. A renewal touches no task row, so it never waits for a handler's transaction.

use std::time::Duration;

use tokio::time::timeout;

use crate::{
    Error, TaskId,
    store::{
        Lease, Renewal,
        sql::{
            connection::timed_out,
            engine::Engine,
            schema::VERSION,
            text::{Sql, json_unless_empty, sql},
        },
    },
};

/// The least time that the read of cancelled tasks is given, however short the lease.
const MIN_CANCEL_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) async fn open_lease(engine: &Engine, lease: &Lease) -> Result<(), Error> {
    let insert = sql!(
        "INSERT INTO taskwheel_leases (id, host, consumer, kinds, schema_version, renewed_at, expires_at)
             VALUES (?, ?, ?, ?, {VERSION}, {Now}, {Now} + ?)",
        lease.id,
        &lease.host,
        &lease.consumer,
        json_unless_empty(&lease.kinds),
        lease.ttl,
    );
    let again = engine
        .connections
        .dialect
        .or_update("id", &["renewed_at", "expires_at"]);
    write_lease(engine, insert.then(again)).await.map(drop)
}

pub(crate) async fn renew(engine: &Engine, lease: &Lease) -> Result<Renewal, Error> {
    let extend = sql!(
        "UPDATE taskwheel_leases SET renewed_at = {Now}, expires_at = {Now} + ?
             WHERE id = ? AND expires_at > {Now}",
        lease.ttl,
        lease.id,
    );
    if !write_lease(engine, extend).await? {
        return Ok(Renewal::Lost);
    }
    // The lease is held, even if a lock on the whole table hides these until the next renewal.
    let cancel = cancelled_under(engine, lease).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot read which tasks were cancelled, so they run on for now");
            Vec::new()
        });
    Ok(Renewal::Held { cancel })
}

async fn cancelled_under(engine: &Engine, lease: &Lease) -> Result<Vec<TaskId>, Error> {
    let cancelled = sql!(
        "SELECT id FROM taskwheel_tasks {ByCancelled} WHERE {IsCancelled} AND lease = ? AND {IsProcessing}",
        lease.id,
    );
    let read = || async {
        engine
            .checked()
            .await?
            .lease_reader()
            .await?
            .fetch(cancelled.clone())
            .await
    };
    let limit = MIN_CANCEL_TIMEOUT.max(lease.ttl / 10);
    let rows = timeout(limit, engine.retry(read)).await;
    let rows = rows.map_err(|_| timed_out("the database did not answer", limit))??;
    let mut ids = Vec::from_iter(rows.iter().map(|row| row.id()));
    ids.sort_unstable();
    Ok(ids)
}

pub(crate) async fn close_lease(engine: &Engine, lease: &Lease) -> Result<(), Error> {
    write_lease(
        engine,
        sql!("DELETE FROM taskwheel_leases WHERE id = ?", lease.id),
    )
    .await
    .map(drop)
}

/// Runs a write on the connection for leases, and answers whether a row matched.
async fn write_lease(engine: &Engine, statement: Sql<'_>) -> Result<bool, Error> {
    let write = || async {
        engine
            .checked()
            .await?
            .lease_writer()
            .await?
            .execute(statement.clone())
            .await
    };
    Ok(engine.retry(write).await?.rows > 0)
}
