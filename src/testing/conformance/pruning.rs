//! Forgetting finished tasks.

use std::time::Duration;

use chrono::DateTime;

use super::{
    check::{Checked, holds, same},
    rig::{HOUR, KIND, Rig, SUCCESS, failure, keys, task},
};
use crate::{
    NewTask, Retention, Status,
    store::{ClaimRequest, Outcome, PruneRequest},
};

pub(super) async fn pruning_follows_the_retention(rig: Rig) -> Checked {
    let lease = rig.lease().await?;
    rig.add([task("running"), NewTask::new("other", ())])
        .await?;
    let running = rig.claim_one(&lease).await?;
    for other in rig.ask(&ClaimRequest::new(&lease, [("other", 1)])).await?.0 {
        rig.finish(&other, SUCCESS).await?;
    }
    rig.add([task("waiting").priority(-1)]).await?;
    let keyless = || NewTask::new(KIND, ()).run_at(DateTime::UNIX_EPOCH);
    let mut last_id = running.task.id;
    for (task, outcome) in [
        (keyless(), SUCCESS),
        (keyless(), SUCCESS),
        (keyless(), Outcome::Cancelled),
        (keyless(), failure()),
        (task("failed"), failure()),
        (task("succeeded"), SUCCESS),
    ] {
        last_id = rig.add([task]).await?[0];
        rig.finish(&rig.claim_one(&lease).await?, outcome).await?;
    }
    rig.pass(Duration::ZERO).await?;

    let all = |period| {
        Retention::default()
            .finished(period)
            .failed(period)
            .keyed(period)
    };
    let (never, zero) = (all(None), Duration::ZERO);
    for (retention, limit, expected, rule) in [
        (never, 100, 0, "a period of `None` keeps tasks for ever"),
        (
            all(Some(HOUR)),
            100,
            0,
            "a period counts from when the task finished",
        ),
        (
            all(Some(Duration::MAX)),
            100,
            0,
            "a huge period must not wrap",
        ),
        (never.finished(zero), 2, 2, "a prune must stop at its limit"),
        (
            never.finished(zero),
            100,
            1,
            "`finished` is for tasks of the kinds asked that have no key and did not fail",
        ),
        (
            never.failed(zero),
            100,
            1,
            "`failed` alone must keep a failed task that has a key",
        ),
        (
            never.keyed(zero),
            100,
            1,
            "`keyed` alone must keep a keyed task that failed",
        ),
        (
            all(Some(zero)),
            100,
            1,
            "no unfinished task may ever be pruned",
        ),
    ] {
        let pruned = rig
            .store
            .prune(&PruneRequest::new([KIND], retention, limit))
            .await?;
        same(pruned, expected, rule)?;
    }

    let rule = "no unfinished task may ever be pruned";
    same(rig.status("running").await?, Status::Processing, rule)?;
    same(keys(&rig.claim(&lease, 10).await?), ["waiting"], rule)?;
    let reused = rig.add([task("succeeded"), task("failed")]).await?;
    holds(
        reused[0] > last_id,
        reused,
        "the id of a pruned task must never come back",
    )
}
