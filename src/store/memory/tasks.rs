//! [`TaskStore`] in memory.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use futures::stream::BoxStream;

use super::{LeaseRow, MemoryStore, State, table::Table};
use crate::{
    Enqueued, Error, Status, TaskId, TaskRecord,
    store::{
        Batch, Capabilities, Claim, ClaimRequest, Claimed, Cursor, Cursors, Fire, Fired, Lease,
        LeaseId, PruneRequest, RecoverRequest, Recovered, Remaining, Renewal, SettleRequest,
        Settled, Settlement, TaskStore, ValidTask, Wakeup, Want, claim::Budget,
    },
    time::later,
};

#[async_trait]
impl TaskStore for MemoryStore {
    async fn insert(&self, tasks: Vec<ValidTask>) -> Result<Vec<Enqueued>, Error> {
        self.with(|state, now| {
            Ok(tasks
                .into_iter()
                .map(|task| state.table.insert(task, now))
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
            for &token in &request.abandoned {
                for id in state.processing(|task| task.is_owned_by(token)) {
                    state.table.update(id, |task| task.abandon(now));
                }
            }
            let settle = |Settlement { claim, outcome }: &Settlement| {
                Settled::refusal(state.table.get(claim.id), claim.token).unwrap_or_else(|| {
                    let status = state.table.update(claim.id, |task| {
                        task.settle(outcome, now);
                        task.status
                    });
                    status.map_or(Settled::Stale, Settled::Applied)
                })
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
                    task.recover(request.max_recoveries, now);
                    recovered.count(task.status);
                });
            }
            Ok(recovered)
        })
    }

    async fn prune(&self, request: &PruneRequest) -> Result<usize, Error> {
        self.with(|state, now| Ok(prune(&mut state.table, request, now)))
    }

    async fn cursors(&self, names: &[String]) -> Result<Cursors, Error> {
        self.with(|state, now| {
            let cursors = names.iter().filter_map(|name| state.cursors.get(name));
            Ok(Cursors::new(now, cursors.cloned().collect()))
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

    fn wakeups(&self) -> BoxStream<'static, Wakeup> {
        self.wakeups.listen(Wakeup::AnyKind)
    }

    async fn checkpoint(&self, claim: Claim, progress: &str) -> Result<(), Error> {
        self.with(|state, _| {
            let task = state.table.rows.get_mut(&claim.id);
            let task = task.filter(|task| task.is_owned_by(claim.token));
            task.ok_or(Error::Stale)?.checkpoint = Some(progress.to_owned());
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
        let tasks = unfinished.iter().filter_map(|&id| self.table.get(id));
        let states = tasks.map(|task| (task.status, task.attempts));
        if let Err(answer) = fire.apply(cursor, states, now) {
            return answer;
        }
        for id in unfinished {
            self.table.update(id, |task| fire.displace(task, now));
        }
        let enqueue = |task| Fired::Enqueued(self.table.insert(task, now).id());
        fire.task.map_or(Fired::Moved, enqueue)
    }
}

fn claim_kind(
    table: &mut Table,
    request: &ClaimRequest,
    want: &Want,
    budget: &mut Budget,
    now: DateTime<Utc>,
) -> Batch {
    let kind = table.index.kinds.get(&want.kind);
    let Some(kind) = kind.filter(|kind| !kind.paused) else {
        return Batch::default();
    };
    let count = want.count.min(kind.valve.allowance(kind.running, now));
    let first_later = (now, TaskId::new(i64::MAX));
    let due = kind
        .ready
        .values()
        .flat_map(|level| level.range(..first_later));
    let next = kind
        .ready
        .values()
        .filter_map(|level| level.range(first_later..).next());
    let mut remaining = next
        .min()
        .map_or(Remaining::Nothing, |&(at, _)| Remaining::Later(at));

    let mut tasks = Vec::new();
    for task in due
        .filter_map(|&(_, id)| table.get(id))
        .map(TaskRecord::to_claimed)
    {
        if budget.passes_over(task.is_suspect()) {
            continue;
        }
        if tasks.len() == count || !budget.take(task.bytes(), task.is_suspect()) {
            remaining = Remaining::Due;
            break;
        }
        tasks.push(task);
    }
    for claimed in &tasks {
        table.update(claimed.id, |task| {
            task.status = Status::Processing;
            task.token = Some(request.token);
            task.lease = Some(request.lease);
            task.consumer = Some(request.consumer.clone());
            task.started_at = Some(now);
        });
    }

    let kind = table.index.kind(&want.kind);
    kind.valve.spend(tasks.len(), now);
    if remaining == Remaining::Due {
        remaining = kind.valve.remaining(kind.running, now);
    }
    Batch {
        tasks,
        remaining,
        limited: kind.valve.limits.is_limited(),
    }
}

fn prune(table: &mut Table, request: &PruneRequest, now: DateTime<Utc>) -> usize {
    let is_past = |keyed, status, finished_at| {
        let period = request.retention.period(keyed, status == Status::Failed);
        period.is_some_and(|period| later(finished_at, period) <= now)
    };
    let is_due = |&(finished_at, id): &(DateTime<Utc>, TaskId)| {
        table.get(id).is_some_and(|task| {
            is_past(task.key.is_some(), task.status, finished_at)
                && request.kinds.contains(&task.kind)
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
            let due = shrunk.extract_if(|_, task| is_past(true, task.status, task.finished_at));
            pruned += due.take(request.limit - pruned).count();
        }
    }
    pruned
}
