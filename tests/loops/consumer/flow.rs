//! Limits, serial keys, cancellation, checkpoints, output, middleware and metadata.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_cluster_limit_is_reached_and_never_passed_and_waiting_does_not_spin() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.store
        .set_limits("job", KindLimits::new().concurrency(3))
        .await
        .unwrap();
    rig.add_many(30, task("job")).await;
    let start = |_| {
        flaky
            .consumer()
            .handler(rig.slow("job", secs(2)))
            .concurrency(2)
            .start()
    };
    let _consumers = [0; 3].map(start);
    sleep(ms(20_001)).await;
    assert_eq!(
        (rig.peak("job"), rig.count(Status::Succeeded).await),
        (3, 30)
    );
    assert_within(flaky.calls(Call::Claim), 30, 150);
}

#[tokio::test(start_paused = true)]
async fn a_crashed_consumer_leaks_no_slot_of_a_cluster_limit() {
    let rig = Rig::new();
    rig.store
        .set_limits("job", KindLimits::new().concurrency(1))
        .await
        .unwrap();
    rig.add_many(3, task("job")).await;
    let first = rig.consumer().handler(rig.stuck("job")).start();
    run_ready_work().await;
    first.kill().await;
    let counts = rig
        .consumer()
        .handler(rig.quick("job"))
        .run_until_idle()
        .await;
    assert_eq!(counts.unwrap().succeeded, 3);
    assert_within(rig.starts()[1], secs(30), secs(33));
}

#[tokio::test(start_paused = true)]
async fn a_rate_holds_across_consumers() {
    for per_second in [2, 50, 500] {
        let rig = Rig::new();
        let flaky = rig.flaky();
        let limits = KindLimits::new().rate(Rate::per_second(per_second));
        rig.store.set_limits("job", limits).await.unwrap();
        rig.add_many(6000, task("job")).await;
        flaky.everywhere(Fault::Delay(ms(2)));
        let _consumers = [0; 2].map(|_| flaky.consumer().handler(rig.quick("job")).start());
        sleep(secs(10)).await;
        let expected = 10 * per_second as usize;
        assert_within(
            rig.runs().len(),
            expected * 98 / 100,
            expected * 102 / 100 + 1,
        );
        assert_within(flaky.calls(Call::Claim), 20, 1000);
    }
}

#[tokio::test(start_paused = true)]
async fn a_paused_kind_waits_and_starts_as_soon_as_it_is_resumed() {
    let rig = Rig::new();
    rig.store.pause_kind("job").await.unwrap();
    let _consumer = rig.consumer().handler(rig.quick("job")).start();
    rig.add(task("job")).await;
    sleep(ms(10_500)).await;
    rig.store.resume_kind("job").await.unwrap();
    run_ready_work().await;
    assert_eq!(rig.starts(), [ms(10_500)]);
}

#[tokio::test(start_paused = true)]
async fn a_serial_key_keeps_its_order_across_kinds_and_retries_while_other_keys_run() {
    let rig = Rig::new();
    let head = rig
        .add(
            task("bad")
                .serial_key("ada")
                .max_attempts(2)
                .continue_on_failure(),
        )
        .await;
    let second = rig.add(task("job").serial_key("ada")).await;
    let third = rig.add(task("job").serial_key("ada").priority(9)).await;
    let other = rig.add(task("job").serial_key("bob")).await;
    let bad = rig
        .failing("bad")
        .settings(HandlerSettings::new().retry(RetryPolicy::fixed(ms(5500))));
    let consumer = rig.flaky().without_hints().consumer().handler(bad);
    let _consumer = consumer.handler(rig.slow("job", ms(200))).start();
    sleep(secs(10)).await;
    assert_eq!(rig.ids(), [head, other, head, second, third]);
    assert_eq!(rig.starts(), [0, 0, 5500, 5500, 5700].map(ms));
}

#[tokio::test(start_paused = true)]
async fn a_cancel_reaches_its_handler_at_once_or_with_the_next_renewal() {
    for (hints, heard) in [(true, secs(1)), (false, secs(10))] {
        let rig = Rig::new();
        let ids = rig.add_many(2, task("job")).await;
        let flaky = if hints {
            rig.flaky()
        } else {
            rig.flaky().without_hints()
        };
        let _consumer = flaky.consumer().handler(rig.until_cancelled("job")).start();
        sleep(secs(1)).await;
        rig.store.cancel_task(ids[0]).await.unwrap();
        sleep(MINUTE).await;
        assert_eq!(rig.each(|run| run.ended), [Some(heard), None]);
        assert_eq!(rig.runs()[0].cancel_reason, Some(CancelReason::Cancelled));
        assert_eq!(rig.state(ids[0]).await, (Status::Cancelled, 0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_handler_may_finish_within_the_grace_period_and_is_dropped_after_it() {
    let rig = Rig::new();
    let (slow, stuck) = (rig.add(task("slow")).await, rig.add(task("stuck")).await);
    let consumer = rig
        .consumer()
        .handler(rig.slow("slow", secs(5)))
        .handler(rig.stuck("stuck"));
    let _consumer = consumer.start();
    sleep(secs(1)).await;
    rig.store.cancel_tasks(&TaskFilter::new()).await.unwrap();
    sleep(MINUTE).await;
    assert_eq!(rig.find(slow).await.status, Status::Succeeded);
    assert_eq!(rig.find(stuck).await.status, Status::Cancelled);
    assert_eq!(rig.runs_of("stuck")[0].ended, Some(secs(26)));
}

#[tokio::test(start_paused = true)]
async fn a_later_run_resumes_from_the_checkpoint() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let pages = Arc::new(Mutex::new(Vec::new()));
    let start = || {
        let pages = Arc::clone(&pages);
        let handler = rig.handler("job", move |task| {
            let pages = Arc::clone(&pages);
            async move {
                for page in task.checkpoint()?.unwrap_or(0)..6 {
                    sleep(secs(1)).await;
                    pages.lock().push(page);
                    task.save_checkpoint(page + 1).await?;
                }
                Ok(())
            }
        });
        rig.consumer().handler(handler).start()
    };
    let first = start();
    sleep(ms(3500)).await;
    first.kill().await;
    let _second = start();
    sleep(MINUTE).await;
    assert_eq!(*pages.lock(), [0, 1, 2, 3, 4, 5]);
    // The checkpoints after the crash have started its count again.
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_has_ended_cannot_save_a_checkpoint() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let (keep, mut kept) = tokio::sync::mpsc::unbounded_channel();
    let handler = rig.handler("job", move |task| {
        keep.send(task.context().clone()).unwrap();
        async { Err("no luck".into()) }
    });
    rig.consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    let saved = kept.recv().await.unwrap().save_checkpoint(1).await;
    assert!(matches!(saved, Err(Error::Stale)));
    assert_eq!(rig.find(id).await.checkpoint, None);
}

#[tokio::test(start_paused = true)]
async fn only_the_successful_runs_output_is_kept_and_oversized_values_are_refused() {
    let rig = Rig::new();
    let id = rig.add(task("job").max_attempts(2)).await;
    let handler = rig.handler("job", |task| async move {
        let large = "x".repeat(64 << 10);
        assert_says(
            task.set_output(&large).unwrap_err(),
            "output: it is over the limit of 65536",
        );
        assert_says(
            task.save_checkpoint(&large).await.unwrap_err(),
            "checkpoint: it is over",
        );
        task.set_output([task.attempt()])?;
        if task.attempt() == 1 {
            Err("no luck".into())
        } else {
            Ok(())
        }
    });
    let _consumer = rig.consumer().handler(handler).start();
    run_ready_work().await;
    assert_eq!(rig.find(id).await.output, None);
    sleep(secs(2)).await;
    assert_eq!(rig.find(id).await.output.as_deref(), Some("[2]"));
}

struct Tracer(&'static str, Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Middleware for Tracer {
    async fn around(&self, task: &TaskContext, next: Next<'_>) -> Result<(), TaskError> {
        let Self(name, trace) = self;
        let Some(tenant) = task.metadata().get("tenant") else {
            return Err(TaskError::permanent("no tenant"));
        };
        trace.lock().push(format!("{name} enters for {tenant}"));
        let result = next.run().await;
        let error = result.as_ref().map_err(TaskError::to_string);
        trace.lock().push(format!("{name} sees {error:?}"));
        result
    }
}

#[tokio::test(start_paused = true)]
async fn middleware_wraps_a_run_in_the_order_added_and_sees_metadata_and_panics() {
    let rig = Rig::new();
    rig.add(task("job").metadata("tenant", "acme")).await;
    let trace = Arc::default();
    let consumer = rig
        .consumer()
        .middleware(Tracer("outer", Arc::clone(&trace)));
    let consumer = consumer.middleware(Tracer("inner", Arc::clone(&trace)));
    let handler = rig.handler("job", |_| async { panic!("oops") });
    consumer.handler(handler).run_until_idle().await.unwrap();
    let expected = [
        "outer enters for acme",
        "inner enters for acme",
        r#"inner sees Err("panicked: oops")"#,
        r#"outer sees Err("panicked: oops")"#,
    ];
    assert_eq!(*trace.lock(), expected);
}

#[tokio::test(start_paused = true)]
async fn middleware_can_answer_in_place_of_the_handler() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let consumer = rig.consumer().middleware(Tracer("only", Arc::default()));
    consumer
        .handler(rig.quick("job"))
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(
        (rig.ids(), rig.error(id).await),
        (vec![], "no tenant".to_owned())
    );
}
