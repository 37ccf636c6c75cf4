//! The cron `@after`, which counts from the end of each run.

use crate::rig::*;

fn after(seconds: u64) -> Schedule {
    Schedule::new("job", format!("@after {seconds}s"))
}

async fn report(rig: &Rig) -> taskwheel::ScheduleReport {
    let operations = Operations::new(rig.store.clone()).source(rig.store.clone());
    operations.find_schedule("job").await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn it_fires_at_once_and_then_that_long_after_each_run_whatever_its_policies() {
    for overlap in Overlap::ALL {
        let rig = Rig::new();
        rig.save(after(10).overlap(overlap).misfire(Misfire::Skip))
            .await;
        let _schedulers = [(); 2].map(|()| rig.scheduler().start());
        let _consumer = rig.consumer().handler(rig.slow("job", secs(25))).start();
        rig.until(secs(100)).await;
        assert_eq!(rig.fires("job").await, [0, 35, 70]);
        assert_eq!(
            (rig.count(Status::Succeeded).await, report(&rig).await.skips),
            (3, 0)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_retries_and_goes_on_after_a_failure_or_a_cancel() {
    let rig = Rig::new();
    rig.save(after(10).max_attempts(2)).await;
    let _scheduler = rig.scheduler().start();
    let settings = HandlerSettings::new().retry(RetryPolicy::fixed(MINUTE));
    let _consumer = rig
        .consumer()
        .handler(rig.failing("job").settings(settings))
        .start();
    rig.until(secs(80)).await;
    let failed = rig.find(TaskId::new(1)).await;
    assert_eq!((failed.status, failed.attempts), (Status::Failed, 2));
    let second = (failed.finished_at.unwrap() - rig.start).num_seconds() + 10;
    rig.store.cancel_task(TaskId::new(2)).await.unwrap();
    rig.until(secs(95)).await;
    assert_eq!(rig.fires("job").await, [0, second, 90]);
}

#[tokio::test(start_paused = true)]
async fn its_next_fire_is_unknown_during_a_run_and_follows_run_now() {
    let rig = Rig::new();
    rig.save(after(600)).await;
    let scheduler = rig.scheduler().start();
    let _consumer = rig.consumer().handler(rig.slow("job", secs(200))).start();
    let next = async || {
        let (state, report) = (
            scheduler.refresh().await.unwrap().remove(0),
            report(&rig).await,
        );
        assert_eq!(state.next_fire, report.next_fire.map(|at| at.to_utc()));
        assert_eq!(
            report.delay_after_run().is_some(),
            report.next_fire.is_none()
        );
        assert_eq!((report.ended, report.findings), (false, vec![]));
        state.next_fire.map(|at| (at - rig.start).num_seconds())
    };
    rig.until(secs(100)).await;
    assert_eq!(next().await, None);
    assert_eq!(
        rig.store
            .fire_now(&after(600).overlap(Overlap::Allow))
            .await
            .unwrap(),
        Fired::Skipped
    );
    rig.until(secs(300)).await;
    assert_eq!(next().await, Some(800));
    rig.store.fire_now(&after(600)).await.unwrap();
    rig.until(secs(1150)).await;
    assert_eq!(rig.fires("job").await, [0, 300, 1100]);
}

#[tokio::test(start_paused = true)]
async fn downtime_a_pause_and_a_full_store_bring_no_early_fire_and_lose_none() {
    let rig = Rig::new();
    let _ = rig.store.clone().keep_finished(0);
    rig.save(after(100).misfire(Misfire::Skip)).await;
    let _consumer = rig.consumer().handler(rig.slow("job", secs(20))).start();
    let scheduler = rig.scheduler().start();
    rig.until(secs(30)).await;
    rig.store.pause_schedule("job").await.unwrap();
    rig.until(secs(40)).await;
    rig.store.resume_schedule("job").await.unwrap();
    rig.until(secs(130)).await;
    scheduler.stop().await;
    rig.until(secs(1000)).await;
    let _scheduler = rig.scheduler().start();
    rig.until(secs(1130)).await;
    let starts = Vec::from_iter(rig.starts().iter().map(Duration::as_secs));
    assert_eq!(starts, [0, 120, 1000, 1120]);
}

#[tokio::test(start_paused = true)]
async fn it_keeps_to_its_calendar() {
    let rig = Rig::new();
    let schedule = after(25)
        .starts_at(rig.start + secs(10))
        .except("1 * * * *");
    rig.save(schedule.ends_at(rig.start + secs(150))).await;
    let _scheduler = rig.scheduler().start();
    let _consumer = rig.consumer().handler(rig.quick("job")).start();
    rig.until(secs(300)).await;
    assert_eq!(rig.fires("job").await, [10, 35, 120, 145]);
    assert!(report(&rig).await.ended);
}
