//! Batches that size themselves, bounded memory, and waking on time.

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_lone_task_starts_and_is_settled_without_waiting_for_a_timer() {
    let rig = Rig::new();
    let _consumer = rig.consumer().handler(rig.quick("job")).start();
    sleep(ms(1234)).await;
    let id = rig.add(task("job")).await;
    run_ready_work().await;
    assert_eq!(rig.find(id).await.finished_at, Some(rig.start + ms(1234)));
}

#[tokio::test(start_paused = true)]
async fn without_wake_ups_a_task_waits_for_the_next_poll_and_a_delayed_one_starts_on_time() {
    let rig = Rig::new();
    let _consumer = rig
        .flaky()
        .without_hints()
        .consumer()
        .handler(rig.quick("job"))
        .start();
    sleep(ms(1234)).await;
    rig.add(task("job")).await;
    rig.add(task("job").delay(ms(5100))).await;
    sleep(secs(10)).await;
    assert_eq!(rig.starts(), [2000, 6334].map(ms));
}

#[tokio::test(start_paused = true)]
async fn a_task_that_arrives_during_an_empty_claim_does_not_wait_for_the_poll() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    flaky.always(Call::Claim, Fault::DelayReply(ms(100)));
    let _consumer = flaky
        .consumer()
        .handler(rig.quick("job"))
        .poll_interval(HOUR)
        .start();
    sleep(ms(50)).await;
    rig.add(task("job")).await;
    sleep(secs(1)).await;
    assert_eq!(rig.starts(), [ms(200)]);
}

#[tokio::test(start_paused = true)]
async fn fast_tasks_travel_in_large_batches_over_a_slow_connection() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.add_many(20_000, task("job")).await;
    flaky.everywhere(Fault::Delay(ms(5)));
    let counts = flaky
        .consumer()
        .handler(rig.quick("job"))
        .run_until_idle()
        .await;
    assert_eq!(counts.unwrap().succeeded, 20_000);
    assert_within(flaky.calls(Call::Claim), 5, 40);
    assert_within(flaky.calls(Call::Settle), 5, 40);
}

#[tokio::test(start_paused = true)]
async fn slots_stay_busy_while_the_next_claim_is_on_its_way() {
    for delay in [ms(10), ms(80)] {
        let rig = Rig::new();
        let flaky = rig.flaky();
        rig.add_many(10_000, task("job")).await;
        flaky.everywhere(Fault::Delay(delay));
        let _consumer = flaky
            .consumer()
            .handler(rig.slow("job", ms(10)))
            .concurrency(8)
            .start();
        sleep(delay * 100 + ms(5)).await;
        let warm = rig.runs().len();
        sleep(secs(1)).await;
        assert_within(rig.runs().len() - warm, 760, 800);
    }
}

#[tokio::test(start_paused = true)]
async fn slow_tasks_are_never_fetched_ahead() {
    let rig = Rig::new();
    rig.add_many(100, task("job")).await;
    let _consumer = rig
        .consumer()
        .handler(rig.slow("job", ms(300)))
        .concurrency(4)
        .start();
    for _ in 0..50 {
        sleep(ms(101)).await;
        assert_eq!(rig.count(Status::Processing).await, 4);
    }
}

#[tokio::test(start_paused = true)]
async fn when_fast_tasks_turn_slow_the_fetched_ones_are_handed_back_within_a_second() {
    let rig = Rig::new();
    rig.add_many(500, NewTask::new("job", false)).await;
    rig.add_many(500, NewTask::new("job", true)).await;
    let handler = handler_fn("job", |task: Task<bool>| async move {
        sleep(if *task.payload() { MINUTE } else { ms(1) }).await;
        Ok(())
    });
    let consumer = rig.consumer().handler(handler).concurrency(4).start();
    sleep(ms(200)).await;
    assert!(consumer.queued() > 10);
    sleep(secs(1)).await;
    assert_eq!(
        (consumer.queued(), rig.count(Status::Processing).await),
        (0, 4)
    );
    let left = rig.list(TaskFilter::new().status(Status::Pending)).await;
    assert!(left.iter().all(|task| task.attempts == 0));
}

#[tokio::test(start_paused = true)]
async fn a_consumer_holds_a_bounded_number_of_tasks_when_write_backs_hang() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.add_many(30_000, task("job")).await;
    flaky.always(Call::Settle, Fault::Hang);
    let _consumer = flaky.consumer().handler(rig.quick("job")).start();
    sleep(secs(20)).await;
    assert_within(flaky.claim_sizes().iter().sum(), 64, 300);
}

#[tokio::test(start_paused = true)]
async fn large_payloads_are_fetched_ahead_by_their_bytes() {
    let rig = Rig::new();
    rig.add_many(500, task("job")).await;
    let large = NewTask::from_json("job", &format!("{:?}", "x".repeat(1_000_000)));
    rig.add_many(40, large).await;
    let handler = handler_fn("job", |task: Task<Option<String>>| async move {
        sleep(if task.payload().is_some() {
            MINUTE
        } else {
            ms(1)
        })
        .await;
        Ok(())
    });
    let consumer = rig.consumer().handler(handler).concurrency(2).start();
    sleep(ms(500)).await;
    assert_eq!(consumer.running(), 2);
    assert_within(consumer.queued(), 1, 9);
}

#[tokio::test(start_paused = true)]
async fn a_slow_store_holds_the_consumer_back_so_that_a_stop_reruns_nothing() {
    for per_result in [ms(2), ms(20)] {
        let rig = Rig::new();
        let flaky = rig.flaky();
        rig.add_many(20_000, task("job")).await;
        flaky.time_per_task(Call::Settle, per_result);
        let consumer = flaky.consumer().handler(rig.quick("job"));
        let consumer = consumer.grace(Duration::ZERO).start();
        sleep(secs(10)).await;
        let written = consumer.counts().succeeded as u32;
        assert_within(per_result * written, secs(9), secs(10));
        assert_within(consumer.stop().await, ms(1), ms(2000));
        assert_eq!(rig.count(Status::Processing).await, 0);
        assert_eq!(rig.count(Status::Succeeded).await, rig.runs().len());
    }
}

#[tokio::test(start_paused = true)]
async fn slow_round_trips_do_not_keep_the_batches_small() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.add_many(20_000, task("job")).await;
    flaky.always(Call::Settle, Fault::Delay(ms(1200)));
    let consumer = flaky.consumer().handler(rig.quick("job"));
    assert_eq!(consumer.run_until_idle().await.unwrap().succeeded, 20_000);
    assert_within(flaky.calls(Call::Settle), 5, 25);
}

#[tokio::test(start_paused = true)]
async fn a_batch_of_results_that_times_out_is_halved() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.add_many(400, task("job")).await;
    let consumer = flaky.consumer().handler(rig.slow("job", secs(1)));
    let consumer = consumer.concurrency(200).start();
    sleep(ms(1500)).await;
    flaky.time_per_task(Call::Settle, secs(1));
    sleep(6 * MINUTE).await;
    assert_eq!((consumer.counts().succeeded, rig.runs().len()), (400, 400));
}

#[tokio::test(start_paused = true)]
async fn a_batch_of_recoveries_or_deletions_that_times_out_is_halved() {
    let rig = Rig::new();
    rig.add_many(600, task("job")).await;
    let crashing = rig.consumer().handler(rig.stuck("job"));
    let crashing = crashing.concurrency(600).start();
    run_ready_work().await;
    crashing.kill().await;

    let flaky = rig.flaky();
    flaky.time_per_task(Call::Recover, ms(70));
    flaky.time_per_task(Call::Prune, ms(70));
    let consumer = flaky.consumer().handler(rig.quick("job"));
    let consumer = consumer
        .retention(Retention::default().finished(secs(1)))
        .start();
    sleep(6 * MINUTE).await;
    assert_eq!(consumer.counts().succeeded, 600);
    assert_eq!(rig.list(TaskFilter::new()).await.len(), 0);
}
