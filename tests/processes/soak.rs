//! Steady load, schedules and pruning, with a fault every few seconds.
//!
//! As a test it tries each fault once. `scripts/soak` makes it go on.

use std::{cell::Cell, env, fs, time::Duration};

use taskwheel::prelude::*;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::{
    rig::{Audit, Cluster, Job, LEASE, Outage, OwnServer, Proxy, Worker, eventually},
    support::{Database, Server},
};

own_server_tests! { nothing_is_lost_or_doubled }

/// Five tasks every tenth of a second.
const LOAD: (i64, Duration) = (5, Duration::from_millis(100));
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
    /// The ledger's numbers below this were acknowledged.
    enqueued: Cell<i64>,
    is_over: Cell<bool>,
}

async fn nothing_is_lost_or_doubled(server: Server) {
    let own = OwnServer::start(server).await;
    let mut cluster = Cluster::at(server, own.url()).await;
    if server == Server::Postgres {
        // This server seldom stays up for the usual minute, and so would never vacuum.
        let sooner = "ALTER SYSTEM SET autovacuum_naptime = '2s'";
        cluster.execute(sooner).await;
        cluster.execute("SELECT pg_reload_conf()").await;
    }
    let proxy = cluster.proxy().await;
    soak(cluster, Some((own, proxy))).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "takes a while"]
async fn nothing_is_lost_or_doubled_on_sqlite() {
    let database = Database::fresh(Server::Sqlite).await;
    soak(Cluster::on(&database).await, None).await;
}

async fn soak(mut cluster: Cluster, remote: Option<(OwnServer, Proxy)>) {
    let minutes = env::var("TASKWHEEL_SOAK_MINUTES").map_or(0, |text| text.parse().unwrap());
    let length = Duration::from_mins(minutes);
    cluster.setup.retention = Some(RETENTION);
    cluster.setup.timeout = Duration::from_secs(5);
    // A handler's own statement on a silent connection has no other limit.
    cluster.setup.handler_timeout = Duration::from_secs(5);
    cluster.tick_every_second().await;
    let mut workers = cluster.workers(3).await;
    let soak = Soak {
        cluster,
        remote,
        enqueued: Cell::new(0),
        is_over: Cell::new(false),
    };
    let (cluster, server) = (&soak.cluster, soak.cluster.server);

    let (survivor, every) = (workers[0].id(), (length / 20).max(Duration::from_secs(15)));
    let (recoveries, ()) = tokio::select! {
        both = async { tokio::join!(soak.harm(&mut workers, length), soak.load()) } => both,
        never = soak.report(survivor, every) => never,
    };

    cluster.drained().await;
    let (count, ticks) = (soak.enqueued.get(), cluster.next_tick().await);
    let rows = Audit::of(&cluster.ledger().await, 0..count);
    let fires = Audit::of(&ticks, ticks[0]..ticks[ticks.len() - 1]);
    let (longest, fault) = recoveries.iter().max_by_key(|(time, _)| time).unwrap();
    println!(
        "{server:?}: {count} tasks, {} lost, {} doubled; {} fires, {} missed, {} doubled; \
         {} faults, longest recovery {longest:.1?} ({fault:?})",
        rows.lost.len(),
        rows.doubled.len(),
        ticks.len(),
        fires.lost.len(),
        fires.doubled.len(),
        recoveries.len(),
    );
    assert_eq!((rows, fires), Default::default());
}

impl Soak {
    /// Enqueues at a steady pace, as a client would: with keys, and again after any error.
    async fn load(&self) {
        let (batch, mut pace) = (LOAD.0, interval(LOAD.1));
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !self.is_over.get() {
            pace.tick().await;
            let first = self.enqueued.get();
            let tasks = (first..first + batch)
                .map(|number| Job::Ledger(number).task().key(number.to_string()));
            let enqueue = async || self.cluster.store.enqueue_all(tasks.clone()).await.is_ok();
            eventually("an enqueue", enqueue).await;
            self.enqueued.set(first + batch);
        }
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
            Server::Sqlite => "SELECT SUM(pgsize) FROM dbstat WHERE name LIKE 'taskwheel_tasks%'",
            Server::Postgres | Server::PgBouncer => {
                "SELECT pg_total_relation_size('taskwheel_tasks')"
            }
            Server::MySql => {
                "SELECT CAST(file_size AS SIGNED) FROM information_schema.innodb_tablespaces WHERE name LIKE '%/taskwheel_tasks'"
            }
            Server::MariaDb => {
                "SELECT CAST(file_size AS SIGNED) FROM information_schema.innodb_sys_tablespaces WHERE name LIKE '%/taskwheel_tasks'"
            }
        };
        let mut earlier = (began, 0);
        for sample in 1.. {
            tokio::time::sleep_until(began + every * sample).await;
            let done = cluster
                .numbers("SELECT COUNT(*) FROM ledger WHERE entry >= 0")
                .await[0];
            let rate = (done - earlier.1) as f64 / earlier.0.elapsed().as_secs_f64();
            earlier = (Instant::now(), done);
            let (rows, kib) = (
                cluster.count("TRUE").await,
                cluster.numbers(bytes).await[0] >> 10,
            );
            let (seconds, memory) = (began.elapsed().as_secs(), resident_kib(survivor));
            println!(
                "{server:?}: {seconds:5} s {rate:5.1} tasks/s   table {rows:5} rows {kib:6} KiB   worker {memory:6} KiB"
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
