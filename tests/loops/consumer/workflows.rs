//! When a workflow's run is parked, and the mistakes in one.

use std::{future::ready, sync::Arc};

use futures::{StreamExt, future::try_join_all, stream};
use parking_lot::Mutex;
use taskwheel::HandlerFn;

use crate::rig::*;

/// Runs one task with `handler` for a second, and answers with it.
async fn run(handler: HandlerFn) -> taskwheel::TaskRecord {
    let store = MemoryStore::new();
    let id = store
        .enqueue(NewTask::new("job", ()).serial_key("line"))
        .await
        .unwrap()
        .id();
    Consumer::new(store.clone())
        .handler(handler)
        .run(sleep(ms(500)))
        .await
        .unwrap();
    store.find_task(id).await.unwrap()
}

macro_rules! workflow {
    (|$task:ident| $body:expr) => {
        run(handler_fn("job", |$task: Task<()>| async move { $body })).await
    };
}

#[tokio::test(start_paused = true)]
async fn no_match_or_timeout_can_swallow_a_wait() {
    let task = workflow!(|task| {
        let _ = tokio::time::timeout(ms(1), task.sleep("nap", HOUR)).await;
        Ok(())
    });
    assert_eq!(
        (task.status, task.attempts, task.parked_at.is_some()),
        (Status::Pending, 0, true)
    );
}

#[tokio::test(start_paused = true)]
async fn a_task_is_parked_only_once_every_step_beside_its_wait_is_filled() {
    let store = MemoryStore::new();
    let id = store.enqueue(NewTask::new("job", ())).await.unwrap().id();
    let handler = handler_fn("job", |task: Task<()>| async move {
        let slow = task.step("slow", || async {
            sleep(ms(100)).await;
            Ok(())
        });
        let steps = (0..500).map(|at| task.step(format!("step {at}"), || async { Ok(()) }));
        let steps = stream::iter(Vec::from_iter(steps))
            .buffer_unordered(40)
            .count();
        let waits = try_join_all((0..100).map(|at| task.sleep(format!("nap {at}"), HOUR)));
        tokio::join!(waits, slow, steps).0.map(drop)
    });
    let counts = Consumer::new(store.clone())
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    let steps = store
        .workflows()
        .unwrap()
        .read_steps(id, None)
        .await
        .unwrap();
    let waits = store.find_task(id).await.unwrap().workflow().waits.len();
    assert_eq!((counts.parked, steps.len(), waits), (1, 501, 100));
}

#[tokio::test(start_paused = true)]
async fn a_step_that_failed_fails_the_run_in_place_of_parking() {
    let task = workflow!(|task| {
        let broken = task.step::<(), _>("broken", || async { Err("it broke".into()) });
        tokio::join!(task.sleep("nap", HOUR), broken).0
    });
    assert_eq!(
        (task.attempts, task.last_error.as_deref(), task.parked_at),
        (1, Some("it broke"), None)
    );
}

#[tokio::test(start_paused = true)]
async fn a_mistake_in_a_workflow_fails_it_for_good_and_is_named() {
    let child = || NewTask::new("child", ());
    let spawning = async |child: NewTask| {
        let spawn = move |task: Task<()>| {
            let child = child.clone();
            async move { task.spawn_all("all", [child]).await.map(drop) }
        };
        run(handler_fn("job", spawn)).await
    };
    let twice = workflow!(|task| {
        task.step("same", || async { Ok(()) }).await?;
        task.sleep("same", HOUR).await
    });
    let large = workflow!(|task| task
        .step("large", || async { Ok("x".repeat(1 << 16)) })
        .await
        .map(drop));
    let endless = workflow!(|task| {
        let children = std::iter::repeat(NewTask::new("child", "x".repeat(1 << 19)));
        task.spawn_all("all", children).await.map(drop)
    });
    let mistakes = [
        (twice, "used twice"),
        (large, "limit"),
        (endless, "payloads are over the limit"),
        (workflow!(|task| task.sleep("", HOUR).await), "it is empty"),
        (
            workflow!(|task| task.step("outer", || task.sleep("inner", HOUR)).await),
            "inside a step",
        ),
        (spawning(child().key("k")).await, "cannot have a key"),
        (
            spawning(child().replace("k")).await,
            "cannot have a key policy",
        ),
        (
            spawning(child().after([TaskId::new(1)])).await,
            "cannot have a dependency",
        ),
        (
            spawning(child().serial_key("line")).await,
            "serial key of an ancestor",
        ),
    ];
    for (task, cause) in mistakes {
        let error = task.last_error.unwrap_or_default();
        assert!(
            task.status == Status::Failed && error.contains(cause),
            "{cause}: {error}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_takes_shards_but_no_steps() {
    let store = MemoryStore::new();
    let tasks = [
        NewTask::new("job", true),
        NewTask::new("job", false).shards(5),
    ];
    let ids = store.enqueue_all(tasks).await.unwrap();
    let handler = batch_fn("job", |batch: TaskBatch<bool>| async move {
        for task in batch.iter().filter(|task| *task.payload()) {
            task.step("one", || async { Ok(()) }).await?;
        }
        Ok(())
    });
    let counts = Consumer::new(store.clone())
        .batch_handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!((counts.succeeded, counts.failed), (6, 1));
    let error = store
        .find_task(ids[0].id())
        .await
        .unwrap()
        .last_error
        .unwrap();
    assert!(
        error.contains("a batch handler cannot use steps"),
        "{error}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_store_without_workflows_fails_a_step_by_name() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let handler = rig.handler("job", |task| async move {
        task.step("one", || async { Ok(()) }).await
    });
    rig.flaky()
        .consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(
        rig.find(id).await.last_error.unwrap(),
        "this store does not support workflows"
    );
}

#[tokio::test(start_paused = true)]
async fn a_store_without_workflows_takes_shards_by_no_path() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    let (store, sharded) = (rig.flaky(), every(1).shards(4));
    let period = rig.start - MINUTE..rig.start;
    let refusals = [
        store.fire_now(&sharded).await.err(),
        store.backfill(&sharded, period).await.err(),
        store.import([task("job").key("old").shards(4)]).await.err(),
    ];
    for refusal in refusals {
        assert!(
            matches!(refusal, Some(Error::Unsupported("workflows"))),
            "{refusal:?}"
        );
    }
    rig.save(sharded).await;
    let _scheduler = store.scheduler().start();
    sleep(secs(5)).await;
    assert_eq!(rig.count(Status::Pending).await, 0);
    assert_says(logs.text(), "does not support workflows");
}

#[tokio::test(start_paused = true)]
async fn a_backfill_with_shards_runs_each_shard_of_one_instant_before_the_next() {
    let (rig, seen) = (Rig::new(), Arc::new(Mutex::new(Vec::new())));
    let (schedule, start) = (every(1).kind("job").shards(2), rig.start);
    let period = start - secs(3)..start;
    for added in [3, 0] {
        let backfill = rig.store.backfill(&schedule, period.clone()).await.unwrap();
        assert_eq!(backfill.added, added);
    }
    let runs = Arc::clone(&seen);
    let handler = handler_fn("job", move |task: Task<()>| {
        let run = (
            (task.scheduled_for().unwrap() - start).num_seconds(),
            task.shard().index,
        );
        runs.lock().push(run);
        ready(if run == (-2, 1) {
            Err(TaskError::permanent("it broke"))
        } else {
            Ok(())
        })
    });
    let counts = rig
        .consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(
        *seen.lock(),
        [(-3, 0), (-3, 1), (-2, 0), (-2, 1), (-1, 0), (-1, 1)]
    );
    assert_eq!((counts.succeeded, counts.failed), (7, 2));
}

#[tokio::test(start_paused = true)]
async fn a_deploy_that_adds_removes_and_reorders_steps_breaks_no_workflow_in_flight() {
    let (rig, done) = (Rig::new(), Arc::new(Mutex::new(Vec::new())));
    let deploy = async |plan: &'static [&'static str]| {
        let done = Arc::clone(&done);
        let handler = handler_fn("job", move |task: Task<()>| {
            let done = Arc::clone(&done);
            async move {
                for &name in plan {
                    if name.starts_with("wait") {
                        task.signal::<()>(name, DAY).await?;
                        continue;
                    }
                    let work = || async {
                        done.lock().push((task.id(), name));
                        Ok(name.to_owned())
                    };
                    assert_eq!(task.step(name, work).await?, name);
                }
                Ok(())
            }
        });
        rig.consumer()
            .handler(handler)
            .run_until_idle()
            .await
            .unwrap()
    };
    let ids = rig.add_many(2, task("job")).await;
    rig.store.signal(ids[1], "wait 1", ()).await.unwrap();
    let old = deploy(&["a", "b", "wait 1", "c", "dropped", "wait 2", "d"]).await;
    assert_eq!(old.parked, 2);

    // The first is parked at a wait that the new code lacks, and wakes when that times out.
    let new = &["added", "c", "b", "a", "wait 2", "d"];
    for &id in &ids {
        rig.store.signal(id, "wait 2", ()).await.unwrap();
    }
    assert_eq!(deploy(new).await.succeeded, 1);
    sleep(DAY).await;
    assert_eq!(deploy(new).await.succeeded, 1);
    let steps_of = |id| Vec::from_iter(done.lock().iter().filter(|it| it.0 == id).map(|it| it.1));
    assert_eq!(steps_of(ids[0]), ["a", "b", "added", "c", "d"]);
    assert_eq!(steps_of(ids[1]), ["a", "b", "c", "dropped", "added", "d"]);
}

#[tokio::test(start_paused = true)]
async fn a_task_that_expires_after_a_run_does_not_say_that_it_never_ran() {
    let rig = Rig::new();
    let mut ids = Vec::new();
    for kind in ["parks", "snoozes", "unhandled"] {
        let expiring = NewTask::new(kind, ()).expires_in(secs(10));
        ids.push(rig.store.enqueue(expiring).await.unwrap().id());
    }
    let parks = handler_fn("parks", async |task: Task<()>| {
        task.sleep("wait", DAY).await
    });
    let snoozes = handler_fn("snoozes", async |_: Task<()>| Err(TaskError::snooze(DAY)));
    let consumer = rig.consumer().handler(parks).handler(snoozes);
    consumer.run(tokio::time::sleep(secs(60))).await.unwrap();

    let begun = "before it could finish: part of its work may be done";
    for (id, ending) in ids.into_iter().zip([begun, begun, "before it could run"]) {
        let error = rig.find(id).await.last_error.unwrap();
        assert!(error.ends_with(ending), "{error}");
    }
}
