//! [`TaskStore`] in memory.

use std::collections::HashSet;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use futures::stream::BoxStream;

use super::{LeaseRow, MemoryStore, State, claim::claim_kind, table::Table};
use crate::{
    Enqueued, Error, Progress, TaskId, TaskRecord,
    store::{
        Capabilities, Claim, ClaimRequest, Claimed, Cursor, Cursors, FailureHookStore, Fire, Fired,
        KeyPolicyStore, Lease, LeaseId, PartitionStore, ProgressStore, PruneRequest,
        RecoverRequest, Recovered, Renewal, SchedulerRegistry, SettleRequest, Settled, Settlement,
        TaskStore, ValidTask, Wakeup, WorkflowStore,
        rules::{self, Budget},
    },
};

#[async_trait]
impl TaskStore for MemoryStore {
    async fn insert(&self, tasks: Vec<ValidTask>) -> Result<Vec<Enqueued>, Error> {
        self.with(|state, now| {
            ValidTask::check_dependencies(&tasks, |id| state.table.ending_of(id).is_some())?;
            Ok(tasks
                .into_iter()
                .map(|task| state.table.enqueue(task, now))
                .collect())
        })
    }

    async fn open_lease(&self, lease: &Lease) -> Result<(), Error> {
        self.with(|state, renewed_at| {
            let lease = lease.clone();
            state
                .leases
                .insert(lease.id, LeaseRow { lease, renewed_at });
            Ok(())
        })
    }

    async fn renew(&self, lease: &Lease) -> Result<Renewal, Error> {
        self.with(|state, now| {
            let Some(row) = state
                .leases
                .get_mut(&lease.id)
                .filter(|row| row.is_live(now))
            else {
                return Ok(Renewal::Lost);
            };
            row.renewed_at = now;
            row.lease.ttl = lease.ttl;
            let cancel =
                state.processing(|task| task.lease == Some(lease.id) && task.cancel_requested);
            Ok(Renewal::Held { cancel })
        })
    }

    async fn close_lease(&self, lease: &Lease) -> Result<(), Error> {
        self.with(|state, _| state.leases.remove(&lease.id));
        Ok(())
    }

    async fn claim(&self, request: &ClaimRequest) -> Result<Claimed, Error> {
        self.with(|state, now| {
            if !state.is_live(Some(request.lease), now) {
                return Err(Error::Stale);
            }
            let mut budget = Budget::of(request);
            let claim = |want| claim_kind(&mut state.table, request, want, &mut budget, now);
            Ok(Claimed::new(now, request.kinds.iter().map(claim).collect()))
        })
    }

    async fn settle(&self, request: &SettleRequest) -> Result<Vec<Settled>, Error> {
        self.with(|state, now| {
            if !request.abandoned.is_empty() {
                for id in state.processing(|task| {
                    task.token
                        .is_some_and(|token| request.abandoned.contains(&token))
                }) {
                    state
                        .table
                        .update(id, |task| rules::abandon(task, &request.abandoned, now));
                }
            }
            let settle = |Settlement { claim, outcome }: &Settlement| {
                let settle = |task: &mut _| rules::settle(task, claim.token, outcome, now);
                state
                    .table
                    .update(claim.id, settle)
                    .unwrap_or(Settled::Stale)
            };
            Ok(request.settlements.iter().map(settle).collect())
        })
    }

    async fn recover(&self, request: &RecoverRequest) -> Result<Recovered, Error> {
        self.with(|state, now| {
            state.leases.retain(|_, row| row.is_live(now));
            let mut recovered = Recovered::default();
            let lost = state.processing(|task| !state.is_live(task.lease, now));
            for id in lost.into_iter().take(request.limit) {
                state.table.update(id, |task| {
                    recovered.count(rules::recover(task, request.max_recoveries, now));
                });
            }
            while recovered.expired < request.limit
                && let Some(&(expiry, id)) = state.table.index.expiring.first()
                && expiry <= now
            {
                let has_failed = state.table.update(id, |task| rules::expire(task, now));
                recovered.expired += usize::from(has_failed == Some(true));
            }
            Ok(recovered)
        })
    }

    async fn prune(&self, request: &PruneRequest) -> Result<usize, Error> {
        self.with(|State { table, cursors, .. }, now| {
            let fixed_delays = cursors.values().filter(|cursor| cursor.needs_newest_task());
            let newest = fixed_delays.filter_map(|cursor| table.index.newest.get(&cursor.name));
            let spared = newest.map(|task| task.id).collect();
            Ok(prune(table, request, &spared, now))
        })
    }

    async fn cursors(&self, names: &[String]) -> Result<Cursors, Error> {
        self.with(|state, now| {
            let cursors = names.iter().filter_map(|name| state.cursors.get(name));
            let cursors = cursors.map(|cursor| state.table.index.complete(cursor.clone()));
            Ok(Cursors::new(now, cursors.collect()))
        })
    }

    async fn fire(&self, fires: Vec<Fire>) -> Result<Vec<Fired>, Error> {
        self.with(|state, now| {
            Ok(fires
                .into_iter()
                .map(|fire| state.fire(fire, now))
                .collect())
        })
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    fn scheduler_registry(&self) -> Option<&dyn SchedulerRegistry> {
        Some(self)
    }

    fn key_policies(&self) -> Option<&dyn KeyPolicyStore> {
        Some(self)
    }

    fn failure_hooks(&self) -> Option<&dyn FailureHookStore> {
        Some(self)
    }

    fn workflows(&self) -> Option<&dyn WorkflowStore> {
        Some(self)
    }

    fn partitions(&self) -> Option<&dyn PartitionStore> {
        Some(self)
    }

    fn wakeups(&self) -> BoxStream<'static, Wakeup> {
        self.wakeups.listen(Wakeup::AnyKind)
    }

    fn progress_store(&self) -> Option<&dyn ProgressStore> {
        Some(self)
    }

    async fn checkpoint(&self, claim: Claim, progress: &str) -> Result<(), Error> {
        self.with(|state, _| {
            let task = state.table.rows.get_mut(&claim.id);
            rules::checkpoint(task.ok_or(Error::Stale)?, claim.token, progress)
        })
    }
}

#[async_trait]
impl ProgressStore for MemoryStore {
    async fn save_progress(&self, _: LeaseId, tasks: &[(Claim, Progress)]) -> Result<(), Error> {
        self.with(|state, _| {
            for &(claim, progress) in tasks {
                let task = state.table.rows.get_mut(&claim.id);
                if let Some(task) =
                    task.filter(|task| rules::stale_answer(task, claim.token).is_none())
                {
                    task.progress = Some(progress);
                }
            }
            Ok(())
        })
    }
}

impl State {
    fn is_live(&self, lease: Option<LeaseId>, now: DateTime<Utc>) -> bool {
        let row = lease.and_then(|lease| self.leases.get(&lease));
        row.is_some_and(|row| row.is_live(now))
    }

    fn processing(&self, wanted: impl Fn(&TaskRecord) -> bool) -> Vec<TaskId> {
        let ids = self.table.index.processing.iter().copied();
        ids.filter(|&id| self.table.get(id).is_some_and(&wanted))
            .collect()
    }

    fn fire(&mut self, fire: Fire, now: DateTime<Utc>) -> Fired {
        let unfinished = self.table.index.scheduled.get(&fire.schedule);
        let unfinished = unfinished
            .filter(|_| fire.is_guarded())
            .cloned()
            .unwrap_or_default();
        let cursor = self.cursors.entry(fire.schedule.clone());
        let cursor = cursor.or_insert_with(|| Cursor::new(&fire.schedule));
        *cursor = self.table.index.complete(cursor.clone());
        let tasks = unfinished.iter().filter_map(|&id| self.table.get(id));
        let states = tasks.map(|task| (task.status, task.attempts));
        if let Err(answer) = fire.apply(cursor, states, now) {
            return answer;
        }
        for id in unfinished {
            self.table
                .update(id, |task| rules::displace(task, fire.guard, now));
        }
        let enqueue = |task| Fired::Enqueued(self.table.insert(task, now).id());
        fire.task.map_or(Fired::Moved, enqueue)
    }
}

fn prune(
    table: &mut Table,
    request: &PruneRequest,
    spared: &HashSet<TaskId>,
    now: DateTime<Utc>,
) -> usize {
    let is_due = |&(_, id): &(DateTime<Utc>, TaskId)| {
        table.get(id).is_some_and(|task| {
            rules::is_prunable(task, request, now)
                && !spared.contains(&id)
                && table.keeper_of(task).is_none()
        })
    };
    let due = table.index.finished.iter().copied().filter(is_due);
    let due: Vec<_> = due.take(request.limit).collect();
    let mut pruned = due
        .into_iter()
        .filter_map(|(_, id)| table.remove(id))
        .count();

    // By default keys are kept for ever, and there is no reason to walk them.
    if request.retention.period(true, false).is_some() {
        for kind in &request.kinds {
            let shrunk = &mut table.index.kind(kind).shrunk;
            let due = shrunk.extract_if(|_, task| {
                request
                    .retention
                    .has_passed(true, task.status, task.finished_at, now)
            });
            pruned += due.take(request.limit - pruned).count();
        }
    }
    if request.retention.payload_period().is_some() {
        for (_, id) in &table.index.finished {
            if let Some(task) = table.rows.get_mut(id).filter(|_| pruned < request.limit) {
                pruned += usize::from(rules::empty_payload(task, request, now));
            }
        }
    }
    pruned
}
