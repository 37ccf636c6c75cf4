//! Keys that are used again and again: unique, replace, debounce and throttle.

use std::time::Duration;

use super::{
    admin::AdminRig,
    check::{Checked, holds, invalid, lacks, one, race, same},
    rig::{HOUR, Held, KIND, Rig, SUCCESS, failure, ids, retry, task},
};
use crate::{
    Enqueued, Error, ListRequest, NewTask, Retention, Status, TaskFilter, TaskStoreExt,
    store::{Lease, Outcome, PruneRequest},
    task::limits::{KEY_BYTES, NAME_BYTES},
    time::later,
};

fn job(payload: usize) -> NewTask {
    NewTask::new(KIND, payload)
}

impl Rig {
    pub(super) async fn needs_key_policies(&self) -> Checked {
        match self.store.key_policies() {
            Some(_) => Ok(()),
            None => lacks("key policies", self.store.enqueue(job(0).unique("k")).await),
        }
    }

    /// Claims the one task that may run, which must have `payload`.
    async fn start(&self, lease: &Lease, payload: usize) -> Checked<Held> {
        let rule = "only one task of a key runs at a time, with the latest payload";
        let held = one(self.claim_soon(lease, 1).await?, rule)?;
        same(&held.task.payload, &payload.to_string(), rule)?;
        Ok(held)
    }
}

pub(super) async fn a_unique_key_is_taken_until_its_task_ends(rig: Rig) -> Checked {
    rig.needs_key_policies().await?;
    let (store, lease) = (&rig.store, rig.lease().await?);
    let rule = "a unique key is a duplicate while its task waits or runs, and is then free";
    for (payload, outcome) in [SUCCESS, failure(), Outcome::Cancelled]
        .into_iter()
        .enumerate()
    {
        let id = rig.add([job(payload).unique("k")]).await?[0];
        let again = async || store.enqueue(job(9).unique("k")).await;
        same(
            again().await?,
            Enqueued::duplicate(id, Status::Pending),
            rule,
        )?;
        let held = rig.start(&lease, payload).await?;
        same(
            again().await?,
            Enqueued::duplicate(id, Status::Processing),
            rule,
        )?;
        same(
            &held.task.key,
            &None,
            "a policy's key is no idempotency key",
        )?;
        rig.finish(&held, outcome).await?;
    }
    let longest = |end| "k".repeat(KEY_BYTES - 1) + end;
    let of_longest_kind = |key| NewTask::new("n".repeat(NAME_BYTES), ()).unique(key);
    rig.add(["k", "K", "k "].map(|key| job(0).unique(key)))
        .await?;
    rig.add([task("k"), NewTask::new("other", ()).unique("k")])
        .await?;
    rig.add([longest("a"), longest("b")].map(of_longest_kind))
        .await?;
    let rule = "tasks with different keys do not wait for each other";
    same(rig.claim_soon(&lease, 4).await?.len(), 4, rule)
}

pub(super) async fn a_task_takes_one_key_at_most(rig: Rig) -> Checked {
    rig.needs_key_policies().await?;
    for (task, field) in [
        (task("k").unique("k"), "unique"),
        (job(0).unique("k").replace("k"), "replace"),
        (job(0).throttle("k", HOUR).serial_key("line"), "throttle"),
        (job(0).throttle("k", Duration::MAX), "throttle"),
        (job(0).debounce("k", HOUR, HOUR).delay(HOUR), "debounce"),
        (job(0).replace(""), "replace"),
        (job(0).serial_key("taskwheel:key:1"), "serial_key"),
    ] {
        invalid(rig.store.enqueue(task).await, field)?;
    }
    Ok(())
}

pub(super) async fn a_replacement_takes_the_place_of_the_waiting_task(rig: AdminRig) -> Checked {
    rig.needs_key_policies().await?;
    let (store, lease) = (&rig.store, rig.lease().await?);
    let first = job(1).replace("k").priority(1).max_attempts(7);
    let id = rig.add([first]).await?[0];
    let held = rig.start(&lease, 1).await?;
    if store.capabilities().checkpoints {
        store.checkpoint(held.claim, "1").await?;
    }
    rig.finish(&held, retry(HOUR)).await?;

    let rule = "a waiting task takes the new payload, time and options, and starts afresh";
    let answer = store.enqueue(job(2).replace("k").priority(2)).await?;
    same(answer, Enqueued::replaced(id), rule)?;
    same(rig.admin.find_task(id).await?.priority, 2, rule)?;
    let task = rig.start(&lease, 2).await?.task;
    let found = (task.id, task.attempts, task.max_attempts, task.checkpoint);
    same(found, (id, 0, None, None), rule)
}

pub(super) async fn the_tasks_of_one_insert_take_their_keys_in_order(rig: Rig) -> Checked {
    rig.needs_key_policies().await?;
    let old = rig.add([job(0).replace("old")]).await?[0];
    let tasks = [
        job(1).replace("new").delay(HOUR),
        job(2),
        job(3).replace("old"),
        job(4).replace("new"),
        job(5).unique("new"),
        job(6).replace("old"),
    ];
    let answers = rig.store.enqueue_all(tasks).await?;
    let (new, plain) = (answers[0].id(), answers[1].id());
    let expected = [
        Enqueued::added(new),
        Enqueued::added(plain),
        Enqueued::replaced(old),
        Enqueued::replaced(new),
        Enqueued::duplicate(new, Status::Pending),
        Enqueued::replaced(old),
    ];
    let rule = "the tasks of one insert do what they would do one after another";
    same(answers, expected, rule)?;
    let held = rig.claim_soon(&rig.lease().await?, 3).await?;
    let payloads = Vec::from_iter(held.iter().map(|held| &*held.task.payload));
    same(payloads, ["6", "4", "2"], rule)
}

pub(super) async fn a_running_task_gets_one_successor_and_gives_way_to_it(
    rig: AdminRig,
) -> Checked {
    rig.needs_key_policies().await?;
    let mut lease = rig.lease().await?;
    rig.add([job(0).replace("k")]).await?;
    let mut running = rig.start(&lease, 0).await?;
    let snooze = Outcome::Snoozed { delay: HOUR };
    let endings = [
        (Some(SUCCESS), Status::Succeeded),
        (Some(failure()), Status::Failed),
        (Some(retry(HOUR)), Status::Cancelled),
        (Some(snooze), Status::Cancelled),
        (Some(Outcome::Released), Status::Cancelled),
        (None, Status::Cancelled),
    ];
    for (payload, (outcome, status)) in (1..).zip(endings) {
        let successor = rig.add([job(99).replace("k")]).await?[0];
        let answer = rig.store.enqueue(job(payload).replace("k")).await?;
        let rule = "a running task gets one successor, which waits for it";
        same(answer, Enqueued::replaced(successor), rule)?;
        same(ids(&rig.claim(&lease, 10).await?), [], rule)?;
        match outcome {
            Some(outcome) => drop(rig.settle(&running, outcome).await?),
            None => {
                rig.crash(&lease).await?;
                lease = rig.lease().await?;
            }
        }
        let rule = "a task that would run again while its successor waits is cancelled at once";
        same(
            rig.admin.find_task(running.task.id).await?.status,
            status,
            rule,
        )?;
        running = rig.start(&lease, payload).await?;
    }
    Ok(())
}

pub(super) async fn a_debounce_waits_for_quiet_but_not_for_ever(rig: AdminRig) -> Checked {
    rig.needs_key_policies().await?;
    let enqueue = async |quiet| {
        let before = rig.now().await?;
        let answer = rig
            .store
            .enqueue(job(0).debounce("k", quiet, HOUR * 3))
            .await?;
        let task = rig.admin.find_task(answer.id()).await?;
        Checked::Ok((later(before, quiet)..=later(rig.now().await?, quiet), task))
    };
    for quiet in [HOUR, HOUR * 2, HOUR] {
        let (expected, task) = enqueue(quiet).await?;
        let rule = "a debounced task is due its quiet time after the last enqueue";
        holds(expected.contains(&task.run_at), task, rule)?;
    }
    let (_, task) = enqueue(HOUR * 4).await?;
    let rule = "a debounced task is due at most its longest wait after the first enqueue";
    same(task.run_at, later(task.created_at, HOUR * 3), rule)
}

pub(super) async fn a_throttle_keeps_starts_a_period_apart(rig: AdminRig) -> Checked {
    rig.needs_key_policies().await?;
    let lease = rig.lease().await?;
    let throttled = |payload| job(payload).throttle("k", HOUR);
    let first = rig.add([throttled(1)]).await?[0];
    let held = rig.start(&lease, 1).await?;
    let start = rig.admin.find_task(first).await?.started_at;
    let next_start = start.map(|start| later(start, HOUR));
    let due = async |id| Checked::Ok(Some(rig.admin.find_task(id).await?.run_at));
    let rule = "a throttled key is next due a period after its last start";
    rig.finish(&held, retry(Duration::ZERO)).await?;
    same(due(first).await?, next_start, rule)?;
    rig.admin.cancel_task(first).await?;

    let at_once = Retention::default().finished(Duration::ZERO);
    let pruned = rig
        .store
        .prune(&PruneRequest::new([KIND], at_once, 10))
        .await?;
    same(pruned, 0, "pruning spares a throttled task for its period")?;
    for _ in 0..2 {
        let id = rig.add([throttled(2)]).await?[0];
        let answer = rig.store.enqueue(throttled(3).delay(HOUR * 2)).await?;
        same(answer, Enqueued::replaced(id), rule)?;
        same(due(id).await?, next_start, rule)?;
        rig.admin.cancel_task(id).await?;
    }
    Ok(())
}

pub(super) async fn cancelling_a_key_reaches_every_task_that_holds_it(rig: AdminRig) -> Checked {
    rig.needs_key_policies().await?;
    let (store, lease) = (&rig.store, rig.lease().await?);
    let rule = "`cancel_key` cancels the unfinished tasks of its kind and key, and no other";
    same(store.cancel_key(KIND, "k").await?, 0, rule)?;
    rig.add([job(0).replace("k")]).await?;
    let running = rig.start(&lease, 0).await?;
    let others = [job(1).replace("K"), NewTask::new("other", ()).replace("k")];
    let waiting = [job(2).replace("k"), task("k")].into_iter().chain(others);
    let waiting = rig.add(waiting).await?;
    same(store.cancel_key(KIND, "k").await?, 3, rule)?;
    let is_stopping = rig.admin.find_task(running.task.id).await?.cancel_requested;
    same(is_stopping, true, rule)?;
    for (at, &id) in waiting.iter().enumerate() {
        let status = rig.admin.find_task(id).await?.status;
        same(status == Status::Cancelled, at < 2, rule)?;
    }
    let answer = store.enqueue(job(3).unique("k")).await?;
    let rule = "a run that was asked to stop makes no duplicate";
    holds(!answer.is_duplicate(), answer, rule)
}

pub(super) async fn operators_find_every_task_of_a_key_and_retry_only_the_latest(
    rig: AdminRig,
) -> Checked {
    rig.needs_key_policies().await?;
    let (admin, lease, mut all) = (&rig.admin, rig.lease().await?, Vec::new());
    for payload in 0..3 {
        all.extend(rig.add([job(payload).replace("k")]).await?);
        rig.finish(&rig.start(&lease, payload).await?, failure())
            .await?;
    }
    let rule = "a search by key finds every task that has it by a policy";
    let list = ListRequest::new(TaskFilter::new().key("k")).oldest_first();
    let found = admin.list_tasks(&list).await?.items;
    same(
        &Vec::from_iter(found.iter().map(|task| task.id)),
        &all,
        rule,
    )?;
    same(admin.find_task_by_key(KIND, "k").await?.id, all[2], rule)?;

    let rule = "a retry is `Error::Conflict` once a later task took the key";
    let answer = admin.retry_task(all[0]).await;
    holds(matches!(answer, Err(Error::Conflict(_))), answer, rule)?;
    same(admin.retry_tasks(&TaskFilter::new()).await?, 1, rule)?;
    rig.finish(&rig.start(&lease, 2).await?, SUCCESS).await?;
    admin.delete_task(all[2]).await?;
    same(admin.retry_tasks(&TaskFilter::new()).await?, 0, rule)?;
    same(admin.find_task_by_key(KIND, "k").await?.id, all[1], rule)
}

pub(super) async fn racing_replacements_leave_one_task_for_each_key(rig: Rig) -> Checked {
    const KEYS: usize = 5;
    rig.needs_key_policies().await?;
    let racer = |number: usize| {
        let store = rig.store.clone();
        let tasks = (0..KEYS).map(move |at| job(0).replace(((at + number) % KEYS).to_string()));
        async move { Ok(store.enqueue_all(tasks).await?) }
    };
    let answers = race(8, racer).await?.concat();
    let added = answers.iter().filter(|answer| !answer.is_replaced());
    let rule = "of racing enqueues of one key, one adds a task and the rest replace it";
    same(added.count(), KEYS, rule)?;
    same(
        rig.claim_soon(&rig.lease().await?, KEYS).await?.len(),
        KEYS,
        rule,
    )
}

/// A new key's insert, or the lock on a waiting task, would make the racers take turns by itself.
pub(super) async fn racing_enqueues_of_a_running_key_add_one_successor(rig: Rig) -> Checked {
    const ROUNDS: usize = 5;
    rig.needs_key_policies().await?;
    let lease = rig.lease().await?;
    let task = |round: usize| job(0).replace(round.to_string());
    rig.store.enqueue_all((0..ROUNDS).map(task)).await?;
    rig.claim_soon(&lease, ROUNDS).await?;
    for round in 0..ROUNDS {
        let racer = |_: usize| {
            let (store, tasks) = (rig.store.clone(), [task(round)]);
            async move { Ok(store.enqueue_all(tasks).await?) }
        };
        let answers = race(8, racer).await?.concat();
        let added = answers.iter().filter(|answer| !answer.is_replaced());
        let rule = "of racing enqueues of a key whose task runs, only one adds a successor";
        same(added.count(), 1, rule)?;
    }
    Ok(())
}

pub(super) async fn only_a_pending_task_is_rescheduled(rig: AdminRig) -> Checked {
    let lease = rig.lease().await?;
    let (ids, now) = (rig.one_of_each(&lease).await?, rig.now().await?);
    let rule = "a pending task becomes due at its new time, and any other is `Error::Conflict`";
    for &id in &ids[1..] {
        let answer = rig.admin.reschedule_task(id, now).await;
        holds(matches!(answer, Err(Error::Conflict(_))), answer, rule)?;
    }
    rig.admin.reschedule_task(ids[0], now).await?;
    let task = rig.claim_one(&lease).await?.task;
    same((task.id, task.run_at), (ids[0], now), rule)
}

pub(super) async fn a_key_returns_to_its_last_run_when_the_successor_is_deleted(
    rig: AdminRig,
) -> Checked {
    rig.needs_key_policies().await?;
    let (admin, lease) = (&rig.admin, rig.lease().await?);
    let enqueue =
        async |payload| Ok::<_, Error>(admin.enqueue(job(payload).throttle("k", HOUR)).await?.id());
    let first = enqueue(0).await?;
    rig.start(&lease, 0).await?;
    admin.delete_task(enqueue(1).await?).await?;

    let rule = "if a successor is deleted, the task that ran before it holds the key again";
    let unique = admin.enqueue(job(2).unique("k")).await?;
    same(unique, Enqueued::duplicate(first, Status::Processing), rule)?;
    let next = admin.find_task(enqueue(3).await?).await?;
    holds(next.run_at > later(next.created_at, HOUR / 2), &next, rule)?;
    admin.delete_task(next.id).await?;
    same(admin.cancel_key(KIND, "k").await?, 1, rule)
}
