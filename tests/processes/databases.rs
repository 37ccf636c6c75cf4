//! Databases that restart, crash, turn read-only, fill their disk or keep an old snapshot.

use std::{env, fs, io, process::Command, time::Instant};

use taskwheel::prelude::*;

use crate::{
    rig::{Cluster, Job, LONG_LEASE, OwnServer, eventually, exclusive_cpu},
    support::{Database, Server},
};

own_server_tests! {
    work_resumes_after_a_restart_and_after_a_crash,
    work_resumes_after_the_database_was_read_only,
}
sql_tests! { work_goes_on_under_an_old_snapshot_and_speeds_up_after_it: [postgres, mysql, mariadb] }

async fn work_resumes_after_a_restart_and_after_a_crash(server: Server) {
    const ROWS: i64 = 400;
    let own = OwnServer::start(server).await;
    let cluster = Cluster::at(server, own.url()).await;
    cluster.tick_every_second().await;
    let workers = cluster.workers(2).await;
    for (first, fault) in [(0, "stop"), (ROWS, "crash")] {
        let jobs =
            (first..first + ROWS).map(|number| Job::Ledger(number).task().key(number.to_string()));
        eventually("an enqueue", async || {
            cluster.store.enqueue_all(jobs.clone()).await.is_ok()
        })
        .await;
        cluster.ledger_reaches(first + 20).await;
        own.control(fault).await;
        for worker in &workers {
            worker.health_is(false).await;
        }
        own.control("start").await;
        cluster.check_ledger(first + ROWS).await;
        for worker in &workers {
            worker.health_is(true).await;
        }
    }
    cluster.check_ticks().await;

    // For each worker and outage: a line or two for each loop, and for each task in a handler.
    let complaints = cluster.journal.complaints();
    assert!(
        complaints.len() <= 2 * 2 * 2 * (6 + cluster.setup.concurrency),
        "{complaints:#?}"
    );
}

async fn work_resumes_after_the_database_was_read_only(server: Server) {
    const ROWS: i64 = 400;
    let own = OwnServer::start(server).await;
    let mut cluster = Cluster::at(server, own.url()).await;
    // On PostgreSQL these sessions stay read-only for good, like those on a demoted primary.
    let (demote, promote) = if server.is_postgres() {
        cluster.setup.url += "?application_name=worker";
        (
            "ALTER ROLE taskwheel SET default_transaction_read_only = on; COMMIT;
             SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'worker'",
            "BEGIN READ WRITE; ALTER ROLE taskwheel RESET default_transaction_read_only; COMMIT",
        )
    } else {
        // An administrator may write regardless.
        cluster
            .execute(
                "CREATE USER worker IDENTIFIED BY 'worker'; GRANT ALL ON taskwheel.* TO worker",
            )
            .await;
        cluster.setup.url = format!(
            "mysql://worker:worker@{}",
            own.url().rsplit_once('@').unwrap().1
        );
        ("SET GLOBAL read_only = ON", "SET GLOBAL read_only = OFF")
    };
    cluster.tick_every_second().await;
    let worker = cluster.worker().await;
    cluster.enqueue_all((0..ROWS).map(Job::Ledger)).await;
    cluster.ledger_reaches(20).await;

    cluster.execute(demote).await;
    worker.logged("the lease was not renewed in time").await;
    eventually("health to name the cause", async || {
        worker.health_is(false).await.contains("read-only")
    })
    .await;
    cluster.execute(promote).await;

    cluster.check_ledger(ROWS).await;
    cluster.check_ticks().await;
    worker.health_is(true).await;
}

async fn work_goes_on_under_an_old_snapshot_and_speeds_up_after_it(database: &Database) {
    const BATCH: usize = 2000;
    // Claims slow down as dead rows pile up, so ten times the default takes minutes.
    let tasks = env::var("TASKWHEEL_SNAPSHOT_TASKS").map_or(20_000, |text| text.parse().unwrap());
    let _cpu = exclusive_cpu().await;
    let cluster = Cluster::on(database).await;
    let _worker = cluster
        .worker_with(|setup| (setup.lease, setup.concurrency) = (LONG_LEASE, 32))
        .await;
    let batch = async || {
        let began = Instant::now();
        let last = cluster.enqueue_all(vec![Job::Nothing; BATCH]).await[BATCH - 1];
        cluster.succeeded(last).await;
        began.elapsed()
    };
    // The first is slowed by new connections and statements.
    batch().await;
    let usual = batch().await;

    let begin = match cluster.server {
        Server::Postgres => "BEGIN ISOLATION LEVEL REPEATABLE READ",
        _ => "BEGIN",
    };
    with_driver!(cluster.store, |store| {
        let mut snapshot = store.pool().begin_with(begin).await.unwrap();
        let count = || sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM taskwheel_tasks");
        let before = count().fetch_one(&mut *snapshot).await.unwrap();
        for _ in 0..tasks / BATCH {
            batch().await;
        }
        assert_eq!(count().fetch_one(&mut *snapshot).await.unwrap(), before);
        snapshot.rollback().await.unwrap();
    });

    eventually("the usual rate", async || batch().await < usual * 2).await;
    cluster.drained().await;
    assert_eq!(cluster.count("attempts <> 1").await, 0);
}

#[tokio::test]
#[ignore = "takes a while"]
async fn work_goes_on_under_an_old_snapshot_of_a_file() {
    let database = Database::fresh(Server::Sqlite).await;
    work_goes_on_under_an_old_snapshot_and_speeds_up_after_it(&database).await;
}

#[tokio::test]
#[ignore = "needs the right to make a user namespace, for a small disk"]
async fn work_resumes_after_the_disk_was_full() {
    const DISK: &str = "TASKWHEEL_TEST_DISK";
    const ROWS: i64 = 400;
    let Ok(disk) = env::var(DISK) else {
        // Runs this test again, where a folder is a file system of its own.
        let folder = tempfile::tempdir().unwrap();
        let mount = format!("mount -t tmpfs -o size=32m disk \"${DISK}\" && exec \"$@\"");
        let inner = Command::new("unshare")
            .args(["--map-root-user", "--mount", "sh", "-c", &mount, "sh"])
            .arg(env::current_exe().unwrap())
            .args([
                "--ignored",
                "--exact",
                "databases::work_resumes_after_the_disk_was_full",
            ])
            .env(DISK, folder.path())
            .output()
            .unwrap();
        let (output, errors) = (
            String::from_utf8_lossy(&inner.stdout),
            String::from_utf8_lossy(&inner.stderr),
        );
        return assert!(output.contains("ok. 1 passed"), "{output}{errors}");
    };
    let cluster = Cluster::at(Server::Sqlite, &format!("sqlite://{disk}/tasks.db")).await;
    cluster.tick_every_second().await;
    let worker = cluster.worker().await;

    let ballast = format!("{disk}/ballast");
    let mut file = fs::File::create(&ballast).unwrap();
    cluster.enqueue_all((0..ROWS).map(Job::Ledger)).await;
    let filled = io::copy(&mut io::repeat(0), &mut file).unwrap_err();
    assert_eq!(filled.kind(), io::ErrorKind::StorageFull);
    // More than the log has room for. A batch is all or nothing.
    let too_many = (0..100_000).map(|_| Job::Ledger(ROWS).task());
    let refusal = cluster.store.enqueue_all(too_many).await.unwrap_err();
    assert!(refusal.to_string().contains("disk is full"), "{refusal}");
    // Small writes go on while the log has room of its own.
    eventually("health to name the cause", async || {
        let _ = cluster.try_execute("PRAGMA wal_checkpoint(TRUNCATE)").await;
        io::copy(&mut io::repeat(0), &mut file).unwrap_err();
        worker
            .health()
            .is_some_and(|(_, text)| text.contains("disk is full"))
    })
    .await;

    file.set_len(0).unwrap();
    cluster.check_ledger(ROWS).await;
    cluster.check_ticks().await;
    worker.health_is(true).await;
    assert_eq!(
        cluster
            .numbers("SELECT integrity_check = 'ok' FROM pragma_integrity_check")
            .await,
        [1]
    );
}
