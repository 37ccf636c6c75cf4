//! Tasks that run one at a time, in order.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{
    check::{BoundedWait, Checked, holds, lacks, one, race, same, soon},
    rig::{HOUR, KIND, NONE, Rig, SUCCESS, failure, keys, retry, task},
    running_consumer::RunningConsumer,
};
use crate::{
    Fired, NewTask, Overlap, Schedule, Status, Task, TaskStoreExt, handler_fn,
    store::{ClaimRequest, Outcome, Renewal, Settled},
};

pub(super) async fn needs_serial_keys(rig: &Rig) -> Checked {
    if rig.store.capabilities().serial_keys {
        return Ok(());
    }
    lacks(
        "serial keys",
        rig.store.enqueue(task("a").serial_key("line")).await,
    )
}

pub(super) async fn a_serial_key_runs_one_task_at_a_time_in_order(rig: Rig) -> Checked {
    needs_serial_keys(&rig).await?;
    let (lease, dying) = (rig.lease().await?, rig.lease().await?);
    let lined = |key| task(key).serial_key("line");
    rig.add([
        lined("1"),
        lined("2").priority(9).continue_on_failure(),
        lined("3"),
        lined("4"),
    ])
    .await?;
    rig.add([NewTask::new("other", ()).serial_key("line"), lined("6")])
        .await?;
    rig.add([
        task("case").serial_key("LINE"),
        task("space").serial_key("line "),
    ])
    .await?;
    let heads = rig.claim_soon(&lease, 3).await?;
    let rule = "only the oldest task of each serial key is claimed; keys differ byte for byte";
    same(keys(&heads), ["1", "case", "space"], rule)?;
    same(
        heads[0].task.serial_key.as_deref(),
        Some("line"),
        "a claim tells the serial key",
    )?;

    let rule = "the head keeps its place through a retry, a release and a recovery";
    let mut head = heads[0].clone();
    for outcome in [retry(Duration::ZERO), Outcome::Released] {
        rig.finish(&head, outcome).await?;
        head = one(rig.claim_soon(&dying, 1).await?, rule)?;
        same(head.task.id, heads[0].task.id, rule)?;
    }
    rig.crash(&dying).await?;

    let rule = "a head that succeeds, is cancelled, or fails with `continue_on_failure` lets exactly the next task go";
    for (key, outcome) in [
        ("1", SUCCESS),
        ("2", failure()),
        ("3", Outcome::Cancelled),
        ("4", SUCCESS),
    ] {
        let held = rig.claim_soon(&lease, 1).await?;
        same(keys(&held), [key], rule)?;
        same(keys(&rig.claim(&lease, 10).await?), NONE, rule)?;
        rig.finish(&held[0], outcome).await?;
    }
    let rule = "a serial key spans kinds";
    same(keys(&rig.claim(&lease, 10).await?), NONE, rule)?;
    let soon = BoundedWait::new(rule);
    let other = loop {
        match rig
            .ask(&ClaimRequest::new(&lease, [("other", 1)]))
            .await?
            .0
            .pop()
        {
            Some(other) => break other,
            None => soon.again().await?,
        }
    };
    rig.finish(&other, SUCCESS).await?;

    let last = one(rig.claim_soon(&lease, 1).await?, rule)?;
    rig.finish(&last, retry(HOUR)).await?;
    rig.add([lined("7")]).await?;
    same(
        keys(&rig.claim(&lease, 10).await?),
        NONE,
        "a head that is not due holds its line",
    )
}

pub(super) async fn a_failed_head_holds_its_line_unless_it_is_a_schedules(rig: Rig) -> Checked {
    needs_serial_keys(&rig).await?;
    let lease = rig.lease().await?;
    let queued = Schedule::new("a", "@daily")
        .kind(KIND)
        .overlap(Overlap::Queue);
    rig.add(["export", "delete"].map(|key| task(key).serial_key("line")))
        .await?;
    rig.store.fire_now(&queued).await?;
    let second = rig.store.fire_now(&queued).await?;
    for head in rig.claim_soon(&lease, 2).await? {
        rig.finish(&head, failure()).await?;
    }
    rig.add([task("farewell").serial_key("line")]).await?;

    let rule = "a failed head holds its line, but the line of a schedule goes on";
    let next = one(rig.claim_soon(&lease, 1).await?, rule)?;
    same(Fired::Enqueued(next.task.id), second, rule)?;
    same(keys(&rig.claim(&lease, 10).await?), NONE, rule)
}

pub(super) async fn busy_serial_keys_keep_their_order_and_strand_nothing(rig: Rig) -> Checked {
    const LINES: usize = 6;
    const LENGTH: usize = 12;
    needs_serial_keys(&rig).await?;
    // Each run writes its number as it starts and as it ends, so an overlap shows.
    let log = Arc::new(Mutex::new(BTreeMap::<usize, Vec<usize>>::new()));
    let nodes = [(); 3].map(|()| {
        let log = Arc::clone(&log);
        let handler = handler_fn(KIND, move |task: Task<(usize, usize)>| {
            let (log, (line, n)) = (Arc::clone(&log), *task.payload());
            async move {
                log.lock().entry(line).or_default().push(n);
                tokio::task::yield_now().await;
                log.lock().entry(line).or_default().push(n);
                Ok(())
            }
        });
        RunningConsumer::start(&rig, |consumer| consumer.handler(handler))
    });
    // One by one, so that inserts race with the settles of the heads before them.
    let producers = race(LINES, |line| {
        let rig = rig.clone();
        async move {
            for n in 0..LENGTH {
                rig.add([NewTask::new(KIND, (line, n)).serial_key(line.to_string())])
                    .await?;
            }
            Ok(())
        }
    });
    producers.await?;
    let succeeded = || {
        nodes
            .iter()
            .map(|running| running.counts().succeeded)
            .sum::<u64>()
    };
    let rule = "no task may stay blocked when its insert races with the end of the one before";
    soon(rule, || succeeded() >= (LINES * LENGTH) as u64).await?;
    let expected = Vec::from_iter((0..LENGTH).flat_map(|n| [n, n]));
    let rule = "the tasks of a serial key must run one at a time, in the order enqueued";
    log.lock()
        .values()
        .try_for_each(|runs| same(runs, &expected, rule))
}

pub(super) async fn a_replacing_fire_cancels_the_earlier_tasks(rig: Rig) -> Checked {
    let schedule = Schedule::new("a", "@daily")
        .kind(KIND)
        .overlap(Overlap::Replace);
    let replace = || rig.store.fire_now(&schedule);
    if !rig.store.capabilities().serial_keys {
        return lacks("serial keys", replace().await);
    }
    let (lease, bystander) = (rig.lease().await?, rig.lease().await?);
    replace().await?;
    let rule = "`Guard::Replace` cancels a pending task at once";
    let mut latest = replace().await?;
    for outcome in [Some(retry(Duration::ZERO)), Some(SUCCESS), None] {
        let running = one(rig.claim_soon(&lease, 1).await?, rule)?;
        same(latest, Fired::Enqueued(running.task.id), rule)?;
        latest = replace().await?;
        let rule = "a running task is asked to stop by the renewals of its own lease";
        for (lease, cancel) in [(&lease, vec![running.task.id]), (&bystander, Vec::new())] {
            same(
                rig.store.renew(lease).await?,
                Renewal::Held { cancel },
                rule,
            )?;
        }
        let early = rig.claim(&lease, 10).await?;
        holds(
            early.is_empty(),
            early,
            "the new task waits until the old one has stopped",
        )?;

        let rule = "a task that was asked to stop may succeed, but is cancelled in place of \
                    becoming pending again";
        match outcome {
            Some(SUCCESS) => rig.finish(&running, SUCCESS).await?,
            Some(outcome) => {
                let answer = rig.settle(&running, outcome).await?;
                same(answer, Settled::Applied(Status::Cancelled), rule)?;
            }
            None => same(rig.crash(&lease).await?, (0, 1), rule)?,
        }
    }
    let last = one(rig.claim_soon(&bystander, 1).await?, rule)?;
    same(
        latest,
        Fired::Enqueued(last.task.id),
        "a head that ends in recovery lets the next go",
    )?;

    let rule = "`Guard::Replace` fails a task that waits to retry, and lets the new one go";
    rig.finish(&last, retry(Duration::ZERO)).await?;
    let answer = replace().await?;
    let new = one(rig.claim_soon(&bystander, 1).await?, rule)?;
    same(answer, Fired::Enqueued(new.task.id), rule)?;
    let repeated = rig.settle(&last, Outcome::Released).await?;
    let is_failed = matches!(
        repeated,
        Settled::AlreadySettled(Status::Failed) | Settled::Stale
    );
    holds(is_failed, repeated, rule)
}
