//! Expiry and failure hooks, while workers are killed.

use std::time::Duration;

use chrono::DateTime;
use taskwheel::prelude::*;

use crate::{
    rig::{Cluster, Job, KIND, eventually, exclusive_cpu, size},
    support::Database,
};

sql_tests!(expired_tasks_never_run_and_each_failure_has_one_hook);

async fn expired_tasks_never_run_and_each_failure_has_one_hook(database: &Database) {
    let expired: i64 = size(2000, 10_000);
    let _cpu = exclusive_cpu().await;
    let cluster = Cluster::on(database).await;
    let store = &cluster.store;
    let limits = KindLimits::new().rate(Rate::per_second(5));
    store.set_limits(KIND, limits).await.unwrap();
    store.set_failure_hook(KIND, "alert").await.unwrap();
    let mut workers = cluster.workers(3).await;

    let job = Job::Sleep { millis: 1 }.task();
    let mut tasks = vec![job.clone().expires_at(DateTime::UNIX_EPOCH); expired as usize];
    tasks.push(job.expires_in(Duration::from_secs(3600)));
    let fresh = store.enqueue_all(tasks).await.unwrap().pop().unwrap().id();
    cluster.succeeded(fresh).await;
    for (worker, failed) in workers.iter_mut().zip([1, expired / 2]) {
        let has_begun = async || cluster.count("status = 'failed'").await >= failed;
        eventually("expired tasks to fail", has_begun).await;
        cluster.replace(worker);
    }
    let all_failed = async || cluster.count("failure_cause = 'expired'").await == expired;
    eventually("every expired task to fail", all_failed).await;

    let hooks = "SELECT COUNT(DISTINCT hook_for) FROM taskwheel_tasks WHERE kind = 'alert'";
    assert_eq!(cluster.numbers(hooks).await, [expired]);
    assert_eq!(cluster.count("kind = 'alert'").await, expired);
    assert!(cluster.journal.runs().iter().all(|run| run.task == fresh));
}
