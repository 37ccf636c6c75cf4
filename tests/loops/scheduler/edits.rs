//! Edits to schedules, at any moment and by any route.

use crate::rig::*;

/// A scheduler that learns of an edit only when it reads the schedule for a fire.
fn unaware(flaky: &Flaky) -> Running<SchedulerHandle> {
    let scheduler = flaky.clone().without_hints().scheduler();
    scheduler.poll_interval(DAY).start()
}

#[tokio::test(start_paused = true)]
async fn a_fire_enqueues_the_schedules_task_at_its_instant() {
    let rig = Rig::new();
    rig.save(every(10).kind("mail").payload("Ada").max_attempts(2))
        .await;
    let first = rig.start + secs(10);
    let handler = rig.handler("mail", move |task| async move {
        assert_eq!(
            (task.schedule(), task.scheduled_for()),
            (Some("job"), Some(first))
        );
        assert_eq!(
            (task.payload().as_str(), task.max_attempts()),
            (Some("Ada"), 2)
        );
        Ok(())
    });
    let (_scheduler, consumer) = (
        rig.scheduler().start(),
        rig.consumer().handler(handler).start(),
    );
    sleep(secs(15)).await;
    assert_eq!(
        (rig.starts(), consumer.counts().succeeded),
        (vec![secs(10)], 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_list_in_code_is_a_source_and_needs_no_kind_or_payload() {
    let rig = Rig::new();
    let list = [Schedule::new("report", "*/10 * * * * *")];
    let _scheduler = DynamicScheduler::new(list, rig.store.clone()).start();
    let handler = handler_fn("report", |_: Task<()>| async { Ok(()) });
    let consumer = rig.consumer().handler(handler).start();
    sleep(secs(35)).await;
    assert_eq!(
        (rig.fires("report").await, consumer.counts().succeeded),
        (vec![10, 20, 30], 3)
    );
}

#[tokio::test(start_paused = true)]
async fn a_schedule_is_read_again_for_each_fire_and_never_fires_on_its_old_terms() {
    let edits = [
        (Some(every(10).enabled(false)), vec![10]),
        (None, vec![10]),
        (Some(every(6)), vec![10, 24, 30]),
    ];
    for (edited, fires) in edits {
        let rig = Rig::new();
        rig.save(every(10)).await;
        let _scheduler = unaware(&rig.flaky());
        sleep(ms(19_999)).await;
        rig.store
            .swap_schedule("job", Some(&every(10)), edited.as_ref())
            .await
            .unwrap();
        sleep(secs(12)).await;
        assert_eq!(rig.fires("job").await, fires);
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_of_anything_but_the_timing_moves_nothing_and_applies_to_the_next_fire() {
    let rig = Rig::new();
    let nightly = Schedule::new("job", "*/10 * * * * TUE").overlap(Overlap::Allow);
    rig.save(nightly.clone()).await;
    let _scheduler = unaware(&rig.flaky());
    sleep(ms(19_999)).await;
    rig.save(
        nightly
            .cron(" */10  * * * * tue\n")
            .description("new")
            .payload(7),
    )
    .await;
    sleep(secs(2)).await;
    assert_eq!(rig.fires("job").await, [10, 20]);
    assert_eq!(rig.find(TaskId::new(2)).await.payload, "7");
}

#[tokio::test(start_paused = true)]
async fn an_edit_during_a_fire_stays_and_causes_no_extra_fire() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.save(every(10)).await;
    let _scheduler = flaky.scheduler().start();
    sleep(secs(9)).await;
    flaky.times(1, Call::Fire, Fault::Delay(ms(500)));
    sleep(ms(1200)).await;
    rig.save(every(5)).await;
    rig.until(secs(21)).await;
    assert_eq!(rig.fires("job").await, [10, 15, 20]);
    assert_eq!(rig.store.schedule("job").await.unwrap(), every(5));
}

#[tokio::test(start_paused = true)]
async fn new_terms_that_a_slow_read_brings_do_not_count_from_before_the_edit() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.save(every(10)).await;
    let _scheduler = unaware(&flaky);
    sleep(secs(9)).await;
    flaky.times(1, Call::ReadNamed, Fault::Delay(ms(20_500)));
    rig.until(secs(30)).await;
    rig.save(every(1)).await;
    rig.until(ms(32_500)).await;
    assert_eq!(rig.fires("job").await, [31, 32]);
}

#[tokio::test(start_paused = true)]
async fn an_instant_in_a_pause_does_not_fire_when_a_read_stalls_until_the_resume() {
    for (stall, resume, fires) in [
        (ms(200), ms(10_100), &[20, 30, 40][..]),
        (ms(20_500), secs(25), &[30, 40]),
    ] {
        for (call, fault) in [
            (Call::Cursors, Fault::DelayReply(stall)),
            (Call::ReadNamed, Fault::Delay(stall)),
        ] {
            let rig = Rig::new();
            let flaky = rig.flaky();
            rig.save(every(10)).await;
            let _scheduler = unaware(&flaky);
            sleep(secs(9)).await;
            rig.store.pause_schedule("job").await.unwrap();
            flaky.times(1, call, fault);
            rig.until(resume).await;
            rig.store.resume_schedule("job").await.unwrap();
            rig.until(secs(41)).await;
            assert_eq!(rig.fires("job").await, fires);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_source_that_is_always_slow_loses_no_instant() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.save(every(10)).await;
    flaky.always(Call::ReadNamed, Fault::Delay(secs(6)));
    let _scheduler = flaky.scheduler().start();
    rig.until(secs(608)).await;
    let instants = Vec::from_iter((10..=600).step_by(10));
    assert_eq!(rig.fires("job").await, instants);
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_nobody_announces_applies_within_a_second() {
    let (rig, table) = (Rig::new(), Table::default());
    let named = |name| Schedule::new(name, "@every 2s").overlap(Overlap::Allow);
    table.set([
        named("nightly").cron("0 2 * * *"),
        named("paused").enabled(false),
    ]);
    let _scheduler = DynamicScheduler::new(table.clone(), rig.store.clone()).start();
    sleep(ms(10_500)).await;
    table.set(["nightly", "paused", "new"].map(named));
    sleep(secs(4)).await;
    for name in ["nightly", "paused", "new"] {
        assert_eq!(rig.fires(name).await, [12, 14], "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_the_source_announces_does_not_wait_for_a_poll() {
    let rig = Rig::new();
    let _scheduler = rig.scheduler().poll_interval(DAY).start();
    sleep(ms(1900)).await;
    rig.save(every(2)).await;
    sleep(secs(1)).await;
    assert_eq!(rig.fires("job").await, [2]);
}

#[tokio::test(start_paused = true)]
async fn refresh_applies_edits_at_once_and_answers_with_each_next_fire_or_error() {
    let (rig, table) = (Rig::new(), Table::default());
    let scheduler = DynamicScheduler::new(table.clone(), rig.store.clone());
    let scheduler = scheduler.poll_interval(DAY).start();
    sleep(secs(15)).await;
    let paused = Schedule::new("paused", "@daily").enabled(false);
    table.set([paused, every(10), Schedule::new("bad", "61 * * * *")]);

    let states = scheduler.refresh().await.unwrap();
    let seen = states
        .iter()
        .map(|state| (state.name.as_str(), state.next_fire, state.error.is_some()));
    let next = Some(rig.start + secs(20));
    assert_eq!(
        Vec::from_iter(seen),
        [
            ("bad", None, true),
            ("job", next, false),
            ("paused", None, false)
        ]
    );
    sleep(secs(6)).await;
    assert_eq!(rig.fires("job").await, [20]);
}

#[tokio::test(start_paused = true)]
async fn a_resume_or_a_return_counts_from_now_under_every_misfire_policy() {
    for misfire in Misfire::ALL {
        for absence in [
            vec![every(60).enabled(false)],
            vec![],
            vec![every(60).cron("nonsense")],
        ] {
            let (rig, table) = (Rig::new(), Table::default());
            table.set([every(60).misfire(misfire)]);
            let _scheduler = DynamicScheduler::new(table.clone(), rig.store.clone()).start();
            sleep(secs(70)).await;
            table.set(absence);
            rig.until(secs(305)).await;
            table.set([every(60).misfire(misfire)]);
            rig.until(secs(365)).await;
            assert_eq!(rig.fires("job").await, [60, 360]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn pausing_or_deleting_a_schedule_leaves_its_tasks_to_run() {
    let rig = Rig::new();
    rig.save(every(10)).await;
    let _scheduler = rig.scheduler().start();
    sleep(secs(25)).await;
    rig.store.pause_schedule("job").await.unwrap();
    sleep(secs(10)).await;
    rig.store.delete_schedule("job").await.unwrap();
    sleep(secs(10)).await;
    let counts = rig
        .consumer()
        .handler(rig.quick("job"))
        .run_until_idle()
        .await;
    assert_eq!(counts.unwrap().succeeded, 2);
}

#[tokio::test(start_paused = true)]
async fn a_redeploy_leaves_an_operators_edit_alone() {
    let rig = Rig::new();
    assert!(rig.store.declare(every(10)).await.unwrap());
    rig.save(every(15)).await;
    assert!(!rig.store.declare(every(10)).await.unwrap());
    let _scheduler = rig.scheduler().start();
    sleep(secs(31)).await;
    assert_eq!(rig.fires("job").await, [15, 30]);
}

#[tokio::test(start_paused = true)]
async fn run_now_works_on_a_paused_schedule_and_leaves_the_rhythm_alone() {
    let rig = Rig::new();
    rig.save(every(10)).await;
    let _scheduler = rig.scheduler().start();
    sleep(secs(13)).await;
    let fired = rig.store.fire_now(&every(10).enabled(false)).await.unwrap();
    assert!(matches!(fired, Fired::Enqueued(_)));
    sleep(secs(10)).await;
    assert_eq!(rig.fires("job").await, [10, 13, 20]);
}
