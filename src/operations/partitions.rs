//! What a partition has to do with a task that waits, or with a backlog.

use std::{collections::HashMap, time::Duration};

use super::{Cause, Finding, Operations, Reason, Trouble};
use crate::{Error, KindLimits, ListRequest, PartitionSummary, Statistics, TaskRecord};

/// The most kinds whose partitions one diagnosis counts.
const KINDS: usize = 20;

impl Operations {
    /// The pause and the limits that hold back the partition of a pending task.
    pub(super) async fn why_in_partition(
        &self,
        task: &TaskRecord,
        kind: &KindLimits,
    ) -> Result<Vec<Reason>, Error> {
        let Some(name) = &task.partition else {
            let limits = Some(kind.of_each_partition()).filter(KindLimits::is_limited);
            let reason = |limits: KindLimits| {
                let cause = limits
                    .rate
                    .map_or(Cause::ConcurrencyLimit, |_| Cause::RateLimit);
                cause.because(format!(
                    "the tasks with no partition share one partition's limits: {limits}"
                ))
            };
            return Ok(Vec::from_iter(limits.map(reason)));
        };
        let state = self.store.partition_state(&task.kind, name).await?;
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
