//! Recovering and pruning.

use super::{
    engine::Engine,
    records,
    statement::{Arg, Sql, sql},
};
use crate::{
    Error,
    store::{PruneRequest, RecoverRequest, Recovered},
};

impl Engine {
    pub(super) async fn recover(&self, request: &RecoverRequest) -> Result<Recovered, Error> {
        // Nearly always there is nothing to do, and one statement says so.
        let look = self.missing_leases().then(sql!(
            "UNION ALL SELECT id FROM taskwheel_leases WHERE expires_at <= {now}"
        ));
        let found = self
            .retry(|| async { self.reader().await?.fetch(look.clone()).await })
            .await?;
        if found.is_empty() {
            return Ok(Recovered::default());
        }
        self.retry(|| self.take_back(request)).await
    }

    /// The leases that tasks live under, and that are not in the table.
    fn missing_leases(&self) -> Sql<'static> {
        sql!(format!(
            "SELECT lease FROM {} in_use WHERE lease NOT IN (SELECT id FROM taskwheel_leases)",
            self.adapter.leases_in_use()
        ))
    }

    async fn take_back(&self, request: &RecoverRequest) -> Result<Recovered, Error> {
        let mut tx = self.transaction().await?;
        // Deleting comes first: it settles a race with a renewal, one way or the other.
        tx.execute(sql!(
            "DELETE FROM taskwheel_leases WHERE expires_at <= {now}"
        ))
        .await?;
        let missing = tx.fetch(self.missing_leases()).await?;
        let mut recovered = Recovered::default();
        if !missing.is_empty() {
            let theirs = sql!(
                "COALESCE(lease, 0) IN ?",
                Arg::list(missing.iter().map(|row| row.int(0)))
            );
            let mut tasks =
                records::lock_processing(&mut tx, theirs, request.limit, "{lock_or_skip}").await?;
            let now = tx.now().await?;
            for task in &mut tasks {
                task.recover(request.max_recoveries, now);
                recovered.count(task.status);
            }
            records::save(&mut tx, &tasks).await?;
        }
        tx.commit().await.map(|()| recovered)
    }

    pub(super) async fn prune(&self, request: &PruneRequest) -> Result<usize, Error> {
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
            let is_old = format!("{{final_status}} IN ({statuses}) AND finished_at <= {{now}} - ?");
            old.push((keyed, sql!(is_old, period)));
        }
        if old.is_empty() || request.kinds.is_empty() {
            return Ok(0);
        }
        self.retry(|| async {
            let (mut tx, mut pruned) = (self.transaction().await?, 0);
            for (keyed, is_old) in &old {
                let find = sql!(
                    "SELECT id FROM taskwheel_tasks {by_finished} WHERE kind IN ? AND {keyed} = ? AND",
                    Arg::list(&request.kinds),
                    i64::from(*keyed),
                );
                let limit = sql!("LIMIT ? {lock_or_skip}", request.limit - pruned);
                let rows = tx.fetch(find.then(is_old.clone()).then(limit)).await?;
                if !rows.is_empty() {
                    let ids = Arg::list(rows.iter().map(|row| row.id(0)));
                    pruned += tx.execute(sql!("{delete_tasks_with} id IN ?", ids)).await?.rows;
                }
            }
            tx.commit().await.map(|()| pruned)
        })
        .await
    }
}
