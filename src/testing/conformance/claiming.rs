//! Which tasks a claim takes.

use std::time::Duration;

use chrono::TimeDelta;

use super::{
    check::{BoundedWait, Checked, holds, one, race, same},
    rig::{HOUR, KIND, NONE, Rig, ids, keys, task},
};
use crate::{
    NewTask,
    store::{ClaimRequest, Remaining},
    time::CENTURY,
};

pub(super) async fn claims_go_by_priority_then_time_then_id(rig: Rig) -> Checked {
    let now = rig.now().await?;
    let ago = |key, minutes| task(key).run_at(now - TimeDelta::minutes(minutes));
    rig.add([
        ago("lowest", 90).priority(i16::MIN),
        ago("newer", 1),
        ago("tie z", 2),
        ago("tie a", 2),
        ago("low", 80).priority(-1),
        task("not due").priority(i16::MAX).delay(HOUR),
        ago("older", 3),
        ago("high", 1).priority(1),
        ago("highest", 1).priority(i16::MAX),
    ])
    .await?;
    let lease = rig.lease().await?;
    let rule = "due tasks must be chosen, and listed, by priority (higher first), `run_at`, id";
    for expected in [
        &["highest", "high", "older", "tie z"][..],
        &["tie a"],
        &["newer", "low", "lowest"],
    ] {
        same(
            keys(&rig.claim(&lease, expected.len()).await?),
            expected,
            rule,
        )?;
    }
    let rule = "no priority makes a task due, and a processing task is not claimed again";
    same(keys(&rig.claim(&lease, 10).await?), NONE, rule)
}

pub(super) async fn no_task_is_claimed_before_it_is_due(rig: Rig) -> Checked {
    let lease = rig.lease().await?;
    let request = || ClaimRequest::new(&lease, [(KIND, 10)]);
    let remaining = rig.ask(&request()).await?.1.batches[0].remaining;
    same(
        remaining,
        Remaining::Nothing,
        "nothing remains of a kind with no task",
    )?;

    let before = rig.now().await?;
    let far = task("far").delay(CENTURY).priority(1);
    let other = NewTask::new("other", ()).delay(HOUR / 2);
    rig.add([far, other, task("next").delay(HOUR)]).await?;
    let (held, claimed) = rig.ask(&request()).await?;
    same(keys(&held), NONE, "a delayed task must wait")?;
    let rule = "`claim` and `cursors` must answer with the time of one clock";
    holds(
        (before..=rig.now().await?).contains(&claimed.now),
        claimed.now,
        rule,
    )?;
    let (remaining, due) = (
        claimed.batches[0].remaining,
        before + HOUR..=claimed.now + HOUR,
    );
    let rule = "`Remaining::Later` must say when the kind's next task is due, of any priority; a \
                delay counts from the insert, by the store's clock";
    holds(
        matches!(remaining, Remaining::Later(at) if due.contains(&at)),
        remaining,
        rule,
    )?;

    let delay = Duration::from_millis(200);
    rig.add([task("soon").delay(delay)]).await?;
    let soon = BoundedWait::new("a delayed task must be claimed once it is due");
    loop {
        let (held, claimed) = rig.ask(&request()).await?;
        if !held.is_empty() {
            let run_at = one(held, "only one task is due")?.task.run_at;
            let rule = "a task must not be claimed before its `run_at`";
            return holds(
                (before + delay..=claimed.now).contains(&run_at),
                run_at,
                rule,
            );
        }
        soon.again().await?;
    }
}

pub(super) async fn a_claim_keeps_within_its_limits(rig: Rig) -> Checked {
    // Each payload has 100 bytes, in fewer characters.
    let of = |kind| (0..20).map(move |_| NewTask::new(kind, "é".repeat(49)));
    rig.add(of("a").chain(of("b")).chain(of("unknown"))).await?;
    let lease = rig.lease().await?;
    let any = usize::MAX;
    for (counts, total, bytes, expected, rule) in [
        ([2, 3], any, any, [2, 3], "each kind has a count of its own"),
        ([0, 1], any, any, [0, 1], "a count of 0 takes nothing"),
        (
            [3, 3],
            4,
            any,
            [3, 1],
            "`total` spans the kinds, and the first is served first",
        ),
        ([3, 3], 0, any, [0, 0], "a `total` of 0 takes nothing"),
        (
            [2, 5],
            any,
            399,
            [2, 1],
            "`bytes` spans the kinds, and counts bytes of payload",
        ),
        (
            [5, 5],
            any,
            200,
            [2, 0],
            "a task that just fits in `bytes` is taken",
        ),
        (
            [5, 5],
            any,
            1,
            [1, 0],
            "the first task may exceed `bytes`, or it would never run",
        ),
    ] {
        let mut request = ClaimRequest::new(&lease, ["b", "a"].into_iter().zip(counts));
        (request.total, request.bytes) = (total, bytes);
        let batches = rig.ask(&request).await?.1.batches;
        same(
            Vec::from_iter(batches.iter().map(|batch| batch.tasks.len())),
            expected,
            rule,
        )?;
        let remaining = Vec::from_iter(batches.iter().map(|batch| batch.remaining));
        let rule = "a claim that leaves due tasks must say so, or the consumer sleeps on them";
        same(remaining, [Remaining::Due; 2], rule)?;
    }

    let request = ClaimRequest::new(&lease, [("b", 100), ("none", 100), ("a", 100)]);
    let batches = rig.ask(&request).await?.1.batches;
    let found = batches
        .iter()
        .map(|batch| (batch.tasks.len(), batch.remaining));
    let rule = "what a limit left out must stay pending; batches come in the order asked";
    same(
        Vec::from_iter(found),
        [10, 0, 14].map(|count| (count, Remaining::Nothing)),
        rule,
    )
}

pub(super) async fn racing_claims_never_share_a_task(rig: Rig) -> Checked {
    let added = rig.add((0..400).map(task)).await?;
    let taken = race(8, |racer| {
        let rig = rig.clone();
        async move {
            let (lease, mut taken) = (rig.lease().await?, Vec::new());
            while taken.len() <= 400 {
                let held = rig.claim(&lease, 3 + racer).await?;
                let rule = "a claim must never take more than its count";
                holds(held.len() <= 3 + racer, held.len(), rule)?;
                if held.is_empty() {
                    break;
                }
                taken.extend(ids(&held));
            }
            Ok(taken)
        }
    });
    let mut taken = taken.await?.concat();
    // A racer may have found the last tasks locked by one that then left them.
    taken.extend(ids(&rig.claim(&rig.lease().await?, 400).await?));
    taken.sort();
    same(
        taken,
        added,
        "racing claims must take each task exactly once: choose and mark atomically",
    )
}
