//! Calendars that plain SQL sets, and older releases, which would not keep to them.

use std::future::pending;

use chrono::{TimeDelta, Utc};
use taskwheel::Error;
use tokio::task::JoinSet;

use super::*;
use crate::support::sql;

sql_tests! {
    plain_sql_sets_a_calendar_and_its_first_reading_keeps_older_releases_out,
    a_calendar_or_a_backfill_is_refused_beside_an_older_consumer,
}

async fn usable_from(store: &AnyStore) -> Vec<String> {
    let select = "SELECT CAST(usable_from AS CHAR(1)) FROM taskwheel_migrations WHERE version = 2";
    sql(store, select).await
}

async fn plain_sql_sets_a_calendar_and_its_first_reading_keeps_older_releases_out(
    database: &Database,
) {
    let store = database.store().await;
    store
        .save(Schedule::new("job", "0 9 * * *").timezone("Asia/Shanghai"))
        .await
        .unwrap();
    let scheduler = DynamicScheduler::new(store.clone(), store.clone());
    let handle = scheduler.handle();
    let _running = JoinSet::from_iter([scheduler.run(pending::<()>())]);
    handle.refresh().await.unwrap();
    assert_eq!(usable_from(&store).await, ["1"]);

    let edit = "UPDATE taskwheel_schedules SET starts_at = '2200-01-01', ends_at = '2200-01-31',
                exclusions = '2200-01-01..2200-01-02', jitter = '5m', shards = 4";
    sql(&store, edit).await;
    let next = handle.refresh().await.unwrap()[0].next_fire;
    assert_eq!(next, "2200-01-03T01:00:00Z".parse().ok());
    let saved = store.schedule("job").await.unwrap();
    assert_eq!(
        (saved.get_jitter(), saved.get_shards()),
        (Some("5m"), Some(4))
    );
    until(async || usable_from(&store).await == ["2"]).await;
}

async fn a_calendar_or_a_backfill_is_refused_beside_an_older_consumer(database: &Database) {
    let (store, plain) = (database.store().await, Schedule::new("job", "@daily"));
    let older = lease(&store).await;
    sql(&store, "UPDATE taskwheel_leases SET schema_version = 1").await;
    store.save(plain.clone()).await.unwrap();
    let refused = |error: Error, feature| assert_says(error, &[feature, "older release"]);
    for (schedule, feature) in [
        (plain.clone().except("2030-01-01"), "except"),
        (plain.clone().ends_at(Utc::now()), "ends_at"),
        (plain.clone().shards(2), "shards"),
        (plain.clone().cron("@after 1m"), "@after"),
    ] {
        refused(store.save(schedule).await.unwrap_err(), feature);
    }
    let week = Utc::now() - TimeDelta::weeks(1)..Utc::now();
    refused(
        store.backfill(&plain, week.clone()).await.unwrap_err(),
        "backfills",
    );
    assert_eq!(store.schedule("job").await.unwrap(), plain);

    expire(&store, &older).await;
    assert_eq!(store.backfill(&plain, week).await.unwrap().added, 7);
    assert_eq!(usable_from(&store).await, ["2"]);
}
