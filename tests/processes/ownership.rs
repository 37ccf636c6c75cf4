//! Workers that are killed, frozen, or brought down by a task.

use std::time::Duration;

use chrono::Utc;
use taskwheel::prelude::*;

use crate::{
    rig::{Cluster, Ending, Event, Job, LEASE, LONG_LEASE, SLACK, eventually},
    support::Database,
};

sql_tests! {
    a_worker_that_wakes_after_its_lease_changes_nothing,
    a_worker_that_freezes_before_its_commit_keeps_neither_task_nor_line: [postgres, pgbouncer, mysql, mariadb],
    a_restarted_process_recovers_running_and_prefetched_tasks_without_using_an_attempt,
    a_task_that_aborts_its_process_fails_alone: [sqlite, postgres, mysql, mariadb],
}

async fn a_worker_that_wakes_after_its_lease_changes_nothing(database: &Database) {
    const ENDINGS: [Ending; 3] = [Ending::Success, Ending::Failure, Ending::Ledger];
    let cluster = Cluster::on(database).await;
    let sleeper = cluster.worker().await;
    // These cannot be dropped, so each reaches its write-back.
    let tasks = cluster.enqueue_all([Job::Blocking; 6]).await;
    cluster.journal.when_running(6).await;
    let old_lease = cluster.numbers("SELECT id FROM taskwheel_leases").await[0];
    cluster.freeze(&sleeper).await;

    let heir = cluster.worker_with(|setup| setup.lease = LONG_LEASE).await;
    cluster.journal.when_running(12).await;
    let (finished, running) = tasks.split_at(3);
    for &task in finished {
        heir.end(task, Ending::Success);
        cluster.succeeded(task).await;
    }
    let read_all = || futures::future::join_all(tasks.iter().map(|&task| cluster.task(task)));
    let before = read_all().await;

    sleeper.signal("CONT");
    for (&task, ending) in tasks.iter().zip(ENDINGS.into_iter().cycle()) {
        sleeper.end(task, ending);
    }
    sleeper.recorded(Event::Lost(6)).await;
    assert_eq!(read_all().await, before);
    assert!(
        !cluster
            .numbers("SELECT id FROM taskwheel_leases")
            .await
            .contains(&old_lease)
    );

    for &task in running {
        heir.end(task, Ending::Success);
        assert_eq!(cluster.succeeded(task).await.attempts, 1);
    }
    assert!(cluster.ledger().await.is_empty());
}

async fn a_worker_that_freezes_before_its_commit_keeps_neither_task_nor_line(database: &Database) {
    let cluster = Cluster::on(database).await;
    let lined = [Job::Held, Job::Nothing].map(|job| job.task().serial_key("line"));
    for tasks in [vec![Job::Held.task()], lined.to_vec()] {
        let enqueued = cluster.store.enqueue_all(tasks).await.unwrap();
        let (head, last) = (enqueued[0].id(), enqueued.last().unwrap().id());
        let sleeper = cluster.worker().await;
        sleeper.end(head, Ending::StallBeforeCommit);
        sleeper.recorded(Event::Stalled).await;
        cluster.freeze(&sleeper).await;
        let frozen_at = Utc::now();

        let heir = cluster.worker().await;
        heir.end(head, Ending::Ledger);
        let started_at = cluster.succeeded(last).await.started_at.unwrap();
        assert!(started_at < frozen_at + 2 * LEASE + SLACK);

        sleeper.signal("CONT");
        sleeper.end(head, Ending::Ledger);
        sleeper.recorded(Event::Lost(1)).await;
        let entries = format!("SELECT COUNT(*) FROM ledger WHERE entry = {head}");
        assert_eq!(cluster.numbers(&entries).await, [1]);
    }
}

async fn a_restarted_process_recovers_running_and_prefetched_tasks_without_using_an_attempt(
    database: &Database,
) {
    const HELD: usize = 20;
    let mut cluster = Cluster::on(database).await;
    cluster.setup.concurrency = 2;
    // Prefetched tasks are handed back after a second, which a slow kill misses.
    eventually("a kill that meets prefetched tasks", async || {
        // Quick tasks teach it to fetch ahead.
        let jobs = [Job::Nothing; 200].into_iter().chain([Job::Held; HELD]);
        let held = cluster.enqueue_all(jobs).await.split_off(200);
        let mut worker = cluster.spawn(|_| {});
        cluster.journal.when_running(2).await;
        cluster.replace(&mut worker);
        let killed_at = Utc::now();

        held.iter()
            .for_each(|&task| worker.end(task, Ending::Success));
        cluster.drained().await;
        let last_start = cluster.journal.runs().last().unwrap().start;
        assert!(last_start < killed_at + LEASE + SLACK);
        assert_eq!(
            cluster
                .count("status <> 'succeeded' OR attempts <> 1")
                .await,
            0
        );
        cluster
            .count(&format!("recoveries > 0 AND id >= {}", held[0]))
            .await
            > 2
    })
    .await;
}

async fn a_task_that_aborts_its_process_fails_alone(database: &Database) {
    let mut cluster = Cluster::on(database).await;
    cluster.setup.lease = Duration::from_secs(1);
    cluster.setup.max_recoveries = 5;
    let good = [Job::Sleep { millis: 20 }; 50];
    let poison = cluster
        .enqueue_all(good.into_iter().chain([Job::Abort]).chain(good))
        .await[50];

    let mut worker = cluster.spawn(|_| {});
    eventually("the end of every task", async || {
        if worker.exit_status().is_some() {
            cluster.replace(&mut worker);
        }
        cluster.count("finished_at IS NULL").await == 0
    })
    .await;

    let poison = cluster.task(poison).await;
    assert_eq!((poison.status, poison.attempts), (Status::Failed, 0));
    assert!(
        poison
            .last_error
            .unwrap()
            .contains("this task may crash its process")
    );
    assert_eq!(cluster.count("status = 'succeeded'").await, 100);
}
