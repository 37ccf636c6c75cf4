//! Handlers that take many tasks at once.

use std::{future::pending, panic::resume_unwind, sync::Arc};

use parking_lot::Mutex;
use taskwheel::Batched;

use crate::rig::*;

/// The payloads of each batch that a handler got.
#[derive(Clone, Default)]
struct Batches(Arc<Mutex<Vec<Vec<i64>>>>);

impl Batches {
    fn handler<R>(&self, handle: impl Fn(TaskBatch<i64>) -> R + Send + Sync + 'static) -> Batched
    where
        R: Future<Output = Result<(), TaskError>> + Send + 'static,
    {
        let seen = self.clone();
        batch_fn("job", move |batch: TaskBatch<i64>| {
            let payloads = batch.iter().map(|task| *task.payload());
            seen.0.lock().push(payloads.collect());
            handle(batch)
        })
    }

    fn taking(&self, time: Duration) -> Batched {
        self.handler(move |_| async move {
            sleep(time).await;
            Ok(())
        })
    }

    fn all(&self) -> Vec<Vec<i64>> {
        self.0.lock().clone()
    }

    fn sizes(&self) -> Vec<usize> {
        self.all().iter().map(Vec::len).collect()
    }

    /// The sizes of the batches that held `number`.
    fn sizes_with(&self, number: i64) -> Vec<usize> {
        let holding = self.all().into_iter().filter(|one| one.contains(&number));
        holding.map(|batch| batch.len()).collect()
    }
}

async fn add(rig: &Rig, numbers: impl IntoIterator<Item = i64>) -> Vec<TaskId> {
    let tasks = numbers.into_iter().map(|n| NewTask::new("job", n));
    let added = rig.store.enqueue_all(tasks).await.unwrap();
    added.iter().map(Enqueued::id).collect()
}

fn holds(batch: &TaskBatch<i64>, number: i64) -> bool {
    batch.iter().any(|task| *task.payload() == number)
}

#[tokio::test(start_paused = true)]
async fn a_backlog_runs_in_order_and_in_full_batches_of_one_slot_each() {
    for (size, concurrency) in [(500, 32), (100, 1), (7, 3), (10_000, 2)] {
        let (rig, batches) = (Rig::new(), Batches::default());
        add(&rig, 0..10_003).await;
        let consumer = rig.consumer().concurrency(concurrency);
        let handler = batches.taking(secs(1)).size(size);
        let counts = consumer.batch_handler(handler).run_until_idle().await;
        assert_eq!(counts.unwrap().succeeded, 10_003);
        let all = Vec::from_iter(0..10_003);
        assert_eq!(batches.all(), Vec::from_iter(all.chunks(size)));
        let last = rig.find(TaskId::new(10_003)).await.finished_at.unwrap();
        let rounds = 10_003_usize.div_ceil(size).div_ceil(concurrency);
        assert_eq!((last - rig.start).num_seconds(), rounds as i64);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lone_task_waits_for_nothing_and_a_batch_ends_at_100_tasks_or_4_mib() {
    let (rig, sizes) = (Rig::new(), Arc::new(Mutex::new(Vec::new())));
    let seen = Arc::clone(&sizes);
    let handler = batch_fn("job", move |batch: TaskBatch<String>| {
        seen.lock().push(batch.len());
        async { Ok(()) }
    });
    let _consumer = rig.consumer().batch_handler(handler).start();
    sleep(ms(1234)).await;
    let id = rig.add(NewTask::new("job", "")).await;
    run_ready_work().await;
    assert_eq!(rig.find(id).await.finished_at, Some(rig.start + ms(1234)));

    for (count, bytes) in [(101, 0), (6, 1_000_000)] {
        let task = NewTask::new("job", "x".repeat(bytes));
        rig.add_many(count, task).await;
        run_ready_work().await;
    }
    assert_eq!(*sizes.lock(), [1, 100, 1, 4, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_uses_no_slot_and_ends_when_the_batch_is_full_or_at_a_stop() {
    let (rig, batches) = (Rig::new(), Batches::default());
    let handler = batches.taking(ms(0)).size(3).wait(secs(5));
    let consumer = rig.consumer().concurrency(1).handler(rig.quick("plain"));
    let consumer = consumer.batch_handler(handler).start();
    let first = add(&rig, [1]).await[0];
    sleep(secs(3)).await;
    add(&rig, [2]).await;
    rig.add(task("plain")).await;
    rig.until(secs(10)).await;
    assert_eq!(rig.starts(), [secs(3)]);
    assert_eq!(rig.find(first).await.finished_at, Some(rig.start + secs(5)));

    let left = add(&rig, 3..7).await[3];
    run_ready_work().await;
    assert_eq!(batches.all(), [vec![1, 2], vec![3, 4, 5]]);
    assert_eq!((consumer.queued(), consumer.running()), (1, 0));
    assert_eq!(consumer.stop().await, ms(0));
    assert_eq!(rig.state(left).await, (Status::Pending, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_wait_lets_no_task_expire() {
    let (rig, batches) = (Rig::new(), Batches::default());
    let handler = batches.taking(ms(0)).wait(MINUTE);
    let _consumer = rig.consumer().batch_handler(handler).start();
    let expiring = |number| NewTask::new("job", number).expires_in(secs(10));
    let opens_a_batch = rig.add(expiring(1)).await;
    rig.until(secs(20)).await;
    add(&rig, [2]).await;
    rig.until(secs(30)).await;
    let joins_a_batch = rig.add(expiring(3)).await;
    rig.until(secs(100)).await;
    assert_eq!(batches.all(), [vec![1], vec![2, 3]]);
    for (id, at) in [(opens_a_batch, 5), (joins_a_batch, 35)] {
        assert_eq!(rig.find(id).await.finished_at, Some(rig.start + secs(at)));
    }
}

#[tokio::test(start_paused = true)]
async fn suspects_run_alone_and_the_tasks_after_them_in_full_batches() {
    let (rig, batches) = (Rig::new(), Batches::default());
    add(&rig, 0..20).await;
    for _ in 0..2 {
        let stuck = Batches::default().handler(|_| pending());
        let dying = rig.consumer().batch_handler(stuck).start();
        run_ready_work().await;
        dying.kill().await;
        sleep(secs(31)).await;
    }
    let consumer = rig.consumer().batch_handler(batches.taking(secs(1)));
    let _consumer = consumer.start();
    sleep(MINUTE).await;
    assert_eq!(batches.sizes(), [1; 20]);
    // The first claim still expects suspects, and asks for one task for each slot.
    add(&rig, 20..221).await;
    sleep(MINUTE).await;
    assert_eq!(batches.sizes()[20..], [32, 100, 69]);
}

#[tokio::test(start_paused = true)]
async fn a_mark_is_the_result_of_its_task_whatever_the_handler_returns() {
    for (fails, rest) in [(false, Status::Succeeded), (true, Status::Pending)] {
        let (rig, batches) = (Rig::new(), Batches::default());
        let mut ids = add(&rig, 0..4).await;
        ids.push(rig.add(NewTask::new("job", "no number")).await);
        let handler = batches.handler(move |batch| async move {
            batch.fail(&batch[0], TaskError::permanent("never"));
            batch.fail(&batch[1], "not now".into());
            batch.fail(&batch[2], TaskError::snooze(HOUR));
            assert_eq!(batch.unmarked().count(), 1);
            if fails { Err("all".into()) } else { Ok(()) }
        });
        let consumer = rig.consumer().batch_handler(handler);
        consumer.run_until_idle().await.unwrap();

        assert_eq!(batches.all(), [[0, 1, 2, 3]]);
        let pending = Status::Pending;
        let expected = [
            (Status::Failed, 1),
            (pending, 1),
            (pending, 0),
            (rest, 1),
            (pending, 1),
        ];
        for (&id, (status, attempts)) in ids.iter().zip(expected) {
            assert_eq!(rig.state(id).await, (status, attempts, 0));
        }
        assert_eq!(rig.error(ids[1]).await, "not now");
        assert_says(rig.error(ids[4]).await, "cannot decode the payload");
        let error = rig.find(ids[3]).await.last_error;
        assert_eq!(error.as_deref(), fails.then_some("all (in a batch of 5)"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_batch_is_split_until_the_task_at_fault_fails_alone() {
    for fault in ["error", "permanent", "retry after", "panic", "hang"] {
        for attempts in [1, 2] {
            let (rig, batches) = (Rig::new(), Batches::default());
            let ids = add(&rig, 0..64).await;
            let handler = batches.handler(move |batch| async move {
                match fault {
                    _ if !holds(&batch, 37) => Ok(()),
                    "error" => Err("bad".into()),
                    "permanent" => Err(TaskError::permanent("bad")),
                    "retry after" => Err(TaskError::retry_after(MINUTE, "bad")),
                    "panic" => resume_unwind(Box::new("bad")),
                    _ => pending().await,
                }
            });
            let settings = HandlerSettings::new()
                .max_attempts(attempts)
                .timeout(secs(5));
            let handler = handler.settings(settings.retry(RetryPolicy::fixed(secs(1))));
            let _consumer = rig.consumer().batch_handler(handler).start();
            sleep(HOUR).await;

            assert_eq!(batches.sizes_with(37), [64, 16, 4, 1], "{fault}");
            assert_eq!(rig.count(Status::Succeeded).await, 63, "{fault}");
            let used = if fault == "permanent" { 1 } else { attempts };
            assert_eq!(rig.state(ids[37]).await, (Status::Failed, used, 0));
            let took = rig.find(ids[37]).await.finished_at.unwrap() - rig.start;
            assert_eq!(took.num_minutes() == 3, fault == "retry after");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn another_consumer_splits_a_retried_batch_too_and_adds_no_new_task_to_it() {
    let (rig, batches) = (Rig::new(), Batches::default());
    add(&rig, 0..8).await;
    let failing = batches.handler(|_| async { Err("down".into()) }).size(8);
    let settings = HandlerSettings::new().retry(RetryPolicy::fixed(MINUTE));
    let consumer = rig.consumer().batch_handler(failing.settings(settings));
    assert_eq!(consumer.run_until_idle().await.unwrap().retried, 8);

    add(&rig, 8..11).await;
    sleep(HOUR).await;
    let consumer = rig.consumer().batch_handler(batches.taking(ms(0)).size(8));
    assert_eq!(consumer.run_until_idle().await.unwrap().succeeded, 11);
    assert_eq!(batches.sizes(), [8, 3, 2, 2, 2, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_stops_the_batch_and_costs_the_other_tasks_nothing() {
    for obeys in [true, false] {
        let (rig, batches) = (Rig::new(), Batches::default());
        let ids = add(&rig, 0..3).await;
        let handler = batches.handler(move |batch| async move {
            if !holds(&batch, 1) {
                return Ok(());
            }
            batch.cancelled().await;
            let cancelled = Vec::from_iter(batch.iter().map(|task| task.is_cancelled()));
            assert!(batch.is_cancelled() && cancelled == [false, true, false]);
            if obeys {
                Err(TaskError::interrupted())
            } else {
                pending().await
            }
        });
        let _consumer = rig.consumer().batch_handler(handler).start();
        run_ready_work().await;
        rig.store.cancel_task(ids[1]).await.unwrap();
        sleep(if obeys { secs(1) } else { secs(26) }).await;

        assert_eq!(batches.all(), [vec![0, 1, 2], vec![0, 2]]);
        assert_eq!(rig.state(ids[0]).await, (Status::Succeeded, 1, 0));
        assert_eq!(rig.state(ids[1]).await, (Status::Cancelled, 0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_hands_a_running_batch_back_with_no_attempt_used() {
    let (rig, batches) = (Rig::new(), Batches::default());
    let ids = add(&rig, 0..3).await;
    let consumer = rig.consumer().batch_handler(batches.taking(HOUR));
    let consumer = consumer.grace(secs(2)).start();
    run_ready_work().await;
    assert_eq!(consumer.running(), 1);
    assert_eq!(consumer.stop().await, secs(2));
    for id in ids {
        assert_eq!(rig.state(id).await, (Status::Pending, 0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_limit_counts_tasks() {
    let (rig, batches) = (Rig::new(), Batches::default());
    let limits = KindLimits::new().concurrency(4);
    rig.store.set_limits("job", limits).await.unwrap();
    add(&rig, 0..10).await;
    let consumer = rig.consumer().batch_handler(batches.taking(secs(1)));
    consumer.run_until_idle().await.unwrap();
    assert_eq!(batches.sizes(), [4, 4, 2]);
}

/// Refuses the task with the id 3, and says that it wraps batches if so told.
struct Check(bool);

#[async_trait]
impl Middleware for Check {
    async fn around(&self, _: &TaskContext, _: Next<'_>) -> Result<(), TaskError> {
        Err(TaskError::permanent("a batch of one is still a batch"))
    }

    async fn around_batch(&self, tasks: &[TaskContext], next: Next<'_>) -> Result<(), TaskError> {
        match tasks.iter().any(|task| task.id().get() == 3) {
            true => Err(TaskError::permanent("not allowed")),
            false => next.run().await,
        }
    }

    fn wraps_batches(&self) -> bool {
        self.0
    }
}

#[tokio::test(start_paused = true)]
async fn no_batch_gets_past_a_middleware() {
    struct Pretending;

    #[async_trait]
    impl Middleware for Pretending {
        async fn around(&self, _: &TaskContext, next: Next<'_>) -> Result<(), TaskError> {
            next.run().await
        }

        fn wraps_batches(&self) -> bool {
            true
        }
    }

    let (rig, batches) = (Rig::new(), Batches::default());
    let consumer = || rig.consumer().batch_handler(batches.taking(ms(0)));
    let refused = consumer().middleware(Check(true)).middleware(Check(false));
    assert_says(
        refused.run_until_idle().await.unwrap_err(),
        "`around_batch`",
    );

    add(&rig, 1..=4).await;
    let counts = consumer().middleware(Check(true)).run_until_idle().await;
    assert_eq!(counts.unwrap().failed, 1);
    let id = add(&rig, [5]).await[0];
    consumer()
        .middleware(Pretending)
        .run_until_idle()
        .await
        .unwrap();
    assert_says(rig.error(id).await, "Pretending` has no `around_batch`");
    assert_eq!(batches.all(), [[1], [2], [4]]);
}

#[tokio::test(start_paused = true)]
async fn a_size_or_a_wait_past_its_limit_is_refused() {
    let handler = || Batches::default().taking(ms(0));
    let mistakes = [
        (handler().size(0), "a batch size between 1 and 10,000"),
        (handler().size(10_001), "a batch size between 1 and 10,000"),
        (handler().wait(Duration::MAX), "a wait of at most an hour"),
    ];
    for (handler, mistake) in mistakes {
        let consumer = Rig::new().consumer().batch_handler(handler);
        assert_says(consumer.run_until_idle().await.unwrap_err(), mistake);
    }
}
