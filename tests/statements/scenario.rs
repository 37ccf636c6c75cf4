//! Every operation of a SQL store, and each branch of it that sends a statement of its own.

use std::time::Duration;

use futures::StreamExt;
use sqlx::{MySql, Pool, Postgres, Sqlite, pool::PoolOptions};
use taskwheel::{
    AnyStore, Error, TaskId,
    chrono::{DateTime, TimeDelta, Utc},
    prelude::*,
    store::*,
};

use crate::{
    recorder::Recorder,
    support::{Database, Server, Session},
};

const HOUR: Duration = Duration::from_secs(3600);

struct Scenario<'a> {
    store: AnyStore,
    lease: Lease,
    recorder: &'a mut Recorder,
}

/// Records a call on the store under a heading.
macro_rules! record {
    ($scenario:ident, $heading:expr, $($call:tt)+) => {
        $scenario.recorder.record($heading, $scenario.store.$($call)+).await
    };
}

pub(crate) async fn run(database: &Database, recorder: &mut Recorder) {
    // Notifications are sent in the background, so they are recorded apart, at the end.
    let store = unmigrated_store(database).await.poll_only();
    let mut scenario = Scenario {
        store,
        lease: Lease::new(["any"], HOUR),
        recorder,
    };
    record!(scenario, "Migrate an empty database", migrate());
    record!(scenario, "Migrate a current database", migrate());
    record!(scenario, "Open a lease", open_lease(&scenario.lease));
    scenario.enqueue().await;
    scenario.claim().await;
    scenario.read().await;
    scenario.settle().await;
    scenario.callers_transaction().await;
    scenario.recover_and_prune().await;
    scenario.edit_schedules().await;
    scenario.fire().await;
    scenario.change_tasks().await;
    scenario.key_policies().await;
    scenario.expiry_and_hooks().await;
    scenario.workflows().await;
    scenario.partitions().await;
    scenario.read_a_crowded_table().await;
    scenario.import().await;
    record!(scenario, "Renew a lease", renew(&scenario.lease));
    record!(scenario, "Close a lease", close_lease(&scenario.lease));
    if database.server().is_postgres() {
        notify(database, scenario.recorder).await;
    }
}

async fn unmigrated_store(database: &Database) -> AnyStore {
    /// The pool is filled first, as the driver sends statements of its own on a new connection.
    async fn on<DB: SqlDatabase>(url: &str) -> SqlStore<Pool<DB>> {
        let pool = PoolOptions::new().min_connections(4).max_connections(4);
        SqlStore::from_pool(pool.connect(url).await.unwrap())
    }
    let url = database.url();
    match database.server() {
        Server::Sqlite => on::<Sqlite>(&format!("{url}?mode=rwc")).await.into(),
        Server::Postgres | Server::PgBouncer => on::<Postgres>(url).await.into(),
        Server::MySql | Server::MariaDb => on::<MySql>(url).await.into(),
    }
}

fn task(kind: &str) -> NewTask {
    NewTask::new(kind, 1)
}

fn tasks(kind: &str, count: usize) -> Vec<NewTask> {
    vec![task(kind); count]
}

fn success() -> Outcome {
    Outcome::Succeeded { output: None }
}

impl Scenario<'_> {
    fn request(&self, kinds: &[&str]) -> ClaimRequest {
        ClaimRequest::new(&self.lease, kinds.iter().map(|&kind| (kind, 100)))
    }

    /// Enqueues tasks of `kind` and claims them, without recording either.
    async fn start(&self, kind: &str, tasks: Vec<NewTask>) -> Vec<Claim> {
        let added = self.store.enqueue_all(tasks).await.unwrap();
        let mut request = self.request(&[kind]);
        // A store may settle in the order of tokens, so they are not left to chance.
        request.token = Token::new(added[0].id().get());
        let claimed = self.store.claim(&request).await.unwrap();
        assert_eq!(claimed.batches[0].tasks.len(), added.len());
        Vec::from_iter(added.iter().map(|it| Claim::new(it.id(), request.token)))
    }

    async fn enqueue(&mut self) {
        let keyed = |key| task("keyed").key(key);
        let full = keyed("full").delay(HOUR).priority(1).max_attempts(2);
        let full = full.serial_key("full").metadata("trace", "1");
        record!(self, "Enqueue a task", enqueue(task("plain")));
        record!(self, "Enqueue with a key", enqueue(keyed("a")));
        record!(self, "Enqueue a duplicate", enqueue(keyed("a")));
        record!(self, "Enqueue with every option", enqueue(full));
        record!(self, "Enqueue a batch", enqueue_all(tasks("plain", 2)));
        let batch = [keyed("a"), keyed("b"), keyed("c")];
        record!(self, "Enqueue a batch with keys", enqueue_all(batch));
    }

    async fn claim(&mut self) {
        let store = self.store.clone();
        let lines = ["one", "one", "two"].map(|key| task("serial").serial_key(key));
        store.enqueue_all(lines).await.unwrap();
        store.enqueue_all(tasks("paged", 9)).await.unwrap();
        store.enqueue_all(tasks("limited", 2)).await.unwrap();
        let limits = KindLimits::new().concurrency(4).rate(Rate::per_second(9));
        record!(self, "Set a kind's limits", set_limits("limited", limits));
        record!(self, "Pause a kind", pause_kind("paused"));
        for (heading, kinds) in [
            ("Claim tasks with serial keys", &["serial"][..]),
            ("Claim no kind", &[]),
            ("Claim when nothing is due", &["none"]),
            ("Claim tasks of two kinds", &["plain", "keyed"]),
            ("Claim more than the first look shows", &["paged"]),
            ("Claim tasks of a kind with limits", &["limited"]),
        ] {
            let request = self.request(kinds);
            record!(self, heading, claim(&request));
        }
        store.enqueue(task("large")).await.unwrap();
        let mut request = self.request(&["large"]);
        request.bytes = 0;
        record!(self, "Claim a large task", claim(&request));
    }

    async fn settle(&mut self) {
        let claims = self.start("settled", tasks("settled", 2)).await;
        record!(self, "Save a checkpoint", checkpoint(claims[0], "1"));
        let request = SettleRequest::new(claims.iter().map(|&claim| (claim, success())));
        record!(self, "Settle successes", settle(&request));
        record!(self, "Settle successes again", settle(&request));

        let serial = vec![task("settled").serial_key("settled")];
        let request = SettleRequest::new([(self.start("settled", serial).await[0], success())]);
        record!(self, "Settle a success with a serial key", settle(&request));

        let (error, delay) = ("refused".to_owned(), HOUR);
        let output = Some("1".to_owned());
        let outcomes = [
            Outcome::Succeeded { output },
            Outcome::Failed {
                error: error.clone(),
            },
            Outcome::Retried { error, delay },
            Outcome::Snoozed { delay },
            Outcome::Cancelled,
            Outcome::Released,
        ];
        let claims = self.start("mixed", tasks("mixed", outcomes.len())).await;
        let request = SettleRequest::new(claims.iter().copied().zip(outcomes));
        record!(self, "Settle one of each other outcome", settle(&request));

        let live = self.start("partly", tasks("partly", 1)).await[0];
        let request = SettleRequest::new([(live, success()), (claims[0], success())]);
        record!(self, "Settle successes, one stale", settle(&request));

        let mut request = SettleRequest::default();
        request.abandoned = vec![self.start("abandoned", tasks("abandoned", 2)).await[0].token];
        record!(self, "Abandon a claim", settle(&request));
    }

    async fn callers_transaction(&mut self) {
        let own = [
            vec![task("own"), task("own").serial_key("own")],
            tasks("own", 2),
        ]
        .concat();
        let claims = self.start("own", own).await;
        let (progress, id) = (self.store.progress_store().unwrap(), claims[0].id);
        let reports = [0, 1].map(|at| (claims[at], taskwheel::Progress::new(1, 2)));
        let save = progress.save_progress(self.lease.id, &reports);
        self.recorder.record("Save progress", save).await;
        record!(self, "Find a running task", find_task(id));
        let mut tx = Session::begin(&self.store).await;
        let recorder = &mut *self.recorder;
        let heading = "Enqueue in the caller's transaction";
        recorder.record(heading, tx.enqueue(task("lent"))).await;
        let heading = "Complete in the caller's transaction";
        recorder.record(heading, tx.complete(&claims[0])).await;
        let heading = "Complete in the caller's transaction, with a serial key";
        recorder.record(heading, tx.complete(&claims[1])).await;
        let heading = "Complete a batch in the caller's transaction";
        recorder
            .record(heading, tx.complete_all(&claims[2..]))
            .await;
        tx.commit().await;
    }

    async fn recover_and_prune(&mut self) {
        let request = RecoverRequest::new(100);
        record!(self, "Recover when every lease lives", recover(&request));
        let living = std::mem::replace(&mut self.lease, Lease::new(["orphan"], HOUR));
        self.store.open_lease(&self.lease).await.unwrap();
        self.start("orphan", tasks("orphan", 2)).await;
        self.store.close_lease(&self.lease).await.unwrap();
        self.lease = living;
        record!(self, "Recover two tasks", recover(&request));

        let none = Duration::ZERO;
        let retention = Retention::default().finished(none).failed(HOUR).keyed(HOUR);
        let request = PruneRequest::new(["settled"], retention, 100);
        assert_eq!(record!(self, "Prune", prune(&request)), 3);
    }

    async fn import(&mut self) {
        let old = DateTime::UNIX_EPOCH + TimeDelta::days(1);
        let tasks = [
            task("imported").key("a").already_succeeded(old),
            task("imported").key("b").attempts_used(2),
        ];
        record!(self, "Import tasks", import(tasks).into_future());
        let retention = Retention::default().finished(None).payloads(HOUR);
        let request = PruneRequest::new(["imported"], retention, 100);
        assert_eq!(record!(self, "Empty payloads", prune(&request)), 1);
    }

    async fn edit_schedules(&mut self) {
        let schedule = Schedule::new("edited", "0 2 * * *");
        record!(self, "Declare a schedule", declare(schedule));
        record!(self, "Edit a schedule", pause_schedule("edited"));
        record!(self, "Read the schedules", schedules());
        record!(self, "Look for edits to schedules", revision());
        record!(self, "Delete a schedule", delete_schedule("edited"));
        let create = "CREATE TABLE jobs (name VARCHAR(64), cron VARCHAR(64), status SMALLINT)";
        crate::support::sql(&self.store, create).await;
        let jobs = SqlSchedules::new(self.store.clone(), "jobs").enabled("status");
        jobs.save(Schedule::new("own", "0 2 * * *")).await.unwrap();
        let pause = jobs.pause_schedule("own");
        self.recorder
            .record("Edit a schedule in a user's table", pause)
            .await;
        let (id, later) = (LeaseId::new(1), Utc::now() + HOUR);
        let scheduler = SchedulerRecord::new(id, later, later, "{}".to_owned());
        record!(self, "Record a scheduler", save_scheduler(&scheduler));
        record!(self, "Read the schedulers", schedulers());
        record!(self, "Forget a scheduler", forget_schedulers(&[id]));
        record!(
            self,
            "Remove deleted schedules' cursors",
            prune_cursors(later, &[])
        );
    }

    async fn fire(&mut self) {
        let capabilities = self.store.capabilities();
        let fire = |name: &str, guard, version: Option<u64>| {
            let schedule = Schedule::new(name, "0 2 * * *");
            let mut fire = Fire::of(&schedule, &capabilities).unwrap();
            fire.guard = guard;
            fire.cursor = version.map(|version| {
                let mut cursor = Cursor::new(name);
                cursor.version = version;
                cursor
            });
            fire.at(DateTime::UNIX_EPOCH + TimeDelta::days(version.unwrap_or(9) as i64))
        };
        let both = ["hourly", "daily"].map(|name| fire(name, Guard::Allow, Some(0)));
        record!(self, "Fire two schedules", fire(both.into()));
        for (heading, guard, version) in [
            ("Fire, and skip for an earlier run", Guard::Skip, Some(1)),
            ("Fire, and replace an earlier run", Guard::Replace, Some(2)),
            ("Run now, and replace an earlier run", Guard::Replace, None),
        ] {
            record!(self, heading, fire(vec![fire("daily", guard, version)]));
        }
        let retrying = ["a", "b", "c"];
        let first = retrying.map(|name| fire(name, Guard::Skip, Some(0)));
        self.store.fire(first.into()).await.unwrap();
        let failed = "UPDATE taskwheel_tasks SET attempts = 1 WHERE kind IN ('a', 'b', 'c')";
        crate::support::sql(&self.store, failed).await;
        let second = retrying.map(|name| fire(name, Guard::Skip, Some(1)));
        record!(
            self,
            "Fire three schedules, and supersede a run of each",
            fire(second.into())
        );
        let names = ["hourly", "daily"].map(String::from);
        record!(self, "Read cursors", cursors(&names));
        let mut fixed_delay = Cursor::new("poll");
        fixed_delay.terms = "UTC - @after 1s".to_owned();
        self.store
            .fire(vec![Fire::moving(fixed_delay)])
            .await
            .unwrap();
        record!(
            self,
            "Read the cursor of a fixed delay",
            cursors(&["poll".to_owned()])
        );
        record!(
            self,
            "Read schedules' latest tasks",
            recent_tasks(&names, 4)
        );
    }

    async fn change_tasks(&mut self) {
        let added = self.store.enqueue(task("changed").serial_key("changed"));
        let id = added.await.unwrap().id();
        for (heading, action, ids) in [
            ("Cancel a task", Action::Cancel, vec![id]),
            ("Retry a task", Action::Retry, vec![id]),
            (
                "Delete tasks, one of them missing",
                Action::Delete,
                vec![id, TaskId::new(0)],
            ),
        ] {
            let request = ChangeRequest::new(action, ids);
            assert_eq!(record!(self, heading, change_tasks(&request)), 1);
        }
    }

    async fn key_policies(&mut self) {
        let replacing = || task("replaced").replace("key");
        record!(
            self,
            "Enqueue with the first key policy, and raise the fence",
            enqueue(replacing())
        );
        record!(
            self,
            "Replace a waiting task",
            enqueue(replacing().priority(1))
        );
        let running = self.start("replaced", vec![replacing()]).await[0];
        let successor = record!(self, "Enqueue a successor", enqueue(replacing()));
        let request = SettleRequest::new([(running, Outcome::Released)]);
        self.store.settle(&request).await.unwrap();
        let request = self.request(&["none"]);
        record!(
            self,
            "Claim, and let a task give way to its successor",
            claim(&request)
        );
        record!(
            self,
            "Find the latest task of a key",
            find_task_by_key("replaced", "key")
        );
        record!(self, "Cancel by key", cancel_key("replaced", "key"));
        record!(self, "Cancel by a free key", cancel_key("replaced", "free"));
        record!(
            self,
            "Delete a task with a key policy",
            delete_task(successor.id())
        );
    }

    async fn workflows(&mut self) {
        use taskwheel::{
            StepKind,
            store::{NewStep, NewWait},
        };
        let store = self.store.clone();
        let (workflows, running) = (
            store.workflows().unwrap(),
            self.start("flow", vec![task("flow")]).await[0],
        );
        record!(
            self,
            "Enqueue a dependent",
            enqueue(task("next").after([running.id]))
        );
        self.recorder
            .record(
                "Read a task's steps",
                workflows.read_steps(running.id, None),
            )
            .await;
        let step = NewStep::new(StepKind::Step, "pay", None);
        self.recorder
            .record("Save a step", workflows.save_step(running, &step))
            .await;
        let mut child = store.capabilities().admit(task("child")).unwrap();
        child.parent = Some(running.id);
        let spawn = workflows.save_children(running, "all", vec![child]);
        self.recorder.record("Spawn children", spawn).await;
        let children = [running.id..=taskwheel::TaskId::new(running.id.get() + 9)];
        record!(
            self,
            "Count children",
            count_children(running.id, &children)
        );
        self.list("List children", TaskFilter::new().parent(running.id))
            .await;
        self.list("List dependents", TaskFilter::new().depends_on(running.id))
            .await;
        record!(self, "Send a signal", signal(running.id, "go", ()));
        let waits = vec![NewWait::new(StepKind::Children, "all", None)];
        let request = SettleRequest::new([(running, Outcome::Parked { waits })]);
        record!(self, "Park a task", settle(&request));
        let request = self.request(&["none"]);
        record!(
            self,
            "Claim, and review a parent and a dependent",
            claim(&request)
        );
        let recover = RecoverRequest::new(100);
        record!(self, "Recover, and review the waiters", recover(&recover));
        self.store.cancel_task(running.id).await.unwrap();
        record!(
            self,
            "Claim, and cancel a child and a dependent",
            claim(&request)
        );
        self.recorder
            .record("Read outputs", workflows.read_outputs(&[running.id]))
            .await;
    }

    async fn partitions(&mut self) {
        let limits = KindLimits::new().partition_concurrency(9);
        record!(self, "Limit each partition", set_limits("fair", limits));
        record!(self, "Pause a partition", pause_partition("fair", "idle"));
        let of_acme = task("fair").partition("acme");
        let tasks = [of_acme.clone(), of_acme.clone(), task("fair")];
        let first = record!(self, "Enqueue with a partition", enqueue_all(tasks))[0].id();
        let now = self.store.cursors(&[]).await.unwrap().now;
        record!(
            self,
            "Reschedule a task with a partition",
            reschedule_task(first, now)
        );
        record!(
            self,
            "List the busiest partitions",
            busiest_partitions("fair", 9)
        );
        let request = self.request(&["fair"]);
        record!(self, "Claim by turns", claim(&request));
        let success = (
            Claim::new(first, request.token),
            Outcome::Succeeded { output: None },
        );
        let request = SettleRequest::new([success]);
        record!(self, "Settle a task with a partition", settle(&request));
    }

    async fn expiry_and_hooks(&mut self) {
        record!(
            self,
            "Set a failure hook",
            set_failure_hook("late", "alert")
        );
        let late = task("late").expires_in(Duration::ZERO);
        record!(self, "Enqueue with an expiry", enqueue(late));
        let request = RecoverRequest::new(100);
        let recovered = record!(
            self,
            "Fail an expired task, and add its hook",
            recover(&request)
        );
        assert_eq!(recovered.expired, 1);
    }

    async fn read(&mut self) {
        let claim = self.start("done", tasks("done", 1)).await[0];
        let request = SettleRequest::new([(claim, success())]);
        self.store.settle(&request).await.unwrap();
        let found = record!(self, "Find a task by key", find_task_by_key("keyed", "a"));
        record!(self, "Find a task by id", find_task(found.id));
        record!(self, "Find a line's head", serial_head("no such line"));
        record!(self, "List the consumers", consumers());
        record!(self, "List the kinds", kinds());
        record!(self, "Count the tasks", statistics());
        record!(
            self,
            "Chart the tasks",
            series(&SeriesRequest::new(HOUR, 3))
        );
        self.list("List tasks", TaskFilter::new()).await;
        let by_id = TaskFilter::new().ids([found.id]);
        self.list("List tasks by id", by_id).await;
        let by_key = TaskFilter::new().key("a");
        self.list("List tasks by key", by_key).await;
    }

    async fn read_a_crowded_table(&mut self) {
        let crowd = tasks("crowd", 5_001);
        self.store.enqueue_all(crowd).await.unwrap();
        let request = SeriesRequest::new(HOUR, 3).kind("crowd");
        let chart = record!(self, "Chart a crowded kind", series(&request));
        assert!(chart.sampled);
        let rare = TaskFilter::new().kind("mixed");
        self.list("List a rare kind", rare).await;
        let fired = TaskFilter::new().schedule("daily").status(Status::Pending);
        self.list("List a schedule's pending tasks", fired).await;
        let long_ago = Utc::now() - TimeDelta::days(9);
        let past = TaskFilter::new().since(long_ago).until(long_ago + HOUR);
        self.list("List tasks by time", past).await;
        let ended = TaskFilter::new()
            .finished_since(long_ago)
            .finished_until(long_ago + HOUR);
        self.list("List tasks by time of finish", ended).await;
        let retrying = TaskFilter::new().waiting(taskwheel::Waiting::Retrying);
        self.list("List the tasks that wait to retry", retrying)
            .await;
        self.list("List tasks by error", TaskFilter::new().error("unknown"))
            .await;
    }

    async fn list(&mut self, heading: &str, filter: TaskFilter) {
        let request = ListRequest::new(filter).limit(3);
        record!(self, heading, list_tasks(&request));
    }
}

async fn notify(database: &Database, recorder: &mut Recorder) {
    let store = database.store().await;
    let mut wakeups = store.wakeups();
    let listening = async { wakeups.next().await.ok_or("the wake-ups ended") };
    recorder.record("Listen for wake-ups", listening).await;

    let mut tx = Session::begin(&store).await;
    let heading = "Enqueue in the caller's transaction, and wake other processes";
    recorder.record(heading, tx.enqueue(task("woken"))).await;
    tx.commit().await;

    let enqueuing = async {
        store.enqueue(task("woken")).await?;
        store.close().await;
        Ok::<_, Error>(())
    };
    let heading = "Enqueue, and wake other processes";
    recorder.record(heading, enqueuing).await;
}
