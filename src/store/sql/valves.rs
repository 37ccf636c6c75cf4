//! Cluster-wide limits during a claim.

use std::{collections::HashMap, time::Duration};

use chrono::{DateTime, Utc};

use super::{
    row::Row,
    session::Session,
    statement::{Arg, sql},
};
use crate::{
    Error, KindLimits, Rate,
    store::{Remaining, valve::Valve},
};

pub(super) const COLUMNS: &str =
    "kind, paused, concurrency, rate_count, rate_period_micros, paced_until";

/// The locked limits of some kinds, each with its number of running tasks.
#[derive(Default)]
pub(super) struct Valves {
    kinds: HashMap<String, (Valve, usize)>,
    now: DateTime<Utc>,
}

/// From a row of [`COLUMNS`].
pub(super) fn valve(row: &(dyn Row + 'static)) -> Valve {
    let period = Duration::from_micros(row.size(4) as u64);
    Valve {
        limits: KindLimits {
            concurrency: row.maybe_count(2),
            rate: row.maybe_count(3).map(|count| Rate::new(count, period)),
        },
        paced_until: row.maybe_time(5),
    }
}

pub(super) async fn lock(tx: &mut Session<'_>, kinds: Vec<&str>) -> Result<Valves, Error> {
    let mut valves = Valves::default();
    if kinds.is_empty() {
        return Ok(valves);
    }
    let kinds = Arg::list(kinds);
    let select =
        format!("SELECT {COLUMNS} FROM taskwheel_kinds WHERE kind IN ? ORDER BY kind {{lock}}");
    for row in tx.fetch(sql!(select, kinds.clone())).await? {
        valves.kinds.insert(row.text(0), (valve(&*row), 0));
    }
    // A statement of its own: the one above may have waited, and sees the tasks as they were before.
    let running = sql!(
        "SELECT kind, COUNT(*) AS running, {now} AS now FROM taskwheel_tasks {by_running}
         WHERE status = 'processing' AND kind IN ? GROUP BY kind
         UNION ALL SELECT NULL, 0, {now}",
        kinds,
    );
    for row in tx.fetch(running).await? {
        valves.now = row.time(2);
        if let Some((_, running)) = valves.kinds.get_mut(&row.text(0)) {
            *running = row.size(1);
        }
    }
    Ok(valves)
}

impl Valves {
    pub(super) fn allowance(&self, kind: &str) -> usize {
        let allowance = |(valve, running): &(Valve, usize)| valve.allowance(*running, self.now);
        self.kinds.get(kind).map_or(usize::MAX, allowance)
    }

    /// Records that tasks were claimed, and answers with what to say if more are due.
    pub(super) async fn spend(
        &mut self,
        tx: &mut Session<'_>,
        kind: &str,
        claimed: usize,
    ) -> Result<Remaining, Error> {
        let Some((valve, running)) = self.kinds.get_mut(kind) else {
            return Ok(Remaining::Due);
        };
        if claimed > 0 && valve.limits.rate.is_some() {
            valve.spend(claimed, self.now);
            let pace = "UPDATE taskwheel_kinds SET paced_until = ? WHERE kind = ?";
            tx.execute(sql!(pace, valve.paced_until, kind)).await?;
        }
        Ok(valve.remaining(*running + claimed, self.now))
    }
}
