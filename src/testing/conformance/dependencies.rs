//! Tasks that run after others.

use std::time::Duration;

use super::{
    admin::AdminRig,
    check::{Checked, holds, invalid, same},
    rig::{HOUR, KIND, Rig, SUCCESS, failure, keys, task},
};
use crate::{
    Retention, Status, TaskFilter, TaskId, TaskStoreExt,
    store::{PruneRequest, Remaining},
};

pub(super) async fn a_dependent_runs_once_all_its_targets_have_succeeded(rig: Rig) -> Checked {
    rig.workflows().await?;
    let (lease, targets) = (
        rig.lease().await?,
        rig.add(["a", "b", "c"].map(task)).await?,
    );
    let held = rig.claim(&lease, 3).await?;
    rig.finish(&held[0], SUCCESS).await?;
    let after = |key| task(key).after(targets.iter().copied());
    rig.add([after("next"), after("later").delay(HOUR)]).await?;
    let prune = PruneRequest::new([KIND], Retention::default().keyed(Duration::ZERO), 10);
    for held in &held[1..] {
        same(
            keys(&rig.claim(&lease, 9).await?),
            [""; 0],
            "a dependent waits for every target",
        )?;
        rig.finish(held, SUCCESS).await?;
    }
    same(
        keys(&rig.claim_soon(&lease, 1).await?),
        ["next"],
        "a dependent keeps its own delay",
    )?;
    let request = crate::store::ClaimRequest::new(&lease, [(KIND, 9)]);
    let (remaining, now) = (
        rig.ask(&request).await?.1.batches[0].remaining,
        rig.now().await?,
    );
    let is_soon = matches!(remaining, Remaining::Later(time) if time <= now + HOUR);
    holds(
        is_soon,
        remaining,
        "a dependent's delay counts from its enqueue",
    )?;
    same(
        rig.store.prune(&prune).await?,
        0,
        "a target is kept while a dependent is unfinished",
    )?;

    let unknown = [task("good"), task("bad").after([TaskId::new(i64::MAX)])];
    invalid(rig.store.enqueue_all(unknown).await, "after")?;
    rig.add([task("good")]).await.map(drop)
}

pub(super) async fn a_failure_cancels_a_chain_and_a_retry_runs_it_in_order(
    rig: AdminRig,
) -> Checked {
    rig.workflows().await?;
    let (lease, mut chain) = (rig.lease().await?, rig.add([task(0)]).await?);
    for at in 1..12 {
        chain.extend(rig.add([task(at).after([chain[at - 1]])]).await?);
    }
    let mut stopped = vec![Status::Cancelled; chain.len()];
    stopped[0] = Status::Failed;
    for _ in 0..2 {
        rig.finish(&rig.claim_one(&lease).await?, failure()).await?;
        rig.reach(&chain, &stopped, "a failure cancels all that depends on it")
            .await?;
        let error = rig
            .admin
            .find_task(chain[1])
            .await?
            .last_error
            .unwrap_or_default();
        holds(
            error.contains(&format!("task {}", chain[0])),
            error,
            "the cause is named",
        )?;
        rig.admin.retry_task(chain[2]).await?;
        let rule = "a retried dependent parks again while a target is unmet";
        same(keys(&rig.claim(&lease, 9).await?), [""; 0], rule)?;
        same(rig.status(2).await?, Status::Pending, rule)?;
        rig.admin.retry_tasks(&TaskFilter::new()).await?;
    }
    for at in 0..chain.len() {
        let held = rig.claim_soon(&lease, 1).await?;
        same(
            keys(&held),
            [at.to_string()],
            "a chain that is retried runs in order",
        )?;
        rig.finish(&held[0], SUCCESS).await?;
    }
    Ok(())
}

pub(super) async fn after_finished_runs_on_any_end_and_leaves_its_targets_alone(
    rig: AdminRig,
) -> Checked {
    rig.workflows().await?;
    let lease = rig.lease().await?;
    let later = ["cancelled", "deleted"].map(|key| task(key).delay(HOUR));
    let targets = rig.add([task("failed")].into_iter().chain(later)).await?;
    let any = |key| task(key).after_finished(targets.iter().copied());
    let ids = rig
        .add([
            any("any"),
            any("dropped"),
            task("strict").after([targets[2]]),
        ])
        .await?;
    rig.admin.cancel_task(ids[1]).await?;
    rig.finish(&rig.claim_one(&lease).await?, failure()).await?;
    let rule = "cancelling a dependent cancels no target";
    rig.reach(&targets[1..], &[Status::Pending; 2], rule)
        .await?;
    rig.admin.cancel_task(targets[1]).await?;
    rig.admin.delete_task(targets[2]).await?;
    same(
        keys(&rig.claim_soon(&lease, 1).await?),
        ["any"],
        "`after_finished` runs on any end",
    )?;
    rig.reach(
        &ids[2..],
        &[Status::Cancelled],
        "`after` is cancelled by a deletion",
    )
    .await
}
