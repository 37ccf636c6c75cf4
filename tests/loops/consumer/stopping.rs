//! Stopping is bounded, and costs no task an attempt.

use std::sync::Arc;

use tokio::runtime::Handle;

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn an_idle_consumer_stops_at_once_and_closes_its_lease() {
    let rig = Rig::new();
    let consumer = rig.consumer().handler(rig.quick("job")).start();
    sleep(ms(1500)).await;
    assert_eq!(consumer.stop().await, Duration::ZERO);
    assert_eq!(rig.store.consumers().await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_consumer_that_was_stopped_before_it_ran_claims_nothing() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    rig.consumer()
        .handler(rig.quick("job"))
        .run(async {})
        .await
        .unwrap();
    assert_eq!(rig.find(id).await.started_at, None);
}

#[tokio::test(start_paused = true)]
async fn under_load_running_tasks_finish_and_fetched_ones_are_handed_back() {
    let rig = Rig::new();
    rig.add_many(5000, task("job")).await;
    let consumer = rig.consumer().handler(rig.slow("job", ms(10))).start();
    sleep(ms(505)).await;
    let started = rig.runs().len();
    assert!(consumer.queued() > 0);
    assert_eq!(consumer.stop().await, ms(5));
    assert_eq!(rig.count(Status::Succeeded).await, started);
    let left = rig.list(TaskFilter::new().status(Status::Pending)).await;
    assert_eq!(left.len(), 5000 - started);
    assert!(left.iter().all(|task| task.attempts + task.recoveries == 0));
}

#[tokio::test(start_paused = true)]
async fn a_stuck_handler_is_dropped_and_released_after_twenty_five_seconds() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let consumer = rig.consumer().handler(rig.stuck("job")).start();
    run_ready_work().await;
    assert_eq!(consumer.stop().await, secs(25));
    assert_eq!(rig.runs()[0].cancel_reason, Some(CancelReason::Shutdown));
    assert_eq!(rig.state(id).await, (Status::Pending, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn the_lease_is_renewed_through_a_long_grace_period() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let consumer = rig
        .consumer()
        .handler(rig.slow("job", 3 * MINUTE))
        .grace(HOUR)
        .start();
    sleep(secs(1)).await;
    let _other = rig.consumer().handler(rig.quick("job")).start();
    assert_eq!(consumer.stop().await, secs(179));
    assert_eq!(rig.ids(), [id]);
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn after_the_signal_a_plain_error_is_a_release_and_a_permanent_one_still_fails() {
    let rig = Rig::new();
    let plain = rig.add(NewTask::new("job", false).max_attempts(1)).await;
    let permanent = rig.add(NewTask::new("job", true)).await;
    let handler = handler_fn("job", |task: Task<bool>| async move {
        task.cancelled().await;
        match task.payload() {
            true => Err(TaskError::permanent("no such account")),
            false => Err("the pool is closed".into()),
        }
    });
    let consumer = rig.consumer().handler(handler).start();
    run_ready_work().await;
    assert_eq!(consumer.stop().await, Duration::ZERO);
    assert_eq!(rig.state(plain).await, (Status::Pending, 0, 0));
    assert_eq!(rig.state(permanent).await, (Status::Failed, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn thirty_restarts_in_the_middle_of_a_task_use_no_attempt() {
    let rig = Rig::new();
    let id = rig.add(task("job").max_attempts(1)).await;
    for _ in 0..30 {
        let consumer = rig.consumer().handler(rig.until_cancelled("job")).start();
        run_ready_work().await;
        consumer.stop().await;
    }
    assert_eq!(rig.each(|run| run.attempt), [1; 30]);
    assert_eq!(rig.state(id).await, (Status::Pending, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn with_the_store_down_a_stop_ends_before_thirty_seconds_and_loses_nothing() {
    for fault in [Fault::Fail, Fault::Hang] {
        let rig = Rig::new();
        let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
        let consumer = flaky.consumer().handler(rig.stuck("job")).start();
        run_ready_work().await;
        flaky.everywhere(fault);
        sleep(secs(1)).await;
        assert_within(consumer.stop().await, secs(25), ms(29_500));
        sleep(secs(30)).await;
        rig.consumer()
            .handler(rig.quick("job"))
            .run_until_idle()
            .await
            .unwrap();
        assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_spends_its_grace_period_on_a_result_that_the_store_is_slow_to_take() {
    let rig = Rig::new();
    let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
    flaky.always(Call::Settle, Fault::Delay(secs(20)));
    let consumer = flaky.consumer().handler(rig.quick("job")).start();
    run_ready_work().await;
    assert_within(consumer.stop().await, secs(19), secs(20));
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_consumer_that_never_reached_its_store_stops_at_once() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    flaky.everywhere(Fault::Hang);
    let consumer = flaky.consumer().handler(rig.quick("job")).start();
    sleep(secs(1)).await;
    assert_eq!(consumer.stop().await, Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_claim_in_flight_at_the_stop_is_handed_back_unstarted() {
    for delay in [ms(500), MINUTE] {
        let rig = Rig::new();
        let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
        flaky.always(Call::Claim, Fault::DelayReply(delay));
        let consumer = flaky.consumer().handler(rig.quick("job")).start();
        run_ready_work().await;
        assert_within(consumer.stop().await, ms(499), secs(1));
        assert_eq!(rig.ids(), []);
        assert_eq!(rig.state(id).await, (Status::Pending, 0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn dropping_run_at_any_point_leaves_no_task_running_and_lets_go_of_the_store() {
    for moment in 0..60 {
        let rig = Rig::new();
        let flaky = rig.flaky();
        rig.add_many(40, task("job")).await;
        flaky.everywhere(Fault::DelayReply(ms(3)));
        let consumer = flaky
            .consumer()
            .handler(rig.slow("job", ms(7)))
            .concurrency(4)
            .start();
        let handle = consumer.clone();
        sleep(ms(moment)).await;
        consumer.kill().await;
        run_ready_work().await;
        assert_eq!(Handle::current().metrics().num_alive_tasks(), 0);
        assert_eq!(Arc::strong_count(&flaky.wire), 1);
        assert_eq!((handle.running(), handle.queued()), (0, 0));
        assert!(rig.runs().iter().all(|run| run.ended.is_some()));

        sleep(secs(31)).await;
        rig.consumer()
            .handler(rig.quick("job"))
            .run_until_idle()
            .await
            .unwrap();
        assert_eq!(rig.count(Status::Succeeded).await, 40);
    }
}
