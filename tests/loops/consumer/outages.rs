//! The loop outlives whatever its store does.

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_write_back_that_fails_or_loses_its_reply_is_retried_and_the_handler_is_not() {
    for fault in [Fault::Fail, Fault::LoseReply, Fault::Hang, Fault::Panic] {
        let rig = Rig::new();
        let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
        flaky.always(Call::Settle, fault);
        let consumer = flaky.consumer().handler(rig.quick("job")).start();
        run_ready_work().await;
        let _other = rig.consumer().handler(rig.quick("job")).start();
        sleep(2 * MINUTE).await;
        flaky.clear();
        sleep(secs(35)).await;
        assert_eq!(rig.ids(), [id]);
        assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
        assert_eq!(
            (consumer.counts().succeeded, consumer.counts().total()),
            (1, 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_whose_reply_is_lost_uses_one_attempt() {
    let rig = Rig::new();
    let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
    flaky.times(3, Call::Settle, Fault::LoseReply);
    let counts = flaky
        .consumer()
        .handler(rig.failing("job"))
        .run_until_idle()
        .await;
    assert_eq!(counts.unwrap().retried, 1);
    assert_eq!(rig.state(id).await, (Status::Pending, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_claim_whose_reply_is_lost_is_handed_back_by_its_token() {
    let rig = Rig::new();
    let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
    flaky.times(1, Call::Claim, Fault::LoseReply);
    let _consumer = flaky.consumer().handler(rig.quick("job")).start();
    sleep(ms(100)).await;
    assert_eq!(rig.ids(), [id]);
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_claim_that_commits_after_it_was_handed_back_is_handed_back_again() {
    let rig = Rig::new();
    let flaky = rig.flaky().without_hints();
    flaky.times(1, Call::Claim, Fault::CommitLate(ms(20_600)));
    let _consumer = flaky.consumer().handler(rig.quick("job")).start();
    sleep(ms(20_500)).await;
    let id = rig.add(task("job")).await;
    sleep(ms(200)).await;
    assert_eq!(rig.find(id).await.status, Status::Processing);
    sleep(secs(4)).await;
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));

    sleep(2 * MINUTE).await;
    flaky.take_calls();
    sleep(MINUTE).await;
    assert_eq!(flaky.calls(Call::Settle), 0);
}

#[tokio::test(start_paused = true)]
async fn work_resumes_unaided_after_an_outage_of_any_kind() {
    for fault in [Fault::Fail, Fault::Hang, Fault::LoseReply, Fault::Panic] {
        let rig = Rig::new();
        let flaky = rig.flaky();
        rig.add_many(200, task("job")).await;
        let consumer = flaky.consumer().handler(rig.slow("job", secs(1))).start();
        sleep(ms(2500)).await;
        flaky.everywhere(fault);
        sleep(2 * MINUTE).await;
        assert!(!consumer.health().is_healthy());
        flaky.clear();
        sleep(MINUTE).await;
        assert!(consumer.health().is_healthy(), "{}", consumer.health());
        assert_eq!(rig.count(Status::Succeeded).await, 200);
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_that_waited_out_its_lease_is_settled_before_its_task_is_recovered() {
    let rig = Rig::new();
    let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
    let _consumer = flaky.consumer().handler(rig.slow("job", secs(1))).start();
    run_ready_work().await;
    flaky.everywhere(Fault::Fail);
    sleep(MINUTE).await;
    flaky.clear();
    // Slower than the next round of recovery.
    flaky.always(Call::Settle, Fault::Delay(secs(5)));
    sleep(MINUTE).await;
    assert_eq!(rig.ids(), [id]);
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_store_that_is_down_at_the_start_is_waited_for_with_backoff() {
    let rig = Rig::new();
    let (id, flaky) = (rig.add(task("job")).await, rig.flaky());
    flaky.everywhere(Fault::Fail);
    let _consumer = flaky.consumer().handler(rig.quick("job")).start();
    sleep(MINUTE).await;
    assert_within(flaky.calls(Call::Open), 30, 50);
    flaky.clear();
    sleep(ms(2100)).await;
    assert_eq!(rig.ids(), [id]);
}

#[tokio::test(start_paused = true)]
async fn nothing_more_is_claimed_while_results_cannot_be_written() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.add_many(1000, task("job")).await;
    flaky.always(Call::Settle, Fault::Fail);
    let _consumer = flaky.consumer().handler(rig.slow("job", secs(1))).start();
    sleep(MINUTE).await;
    assert_within(rig.runs().len(), 32, 64);
}

#[tokio::test(start_paused = true)]
async fn due_tasks_that_stay_locked_are_asked_for_less_and_less_often() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    flaky.report_locked_tasks();
    let _consumer = flaky.consumer().handler(rig.quick("job")).start();
    sleep(ms(100)).await;
    assert_within(flaky.calls(Call::Claim), 2, 5);
    sleep(MINUTE).await;
    assert_within(flaky.calls(Call::Claim), 60, 80);
}

/// Each kind has run quickly and is now at its limit, so a claim asks for it only while it is due.
#[tokio::test(start_paused = true)]
async fn two_busy_kinds_with_locked_tasks_do_not_take_turns_to_claim_without_a_pause() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    flaky.report_locked_tasks();
    flaky.always(Call::Claim, Fault::Delay(ms(1)));
    let mut consumer = flaky.consumer();
    for kind in ["one", "other"] {
        rig.add_many(200, NewTask::new(kind, ms(0))).await;
        rig.add(NewTask::new(kind, HOUR)).await;
        let handler = handler_fn(kind, async |task: Task<Duration>| {
            if !task.payload().is_zero() {
                sleep(*task.payload()).await;
            }
            Ok(())
        });
        consumer = consumer.handler(handler.settings(HandlerSettings::new().concurrency(1)));
    }
    let consumer = consumer.start();
    sleep(ms(100)).await;
    assert_eq!(consumer.counts().succeeded, 400);

    flaky.take_calls();
    sleep(ms(300)).await;
    assert_within(flaky.calls(Call::Claim), 1, 10);
}
