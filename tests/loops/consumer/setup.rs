//! Ways to set a consumer up: right, wrong and extreme.

use std::{future::pending, sync::Arc};

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_mistake_is_an_error_from_run_before_the_store_is_touched() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    let valid = || flaky.consumer().handler(rig.quick("job"));
    let with = |settings| {
        flaky
            .consumer()
            .handler(rig.quick("job").settings(settings))
    };
    let settings = HandlerSettings::new;
    let mistakes = [
        (flaky.consumer(), "has no handler"),
        (
            valid().handler(rig.stuck("job")),
            r#"the kind "job" has two handlers"#,
        ),
        (valid().handler(rig.quick("")), "invalid kind: it is empty"),
        (valid().handler(rig.quick("mail ")), "ends with a space"),
        (
            valid().concurrency(0),
            "the consumer needs a concurrency of at least 1",
        ),
        (
            valid().lease(Duration::ZERO),
            "a lease between 100 ms and a day",
        ),
        (
            valid().lease(Duration::MAX),
            "a lease between 100 ms and a day",
        ),
        (
            valid().poll_interval(Duration::ZERO),
            "a poll interval above zero",
        ),
        (
            valid().heartbeat_interval(Duration::ZERO),
            "a heartbeat interval above zero",
        ),
        (
            with(settings().concurrency(0)),
            r#""job" needs a concurrency of at least 1"#,
        ),
        (
            with(settings().max_attempts(0)),
            "`max_attempts` of at least 1",
        ),
        (
            with(settings().timeout(Duration::ZERO)),
            "a timeout above zero",
        ),
    ];
    for (consumer, message) in mistakes {
        let error = consumer.run(pending::<()>()).await.unwrap_err();
        assert!(matches!(error, Error::Setup(_)));
        assert_says(error, message);
    }
    assert_eq!(flaky.take_calls(), []);
}

#[tokio::test(start_paused = true)]
async fn missing_tables_are_an_error_at_the_start_and_retried_later_on() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    let missing = Fault::FailWith(Error::Schema("no tables".into()));
    flaky.everywhere(missing.clone());
    let refused = flaky
        .consumer()
        .handler(rig.quick("job"))
        .run_until_idle()
        .await;
    assert!(matches!(refused, Err(Error::Schema(_))));

    flaky.clear();
    let consumer = flaky.consumer().handler(rig.quick("job")).start();
    run_ready_work().await;
    flaky.everywhere(missing);
    sleep(MINUTE).await;
    flaky.clear();
    sleep(secs(5)).await;
    assert!(consumer.health().is_healthy());
}

#[tokio::test(start_paused = true)]
async fn the_largest_settings_are_clamped() {
    let rig = Rig::new();
    let ids = rig.add_many(3, task("job")).await;
    let errors = [
        || TaskError::snooze(Duration::MAX),
        || TaskError::retry_after(Duration::MAX, "later"),
        || "no luck".into(),
    ];
    let handler = rig.handler("job", move |task| async move {
        task.cancelled().await;
        Err(errors[task.id().get() as usize - 1]())
    });
    let settings = HandlerSettings::new()
        .timeout(Duration::MAX)
        .max_attempts(u32::MAX);
    let consumer = rig.consumer().handler(handler.settings(settings));
    let consumer = consumer.concurrency(usize::MAX).grace(Duration::MAX);
    let consumer = consumer
        .poll_interval(Duration::MAX)
        .heartbeat_interval(Duration::MAX);
    let consumer = consumer
        .retention(Retention::default().finished(Duration::MAX))
        .start();
    sleep(MINUTE).await;
    assert!(consumer.health().is_healthy());
    consumer.stop().await;
    for &id in &ids[..2] {
        assert_within(
            rig.find(id).await.run_at,
            time("2129-01-01T00:00:00Z"),
            time("2131-01-01T00:00:00Z"),
        );
    }
    assert_eq!(rig.state(ids[2]).await, (Status::Pending, 0, 0));
}

#[test]
fn the_backoff_of_any_attempt_stays_within_its_cap() {
    for attempt in [13, 64, 10_000, u32::MAX] {
        assert_within(RetryPolicy::default().delay(attempt), 45 * MINUTE, HOUR);
        let unbounded = RetryPolicy::exponential(Duration::MAX, Duration::MAX);
        assert_within(unbounded.delay(attempt), 75 * 365 * DAY, 101 * 365 * DAY);
    }
}

#[tokio::test(start_paused = true)]
async fn a_time_too_far_off_is_refused() {
    let store = MemoryStore::new();
    let delayed = store.enqueue(task("job").delay(Duration::MAX)).await;
    assert_says(delayed.unwrap_err(), "invalid delay");
    let dated = store
        .enqueue(task("job").run_at(time("+10000-01-01T00:00:00Z")))
        .await;
    assert_says(dated.unwrap_err(), "after the year 9999");
}

struct Sum(std::sync::atomic::AtomicU64);

#[async_trait]
impl TaskHandler for Sum {
    const KIND: &'static str = "sum";
    type Payload = u64;

    async fn handle(&self, task: Task<u64>) -> Result<(), TaskError> {
        task.save_checkpoint("begun").await?;
        self.0
            .fetch_add(*task.payload(), std::sync::atomic::Ordering::Relaxed);
        Ok(())
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn every_future_can_be_spawned_and_threads_run_each_task_once() {
    let store: Arc<dyn TaskStore> = Arc::new(MemoryStore::new());
    let producer = Arc::clone(&store);
    let enqueue = async move { producer.enqueue_all((1..=5000).map(Sum::task)).await };
    tokio::spawn(enqueue).await.unwrap().unwrap();

    let sum = Arc::new(Sum(0.into()));
    let consumer = || Consumer::new(Arc::clone(&store)).handler(Arc::clone(&sum));
    for run in [(); 3].map(|()| tokio::spawn(consumer().run_until_idle())) {
        run.await.unwrap().unwrap();
    }
    consumer().run_until_idle().await.unwrap();
    assert_eq!(
        sum.0.load(std::sync::atomic::Ordering::Relaxed),
        5000 * 5001 / 2
    );
}
