//! Effects that must happen exactly once, written by several processes.

use std::time::Duration;

use crate::{
    rig::{Audit, Cluster, Event, Job, LONG_LEASE, exclusive_cpu},
    support::{Database, Server},
};

sql_tests! {
    four_instances_under_kills_write_each_row_and_each_second_once: [postgres, pgbouncer, mysql, mariadb],
    four_processes_on_one_file_never_see_it_locked: [sqlite],
}

async fn four_instances_under_kills_write_each_row_and_each_second_once(database: &Database) {
    const ROWS: i64 = 10_000;
    let _cpu = exclusive_cpu().await;
    let cluster = Cluster::on(database).await;
    cluster.tick_every_second().await;
    let mut workers = cluster.workers(4).await;
    cluster.enqueue_all((0..ROWS).map(Job::Ledger)).await;
    for kill in 1..=6 {
        cluster.ledger_reaches(kill as i64 * 1000).await;
        cluster.replace(&mut workers[kill % 4]);
    }
    cluster.check_ledger(ROWS).await;
    assert!(
        cluster.count("recoveries > 0").await > 0,
        "no kill met a task"
    );
    cluster.check_ticks().await;
}

#[tokio::test]
#[ignore = "takes a while"]
async fn four_instances_under_kills_write_each_row_and_each_second_once_on_sqlite() {
    let database = Database::fresh(Server::Sqlite).await;
    four_instances_under_kills_write_each_row_and_each_second_once(&database).await;
}

async fn four_processes_on_one_file_never_see_it_locked(database: &Database) {
    const EACH: i64 = 200;
    let _cpu = exclusive_cpu().await;
    let mut cluster = Cluster::on(database).await;
    cluster.setup.lease = LONG_LEASE;
    cluster.setup.enqueues = EACH;
    cluster.setup.retention = Some(Duration::from_millis(100));
    cluster.tick_every_second().await;
    let workers = cluster.workers(4).await;

    // In steps, since a busy machine may need longer for all than one wait allows.
    for step in 1..=8 {
        cluster.ledger_reaches(step * EACH / 2).await;
    }
    cluster.check_ticks().await;
    let firsts = workers.iter().map(|worker| i64::from(worker.id()) * EACH);
    let expected = firsts.flat_map(|first| first..first + EACH);
    assert_eq!(
        Audit::of(&cluster.ledger().await, expected),
        Audit::default()
    );
    let mut complaints = cluster.journal.complaints();
    // Pruning this soon can come between a task's `complete_in` and its consumer's write-back.
    complaints.retain(|one| !matches!(&one.event, Event::Logged(line) if line.contains("no longer this consumer's")));
    assert!(complaints.is_empty(), "{complaints:#?}");
}
