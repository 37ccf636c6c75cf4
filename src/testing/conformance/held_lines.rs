//! A failed task that holds its serial key's line, and the operator's ways to let it go.

use std::time::Duration;

use super::{
    admin::AdminRig,
    check::{Checked, one, same},
    rig::{KIND, NONE, SUCCESS, failure, keys, task},
    serial_keys::needs_serial_keys,
};
use crate::{
    Retention, Status, TaskFilter, TaskId,
    store::{Lease, PruneRequest, RecoverRequest},
};

/// Makes the line `name` of three tasks, and fails its head. Their keys are `name` and a number.
async fn held_line(rig: &AdminRig, lease: &Lease, name: &str) -> Checked<TaskId> {
    rig.add((0..3).map(|n| task(format!("{name} {n}")).serial_key(name)))
        .await?;
    let head = one(
        rig.claim_soon(lease, 1).await?,
        "only the head of a line is claimed",
    )?;
    rig.finish(&head, failure()).await?;
    Ok(head.task.id)
}

pub(super) async fn a_held_line_is_listed_and_moves_when_an_operator_acts(
    rig: AdminRig,
) -> Checked {
    needs_serial_keys(&rig).await?;
    let lease = rig.lease().await?;
    let retried = held_line(&rig, &lease, "retried").await?;
    let cancelled = held_line(&rig, &lease, "cancelled").await?;
    let deleted = held_line(&rig, &lease, "deleted").await?;
    rig.add([task("late").serial_key("deleted")]).await?;
    let held = async |filter: TaskFilter, limit| {
        let lines = rig.admin.held_lines(&filter, limit).await?;
        Checked::Ok(Vec::from_iter(
            lines.iter().map(|line| (line.task, line.waiting)),
        ))
    };
    let rule = "`held_lines` lists the failed heads that pass its filter, with how many wait";
    same(
        held(TaskFilter::new(), 10).await?,
        [(retried, 2), (cancelled, 2), (deleted, 3)],
        rule,
    )?;
    same(
        held(TaskFilter::new().ids([deleted]), 10).await?,
        [(deleted, 3)],
        rule,
    )?;
    same(held(TaskFilter::new().kind("other"), 10).await?, [], rule)?;
    same(held(TaskFilter::new(), 1).await?.len(), 1, rule)?;
    let head = rig
        .admin
        .serial_head("deleted")
        .await?
        .map(|head| (head.id, head.holds_line));
    same(
        head,
        Some((deleted, true)),
        "`serial_head` names the task that holds the line",
    )?;

    rig.admin.retry_task(retried).await?;
    rig.admin.cancel_task(cancelled).await?;
    rig.admin.delete_task(deleted).await?;
    let rule = "a retried head runs again first, and a cancelled or deleted one lets the next go";
    same(
        keys(&rig.claim_soon(&lease, 3).await?),
        ["retried 0", "cancelled 1", "deleted 1"],
        rule,
    )?;
    same(rig.status("cancelled 0").await?, Status::Cancelled, rule)?;
    same(held(TaskFilter::new(), 10).await?, [], rule)
}

pub(super) async fn a_head_that_crashes_too_often_holds_its_line_and_is_not_pruned(
    rig: AdminRig,
) -> Checked {
    needs_serial_keys(&rig).await?;
    let (lease, dying) = (rig.lease().await?, rig.lease().await?);
    let ids = rig
        .add(["head", "next"].map(|key| task(key).serial_key("line")))
        .await?;
    rig.claim_soon(&dying, 1).await?;
    rig.expire(&dying).await?;
    let request = RecoverRequest {
        max_recoveries: 0,
        ..RecoverRequest::new(10)
    };
    same(
        rig.store.recover(&request).await?.ended,
        1,
        "a task past its recoveries fails",
    )?;

    let at_once = Retention::default()
        .keyed(Duration::ZERO)
        .failed(Duration::ZERO);
    let prune = PruneRequest::new([KIND], at_once, 10);
    same(
        rig.store.prune(&prune).await?,
        0,
        "pruning spares a task that holds its line",
    )?;
    rig.recover().await?;
    same(
        keys(&rig.claim(&lease, 10).await?),
        NONE,
        "a head holds its line however it failed",
    )?;

    rig.admin.cancel_task(ids[0]).await?;
    let next = one(
        rig.claim_soon(&lease, 1).await?,
        "a cancelled head lets the next go",
    )?;
    rig.finish(&next, SUCCESS).await?;
    same(
        rig.store.prune(&prune).await?,
        2,
        "a task that holds no line is pruned",
    )
}
