//! Schedule listings and execution history.

use serde_json::json;
use taskwheel::{Error, chrono::DateTime};

use super::*;

/// A store whose clock stands at noon UTC on Friday 1 May 2026.
fn store_at_noon() -> MemoryStore {
    MemoryStore::new().clock(|| "2026-05-01T12:00:00Z".parse().unwrap())
}

#[tokio::test]
async fn a_listing_is_by_group_and_shows_each_state() {
    let source = vec![
        Schedule::new("a", "0 2 * * *")
            .group("Reports")
            .timezone("Asia/Shanghai"),
        Schedule::new("b", "@daily").group("Billing").enabled(false),
        Schedule::new("c", "nonsense").group("Reports"),
        Schedule::new("twin", "@daily"),
        Schedule::new("twin", "@hourly"),
    ];
    let operations = Operations::new(store_at_noon()).source(source);
    let all = operations.list_schedules(None).await.unwrap();
    let states: Vec<_> = all
        .iter()
        .map(|it| {
            (
                it.schedule.name(),
                it.next_fire.map(|at| at.to_rfc3339()),
                it.error.is_some(),
            )
        })
        .collect();
    let next = Some("2026-05-02T02:00:00+08:00".to_owned());
    assert_eq!(
        states,
        [
            ("twin", None, true),
            ("b", None, false),
            ("a", next, false),
            ("c", None, true)
        ]
    );
    assert_eq!(
        operations.list_schedules(Some(" reports ")).await.unwrap(),
        all[2..]
    );
    assert_eq!(operations.find_schedule(" a ").await.unwrap(), all[2]);
    assert!(matches!(
        operations.find_schedule("z").await,
        Err(Error::NotFound(_))
    ));
}

#[tokio::test]
async fn the_schedulers_defaults_apply_here_and_in_other_processes() {
    let (store, source) = (store_at_noon(), [Schedule::new("report", "0 0 9 ? * 2")]);
    let elsewhere = Operations::new(store.clone()).source(source.clone());
    assert!(
        elsewhere
            .find_schedule("report")
            .await
            .unwrap()
            .error
            .is_some()
    );

    let scheduler = DynamicScheduler::new(source.clone(), store)
        .default_timezone("Europe/Berlin")
        .default_dialect(Dialect::Quartz);
    let here = elsewhere.clone().scheduler(scheduler.handle());
    tokio::spawn(scheduler.run(pending::<()>()));
    here.refresh().await.unwrap();

    for operations in [&here, &elsewhere] {
        let next = operations.find_schedule("report").await.unwrap().next_fire;
        assert_eq!(next.unwrap().to_rfc3339(), "2026-05-04T09:00:00+02:00");
    }
    let mut fires = here.fires_after(&source[0], DateTime::UNIX_EPOCH).unwrap();
    assert_eq!(
        fires.nth(1).unwrap().to_rfc3339(),
        "1970-01-12T09:00:00+01:00"
    );
}

#[tokio::test(start_paused = true)]
async fn runs_and_skips_are_reported() {
    let store = MemoryStore::new();
    let schedule = Schedule::new("report", "@yearly").payload(());
    let operations = Operations::new(store.clone()).source([schedule]);
    start(Consumer::new(store).handler(taking("report", 3 * SECOND))).await;
    let mut ids = Vec::new();
    for _ in 0..3 {
        let Fired::Enqueued(id) = operations.fire_now("report").await.unwrap() else {
            panic!("nothing was running");
        };
        assert_eq!(operations.fire_now("report").await.unwrap(), Fired::Skipped);
        ids.push(operations.wait(id, MINUTE).await.unwrap().id);
    }

    let first = operations
        .schedule_history("report", None, 2)
        .await
        .unwrap();
    let second = operations
        .schedule_history("report", first.next, 2)
        .await
        .unwrap();
    let listed = first
        .items
        .iter()
        .chain(&second.items)
        .rev()
        .map(|run| run.task);
    assert_eq!((listed.collect(), second.next), (ids, None));

    let report = operations.find_schedule("report").await.unwrap();
    assert_eq!(
        (report.skips, report.last_run.as_ref()),
        (3, first.items.first())
    );
    let json = serde_json::to_value(report).unwrap();
    let run = &json["last_run"];
    assert_eq!(
        json!([
            json["name"],
            json["enabled"],
            run["status"],
            run["duration_seconds"]
        ]),
        json!(["report", true, "succeeded", 3.0])
    );
}
