//! Tasks that must not start after some time.

use std::time::Duration;

use chrono::DateTime;

use super::{
    admin::AdminRig,
    check::{Checked, lacks, same},
    rig::{HOUR, KIND, NONE, Rig, SUCCESS, keys, retry, task},
};
use crate::{
    FailureCause, KindLimits, NewTask, Rate, Status, TaskStoreExt, store::RecoverRequest,
    time::between,
};

pub(super) fn expired(task: NewTask) -> NewTask {
    task.expires_at(DateTime::UNIX_EPOCH)
}

impl Rig {
    pub(super) async fn needs_expiry(&self) -> Checked {
        match self.store.capabilities().expiry {
            true => Ok(()),
            false => lacks("expiry", self.store.enqueue(expired(task(0))).await),
        }
    }

    /// How many expired tasks one recovery of up to `limit` ends.
    async fn end_expired(&self, limit: usize) -> Checked<usize> {
        Ok(self
            .store
            .recover(&RecoverRequest::new(limit))
            .await?
            .expired)
    }
}

pub(super) async fn no_run_starts_after_the_expiry_and_a_running_one_is_left(rig: Rig) -> Checked {
    rig.needs_expiry().await?;
    let lease = rig.lease().await?;
    // A slow machine may miss a short life, so the tasks are added until they are caught alive.
    let mut life = Duration::from_millis(100);
    let held = loop {
        rig.add([0, 1].map(|n| task(format!("{life:?} {n}")).expires_in(life)))
            .await?;
        let held = rig.claim(&lease, 2).await?;
        if held.len() == 2 || life > HOUR {
            break held;
        }
        life *= 2;
    };
    let expiry = held[0].task.expires_at.unwrap_or_default();
    same(
        between(held[0].task.run_at, expiry),
        life,
        "a claim tells of the expiry",
    )?;
    rig.pass(life).await?;
    rig.end_expired(100).await?;
    rig.finish(&held[0], SUCCESS).await?;
    rig.finish(&held[1], retry(Duration::ZERO)).await?;
    let rule = "a retry does not start after the expiry, and is failed by a recovery";
    same(keys(&rig.claim(&lease, 10).await?), NONE, rule)?;
    same(rig.end_expired(100).await?, 1, rule)?;
    same(rig.status(keys(&held)[1]).await?, Status::Failed, rule)
}

pub(super) async fn expired_tasks_use_no_rate_and_end_whatever_holds_them(
    rig: AdminRig,
) -> Checked {
    rig.needs_expiry().await?;
    let (admin, lease) = (&rig.admin, rig.lease().await?);
    admin
        .set_limits(KIND, KindLimits::new().rate(Rate::new(1, HOUR)))
        .await?;
    admin.pause_kind("paused").await?;
    let cancelled = rig.add((0..20).map(|n| expired(task(n)))).await?;
    for &id in &cancelled[..5] {
        admin.cancel_task(id).await?;
    }
    let held_back = [NewTask::new("paused", ()), task("delayed").delay(HOUR)];
    let held_back = rig.add(held_back.map(expired)).await?;
    rig.add([task("fresh").expires_in(HOUR)]).await?;
    let rule = "a claim passes over expired tasks, which use none of the rate";
    same(keys(&rig.claim(&lease, 10).await?), ["fresh"], rule)?;

    let rule = "a recovery fails up to its limit of the expired tasks that are pending";
    for expected in [10, 7, 0] {
        same(rig.end_expired(10).await?, expected, rule)?;
    }
    for id in held_back {
        let task = admin.find_task(id).await?;
        let found = (task.status, task.failure_cause, task.attempts);
        same(
            found,
            (Status::Failed, Some(FailureCause::Expired), 0),
            rule,
        )?;
    }
    Ok(())
}

pub(super) async fn a_retry_clears_only_an_expiry_that_has_passed(rig: AdminRig) -> Checked {
    rig.needs_expiry().await?;
    let ids = rig
        .add([expired(task("past")), task("future").expires_in(HOUR)])
        .await?;
    for id in ids {
        rig.admin.cancel_task(id).await?;
        rig.admin.retry_task(id).await?;
    }
    let held = rig.claim(&rig.lease().await?, 10).await?;
    let expiring = Vec::from_iter(held.iter().map(|held| held.task.expires_at.is_some()));
    same(
        expiring,
        [false, true],
        "a retry clears an expiry that has passed, and no other",
    )
}

pub(super) async fn an_expired_task_makes_no_duplicate_of_a_unique_key(rig: Rig) -> Checked {
    rig.needs_expiry().await?;
    rig.needs_key_policies().await?;
    let code = |payload| NewTask::new(KIND, payload).unique("login");
    rig.add([expired(code(1))]).await?;
    rig.add([code(2)]).await?;
    let rule = "a task that can no longer run gives its unique key to the next";
    same(rig.end_expired(10).await?, 0, rule)?;
    let held = rig.claim_soon(&rig.lease().await?, 1).await?;
    same(&*held[0].task.payload, "2", rule)
}
