//! How a scheduler reports fires, bad rows, failures and mistakes in its set-up.

use std::future::pending;

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_fire_is_logged_with_its_cron_its_instant_and_the_next_but_not_its_payload() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    rig.save(
        Schedule::new("job", "* * * * *")
            .timezone("Asia/Shanghai")
            .payload("secret"),
    )
    .await;
    let _scheduler = rig.scheduler().start();
    sleep(secs(61)).await;
    let fired = logs.saying("schedule fired");
    let fields = ["schedule", "cron", "instant", "next"].map(|field| &fired[0][field]);
    assert_eq!(
        fields,
        [
            "job",
            "* * * * *",
            "2030-01-01T08:01:00+08:00",
            "2030-01-01T08:02:00+08:00"
        ]
    );
    let beats = logs.saying("scheduler is alive");
    assert_eq!((fired.len(), beats.len(), logs.events().len()), (1, 2, 3));
    assert_eq!(beats[0]["target"], "taskwheel::heartbeat");
    assert!(!logs.text().contains("secret"));
}

#[tokio::test(start_paused = true)]
async fn a_bad_row_is_named_once_with_its_reason_stops_no_other_and_fires_when_mended() {
    let row = || Schedule::new("row", "@every 10s").overlap(Overlap::Allow);
    let cases = [
        (vec![row().cron("61 * * * *")], "invalid cron"),
        (vec![row().cron("0 0 0 30 2 ?")], "will never fire"),
        (vec![row().timezone("Mars/Olympus")], "Mars/Olympus"),
        (vec![row().dialect("klingon")], "invalid dialect"),
        (vec![row().overlap("sometimes")], "invalid overlap"),
        (vec![row().misfire("twice")], "invalid misfire"),
        (vec![row().payload_json("{")], "invalid payload"),
        (vec![row().max_attempts(0)], "invalid max_attempts"),
        (
            vec![Schedule::invalid("row", "unknown status 7")],
            "unknown status 7",
        ),
        (vec![row(), row()], "two schedules have this name"),
    ];
    for (bad, reason) in cases {
        let (rig, logs, table) = (Rig::new(), Logs::capture(), Table::default());
        table.set(bad.into_iter().chain([every(10)]));
        let scheduler = DynamicScheduler::new(table.clone(), rig.store.clone()).start();
        sleep(secs(25)).await;
        let (health, logged) = (scheduler.health(), logs.saying("schedule is invalid"));
        assert_eq!(
            (health.is_healthy(), health.warnings().len(), logged.len()),
            (true, 1, 1)
        );
        assert_eq!(health.warnings()[0].place(), r#"schedule "row""#);
        assert_says(health.warnings()[0].message(), reason);
        assert_says(&logged[0]["error"], reason);

        table.set([row(), every(10)]);
        sleep(secs(10)).await;
        assert_eq!(
            (rig.fires("job").await, rig.fires("row").await),
            (vec![10, 20, 30], vec![30])
        );
        assert_eq!(scheduler.health().warnings(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_row_with_an_impossible_name_is_reported_until_it_is_deleted() {
    let (rig, table) = (Rig::new(), Table::default());
    table.set(["", &"x".repeat(129)].map(|name| Schedule::new(name, "@every 1s")));
    let scheduler = DynamicScheduler::new(table.clone(), rig.store.clone()).start();
    sleep(secs(5)).await;
    assert_eq!(scheduler.health().warnings().len(), 2);
    table.set([]);
    assert_eq!(scheduler.refresh().await.unwrap(), []);
    assert_eq!(scheduler.health().to_string(), "healthy");
}

#[tokio::test(start_paused = true)]
async fn a_failing_source_shows_in_health_and_in_refresh_and_does_not_flood_the_log() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    let flaky = rig.flaky();
    flaky.always(Call::ReadAll, Fault::Fail);
    let scheduler = flaky.scheduler().start();
    sleep(secs(50)).await;
    assert_says(
        scheduler.health(),
        "unhealthy; scheduler: cannot read the schedules: connection reset",
    );
    assert_says(scheduler.refresh().await.unwrap_err(), "connection reset");
    assert_eq!(logs.saying("failing").len(), 2);
    assert_within(flaky.calls(Call::ReadAll), 50, 80);
}

#[tokio::test(start_paused = true)]
async fn refresh_fails_when_the_scheduler_is_not_running() {
    let scheduler = Rig::new().scheduler();
    let handle = scheduler.handle();
    assert_says(handle.refresh().await.unwrap_err(), "it has not started");
    scheduler.start().stop().await;
    let refresh = tokio::spawn(async move { handle.refresh().await });
    assert_says(refresh.await.unwrap().unwrap_err(), "has stopped");
}

#[tokio::test(start_paused = true)]
async fn a_mistake_in_the_set_up_is_an_error_from_run() {
    let flaky = Rig::new().flaky();
    flaky.everywhere(Fault::FailWith(Error::Schema("no tables".into())));
    let mistakes = [
        (flaky.scheduler().default_timezone("CST"), "ambiguous"),
        (
            flaky.scheduler().poll_interval(Duration::ZERO),
            "above zero",
        ),
        (
            flaky.scheduler().heartbeat_interval(Duration::ZERO),
            "above zero",
        ),
        (flaky.scheduler(), "no tables"),
    ];
    for (scheduler, message) in mistakes {
        assert_says(scheduler.run(pending::<()>()).await.unwrap_err(), message);
    }
}

#[tokio::test(start_paused = true)]
async fn the_longest_intervals_are_clamped() {
    let rig = Rig::new();
    rig.save(every(10)).await;
    let scheduler = rig.scheduler().poll_interval(Duration::MAX);
    let _scheduler = scheduler.heartbeat_interval(Duration::MAX).start();
    sleep(secs(25)).await;
    assert_eq!(rig.fires("job").await, [10, 20]);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_without_a_scheduler_is_a_mistake_in_set_up() {
    let operations = Operations::new(Rig::new().store);
    let error = operations.refresh().await.unwrap_err();
    assert!(matches!(error, Error::Setup(_)), "{error:?}");
    assert_says(error, "give its handle to `Operations::scheduler`");
}
