//! An operator's retry, cancel and delete.

use std::time::Duration;

use super::{
    admin::AdminRig,
    check::{Checked, holds, invalid, one, race, same, soon},
    rig::{KIND, NONE, failure, keys, retry, task},
    running_consumer::RunningConsumer,
    serial_keys::needs_serial_keys,
};
use crate::{
    Error, ListRequest, NewTask, Status, Task, TaskError, TaskFilter, TaskId, TaskStoreExt,
    handler_fn,
    store::{Action, ChangeRequest, Renewal, Settled},
};

pub(super) async fn each_action_applies_only_to_its_statuses(rig: AdminRig) -> Checked {
    let mut lease = rig.lease().await?;
    for action in [Action::Retry, Action::Cancel, Action::Delete] {
        let ids = rig.one_of_each(&lease).await?;
        for (&id, &status) in ids.iter().zip(Status::ALL) {
            let before = rig.admin.find_task(id).await?;
            let answer = match action {
                Action::Retry => rig.admin.retry_task(id).await,
                Action::Cancel => rig.admin.cancel_task(id).await,
                _ => rig.admin.delete_task(id).await,
            };
            let after = rig.admin.find_task(id).await;
            let rule = format!("{action:?} of a {status} task");
            if !action.statuses().contains(&status) {
                holds(
                    matches!(answer, Err(Error::Conflict(_))),
                    answer,
                    &format!("{rule} is a conflict"),
                )?;
                same(after?, before, &format!("{rule} changes nothing"))?;
                continue;
            }
            answer?;
            let expected = match (action, status) {
                (Action::Retry, _) => Some((Status::Pending, false, 0, false)),
                (Action::Cancel, Status::Pending) => Some((Status::Cancelled, false, 0, true)),
                (Action::Cancel, _) => Some((Status::Processing, true, 0, false)),
                _ => None,
            };
            let after = after.ok().map(|it| {
                (
                    it.status,
                    it.cancel_requested,
                    it.attempts,
                    it.finished_at.is_some(),
                )
            });
            same(after, expected, &rule)?;
        }
        // The next round can add its tasks only if deleting frees their keys.
        rig.crash(&lease).await?;
        rig.admin.delete_tasks(&TaskFilter::new()).await?;
        lease = rig.lease().await?;
    }
    let missing = rig.admin.retry_task(TaskId::new(i64::MAX)).await;
    holds(
        matches!(missing, Err(Error::NotFound(_))),
        missing,
        "a missing task is `NotFound`",
    )
}

pub(super) async fn a_retried_task_starts_afresh_and_fences_its_old_claim(
    rig: AdminRig,
) -> Checked {
    let (lease, dying) = (rig.lease().await?, rig.lease().await?);
    let id = rig.add([task("a")]).await?[0];
    rig.claim_one(&dying).await?;
    rig.crash(&dying).await?;
    let old = rig.claim_one(&lease).await?;
    rig.finish(&old, failure()).await?;

    rig.admin.retry_task(id).await?;
    same(
        rig.settle(&old, failure()).await?,
        Settled::Stale,
        "a retry makes the old claim stale",
    )?;
    let task = rig.claim_one(&lease).await?.task;
    same(
        (task.id, task.attempts, task.recoveries),
        (id, 0, 0),
        "a retry resets the counts",
    )
}

pub(super) async fn a_bulk_change_takes_all_that_match_and_no_other(rig: AdminRig) -> Checked {
    const MANY: u64 = 1100;
    let spared = rig.one_of_each(&rig.lease().await?).await?;
    rig.add((0..MANY).map(|n| NewTask::new("bulk", n))).await?;
    let (bulk, rule) = (
        TaskFilter::new().kind("bulk"),
        "a bulk change counts the tasks that it changed",
    );
    same(rig.admin.retry_tasks(&bulk).await?, 0, rule)?;
    same(rig.admin.cancel_tasks(&bulk).await?, MANY, rule)?;
    same(rig.admin.retry_tasks(&bulk).await?, MANY, rule)?;
    same(
        rig.admin
            .delete_tasks(&bulk.clone().status(Status::Cancelled))
            .await?,
        0,
        rule,
    )?;
    same(rig.admin.delete_tasks(&bulk).await?, MANY, rule)?;

    let mut late = ChangeRequest::new(Action::Delete, [spared[2]]);
    late.statuses = vec![Status::Pending];
    same(
        rig.admin.change_tasks(&late).await?,
        0,
        "a task that has left the request's statuses is spared",
    )?;
    let everything = ListRequest::new(TaskFilter::new()).oldest_first();
    same(
        &rig.listed(everything.clone()).await?,
        &spared,
        "other tasks are spared",
    )?;

    same(rig.admin.delete_tasks(&TaskFilter::new()).await?, 4, rule)?;
    same(
        rig.listed(everything).await?,
        [spared[1]],
        "a processing task is never deleted",
    )?;
    invalid(
        rig.admin
            .delete_tasks(&TaskFilter::new().status(Status::Processing))
            .await,
        "status",
    )
}

pub(super) async fn a_cancel_reaches_the_running_handler(rig: AdminRig) -> Checked {
    let lease = rig.lease().await?;
    let id = rig.add([task("by hand")]).await?[0];
    let held = rig.claim_one(&lease).await?;
    rig.admin.cancel_task(id).await?;
    let rule = "a renewal names the tasks that were cancelled, whichever instance did it";
    same(
        rig.store.renew(&lease).await?,
        Renewal::Held { cancel: vec![id] },
        rule,
    )?;
    let settled = rig.settle(&held, retry(Duration::ZERO)).await?;
    same(
        settled,
        Settled::Applied(Status::Cancelled),
        "a cancelled task never runs again",
    )?;

    let id = rig.add([task("running")]).await?[0];
    let handler = handler_fn(KIND, |task: Task<()>| async move {
        task.cancelled().await;
        Err(TaskError::interrupted())
    });
    let running = RunningConsumer::start(&rig, |consumer| {
        consumer.handler(handler).lease(Duration::from_secs(15))
    });
    soon("a due task must start", || running.handle.running() == 1).await?;
    rig.admin.cancel_task(id).await?;
    let rule = "a cancel must stop the handler, and end the task";
    soon(rule, || running.counts().cancelled == 1).await?;
    same(rig.status("running").await?, Status::Cancelled, rule)
}

pub(super) async fn retries_racing_enqueues_of_the_key_leave_one_task(rig: AdminRig) -> Checked {
    let lease = rig.lease().await?;
    let id = rig.add([task("a")]).await?[0];
    for _ in 0..10 {
        let rule = "there is one task with the key, and it is claimed once after each retry";
        let held = one(rig.claim(&lease, 10).await?, rule)?;
        rig.finish(&held, failure()).await?;
        let retried = race(6, |racer| {
            let rig = rig.clone();
            async move {
                if racer % 2 == 0 {
                    return Ok(rig
                        .admin
                        .change_tasks(&ChangeRequest::new(Action::Retry, [id]))
                        .await?);
                }
                let answer = rig.store.enqueue(task("a")).await?;
                same((answer.id(), answer.is_duplicate()), (id, true), rule).map(|()| 0)
            }
        });
        same(
            retried.await?.iter().sum::<usize>(),
            1,
            "of racing retries exactly one applies",
        )?;
    }
    Ok(())
}

pub(super) async fn a_cancel_racing_a_claim_is_never_lost(rig: AdminRig) -> Checked {
    let lease = rig.lease().await?;
    let ids = rig.add((0..60).map(task)).await?;
    let claims = async {
        let mut held = Vec::new();
        for _ in 0..10 {
            held.extend(rig.claim(&lease, 3).await?);
        }
        Checked::Ok(held)
    };
    let everything = TaskFilter::new();
    let (held, cancelled) = tokio::join!(claims, rig.admin.cancel_tasks(&everything));
    same(
        cancelled?,
        60,
        "a cancel applies to pending and processing tasks alike",
    )?;
    let held = held?;
    for id in ids {
        let task = rig.admin.find_task(id).await?;
        let expected = match held.iter().any(|held| held.task.id == id) {
            true => (Status::Processing, true),
            false => (Status::Cancelled, false),
        };
        same(
            (task.status, task.cancel_requested),
            expected,
            "a task is either ended or asked to stop",
        )?;
    }
    Ok(())
}

pub(super) async fn a_line_goes_on_when_its_head_is_cancelled_or_deleted(rig: AdminRig) -> Checked {
    needs_serial_keys(&rig).await?;
    let lease = rig.lease().await?;
    let ids = rig.add((0..5).map(|n| task(n).serial_key("line"))).await?;
    let rule = "cancelling or deleting a head lets exactly the next task go";
    let wait_as_head = async |key: &str| {
        let held = rig.claim_soon(&lease, 1).await?;
        same(keys(&held), [key], rule)?;
        rig.finish(&held[0], retry(super::rig::HOUR)).await?;
        let head = rig.admin.serial_head("line").await?.map(|head| head.id);
        same(
            head,
            Some(held[0].task.id),
            "`serial_head` names the task whose turn it is",
        )
    };
    wait_as_head("0").await?;
    rig.admin.cancel_task(ids[0]).await?;
    wait_as_head("1").await?;
    rig.admin.cancel_task(ids[2]).await?;
    rig.admin.delete_task(ids[1]).await?;
    wait_as_head("3").await?;

    rig.admin.retry_tasks(&TaskFilter::new()).await?;
    same(
        keys(&rig.claim(&lease, 10).await?),
        NONE,
        "a retried task waits for the present head",
    )?;
    for (head, next) in [(3, "0"), (0, "2"), (2, "4")] {
        rig.admin.delete_task(ids[head]).await?;
        wait_as_head(next).await?;
    }
    rig.admin.cancel_task(ids[4]).await?;
    same(
        rig.admin.serial_head("line").await?,
        None,
        "an empty line has no head",
    )?;
    rig.admin.retry_task(ids[4]).await?;
    wait_as_head("4").await
}
