//! Starts, ends, exclusions and jitter.

use taskwheel::ScheduleField::{EndsAt, Jitter, Shards, StartsAt};

use crate::rig::*;

fn operations(rig: &Rig) -> Operations {
    Operations::new(rig.store.clone()).source(rig.store.clone())
}

/// The first fires from `after` on, by the schedule's clocks.
fn fires(schedule: &Schedule, after: &str, count: usize) -> Vec<String> {
    let fires = Operations::new(MemoryStore::new()).fires_after(schedule, time(after));
    let shown = fires.unwrap().map(|at| at.format("%m-%d %T").to_string());
    shown.take(count).collect()
}

#[tokio::test(start_paused = true)]
async fn the_start_and_the_end_are_inclusive_and_run_now_ignores_them() {
    let rig = Rig::new();
    let schedule = every(10)
        .starts_at(rig.start + secs(20))
        .ends_at(rig.start + secs(40));
    rig.save(schedule.clone()).await;
    let scheduler = rig.scheduler().start();
    let report = operations(&rig).find_schedule("job").await.unwrap();
    assert_eq!(
        (report.next_fire.unwrap().to_utc(), report.ended),
        (rig.start + secs(20), false)
    );
    rig.until(secs(200)).await;
    assert_eq!(rig.fires("job").await, [20, 30, 40]);

    let report = operations(&rig).find_schedule("job").await.unwrap();
    assert_eq!(
        (report.ended, report.next_fire, report.error),
        (true, None, None)
    );
    assert_eq!(report.findings, []);
    assert_eq!(scheduler.health().warnings(), []);
    rig.store.fire_now(&schedule).await.unwrap();
    assert_eq!(rig.fires("job").await, [20, 30, 40, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_later_end_or_a_lifted_exclusion_makes_up_nothing() {
    let ended = every(10).ends_at(time("2030-01-01T00:00:10Z"));
    for limited in [ended, every(10).except("15-59 * * * * *")] {
        for is_watched in [true, false] {
            let rig = Rig::new();
            rig.save(limited.clone().misfire(Misfire::All)).await;
            let mut scheduler = Some(rig.scheduler().start());
            rig.until(secs(45)).await;
            scheduler.take_if(|_| !is_watched);
            run_ready_work().await;
            rig.save(every(10).misfire(Misfire::All)).await;
            rig.until(secs(55)).await;
            let _next = rig.scheduler().start();
            run_ready_work().await;
            assert_eq!(rig.fires("job").await, [10, 50]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_excluded_instant_is_no_misfire() {
    for (misfire, made_up) in [(Misfire::Once, &[2][..]), (Misfire::All, &[1, 2])] {
        let rig = Rig::new();
        let daily = Schedule::new("job", "@daily").except("2030-01-04..2030-01-05");
        rig.save(daily.misfire(misfire)).await;
        rig.until(DAY * 4 + HOUR).await;
        let _consumer = rig.consumer().handler(rig.quick("job")).start();
        let _scheduler = rig.scheduler().start();
        sleep(MINUTE).await;
        let days = rig.fires("job").await.into_iter().map(|at| at / 86_400);
        assert_eq!(Vec::from_iter(days), made_up);
    }
}

#[test]
fn dates_are_read_as_typed_and_by_the_clocks_of_the_schedule() {
    let daily = Schedule::new("job", "30 0,23 * * *").timezone("Asia/Shanghai");
    for except in [
        "2030-01-02..2030-01-03; 2030-01-05",
        "2030-01-05, 2030-01-03,2030-01-02",
        "# holidays\r\n 2030/1/2 - 2030/1/3 # two days\r\n\r\n5 jan 2030\r\n",
        "January 2, 2030 to January 3, 2030\n2030.01.05 # 5",
        "２０３０年１月２日～２０３０年１月３日、２０３０年１月５日",
        "2030-01-02/2030-01-03\n2030-01-03..=2030-01-03\n2030-01-05",
        "* * 2,3,5 jan *",
        "0 * * 2-3 1 ?；2030-01-05",
    ] {
        let fired = fires(&daily.clone().except(except), "2030-01-01T00:00:00Z", 4);
        let expected = [
            "01-01 23:30:00",
            "01-04 00:30:00",
            "01-04 23:30:00",
            "01-06 00:30:00",
        ];
        assert_eq!(fired, expected, "{except}");
    }
    let window = daily
        .with_field(StartsAt, "2030-01-02 23:30")
        .with_field(EndsAt, "3 Jan 2030");
    let expected = ["01-02 23:30:00", "01-03 00:30:00", "01-03 23:30:00"];
    assert_eq!(fires(&window, "2030-01-01T00:00:00Z", 9), expected);
}

#[test]
fn a_search_passes_over_months_and_agrees_with_a_walk_where_the_clocks_change() {
    let dense = Schedule::new("job", "*/5 * * * * *").except("*/5 * * * JAN-NOV *");
    assert_eq!(fires(&dense, "2030-01-01T00:00:00Z", 1), ["12-01 00:00:00"]);

    // The clocks of Santiago change at midnight, and those of the Chatham Islands at 02:45.
    for (zone, from) in [
        ("Europe/Berlin", "2030-03-29T00:00:00Z"),
        ("Europe/Berlin", "2030-10-25T00:00:00Z"),
        ("America/Santiago", "2030-09-06T00:00:00Z"),
        ("Pacific/Chatham", "2030-09-27T00:00:00Z"),
    ] {
        let all = Schedule::new("job", "@every 5m").timezone(zone);
        let list = |schedule: &Schedule| {
            let fires = Operations::new(MemoryStore::new()).fires_after(schedule, time(from));
            Vec::from_iter(fires.unwrap().take_while(|at| *at < time(from) + DAY * 5))
        };
        let sunday = list(&all)
            .into_iter()
            .find(|at| at.format("%a").to_string() == "Sun");
        let sunday = sunday.unwrap().format("%F").to_string();
        for (except, format, excluded) in [
            ("* * * * SUN", "%a", "Sun"),
            ("* 2 * * *", "%H", "02"),
            ("50 * * * *", "%M", "50"),
            (&sunday, "%F", &sunday),
        ] {
            let mut walked = list(&all);
            walked.retain(|at| at.format(format).to_string() != excluded);
            assert_eq!(
                list(&all.clone().except(except)),
                walked,
                "{zone}: {except}"
            );
        }
    }
}

#[test]
fn a_mistake_in_a_calendar_is_named() {
    let daily = || Schedule::new("job", "0 9 * * *");
    let window = |start, end| daily().with_field(StartsAt, start).with_field(EndsAt, end);
    for (schedule, message) in [
        (
            daily().except("2030-02-30"),
            r#"except: "2030-02-30" is not a date"#,
        ),
        (daily().except("01/02/2030"), "is not a date"),
        (daily().except("2030-01-01 09:00"), "is not a date"),
        (
            daily().except("2030-01-02..2030-01-01"),
            "ends before it starts",
        ),
        (
            daily().except("* 25 * * *"),
            r#"is not a cron: invalid hour "25""#,
        ),
        (daily().except("* * * ? * 2"), "ambiguous"),
        (daily().except("@every 1h"), "names no times"),
        (
            daily().except("* 9 * * *"),
            "except: it leaves out every instant",
        ),
        (daily().except("* * 1 1 *;".repeat(33)), "the limit is 32"),
        (
            daily().except("2030-01-01;".repeat(1500)),
            "the limit is 16384",
        ),
        (window("in 5m", ""), r#"starts_at: "in 5m" is not a time"#),
        (window("", "2030-01-01 09:00 CST"), "ends_at"),
        (window("2030-01-02", "2030-01-01"), "ends_at: it is before"),
        (window("2030-01-01 10:00", "2030-01-01"), "will never fire"),
        (daily().starts_at(DateTime::<Utc>::MAX_UTC), "starts_at"),
        (daily().with_field(Jitter, "30"), "jitter"),
        (daily().jitter(Duration::MAX), "jitter"),
        (daily().shards(0), "shards: 0 is not between 1 and 1000"),
        (daily().shards(1001), "shards: 1001"),
        (daily().with_field(Shards, "many"), "shards"),
        (daily().cron("@after 0s"), "@after interval"),
    ] {
        assert_says(schedule.validate().expect_err(message), message);
    }
    daily()
        .except("* * * ? * 2")
        .cron("0 0 9 * * ?")
        .dialect("quartz")
        .validate()
        .unwrap();
    window("2001-01-01", "2001-01-01").validate().unwrap();
}

#[tokio::test(start_paused = true)]
async fn jitter_spreads_the_tasks_within_half_the_gap_and_keeps_the_instant() {
    for (jitter, most) in [(secs(2), secs(2)), (HOUR, secs(5))] {
        let rig = Rig::new();
        for number in 0..20 {
            rig.save(
                Schedule::new(format!("job-{number}"), "@every 10s")
                    .kind("job")
                    .jitter(jitter),
            )
            .await;
        }
        let _consumer = rig.consumer().handler(rig.quick("job")).start();
        let _scheduler = rig.scheduler().start();
        rig.until(secs(39)).await;
        assert_eq!(rig.fires("job-7").await, [10, 20, 30]);
        let delay = |task: taskwheel::TaskSummary| {
            (task.started_at.unwrap() - task.origin.unwrap().scheduled_for)
                .to_std()
                .unwrap()
        };
        let mut delays = Vec::from_iter(rig.list(TaskFilter::new()).await.into_iter().map(delay));
        delays.sort();
        assert_eq!(delays.len(), 60);
        assert_within(delays[0], ms(0), most / 5);
        assert_within(delays[30], most / 4, most * 3 / 4);
        assert_within(delays[59], most * 4 / 5, most + ms(50));
    }
}

#[tokio::test(start_paused = true)]
async fn a_backfill_takes_the_past_instants_in_the_zone_of_the_schedulers() {
    let rig = Rig::new();
    let _scheduler = rig.scheduler().default_timezone("Asia/Shanghai").start();
    run_ready_work().await;
    let daily = Schedule::new("job", "@daily")
        .except("2029-12-30")
        .jitter(HOUR)
        .enabled(false);
    let period = rig.start - DAY * 4..rig.start + DAY * 4;
    let plan = rig
        .store
        .backfill_dry_run(&daily, period.clone())
        .await
        .unwrap();
    let days = Vec::from_iter(plan.instants.iter().map(|at| at.to_rfc3339()));
    let expected =
        ["2029-12-29", "2029-12-31", "2030-01-01"].map(|day| format!("{day}T00:00:00+08:00"));
    assert_eq!(
        (days, plan.added, rig.count(Status::Pending).await),
        (expected.into(), 0, 0)
    );

    assert_eq!(rig.store.backfill(&daily, period).await.unwrap().added, 3);
    let _consumer = rig.consumer().handler(rig.slow("job", secs(5))).start();
    sleep(secs(16)).await;
    assert_eq!(
        (rig.count(Status::Succeeded).await, rig.peak("job")),
        (3, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_backfill_past_its_limits_adds_nothing_and_says_where_to_split_it() {
    let rig = Rig::new();
    let backfill = async |schedule, seconds| {
        rig.store
            .backfill(&schedule, rig.start - secs(seconds)..rig.start)
            .await
    };
    assert_says(
        backfill(every(1), 10_001).await.unwrap_err(),
        "end it at 2029-12-31T23:59:59+00:00",
    );
    let heavy = every(1).payload("x".repeat(1_000_000));
    assert_says(backfill(heavy, 100).await.unwrap_err(), "the 67 instants");
    assert_says(backfill(every(1), 0).await.unwrap_err(), "invalid to");
    assert_says(
        backfill(every(1).cron("@after 1s"), 9).await.unwrap_err(),
        "names no instants",
    );
    assert_eq!(rig.count(Status::Pending).await, 0);
    assert_eq!(backfill(every(1), 10_000).await.unwrap().added, 10_000);
}
