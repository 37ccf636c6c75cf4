//! Processes that are suspended, and whose wall clock is set.

use std::fs;

use chrono::Utc;
use taskwheel::prelude::*;
use tempfile::TempDir;

use crate::{
    rig::{Audit, Cluster, Event, Job, eventually},
    support::{Database, Server},
};

sql_tests! {
    a_short_suspension_is_made_up_for,
    a_clock_that_is_not_the_stores_changes_nothing: [postgres, mysql, mariadb],
}

/// The wall clock of a cluster's next workers, through libfaketime.
struct Clock(TempDir);

impl Clock {
    fn of(cluster: &mut Cluster) -> Self {
        let clock = Self(tempfile::tempdir().unwrap());
        clock.set_ahead(0);
        cluster.variables = vec![
            ("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1".into()),
            (
                "FAKETIME_TIMESTAMP_FILE",
                clock.0.path().join("offset").display().to_string(),
            ),
            ("FAKETIME_NO_CACHE", "1".into()),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
        ];
        clock
    }

    fn set_ahead(&self, seconds: i64) {
        let draft = self.0.path().join("draft");
        fs::write(&draft, format!("{seconds:+}\n")).unwrap();
        fs::rename(draft, self.0.path().join("offset")).unwrap();
    }
}

async fn a_short_suspension_is_made_up_for(database: &Database) {
    let cluster = Cluster::on(database).await;
    cluster.tick_every_second().await;
    let worker = cluster.worker().await;
    cluster.next_tick().await;

    cluster.freeze(&worker).await;
    // The suspension itself, for two instants.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    worker.signal("CONT");
    cluster.check_ticks().await;
}

async fn a_clock_that_is_not_the_stores_changes_nothing(database: &Database) {
    let mut cluster = Cluster::on(database).await;
    let clock = Clock::of(&mut cluster);
    cluster.tick_every_second().await;
    let worker = cluster.worker().await;
    for seconds in [3600, -3600] {
        clock.set_ahead(seconds);
        let task = cluster.enqueue(Job::Sleep { millis: 0 }).await;
        let offset = worker.recorded(Event::Started(task)).await.at - Utc::now();
        assert!(
            (offset.num_seconds() - seconds).abs() < 100,
            "is libfaketime installed?"
        );
        cluster.check_ticks().await;
        assert!(cluster.ticks().await.pop().unwrap() <= Utc::now().timestamp());
    }
}

/// SQLite's clock is the host's, so this is what a laptop's sleep looks like.
#[tokio::test]
#[ignore = "needs libfaketime: run scripts/install-databases"]
async fn after_hours_asleep_the_misfire_policy_applies_and_a_step_back_repeats_nothing() {
    let database = Database::fresh(Server::Sqlite).await;
    let mut cluster = Cluster::on(&database).await;
    let clock = Clock::of(&mut cluster);
    // Every ten minutes, five minutes from now at the earliest.
    let minute = (Utc::now().timestamp() / 60 + 5) % 10;
    let cron = format!("0 {minute}/10 * * * *");
    for policy in ["once", "skip", "all"] {
        let schedule = Job::Nothing.schedule(policy, &cron).misfire(policy);
        cluster.store.save(schedule).await.unwrap();
    }
    cluster
        .store
        .save(Job::Tick.schedule("tick", "* * * * * *"))
        .await
        .unwrap();
    let worker = cluster.worker().await;
    cluster.next_tick().await;
    let fires = async |name| cluster.count(&format!("schedule_name = '{name}'")).await;
    let ticks_pass = async |offset| {
        let instant = Utc::now().timestamp() + offset;
        eventually("a fire", async || {
            cluster.ticks().await.pop() > Some(instant)
        })
        .await;
    };

    cluster.freeze(&worker).await;
    clock.set_ahead(3600);
    worker.signal("CONT");
    ticks_pass(3600).await;
    eventually("six fires to be made up", async || fires("all").await == 6).await;

    clock.set_ahead(3598);
    ticks_pass(3600).await;
    assert_eq!(
        (fires("once").await, fires("skip").await, fires("all").await),
        (1, 0, 6)
    );
    assert_eq!(Audit::of(&cluster.ticks().await, 0..0), Audit::default());
}
