//! What a partition has to do with a task that waits, or with a backlog.

use std::{collections::HashMap, time::Duration};

use super::{Cause, Finding, Operations, Reason, Trouble};
use crate::{
    Error, KindLimits, ListRequest, PartitionSummary, Statistics, Status, TaskFilter, TaskRecord,
    store::KindStatistics,
};

/// The most kinds whose partitions one diagnosis counts.
const KINDS: usize = 20;

impl Operations {
    /// The pause and the limits that hold back the partition of a pending task.
    pub(super) async fn why_in_partition(
        &self,
        task: &TaskRecord,
        kind: &KindLimits,
    ) -> Result<Vec<Reason>, Error> {
        let (Some(name), Some(partitions)) = (&task.partition, self.store.partitions()) else {
            return self.why_in_no_partition(&task.kind, kind).await;
        };
        // Plain SQL can store a name that `partition_summary` would trim or refuse.
        let mut found = partitions
            .read_partitions(&task.kind, Some(name), 1)
            .await?;
        let state = found.pop().unwrap_or_default();
        if state.paused {
            return Ok(vec![
                Cause::Paused.because(format!("its partition {name:?} is paused")),
            ]);
        }
        let limits = state.limits_in(kind);
        let full = (limits
            .concurrency
            .filter(|&limit| state.processing >= limit.into()))
        .map(|limit| {
            Cause::ConcurrencyLimit.because(format!(
                "its partition {name:?} is at its limit of {limit} at once"
            ))
        });
        let paced = (limits.rate).map(|rate| {
            Cause::RateLimit.because(format!(
                "its partition {name:?} starts no faster than {rate}"
            ))
        });
        Ok(full.into_iter().chain(paced).collect())
    }

    async fn why_in_no_partition(
        &self,
        kind: &str,
        limits: &KindLimits,
    ) -> Result<Vec<Reason>, Error> {
        let mut reasons = Vec::new();
        if let Some(limit) = limits.partition_concurrency {
            let processing = TaskFilter::new().kind(kind).status(Status::Processing);
            let request = ListRequest::new(processing).limit(ListRequest::MAX_LIMIT);
            let page = self.store.list_tasks(&request).await?;
            let running = page.items.iter().filter(|it| it.partition.is_none());
            if running.count() >= limit as usize || page.next.is_some() {
                reasons.push(Cause::ConcurrencyLimit.because(format!(
                    "the tasks with no partition share a limit of {limit} at once"
                )));
            }
        }
        reasons.extend(limits.partition_rate.map(|rate| {
            Cause::RateLimit.because(format!(
                "the tasks with no partition start no faster than {rate}"
            ))
        }));
        Ok(reasons)
    }

    /// The partitions with due tasks, of each kind that has had one due for longer than `age`.
    pub(super) async fn waiting_partitions(
        &self,
        statistics: &Statistics,
        age: Duration,
    ) -> Result<HashMap<String, Vec<PartitionSummary>>, Error> {
        let mut found = HashMap::new();
        let has_partitions = self.store.partitions().is_some();
        let late = statistics
            .kinds
            .iter()
            .filter(|counts| has_partitions && counts.oldest_due_age > Some(age));
        for counts in late.take(KINDS) {
            let mut partitions = match self
                .store
                .busiest_partitions(&counts.kind, ListRequest::MAX_LIMIT)
                .await
            {
                // Plain SQL can store a kind whose name no call accepts.
                Err(Error::Invalid { .. }) => continue,
                partitions => partitions?,
            };
            partitions.retain(|partition| partition.due > 0);
            found.insert(counts.kind.clone(), partitions);
        }
        Ok(found)
    }
}

/// The `counts` of a kind without the due tasks of its paused `partitions`. The age of the tasks with
/// no partition is known only if they are the oldest.
pub(super) fn unpaused(counts: &KindStatistics, partitions: &[PartitionSummary]) -> KindStatistics {
    let those = |paused| partitions.iter().filter(move |it| it.paused == paused);
    let oldest = |paused| those(paused).filter_map(|it| it.oldest_due_age).max();
    KindStatistics {
        due: counts
            .due
            .saturating_sub(those(true).map(|it| it.due).sum()),
        oldest_due_age: match counts.oldest_due_age > oldest(true) {
            true => counts.oldest_due_age,
            false => oldest(false),
        },
        ..counts.clone()
    }
}

/// Names the busiest of the paused `partitions` of `kind`.
pub(super) fn paused(kind: &str, partitions: &[PartitionSummary]) -> Option<Finding> {
    let paused = Vec::from_iter(partitions.iter().filter(|partition| partition.paused));
    let (first, others) = paused.split_first()?;
    let mut message = format!(
        "the partition {:?} of {kind:?} is paused; waiting: {}",
        first.partition, first.due
    );
    if !others.is_empty() {
        message += &format!("; other paused partitions with due tasks: {}", others.len());
    }
    let advice = "Resume the partition, if the pause has served its purpose, or cancel its tasks.";
    Some(Finding {
        partition: Some(first.partition.clone()),
        ..Finding::new(Trouble::NotConsumed, message, advice)
    })
}
