//! Leases, fencing and recovery.

use std::time::Duration;

use super::{
    check::{Checked, holds, race, same, stale},
    rig::{KIND, Rig, SUCCESS, failure, keys, retry, task},
};
use crate::{
    NewTask, Status,
    store::{ClaimRequest, Lease, Outcome, RecoverRequest, Renewal, Settled},
};

const HELD: Renewal = Renewal::Held { cancel: Vec::new() };

pub(super) async fn a_lease_lives_only_while_it_is_renewed(rig: Rig) -> Checked {
    let store = &rig.store;
    rig.add([task("a")]).await?;
    let brief = Lease::new([KIND], Duration::from_millis(10));
    same(
        store.renew(&brief).await?,
        Renewal::Lost,
        "a renewal must not open a lease",
    )?;
    let rule = "a claim under a lease that is unknown or has expired must be `Error::Stale`";
    let request = ClaimRequest::new(&brief, [(KIND, 1)]);
    stale(store.claim(&request).await, rule)?;
    store.open_lease(&brief).await?;
    rig.pass(brief.ttl).await?;
    stale(store.claim(&request).await, rule)?;
    let rule = "a lease that has expired is lost for good, even before any recovery";
    same(store.renew(&brief).await?, Renewal::Lost, rule)?;

    let lease = rig.lease().await?;
    same(
        store.renew(&lease).await?,
        HELD,
        "a live lease must be renewed",
    )?;
    let held = rig.claim_one(&lease).await?;
    same(
        rig.recover().await?,
        (0, 0),
        "a task under a live lease must not be recovered",
    )?;
    rig.finish(&held, SUCCESS).await?;
    rig.expire(&lease).await?;
    let rule = "a renewal sets the expiry to its own `ttl` from now, even a shorter one";
    same(store.renew(&lease).await?, Renewal::Lost, rule)?;

    let (closed, open) = (rig.lease().await?, rig.lease().await?);
    store.close_lease(&closed).await?;
    store.close_lease(&closed).await?;
    same(
        store.renew(&open).await?,
        HELD,
        "closing a lease must leave the others alone",
    )
}

pub(super) async fn a_stale_worker_changes_nothing(rig: Rig) -> Checked {
    rig.add([task("a")]).await?;
    let (frozen, live) = (rig.lease().await?, rig.lease().await?);
    let stale = rig.claim_one(&frozen).await?;
    let wake = async |status| {
        let rule = "recovery takes the token away, so every write under it is `Stale`";
        for outcome in [SUCCESS, failure(), retry(Duration::ZERO), Outcome::Released] {
            same(rig.settle(&stale, outcome).await?, Settled::Stale, rule)?;
        }
        let renewal = rig.store.renew(&frozen).await?;
        same(
            renewal,
            Renewal::Lost,
            "a lease that has expired is lost for good",
        )?;
        same(
            rig.status("a").await?,
            status,
            "a stale write must change nothing",
        )
    };

    let rule = "a processing task whose lease has expired must be recovered";
    same(rig.crash(&frozen).await?, (1, 0), rule)?;
    wake(Status::Pending).await?;
    let fresh = rig.claim_one(&live).await?;
    wake(Status::Processing).await?;
    rig.finish(&fresh, SUCCESS).await?;
    wake(Status::Succeeded).await
}

pub(super) async fn recovery_takes_each_lost_task_once(rig: Rig) -> Checked {
    // Both leases are of one host and process name, as after a quick restart.
    let (dead, live) = (rig.lease().await?, rig.lease().await?);
    rig.add([task("done"), task("alive"), NewTask::new("other", ())])
        .await?;
    rig.finish(&rig.claim_one(&dead).await?, SUCCESS).await?;
    let alive = rig.claim_one(&live).await?;
    rig.add((0..30).map(task)).await?;
    rig.ask(&ClaimRequest::new(&dead, [("other", 1)])).await?;
    let lost = rig.claim(&dead, 30).await?;
    rig.add([task("waiting")]).await?;
    rig.expire(&dead).await?;

    let first = rig.store.recover(&RecoverRequest::new(4)).await?;
    same(
        (first.requeued, first.ended),
        (4, 0),
        "a recovery must stop at its limit",
    )?;
    let racing = race(4, |_| {
        let rig = rig.clone();
        async move { Ok(rig.recover().await?.0) }
    });
    let rest = racing.await?.into_iter().sum::<usize>() + rig.recover().await?.0;
    let rule = "later recoveries must find the rest, of any kind, though the lease is forgotten \
                by then; and racing ones must count each task once";
    same(rest, 27, rule)?;

    let again = rig.claim(&live, 30).await?;
    same(
        keys(&again),
        keys(&lost),
        "a recovered task keeps its place",
    )?;
    for held in again {
        let counts = (held.task.attempts, held.task.recoveries);
        same(
            counts,
            (0, 1),
            "a recovery adds 1 to `recoveries`, and uses no attempt",
        )?;
    }
    same(
        rig.status("done").await?,
        Status::Succeeded,
        "a finished task is never recovered",
    )?;
    rig.finish(&alive, SUCCESS).await
}

pub(super) async fn suspects_go_one_at_a_time_and_fail_in_the_end(rig: Rig) -> Checked {
    let other = NewTask::new("other", ()).key("other");
    rig.add([task("a"), task("b"), task("c"), other]).await?;
    let all = |lease: &Lease| ClaimRequest::new(lease, [(KIND, 10), ("other", 10)]);
    for _ in 0..2 {
        let lease = rig.lease().await?;
        let claimed = rig.ask(&all(&lease)).await?.0.len();
        same(
            claimed,
            4,
            "a task is no suspect before its second recovery",
        )?;
        rig.crash(&lease).await?;
    }

    rig.add(["good 1", "good 2", "good 3"].map(task)).await?;
    let (live, dying) = (rig.lease().await?, rig.lease().await?);
    let mut wary = ClaimRequest::new(&live, [(KIND, 2)]);
    wary.suspect = false;
    let rule = "without `suspect`, a claim passes over suspects and fills its count behind them";
    same(keys(&rig.ask(&wary).await?.0), ["good 1", "good 2"], rule)?;
    let rule = "with `suspect`, a claim takes one suspect over all its kinds";
    same(keys(&rig.ask(&all(&live)).await?.0), ["a", "good 3"], rule)?;

    let mut request = RecoverRequest::new(10);
    request.max_recoveries = 3;
    let rule = "a lost task is requeued until it has had `max_recoveries`, and then fails";
    for (lease, expected) in [(dying, (1, 0)), (rig.lease().await?, (0, 1))] {
        same(
            keys(&rig.claim(&lease, 10).await?),
            ["b"],
            "one suspect is claimed at a time",
        )?;
        rig.expire(&lease).await?;
        let recovered = rig.store.recover(&request).await?;
        same((recovered.requeued, recovered.ended), expected, rule)?;
    }
    same(rig.status("b").await?, Status::Failed, rule)?;
    let next = rig.claim_one(&live).await?.task;
    holds(next.is_suspect(), next, "the next suspect gets its turn")
}
