//! The shares and limits of partitions across three processes, which are killed on the way.
//!
//! `TASKWHEEL_FULL_SIZE=1` runs them at full size.

use std::{collections::BTreeMap, iter::repeat_n};

use chrono::Utc;
use taskwheel::prelude::*;

use crate::{
    rig::{Cluster, Ending, Job, KIND, Run, eventually, exclusive_cpu, shared_cpu, size},
    support::{Database, sql},
};

sql_tests! {
    no_partition_passes_its_concurrency_through_kills: [sqlite, postgres, mysql, mariadb],
    each_partitions_rate_holds_within_ten_percent: [sqlite, postgres, mysql, mariadb],
    ten_partitions_get_equal_shares_while_each_has_work: [sqlite, postgres, mysql, mariadb],
}

/// Enqueues `count` jobs in a partition, or with an empty name in none. The ids are in order.
async fn enqueue(cluster: &Cluster, partition: &str, job: Job, count: usize) -> Vec<TaskId> {
    let task = match partition {
        "" => job.task(),
        name => job.task().partition(name),
    };
    let enqueued = cluster.store.enqueue_all(repeat_n(task, count)).await;
    enqueued.unwrap().iter().map(Enqueued::id).collect()
}

fn runs_of(cluster: &Cluster, tasks: &[TaskId]) -> Vec<Run> {
    let mut runs = cluster.journal.runs();
    runs.retain(|run| tasks.binary_search(&run.task).is_ok());
    runs
}

async fn no_partition_passes_its_concurrency_through_kills(database: &Database) {
    let (mut cluster, each) = (Cluster::on(database).await, size(10, 100));
    // No process can reach the largest limit alone, and the three could pass any.
    cluster.setup.concurrency = 4;
    let (store, limits) = (&cluster.store, KindLimits::new());
    store
        .set_limits(KIND, limits.partition_concurrency(2))
        .await
        .unwrap();
    store
        .set_partition_limits(KIND, "large", limits.concurrency(5))
        .await
        .unwrap();
    let mut workers = cluster.workers(3).await;
    let mut partitions = Vec::new();
    for (name, limit) in [("", 2), ("usual", 2), ("large", 5)] {
        let mut tasks = enqueue(&cluster, name, Job::Held, limit).await;
        let job = Job::Sleep { millis: 400 };
        tasks.extend(enqueue(&cluster, name, job, (each - 1) * limit).await);
        partitions.push((name, limit, tasks));
    }
    let slots = partitions.iter().map(|(_, limit, _)| limit).sum();
    // The first tasks are held, so that each limit is reached however slow the claims are.
    for run in cluster.journal.when_running(slots).await {
        for worker in &workers {
            worker.end(run.task, Ending::Success);
        }
    }
    eventually("the held tasks to succeed", async || {
        cluster.count("status = 'succeeded'").await >= slots as i64
    })
    .await;
    for kill in 1..=3 {
        let starts = kill * each * 2;
        eventually("more starts", async || {
            cluster.journal.runs().len() >= starts
        })
        .await;
        let victim = cluster.journal.running().pop().map(|run| run.worker);
        let at = workers
            .iter()
            .position(|worker| Some(worker.id()) == victim);
        cluster.replace(&mut workers[at.unwrap_or(0)]);
    }
    cluster.drained().await;
    // This waits for the last of their records.
    drop(workers);

    assert_eq!(cluster.count("status <> 'succeeded'").await, 0);
    assert!(
        cluster.count("recoveries > 0").await > 0,
        "no kill met a task"
    );
    for (name, limit, tasks) in partitions {
        let runs = runs_of(&cluster, &tasks);
        let at_once = |run: &Run| runs.iter().filter(|other| other.covers(run.start)).count();
        assert_eq!(runs.iter().map(at_once).max(), Some(limit), "in {name:?}");
    }
}

async fn each_partitions_rate_holds_within_ten_percent(database: &Database) {
    let _cpu = shared_cpu().await;
    let (cluster, seconds) = (Cluster::on(database).await, size(3, 30));
    let paced = [("", 5), ("usual", 5), ("other", 5), ("fast", 20)];
    let (store, limits) = (&cluster.store, KindLimits::new());
    let (usual, fast) = (Rate::per_second(5), Rate::per_second(20));
    store
        .set_limits(KIND, limits.partition_rate(usual))
        .await
        .unwrap();
    store
        .set_partition_limits(KIND, "fast", limits.rate(fast))
        .await
        .unwrap();
    let mut workers = cluster.workers(3).await;
    let (enqueued_at, mut partitions) = (Utc::now(), Vec::new());
    for (name, per_second) in paced {
        let tasks = enqueue(&cluster, name, Job::Sleep { millis: 1 }, per_second * 100).await;
        partitions.push((name, per_second, tasks));
    }
    eventually("the first starts", async || {
        cluster.journal.runs().len() > 20
    })
    .await;
    cluster.replace(&mut workers[0]);

    for (name, per_second, tasks) in partitions {
        // A rate does not make up for a stall of the host, so it need not hold in the first stretch.
        let (starts, rate) = (per_second * seconds, Rate::per_second(per_second as u32));
        let holds = async || {
            runs_of(&cluster, &tasks).windows(starts + 1).any(|runs| {
                let taken = (runs[starts].start - runs[0].start).as_seconds_f64();
                (seconds as f64 / taken - 1.0).abs() <= 0.1
            })
        };
        eventually(&format!("{starts} starts of {name:?} at its rate"), holds).await;
        for (run, count) in runs_of(&cluster, &tasks).iter().zip(0..) {
            let earned = (run.start - enqueued_at).as_seconds_f64() * per_second as f64;
            assert!(
                f64::from(count) <= earned + f64::from(rate.burst()),
                "start {count} of {name:?} was early"
            );
        }
    }
}

async fn ten_partitions_get_equal_shares_while_each_has_work(database: &Database) {
    let _cpu = exclusive_cpu().await;
    let cluster = Cluster::on(database).await;
    let backlogs = size(
        [500, 300, 250, 200, 150, 140, 130, 120, 110, 100],
        [
            100_000, 50_000, 20_000, 10_000, 5000, 2000, 1000, 500, 200, 100,
        ],
    );
    for (at, backlog) in backlogs.into_iter().enumerate() {
        enqueue(&cluster, &format!("tenant-{at}"), Job::Nothing, backlog).await;
    }
    let total = backlogs.iter().sum::<usize>() as i64;
    let mut workers = cluster.workers(3).await;
    for (worker, done) in workers.iter_mut().zip([300, total / 4]) {
        let is_reached = async || cluster.count("status = 'succeeded'").await >= done;
        eventually(&format!("{done} successes"), is_reached).await;
        cluster.replace(worker);
    }
    cluster.drained().await;
    assert_eq!(cluster.count("status = 'succeeded'").await, total);

    // A task that was recovered no longer says when it first started.
    let starts = "SELECT started_at, partition_key FROM taskwheel_tasks WHERE recoveries = 0 ORDER BY started_at";
    let starts = sql(&cluster.store, starts).await;
    let starts = Vec::from_iter(starts.iter().map(|row| row.split_once('|').unwrap()));
    let mut left = BTreeMap::<_, usize>::new();
    starts
        .iter()
        .for_each(|(_, name)| *left.entry(*name).or_default() += 1);
    let mut shares = BTreeMap::from_iter(left.keys().map(|&name| (name, 0_usize)));
    for claim in starts.chunk_by(|a, b| a.0 == b.0) {
        for (_, name) in claim {
            *shares.get_mut(name).unwrap() += 1;
            *left.get_mut(name).unwrap() -= 1;
        }
        shares.retain(|name, _| left[name] > 0);
        if let (Some(least), Some(most)) = (shares.values().min(), shares.values().max()) {
            // The first few turns are too few for a percentage.
            assert!(most - least <= (most / 10).max(3), "{shares:?}");
        }
    }
}
