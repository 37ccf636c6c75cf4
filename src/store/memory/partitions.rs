//! [`PartitionStore`] in memory.

use std::collections::HashMap;

use async_trait::async_trait;

use super::{MemoryStore, State, queue::NO_PARTITION};
use crate::{
    Error, PartitionSummary, Status,
    store::{PartitionChange, PartitionStore, Wakeup},
    time::between,
};

#[async_trait]
impl PartitionStore for MemoryStore {
    async fn save_partition(&self, change: &PartitionChange) -> Result<(), Error> {
        self.with(|State { table, .. }, now| {
            table
                .index
                .kind(&change.kind)
                .partitions
                .update(&change.partition, |state| {
                    change.apply_to(state);
                    state.arrive(now, now);
                });
            table.wakeups.push(Wakeup::Kind(change.kind.clone()));
            Ok(())
        })
    }

    async fn read_partitions(
        &self,
        kind: &str,
        only: Option<&str>,
        _limit: usize,
    ) -> Result<Vec<PartitionSummary>, Error> {
        self.with(|State { table, .. }, now| {
            let mut found = HashMap::new();
            let is_wanted =
                |name: &&String| *name != NO_PARTITION && only.is_none_or(|only| *name == only);
            let states = table
                .index
                .kinds
                .get(kind)
                .into_iter()
                .flat_map(|it| it.partitions.all());
            for (name, state) in states.filter(|(name, _)| is_wanted(name)) {
                if state.paused || state.limits.is_some() {
                    let summary = found
                        .entry(name)
                        .or_insert_with(|| PartitionSummary::new(name));
                    (summary.paused, summary.limits) = (state.paused, state.limits);
                }
            }
            for task in table
                .rows
                .values()
                .filter(|it| it.kind == kind && !it.status.is_finished())
            {
                let Some(name) = task.partition.as_ref().filter(is_wanted) else {
                    continue;
                };
                let summary = found
                    .entry(name)
                    .or_insert_with(|| PartitionSummary::new(name));
                if task.status == Status::Processing {
                    summary.processing += 1;
                    continue;
                }
                summary.pending += 1;
                if !task.blocked && task.run_at <= now {
                    summary.due += 1;
                    summary.oldest_due_age =
                        summary.oldest_due_age.max(Some(between(task.run_at, now)));
                }
            }
            Ok(found.into_values().collect())
        })
    }
}
