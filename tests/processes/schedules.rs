//! Schedules that several processes fire, while they are edited and the processes are killed.

use std::time::Duration;

use chrono::Utc;
use taskwheel::prelude::*;

use crate::{
    rig::{Audit, Cluster, Ending, Event, Job, eventually, exclusive_cpu, shared_cpu},
    support::Database,
};

sql_tests! {
    a_cron_changed_by_plain_sql_applies_everywhere_within_two_seconds,
    five_schedulers_under_kills_and_with_two_crons_fire_no_instant_twice,
    a_schedule_without_overlap_fires_again_after_its_worker_is_killed,
}

async fn a_cron_changed_by_plain_sql_applies_everywhere_within_two_seconds(database: &Database) {
    const PROMISE: Duration = Duration::from_secs(2);
    let _cpu = exclusive_cpu().await;
    let cluster = Cluster::on(database).await;
    let leap_day = Job::Tick.schedule("tick", "0 0 0 29 2 *");
    cluster.store.save(leap_day).await.unwrap();
    let workers = cluster.workers(4).await;
    let edit = async |cron: &str| {
        let update = format!("UPDATE taskwheel_schedules SET cron = '{cron}' WHERE name = 'tick'");
        cluster.execute(&update).await;
        let edited_at = Utc::now();
        for worker in &workers {
            let read = worker.recorded(Event::Read(cron.to_owned())).await;
            assert!(read.at < edited_at + PROMISE, "{read:?} after {edited_at}");
        }
        edited_at
    };

    let sped_up = edit("* * * * * *").await;
    cluster.check_ticks().await;
    assert!(cluster.ticks().await[0] <= (sped_up + PROMISE).timestamp() + 1);

    let slowed = edit("0 0 1 29 2 *").await;
    // Another schedule shows that later instants have come and gone.
    cluster
        .store
        .save(Job::Nothing.schedule("clock", "* * * * * *"))
        .await
        .unwrap();
    eventually("two fires", async || {
        cluster
            .count("schedule_name = 'clock' AND status = 'succeeded'")
            .await
            >= 2
    })
    .await;
    assert!(
        cluster
            .ticks()
            .await
            .iter()
            .all(|&tick| tick <= slowed.timestamp())
    );
}

async fn five_schedulers_under_kills_and_with_two_crons_fire_no_instant_twice(database: &Database) {
    let _cpu = shared_cpu().await;
    let mut cluster = Cluster::on(database).await;
    cluster.setup.own_cron = Some("* * * * * *".to_owned());
    let mut workers = cluster.workers(5).await;
    let mut random = fastrand::Rng::with_seed(41);
    let one_more_fire = async |cluster: &Cluster| {
        let before = cluster.count("TRUE").await;
        eventually("a fire", async || cluster.count("TRUE").await > before).await;
    };

    for _ in 0..3 {
        one_more_fire(&cluster).await;
        cluster.replace(&mut workers[random.usize(..5)]);
    }
    cluster.check_ticks().await;

    // A rolling deploy of another cron, which stops halfway.
    cluster.setup.own_cron = Some("*/2 * * * * *".to_owned());
    for worker in &mut workers[..2] {
        cluster.replace(worker);
        worker.health_is(true).await;
        one_more_fire(&cluster).await;
    }
    assert_eq!(
        Audit::of(&cluster.next_tick().await, 0..0),
        Audit::default()
    );
}

async fn a_schedule_without_overlap_fires_again_after_its_worker_is_killed(database: &Database) {
    let cluster = Cluster::on(database).await;
    let schedule = Job::Held
        .schedule("nightly", "* * * * * *")
        .overlap(Overlap::Skip);
    cluster.store.save(schedule).await.unwrap();
    let mut worker = cluster.worker().await;
    let first = cluster.journal.when_running(1).await[0].task;

    cluster.replace(&mut worker);
    worker.recorded(Event::Started(first)).await;
    assert_eq!(cluster.count("TRUE").await, 1);
    worker.end(first, Ending::Success);
    let has_fired = async || {
        cluster
            .journal
            .running()
            .iter()
            .any(|run| run.task != first)
    };
    eventually("the next fire", has_fired).await;
}
