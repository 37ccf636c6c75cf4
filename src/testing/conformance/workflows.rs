//! Steps, sleeps and signals.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};

use super::{
    admin::AdminRig,
    check::{Checked, holds, lacks, same, stale},
    rig::{HOUR, KIND, Rig, SUCCESS, ids, task},
};
use crate::{
    Consumer, Counts, Error, HandlerFn, HandlerSettings, NewTask, Retention, RetryPolicy, Status,
    StepKind, Task, TaskId, TaskStoreExt, handler_fn,
    store::{NewStep, NewWait, Outcome, PruneRequest, WorkflowStore},
};

impl Rig {
    pub(super) async fn workflows(&self) -> Checked<&dyn WorkflowStore> {
        if self.store.workflows().is_none() {
            lacks(
                "workflows",
                self.store.enqueue(task("sharded").shards(2)).await,
            )?;
        }
        Ok(self
            .store
            .workflows()
            .ok_or(Error::Unsupported("workflows"))?)
    }

    /// Runs `handlers` until nothing is due. A failed attempt is due again at once.
    pub(super) async fn work(
        &self,
        handlers: impl IntoIterator<Item = HandlerFn>,
    ) -> Checked<Counts> {
        let settings = HandlerSettings::new()
            .max_attempts(2)
            .retry(RetryPolicy::fixed(Duration::ZERO));
        let handlers = handlers.into_iter().map(|it| it.settings(settings.clone()));
        let consumer = handlers.fold(Consumer::new(self.store.clone()), Consumer::handler);
        Ok(consumer.run_until_idle().await?)
    }
}

fn waiting_for(signal: &str) -> Outcome {
    let waits = vec![NewWait::new(StepKind::Signal, signal, Some(HOUR))];
    Outcome::Parked { waits }
}

pub(super) async fn a_step_is_written_once_and_only_by_its_owner(rig: Rig) -> Checked {
    let (store, dying, lease) = (
        rig.workflows().await?,
        rig.lease().await?,
        rig.lease().await?,
    );
    let id = rig.add([task("a")]).await?[0];
    let step = |name, value: &str| NewStep::new(StepKind::Step, name, Some(value.to_owned()));
    let old = rig.claim_one(&dying).await?;
    for (name, value, kept) in [("a", "1", "1"), ("a", "2", "1"), ("A", "3", "3")] {
        let stored = store.save_step(old.claim, &step(name, value)).await?;
        same(
            stored.as_deref(),
            Some(kept),
            "a step keeps its first value, under its exact name",
        )?;
    }
    rig.crash(&dying).await?;
    let new = rig.claim_one(&lease).await?;
    stale(
        store.save_step(old.claim, &step("b", "4")).await,
        "a stale run fills no step",
    )?;
    stale(
        store.save_children(old.claim, "c", Vec::new()).await,
        "a stale run spawns nothing",
    )?;
    same(
        store.read_steps(id, None).await?.len(),
        2,
        "a task's steps outlast its run",
    )?;

    rig.finish(&new, SUCCESS).await?;
    let prune = PruneRequest::new([KIND], Retention::default().keyed(Duration::ZERO), 10);
    rig.store.prune(&prune).await?;
    same(
        store.read_steps(id, None).await?,
        [],
        "a task's steps are pruned with it",
    )
}

pub(super) async fn a_filled_step_is_not_run_again_and_gives_fresh_attempts(rig: Rig) -> Checked {
    rig.workflows().await?;
    rig.add([task("a")]).await?;
    let calls = Arc::new(AtomicU32::new(0));
    let counter = Arc::clone(&calls);
    let handler = handler_fn(KIND, move |task: Task<()>| {
        let calls = Arc::clone(&counter);
        async move {
            let before = calls.load(SeqCst);
            for at in 0..4 {
                let call = || async { Ok(calls.fetch_add(1, SeqCst)) };
                let value = task.step(format!("step {at}"), call).await?;
                if value != at || calls.load(SeqCst) > before {
                    return Err("it broke after a new step".into());
                }
            }
            Ok(())
        }
    });
    let counts = rig.work([handler]).await?;
    let rule = "each step runs once, and the attempts start again after it";
    same(
        (calls.load(SeqCst), counts.retried, counts.succeeded),
        (4, 4, 1),
        rule,
    )
}

pub(super) async fn a_signal_wakes_its_task_whenever_it_comes(rig: Rig) -> Checked {
    rig.workflows().await?;
    let lease = rig.lease().await?;
    let all = rig
        .add(["before", "during", "after", "other"].map(task))
        .await?;
    let send = async |at: usize, name| rig.store.signal(all[at], name, at).await;
    send(0, "go").await?;
    let held = rig.claim(&lease, 4).await?;
    send(1, "go").await?;
    for held in &held {
        rig.finish(held, waiting_for("go")).await?;
    }
    let answers = [
        send(2, "go").await?,
        send(2, "go").await?,
        send(3, "stop").await?,
    ];
    same(
        answers,
        [true, false, true],
        "the first value of a signal wins",
    )?;
    let rule = "a signal wakes the task that waits for it, and no other";
    same(ids(&rig.claim_soon(&lease, 3).await?), &all[..3], rule)?;
    same(ids(&rig.claim(&lease, 4).await?), [], rule)?;
    let unknown = rig.store.signal(TaskId::new(i64::MAX), "go", ()).await;
    holds(
        matches!(unknown, Err(Error::NotFound(_))),
        unknown,
        "a signal needs a task",
    )
}

pub(super) async fn a_run_that_a_timer_woke_keeps_its_backoff(rig: Rig) -> Checked {
    rig.workflows().await?;
    let lease = rig.lease().await?;
    rig.add([task("a")]).await?;
    let waits = vec![NewWait::new(StepKind::Sleep, "nap", Some(Duration::ZERO))];
    rig.finish(&rig.claim_one(&lease).await?, Outcome::Parked { waits })
        .await?;
    let (error, delay) = ("it broke".to_owned(), HOUR);
    rig.finish(
        &rig.claim_one(&lease).await?,
        Outcome::Retried { error, delay },
    )
    .await?;
    let rule = "the run after a sleep is retried only after its delay";
    same(ids(&rig.claim(&lease, 1).await?), [], rule)
}

pub(super) async fn a_timer_outlasts_other_wakes_and_a_timeout_is_recorded(
    rig: AdminRig,
) -> Checked {
    const SHORT: Duration = Duration::from_millis(30);
    rig.workflows().await?;
    let id = rig.add([task("a")]).await?[0];
    let handler = || {
        handler_fn(KIND, |task: Task<()>| async move {
            let (late, prompt) = (task.signal("late", SHORT), task.signal("prompt", HOUR));
            let (late, prompt, slept) = futures::join!(late, prompt, task.sleep("nap", SHORT));
            let values: [Option<u8>; 2] = [late?, prompt?];
            slept?;
            Ok(task.set_output(values)?)
        })
    };
    rig.work([handler()]).await?;
    let until =
        |task: &crate::TaskRecord| task.workflow().waits.iter().filter_map(|it| it.until).max();
    let first = rig.admin.find_task(id).await?;
    rig.pass(SHORT).await?;
    rig.work([handler()]).await?;
    let second = rig.admin.find_task(id).await?;
    let rule = "a parked task is due at its earliest timer, which counts from its first wait";
    same(
        (second.is_parked(rig.now().await?), Some(second.run_at)),
        (true, until(&first)),
        rule,
    )?;
    same(second.attempts, 0, "parking uses no attempt")?;
    let moved = rig.admin.reschedule_task(id, rig.now().await?).await;
    holds(
        matches!(moved, Err(Error::Conflict(_))),
        moved,
        "a parked task keeps its time",
    )?;

    let answers = [
        rig.store.signal(id, "late", 1).await?,
        rig.store.signal(id, "prompt", 2).await?,
    ];
    same(
        answers,
        [false, true],
        "a signal that has timed out takes no value",
    )?;
    rig.work([handler()]).await?;
    let output = rig.admin.find_task(id).await?.output;
    same(
        output.as_deref(),
        Some("[null,2]"),
        "a replay sees the timeout and the value",
    )
}

pub(super) async fn a_parked_task_keeps_its_place_in_line_and_its_key(rig: Rig) -> Checked {
    rig.workflows().await?;
    rig.needs_key_policies().await?;
    let (lease, replacing) = (rig.lease().await?, NewTask::new(KIND, ()).replace("k"));
    let first = rig
        .add([task("head").serial_key("line"), replacing.clone()])
        .await?;
    for held in rig.claim_soon(&lease, 2).await? {
        rig.finish(&held, waiting_for("go")).await?;
    }
    let second = rig
        .add([task("next").serial_key("line"), replacing])
        .await?;
    let rule = "a parked task is not replaced, and nothing behind it runs";
    holds(second[1] != first[1], &second, rule)?;
    same(ids(&rig.claim(&lease, 4).await?), [], rule)?;
    for &id in &first {
        rig.store.signal(id, "go", ()).await?;
    }
    let woken = rig.claim_soon(&lease, 2).await?;
    same(ids(&woken), first, rule)?;
    same(rig.status("next").await?, Status::Pending, rule)
}
