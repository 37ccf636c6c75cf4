//! The findings about tasks that wait for a task which no consumer handles.

use std::collections::BTreeSet;

use super::{Finding, Operations, Trouble, snapshot::Snapshot};
use crate::{
    Error, ListRequest, Statistics, Status, TaskFilter, TaskId, TaskSummary, Waiting,
    store::{KindStatistics, TaskRef, rules},
};

/// The most unhandled kinds that are looked into.
const KINDS_READ: usize = 20;
/// How many of a kind's oldest pending tasks are read.
const TASKS_READ: usize = 200;
/// For how many of those a waiting task is looked for.
const TARGETS_TRIED: usize = 5;

impl Operations {
    /// A finding for each unhandled kind that has a task for which another waits.
    pub(super) async fn stranded_waits(
        &self,
        statistics: &Statistics,
        snapshot: &Snapshot,
    ) -> Result<Vec<Finding>, Error> {
        if self.store.workflows().is_none() || !self.store.capabilities().search {
            return Ok(Vec::new());
        }
        // A task that waits may count as blocked, or be missed by an estimate.
        let may_wait = |it: &KindStatistics| it.parked + it.blocked > 0 || it.retrying_is_partial;
        if !statistics.kinds.iter().any(may_wait) {
            return Ok(Vec::new());
        }
        let kinds = statistics.kinds.iter();
        let kinds =
            kinds.filter(|it| it.due + it.delayed + it.retrying + it.parked + it.blocked > 0);
        let unhandled = kinds.filter_map(|it| Some((&it.kind, snapshot.unhandled(&it.kind)?)));
        let mut findings = Vec::new();
        for (kind, cause) in Vec::from_iter(unhandled.take(KINDS_READ)) {
            let Some((waiter, target)) = self.find_wait_for(kind).await? else {
                continue;
            };
            let message = format!("task {waiter} waits for task {target}, but {cause}");
            let advice = "Start a consumer with a handler of that kind. Or cancel the awaited tasks, which ends the wait.";
            findings.push(Finding {
                kind: Some(kind.clone()),
                ..Finding::new(Trouble::StrandedWait, message, advice).task(waiter)
            });
        }
        Ok(findings)
    }

    /// A parked task, and the pending task of `kind` that it waits for.
    async fn find_wait_for(&self, kind: &str) -> Result<Option<(TaskId, TaskId)>, Error> {
        let pending = ListRequest::new(TaskFilter::new().kind(kind).status(Status::Pending));
        let pending = pending.oldest_first().limit(TASKS_READ);
        let mut targets = self.store.list_tasks(&pending).await?.items;
        let mut parents = BTreeSet::new();
        targets
            .retain(|task| task.has_dependents || task.parent.is_some_and(|id| parents.insert(id)));
        for target in targets.iter().take(TARGETS_TRIED) {
            if let Some(waiter) = self.waiter_for(target).await? {
                return Ok(Some((waiter, target.id)));
            }
        }
        Ok(None)
    }

    async fn waiter_for(&self, target: &TaskSummary) -> Result<Option<TaskId>, Error> {
        if let Some(id) = target.parent
            && let Some(parent) = self.store.read_task(&TaskRef::Id(id)).await?
            && rules::awaits_tasks(&parent)
        {
            return Ok(Some(id));
        }
        let dependents = TaskFilter::new().depends_on(target.id);
        let dependents = dependents
            .waiting(Waiting::Parked)
            .waiting(Waiting::Blocked);
        let first = ListRequest::new(dependents).oldest_first().limit(1);
        let first = self.store.list_tasks(&first).await?.items.pop();
        Ok(first.map(|task| task.id))
    }
}
