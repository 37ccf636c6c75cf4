//! One owner at a time, through crashes, freezes and lost connections.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{runtime, sync::Notify, time::advance};

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_task_that_outlasts_ten_leases_runs_once() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let _consumers = [(); 2].map(|()| rig.consumer().handler(rig.slow("job", secs(301))).start());
    sleep(secs(400)).await;
    assert_eq!(rig.ids(), [id]);
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_process_that_restarts_at_once_does_not_keep_its_old_tasks_alive() {
    let rig = Rig::new();
    let ids = rig.add_many(3, task("job")).await;
    let first = rig.consumer().handler(rig.stuck("job")).start();
    run_ready_work().await;
    first.kill().await;
    let _second = rig.consumer().handler(rig.quick("job")).start();
    sleep(MINUTE).await;
    assert_within(rig.starts()[3], secs(30), secs(33));
    for id in ids {
        assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_consumer_that_is_cut_off_drops_its_handler_before_another_starts() {
    for fault in [
        Fault::Fail,
        Fault::Hang,
        Fault::LoseReply,
        Fault::DelayReply(secs(20)),
    ] {
        let rig = Rig::new();
        let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
        let cut_off = flaky.consumer().handler(rig.stuck("job")).start();
        sleep(secs(11)).await;
        flaky.everywhere(fault);
        let _other = rig.consumer().handler(rig.quick("job")).start();
        sleep(2 * MINUTE).await;

        let runs = rig.runs();
        assert_eq!(runs[0].cancel_reason, Some(CancelReason::LeaseLost));
        assert_within(runs[0].ended.unwrap(), secs(30), ms(39_999));
        assert!(runs[1].started >= secs(40));
        assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 1));
        assert_eq!(cut_off.counts().lost, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn the_lease_is_timed_from_when_its_renewal_was_sent() {
    let rig = Rig::new();
    let (_, flaky) = (rig.add(task("job")).await, rig.flaky());
    flaky.always(Call::Renew, Fault::DelayReply(secs(7)));
    let _consumer = flaky.consumer().handler(rig.stuck("job")).start();
    sleep(secs(18)).await;
    flaky.always(Call::Renew, Fault::Fail);
    sleep(MINUTE).await;
    assert_within(rig.runs()[0].ended.unwrap(), secs(30), ms(39_999));
}

#[tokio::test(start_paused = true)]
async fn a_renewal_that_hangs_leaves_time_for_another() {
    let rig = Rig::new();
    let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
    flaky.times(2, Call::Renew, Fault::Hang);
    let consumer = flaky.consumer().handler(rig.slow("job", MINUTE));
    consumer.run_until_idle().await.unwrap();
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_consumer_is_not_idle_while_its_recovery_may_make_a_task_due() {
    let rig = Rig::new();
    let (lost, flaky) = (rig.add(task("lost")).await, rig.flaky());
    let crashed = rig.consumer().handler(rig.stuck("lost")).start();
    run_ready_work().await;
    crashed.kill().await;
    sleep(secs(28)).await;

    // The lease expires at 30 s, a recovery lasts from 31 s to 35 s, and this task ends at 32 s.
    rig.add(task("job")).await;
    let consumer = flaky.consumer().handler(rig.slow("job", secs(4)));
    let running = tokio::spawn(consumer.handler(rig.quick("lost")).run_until_idle());
    sleep(secs(1)).await;
    flaky.times(1, Call::Recover, Fault::Delay(secs(4)));
    assert_eq!(running.await.unwrap().unwrap().succeeded, 2);
    assert_eq!(rig.state(lost).await, (Status::Succeeded, 1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_lease_that_the_store_calls_lost_stops_its_handlers_and_is_replaced() {
    // With a slot free, the next poll finds out. Without one, the next renewal does.
    for (concurrency, noticed) in [(2, secs(1)), (1, secs(10))] {
        let rig = Rig::new();
        let id = rig.add(task("job")).await;
        let consumer = rig.consumer().handler(rig.slow("job", secs(20)));
        let _consumer = consumer.concurrency(concurrency).start();
        run_ready_work().await;
        rig.step_clock(3600);
        sleep(MINUTE).await;
        assert_eq!(rig.runs()[0].ended, Some(noticed));
        assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 1));
    }
}

/// Each consumer has a runtime of its own, and is frozen while that is not driven.
#[test]
fn a_frozen_consumer_changes_nothing_when_it_wakes() {
    let paused = || {
        runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
    };
    let (frozen, awake) = (paused().unwrap(), paused().unwrap());
    let now = Arc::new(Mutex::new(time("2030-01-01T00:00:00Z")));
    let clock = Arc::clone(&now);
    let store = MemoryStore::new().clock(move || *clock.lock());
    let flaky = Flaky {
        store: store.clone(),
        wire: Arc::default(),
    };

    // Two results are on their way to the store, and one handler is about to go on.
    let sleeper = frozen.block_on(async {
        let tasks = ["succeed", "fail", "go on"].map(|wish| NewTask::new("job", wish));
        store.enqueue_all(tasks).await.unwrap();
        flaky.always(Call::Settle, Fault::Delay(secs(1)));
        let handler = handler_fn("job", |task: Task<String>| async move {
            match task.payload().as_str() {
                "succeed" => return Ok(()),
                "fail" => return Err(TaskError::permanent("stale")),
                _ => sleep(secs(1)).await,
            }
            panic!("polled after its lease ran out")
        });
        let consumer = flaky.consumer().handler(handler).start();
        run_ready_work().await;
        consumer
    });

    *now.lock() += MINUTE;
    let heir = awake.block_on(async {
        let heir = Consumer::new(store.clone())
            .handler(Journal::new().slow("job", secs(5)))
            .start();
        run_ready_work().await;
        heir
    });
    let everything = ListRequest::new(TaskFilter::new());
    let read = || awake.block_on(store.list_tasks(&everything)).unwrap().items;
    let before = read();
    assert_eq!(heir.running(), 3);

    frozen.block_on(async {
        advance(MINUTE).await;
        sleep(secs(15)).await;
    });
    assert_eq!(read(), before);
    assert_eq!((sleeper.counts().lost, sleeper.counts().total()), (3, 3));

    awake.block_on(async { sleep(secs(6)).await });
    assert!(
        read()
            .iter()
            .all(|task| (task.status, task.attempts) == (Status::Succeeded, 1))
    );
}

#[tokio::test(start_paused = true)]
async fn after_a_freeze_a_handler_is_not_polled_again_and_queued_tasks_are_not_lost_runs() {
    let rig = Rig::new();
    rig.add_many(200, NewTask::new("job", 0)).await;
    rig.add_many(200, NewTask::new("job", 500)).await;
    let woken = Arc::new(Mutex::new(0));
    let count = Arc::clone(&woken);
    let handler = handler_fn("job", move |task: Task<u64>| {
        let count = Arc::clone(&count);
        async move {
            if *task.payload() > 0 {
                sleep(ms(*task.payload())).await;
                *count.lock() += 1;
            }
            Ok(())
        }
    });
    let consumer = rig.consumer().handler(handler).concurrency(2).start();
    run_ready_work().await;
    assert!(consumer.queued() > 10);
    advance(MINUTE).await;
    run_ready_work().await;
    assert_eq!((*woken.lock(), consumer.counts().lost), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn a_late_renewal_does_not_keep_the_lease_of_a_handler_that_was_dropped() {
    let rig = Rig::new();
    let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
    flaky.times(1, Call::Renew, Fault::DelayReply(secs(1)));
    let consumer = flaky.consumer().handler(rig.slow("job", ms(10_500)));
    let _consumer = consumer.lease(Duration::from_micros(30_000_200)).start();
    sleep(ms(10_100)).await;
    // It wakes with the reply at hand, past its deadline but short of the next whole millisecond,
    // so that the handler's poll notices the deadline and the lease's timer does not.
    advance(Duration::from_micros(16_900_500)).await;
    sleep(MINUTE).await;
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_consumer_holds_one_suspect_at_a_time_over_all_its_claims() {
    let rig = Rig::new();
    let ids = rig.add_many(3, task("job")).await;
    for _ in 0..2 {
        let dying = rig.consumer().handler(Journal::new().stuck("job")).start();
        run_ready_work().await;
        dying.kill().await;
        sleep(secs(31)).await;
    }
    let _consumer = rig.consumer().handler(rig.slow("job", secs(10))).start();
    sleep(MINUTE).await;
    assert_eq!(rig.peak("job"), 1);
    for id in ids {
        assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_kills_its_process_fails_and_its_neighbours_succeed() {
    let rig = Rig::new();
    let poison = rig.add(NewTask::new("job", "poison")).await;
    rig.add_many(100, task("job")).await;
    let mut crashes = 0;
    loop {
        let crash = Arc::new(Notify::new());
        let trigger = Arc::clone(&crash);
        let handler = rig.handler("job", move |task| {
            if task.payload() == "poison" {
                trigger.notify_one();
            }
            async {
                sleep(secs(1)).await;
                Ok(())
            }
        });
        let consumer = rig.consumer().handler(handler).start();
        if tokio::time::timeout(5 * MINUTE, crash.notified())
            .await
            .is_err()
        {
            break;
        }
        consumer.kill().await;
        crashes += 1;
        sleep(secs(31)).await;
    }
    assert_eq!(
        (crashes, rig.state(poison).await),
        (6, (Status::Failed, 0, 6))
    );
    assert_says(rig.error(poison).await, "may crash its process");
    assert_eq!(rig.count(Status::Succeeded).await, 100);
}

#[tokio::test(start_paused = true)]
async fn the_number_of_recoveries_can_be_lowered() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let first = rig.consumer().handler(rig.stuck("job")).start();
    run_ready_work().await;
    first.kill().await;
    let _second = rig
        .consumer()
        .handler(rig.quick("job"))
        .max_recoveries(0)
        .start();
    sleep(MINUTE).await;
    assert_eq!(rig.state(id).await, (Status::Failed, 0, 1));
}

#[tokio::test(start_paused = true)]
async fn many_expired_tasks_do_not_hold_up_a_consumers_first_claim() {
    let rig = Rig::new();
    rig.add_many(10_000, task("job").expires_in(ms(0))).await;
    rig.add(task("job")).await;
    let flaky = rig.flaky();
    flaky.always(Call::Recover, Fault::Delay(secs(2)));
    let consumer = flaky.consumer().handler(rig.quick("job"));
    let _consumer = consumer.start();
    rig.until(secs(7)).await;
    assert_eq!(rig.starts(), [ms(250)]);
    let last_expired = rig.find(TaskId::new(10_000)).await;
    assert_eq!(last_expired.status, Status::Failed);
}
