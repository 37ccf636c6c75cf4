//! Recording how claims end.

use std::time::Duration;

use super::{
    check::{Checked, holds, race, same},
    rig::{HOUR, KIND, NONE, Rig, SUCCESS, failure, keys, retry, task},
};
use crate::{
    Status, TaskId,
    store::{Claim, ClaimRequest, Outcome, Remaining, SettleRequest, Settled, Token},
    task::limits::{ERROR_BYTES, cut},
    time::CENTURY,
};

pub(super) async fn each_outcome_is_recorded(rig: Rig) -> Checked {
    let snooze = |delay| Outcome::Snoozed { delay };
    let error = cut("'\"\\ $1 ? \0 错误 😀".repeat(1000), ERROR_BYTES);
    let outcomes = [
        ("succeeded", SUCCESS),
        ("failed", Outcome::Failed { error }),
        ("cancelled", Outcome::Cancelled),
        ("retried", retry(Duration::ZERO)),
        ("retried later", retry(HOUR)),
        ("snoozed", snooze(Duration::ZERO)),
        ("snoozed for long", snooze(CENTURY)),
        ("released", Outcome::Released),
    ];
    rig.add(outcomes.iter().map(|(key, _)| task(key))).await?;
    let lease = rig.lease().await?;
    let first = rig.claim(&lease, 100).await?;
    same(
        first.len(),
        outcomes.len(),
        "every due task must be claimed",
    )?;
    rig.add([task("waiting")]).await?;
    rig.pass(Duration::ZERO).await?;

    // The claims go in falling order of id, which a store that sorts its writes must not answer in.
    let before = rig.now().await?;
    let settlements = first.iter().zip(&outcomes).rev();
    let settlements = Vec::from_iter(settlements.map(|(held, (_, end))| (held.claim, end.clone())));
    let expected = Vec::from_iter(
        settlements
            .iter()
            .map(|(_, end)| Settled::Applied(end.status())),
    );
    let rule = "`settle` must answer with each task's new status, in the order asked";
    same(rig.settle_all(settlements).await?, expected, rule)?;
    for (key, outcome) in &outcomes {
        same(
            rig.status(key).await?,
            outcome.status(),
            "the new status must be stored",
        )?;
    }

    let (mut second, claimed) = rig.ask(&ClaimRequest::new(&lease, [(KIND, 100)])).await?;
    if let Some(due_again) = second.get_mut(2..) {
        due_again.sort_by_key(|held| held.task.id);
    }
    let rule = "a released task keeps its `run_at`; a retry or a snooze is due its delay from now";
    same(
        keys(&second),
        ["released", "waiting", "retried", "snoozed"],
        rule,
    )?;
    let counts = second
        .iter()
        .map(|held| (held.task.attempts, held.task.recoveries));
    let rule = "of these only the retry uses an attempt, and none counts as a recovery";
    same(
        Vec::from_iter(counts),
        [(0, 0), (0, 0), (1, 0), (0, 0)],
        rule,
    )?;
    let (remaining, due) = (
        claimed.batches[0].remaining,
        before + HOUR..=claimed.now + HOUR,
    );
    let rule = "a retry's delay counts from the settle, by the store's clock";
    holds(
        matches!(remaining, Remaining::Later(at) if due.contains(&at)),
        remaining,
        rule,
    )
}

pub(super) async fn a_claim_is_settled_only_once(rig: Rig) -> Checked {
    let lease = rig.lease().await?;
    rig.add([task("a")]).await?;
    let first = rig.claim_one(&lease).await?;
    let strangers = [
        Claim::new(first.claim.id, Token::random()),
        Claim::new(TaskId::new(i64::MAX), first.claim.token),
    ];
    let answers = rig
        .settle_all(strangers.map(|claim| (claim, SUCCESS)))
        .await?;
    let rule = "a wrong token, or a task that does not exist, is `Stale`";
    same(answers, [Settled::Stale; 2], rule)?;

    let rule = "a settled task keeps its token, and a second settle under it is `AlreadySettled` \
                and changes nothing: guard the write by token and by status";
    rig.finish(&first, retry(Duration::ZERO)).await?;
    for outcome in [retry(Duration::ZERO), SUCCESS] {
        let answer = rig.settle(&first, outcome).await?;
        same(answer, Settled::AlreadySettled(Status::Pending), rule)?;
    }
    let second = rig.claim_one(&lease).await?;
    same(second.task.attempts, 1, rule)?;
    let answers = rig
        .settle_all([(first.claim, failure()), (second.claim, SUCCESS)])
        .await?;
    let expected = [Settled::Stale, Settled::Applied(Status::Succeeded)];
    same(
        answers,
        expected,
        "only the latest claim's token owns a task, even within one call",
    )?;
    for outcome in [retry(Duration::ZERO), failure(), Outcome::Released] {
        let answer = rig.settle(&second, outcome).await?;
        same(answer, Settled::AlreadySettled(Status::Succeeded), rule)?;
    }
    same(rig.status("a").await?, Status::Succeeded, rule)?;

    rig.add((0..5).map(task)).await?;
    for held in rig.claim(&lease, 5).await? {
        let answers = race(6, |racer| {
            let (rig, held) = (rig.clone(), held.clone());
            async move {
                rig.settle(&held, if racer % 2 == 0 { SUCCESS } else { failure() })
                    .await
            }
        });
        let answers = answers.await?;
        let applied = answers
            .iter()
            .filter(|answer| matches!(answer, Settled::Applied(_)));
        let rule = "of racing settles of one claim, exactly one is applied";
        holds(applied.count() == 1, &answers, rule)?;
    }
    Ok(())
}

pub(super) async fn an_abandoned_claim_is_handed_back(rig: Rig) -> Checked {
    rig.add(["done", "lost 1", "lost 2", "kept", "waiting"].map(task))
        .await?;
    let lease = rig.lease().await?;
    let lost = rig.claim(&lease, 3).await?;
    same(
        keys(&lost),
        ["done", "lost 1", "lost 2"],
        "tasks are claimed in order",
    )?;
    let kept = rig.claim_one(&lease).await?;
    rig.finish(&lost[0], SUCCESS).await?;

    let mut request = SettleRequest::default();
    request
        .abandoned
        .extend([Token::random(), lost[0].claim.token]);
    same(
        rig.store.settle(&request).await?,
        [],
        "an abandoned token gets no answer",
    )?;
    let again = rig.claim(&lease, 10).await?;
    let rule = "exactly the tasks that are processing under an abandoned token go back, with \
                their place and their counts unchanged";
    same(keys(&again), ["lost 1", "lost 2", "waiting"], rule)?;
    same(&again[0].task, &lost[1].task, rule)?;

    rig.store.settle(&request).await?;
    let rule = "abandoning a token again must not touch a later claim";
    same(keys(&rig.claim(&lease, 10).await?), NONE, rule)?;
    rig.finish(&kept, SUCCESS).await
}
