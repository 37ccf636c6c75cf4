//! Limits and order across three processes, by the handlers' own records.

use std::collections::HashSet;

use chrono::Utc;
use taskwheel::prelude::*;

use crate::{
    rig::{Cluster, Ending, Job, KIND, eventually, found, shared_cpu},
    support::Database,
};

sql_tests! {
    the_concurrency_limit_is_reached_and_never_passed,
    the_rate_holds_within_five_percent,
    serial_keys_keep_their_order_through_kills,
}

async fn the_concurrency_limit_is_reached_and_never_passed(database: &Database) {
    const LIMIT: usize = 5;
    let mut cluster = Cluster::on(database).await;
    // No process can reach the limit alone, and any two could pass it.
    cluster.setup.concurrency = LIMIT - 1;
    let limits = KindLimits::new().concurrency(LIMIT as u32);
    cluster.store.set_limits(KIND, limits).await.unwrap();
    let mut workers = cluster.workers(3).await;
    let held = cluster.enqueue_all([Job::Held; LIMIT]).await;
    cluster.enqueue_all([Job::Sleep { millis: 20 }; 100]).await;

    // The slots of a killed process come back.
    let victim = cluster.journal.when_running(LIMIT).await[0].worker;
    cluster.replace(
        workers
            .iter_mut()
            .find(|worker| worker.id() == victim)
            .unwrap(),
    );
    let more_held = cluster.enqueue_all([Job::Held; LIMIT]).await;
    for worker in &workers {
        held.iter()
            .for_each(|&task| worker.end(task, Ending::Success));
    }
    let is_reached = async || {
        let running = cluster.journal.running();
        // Each process reports apart, so an end may be heard after the start that it allowed.
        running.len() >= LIMIT && running.iter().all(|run| more_held.contains(&run.task))
    };
    eventually("the limit to be reached again", is_reached).await;

    let runs = cluster.journal.runs();
    let at_once = runs
        .iter()
        .map(|run| runs.iter().filter(|other| other.covers(run.start)).count());
    assert_eq!(at_once.max(), Some(LIMIT));
}

async fn the_rate_holds_within_five_percent(database: &Database) {
    const PER_SECOND: u32 = 20;
    let _cpu = shared_cpu().await;
    let cluster = Cluster::on(database).await;
    let rate = Rate::per_second(PER_SECOND);
    cluster
        .store
        .set_limits(KIND, KindLimits::new().rate(rate))
        .await
        .unwrap();
    let _workers = cluster.workers(3).await;
    let enqueued_at = Utc::now();
    cluster
        .enqueue_all(vec![Job::Sleep { millis: 1 }; 2000])
        .await;

    // A rate does not make up for a stall of the host, so it need not hold in the first stretch.
    let holds = async || {
        let runs = cluster.journal.runs();
        runs.array_windows::<101>().any(|[first, .., last]| {
            let measured = 100.0 / (last.start - first.start).as_seconds_f64();
            (measured / f64::from(PER_SECOND) - 1.0).abs() <= 0.05
        })
    };
    eventually("a hundred starts at the rate", holds).await;
    for (run, count) in cluster.journal.runs().iter().zip(0..) {
        let earned = (run.start - enqueued_at).as_seconds_f64() * f64::from(PER_SECOND);
        assert!(
            f64::from(count) <= earned + f64::from(rate.burst()),
            "start {count} was early"
        );
    }
    assert_eq!(cluster.count("attempts > 1").await, 0);
}

async fn serial_keys_keep_their_order_through_kills(database: &Database) {
    const KEYS: usize = 6;
    let mut cluster = Cluster::on(database).await;
    cluster.setup.concurrency = KEYS / 2;
    let mut workers = cluster.workers(3).await;
    // Every line has a task in its middle that runs until its process is killed.
    let tasks = (0..KEYS * 15).map(|at| {
        let job = if at / KEYS == 7 {
            Job::Held
        } else {
            Job::Sleep { millis: 5 }
        };
        job.task().serial_key(format!("line-{}", at % KEYS))
    });
    let enqueued = cluster.store.enqueue_all(tasks).await.unwrap();
    let ids = Vec::from_iter(enqueued.iter().map(Enqueued::id));
    let held = &ids[7 * KEYS..8 * KEYS];

    let all_held = async || {
        let running = cluster.journal.running();
        let is_held = |task| running.iter().any(|run| run.task == task);
        held.iter()
            .copied()
            .all(is_held)
            .then(|| HashSet::<_>::from_iter(running.iter().map(|run| run.worker)))
    };
    let victims = found("every line to reach its middle", all_held).await;
    for worker in &mut workers {
        if victims.contains(&worker.id()) {
            cluster.replace(worker);
        }
        held.iter()
            .for_each(|&task| worker.end(task, Ending::Success));
    }
    cluster.drained().await;
    // This waits for the last of their records.
    drop(workers);

    for key in 0..KEYS {
        let line = Vec::from_iter(ids.iter().copied().skip(key).step_by(KEYS));
        let mut runs = cluster.journal.runs();
        runs.retain(|run| line.contains(&run.task));
        for [earlier, later] in runs.array_windows() {
            assert!(
                !earlier.covers(later.start),
                "{earlier:?} overlaps {later:?}"
            );
        }
        let mut order = Vec::from_iter(runs.iter().map(|run| run.task));
        assert!(order.len() > line.len(), "no task of the line ran again");
        order.dedup();
        assert_eq!(order, line);
    }
}
