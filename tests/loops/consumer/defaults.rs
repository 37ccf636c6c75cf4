//! The values that apply when nothing is set.

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn thirty_two_tasks_run_at_once() {
    let rig = Rig::new();
    rig.add_many(100, task("job")).await;
    let consumer = rig.consumer().handler(rig.slow("job", secs(1)));
    consumer.run_until_idle().await.unwrap();
    assert_eq!(rig.peak("job"), 32);
}

#[tokio::test(start_paused = true)]
async fn twenty_attempts_back_off_from_a_second_to_an_hour_with_jitter() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let consumer = rig.consumer().handler(rig.failing("job"));
    let _consumer = consumer.poll_interval(HOUR).lease(HOUR).start();
    sleep(DAY).await;
    assert_eq!(rig.state(id).await, (Status::Failed, 20, 0));
    let waits = Vec::from_iter(rig.starts().windows(2).map(|pair| pair[1] - pair[0]));
    assert_eq!(waits.len(), 19);
    for (doublings, &wait) in waits.iter().enumerate() {
        let full = secs(1 << doublings).min(HOUR);
        assert_within(wait, full * 3 / 4, full + ms(1));
    }
    assert!(waits[12..].iter().any(|&wait| wait != waits[12]));
}

#[tokio::test(start_paused = true)]
async fn a_run_times_out_after_ten_minutes_and_the_error_says_how_to_change_that() {
    let rig = Rig::new();
    let (id, _) = (rig.add(task("job")).await, rig.add(task("long")).await);
    let long = rig
        .slow("long", 15 * MINUTE)
        .settings(HandlerSettings::new().no_timeout());
    let stuck = rig
        .stuck("job")
        .settings(HandlerSettings::new().max_attempts(1));
    let counts = rig
        .consumer()
        .handler(stuck)
        .handler(long)
        .run_until_idle()
        .await;
    assert_eq!(counts.unwrap().succeeded, 1);
    assert_eq!(rig.runs_of("job")[0].ended, Some(10 * MINUTE));
    assert_says(
        rig.error(id).await,
        "`HandlerSettings::timeout`, or turn it off with `no_timeout`",
    );
}

#[tokio::test(start_paused = true)]
async fn the_lease_lasts_thirty_seconds_and_is_renewed_every_ten() {
    let rig = Rig::new();
    let _consumer = rig.consumer().handler(rig.quick("job")).start();
    sleep(secs(29)).await;
    let lease = &rig.store.consumers().await.unwrap()[0];
    assert_eq!(lease.renewed_at, rig.start + secs(20));
    assert_eq!(lease.expires_at, rig.start + secs(50));
}

#[tokio::test(start_paused = true)]
async fn an_idle_consumer_calls_the_store_only_to_poll_and_for_upkeep() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.add(task("a").delay(DAY)).await;
    let _consumer = flaky
        .consumer()
        .handler(rig.quick("a"))
        .handler(rig.quick("b"))
        .start();
    run_ready_work().await;
    flaky.take_calls();
    sleep(MINUTE).await;
    let expected = [
        (Call::Renew, 6),
        (Call::Claim, 60),
        (Call::Recover, 20),
        (Call::Prune, 1),
    ];
    assert_eq!(flaky.take_calls(), expected);
}

#[tokio::test(start_paused = true)]
async fn finished_tasks_go_after_seven_days_but_keyed_and_failed_ones_stay() {
    let rig = Rig::new();
    let plain = rig.add(task("job")).await;
    rig.add(task("job").key("k")).await;
    rig.add(task("bad").max_attempts(1)).await;
    let consumer = rig
        .consumer()
        .handler(rig.quick("job"))
        .handler(rig.failing("bad"));
    let _consumer = consumer.start();
    run_ready_work().await;
    for (step, left) in [(7 * 86_400 - 100, 3), (100, 2), (3650 * 86_400, 2)] {
        rig.step_clock(step);
        sleep(MINUTE).await;
        assert_eq!(rig.list(TaskFilter::new()).await.len(), left);
    }
    assert!(rig.store.find_task(plain).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn retention_can_be_shortened_and_spares_unfinished_tasks_and_other_kinds() {
    let rig = Rig::new();
    let other = rig.add(task("other")).await;
    rig.consumer()
        .handler(rig.quick("other"))
        .run_until_idle()
        .await
        .unwrap();
    rig.add_many(4500, task("job")).await;
    rig.add(task("job").key("k")).await;
    let waiting = rig.add(task("job").delay(DAY)).await;
    let retention = Retention::default().finished(MINUTE).keyed(MINUTE);
    let _consumer = rig
        .consumer()
        .handler(rig.quick("job"))
        .retention(retention)
        .start();
    sleep(secs(61)).await;
    let left = rig.list(TaskFilter::new()).await;
    assert_eq!(
        Vec::from_iter(left.iter().map(|task| task.id)),
        [other, waiting]
    );
}

#[tokio::test(start_paused = true)]
async fn payloads_are_emptied_though_no_task_is_ever_deleted() {
    let rig = Rig::new();
    let id = rig.add(NewTask::new("job", "Ada").key("k")).await;
    let retention = Retention::default().finished(None).payloads(HOUR);
    let job = handler_fn("job", |_: Task<String>| async { Ok(()) });
    let _consumer = rig.consumer().handler(job).retention(retention).start();
    for (time, payload) in [(HOUR - MINUTE, "\"Ada\""), (HOUR + MINUTE * 2, "null")] {
        rig.until(time).await;
        assert_eq!(rig.store.find_task(id).await.unwrap().payload, payload);
    }
}

#[tokio::test(start_paused = true)]
async fn a_handlers_retention_overrides_the_consumers_for_its_kind() {
    let rig = Rig::new();
    let keeping = |kind, period: Option<Duration>| {
        let retention = Retention::default().finished(period);
        rig.quick(kind)
            .settings(HandlerSettings::new().retention(retention))
    };
    for kind in ["brief", "usual", "kept"] {
        rig.add_many(2100, task(kind)).await;
    }
    let consumer = rig
        .consumer()
        .retention(Retention::default().finished(HOUR));
    let consumer = consumer
        .handler(keeping("brief", Some(secs(5))))
        .handler(keeping("kept", None));
    let _consumer = consumer.handler(rig.quick("usual")).start();
    for (time, kept) in [(secs(11), [0, 2100, 2100]), (HOUR + MINUTE, [0, 0, 2100])] {
        rig.until(time).await;
        for (kind, kept) in ["brief", "usual", "kept"].into_iter().zip(kept) {
            assert_eq!(
                rig.list(TaskFilter::new().kind(kind)).await.len(),
                kept,
                "{kind}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn memory_keeps_ten_thousand_finished_tasks_and_the_keys_of_older_ones() {
    let rig = Rig::new();
    let keyed = rig.add(task("job").key("k")).await;
    rig.add_many(10_100, task("job")).await;
    rig.consumer()
        .handler(rig.quick("job"))
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(
        rig.list(TaskFilter::new().since(rig.start)).await.len(),
        10_000
    );
    let again = rig.store.enqueue(task("job").key("k")).await.unwrap();
    assert_eq!(again, Enqueued::duplicate(keyed, Status::Succeeded));
}

#[tokio::test(start_paused = true)]
async fn one_byte_past_a_limit_is_refused_by_name_before_the_store_is_touched() {
    let sized = |extra: usize| {
        let text = |bytes: usize| "x".repeat(bytes + extra);
        [
            ("kind", 128, task(&text(128))),
            ("key", 512, task("job").key(text(512))),
            ("payload", 1 << 20, NewTask::new("job", text((1 << 20) - 2))),
            ("metadata", 4096, task("job").metadata("n", text(4095))),
        ]
    };
    let flaky = Rig::new().flaky();
    for (field, limit, task) in sized(1) {
        let error = flaky.enqueue(task).await.unwrap_err();
        assert_says(&error, &format!("invalid {field}"));
        assert_says(&error, &format!("the limit is {limit}"));
    }
    assert_eq!(flaky.calls(Call::Insert), 0);
    flaky
        .enqueue_all(sized(0).map(|(.., task)| task))
        .await
        .unwrap();
}
