//! The last release's own worker, built from its commit, on one database with today's.

use std::ops::Range;

use taskwheel::{Operations, TaskId, TaskStoreExt, Trouble};

use crate::{
    rig::{Cluster, Ending, Event, Job, Journal, KIND, Setup, Worker, exclusive_cpu},
    support::{Database, Server},
};

sql_tests! {
    an_upgrade_and_a_rollback_lose_nothing_and_repeat_nothing: [postgres, pgbouncer, mysql, mariadb],
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs the last release: run scripts/last-release build"]
async fn an_upgrade_and_a_rollback_lose_nothing_and_repeat_nothing_on_sqlite() {
    // Workers that share a file lose their leases if one of them is starved while it writes.
    let _cpu = exclusive_cpu().await;
    let database = Database::fresh(Server::Sqlite).await;
    an_upgrade_and_a_rollback_lose_nothing_and_repeat_nothing(&database).await;
}

async fn an_upgrade_and_a_rollback_lose_nothing_and_repeat_nothing(database: &Database) {
    let journal = Journal::default();
    let start_old = async || {
        let worker = Worker::of_last_release(&journal);
        worker.begin(&Setup::new(database.server(), database.url()));
        worker.health_is(true).await;
        worker
    };

    // The last release creates the tables, and is at work while they are migrated.
    let mut old = start_old().await;
    database
        .run_script(&first_work(
            [Job::Held].into_iter().chain((0..200).map(Job::Ledger)),
        ))
        .await;
    let first = journal.when_running(1).await[0].task;
    let mut cluster = Cluster::on(database).await;
    cluster.journal = journal.clone();
    old.end(first, Ending::Success);
    assert_eq!(cluster.succeeded(first).await.recoveries, 0);
    cluster.check_ledger(200).await;

    // Both work side by side, and today's worker takes over from a crash of the old one.
    let orphan = start_held(&cluster, &old).await;
    let mut new = cluster.worker().await;
    enqueue(&cluster, 200..400).await;
    cluster.ledger_reaches(400).await;
    let diagnosis = Operations::new(cluster.store.clone())
        .diagnose()
        .await
        .unwrap();
    let mut findings = diagnosis.findings.iter();
    let older = findings
        .find(|it| it.trouble == Trouble::OlderRelease)
        .unwrap();
    let names_the_old = older.message.ends_with(&format!(":{}", old.id()));
    assert!(names_the_old && !older.message.contains(','), "{older}");
    take_over(&cluster, orphan, &mut old, &new).await;

    // The last release starts again on the migrated tables, and today's is rolled back.
    let orphan = start_held(&cluster, &new).await;
    let mut old = start_old().await;
    enqueue(&cluster, 400..600).await;
    take_over(&cluster, orphan, &mut new, &old).await;
    enqueue(&cluster, 600..700).await;

    cluster.check_ledger(700).await;
    cluster.check_ticks().await;
    old.stop().await;
    let refusals = journal.select(|record| matches!(record.event, Event::Refused(_)));
    assert!(refusals.is_empty(), "{refusals:#?}");
}

/// Work for tables that today's store cannot open yet: the ledger, `jobs` and a schedule.
pub(crate) fn first_work(jobs: impl Iterator<Item = Job>) -> String {
    let json = |job| serde_json::to_string(&job).unwrap();
    let rows = Vec::from_iter(jobs.map(|job| format!("('{KIND}', '{}')", json(job))));
    format!(
        "CREATE TABLE ledger (entry BIGINT NOT NULL);
         INSERT INTO taskwheel_tasks (kind, payload) VALUES {};
         INSERT INTO taskwheel_schedules (name, cron, kind, payload, overlap, misfire)
         VALUES ('tick', '* * * * * *', '{KIND}', '{}', 'allow', 'all')",
        rows.join(", "),
        json(Job::Tick),
    )
}

/// Enqueues ledger entries with keys, and every tenth in one serial line.
async fn enqueue(cluster: &Cluster, entries: Range<i64>) {
    let tasks = entries.map(|entry| {
        let task = Job::Ledger(entry).task().key(entry.to_string());
        match entry % 10 {
            0 => task.serial_key("line"),
            _ => task,
        }
    });
    cluster.store.enqueue_all(tasks).await.unwrap();
}

/// Starts a held task on `worker`, which must be the only one.
async fn start_held(cluster: &Cluster, worker: &Worker) -> TaskId {
    let task = cluster.enqueue(Job::Held).await;
    worker.recorded(Event::Started(task)).await;
    task
}

async fn take_over(cluster: &Cluster, task: TaskId, crashing: &mut Worker, surviving: &Worker) {
    crashing.kill();
    surviving.recorded(Event::Started(task)).await;
    surviving.end(task, Ending::Success);
    let task = cluster.succeeded(task).await;
    assert_eq!((task.attempts, task.recoveries), (1, 1));
}
