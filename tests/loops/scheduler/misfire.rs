//! What becomes of instants that pass while nothing can fire them.

use crate::rig::*;

/// Lets a scheduler see `schedule`, then starts another when the clock reads `seconds` later.
async fn after_downtime(rig: &Rig, schedule: Schedule, seconds: i64) -> Flaky {
    rig.save(schedule).await;
    let first = rig.scheduler().start();
    first.refresh().await.unwrap();
    first.stop().await;
    rig.step_clock(seconds);
    let flaky = rig.flaky();
    tokio::spawn(flaky.scheduler().run(std::future::pending::<()>()));
    run_ready_work().await;
    flaky
}

#[tokio::test(start_paused = true)]
async fn an_instant_is_a_misfire_only_when_over_sixty_seconds_late() {
    for (late, fires) in [(60, vec![3600]), (61, vec![])] {
        let rig = Rig::new();
        after_downtime(&rig, every(3600).misfire(Misfire::Skip), 3600 + late).await;
        assert_eq!(rig.fires("job").await, fires);
    }
}

#[tokio::test(start_paused = true)]
async fn by_default_the_latest_missed_instant_fires_once() {
    let rig = Rig::new();
    after_downtime(&rig, every(600), 3500).await;
    sleep(secs(101)).await;
    assert_eq!(rig.fires("job").await, [3000, 3600]);
}

#[tokio::test(start_paused = true)]
async fn skip_logs_the_missed_instants_once_and_keeps_the_rhythm() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    after_downtime(&rig, every(600).misfire(Misfire::Skip), 3500).await;
    sleep(secs(101)).await;
    assert_eq!(rig.fires("job").await, [3600]);
    assert_eq!(logs.saying("missed instants skipped").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn all_makes_up_each_instant_in_order_one_at_a_time_under_every_overlap_policy() {
    for overlap in Overlap::ALL {
        let rig = Rig::new();
        after_downtime(
            &rig,
            every(600).misfire(Misfire::All).overlap(overlap),
            3500,
        )
        .await;
        let _consumer = rig.consumer().handler(rig.slow("job", secs(5))).start();
        sleep(secs(110)).await;
        assert_eq!(rig.fires("job").await, [600, 1200, 1800, 2400, 3000, 3600]);
        assert_eq!(
            (rig.peak("job"), rig.count(Status::Succeeded).await),
            (1, 6)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_month_of_missed_seconds_is_caught_up_quickly_and_within_bounds() {
    const MONTH: i64 = 30 * 86_400;
    for (misfire, made_up) in [(Misfire::Once, 1), (Misfire::Skip, 0)] {
        let rig = Rig::new();
        let flaky =
            after_downtime(&rig, every(1).cron("* * * * * *").misfire(misfire), MONTH).await;
        let _consumer = rig.consumer().handler(rig.quick("job")).start();
        sleep(ms(10_500)).await;
        let expected = Vec::from_iter(MONTH - 60 - made_up..=MONTH + 10);
        assert_eq!(rig.fires("job").await, expected, "{misfire}");
        assert_within(flaky.calls(Call::Fire), 70, 400);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_schedule_has_no_past() {
    let rig = Rig::at("2030-01-01T00:00:05Z");
    rig.save(every(10).misfire(Misfire::All)).await;
    let _scheduler = rig.scheduler().start();
    sleep(secs(6)).await;
    assert_eq!(rig.fires("job").await, [5]);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_waits_to_retry_holds_back_no_missed_instant() {
    for (overlap, started, failed) in [
        (Overlap::Skip, 5, 4),
        (Overlap::Replace, 5, 4),
        (Overlap::Allow, 5, 0),
        (Overlap::Queue, 1, 0),
    ] {
        let rig = Rig::new();
        let schedule = every(600).misfire(Misfire::All).overlap(overlap);
        after_downtime(&rig, schedule, 3500).await;
        let settings = HandlerSettings::new().retry(RetryPolicy::fixed(HOUR));
        let handler = rig.failing("job").settings(settings);
        let _consumer = rig.consumer().handler(handler).start();
        sleep(secs(30)).await;
        assert_eq!(
            rig.fires("job").await,
            [600, 1200, 1800, 2400, 3000],
            "{overlap}"
        );
        assert_eq!(
            (rig.starts().len(), rig.count(Status::Failed).await),
            (started, failed),
            "{overlap}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn all_makes_up_every_instant_however_many_were_missed() {
    for overlap in Overlap::ALL {
        let rig = Rig::new();
        let schedule = every(600).misfire(Misfire::All).overlap(overlap);
        after_downtime(&rig, schedule, 350 * 600 + 100).await;
        let ahead = if *overlap == Overlap::Queue { 100 } else { 1 };
        assert_eq!(rig.count(Status::Pending).await, ahead, "{overlap}");

        let _consumer = rig.consumer().handler(rig.quick("job")).start();
        sleep(MINUTE).await;
        let all = (1..=350).map(|nth| nth * 600);
        assert_eq!(rig.fires("job").await, Vec::from_iter(all), "{overlap}");
        assert_eq!(rig.count(Status::Succeeded).await, 350);
    }
}
