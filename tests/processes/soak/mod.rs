//! An upgrade under load, and then every feature at once, with a fault every few seconds.
//!
//! As a test it tries each fault once. `scripts/soak` makes it go on.

mod calendars;

use std::{cell::Cell, env, fs, time::Duration};

use futures::future::join_all;
use taskwheel::prelude::*;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::{
    rig::{
        ALERT, Audit, Cluster, ENTRIES_PER_ORDER, Job, Journal, KIND, LEASE, Outage, OwnServer,
        Proxy, Setup, Worker, eventually, shared_cpu, size,
    },
    support::{Database, Server, data_tables},
    upgrading::first_work,
};

own_server_tests! { nothing_is_lost_or_doubled }

/// The blocks that the last release is working through when the schema is migrated.
const FIRST_BLOCKS: i64 = 10;
/// Longer than an outage, so that an enqueue which is repeated after one still finds its key.
const RETENTION: Duration = Duration::from_secs(60);
const BETWEEN_FAULTS: Duration = Duration::from_secs(2);
const PAST_A_LEASE: Duration = LEASE.saturating_add(Duration::from_secs(1));

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    Terminate,
    Freeze,
    Network(Outage),
    /// What to tell the server's control.
    Server(&'static str),
}

const FAULTS: [Fault; 7] = [
    Fault::Kill,
    Fault::Terminate,
    Fault::Freeze,
    Fault::Network(Outage::Cut),
    Fault::Network(Outage::Silent),
    Fault::Server("stop"),
    Fault::Server("crash"),
];

struct Soak {
    cluster: Cluster,
    /// SQLite has none, and so only the faults of processes.
    remote: Option<(OwnServer, Proxy)>,
    /// The blocks below this were acknowledged.
    blocks: Cell<i64>,
    is_upgraded: Cell<bool>,
    is_over: Cell<bool>,
}

async fn nothing_is_lost_or_doubled(server: Server) {
    let _cpu = shared_cpu().await;
    let own = OwnServer::start(server).await;
    if server == Server::Postgres {
        // This server seldom stays up for the usual minute, and so would never vacuum.
        for sql in [
            "ALTER SYSTEM SET autovacuum_naptime = '2s'",
            "SELECT pg_reload_conf()",
        ] {
            server.run(own.url(), sql.to_owned()).await.unwrap();
        }
    }
    let (url, proxy) = (own.url().to_owned(), Proxy::to(own.url()).await);
    soak(server, &url, Some((own, proxy))).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs the last release: run scripts/last-release build"]
async fn nothing_is_lost_or_doubled_on_sqlite() {
    let _cpu = shared_cpu().await;
    let database = Database::fresh(Server::Sqlite).await;
    soak(Server::Sqlite, database.url(), None).await;
}

/// Starts workers of the last release with work to do, and migrates the schema under them.
async fn migrate_under_load(server: Server, url: &str, setup: Setup) -> (Cluster, Vec<Worker>) {
    let journal = Journal::default();
    let start = async |_| {
        let worker = Worker::of_last_release(&journal);
        worker.begin(&setup);
        worker.health_is(true).await;
        worker
    };
    let workers = join_all((0..3).map(start)).await;
    let work = first_work((0..FIRST_BLOCKS * ENTRIES_PER_ORDER).map(Job::Ledger));
    server.run(url, work).await.unwrap();
    let mut cluster = Cluster::at(server, url).await;
    (cluster.journal, cluster.setup) = (journal, setup);
    (cluster, workers)
}

/// The tasks that write the entries of a block. Only the new release can run some of them.
fn block(number: i64, is_upgraded: bool) -> Vec<NewTask> {
    let entry = |entry: i64| {
        let task = Job::Ledger(entry).task().key(entry.to_string());
        match entry % 4 {
            0 => task.serial_key(format!("line-{}", entry % 3)),
            1 | 2 if is_upgraded => task.partition(format!("tenant-{}", entry % 7)),
            _ => task,
        }
    };
    let key = format!("block-{number}");
    match number % 3 {
        0 if is_upgraded => vec![Job::Order(number).task().key(key)],
        1 if is_upgraded => vec![Job::Mixture(number).task().key(key)],
        _ => (number * ENTRIES_PER_ORDER..(number + 1) * ENTRIES_PER_ORDER)
            .map(entry)
            .collect(),
    }
}

async fn soak(server: Server, url: &str, remote: Option<(OwnServer, Proxy)>) {
    let minutes = env::var("TASKWHEEL_SOAK_MINUTES").map_or(0, |text| text.parse().unwrap());
    let length = Duration::from_mins(minutes);
    let mut setup = Setup::new(
        server,
        remote.as_ref().map_or(url, |(_, proxy)| proxy.url()),
    );
    (setup.retention, setup.has_more_kinds) = (Some(RETENTION), true);
    setup.timeout = Duration::from_secs(5);
    // A handler's own statement on a silent connection has no other limit.
    setup.handler_timeout = Duration::from_secs(5);
    let (cluster, mut workers) = migrate_under_load(server, url, setup).await;
    let soak = Soak {
        cluster,
        remote,
        blocks: Cell::new(FIRST_BLOCKS),
        is_upgraded: Cell::new(false),
        is_over: Cell::new(false),
    };
    let cluster = &soak.cluster;
    let deploy_and_harm = async {
        soak.deploy(&mut workers).await;
        let (survivor, every) = (workers[0].id(), (length / 20).max(Duration::from_secs(15)));
        tokio::select! {
            recoveries = soak.harm(&mut workers, length) => recoveries,
            never = soak.report(survivor, every) => never,
        }
    };
    let (recoveries, ()) = tokio::join!(deploy_and_harm, soak.load());

    // This fails if a task is stranded.
    cluster.drained().await;
    let (count, ticks) = (
        soak.blocks.get() * ENTRIES_PER_ORDER,
        cluster.next_tick().await,
    );
    let other_fires = calendars::stop_and_check(cluster).await;
    let rows = Audit::of(&cluster.ledger().await, 0..count);
    let fires = Audit::of(&ticks, ticks[0]..ticks[ticks.len() - 1]);
    let (longest, fault) = recoveries.iter().max_by_key(|(time, _)| time).unwrap();
    println!(
        "{server:?}: {count} effects, {} lost, {} doubled; {} fires, {} missed, {} doubled; \
         {} faults, longest recovery {longest:.1?} ({fault:?})",
        rows.lost.len(),
        rows.doubled.len(),
        ticks.len() + other_fires,
        fires.lost.len(),
        fires.doubled.len(),
        recoveries.len(),
    );
    assert_eq!((rows, fires), Default::default());
}

impl Soak {
    /// Enqueues at a steady pace, as a client would: with keys, and again after any error.
    ///
    /// The load comes in blocks of [`ENTRIES_PER_ORDER`] entries of the ledger. Its full size needs
    /// optimised workers.
    async fn load(&self) {
        // The load waits while more tasks than this are unfinished. Without that, a machine that is
        // too slow for the load would never end a recovery. The printed rate shows such waits.
        let max_backlog = size(75, 250);
        let mut pace = interval(Duration::from_millis(size(1500, 500)));
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !self.is_over.get() {
            pace.tick().await;
            if self.cluster.count("finished_at IS NULL").await > max_backlog {
                continue;
            }
            let tasks = block(self.blocks.get(), self.is_upgraded.get());
            let enqueue = async || self.cluster.store.enqueue_all(tasks.clone()).await.is_ok();
            eventually("an enqueue", enqueue).await;
            self.blocks.update(|blocks| blocks + 1);
        }
    }

    /// Replaces the workers one by one, and then turns the new features on.
    async fn deploy(&self, workers: &mut [Worker]) {
        for worker in workers {
            worker.stop().await;
            *worker = self.cluster.worker().await;
        }
        let (store, limits) = (
            &self.cluster.store,
            KindLimits::new().partition_concurrency(16),
        );
        // A worker whose stop was cut short leaves its lease, which keeps the features off for a while.
        eventually("the first hook", async || {
            store.set_failure_hook(KIND, ALERT).await.is_ok()
        })
        .await;
        store.set_limits(KIND, limits).await.unwrap();
        calendars::start(&self.cluster).await;
        self.is_upgraded.set(true);
    }

    /// Goes through the faults in shuffled rounds, and answers with each one's time to recover.
    async fn harm(&self, workers: &mut [Worker], length: Duration) -> Vec<(Duration, Fault)> {
        let (end, mut recoveries) = (Instant::now() + length, Vec::new());
        let mut faults = FAULTS[..if self.remote.is_some() { 7 } else { 3 }].to_vec();
        while recoveries.len() < faults.len() || Instant::now() < end {
            let turn = recoveries.len() % faults.len();
            if turn == 0 {
                fastrand::shuffle(&mut faults);
            }
            sleep(BETWEEN_FAULTS).await;
            self.inflict(faults[turn], workers).await;
            recoveries.push((self.recovery(workers).await, faults[turn]));
        }
        self.is_over.set(true);
        recoveries
    }

    /// The first worker is never ended, so that a leak has time to show in it.
    async fn inflict(&self, fault: Fault, workers: &mut [Worker]) {
        let (any, mortal) = (
            fastrand::usize(..workers.len()),
            fastrand::usize(1..workers.len()),
        );
        match (fault, &self.remote) {
            (Fault::Kill, _) => self.cluster.replace(&mut workers[mortal]),
            (Fault::Terminate, _) => {
                workers[mortal].stop().await;
                self.cluster.replace(&mut workers[mortal]);
            }
            (Fault::Freeze, _) => {
                self.cluster.freeze(&workers[any]).await;
                sleep(PAST_A_LEASE).await;
                workers[any].signal("CONT");
            }
            (Fault::Network(outage), Some((_, proxy))) => {
                proxy.set(outage);
                sleep(PAST_A_LEASE.mul_f64(fastrand::f64())).await;
                proxy.restore();
            }
            (Fault::Server(action), Some((server, _))) => {
                server.control(action).await;
                server.control("start").await;
            }
            (_, None) => unreachable!(),
        }
    }

    /// The time until every task so far has ended, and every worker is healthy.
    async fn recovery(&self, workers: &[Worker]) -> Duration {
        let began = Instant::now();
        let last = self
            .cluster
            .numbers("SELECT MAX(id) FROM taskwheel_tasks")
            .await[0];
        let unfinished = format!("finished_at IS NULL AND id <= {last}");
        eventually("the backlog to clear", async || {
            self.cluster.count(&unfinished).await == 0
        })
        .await;
        for worker in workers {
            worker.health_is(true).await;
        }
        began.elapsed()
    }

    async fn report(&self, survivor: u32, every: Duration) -> ! {
        let (cluster, server, began) = (&self.cluster, self.cluster.server, Instant::now());
        let bytes = match server {
            Server::Sqlite => "SELECT SUM(pgsize) FROM dbstat WHERE name LIKE 'taskwheel%'",
            Server::Postgres | Server::PgBouncer => {
                "SELECT SUM(pg_total_relation_size(oid))::BIGINT FROM pg_class WHERE relname LIKE 'taskwheel%' AND relkind = 'r'"
            }
            Server::MySql => {
                "SELECT CAST(SUM(file_size) AS SIGNED) FROM information_schema.innodb_tablespaces WHERE name LIKE '%/taskwheel%'"
            }
            Server::MariaDb => {
                "SELECT CAST(SUM(file_size) AS SIGNED) FROM information_schema.innodb_sys_tablespaces WHERE name LIKE '%/taskwheel%'"
            }
        };
        let count = |table| format!("SELECT COUNT(*) FROM {table}");
        let counts = data_tables(&cluster.setup.url).into_iter().map(count);
        let (all_rows, mut earlier) = (Vec::from_iter(counts).join(" UNION ALL "), (began, 0));
        let effects = format!(
            "SELECT COUNT(*) FROM ledger WHERE entry >= 0 AND entry < {}",
            calendars::FIRST_ENTRY
        );
        for sample in 1.. {
            tokio::time::sleep_until(began + every * sample).await;
            let done = cluster.numbers(&effects).await[0];
            let rate = (done - earlier.1) as f64 / earlier.0.elapsed().as_secs_f64();
            earlier = (Instant::now(), done);
            let (rows, kib) = (
                cluster.count("TRUE").await,
                cluster.numbers(bytes).await[0] >> 10,
            );
            let others = cluster.numbers(&all_rows).await.iter().sum::<i64>() - rows;
            let (seconds, memory) = (began.elapsed().as_secs(), resident_kib(survivor));
            println!(
                "{server:?}: {seconds:5} s {rate:5.1} effects/s   {rows:5} tasks {others:5} other rows {kib:6} KiB   worker {memory:6} KiB"
            );
        }
        unreachable!()
    }
}

fn resident_kib(process: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let (_, after) = status
        .split_once("VmRSS:")
        .expect("the first worker has died");
    after.split_whitespace().next().unwrap().parse().unwrap()
}
