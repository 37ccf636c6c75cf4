//! Cluster-wide limits during a claim.

use std::{collections::HashMap, time::Duration};

use chrono::{DateTime, Utc};

use crate::{
    Error, KindLimits, Rate,
    store::{
        Remaining,
        rules::KindLimiter,
        sql::{
            connection::Session,
            text::{Arg, Row, sql},
        },
    },
};

pub(crate) const COLUMNS: &str = "kind, paused, concurrency, rate_count, rate_period_micros, paced_until, \
    partition_concurrency, partition_rate_count, partition_rate_period_micros";

/// The locked limits of some kinds, each with its number of running tasks.
#[derive(Default)]
pub(super) struct LockedLimits {
    kinds: HashMap<String, (KindLimiter, usize)>,
    now: DateTime<Utc>,
}

/// Reads a row of [`COLUMNS`].
pub(crate) fn limiter(row: &Row) -> KindLimiter {
    let limits = concurrency_and_rate(row)
        .partition_concurrency(row.maybe_count("partition_concurrency"))
        .partition_rate(rate(
            row,
            "partition_rate_count",
            "partition_rate_period_micros",
        ));
    KindLimiter {
        limits,
        paced_until: row.maybe_time("paced_until"),
    }
}

/// Reads the two limits that a kind's row and a partition's both have.
pub(super) fn concurrency_and_rate(row: &Row) -> KindLimits {
    let rate = rate(row, "rate_count", "rate_period_micros");
    KindLimits::new()
        .concurrency(row.maybe_count("concurrency"))
        .rate(rate)
}

fn rate(row: &Row, count: &'static str, period: &'static str) -> Option<Rate> {
    Some(Rate::new(
        row.maybe_count(count)?,
        Duration::from_micros(row.size(period) as u64),
    ))
}

/// Locks the rows of `kinds`, so that the transactions that spend their limits or move their
/// partitions take turns.
pub(super) async fn lock_kinds(tx: &mut Session<'_>, kinds: &[&str]) -> Result<Vec<Row>, Error> {
    if kinds.is_empty() {
        return Ok(Vec::new());
    }
    let select = sql!(
        "SELECT {COLUMNS} FROM taskwheel_kinds WHERE kind IN ? ORDER BY kind {Lock}",
        Arg::list(kinds.iter().copied())
    );
    tx.fetch(select).await
}

/// Locks `kinds`, and counts the running tasks of those that have limits.
pub(super) async fn lock(tx: &mut Session<'_>, kinds: &[&str]) -> Result<LockedLimits, Error> {
    let mut limits = LockedLimits::default();
    for row in lock_kinds(tx, kinds).await? {
        limits.kinds.insert(row.text("kind"), (limiter(&row), 0));
    }
    limits.kinds.retain(|_, (it, _)| it.limits.is_limited());
    let limited = kinds.iter().filter(|&&it| limits.kinds.contains_key(it));
    let kinds = Arg::list(limited.copied());
    if limits.kinds.is_empty() {
        return Ok(limits);
    }
    // The count is a statement of its own, since one that waited for a lock sees the tasks as they
    // were before the wait.
    let running = sql!(
        "SELECT kind, COUNT(*) AS running, {Now} AS now FROM taskwheel_tasks {ByRunning}
         WHERE status = 'processing' AND kind IN ? GROUP BY kind
         UNION ALL SELECT NULL, 0, {Now}",
        kinds,
    );
    for row in tx.fetch(running).await? {
        limits.now = row.time("now");
        if let Some((_, running)) = limits.kinds.get_mut(&row.text("kind")) {
            *running = row.size("running");
        }
    }
    Ok(limits)
}

impl LockedLimits {
    pub(super) fn allowance(&self, kind: &str) -> usize {
        let allowance =
            |(limiter, running): &(KindLimiter, usize)| limiter.allowance(*running, self.now);
        self.kinds.get(kind).map_or(usize::MAX, allowance)
    }

    /// Records that tasks were claimed, and answers with what to say if more are due.
    pub(super) async fn spend(
        &mut self,
        tx: &mut Session<'_>,
        kind: &str,
        claimed: usize,
    ) -> Result<Remaining, Error> {
        let Some((limiter, running)) = self.kinds.get_mut(kind) else {
            return Ok(Remaining::Due);
        };
        if claimed > 0 && limiter.limits.rate.is_some() {
            limiter.spend(claimed, self.now);
            let pace = sql!(
                "UPDATE taskwheel_kinds SET paced_until = ? WHERE kind = ?",
                limiter.paced_until,
                kind
            );
            tx.execute(pace).await?;
        }
        Ok(limiter.remaining(*running + claimed, self.now))
    }
}
