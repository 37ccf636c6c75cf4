//! Workflows, dependencies and shards in three processes, which are killed and frozen on the way.
//!
//! `TASKWHEEL_FULL_SIZE=1` runs them at full size.

use std::{fs, slice};

use taskwheel::{
    TaskRecord,
    chrono::{DateTime, SubsecRound, TimeDelta, Utc},
    prelude::*,
};

use crate::{
    rig::{
        AFTER_SHARDS, Cluster, ENTRIES_PER_ORDER, Ending, Event, Job, Worker, eventually,
        shard_entry, shared_cpu, size,
    },
    support::Database,
};

sql_tests! {
    every_step_and_join_happens_once_and_no_workflow_is_left_waiting: [sqlite, postgres, mysql, mariadb],
    a_parent_joins_very_many_children_in_bounded_memory: [sqlite, postgres, mysql, mariadb],
    a_chain_is_cancelled_in_full_and_one_retry_runs_it_in_order: [sqlite, postgres, mysql, mariadb],
    each_shard_runs_once_for_each_instant_under_every_overlap_policy: [sqlite, postgres, mysql, mariadb],
    a_worker_that_freezes_inside_step_in_loses_its_task_and_its_write: [postgres, mysql, mariadb],
}

const SHARDS: i64 = 16;

/// Waits until `total` tasks meet `condition`, for as long as their number grows.
async fn reach(cluster: &Cluster, condition: &str, total: i64) {
    while let before = cluster.count(condition).await
        && before < total
    {
        let what = format!("more than {before} of {total} tasks with {condition}");
        eventually(&what, async || cluster.count(condition).await > before).await;
    }
}

/// Waits for `total` successes. Meanwhile it kills one worker, and freezes another until the others
/// have done all the rest.
async fn succeed_under_faults(cluster: &Cluster, workers: &mut [Worker], total: i64) {
    const SUCCEEDED: &str = "status = 'succeeded'";
    reach(cluster, SUCCEEDED, total / 10).await;
    cluster.replace(&mut workers[0]);
    reach(cluster, SUCCEEDED, total / 3).await;
    cluster.freeze(&workers[1]).await;
    reach(cluster, SUCCEEDED, total).await;
    workers[1].signal("CONT");
    workers[1].health_is(true).await;
    assert_eq!(cluster.count("status <> 'succeeded'").await, 0);
    assert_eq!(cluster.count(SUCCEEDED).await, total);
}

async fn every_step_and_join_happens_once_and_no_workflow_is_left_waiting(database: &Database) {
    let _cpu = shared_cpu().await;
    let (cluster, orders) = (Cluster::on(database).await, size(15, 1000));
    let mut workers = cluster.workers(3).await;
    cluster.enqueue_all((0..orders).map(Job::Order)).await;
    // Each order has 20 children and a courier.
    succeed_under_faults(&cluster, &mut workers, orders * 22).await;
    cluster.check_ledger(orders * ENTRIES_PER_ORDER).await;
}

/// The most memory that the process has held, in MiB.
fn peak_memory(worker: &Worker) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", worker.id())).unwrap();
    let mut words = status.split_whitespace().skip_while(|&it| it != "VmHWM:");
    words.nth(1).unwrap().parse::<u64>().unwrap() >> 10
}

async fn a_parent_joins_very_many_children_in_bounded_memory(database: &Database) {
    let _cpu = shared_cpu().await;
    let (cluster, children) = (Cluster::on(database).await, size(1200, 100_000));
    let mut workers = cluster.workers(3).await;
    let peak = |workers: &[Worker]| workers.iter().map(peak_memory).max().unwrap();
    let at_rest = peak(&workers);
    cluster.enqueue(Job::Parent(children as usize)).await;
    reach(&cluster, "parent_id IS NOT NULL", children).await;
    let spawning = peak(&workers);
    succeed_under_faults(&cluster, &mut workers, children + 1).await;
    assert_eq!(cluster.ledger().await, [children]);
    let most = spawning.max(peak(&workers));
    println!("{at_rest} MiB at rest, {spawning} MiB after the spawn, and {most} MiB at most");
    assert!(most < at_rest + 32 + children as u64 / 1000, "{most} MiB");
}

async fn a_chain_is_cancelled_in_full_and_one_retry_runs_it_in_order(database: &Database) {
    let _cpu = shared_cpu().await;
    let (cluster, links) = (Cluster::on(database).await, size(40, 1000));
    let first = cluster.enqueue(Job::Held).await;
    let mut last = first;
    for link in 0..links {
        let task = Job::Ledger(link).task().after([last]);
        last = cluster.store.enqueue(task).await.unwrap().id();
    }
    let mut workers = cluster.workers(3).await;
    workers.iter().for_each(|it| it.end(first, Ending::Failure));
    reach(&cluster, "status = 'cancelled'", 1).await;
    workers.iter_mut().for_each(|it| cluster.replace(it));
    reach(&cluster, "status = 'cancelled'", links).await;

    workers.iter().for_each(|it| it.end(first, Ending::Success));
    let retried = cluster.store.retry_tasks(&TaskFilter::new()).await.unwrap();
    assert_eq!(retried as i64, links + 1);
    succeed_under_faults(&cluster, &mut workers, links + 1).await;
    cluster.check_ledger(links).await;
    let early = "SELECT link.task_id FROM taskwheel_dependencies link
                 JOIN taskwheel_tasks task ON task.id = link.task_id
                 JOIN taskwheel_tasks target ON target.id = link.target_id
                 WHERE task.started_at < target.finished_at";
    assert_eq!(cluster.numbers(early).await, [0; 0]);
}

async fn a_worker_that_freezes_inside_step_in_loses_its_task_and_its_write(database: &Database) {
    let cluster = Cluster::on(database).await;
    let (id, sleeper) = (cluster.enqueue(Job::HeldStep).await, cluster.worker().await);
    sleeper.end(id, Ending::StallBeforeCommit);
    sleeper.recorded(Event::Stalled).await;
    cluster.freeze(&sleeper).await;
    let heirs = cluster.workers(2).await;
    heirs.iter().for_each(|heir| heir.end(id, Ending::Ledger));
    cluster.succeeded(id).await;

    sleeper.signal("CONT");
    sleeper.end(id, Ending::Ledger);
    sleeper.recorded(Event::Lost(1)).await;
    cluster.check_ledger(2).await;
}

async fn each_shard_runs_once_for_each_instant_under_every_overlap_policy(database: &Database) {
    let _cpu = shared_cpu().await;
    let mut cluster = Cluster::on(database).await;
    cluster.setup.concurrency = 32;
    let schedules = || Overlap::ALL.iter().copied().zip(0..);
    // Endless fires would outrun a busy machine, where each run under `replace` would be cancelled.
    let fire_a_few = async |fails| {
        let mut ends = Vec::new();
        for (overlap, schedule) in schedules() {
            let end = Utc::now().trunc_subsecs(0) + TimeDelta::seconds(4);
            let schedule = Job::Shard { schedule, fails }.schedule(overlap.as_str(), "* * * * * *");
            let schedule = schedule.overlap(overlap).shards(SHARDS as u32).ends_at(end);
            cluster.store.save(schedule).await.unwrap();
            ends.push((overlap.to_string(), end));
        }
        ends
    };
    let let_them_end = async |ends: Vec<(String, DateTime<Utc>)>, status: Status| {
        for (name, end) in ends {
            eventually("the last instant", async || {
                let read = cluster.store.cursors(slice::from_ref(&name)).await.unwrap();
                read.cursors.iter().any(|it| it.fired_through == Some(end))
            })
            .await;
            let runs =
                format!("SELECT MAX(id) FROM taskwheel_tasks WHERE schedule_name = '{name}'");
            let last = cluster.numbers(&runs).await[0];
            reach(&cluster, &format!("id = {last} AND status = '{status}'"), 1).await;
        }
        eventually("the earlier runs", async || {
            cluster.count("finished_at IS NULL").await == 0
        })
        .await;
    };
    let mut workers = cluster.workers(3).await;

    // A fault may miss every shard that has yet to commit, or meet only those that are replaced.
    let taken_over = "parent_id IS NOT NULL AND recoveries > 0 AND status = 'succeeded'";
    eventually("a shard that is taken over", async || {
        let ends = fire_a_few(false).await;
        eventually("running shards", async || {
            cluster.journal.running().len() >= SHARDS as usize || Utc::now() > ends[0].1
        })
        .await;
        cluster.replace(&mut workers[0]);
        cluster.freeze(&workers[1]).await;
        let_them_end(ends, Status::Succeeded).await;
        workers[1].signal("CONT");
        cluster.count(taken_over).await > 0
    })
    .await;

    let_them_end(fire_a_few(true).await, Status::Failed).await;
    let ledger = cluster.ledger().await;
    for (overlap, schedule) in schedules() {
        let runs = format!(
            "SELECT id FROM taskwheel_tasks WHERE schedule_name = '{overlap}' AND finished_at IS NOT NULL"
        );
        let mut instants = Vec::new();
        for id in cluster.numbers(&runs).await {
            let run = cluster.task(TaskId::new(id)).await;
            let instant = run.origin.as_ref().unwrap().scheduled_for;
            assert!(
                !instants.contains(&instant),
                "{run:?} is a second line of history"
            );
            instants.push(instant);
            let first = shard_entry(schedule, instant, 0);
            let shards = ledger.iter().map(|entry| entry - first);
            check_run(
                &run,
                overlap,
                shards
                    .filter(|it| (0..=AFTER_SHARDS).contains(it))
                    .collect(),
            );
        }
    }
    let overlapping = "SELECT shard.id FROM taskwheel_tasks earlier
         JOIN taskwheel_tasks later ON later.schedule_name = earlier.schedule_name AND later.id > earlier.id
         JOIN taskwheel_tasks shard ON shard.parent_id = later.id
         WHERE earlier.schedule_name <> 'allow' AND shard.started_at < earlier.finished_at";
    assert_eq!(cluster.numbers(overlapping).await, [0; 0]);
}

/// Checks a run against the numbers that its shards and `after_shards` wrote, in order.
fn check_run(run: &TaskRecord, overlap: Overlap, written: Vec<i64>) {
    let job = serde_json::from_str(&run.payload).unwrap();
    let fails = matches!(job, Job::Shard { fails: true, .. });
    let expected = (0..SHARDS).filter(|&shard| !(fails && shard == 3));
    let expected = Vec::from_iter(expected.chain([AFTER_SHARDS]));
    if (overlap, run.status) == (Overlap::Replace, Status::Cancelled) {
        assert!(
            written.is_sorted_by(|a, b| a < b),
            "{run:?} wrote {written:?}"
        );
    } else {
        let status = if fails {
            Status::Failed
        } else {
            Status::Succeeded
        };
        assert_eq!((run.status, written), (status, expected), "{run:?}");
    }
}
