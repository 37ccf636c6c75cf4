//! Health turns bad when a loop makes no progress, and says where.

use std::{future::pending, pin::pin, sync::mpsc};

use parking_lot::Mutex;
use tokio::time::{advance, timeout};

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_consumer_is_healthy_only_while_it_runs_whether_idle_or_full() {
    let rig = Rig::new();
    let consumer = rig.consumer().handler(rig.stuck("job"));
    let handle = consumer.handle();
    assert_says(handle.health(), "unhealthy; consumer: it has not started");
    assert_eq!(handle.health().last_progress(), None);
    let consumer = consumer.start();
    for tasks in [0, 100] {
        rig.add_many(tasks, task("job")).await;
        sleep(2 * MINUTE).await;
        assert_eq!(handle.health().to_string(), "healthy");
        assert!(handle.health().last_progress().unwrap() <= secs(3));
    }
    consumer.stop().await;
    assert_says(handle.health(), "unhealthy; consumer: it has stopped");
}

#[tokio::test(start_paused = true)]
async fn a_failing_call_is_named_with_its_error_until_it_works_again() {
    let calls = [
        (Call::Open, "lease: cannot open a lease"),
        (Call::Renew, "lease: cannot renew the lease"),
        (Call::Claim, "claim: cannot claim tasks"),
        (Call::Settle, "settle: cannot settle tasks"),
        (Call::Recover, "recover: cannot recover tasks"),
        (Call::Prune, "prune: cannot prune tasks"),
    ];
    for (call, problem) in calls {
        let rig = Rig::new();
        let (_, flaky) = (rig.add(task("job")).await, rig.flaky());
        flaky.always(call, Fault::Fail);
        let consumer = flaky.consumer().handler(rig.quick("job")).start();
        sleep(secs(12)).await;
        assert_eq!(consumer.health().problems().len(), 1);
        assert_says(
            consumer.health(),
            &format!("unhealthy; {problem}: connection reset (for "),
        );
        flaky.clear();
        sleep(secs(4)).await;
        assert_eq!(consumer.health().to_string(), "healthy");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_hangs_shows_after_five_seconds_and_times_out() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    flaky.times(1, Call::Claim, Fault::Hang);
    let consumer = flaky.consumer().handler(rig.quick("job")).start();
    sleep(secs(4)).await;
    assert!(consumer.health().is_healthy());
    sleep(secs(2)).await;
    assert_says(
        consumer.health(),
        "claim: it has been trying to claim tasks for 6s",
    );
    sleep(secs(25)).await;
    assert!(consumer.health().is_healthy());
}

#[tokio::test(start_paused = true)]
async fn a_failed_claim_is_not_held_against_a_consumer_that_has_since_filled_up() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.add_many(100, NewTask::new("job", false)).await;
    rig.add_many(1, NewTask::new("job", true)).await;
    let handler = handler_fn("job", |task: Task<bool>| async move {
        sleep(if *task.payload() { 5 * MINUTE } else { ms(1) }).await;
        Ok(())
    });
    let consumer = flaky.consumer().handler(handler).concurrency(1).start();
    while rig.count(Status::Pending).await > 0 {
        run_ready_work().await;
    }
    flaky.always(Call::Claim, Fault::Fail);
    rig.add(NewTask::new("job", false)).await;
    flaky.take_calls();
    sleep(secs(10)).await;
    assert!(flaky.calls(Call::Claim) > 0);
    flaky.clear();
    sleep(secs(10)).await;
    assert_eq!(consumer.health().to_string(), "healthy");
}

#[tokio::test(start_paused = true)]
async fn a_loop_that_nothing_polls_is_reported() {
    let rig = Rig::new();
    let consumer = rig.consumer().handler(rig.quick("job"));
    let handle = consumer.handle();
    let mut run = pin!(consumer.run(pending::<()>()));
    timeout(ms(1500), &mut run).await.unwrap_err();
    sleep(ms(10_500)).await;
    assert_says(handle.health(), "claim: it should have woken 10s ago");
    timeout(secs(1), &mut run).await.unwrap_err();
    assert!(handle.health().is_healthy());
}

#[tokio::test(start_paused = true)]
async fn a_lost_lease_is_a_warning_for_five_minutes() {
    let rig = Rig::new();
    let consumer = rig.consumer().handler(rig.quick("job")).start();
    run_ready_work().await;
    advance(MINUTE).await;
    sleep(secs(1)).await;
    assert!(consumer.health().is_healthy());
    assert_says(
        &consumer.health().warnings()[0],
        "lease: it was lost 1s ago",
    );
    sleep(5 * MINUTE).await;
    assert_eq!(consumer.health().warnings(), []);
}

/// The consumer's only thread is blocked, so another one moves the clock and asks.
#[test]
fn a_handler_that_blocks_its_thread_is_named() {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_time().start_paused(true).build().unwrap();
    let ((entered, has_entered), (unblock, unblocked)) = (mpsc::channel(), mpsc::channel::<()>());
    let unblocked = Mutex::new(unblocked);
    let handler = handler_fn("job", move |_: Task<()>| {
        entered.send(()).unwrap();
        unblocked.lock().recv().unwrap();
        async { Ok(()) }
    });
    let store = MemoryStore::new();
    runtime.block_on(store.enqueue(task("job"))).unwrap();
    let settings = HandlerSettings::new().timeout(secs(2));
    let consumer = Consumer::new(store).handler(handler.settings(settings));
    let handle = consumer.handle();

    let health = std::thread::scope(|scope| {
        scope.spawn(|| runtime.block_on(consumer.run_until_idle()).unwrap());
        has_entered.recv().unwrap();
        let _context = runtime.enter();
        // The first poll moves the clock.
        futures::FutureExt::now_or_never(advance(secs(10)));
        let health = handle.health();
        unblock.send(()).unwrap();
        health
    });
    assert_says(
        health,
        r#"task 1: its "job" handler blocks a thread, and is 8s overdue"#,
    );
}
