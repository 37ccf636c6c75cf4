//! Leases. A renewal touches no task row, so it never waits for a handler's transaction.

use std::time::Duration;

use tokio::time::timeout;

use super::{
    engine::{Engine, timed_out},
    records,
    statement::{Sql, sql},
};
use crate::{
    Error, TaskId,
    store::{Lease, Renewal},
};

/// For the look at cancelled tasks, under a short lease.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

impl Engine {
    pub(super) async fn open_lease(&self, lease: &Lease) -> Result<(), Error> {
        let insert = sql!(
            "INSERT INTO taskwheel_leases (id, host, consumer, kinds, renewed_at, expires_at)
             VALUES (?, ?, ?, ?, {now}, {now} + ?)",
            lease.id,
            &lease.host,
            &lease.consumer,
            records::json(&lease.kinds),
            lease.ttl,
        );
        let again = self.adapter.or_update("id", &["renewed_at", "expires_at"]);
        self.write_lease(insert.then(again)).await.map(drop)
    }

    pub(super) async fn renew(&self, lease: &Lease) -> Result<Renewal, Error> {
        let extend = sql!(
            "UPDATE taskwheel_leases SET renewed_at = {now}, expires_at = {now} + ?
             WHERE id = ? AND expires_at > {now}",
            lease.ttl,
            lease.id,
        );
        if !self.write_lease(extend).await? {
            return Ok(Renewal::Lost);
        }
        // The lease is held, even if a lock on the whole table hides these until the next renewal.
        let cancel = self.cancelled_under(lease).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot read which tasks were cancelled, so they run on for now");
            Vec::new()
        });
        Ok(Renewal::Held { cancel })
    }

    async fn cancelled_under(&self, lease: &Lease) -> Result<Vec<TaskId>, Error> {
        let cancelled = sql!(
            "SELECT id FROM taskwheel_tasks {by_cancelled} WHERE {is_cancelled} AND lease = ? AND {is_processing}",
            lease.id,
        );
        let read = || async { self.lease_reader().await?.fetch(cancelled.clone()).await };
        let patience = LEAST_PATIENCE.max(lease.ttl / 10);
        let rows = timeout(patience, self.retry(read)).await;
        let rows = rows.map_err(|_| timed_out("the database did not answer", patience))??;
        let mut ids = Vec::from_iter(rows.iter().map(|row| row.id(0)));
        ids.sort_unstable();
        Ok(ids)
    }

    pub(super) async fn close_lease(&self, lease: &Lease) -> Result<(), Error> {
        self.write_lease(sql!("DELETE FROM taskwheel_leases WHERE id = ?", lease.id))
            .await
            .map(drop)
    }

    /// Answers whether a row matched.
    async fn write_lease(&self, statement: Sql<'_>) -> Result<bool, Error> {
        let write = || async { self.lease_writer().await?.execute(statement.clone()).await };
        Ok(self.retry(write).await?.rows > 0)
    }
}
