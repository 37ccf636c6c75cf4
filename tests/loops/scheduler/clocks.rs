//! Zones, daylight saving, and clocks that jump.

use crate::rig::*;

/// The times, in UTC, at which a Berlin schedule fires in the `hours` after `start`.
async fn berlin_fires(cron: &str, start: &str, hours: u32) -> Vec<String> {
    let rig = Rig::at(start);
    rig.save(every(1).cron(cron).timezone("Europe/Berlin"))
        .await;
    let _scheduler = rig.scheduler().poll_interval(HOUR).start();
    sleep(hours * HOUR + secs(1)).await;
    let tasks = rig.list(TaskFilter::new()).await.into_iter();
    tasks
        .map(|task| task.created_at.format("%d %H:%M:%S").to_string())
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_time_that_daylight_saving_skips_fires_once_at_the_end_of_the_gap() {
    let fires = berlin_fires("30 2 * * *", "2030-03-30T00:00:00Z", 72).await;
    assert_eq!(fires, ["30 01:30:00", "31 01:00:00", "01 00:30:00"]);
}

#[tokio::test(start_paused = true)]
async fn in_a_repeated_hour_a_daily_time_fires_once_and_an_interval_keeps_its_rhythm() {
    let daily = berlin_fires("30 2 * * *", "2030-10-26T12:00:00Z", 48).await;
    assert_eq!(daily, ["27 00:30:00", "28 01:30:00"]);
    let often = berlin_fires("*/15 * * * *", "2030-10-27T00:20:00Z", 1).await;
    assert_eq!(
        often,
        ["27 00:30:00", "27 00:45:00", "27 01:00:00", "27 01:15:00"]
    );
}

#[tokio::test(start_paused = true)]
async fn the_default_zone_and_dialect_apply_where_a_schedule_names_none() {
    let rig = Rig::new();
    let plain = Schedule::new("plain", "0 0 9 ? * 2");
    let own = Schedule::new("own", "0 0 9 ? * 2")
        .dialect(Dialect::Spring)
        .timezone("UTC");
    let scheduler = DynamicScheduler::new([own, plain], rig.store.clone());
    let scheduler = scheduler
        .default_timezone("asia/shanghai")
        .default_dialect(Dialect::Quartz);
    let states = scheduler.start().refresh().await.unwrap();
    assert_eq!(states[0].next_fire, Some(time("2030-01-01T09:00:00Z")));
    assert_eq!(states[1].next_fire, Some(time("2030-01-07T01:00:00Z")));
}

#[tokio::test(start_paused = true)]
async fn no_instant_fires_twice_when_the_clock_is_set_back() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.save(every(10)).await;
    let _scheduler = flaky.scheduler().start();
    sleep(secs(35)).await;
    rig.step_clock(-30);
    sleep(secs(40)).await;
    assert_eq!(rig.fires("job").await, [10, 20, 30, 40]);
    assert_within(flaky.calls(Call::Cursors), 5, 20);
}

#[tokio::test(start_paused = true)]
async fn a_fire_that_was_waiting_when_the_clock_was_set_back_waits_for_its_instant() {
    let rig = Rig::new();
    rig.save(every(100).misfire(Misfire::All)).await;
    let _scheduler = rig.scheduler().poll_interval(ms(10)).start();
    run_ready_work().await;
    rig.step_clock(380);
    sleep(secs(5)).await;
    rig.step_clock(-380);
    sleep(secs(5)).await;
    assert_eq!(rig.fires("job").await, [100]);
    rig.step_clock(200);
    sleep(secs(1)).await;
    assert_eq!(rig.fires("job").await, [100, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_jumps_ahead_is_noticed_within_ten_polls_and_the_misfire_policy_applies() {
    let rig = Rig::new();
    rig.save(every(3600)).await;
    let _scheduler = rig.scheduler().start();
    sleep(secs(1)).await;
    rig.step_clock(5 * 3600 + 600);
    sleep(secs(10)).await;
    assert_eq!(rig.fires("job").await, [5 * 3600]);
}

#[tokio::test(start_paused = true)]
async fn after_a_freeze_the_misfire_policy_applies() {
    for (misfire, fires) in [(Misfire::Once, vec![3000]), (Misfire::Skip, vec![])] {
        let rig = Rig::new();
        rig.save(every(600).misfire(misfire)).await;
        let _scheduler = rig.scheduler().start();
        run_ready_work().await;
        tokio::time::advance(secs(3500)).await;
        run_ready_work().await;
        assert_eq!(rig.fires("job").await, fires);
    }
}

#[tokio::test(start_paused = true)]
async fn schedulers_with_sources_of_their_own_keep_their_own_default_zones() {
    let rig = Rig::new();
    let mut running = Vec::new();
    for zone in ["Asia/Tokyo", "Europe/Berlin"] {
        let source = MemoryStore::new();
        source
            .save(Schedule::new(zone, "0 10 * * *"))
            .await
            .unwrap();
        let scheduler = DynamicScheduler::new(source, rig.store.clone());
        running.push(scheduler.default_timezone(zone).start());
        sleep(secs(1)).await;
    }
    for (scheduler, hour) in running.iter().zip([1, 9]) {
        let states = scheduler.refresh().await.unwrap();
        assert_eq!(states[0].next_fire, Some(rig.start + hour * HOUR));
    }
}
