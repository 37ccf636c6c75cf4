//! A database with a ledger, and the means to start workers on it and look inside it.

use std::{thread, time::Duration};

use futures::future::join_all;
use sqlx::AssertSqlSafe;
use taskwheel::{TaskRecord, prelude::*};

use super::{Job, Journal, LEASE, Proxy, Setup, Worker, eventually};
use crate::support::{Database, Server};

pub(crate) struct Cluster {
    pub(crate) server: Server,
    pub(crate) store: AnyStore,
    pub(crate) journal: Journal,
    /// What the next worker is started with.
    pub(crate) setup: Setup,
    pub(crate) variables: Vec<(&'static str, String)>,
}

/// How sorted entries differ from those expected.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Audit {
    pub(crate) lost: Vec<i64>,
    pub(crate) doubled: Vec<i64>,
}

impl Audit {
    pub(crate) fn of(entries: &[i64], expected: impl Iterator<Item = i64>) -> Self {
        let repeats = entries.array_windows().filter(|[a, b]| a == b);
        Self {
            lost: expected
                .filter(|entry| entries.binary_search(entry).is_err())
                .collect(),
            doubled: repeats.map(|[a, _]| *a).collect(),
        }
    }
}

impl Setup {
    pub(crate) fn new(server: Server, url: &str) -> Self {
        Self {
            url: url.to_owned(),
            poll_only: server == Server::PgBouncer,
            concurrency: 8,
            lease: LEASE,
            grace: Duration::from_secs(1),
            poll_interval: Duration::from_secs(1),
            timeout: Duration::from_secs(10),
            handler_timeout: Duration::from_secs(600),
            batch_size: None,
            has_more_kinds: false,
            // A test may kill the same task's worker any number of times.
            max_recoveries: 1000,
            retention: None,
            own_cron: None,
            enqueues: 0,
        }
    }
}

impl Cluster {
    pub(crate) async fn on(database: &Database) -> Self {
        Self::at(database.server(), database.url()).await
    }

    pub(crate) async fn at(server: Server, url: &str) -> Self {
        let cluster = Self {
            server,
            store: taskwheel::connect(url).await.unwrap(),
            journal: Journal::default(),
            setup: Setup::new(server, url),
            variables: Vec::new(),
        };
        // The ledger has no unique index, so that a doubled effect shows.
        cluster
            .execute("CREATE TABLE IF NOT EXISTS ledger (entry BIGINT NOT NULL)")
            .await;
        cluster
    }

    /// Makes the next workers reach the database through a proxy.
    pub(crate) async fn proxy(&mut self) -> Proxy {
        let proxy = Proxy::to(&self.setup.url).await;
        self.setup.url = proxy.url().to_owned();
        proxy
    }

    /// Starts a worker, and waits until it is healthy.
    pub(crate) async fn worker(&self) -> Worker {
        self.worker_with(|_| {}).await
    }

    pub(crate) async fn worker_with(&self, change: impl FnOnce(&mut Setup)) -> Worker {
        let worker = self.spawn(change);
        worker.health_is(true).await;
        worker
    }

    pub(crate) async fn workers(&self, count: usize) -> Vec<Worker> {
        join_all((0..count).map(|_| self.worker())).await
    }

    /// Starts a worker, and does not wait for it.
    pub(crate) fn spawn(&self, change: impl FnOnce(&mut Setup)) -> Worker {
        let (worker, mut setup) = (
            Worker::spawn(&self.journal, &self.variables),
            self.setup.clone(),
        );
        change(&mut setup);
        worker.begin(&setup);
        worker
    }

    /// Sends SIGKILL, and starts another in its place at once.
    pub(crate) fn replace(&self, worker: &mut Worker) {
        worker.kill();
        *worker = self.spawn(|_| {});
    }

    /// Sends SIGSTOP. On SQLite it picks a moment when the worker does not hold the write lock,
    /// which nobody could take from it.
    pub(crate) async fn freeze(&self, worker: &Worker) {
        match self.store.downcast::<sqlx::Sqlite>() {
            Some(store) => {
                let lock = store.begin().await.unwrap();
                worker.freeze().await;
                lock.rollback().await.unwrap();
            }
            None => worker.freeze().await,
        }
    }

    pub(crate) async fn enqueue(&self, job: Job) -> TaskId {
        self.enqueue_all([job]).await[0]
    }

    pub(crate) async fn enqueue_all(&self, jobs: impl IntoIterator<Item = Job>) -> Vec<TaskId> {
        let enqueued = self
            .store
            .enqueue_all(jobs.into_iter().map(Job::task))
            .await;
        enqueued.unwrap().iter().map(Enqueued::id).collect()
    }

    pub(crate) async fn task(&self, id: TaskId) -> TaskRecord {
        self.store.find_task(id).await.unwrap()
    }

    /// Waits for the task to succeed.
    pub(crate) async fn succeeded(&self, id: TaskId) -> TaskRecord {
        let done = async || Some(self.task(id).await).filter(|task| task.status.is_finished());
        let task = super::found(&format!("the end of task {id}"), done).await;
        assert_eq!(task.status, Status::Succeeded, "{task:?}");
        task
    }

    pub(crate) async fn execute(&self, sql: &str) {
        self.try_execute(sql).await.unwrap();
    }

    pub(crate) async fn try_execute(&self, sql: &str) -> sqlx::Result<()> {
        let sql = sqlx::raw_sql(AssertSqlSafe(sql));
        with_driver!(self.store, |store| sql
            .execute(store.pool())
            .await
            .map(drop))
    }

    /// The first column of a query. It tries again after an error, since a test may just have
    /// broken the connection.
    pub(crate) async fn numbers(&self, sql: &str) -> Vec<i64> {
        let read = async || {
            let numbers = numbers(&self.store, sql).await;
            numbers
                .inspect_err(|error| eprintln!("{sql}: {error}"))
                .ok()
        };
        super::found(sql, read).await
    }

    /// How many tasks meet a condition.
    pub(crate) async fn count(&self, condition: &str) -> i64 {
        self.numbers(&format!(
            "SELECT COUNT(*) FROM taskwheel_tasks WHERE {condition}"
        ))
        .await[0]
    }

    /// Waits until every task has finished, but for those of schedules, however long it takes
    /// while they go on finishing.
    pub(crate) async fn drained(&self) {
        let left = async || {
            self.count("status IN ('pending', 'processing') AND schedule_name IS NULL")
                .await
        };
        while let before @ 1.. = left().await {
            eventually(&format!("progress on {before} tasks"), async || {
                left().await < before
            })
            .await;
        }
    }

    /// What [`Job::Ledger`] wrote, in order.
    pub(crate) async fn ledger(&self) -> Vec<i64> {
        self.numbers("SELECT entry FROM ledger WHERE entry >= 0 ORDER BY 1")
            .await
    }

    /// Waits until the ledger has at least so many entries.
    pub(crate) async fn ledger_reaches(&self, count: i64) {
        let entries = async || {
            self.numbers("SELECT COUNT(*) FROM ledger WHERE entry >= 0")
                .await[0]
        };
        eventually(&format!("{count} entries"), async || {
            entries().await >= count
        })
        .await;
    }

    /// Waits for the tasks, and checks that the ledger holds each number below `count` once.
    pub(crate) async fn check_ledger(&self, count: i64) {
        self.drained().await;
        let ledger = self.ledger().await;
        assert_eq!(Audit::of(&ledger, 0..count), Audit::default());
        assert_eq!(ledger.len() as i64, count);
        assert_eq!(self.count("status IN ('failed', 'cancelled')").await, 0);
    }

    /// The instants that [`Job::Tick`] wrote, in order, as Unix time.
    pub(crate) async fn ticks(&self) -> Vec<i64> {
        self.numbers("SELECT 0 - entry FROM ledger WHERE entry < 0 ORDER BY 1")
            .await
    }

    /// Waits until [`Job::Tick`] has run for an instant that is still to come, and for every
    /// fire before it. Answers with all the instants up to there.
    pub(crate) async fn next_tick(&self) -> Vec<i64> {
        let now = chrono::Utc::now().timestamp();
        let next = async || self.ticks().await.into_iter().find(|&tick| tick > now);
        let next = super::found("a fire", next).await;
        let last = self.numbers("SELECT MAX(id) FROM taskwheel_tasks").await[0];
        let earlier = format!("schedule_name = 'tick' AND finished_at IS NULL AND id <= {last}");
        eventually("the earlier fires", async || {
            self.count(&earlier).await == 0
        })
        .await;
        self.ticks()
            .await
            .into_iter()
            .filter(|&tick| tick <= next)
            .collect()
    }

    /// Stores the schedule `tick`.
    pub(crate) async fn tick_every_second(&self) {
        let schedule = Job::Tick.schedule("tick", "* * * * * *").misfire("all");
        self.store.save(schedule).await.unwrap();
    }

    /// Checks that `tick` has fired exactly once a second from its first fire, and still fires.
    pub(crate) async fn check_ticks(&self) {
        let ticks = self.next_tick().await;
        assert_eq!(
            Audit::of(&ticks, ticks[0]..ticks[ticks.len() - 1]),
            Audit::default()
        );
    }
}

pub(super) async fn numbers(store: &AnyStore, sql: &str) -> sqlx::Result<Vec<i64>> {
    let sql = AssertSqlSafe(sql);
    with_driver!(store, |store| sqlx::query_scalar(sql)
        .fetch_all(store.pool())
        .await)
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if thread::panicking() {
            self.journal.print_end();
        }
    }
}
