//! Connections that are cut, go silent, or lose one reply.

use std::time::Duration;

use futures::StreamExt;
use taskwheel::{Error, prelude::*, store::Lease};

use crate::{
    rig::{
        Cluster, Ending, Event, Job, KIND, LONG_LEASE, Outage, SLACK, Trigger, eventually, found,
    },
    support::Database,
};

sql_tests! {
    a_handler_that_is_cut_off_stops_before_another_starts: [postgres, mysql, mariadb],
    a_failed_write_back_is_retried_and_the_handler_is_not,
    a_lost_reply_to_a_commit_repeats_nothing: [postgres, mysql, mariadb],
    silence_times_calls_out_and_turns_health_bad_then_good: [postgres, mysql, mariadb],
    silence_at_any_reply_leaves_the_store_usable: [postgres, mysql, mariadb],
    wake_ups_return_after_the_listener_is_killed: [postgres],
    a_listener_that_went_silent_is_closed: [postgres],
}

async fn a_handler_that_is_cut_off_stops_before_another_starts(database: &Database) {
    for outage in [Outage::Cut, Outage::Silent] {
        let database = Database::fresh(database.server()).await;
        let mut cluster = Cluster::on(&database).await;
        let proxy = cluster.proxy().await;
        let first = cluster.worker().await;
        let task = cluster.enqueue(Job::Beating).await;
        first.recorded(Event::Beat(task)).await;
        let second = cluster
            .worker_with(|setup| setup.url = database.url().to_owned())
            .await;

        proxy.set(outage);
        let restart = second.recorded(Event::Started(task)).await;
        first.recorded(Event::Ended(task)).await;
        let mut late = first.records();
        late.retain(|record| record.event == Event::Beat(task) && record.at >= restart.at);
        assert!(late.is_empty(), "{outage:?}: {late:?}");
    }
}

async fn a_failed_write_back_is_retried_and_the_handler_is_not(database: &Database) {
    let cluster = Cluster::on(database).await;
    let worker = cluster.worker_with(|setup| setup.lease = LONG_LEASE).await;
    let task = cluster.enqueue(Job::Held).await;
    worker.recorded(Event::Started(task)).await;

    cluster
        .execute("ALTER TABLE taskwheel_tasks RENAME TO away")
        .await;
    worker.end(task, Ending::Success);
    worker.logged("cannot settle tasks").await;
    cluster
        .execute("ALTER TABLE away RENAME TO taskwheel_tasks")
        .await;

    let task = cluster.succeeded(task).await;
    assert_eq!(
        (task.attempts, task.recoveries, cluster.journal.runs().len()),
        (1, 0, 1)
    );
}

async fn a_lost_reply_to_a_commit_repeats_nothing(database: &Database) {
    let mut cluster = Cluster::on(database).await;
    let proxy = cluster.proxy().await;
    cluster.setup.lease = LONG_LEASE;
    let cases = [
        ("status = 'processing'", Ending::Success, Outage::Cut),
        ("status = 'processing'", Ending::Success, Outage::Silent),
        ("status = 'succeeded'", Ending::Success, Outage::Cut),
        ("status = 'succeeded'", Ending::Success, Outage::Silent),
        ("status = 'succeeded'", Ending::Ledger, Outage::Cut),
    ];
    for case @ (committed, ending, outage) in cases {
        // Only silence has to be waited out.
        let timeout = Duration::from_secs(if matches!(outage, Outage::Silent) {
            3
        } else {
            60
        });
        let worker = cluster.worker_with(|setup| setup.timeout = timeout).await;
        proxy.break_at(Trigger::Once(cluster.store.clone(), committed), outage);
        let id = cluster.enqueue(Job::Held).await;
        worker.end(id, ending);
        proxy.wait_until_broken().await;
        proxy.restore();

        worker.recorded(Event::FirstSuccess).await;
        let task = cluster.succeeded(id).await;
        let runs = cluster
            .journal
            .runs()
            .iter()
            .filter(|run| run.task == id)
            .count();
        assert_eq!(
            (runs, task.attempts, task.recoveries),
            (1, 1, 0),
            "{case:?}"
        );
        cluster.store.delete_task(id).await.unwrap();
    }
    assert_eq!(cluster.ledger().await.len(), 1);
}

async fn silence_times_calls_out_and_turns_health_bad_then_good(database: &Database) {
    const ROWS: i64 = 600;
    let mut cluster = Cluster::on(database).await;
    let proxy = cluster.proxy().await;
    cluster.setup.timeout = Duration::from_secs(2);
    // Enough handlers to leave every connection of the pool hanging.
    cluster.setup.concurrency = 32;
    let caller = taskwheel::connect(proxy.url())
        .await
        .unwrap()
        .timeout(Duration::from_secs(1));
    let worker = cluster.worker().await;
    cluster.enqueue_all((0..ROWS).map(Job::Ledger)).await;
    cluster.ledger_reaches(100).await;

    proxy.set(Outage::Silent);
    let call = tokio::time::timeout(SLACK, caller.enqueue(Job::Nothing.task())).await;
    assert!(matches!(call, Ok(Err(Error::Timeout(_)))), "{call:?}");
    worker.health_is(false).await;
    worker.logged("the lease was not renewed in time").await;

    proxy.restore();
    worker.health_is(true).await;
    cluster.check_ledger(ROWS).await;
}

/// A renewal has one connection, so a wait with no limit anywhere in its use would be the end.
async fn silence_at_any_reply_leaves_the_store_usable(database: &Database) {
    let proxy = Cluster::on(database).await.proxy().await;
    let store = taskwheel::connect(proxy.url()).await.unwrap();
    let lease = Lease::new([KIND], LONG_LEASE);
    store.open_lease(&lease).await.unwrap();
    let renews = async |millis| {
        let store = store.clone().timeout(Duration::from_millis(millis));
        store.renew(&lease).await.is_ok()
    };
    for replies in 0..6 {
        proxy.break_at(Trigger::After(replies), Outage::Silent);
        eventually("the silence", async || {
            renews(300).await;
            proxy.is_broken()
        })
        .await;
        proxy.restore();
        eventually("a renewal", async || renews(2000).await).await;
    }
}

async fn wake_ups_return_after_the_listener_is_killed(database: &Database) {
    let mut cluster = Cluster::on(database).await;
    cluster.setup.url += &format!("&application_name={}", database.name());
    let listeners = format!(
        "SELECT pid::BIGINT FROM pg_stat_activity
         WHERE application_name = '{}' AND query LIKE 'LISTEN%' AND state = 'idle'",
        database.name()
    );
    let listener_but = async |old| {
        let new = async || {
            cluster
                .numbers(&listeners)
                .await
                .into_iter()
                .find(|&pid| pid != old)
        };
        found("a listener", new).await
    };
    // It never polls in the test's time, so each task needs a wake-up.
    let mut worker = cluster
        .worker_with(|setup| (setup.poll_interval, setup.lease) = (LONG_LEASE, LONG_LEASE))
        .await;

    let killed = listener_but(0).await;
    let kill = async |pid| {
        cluster
            .execute(&format!("SELECT pg_terminate_backend({pid})"))
            .await
    };
    kill(killed).await;
    cluster.succeeded(cluster.enqueue(Job::Nothing).await).await;
    let last = listener_but(killed).await;
    for _ in 0..3 {
        cluster.succeeded(cluster.enqueue(Job::Nothing).await).await;
    }
    worker.kill();

    // Nothing announces these. The listener's return may find the first, and only a poll the last.
    let _worker = cluster.worker_with(|setup| setup.lease = LONG_LEASE).await;
    kill(listener_but(last).await).await;
    let quiet = cluster.store.clone().poll_only();
    for _ in 0..3 {
        let id = quiet.enqueue(Job::Nothing.task()).await.unwrap().id();
        let task = cluster.succeeded(id).await;
        let latest = task.created_at + cluster.setup.poll_interval + SLACK;
        assert!(task.started_at.unwrap() < latest, "{task:?}");
    }
}

async fn a_listener_that_went_silent_is_closed(database: &Database) {
    let proxy = Cluster::on(database).await.proxy().await;
    let store = taskwheel::connect(proxy.url()).await.unwrap();
    proxy.break_at(Trigger::To("LISTEN"), Outage::Silent);
    let mut wakeups = store.wakeups();
    tokio::join!(wakeups.next(), async {
        proxy.wait_until_broken().await;
        proxy.restore();
    });
    store.close().await;
    let only_one = async || proxy.connections() == 1;
    eventually("the new listener to be alone", only_one).await;
}
