//! Pauses and cluster-wide limits.

use std::time::Duration;

use super::{
    admin::AdminRig,
    check::{BoundedWait, Checked, holds, invalid, race, same},
    rig::{HOUR, KIND, NONE, SUCCESS, keys, task},
};
use crate::{
    KindLimits, NewTask, Rate,
    store::{ClaimRequest, KindChange, Remaining},
    time::between,
};

pub(super) async fn a_paused_kind_is_enqueued_but_not_claimed(rig: AdminRig) -> Checked {
    let lease = rig.lease().await?;
    rig.add([task("running")]).await?;
    let running = rig.claim_one(&lease).await?;
    rig.admin.pause_kind(KIND).await?;
    rig.add([task("waiting"), NewTask::new("JOB", ()).key("other")])
        .await?;

    let (held, claimed) = rig
        .ask(&ClaimRequest::new(&lease, [(KIND, 9), ("JOB", 9)]))
        .await?;
    same(
        keys(&held),
        ["other"],
        "a pause holds its own kind, and no other",
    )?;
    let left = claimed.batches[0].remaining;
    holds(
        left != Remaining::Due,
        left,
        "a paused kind must not make its consumer spin",
    )?;
    rig.finish(&running, SUCCESS).await?;

    rig.admin.resume_kind(KIND).await?;
    let resumed = rig.claim_one(&lease).await?;
    same(resumed.task.attempts, 0, "waiting uses no attempt")
}

pub(super) async fn a_declaration_never_undoes_an_edit(rig: AdminRig) -> Checked {
    let admin = &rig.admin;
    let declared = KindLimits::new()
        .concurrency(4)
        .rate(Rate::new(7, Duration::from_millis(1500)));
    let held = || async {
        let state = admin.kind_state(KIND).await;
        state.map(|state| (state.paused, state.limits))
    };
    admin.pause_kind(KIND).await?;
    let first = race(4, |_| {
        let rig = rig.clone();
        async move { Ok(usize::from(rig.admin.declare_limits(KIND, declared).await?)) }
    });
    let rule = "the first declaration applies, once, and a pause neither stops it nor is undone";
    same(first.await?.iter().sum::<usize>(), 1, rule)?;
    same(held().await?, (true, declared), rule)?;

    admin
        .change_kind(&KindChange::new(KIND).concurrency(9))
        .await?;
    same(
        held().await?,
        (true, declared.concurrency(9)),
        "an edit changes only what it names",
    )?;
    admin.set_limits(KIND, KindLimits::new()).await?;
    admin.set_limits("Other", declared).await?;
    let rule = "a declaration must not change a limit that an operator has set or lifted";
    for kind in [KIND, "Other"] {
        same(
            admin.declare_limits(kind, declared.concurrency(1)).await?,
            false,
            rule,
        )?;
    }

    invalid(
        admin.set_limits("new", declared.concurrency(0)).await,
        "concurrency",
    )?;
    invalid(
        admin
            .declare_limits("new", declared.rate(Rate::per_second(0)))
            .await,
        "rate",
    )?;
    invalid(admin.pause_kind("").await, "kind")?;
    let kinds = admin.kinds().await?;
    let kinds = Vec::from_iter(
        kinds
            .iter()
            .map(|state| (&*state.kind, state.paused, state.limits)),
    );
    same(
        kinds,
        [("Other", false, declared), (KIND, true, KindLimits::new())],
        rule,
    )
}

pub(super) async fn declared_limits_are_merged_by_field(rig: AdminRig) -> Checked {
    let admin = &rig.admin;
    let limits = |at_once, rate| {
        KindLimits::new()
            .concurrency(at_once)
            .rate(Rate::per_second(rate))
    };
    let state = async || {
        admin
            .kind_state(KIND)
            .await
            .map(|it| (it.limits, it.declared))
    };
    let rule =
        "a limit that no operator has changed must follow the code, and any other must stand";
    admin
        .change_kind(&KindChange::new(KIND).concurrency(9))
        .await?;
    for declared in [limits(1, 10), limits(2, 20)] {
        same(admin.declare_limits(KIND, declared).await?, true, rule)?;
        same(
            state().await?,
            (declared.concurrency(9), Some(declared)),
            rule,
        )?;
    }
    same(
        admin.declare_limits(KIND, limits(3, 20)).await?,
        false,
        rule,
    )?;
    same(state().await?, (limits(9, 20), Some(limits(3, 20))), rule)?;

    let rule = "a limit that is handed back must follow the code again";
    admin.restore_limits(KIND).await?;
    same(state().await?.0, limits(3, 20), rule)?;
    admin.declare_limits(KIND, KindLimits::new()).await?;
    same(
        state().await?,
        (KindLimits::new(), Some(KindLimits::new())),
        rule,
    )
}

pub(super) async fn racing_claims_reach_the_concurrency_limit_and_never_pass_it(
    rig: AdminRig,
) -> Checked {
    rig.admin
        .set_limits(KIND, KindLimits::new().concurrency(3))
        .await?;
    rig.add((0..40).map(task)).await?;
    let lease = rig.lease().await?;
    for _ in 0..5 {
        let claims = race(6, |_| {
            let rig = rig.clone();
            async move { rig.claim(&rig.lease().await?, 2).await }
        });
        let mut held = claims.await?.concat();
        let (more, claimed) = rig.ask(&ClaimRequest::new(&lease, [(KIND, 9)])).await?;
        held.extend(more);
        same(
            held.len(),
            3,
            "a concurrency limit is reached, and never passed",
        )?;
        let batch = &claimed.batches[0];
        let rule = "a claim says that a limit holds the rest, so that none is fetched ahead";
        same(
            (batch.limited, batch.remaining),
            (true, Remaining::Held(None)),
            rule,
        )?;
        for held in &held {
            rig.finish(held, SUCCESS).await?;
        }
    }
    rig.admin.set_limits(KIND, KindLimits::new()).await?;
    same(
        rig.claim(&lease, 99).await?.len(),
        25,
        "lifting a limit applies to the next claim",
    )
}

pub(super) async fn a_crash_leaks_no_slot(rig: AdminRig) -> Checked {
    let (lease, dying) = (rig.lease().await?, rig.lease().await?);
    rig.add((0..9).map(task)).await?;
    rig.claim(&dying, 2).await?;
    rig.admin
        .set_limits(KIND, KindLimits::new().concurrency(2))
        .await?;
    same(
        keys(&rig.claim(&lease, 9).await?),
        NONE,
        "tasks that were claimed before a limit count against it",
    )?;
    rig.crash(&dying).await?;
    same(
        keys(&rig.claim(&lease, 9).await?),
        ["0", "1"],
        "recovery frees the dead consumer's slots",
    )
}

pub(super) async fn a_rate_spaces_the_starts_of_all_consumers(rig: AdminRig) -> Checked {
    const TASKS: u32 = 30;
    let (lease, rate) = (rig.lease().await?, Rate::per_second(50));
    rig.admin
        .set_limits(KIND, KindLimits::new().rate(rate))
        .await?;
    rig.add((0..TASKS).map(task)).await?;
    let began = rig.now().await?;
    let (soon, mut started) = (
        BoundedWait::new("a rate must let every task start in time"),
        0,
    );
    while started < TASKS {
        let claims = race(3, |_| {
            let (rig, lease) = (rig.clone(), lease.clone());
            async move { rig.claim(&lease, 99).await }
        });
        started += claims.await?.concat().len() as u32;
        let elapsed = between(began, rig.now().await?);
        let most = rate.burst() + 1 + (elapsed.as_secs_f64() * 50.0) as u32;
        holds(
            started <= most,
            (started, elapsed),
            "starts keep within the rate and its burst",
        )?;
        soon.again().await?;
    }

    rig.admin
        .set_limits("slow", KindLimits::new().rate(Rate::new(1, HOUR)))
        .await?;
    rig.add([NewTask::new("slow", ()), NewTask::new("slow", ())])
        .await?;
    for expected in [1, 0] {
        let (held, claimed) = rig.ask(&ClaimRequest::new(&lease, [("slow", 9)])).await?;
        same(
            held.len(),
            expected,
            "a slow rate has a burst of one, which a pause does not renew",
        )?;
        let left = claimed.batches[0].remaining;
        let is_told = matches!(left, Remaining::Held(Some(at)) if at > claimed.now + HOUR / 2);
        holds(
            is_told,
            left,
            "a claim says when the rate next allows a start",
        )?;
        rig.admin.pause_kind("slow").await?;
        rig.admin.resume_kind("slow").await?;
    }
    Ok(())
}
