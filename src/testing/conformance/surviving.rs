//! The guarantees that a real consumer gives when links fail and processes die.

use std::{future::pending, time::Duration};

use super::{
    check::{BoundedWait, Checked, holds, same, soon},
    rig::{HOUR, KIND, Rig, task},
    running_consumer::{FaultyStore, Log, RunningConsumer},
};
use crate::{
    Consumer, HandlerSettings, RetryPolicy, Status, Task, TaskStoreExt, handler_fn,
    on_drop::OnDrop, task::MAX_RECOVERIES,
};

pub(super) async fn lost_answers_lose_no_task_and_repeat_none(rig: Rig) -> Checked {
    let runs = Log::new();
    let nodes = [(); 2].map(|()| {
        let log = runs.clone();
        let handler = handler_fn(KIND, move |task: Task<()>| {
            log.add((task.id(), task.attempt()));
            let is_first = task.attempt() == 1;
            async move {
                if is_first {
                    Err("it broke".into())
                } else {
                    Ok(())
                }
            }
        });
        let settings = HandlerSettings::new().retry(RetryPolicy::fixed(Duration::ZERO));
        let running = RunningConsumer::start(&rig, |consumer| {
            consumer.handler(handler.settings(settings))
        });
        running.store.faults.lock().claims_to_lose = 3;
        running.store.faults.lock().settles_to_lose = 3;
        running
    });
    let added = rig.add((0..100).map(task)).await?;
    let succeeded = || {
        nodes
            .iter()
            .map(|running| running.counts().succeeded)
            .sum::<u64>()
    };
    let rule = "the tasks of a claim whose answer was lost must come back by its token, and a \
                repeated settle must be recognised";
    soon(rule, || succeeded() >= 100).await?;

    let mut runs = runs.read();
    runs.sort();
    let expected = Vec::from_iter(added.into_iter().flat_map(|id| [(id, 1), (id, 2)]));
    same(
        runs,
        expected,
        "a lost answer must neither repeat a run nor use an attempt",
    )
}

pub(super) async fn a_worker_that_is_cut_off_stops_before_another_starts(rig: Rig) -> Checked {
    let lease = Duration::from_secs(1);
    rig.add([task("a")]).await?;
    let events = Log::new();
    let log = events.clone();
    let stuck = handler_fn(KIND, move |task: Task<()>| {
        let log = log.clone();
        async move {
            if task.key() == Some("a") {
                log.add("first starts");
                let _dropped = OnDrop(|| _ = log.add("first stops"));
                pending::<()>().await;
            }
            Ok(())
        }
    });
    let first = RunningConsumer::start(&rig, |consumer| consumer.handler(stuck).lease(lease));
    soon("a due task must start", || !events.read().is_empty()).await?;
    first.store.faults.lock().is_cut = true;

    let log = events.clone();
    let quick = handler_fn(KIND, move |task: Task<()>| {
        let log = log.clone();
        async move {
            log.add(if task.attempt() == 1 {
                "second starts"
            } else {
                "an attempt was used"
            });
            Ok(())
        }
    });
    let second = RunningConsumer::start(&rig, |consumer| consumer.handler(quick));
    let rule = "the task of a consumer that cannot renew must go to another";
    soon(rule, || second.counts().succeeded == 1).await?;
    second.stop().await?;
    let rule = "a lease must last its whole `ttl`, which is the time that its consumer has to stop";
    let events = events.read();
    holds(
        events.ends_with(&["first stops", "second starts"]),
        events,
        rule,
    )?;

    let health = first.handle.health();
    holds(
        !health.is_healthy(),
        health,
        "a consumer that is cut off must say so",
    )?;
    first.store.faults.lock().is_cut = false;
    rig.add([task("b")]).await?;
    soon("a consumer must resume once its store is back", || {
        first.counts().succeeded == 1
    })
    .await
}

pub(super) async fn an_expired_lease_is_not_taken_for_an_empty_queue(rig: Rig) -> Checked {
    rig.add([task("a")]).await?;
    let store = FaultyStore::over(&rig);
    store.faults.lock().expires_a_lease = true;
    let quick = handler_fn(KIND, |_: Task<()>| async { Ok(()) });
    let consumer = Consumer::new(store).handler(quick).lease(HOUR);
    let rule = "a consumer whose lease has expired must run the due tasks under a new one";
    same(consumer.run_until_idle().await?.succeeded, 1, rule)
}

pub(super) async fn a_task_that_kills_its_process_fails_alone(rig: Rig) -> Checked {
    const GOOD: usize = 100;
    rig.add([task("poison")]).await?;
    rig.add((0..GOOD).map(task)).await?;
    let deaths = Log::new();
    let start = || {
        let (log, before) = (deaths.clone(), deaths.read().len());
        let handler = handler_fn(KIND, move |task: Task<()>| {
            if task.key() == Some("poison") {
                log.add(task.attempt());
            }
            // From the poison's start on, this process finishes nothing.
            let is_dead = log.read().len() > before;
            async move { if is_dead { pending().await } else { Ok(()) } }
        });
        RunningConsumer::start(&rig, |consumer| consumer.handler(handler))
    };
    for life in 0..=MAX_RECOVERIES as usize {
        let running = start();
        let rule = "a task must run again after each of its first 5 recoveries";
        soon(rule, || deaths.read().len() > life).await?;
        running.kill(&rig).await?;
    }

    let _last = start();
    let soon = BoundedWait::new("every task must end, whatever dies");
    let all = || (0..GOOD).map(task).chain([task("poison")]);
    let statuses = loop {
        let answers = rig.store.enqueue_all(all()).await?;
        let statuses = Vec::from_iter(answers.iter().map(|answer| answer.status()));
        if statuses.iter().all(|status| status.is_finished()) {
            break statuses;
        }
        soon.again().await?;
    };
    same(
        statuses[GOOD],
        Status::Failed,
        "a task that keeps killing its process must fail",
    )?;
    let rule = "the tasks beside it must succeed: give a consumer one suspect at a time";
    same(&statuses[..GOOD], [Status::Succeeded; GOOD], rule)?;
    same(
        deaths.read(),
        [1; MAX_RECOVERIES as usize + 1],
        "a crash must use no attempt",
    )
}
