//! SIGTERM, in every state that a process can be in.

use std::time::{Duration, Instant};

use taskwheel::Status;

use crate::{
    rig::{Cluster, Job, LONG_LEASE, Outage, SLACK, Worker, eventually, shared_cpu},
    support::Database,
};

sql_tests! {
    an_idle_process_does_not_wait_for_the_grace_period,
    a_busy_process_hands_back_what_it_has_not_done,
    stuck_handlers_are_left_after_the_grace_period,
    a_process_stops_while_its_server_is_away: [postgres, mysql, mariadb],
    a_process_stops_while_its_file_is_locked: [sqlite],
}

const GRACE: Duration = Duration::from_secs(1);

/// A cluster in which nothing is recovered, so that only a stop can hand a task back.
async fn cluster_on(database: &Database) -> Cluster {
    let mut cluster = Cluster::on(database).await;
    (cluster.setup.lease, cluster.setup.grace) = (LONG_LEASE, GRACE);
    // Longer than a stop may take.
    cluster.setup.timeout = LONG_LEASE;
    cluster
}

async fn stop_in_time(worker: &mut Worker) -> Duration {
    let began = Instant::now();
    worker.stop().await;
    let taken = began.elapsed();
    assert!(taken < GRACE + SLACK, "it took {taken:?}");
    taken
}

async fn an_idle_process_does_not_wait_for_the_grace_period(database: &Database) {
    let _cpu = shared_cpu().await;
    let cluster = cluster_on(database).await;
    let mut worker = cluster.worker_with(|setup| setup.grace = LONG_LEASE).await;
    // A healthy worker may still be opening its lease, and a stop would then leave that to expire.
    cluster.succeeded(cluster.enqueue(Job::Nothing).await).await;
    stop_in_time(&mut worker).await;
    assert!(
        cluster
            .numbers("SELECT id FROM taskwheel_leases")
            .await
            .is_empty()
    );
}

async fn a_busy_process_hands_back_what_it_has_not_done(database: &Database) {
    let _cpu = shared_cpu().await;
    let cluster = cluster_on(database).await;
    let mut worker = cluster.worker().await;
    cluster
        .enqueue_all(vec![Job::Sleep { millis: 20 }; 2000])
        .await;
    eventually("some runs", async || cluster.journal.runs().len() > 50).await;

    stop_in_time(&mut worker).await;
    let runs = cluster.journal.runs().len() as i64;
    assert_eq!(cluster.count("status = 'succeeded'").await, runs);
    assert_eq!(
        cluster.count("status = 'pending' AND attempts = 0").await,
        2000 - runs
    );
}

async fn stuck_handlers_are_left_after_the_grace_period(database: &Database) {
    let cluster = cluster_on(database).await;
    let mut worker = cluster.worker().await;
    let tasks = cluster.enqueue_all([Job::Held, Job::Blocking]).await;
    cluster.journal.when_running(2).await;

    assert!(stop_in_time(&mut worker).await >= GRACE);
    // The one that could not be dropped stays under its lease.
    let statuses = [
        cluster.task(tasks[0]).await.status,
        cluster.task(tasks[1]).await.status,
    ];
    assert_eq!(statuses, [Status::Pending, Status::Processing]);
    assert_eq!(cluster.count("attempts > 0").await, 0);
}

async fn a_process_stops_while_its_server_is_away(database: &Database) {
    let mut cluster = cluster_on(database).await;
    let proxy = cluster.proxy().await;
    for outage in [Outage::Cut, Outage::Silent] {
        let mut worker = cluster.worker().await;
        cluster.enqueue(Job::Held).await;
        cluster.journal.when_running(1).await;
        proxy.set(outage);
        stop_in_time(&mut worker).await;
        proxy.restore();
    }
}

async fn a_process_stops_while_its_file_is_locked(database: &Database) {
    let cluster = cluster_on(database).await;
    let mut worker = cluster.worker().await;
    cluster.enqueue(Job::Held).await;
    cluster.journal.when_running(1).await;
    let store = cluster.store.downcast::<sqlx::Sqlite>().unwrap();
    let _lock = store.begin().await.unwrap();
    stop_in_time(&mut worker).await;
}
