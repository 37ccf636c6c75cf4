//! Writers that replace, debounce and throttle in their own transactions, while workers are killed.
//!
//! `TASKWHEEL_FULL_SIZE=1` lets them write for a minute.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use futures::future::join_all;
use taskwheel::AnyStore;

use crate::{
    rig::{Cluster, Event, Job, eventually, exclusive_cpu, size},
    support::{Database, Session},
};

const KEYS: u32 = 100;
const PAUSE: Duration = Duration::from_millis(40);

sql_tests!(the_last_committed_payload_of_each_key_runs_and_runs_alone);

async fn the_last_committed_payload_of_each_key_runs_and_runs_alone(database: &Database) {
    let seconds = size(3, 60);
    let _cpu = exclusive_cpu().await;
    let mut cluster = Cluster::on(database).await;
    cluster.setup.retention = Some(Duration::from_millis(500));
    let mut workers = cluster.workers(3).await;
    let (length, start) = (Duration::from_secs(seconds), Instant::now());
    let store = database.store().await;
    let writers = join_all((0..8).map(|seed| write(&store, seed, start, length)));
    let kills = async {
        for kill in 0..seconds.div_ceil(3) as usize + 1 {
            tokio::time::sleep(length / (seconds.div_ceil(3) as u32 + 2)).await;
            cluster.replace(&mut workers[kill % 3]);
        }
    };
    let committed = tokio::join!(writers, kills).0.concat();
    cluster.drained().await;
    let keys = "SELECT COUNT(*) FROM taskwheel_keys";
    let is_empty = async || cluster.numbers(keys).await == [0];
    eventually("the table of keys to empty", is_empty).await;
    drop(workers);

    // A run's edit is recorded just after its start.
    let mut edits = HashMap::<_, Vec<_>>::new();
    for record in cluster.journal.select(|_| true) {
        if let Event::Edited { task, key, edit } = record.event {
            assert!(committed.contains(&(key, edit)), "a rolled back edit ran");
            edits.entry(key).or_default().push((record.at, task, edit));
        }
    }
    let all_runs = cluster.journal.runs();
    for key in 0..KEYS {
        let mut edits = edits.remove(&key).unwrap_or_default();
        edits.sort();
        let last = committed
            .iter()
            .filter(|it| it.0 == key)
            .map(|it| it.1)
            .max();
        assert_eq!(edits.last().map(|it| it.2), last, "of the key {key}");
        let is_its = |task| edits.iter().any(|it| it.1 == task);
        let runs = Vec::from_iter(all_runs.iter().filter(|run| is_its(run.task)));
        for [earlier, later] in runs.array_windows() {
            assert!(
                !earlier.covers(later.start),
                "{earlier:?} overlaps {later:?}"
            );
        }
    }
}

/// Answers with the key and the number of each edit that it committed.
async fn write(store: &AnyStore, seed: u64, start: Instant, length: Duration) -> Vec<(u32, u64)> {
    let (mut random, mut committed) = (fastrand::Rng::with_seed(seed), Vec::new());
    while start.elapsed() < length {
        let key = random.u32(..KEYS);
        let task = |edit| {
            let (task, name) = (Job::Edit { key, edit }.task(), key.to_string());
            match key % 3 {
                0 => task.replace(name),
                1 => task.debounce(name, PAUSE, PAUSE * 5),
                _ => task.throttle(name, PAUSE),
            }
        };
        let mut tx = Session::begin(store).await;
        // The first enqueue locks the key, so that the numbers of its edits rise with their commits.
        match tx.enqueue(task(0)).await {
            Err(error) if error.is_deadlock() => continue,
            locked => locked.unwrap(),
        };
        let edit = start.elapsed().as_nanos() as u64;
        tx.enqueue(task(edit)).await.unwrap();
        if random.u8(..10) == 0 {
            tx.rollback().await;
        } else {
            tx.commit().await;
            committed.push((key, edit));
        }
        // Without a pause, SQLite's one lock would never be free for the workers.
        tokio::time::sleep(PAUSE / 2).await;
    }
    committed
}
