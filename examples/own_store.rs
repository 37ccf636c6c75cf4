//! A task store of your own, and its proof: `cargo run --example own_store --features testing`.
//!
//! It keeps rows in a map and scans them, and leaves every decision to `store::rules`. The mutex
//! stands for your database's transactions. docs/writing-a-store.md explains each method.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Mutex, MutexGuard},
};

use taskwheel::{
    Enqueued, Error, Status, TaskId, TaskRecord, async_trait,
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
    tasks: BTreeMap<TaskId, TaskRecord>,
    expiries: HashMap<LeaseId, DateTime<Utc>>,
    cursors: HashMap<String, Cursor>,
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
        let has_its_key = |task: &&TaskRecord| task.key == new.key && task.kind == new.kind;
        if new.key.is_some()
            && let Some(first) = self.tasks.values().find(has_its_key)
        {
            return Enqueued::duplicate(first.id, first.status);
        }
        self.last_id += 1;
        let id = TaskId::new(self.last_id);
        self.tasks.insert(id, TaskRecord::new(id, new, self.now));
        Enqueued::added(id)
    }

    fn claim(&mut self, want: &Want, request: &ClaimRequest, budget: &mut Budget) -> Batch {
        let is_wanted =
            |task: &&TaskRecord| task.status == Status::Pending && task.kind == want.kind;
        let wanted = self.tasks.values().filter(is_wanted);
        let (mut due, later): (Vec<_>, Vec<_>) = wanted.partition(|task| task.run_at <= self.now);
        due.sort_by_key(|task| rules::claim_order(task));
        let next = later.iter().map(|task| task.run_at).min();

        let batch = budget.fill(
            due,
            want.count,
            next.map_or(Remaining::Nothing, Remaining::Later),
        );
        for claimed in &batch.tasks {
            rules::claim(self.tasks.get_mut(&claimed.id).unwrap(), request, self.now);
        }
        batch
    }

    fn settle(&mut self, Settlement { claim, outcome, .. }: &Settlement) -> Settled {
        match self.tasks.get_mut(&claim.id) {
            Some(task) => rules::settle(task, claim.token, outcome, self.now),
            None => Settled::Stale,
        }
    }

    fn fire(&mut self, fire: Fire) -> Fired {
        let is_its = |task: &&mut TaskRecord| {
            let origin = task.origin.as_ref();
            !task.status.is_finished() && origin.is_some_and(|it| it.schedule == fire.schedule)
        };
        let unfinished: Vec<_> = self.tasks.values_mut().filter(is_its).collect();
        let cursor = self.cursors.entry(fire.schedule.clone());
        let cursor = cursor.or_insert_with(|| Cursor::new(&fire.schedule));

        let states = unfinished.iter().map(|task| (task.status, task.attempts));
        if let Err(answer) = fire.apply(cursor, states, self.now) {
            return answer;
        }
        for task in unfinished {
            rules::displace(task, fire.guard, self.now);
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
        let tables = &mut *self.begin();
        for task in tables.tasks.values_mut() {
            rules::abandon(task, &request.abandoned, tables.now);
        }
        let settlements = request.settlements.iter();
        Ok(settlements.map(|it| tables.settle(it)).collect())
    }

    async fn recover(&self, request: &RecoverRequest) -> Result<Recovered, Error> {
        let tables = &mut *self.begin();
        tables.expiries.retain(|_, at| tables.now < *at);
        let is_lost = |task: &&mut TaskRecord| {
            let is_leased = task
                .lease
                .is_some_and(|id| tables.expiries.contains_key(&id));
            task.status == Status::Processing && !is_leased
        };
        let mut recovered = Recovered::default();
        let lost = tables.tasks.values_mut().filter(is_lost);
        for task in lost.take(request.limit) {
            recovered.count(rules::recover(task, request.max_recoveries, tables.now));
        }
        Ok(recovered)
    }

    async fn prune(&self, request: &PruneRequest) -> Result<usize, Error> {
        let Tables { now, tasks, .. } = &mut *self.begin();
        let past = tasks.extract_if(.., |_, task| rules::is_prunable(task, request, *now));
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
