//! One store's side of the comparison, with ids and times put in terms that both sides share.

use std::time::Duration;

use taskwheel::{
    Error, NewTask, TaskId,
    chrono::{DateTime, Utc},
    store::*,
};

use super::operation::{DAY, KINDS, Move, Operation, WORKERS};

pub(super) struct Side {
    store: Box<dyn TaskAdmin>,
    leases: [Option<Lease>; WORKERS],
    /// In the order in which they were added.
    tasks: Vec<TaskId>,
    claims: Vec<Claim>,
}

impl Side {
    pub(super) fn new(store: impl TaskAdmin) -> Self {
        Self {
            store: Box::new(store),
            leases: Default::default(),
            tasks: Vec::new(),
            claims: Vec::new(),
        }
    }

    pub(super) async fn apply(&mut self, operation: &Operation) -> Result<String, Error> {
        if !matches!(operation, Operation::Claim { .. }) {
            self.move_lines().await?;
        }
        Ok(match *operation {
            Operation::Enqueue(ref tasks) => {
                let answers = self.store.enqueue_all(tasks.clone()).await?.into_iter();
                list(answers.map(|it| {
                    (
                        self.number(it.id()),
                        it.is_duplicate(),
                        it.is_replaced(),
                        it.status(),
                    )
                }))
            }
            Operation::Claim {
                worker,
                ref kinds,
                total,
                bytes,
                suspect,
            } => {
                let mut request = ClaimRequest::new(&self.lease(worker).await?, kinds.clone());
                (request.total, request.bytes, request.suspect) = (total, bytes, suspect);
                self.claim(&request).await?
            }
            Operation::Settle(ref outcomes) => {
                let known =
                    |(back, outcome): &(_, Outcome)| Some((self.made(*back)?, outcome.clone()));
                let request = SettleRequest::new(outcomes.iter().filter_map(known));
                list(self.store.settle(&request).await?)
            }
            Operation::Abandon(back) => {
                let mut request = SettleRequest::default();
                request
                    .abandoned
                    .extend(self.made(back).map(|claim| claim.token));
                list(self.store.settle(&request).await?)
            }
            Operation::Checkpoint(back, ref progress) => match self.made(back) {
                Some(claim) => format!("{:?}", self.store.checkpoint(claim, progress).await),
                None => String::new(),
            },
            Operation::Renew(worker) => self.renew(worker, DAY).await?,
            Operation::Expire(worker) => self.renew(worker, Duration::ZERO).await?,
            Operation::Restart(worker) => {
                let answer = self.renew(worker, Duration::ZERO).await?;
                self.leases[worker] = None;
                answer
            }
            Operation::Recover { max_recoveries } => {
                let mut request = RecoverRequest::new(10_000);
                request.max_recoveries = max_recoveries;
                format!("{:?}", self.store.recover(&request).await?)
            }
            Operation::Prune(kind, retention) => self
                .store
                .prune(&PruneRequest::new([kind], retention, 10_000))
                .await?
                .to_string(),
            Operation::Fire {
                ref schedule,
                guard,
                cursor,
            } => {
                let mut fire = Fire::of(schedule, &self.store.capabilities())?;
                fire.guard = guard.unwrap_or(fire.guard);
                self.fire(fire, cursor).await?
            }
            Operation::Change(action, back) => {
                let request = ChangeRequest::new(action, self.added(back));
                self.store.change_tasks(&request).await?.to_string()
            }
            Operation::CancelKey(kind, ref key) => {
                self.store.cancel_key(kind, key).await?.to_string()
            }
            Operation::ChangeKind(ref change) => {
                self.store.change_kind(change).await?;
                // A SQL store also keeps a row, with no setting, for each kind that has had partitions.
                let mut kinds = self.store.kinds().await?;
                kinds.retain(|it| *it != taskwheel::store::KindState::new(&it.kind));
                list(kinds)
            }
            Operation::Read(back) => self.read(back).await?,
            Operation::List(ref filter) => {
                let request = ListRequest::new((**filter).clone()).limit(12);
                let page = self.store.list_tasks(&request).await?;
                let tasks = list(
                    page.items
                        .iter()
                        .map(|task| (self.number(task.id), task.status)),
                );
                format!("{tasks} {:?}", page.next.map(|id| self.number(id)))
            }
            Operation::Count => list(self.store.statistics().await?.kinds.into_iter().map(|it| {
                let unfinished = (it.due, it.delayed, it.blocked, it.processing);
                (it.kind, unfinished, it.succeeded, it.failed, it.cancelled)
            })),
            Operation::Depend(ref task, targets) => {
                let [a, b, any] = targets.map(|back| self.added(back?));
                let task = task.clone().after(a).after(b).after_finished(any);
                let added = self.store.enqueue(task).await;
                format!(
                    "{:?}",
                    refusal_as_none(added)?.map(|it| self.number(it.id()))
                )
            }
            Operation::SaveStep(back, ref step) => match self.made(back) {
                Some(claim) => format!("{:?}", self.workflows().save_step(claim, step).await),
                None => String::new(),
            },
            Operation::Spawn(back, name, ref children) => self.spawn(back, name, children).await?,
            Operation::Signal(back, name) => {
                let id = self.added(back).unwrap_or(TaskId::new(0));
                format!(
                    "{:?}",
                    refusal_as_none(self.store.signal(id, name, back).await)?
                )
            }
            Operation::ReadWorkflows => self.read_workflows().await?,
            Operation::ClaimAll(worker) => self.claim_all(worker).await?,
            Operation::ChangePartition(ref change) => {
                format!("{:?}", self.store.change_partition(change).await)
            }
            Operation::SetHook(kind, hook) => {
                format!("{:?}", self.store.set_failure_hook(kind, hook).await)
            }
            Operation::ListPartitions(kind) => {
                let partitions = self.store.busiest_partitions(kind, 9).await?;
                list(partitions.into_iter().map(|it| {
                    let counts = (
                        it.due,
                        it.pending,
                        it.processing,
                        it.oldest_due_age.is_some(),
                    );
                    (it.partition, counts, it.paused, it.limits)
                }))
            }
        })
    }

    fn workflows(&self) -> &dyn WorkflowStore {
        self.store.workflows().unwrap()
    }

    async fn spawn(
        &mut self,
        back: usize,
        name: &str,
        children: &[NewTask],
    ) -> Result<String, Error> {
        let Some(claim) = self.made(back) else {
            return Ok(String::new());
        };
        let admit = |child: &NewTask| {
            let mut child = self.store.capabilities().admit(child.clone()).unwrap();
            child.parent = Some(claim.id);
            child
        };
        let children = children.iter().map(admit).collect();
        let step = refusal_as_none(self.workflows().save_children(claim, name, children).await)?;
        let children = step.and_then(|step| step.children);
        Ok(format!(
            "{:?}",
            children.map(|it| list(it.ids_from(0).map(|id| self.number(id))))
        ))
    }

    async fn read_workflows(&mut self) -> Result<String, Error> {
        let mut lines = Vec::new();
        for id in Vec::from_iter((0..8).filter_map(|back| self.added(back))) {
            let mut steps = self.workflows().read_steps(id, None).await?;
            steps.sort_by_key(|step| (step.kind, step.name.clone()));
            let steps = list(steps.into_iter().map(|it| {
                let counts = it
                    .children
                    .map(|it| (it.succeeded, it.failed, it.cancelled));
                (it.kind, it.name, it.finished_at.is_some(), it.value, counts)
            }));
            let task = self.store.read_task(&TaskRef::Id(id)).await?.map(|it| {
                let unmet = list(it.workflow().unmet_dependencies().map(|id| self.number(id)));
                let parent = it.parent.map(|id| self.number(id));
                (
                    it.status,
                    it.is_parked(Utc::now()),
                    it.cancel_requested,
                    parent,
                    unmet,
                )
            });
            lines.push(format!("#{} {task:?} {steps}", self.number(id)));
        }
        Ok(lines.join("\n    "))
    }

    /// A store may leave the next task of a serial key blocked, and the one before it pending,
    /// until a claim comes. So too a task whose wait is over.
    async fn move_lines(&self) -> Result<(), Error> {
        let lease = Lease::new(KINDS, DAY);
        self.store.open_lease(&lease).await?;
        self.store
            .claim(&ClaimRequest::new(&lease, [("none", 0)]))
            .await?;
        self.store.close_lease(&lease).await
    }

    async fn read(&self, back: usize) -> Result<String, Error> {
        let id = self.added(back).unwrap_or(TaskId::new(0));
        Ok(list(self.store.read_task(&TaskRef::Id(id)).await?.map(
            |it| {
                let runs = list(it.history().into_iter().map(|run| (run.number, run.error)));
                let state = (
                    it.status,
                    it.blocked,
                    it.cancel_requested,
                    it.lease.is_some(),
                );
                let times = (
                    day(it.run_at, it.created_at),
                    it.started_at.is_some(),
                    it.finished_at.is_some(),
                );
                let counts = (it.priority, it.attempts, it.max_attempts, it.recoveries);
                // The cause of a cancelled dependent begins with an id.
                let error =
                    (it.last_error).map(|error| match error.split_once(", which it runs after") {
                        Some((_, ending)) => ending.to_owned(),
                        None => error,
                    });
                let texts = (it.payload, it.checkpoint, it.output, error);
                (
                    it.kind,
                    (it.key, it.policy, it.failure_cause, it.expires_at.is_some()),
                    state,
                    times,
                    counts,
                    texts,
                    runs,
                    it.metadata,
                    it.origin,
                )
            },
        )))
    }

    async fn claim(&mut self, request: &ClaimRequest) -> Result<String, Error> {
        let Claimed { now, batches, .. } = match self.store.claim(request).await {
            Err(Error::Stale) => return Ok("no lease".to_owned()),
            answer => answer?,
        };
        let mut lines = Vec::new();
        for (batch, want) in batches.into_iter().zip(&request.kinds) {
            for task in batch.tasks {
                self.claims.push(Claim::new(task.id, request.token));
                let counts = (task.attempts, task.max_attempts, task.recoveries);
                let sizes = (task.payload.len(), task.checkpoint.map(|it| it.len()));
                let rest = (task.key, task.serial_key, task.metadata, task.origin);
                let (number, run_at) = (self.number(task.id), day(task.run_at, now));
                lines.push(format!(
                    "#{number} at {run_at} {counts:?} {sizes:?} {rest:?}"
                ));
            }
            lines.push(match batch.remaining {
                Remaining::Later(at) => format!("later {}", day(at, now)),
                // Asked for none, a store need not lock the kind to learn whether it is held.
                Remaining::Held(_) if want.count == 0 => "Due".to_owned(),
                other => format!("{other:?}"),
            });
        }
        Ok(lines.join("\n    "))
    }

    async fn claim_all(&mut self, worker: usize) -> Result<String, Error> {
        let request = ClaimRequest::new(&self.lease(worker).await?, KINDS.map(|kind| (kind, 900)));
        let batches = match self.store.claim(&request).await {
            Err(Error::Stale) => return Ok("no lease".to_owned()),
            answer => answer?.batches,
        };
        let mut lines = Vec::new();
        for mut batch in batches {
            batch.tasks.sort_by_key(|task| task.partition.clone());
            let claims = batch
                .tasks
                .iter()
                .map(|task| Claim::new(task.id, request.token));
            self.claims.extend(claims);
            let tasks = batch.tasks.into_iter();
            lines.push(list(
                tasks.map(|it| (self.number(it.id), it.partition, it.attempts)),
            ));
        }
        Ok(lines.join("\n    "))
    }

    async fn renew(&mut self, worker: usize, ttl: Duration) -> Result<String, Error> {
        let mut lease = self.lease(worker).await?;
        lease.ttl = ttl;
        Ok(match self.store.renew(&lease).await? {
            Renewal::Held { cancel, .. } => list(cancel.into_iter().map(|id| self.number(id))),
            lost => format!("{lost:?}"),
        })
    }

    async fn fire(&mut self, mut fire: Fire, how: Option<Move>) -> Result<String, Error> {
        let name = [fire.schedule.clone()];
        let stored = async |store: &dyn TaskAdmin| {
            let stored = store.cursors(&name).await?.cursors.pop();
            Ok::<_, Error>(stored.unwrap_or_else(|| Cursor::new(&name[0])))
        };
        let mut cursor = stored(&*self.store).await?;
        let instant = DateTime::UNIX_EPOCH + DAY * (cursor.version as u32 + 1);
        cursor.fired_through = Some(instant);
        match how {
            Some(Move::Outdated) => cursor.version ^= 1,
            Some(Move::Early) => cursor.fired_through = Some(instant + DAY * 365_000),
            Some(Move::WithoutTask) => fire.task = None,
            _ => {}
        }
        fire.cursor = how.map(|_| cursor);
        let answer = match self.store.fire(vec![fire.at(instant)]).await?[0] {
            Fired::Enqueued(id) => format!("#{}", self.number(id)),
            other => format!("{other:?}"),
        };
        Ok(format!("{answer} {:?}", stored(&*self.store).await?))
    }

    async fn lease(&mut self, worker: usize) -> Result<Lease, Error> {
        if let Some(lease) = &self.leases[worker] {
            return Ok(lease.clone());
        }
        let lease = Lease::new(KINDS, DAY);
        self.store.open_lease(&lease).await?;
        Ok(self.leases[worker].insert(lease).clone())
    }

    fn added(&self, back: usize) -> Option<TaskId> {
        self.tasks.iter().nth_back(back).copied()
    }

    fn made(&self, back: usize) -> Option<Claim> {
        self.claims.iter().nth_back(back).copied()
    }

    fn number(&mut self, id: TaskId) -> usize {
        self.tasks
            .iter()
            .position(|&known| known == id)
            .unwrap_or_else(|| {
                self.tasks.push(id);
                self.tasks.len() - 1
            })
    }
}

/// A refusal names an id, in which the sides differ.
fn refusal_as_none<T>(answer: Result<T, Error>) -> Result<Option<T>, Error> {
    match answer {
        Err(Error::Invalid { .. } | Error::NotFound(_) | Error::Stale) => Ok(None),
        answer => answer.map(Some),
    }
}

fn list<T: std::fmt::Debug>(items: impl IntoIterator<Item = T>) -> String {
    format!("{:?}", Vec::from_iter(items))
}

/// A time in 1970 exactly, and any other in whole days from `now`.
fn day(time: DateTime<Utc>, now: DateTime<Utc>) -> String {
    match time.timestamp() {
        0 => format!("{}µs", time.timestamp_micros()),
        _ => format!("day {}", (time + DAY / 2 - now).num_days()),
    }
}
