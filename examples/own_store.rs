//! A task store of your own, and its proof: `cargo run --example own_store --features testing`.
//!
//! It keeps rows in a map and scans them, so that only the rules are left to read. The mutex
//! stands for your database's transactions. docs/writing-a-store.md explains each method.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    sync::{Mutex, MutexGuard},
};

use taskwheel::{
    Enqueued, Error, Status, TaskId, async_trait,
    chrono::{DateTime, SubsecRound, Utc},
    store::*,
    testing::conformance::{Suite, task_store_tests},
};

#[derive(Default)]
struct ScanStore(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    now: DateTime<Utc>,
    last_id: i64,
    tasks: BTreeMap<TaskId, Row>,
    expiries: HashMap<LeaseId, DateTime<Utc>>,
    cursors: HashMap<String, Cursor>,
}

struct Row {
    /// The columns that a claim answers with.
    task: ClaimedTask,
    kind: String,
    priority: i16,
    status: Status,
    changed_at: DateTime<Utc>,
    token: Option<Token>,
    lease: Option<LeaseId>,
}

impl ScanStore {
    /// One atomic operation, at one time.
    fn begin(&self) -> MutexGuard<'_, Tables> {
        let mut tables = self.0.lock().unwrap();
        tables.now = Utc::now().trunc_subsecs(6);
        tables
    }
}

impl Tables {
    fn is_live(&self, lease: LeaseId) -> bool {
        self.expiries.get(&lease).is_some_and(|&at| self.now < at)
    }

    fn extend(&mut self, lease: &Lease) {
        self.expiries.insert(lease.id, self.now + lease.ttl);
    }

    fn insert(&mut self, new: ValidTask) -> Enqueued {
        let has_its_key = |row: &&Row| row.task.key == new.key && row.kind == new.kind;
        if new.key.is_some()
            && let Some(first) = self.tasks.values().find(has_its_key)
        {
            return Enqueued::duplicate(first.task.id, first.status);
        }
        self.last_id += 1;
        let id = TaskId::new(self.last_id);
        let mut task = ClaimedTask::new(id, new.payload, new.due.run_at(self.now));
        (task.key, task.max_attempts, task.origin) = (new.key, new.max_attempts, new.origin);
        let row = Row {
            task,
            kind: new.kind,
            priority: new.priority,
            status: Status::Pending,
            changed_at: self.now,
            token: None,
            lease: None,
        };
        self.tasks.insert(id, row);
        Enqueued::added(id)
    }

    fn claim(&mut self, want: &Want, request: &ClaimRequest, budget: &mut Budget) -> Batch {
        let is_wanted = |row: &&mut Row| row.status == Status::Pending && row.kind == want.kind;
        let rows = self.tasks.values_mut().filter(is_wanted);
        let (mut due, later): (Vec<_>, Vec<_>) = rows.partition(|row| row.task.run_at <= self.now);
        due.sort_by_key(|row| (Reverse(row.priority), row.task.run_at, row.task.id));

        let mut tasks = Vec::new();
        for row in due {
            if budget.passes_over(row.task.is_suspect()) {
                continue;
            }
            if tasks.len() == want.count || !budget.take(row.task.bytes(), row.task.is_suspect()) {
                return Batch::new(tasks, Remaining::Due);
            }
            row.status = Status::Processing;
            (row.token, row.lease) = (Some(request.token), Some(request.lease));
            tasks.push(row.task.clone());
        }
        let next = later.iter().map(|row| row.task.run_at).min();
        Batch::new(tasks, next.map_or(Remaining::Nothing, Remaining::Later))
    }

    fn settle(&mut self, Settlement { claim, outcome, .. }: &Settlement) -> Settled {
        let row = self.tasks.get_mut(&claim.id);
        let Some(row) = row.filter(|row| row.token == Some(claim.token)) else {
            return Settled::Stale;
        };
        if row.status != Status::Processing {
            return Settled::AlreadySettled(row.status);
        }
        (row.status, row.changed_at) = (outcome.status(), self.now);
        row.task.attempts += u32::from(outcome.uses_attempt());
        if let Some(delay) = outcome.delay() {
            row.task.run_at = self.now + delay;
        }
        Settled::Applied(row.status)
    }

    fn fire(&mut self, fire: Fire) -> Fired {
        let is_its = |row: &&mut Row| {
            let origin = row.task.origin.as_ref();
            !row.status.is_finished() && origin.is_some_and(|it| it.schedule == fire.schedule)
        };
        let unfinished: Vec<_> = self.tasks.values_mut().filter(is_its).collect();
        let cursor = self.cursors.entry(fire.schedule.clone());
        let cursor = cursor.or_insert_with(|| Cursor::new(&fire.schedule));

        let states = unfinished.iter().map(|row| (row.status, row.task.attempts));
        if let Err(answer) = fire.apply(cursor, states, self.now) {
            return answer;
        }
        if matches!(fire.guard, Guard::Skip | Guard::Supersede) {
            for superseded in unfinished {
                (superseded.status, superseded.changed_at) = (Status::Failed, self.now);
            }
        }
        fire.task
            .map_or(Fired::Moved, |task| Fired::Enqueued(self.insert(task).id()))
    }
}

#[async_trait]
impl TaskStore for ScanStore {
    async fn insert(&self, tasks: Vec<ValidTask>) -> Result<Vec<Enqueued>, Error> {
        let mut tables = self.begin();
        Ok(tasks.into_iter().map(|task| tables.insert(task)).collect())
    }

    async fn open_lease(&self, lease: &Lease) -> Result<(), Error> {
        self.begin().extend(lease);
        Ok(())
    }

    async fn renew(&self, lease: &Lease) -> Result<Renewal, Error> {
        let mut tables = self.begin();
        if !tables.is_live(lease.id) {
            return Ok(Renewal::Lost);
        }
        tables.extend(lease);
        Ok(Renewal::held(Vec::new()))
    }

    async fn claim(&self, request: &ClaimRequest) -> Result<Claimed, Error> {
        let (mut tables, mut budget) = (self.begin(), Budget::of(request));
        if !tables.is_live(request.lease) {
            return Err(Error::Stale);
        }
        let claim = |want| tables.claim(want, request, &mut budget);
        let batches = request.kinds.iter().map(claim).collect();
        Ok(Claimed::new(tables.now, batches))
    }

    async fn settle(&self, request: &SettleRequest) -> Result<Vec<Settled>, Error> {
        let mut tables = self.begin();
        for row in tables.tasks.values_mut() {
            let is_abandoned = row
                .token
                .is_some_and(|token| request.abandoned.contains(&token));
            if is_abandoned && row.status == Status::Processing {
                (row.status, row.token) = (Status::Pending, None);
            }
        }
        Ok(request
            .settlements
            .iter()
            .map(|it| tables.settle(it))
            .collect())
    }

    async fn recover(&self, request: &RecoverRequest) -> Result<Recovered, Error> {
        let Tables {
            now,
            tasks,
            expiries,
            ..
        } = &mut *self.begin();
        expiries.retain(|_, at| now < at);
        let is_lost = |row: &&mut Row| {
            let is_leased = row.lease.is_some_and(|lease| expiries.contains_key(&lease));
            row.status == Status::Processing && !is_leased
        };
        let mut recovered = Recovered::default();
        for row in tasks.values_mut().filter(is_lost).take(request.limit) {
            row.status = match row.task.recoveries < request.max_recoveries {
                true => Status::Pending,
                false => Status::Failed,
            };
            (row.token, row.changed_at) = (None, *now);
            row.task.recoveries += 1;
            recovered.count(row.status);
        }
        Ok(recovered)
    }

    async fn prune(&self, request: &PruneRequest) -> Result<usize, Error> {
        let Tables { now, tasks, .. } = &mut *self.begin();
        let past = tasks.extract_if(.., |_, row| {
            let (keyed, failed) = (row.task.key.is_some(), row.status == Status::Failed);
            let period = request.retention.period(keyed, failed);
            row.status.is_finished()
                && request.kinds.contains(&row.kind)
                && period.is_some_and(|period| row.changed_at + period <= *now)
        });
        Ok(past.take(request.limit).count())
    }

    async fn cursors(&self, names: &[String]) -> Result<Cursors, Error> {
        let tables = self.begin();
        let cursors = names.iter().filter_map(|name| tables.cursors.get(name));
        Ok(Cursors::new(tables.now, cursors.cloned().collect()))
    }

    async fn fire(&self, fires: Vec<Fire>) -> Result<Vec<Fired>, Error> {
        let mut tables = self.begin();
        Ok(fires.into_iter().map(|fire| tables.fire(fire)).collect())
    }
}

#[tokio::main]
async fn main() {
    let report = Suite::task_store(|| async { ScanStore::default() })
        .run()
        .await;
    print!("{report}");
    assert_eq!(report.failures().count(), 0);
}

// Under `cargo test`, each case is a test of its own.
task_store_tests! { mod conformance { ScanStore::default() } }
