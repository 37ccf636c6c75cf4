//! The guarantees that a real consumer gives on a healthy store.

use std::{future::pending, panic::resume_unwind, sync::Arc, time::Duration};

use tokio::{sync::Semaphore, time::sleep};

use super::{
    check::{Checked, broken, holds, invalid, same, soon},
    rig::{HOUR, KIND, Rig, task},
    running_consumer::{Log, RunningConsumer},
};
use crate::{
    Consumer, HandlerSettings, NewTask, Retention, RetryPolicy, Status, Task, TaskError,
    TaskStoreExt, handler_fn,
    on_drop::OnDrop,
    store::{ClaimRequest, PruneRequest, Remaining},
    time::{CENTURY, LATEST},
};

pub(super) async fn a_consumer_outlives_its_handlers_and_counts_their_attempts(
    rig: Rig,
) -> Checked {
    let acting = |act: &str| NewTask::new(KIND, act).key(act);
    let script = [
        (acting("succeed"), "succeed", 1, Status::Succeeded),
        (acting("fail twice"), "fail twice", 3, Status::Succeeded),
        (acting("fail"), "fail", 3, Status::Failed),
        (
            acting("one try").max_attempts(1),
            "one try",
            1,
            Status::Failed,
        ),
        (acting("give up"), "give up", 1, Status::Failed),
        (acting("panic"), "panic", 3, Status::Failed),
        (acting("hang").max_attempts(2), "hang", 2, Status::Failed),
        (acting("shout"), "shout", 3, Status::Failed),
        (task("undecodable"), "undecodable", 0, Status::Failed),
    ];
    rig.add(script.iter().map(|(task, ..)| task.clone()))
        .await?;
    rig.add([NewTask::new("next deploy", ())]).await?;

    let runs = Log::new();
    let log = runs.clone();
    let handler = handler_fn(KIND, move |task: Task<String>| {
        log.add((task.payload().clone(), task.attempt()));
        async move {
            match (task.payload().as_str(), task.attempt()) {
                ("succeed", _) | ("fail twice", 3) => Ok(()),
                ("give up", _) => Err(TaskError::permanent("no")),
                // Unlike `panic!`, this prints nothing.
                ("panic", _) => resume_unwind(Box::new("a panic")),
                ("hang", _) => pending().await,
                ("shout", _) => Err("\0'错😀".repeat(1 << 20).into()),
                _ => Err("it broke".into()),
            }
        }
    });
    let settings = HandlerSettings::new()
        .max_attempts(3)
        .timeout(Duration::from_millis(50));
    let handler = handler.settings(settings.retry(RetryPolicy::fixed(Duration::from_millis(1))));
    let running = RunningConsumer::start(&rig, |consumer| consumer.handler(handler));
    let ended = || running.counts().succeeded + running.counts().failed;
    soon("every task must end, whatever its handler does", || {
        ended() >= 9
    })
    .await?;
    running.stop().await?;
    for (_, key, attempts, status) in script {
        let seen = runs.read().into_iter().filter(|(act, _)| act == key);
        let rule = format!("the task {key:?} must run once for each of its attempts");
        same(
            Vec::from_iter(seen.map(|run| run.1)),
            Vec::from_iter(1..=attempts),
            &rule,
        )?;
        same(
            rig.status(key).await?,
            status,
            &format!("the task {key:?} must end so"),
        )?;
    }

    let later = handler_fn("next deploy", |_: Task<()>| async { Ok(()) });
    let counts = Consumer::new(rig.store)
        .handler(later)
        .run_until_idle()
        .await?;
    same(
        counts.succeeded,
        1,
        "a kind with no handler must wait for a consumer that has one",
    )
}

pub(super) async fn snoozing_and_stopping_use_no_attempt(rig: Rig) -> Checked {
    const RESTARTS: usize = 30;
    const SNOOZES_EACH: usize = 2;
    rig.add([task("a").max_attempts(1)]).await?;
    let attempts = Log::new();
    for restart in 1..=RESTARTS {
        let last_run = restart * (SNOOZES_EACH + 1);
        let log = attempts.clone();
        let handler = handler_fn(KIND, move |task: Task<()>| {
            let run = log.add(task.attempt());
            async move {
                if run < last_run {
                    return Err(TaskError::snooze(Duration::ZERO));
                }
                task.cancelled().await;
                match restart % 3 {
                    0 => Err(TaskError::interrupted()),
                    1 => Err("stopped midway".into()),
                    _ => pending().await,
                }
            }
        });
        let grace = Duration::from_millis(20);
        let running =
            RunningConsumer::start(&rig, |consumer| consumer.handler(handler).grace(grace));
        let rule = "a task that was snoozed or handed back must run again";
        soon(rule, || attempts.read().len() >= last_run).await?;
        running.stop().await?;
        let rule = "a stop must hand the running task back";
        same(rig.status("a").await?, Status::Pending, rule)?;
    }
    let rule = "neither a snooze nor a stop may use an attempt or count as a recovery";
    same(attempts.read(), [1; RESTARTS * (SNOOZES_EACH + 1)], rule)?;
    same(
        rig.claim_one(&rig.lease().await?).await?.task.recoveries,
        0,
        rule,
    )
}

pub(super) async fn the_longest_waits_never_wrap_into_the_past(rig: Rig) -> Checked {
    let endless = task("endless").delay(Duration::MAX);
    invalid(rig.store.enqueue(endless).await, "delay")?;
    let year_10000 = task("too late").run_at(LATEST + Duration::from_secs(1));
    invalid(rig.store.enqueue(year_10000).await, "run_at")?;

    let began = rig.now().await?;
    rig.add([task("delayed").delay(CENTURY)]).await?;
    rig.add(["succeed", "snooze", "retry after", "back off"].map(task))
        .await?;
    let handler = handler_fn(KIND, |task: Task<()>| async move {
        match task.key() {
            Some("snooze") => Err(TaskError::snooze(Duration::MAX)),
            Some("retry after") => Err(TaskError::retry_after(Duration::MAX, "later")),
            Some("back off") => Err("it broke".into()),
            _ => Ok(()),
        }
    });
    let settings = HandlerSettings::new().timeout(Duration::MAX);
    let handler = handler.settings(settings.retry(RetryPolicy::fixed(Duration::MAX)));
    let running = RunningConsumer::start(&rig, |consumer| consumer.handler(handler));
    let rule = "an outcome with the longest delay must be stored";
    soon(rule, || running.counts().total() >= 4).await?;
    let counts = running.stop().await?;
    let rule = "a wait of 100 years must be kept, and not wrap into the past";
    same((counts.total(), counts.retried), (4, 2), rule)?;
    let request = ClaimRequest::new(&rig.lease().await?, [(KIND, 10)]);
    let batch = rig.ask(&request).await?.1.batches.remove(0);
    let waits = matches!(batch.remaining, Remaining::Later(at) if at >= began + CENTURY);
    holds(waits && batch.tasks.is_empty(), batch, rule)?;

    for period in [CENTURY, Duration::MAX] {
        let request = PruneRequest::new([KIND], Retention::default().keyed(period), 10);
        let rule = "the longest retention must keep a task that has just finished";
        same(rig.store.prune(&request).await?, 0, rule)?;
    }
    Ok(())
}

pub(super) async fn a_new_kind_gets_the_next_free_slot(rig: Rig) -> Checked {
    rig.add((0..500).map(|n| task(n).priority(100))).await?;
    let (starts, ends) = (Log::new(), Arc::new(Semaphore::new(0)));
    let [common, rare] = [KIND, "rare"].map(|kind| {
        let (starts, ends) = (starts.clone(), Arc::clone(&ends));
        handler_fn(kind, move |_: Task<()>| {
            starts.add(kind);
            let ends = Arc::clone(&ends);
            async move {
                ends.acquire().await?.forget();
                Ok(())
            }
        })
    });
    let _running = RunningConsumer::start(&rig, |consumer| {
        consumer.handler(common).handler(rare).concurrency(2)
    });
    let rule = "a consumer must fill its slots";
    soon(rule, || starts.read().len() == 2).await?;
    rig.add([NewTask::new("rare", ())]).await?;
    // A store need send no wake-up, so a poll must have fallen due.
    rig.pass(Duration::from_millis(150)).await?;
    ends.add_permits(1);
    soon(rule, || starts.read().len() == 3).await?;
    let rule = "a claim must serve its kinds in the order asked, whatever their priorities";
    same(starts.read(), [KIND, KIND, "rare"], rule)
}

pub(super) async fn a_consumer_neither_hoards_nor_spins(rig: Rig) -> Checked {
    rig.add((0..500).map(task)).await?;
    rig.add([task("later").delay(HOUR)]).await?;
    let slow = handler_fn(KIND, |task: Task<()>| async move {
        task.cancelled().await;
        Ok(())
    });
    let busy = RunningConsumer::start(&rig, |consumer| consumer.handler(slow).concurrency(4));
    soon("a consumer must fill its slots", || {
        busy.handle.running() == 4
    })
    .await?;
    let left = rig.claim(&rig.lease().await?, 1000).await?.len();
    holds(
        left >= 450,
        left,
        "a consumer of 4 slow tasks must leave the backlog to others",
    )?;
    let counts = busy.stop().await?;
    same(
        counts.succeeded,
        4,
        "a stop must wait for the running tasks, and start no other",
    )?;

    let quick = handler_fn(KIND, |_: Task<()>| async { Ok(()) });
    let idle = RunningConsumer::start(&rig, |consumer| consumer.handler(quick).poll_interval(HOUR));
    let claims = || idle.store.faults.lock().claims;
    let rule = "a stop must hand back the tasks that had not started";
    soon(rule, || {
        claims() > 0 && idle.counts().succeeded == 496 - left as u64
    })
    .await?;
    let before = claims();
    rig.pass(Duration::from_millis(400)).await?;
    let rule = "an idle consumer must sleep: answer `Remaining::Due` and send wake-ups only when \
                there may be work";
    holds(
        claims() - before < 8,
        format!("{} claims", claims() - before),
        rule,
    )
}

pub(super) async fn a_handler_that_outlasts_many_leases_runs_once(rig: Rig) -> Checked {
    // A busy machine may miss a short lease through no fault of the store.
    for lease in [200, 600, 1800, 5400].map(Duration::from_millis) {
        let (kind, events) = (format!("{lease:?}"), Log::new());
        rig.add([NewTask::new(&kind, ())]).await?;
        let nodes = [(); 2].map(|()| {
            let log = events.clone();
            let handler = handler_fn(&kind, move |_: Task<()>| {
                let log = log.clone();
                async move {
                    log.add("start");
                    let _end = OnDrop(|| _ = log.add("end"));
                    sleep(lease * 10).await;
                    Ok(())
                }
            });
            RunningConsumer::start(&rig, |consumer| consumer.handler(handler).lease(lease))
        });
        let has_warned = |running: &RunningConsumer| !running.handle.health().warnings().is_empty();
        let was_lost = || nodes.iter().any(has_warned);
        let has_started = || !events.read().is_empty();
        soon("a due task must start", || has_started() || was_lost()).await?;
        let has_ended = || nodes.iter().any(|running| running.counts().total() > 0);
        while has_started() && !has_ended() {
            rig.pass(lease / 4).await?;
        }
        if nodes.iter().any(|running| running.counts().succeeded > 0)
            && events.read() == ["start", "end"]
        {
            return Ok(());
        }
        let rule = "a task must not go to a second consumer while the first renews its lease";
        holds(was_lost(), events.read(), rule)?;
    }
    Err(broken("a lease that is renewed in time must live on"))
}
