//! What the `testing` feature gives users for their own tests.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use taskwheel::{
    Error, Joined, Shard,
    chrono::{DateTime, Utc},
    prelude::*,
    testing::{TestChildren, TestClock, TestTask, Timelapse},
};

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(86_400);

fn at(time: &str) -> DateTime<Utc> {
    time.parse().unwrap()
}

#[test]
fn a_test_task_tells_what_it_was_given() {
    let (plain, _) = TestTask::new(()).build();
    assert_eq!((plain.attempt(), plain.max_attempts()), (1, 20));
    assert_eq!((plain.key(), plain.schedule()), (None, None));
    assert_ne!(plain.id(), TestTask::new(()).build().0.id());

    let instant = at("2030-01-01T02:00:00Z");
    let (task, _) = TestTask::new("Ada")
        .id(TaskId::new(7))
        .kind("greet")
        .key("ada")
        .serial_key("line")
        .attempt(3)
        .max_attempts(4)
        .schedule("nightly", instant)
        .metadata("tenant", "9")
        .build();
    assert_eq!(
        (*task.payload(), task.id().get(), task.kind()),
        ("Ada", 7, "greet")
    );
    assert_eq!((task.key(), task.serial_key()), (Some("ada"), Some("line")));
    assert_eq!((task.attempt(), task.max_attempts()), (3, 4));
    assert_eq!(
        (task.schedule(), task.scheduled_for()),
        (Some("nightly"), Some(instant))
    );
    assert_eq!(task.metadata()["tenant"], "9");
}

#[tokio::test]
async fn a_probe_cancels_a_running_handler_and_reads_what_it_saved() {
    let (task, probe) = TestTask::new(()).checkpoint(4).build();
    let handler = async {
        task.save_checkpoint(task.checkpoint::<u32>()?.unwrap() + 1)
            .await?;
        task.cancelled().await;
        task.set_output(format!("{:?}", task.cancel_reason().unwrap()))
    };
    let test = async {
        assert_eq!(
            (probe.checkpoint(), probe.output::<String>()),
            (Some(5), None)
        );
        probe.cancel(CancelReason::Cancelled);
    };
    futures::join!(handler, test).0.unwrap();
    assert_eq!(probe.output::<String>().unwrap(), "Cancelled");

    let too_long = task.save_checkpoint("x".repeat(1 << 20)).await;
    assert!(matches!(
        too_long,
        Err(Error::Invalid {
            field: "checkpoint",
            ..
        })
    ));
}

#[tokio::test(start_paused = true)]
async fn a_test_clock_runs_with_tokio_and_can_be_set_either_way() {
    let clock = TestClock::starting_at(at("2030-01-01T00:00:00Z"));
    let store = clock.store();
    let now = async || store.cursors(&[]).await.unwrap().now;
    tokio::time::sleep(MINUTE).await;
    clock.advance(DAY);
    assert_eq!(now().await, at("2030-01-02T00:01:00Z"));
    clock.set(at("1999-12-31T23:59:00Z"));
    tokio::time::sleep(MINUTE).await;
    assert_eq!(now().await, at("2000-01-01T00:00:00Z"));
}

#[tokio::test(start_paused = true)]
async fn a_timelapse_keeps_retries_and_fires_on_time() {
    let start = at("2030-03-30T12:00:00Z");
    let mut time = Timelapse::starting_at(start);
    let store = time.store();
    let runs = Arc::new(Mutex::new(Vec::new()));
    let (log, clock) = (Arc::clone(&runs), store.clone());
    let flaky = handler_fn("nightly", move |task: Task<()>| {
        let (log, clock) = (Arc::clone(&log), clock.clone());
        async move {
            let now = clock.cursors(&[]).await?.now;
            log.lock().unwrap().push(now.format("%d %T").to_string());
            if task.attempt() < 3 {
                Err("not yet".into())
            } else {
                Ok(())
            }
        }
    });
    let settings = HandlerSettings::new().retry(RetryPolicy::fixed(MINUTE * 7));
    time.consumer(Consumer::new(store.clone()).handler(flaky.settings(settings)));
    time.scheduler(DynamicScheduler::new(store.clone(), store.clone()));

    // Berlin's clocks skip 02:30 on the first night.
    let nightly = Schedule::new("nightly", "30 2 * * *").timezone("Europe/Berlin");
    store.declare(nightly).await.unwrap();
    time.run_for(DAY * 2).await.unwrap();
    store.pause_schedule("nightly").await.unwrap();
    time.run_for(DAY * 2).await.unwrap();
    let expected = [
        "31 01:00:00",
        "31 01:07:00",
        "31 01:14:00",
        "01 00:30:00",
        "01 00:37:00",
        "01 00:44:00",
    ];
    assert_eq!(*runs.lock().unwrap(), expected);
    assert_eq!(time.now(), start + DAY * 4 + Duration::from_millis(1));
}

#[tokio::test(start_paused = true)]
async fn a_timelapse_includes_the_last_instant_of_each_span() {
    let mut time = Timelapse::starting_at(at("2030-01-01T00:00:00Z"));
    let tick = handler_fn("tick", |_: Task<()>| async { Ok(()) });
    let consumer = time.consumer(Consumer::new(time.store()).handler(tick));
    time.scheduler(DynamicScheduler::new(
        [Schedule::new("tick", "* * * * *")],
        time.store(),
    ));
    for minutes in 1..=100 {
        time.run_for(MINUTE).await.unwrap();
        assert_eq!(consumer.counts().succeeded, minutes);
    }
    time.store()
        .enqueue(NewTask::new("tick", ()))
        .await
        .unwrap();
    time.run_for(Duration::ZERO).await.unwrap();
    assert_eq!(consumer.counts().succeeded, 101);
}

#[tokio::test(start_paused = true)]
async fn a_timelapse_reports_a_mistake_in_set_up() {
    let mut time = Timelapse::starting_at(Utc::now());
    time.consumer(Consumer::new(time.store()));
    let error = time.run_for(DAY).await.unwrap_err();
    assert!(error.to_string().contains("no handler"), "{error}");
}

#[tokio::test]
#[should_panic = "start_paused = true"]
async fn a_timelapse_refuses_to_wait_in_real_time() {
    Timelapse::starting_at(Utc::now());
}

/// Each shard gives its index, and the parent their sum.
struct Sum;

#[async_trait]
impl TaskHandler for Sum {
    const KIND: &'static str = "sum";
    type Payload = ();

    async fn handle(&self, task: Task<()>) -> Result<(), TaskError> {
        let index = task
            .step("count", || async { Ok(task.shard().index) })
            .await?;
        Ok(task.set_output(index)?)
    }

    async fn after_shards(&self, task: Task<()>, shards: Joined) -> Result<(), TaskError> {
        let children = shards.outputs::<u32>(0..shards.total()).await?;
        let sum: u32 = children.iter().filter_map(|child| child.output).sum();
        let errors = Vec::from_iter(children.into_iter().filter_map(|child| child.error));
        Ok(task.set_output((sum, errors, shards.failed(), shards.cancelled()))?)
    }
}

#[tokio::test]
async fn a_shard_and_after_shards_can_be_called_directly() {
    let (task, probe) = TestTask::new(()).shard(3, 16).build();
    assert_eq!(
        task.shard(),
        Shard {
            index: 3,
            count: 16
        }
    );
    Sum.handle(task).await.unwrap();
    assert_eq!(probe.output(), Some(3));

    let shards = TestChildren::new()
        .succeeded(4)
        .failed("no")
        .cancelled()
        .succeeded(5);
    let (task, probe) = TestTask::new(()).build();
    Sum.after_shards(task, shards.build()).await.unwrap();
    assert_eq!(probe.output(), Some((9, vec!["no".to_owned()], 1, 1)));
}

#[tokio::test(start_paused = true)]
async fn a_week_long_workflow_ends_on_time_with_one_run_for_each_wait() -> Result<(), Error> {
    let start = at("2030-01-01T00:00:00Z");
    let mut time = Timelapse::starting_at(start);
    let store = time.store();
    let order = handler_fn("order", async |task: Task<()>| {
        _ = task
            .spawn_all("pack", [Sum::task(())])
            .await?
            .join()
            .await?;
        let receipt = task.signal::<String>("delivered", 7 * DAY).await?;
        task.sleep("cool-off", DAY).await?;
        Ok(task.set_output(receipt)?)
    });
    let consumer = time.consumer(Consumer::new(store.clone()).handler(order).handler(Sum));
    let orders = ["delivered", "lost"].map(|key| NewTask::new("order", ()).key(key));
    let orders = store.enqueue_all(orders).await?;
    time.run_for(2 * DAY).await?;
    assert!(store.signal(orders[0].id(), "delivered", "signed").await?);
    time.run_for(7 * DAY).await?;

    for (order, (days, output)) in orders.iter().zip([(3, r#""signed""#), (8, "null")]) {
        let order = store.find_task(order.id()).await?;
        let took = order.finished_at.unwrap() - start;
        assert_eq!(
            (took.num_seconds(), order.output.unwrap()),
            (days * 86_400, output.into())
        );
    }
    assert_eq!(consumer.counts().parked, 6);
    Ok(())
}
