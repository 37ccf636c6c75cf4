//! Batches with bad tasks in them, in several processes.

use std::time::Duration;

use taskwheel::prelude::*;

use crate::{
    rig::{Audit, Cluster, Job, KIND, eventually, exclusive_cpu, size},
    support::Database,
};

sql_tests! {
    five_bad_tasks_fail_and_their_neighbours_write_their_rows_once: [sqlite, postgres, mysql, mariadb],
}

/// `TASKWHEEL_FULL_SIZE=1` runs it at full size, in batches of 500.
async fn five_bad_tasks_fail_and_their_neighbours_write_their_rows_once(database: &Database) {
    let count: usize = size(400, 10_000);
    let _cpu = exclusive_cpu().await;
    let mut cluster = Cluster::on(database).await;
    cluster.setup.batch_size = Some(count / 20);
    cluster.setup.handler_timeout = Duration::from_secs(2);
    cluster.setup.lease = Duration::from_secs(2);
    cluster.setup.max_recoveries = 5;

    let bad = [
        (Job::Error.task(), "it cannot be done"),
        (Job::Panic.task(), "panicked"),
        (Job::Held.task(), "timed out"),
        (NewTask::new(KIND, "no job"), "cannot decode"),
        (Job::Abort.task(), "this task may crash its process"),
    ];
    let rows = (count - bad.len()) as i64;
    let mut tasks = Vec::from_iter((0..rows).map(|row| Job::Ledger(row).task()));
    let place = |at: usize| count * (2 * at + 1) / 11;
    for (at, (task, _)) in bad.iter().enumerate() {
        tasks.insert(place(at), task.clone());
    }
    let mut workers = cluster.workers(3).await;
    let enqueued = cluster.store.enqueue_all(tasks).await.unwrap();

    cluster.ledger_reaches(1).await;
    cluster.replace(&mut workers[0]);
    let left = async || cluster.count("finished_at IS NULL").await;
    while let before @ 1.. = left().await {
        eventually(&format!("progress on {before} tasks"), async || {
            for worker in &mut workers {
                if worker.exit_status().is_some() {
                    cluster.replace(worker);
                }
            }
            left().await < before
        })
        .await;
    }

    for (at, (_, cause)) in bad.iter().enumerate() {
        let task = cluster.task(enqueued[place(at)].id()).await;
        assert_eq!(task.status, Status::Failed, "{task:?}");
        assert!(
            task.last_error.as_ref().unwrap().contains(cause),
            "{task:?}"
        );
    }
    let ledger = cluster.ledger().await;
    assert_eq!(Audit::of(&ledger, 0..rows), Audit::default());
    assert_eq!(cluster.count("status = 'succeeded'").await, rows);
}
