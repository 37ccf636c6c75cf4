//! Several schedulers over one store, and stores that fail.

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn five_schedulers_killed_at_random_fire_each_instant_once() {
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(1));
    rig.save(every(1)).await;
    let start = |latency| {
        let flaky = rig.flaky();
        flaky.everywhere(Fault::Delay(ms(latency)));
        flaky.scheduler().start()
    };
    let mut schedulers = Vec::from_iter((1..=5).map(start));
    for _ in 0..200 {
        sleep(ms(random.u64(..500))).await;
        schedulers.swap_remove(random.usize(..5)).kill().await;
        schedulers.push(start(random.u64(..50)));
    }
    rig.until(ms(100_500)).await;
    assert_eq!(rig.fires("job").await, Vec::from_iter(1..=100));
}

#[tokio::test(start_paused = true)]
async fn two_versions_of_a_deploy_with_different_crons_both_keep_firing() {
    let rig = Rig::new();
    let start = |seconds| DynamicScheduler::new([every(seconds)], rig.store.clone()).start();
    let old = start(10);
    sleep(secs(11)).await;
    let _new = start(15);
    rig.until(secs(65)).await;
    old.stop().await;
    rig.until(secs(95)).await;
    assert_eq!(
        rig.fires("job").await,
        [10, 15, 20, 30, 40, 45, 50, 60, 75, 90]
    );
}

#[tokio::test(start_paused = true)]
async fn a_scheduler_that_does_not_list_a_name_leaves_it_alone() {
    let rig = Rig::new();
    let start = |list: Vec<_>| DynamicScheduler::new(list, rig.store.clone()).start();
    let first = start(vec![every(10)]);
    run_ready_work().await;
    first.stop().await;
    let _other = start(vec![]);
    sleep(secs(15)).await;
    let _second = start(vec![every(10)]);
    run_ready_work().await;
    assert_eq!(rig.fires("job").await, [10]);
}

#[tokio::test(start_paused = true)]
async fn a_late_instant_fires_after_a_deploy_with_another_cron_was_rolled_back() {
    // The store is down at the first instant after the rollback, or at a later one.
    for instant in [600, 1800] {
        let rig = Rig::new();
        let flaky = rig.flaky();
        let _survivor = DynamicScheduler::new([every(600)], flaky.clone()).start();
        sleep(secs(10)).await;
        let canary = DynamicScheduler::new([every(700)], rig.store.clone()).start();
        sleep(secs(10)).await;
        canary.stop().await;
        rig.until(secs(instant - 2)).await;
        flaky.everywhere(Fault::Fail);
        sleep(secs(20)).await;
        flaky.clear();
        sleep(secs(5)).await;
        let all = (600..=instant as i64).step_by(600);
        assert_eq!(rig.fires("job").await, Vec::from_iter(all));
    }
}

#[tokio::test(start_paused = true)]
async fn a_restart_makes_up_its_downtime_after_a_deploy_with_another_cron_was_rolled_back() {
    // The restart is at the first instant after the rollback, or at a later one.
    for instant in [600, 1200] {
        let rig = Rig::new();
        let start = |seconds| DynamicScheduler::new([every(seconds)], rig.store.clone()).start();
        let survivor = start(600);
        sleep(secs(10)).await;
        let canary = start(700);
        sleep(secs(10)).await;
        canary.kill().await;
        rig.until(secs(instant - 10)).await;
        survivor.kill().await;
        rig.until(secs(instant + 10)).await;
        let _restarted = start(600);
        run_ready_work().await;
        let all = (600..=instant as i64).step_by(600);
        assert_eq!(rig.fires("job").await, Vec::from_iter(all));
    }
}

#[tokio::test(start_paused = true)]
async fn a_scheduler_that_was_cut_off_while_another_cron_fired_does_not_make_that_time_up() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.save(every(10)).await;
    let (witness, _cut_off) = (rig.scheduler().start(), flaky.scheduler().start());
    sleep(secs(11)).await;
    flaky.everywhere(Fault::Fail);
    rig.save(every(25)).await;
    rig.until(secs(26)).await;
    witness.stop().await;
    rig.until(secs(62)).await;
    rig.save(every(10)).await;
    flaky.clear();
    rig.until(secs(75)).await;
    assert_eq!(rig.fires("job").await, [10, 25, 70]);
}

#[tokio::test(start_paused = true)]
async fn a_scheduler_that_was_cut_off_through_a_pause_does_not_make_it_up() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    let flaky = rig.flaky();
    rig.save(every(10)).await;
    let (witness, _cut_off) = (rig.scheduler().start(), flaky.scheduler().start());
    sleep(secs(11)).await;
    flaky.everywhere(Fault::Fail);
    rig.store.pause_schedule("job").await.unwrap();
    run_ready_work().await;
    witness.stop().await;
    rig.until(secs(302)).await;
    rig.store.resume_schedule("job").await.unwrap();
    flaky.clear();
    rig.until(secs(315)).await;
    assert_eq!(rig.fires("job").await, [10, 310]);
    assert_eq!(logs.saying("late instants skipped").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_fire_waits_for_a_store_or_a_source_that_fails_and_happens_once() {
    let calls = [Call::Revision, Call::ReadNamed, Call::Cursors, Call::Fire];
    for call in calls {
        for fault in [Fault::Fail, Fault::Hang, Fault::LoseReply, Fault::Panic] {
            let rig = Rig::new();
            let flaky = rig.flaky();
            rig.save(every(20)).await;
            let scheduler = flaky.scheduler().start();
            sleep(secs(15)).await;
            flaky.always(call, fault);
            sleep(secs(12)).await;
            flaky.clear();
            rig.until(secs(65)).await;
            assert_eq!(rig.fires("job").await, [20, 40, 60], "{call:?}");
            assert!(scheduler.health().is_healthy());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn thousands_of_schedules_fire_together_in_a_few_calls() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    let list = Vec::from_iter((0..2500).map(|n| Schedule::new(format!("job-{n}"), "@every 10s")));
    let _scheduler = DynamicScheduler::new(list, flaky.clone()).start();
    sleep(secs(9)).await;
    flaky.take_calls();
    sleep(secs(2)).await;
    assert_eq!(
        (rig.count(Status::Pending).await, flaky.calls(Call::Fire)),
        (2500, 3)
    );
}

#[tokio::test(start_paused = true)]
async fn an_idle_scheduler_only_asks_for_the_revision_and_now_and_then_the_time() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.save(every(3600)).await;
    let _scheduler = flaky.scheduler().start();
    run_ready_work().await;
    flaky.take_calls();
    sleep(MINUTE).await;
    assert_eq!(
        flaky.take_calls(),
        [(Call::Cursors, 6), (Call::Revision, 60)]
    );
}

#[tokio::test(start_paused = true)]
async fn a_scheduler_stops_at_once_even_while_its_store_hangs() {
    let flaky = Rig::new().flaky();
    flaky.everywhere(Fault::Hang);
    let scheduler = flaky.scheduler().start();
    sleep(secs(1)).await;
    assert_eq!(scheduler.stop().await, Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_poll_that_ends_after_a_sleep_through_a_pause_does_not_make_it_up() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.save(every(10)).await;
    let (witness, _sleeper) = (rig.scheduler().start(), flaky.scheduler().start());
    sleep(secs(11)).await;
    flaky.everywhere(Fault::Fail);
    rig.store.pause_schedule("job").await.unwrap();
    run_ready_work().await;
    witness.stop().await;
    // By the sleeper's own clock, its next poll still comes before the instant at 20 s.
    rig.step_clock(290);
    rig.store.resume_schedule("job").await.unwrap();
    flaky.clear();
    rig.until(secs(25)).await;
    let fires = rig.fires("job").await;
    assert!(fires.iter().all(|at| !(11..=301).contains(at)), "{fires:?}");
    rig.until(secs(35)).await;
    assert_eq!(rig.fires("job").await.last(), Some(&320));
}
