//! Changes that are made while no scheduler runs, and deploys that are rolled back.

use crate::rig::*;

/// Lets a scheduler on the store's schedules run until `seconds` after the test began.
async fn serve_until(rig: &Rig, seconds: u64) {
    let scheduler = rig.scheduler().start();
    rig.until(secs(seconds)).await;
    scheduler.stop().await;
}

#[tokio::test(start_paused = true)]
async fn a_pause_and_a_resume_leave_the_paused_instants_unfired() {
    for misfire in Misfire::ALL {
        let rig = Rig::new();
        rig.save(every(600).misfire(misfire)).await;
        serve_until(&rig, 700).await;
        rig.store.pause_schedule("job").await.unwrap();
        rig.until(secs(2420)).await;
        rig.store.resume_schedule("job").await.unwrap();
        serve_until(&rig, 3010).await;
        assert_eq!(rig.fires("job").await, [600, 3000], "{misfire}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_creation_an_edit_or_a_resume_counts_from_when_it_was_made() {
    let job = every(600).misfire(Misfire::All);
    for before in [None, Some(every(7000)), Some(job.clone().enabled(false))] {
        let rig = Rig::new();
        if let Some(before) = before {
            rig.save(before).await;
        }
        serve_until(&rig, 10).await;
        rig.until(secs(1300)).await;
        rig.save(job.clone()).await;
        rig.until(secs(2500)).await;
        let _consumer = rig.consumer().handler(rig.quick("job")).start();
        serve_until(&rig, 2510).await;
        assert_eq!(rig.fires("job").await, [1800, 2400]);
    }
}

#[tokio::test(start_paused = true)]
async fn deleting_and_adding_a_schedule_leaves_the_instants_between_unfired() {
    let rig = Rig::new();
    rig.save(every(600)).await;
    serve_until(&rig, 10).await;
    rig.store.delete_schedule("job").await.unwrap();
    rig.until(secs(1300)).await;
    rig.save(every(600)).await;
    serve_until(&rig, 1810).await;
    assert_eq!(rig.fires("job").await, [1800]);
}

#[tokio::test(start_paused = true)]
async fn an_edit_at_an_unknown_time_counts_from_the_next_start() {
    let (rig, table) = (Rig::new(), Table::default());
    for (period, start, stop) in [(7000, 0, 10), (600, 1300, 1810)] {
        table.set([every(period)]);
        rig.until(secs(start)).await;
        let scheduler = DynamicScheduler::new(table.clone(), rig.store.clone()).start();
        rig.until(secs(stop)).await;
        scheduler.stop().await;
    }
    assert_eq!(rig.fires("job").await, [1800]);
}

#[tokio::test(start_paused = true)]
async fn a_cron_that_is_rolled_back_makes_up_its_downtime_and_no_more() {
    for is_declared in [true, false] {
        let rig = Rig::new();
        let _consumer = rig.consumer().handler(rig.quick("job")).start();
        // The second version runs through 600 and 1200, and nothing runs at 1800 and 2400.
        for (period, start, stop) in [(600, 0, 10), (7000, 20, 1300), (600, 2500, 2510)] {
            rig.until(secs(start)).await;
            let job = every(period).misfire(Misfire::All);
            let scheduler = match is_declared {
                true => {
                    rig.store.declare(job).await.unwrap();
                    rig.scheduler().start()
                }
                false => DynamicScheduler::new([job], rig.store.clone()).start(),
            };
            rig.until(secs(stop)).await;
            scheduler.stop().await;
        }
        assert_eq!(rig.fires("job").await, [1800, 2400], "{is_declared}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_makes_up_no_instant_that_was_paused() {
    let rig = Rig::new();
    rig.store.declare(every(600)).await.unwrap();
    serve_until(&rig, 10).await;
    rig.store.pause_schedule("job").await.unwrap();
    rig.until(secs(700)).await;
    rig.store.resume_schedule("job").await.unwrap();
    for period in [7000, 600] {
        rig.store.declare(every(period)).await.unwrap();
    }
    serve_until(&rig, 1210).await;
    assert_eq!(rig.fires("job").await, [1200]);
}

#[tokio::test(start_paused = true)]
async fn the_cursor_of_a_deleted_schedule_is_removed_and_no_other() {
    let (rig, table) = (Rig::new(), Table::default());
    let named = |name: &str| Schedule::new(name, "@every 300s").overlap(Overlap::Allow);
    let names = ["before", "during", "own", "paused", "namesake", "back"].map(str::to_owned);
    for name in ["before", "during", "paused", "namesake", "back"] {
        rig.save(named(name)).await;
    }
    serve_until(&rig, 10).await;
    for name in ["before", "namesake", "back"] {
        rig.store.delete_schedule(name).await.unwrap();
    }
    rig.save(named("back").enabled(false)).await;
    table.set([named("own"), named("namesake")]);
    let _own = DynamicScheduler::new(table.clone(), rig.store.clone()).start();
    let _scheduler = rig.scheduler().start();
    sleep(secs(5)).await;
    rig.store.pause_schedule("paused").await.unwrap();
    rig.store.delete_schedule("during").await.unwrap();
    table.set([named("namesake")]);

    rig.until(secs(850)).await;
    let cursors = rig.store.cursors(&names).await.unwrap().cursors;
    let left = Vec::from_iter(cursors.iter().map(|cursor| cursor.name.as_str()));
    assert_eq!(left, ["paused", "namesake", "back"]);
    assert_eq!(rig.fires("namesake").await, [300, 600]);
}
