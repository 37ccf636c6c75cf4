//! Partitions that take turns, and their limits.

use std::{collections::BTreeMap, time::Duration};

use super::{
    admin::AdminRig,
    check::{BoundedWait, Checked, holds, lacks, one, race, same},
    rig::{HOUR, Held, KIND, Rig, SUCCESS, keys, retry, task},
};
use crate::{
    KindLimits, ListRequest, NewTask, Rate, Task, TaskFilter, TaskStoreExt, Waiting, handler_fn,
    store::{ClaimRequest, Outcome, Remaining},
};

/// `count` tasks of a partition, or with an empty name of none.
fn tasks_of(partition: &str, count: usize) -> impl Iterator<Item = NewTask> + use<> {
    let task = match partition {
        "" => NewTask::new(KIND, ()),
        name => NewTask::new(KIND, ()).partition(name),
    };
    std::iter::repeat_n(task, count)
}

/// How many of `held` each partition has.
fn shares(held: &[Held]) -> Vec<(&str, usize)> {
    let mut counts = BTreeMap::<_, usize>::new();
    for held in held {
        *counts
            .entry(held.task.partition.as_deref().unwrap_or_default())
            .or_default() += 1;
    }
    counts.into_iter().collect()
}

impl Rig {
    async fn needs_partitions(&self) -> Checked {
        match self.store.partitions() {
            Some(_) => Ok(()),
            None => lacks(
                "partitions",
                self.store.enqueue(task("a").partition("acme")).await,
            ),
        }
    }
}

pub(super) async fn partitions_take_turns_whatever_their_backlogs(rig: Rig) -> Checked {
    rig.needs_partitions().await?;
    let lease = rig.lease().await?;
    for (partition, count) in [("flood", 300), ("", 40), ("Flood", 40), ("small", 5)] {
        rig.add(tasks_of(partition, count)).await?;
    }
    let (mut held, rule) = (
        Vec::new(),
        "partitions with due tasks get equal shares of the starts",
    );
    for count in [1, 1, 1, 1, 3, 3, 3, 3] {
        held.extend(rig.claim(&lease, count).await?);
    }
    same(
        shares(&held),
        [("", 4), ("Flood", 4), ("flood", 4), ("small", 4)],
        rule,
    )?;
    let rule = "what one partition leaves of its share goes to the others";
    same(
        shares(&rig.claim(&lease, 61).await?),
        [("", 20), ("Flood", 20), ("flood", 20), ("small", 1)],
        rule,
    )?;
    same(rig.claim(&lease, 1000).await?.len(), 308, rule)?;
    let (_, claimed) = rig.ask(&ClaimRequest::new(&lease, [(KIND, 1)])).await?;
    same(
        claimed.batches[0].remaining,
        Remaining::Nothing,
        "no task remains",
    )
}

pub(super) async fn racing_claims_give_even_shares(rig: Rig) -> Checked {
    const SHARE: usize = 40;
    rig.needs_partitions().await?;
    let lease = rig.lease().await?;
    let names = ["", "a", "b", "c", "d", "e", "f", "g", "h", "i"].into_iter();
    rig.add(names.flat_map(|name| tasks_of(name, 3 * SHARE)))
        .await?;
    // The first claim puts them all in the queue.
    rig.claim(&lease, 10).await?;
    let racer = |_| {
        let (rig, lease) = (rig.clone(), lease.clone());
        async move {
            let mut held = Vec::new();
            while held.len() < 10 * SHARE / 4 {
                let soon = BoundedWait::new("a due task must be claimed");
                let mut more = rig.claim(&lease, 4).await?;
                while more.is_empty() {
                    soon.again().await?;
                    more = rig.claim(&lease, 4).await?;
                }
                held.extend(more);
            }
            Ok(held)
        }
    };
    let held = race(4, racer).await?.concat();
    let shares = shares(&held);
    let is_even = shares.iter().all(|it| it.1.abs_diff(SHARE) <= SHARE / 10);
    holds(is_even, shares, "racing claims give even shares")
}

pub(super) async fn within_a_partition_priority_and_time_decide(rig: Rig) -> Checked {
    const SOON: Duration = Duration::from_millis(20);
    rig.needs_partitions().await?;
    let (lease, now) = (rig.lease().await?, rig.now().await?);
    let tasks = [
        task("new"),
        task("old").run_at(now - HOUR),
        task("urgent").priority(5).delay(SOON),
        task("future").priority(9).run_at(now + HOUR),
        task("last").priority(-1),
    ];
    rig.add(tasks.map(|task| task.partition("acme"))).await?;
    rig.pass(SOON).await?;
    let (held, claimed) = rig.ask(&ClaimRequest::new(&lease, [(KIND, 9)])).await?;
    let rule = "within a partition the order is priority, then time";
    same(keys(&held), ["urgent", "old", "new", "last"], rule)?;
    same(held[1].task.run_at, now - HOUR, "a task keeps its time")?;
    let rule = "a claim says when a partition's next task is due";
    same(
        claimed.batches[0].remaining,
        Remaining::Later(now + HOUR),
        rule,
    )?;

    rig.finish(&held[0], retry(SOON)).await?;
    rig.finish(&held[1], Outcome::Released).await?;
    rig.pass(SOON).await?;
    let rule = "a task that is pending again is claimed again";
    same(keys(&rig.claim(&lease, 9).await?), ["urgent", "old"], rule)?;
    rig.crash(&lease).await?;
    same(rig.claim(&rig.lease().await?, 9).await?.len(), 4, rule)
}

pub(super) async fn partitions_go_with_lines_policies_and_workflows(rig: Rig) -> Checked {
    rig.needs_partitions().await?;
    rig.needs_key_policies().await?;
    rig.workflows().await?;
    let lease = rig.lease().await?;
    let line = ["first", "second"].map(|key| task(key).serial_key("line").partition(key));
    let ids = rig.add(line).await?;
    rig.add([task("third").after([ids[1]]).partition("third")])
        .await?;
    for key in ["first", "second", "third"] {
        let held = one(
            rig.claim_soon(&lease, 1).await?,
            "a task waits for those before it",
        )?;
        same(
            held.task.partition.as_deref(),
            Some(key),
            "tasks of any partition keep their order",
        )?;
        rig.finish(&held, SUCCESS).await?;
    }
    let moved = |partition| NewTask::new(KIND, ()).replace("k").partition(partition);
    rig.store.enqueue(moved("old").delay(HOUR)).await?;
    rig.claim(&lease, 1).await?;
    rig.store.enqueue(moved("new")).await?;
    let rule = "a replacement moves a task to its new partition and time";
    same(
        shares(&rig.claim_soon(&lease, 1).await?),
        [("new", 1)],
        rule,
    )?;

    rig.add([task("parent").partition("acme").shards(3)])
        .await?;
    let shard = handler_fn(KIND, async |task: Task<()>| match task.partition() {
        Some("acme") => Ok(()),
        other => Err(format!("it is in {other:?}").into()),
    });
    same(
        rig.work([shard]).await?.succeeded,
        4,
        "children inherit their parent's partition",
    )
}

pub(super) async fn no_partition_runs_more_than_its_limit(rig: AdminRig) -> Checked {
    rig.needs_partitions().await?;
    let (admin, lease) = (&rig.admin, rig.lease().await?);
    admin
        .declare_limits(KIND, KindLimits::new().partition_concurrency(2))
        .await?;
    admin
        .set_partition_limits(KIND, "large", KindLimits::new().concurrency(4))
        .await?;
    rig.add(
        ["", "large", "usual"]
            .into_iter()
            .flat_map(|name| tasks_of(name, 9)),
    )
    .await?;
    let racer = |_| {
        let (rig, lease) = (rig.clone(), lease.clone());
        async move { rig.claim(&lease, 3).await }
    };
    let mut held = race(6, racer).await?.concat();
    let (rest, claimed) = rig.ask(&ClaimRequest::new(&lease, [(KIND, 99)])).await?;
    held.extend(rest);
    let rule = "each partition runs as many tasks as its limit, however claims race";
    same(shares(&held), [("", 2), ("large", 4), ("usual", 2)], rule)?;
    let batch = &claimed.batches[0];
    let is_held = batch.limited && matches!(batch.remaining, Remaining::Held(_));
    holds(
        is_held,
        batch.remaining,
        "a claim says that a limit holds the rest",
    )?;

    let of_usual = held
        .iter()
        .filter(|held| held.task.partition.as_deref() == Some("usual"));
    for (held, outcome) in of_usual.zip([SUCCESS, retry(HOUR)]) {
        rig.finish(held, outcome).await?;
        let rule = "the end of a run lets the next task of its partition start";
        same(shares(&rig.claim(&lease, 99).await?), [("usual", 1)], rule)?;
    }
    admin
        .set_limits(KIND, KindLimits::new().partition_concurrency(3))
        .await?;
    let rule = "a change of limits applies to a partition that is full";
    same(
        shares(&rig.claim(&lease, 99).await?),
        [("", 1), ("usual", 1)],
        rule,
    )?;
    admin
        .set_limits(KIND, KindLimits::new().concurrency(12))
        .await?;
    admin.clear_partition_limits(KIND, "large").await?;
    same(
        rig.claim(&lease, 99).await?.len(),
        2,
        "the kind's own limit holds beside them",
    )
}

pub(super) async fn a_partitions_rate_outlasts_its_backlog(rig: AdminRig) -> Checked {
    rig.needs_partitions().await?;
    let (lease, hourly) = (rig.lease().await?, Rate::new(1, HOUR));
    rig.admin
        .set_limits(KIND, KindLimits::new().partition_rate(hourly))
        .await?;
    rig.add(tasks_of("a", 1).chain(tasks_of("b", 3))).await?;
    let rule = "each partition has a rate of its own";
    same(
        shares(&rig.claim(&lease, 9).await?),
        [("a", 1), ("b", 1)],
        rule,
    )?;
    rig.add(tasks_of("a", 1).chain(tasks_of("c", 1))).await?;
    same(shares(&rig.claim(&lease, 9).await?), [("c", 1)], rule)
}

pub(super) async fn an_operator_pauses_counts_and_cancels_a_partition(rig: AdminRig) -> Checked {
    rig.needs_partitions().await?;
    let (admin, lease) = (&rig.admin, rig.lease().await?);
    admin.pause_partition(KIND, " acme ").await?;
    admin.pause_partition(KIND, "idle").await?;
    let delayed = task("later").partition("acme").delay(HOUR);
    let ids = rig
        .add(
            tasks_of("acme", 3)
                .chain([delayed])
                .chain(tasks_of("other", 2)),
        )
        .await?;
    let rule = "a paused partition is enqueued, and not claimed";
    same(shares(&rig.claim(&lease, 9).await?), [("other", 2)], rule)?;

    let listed = admin.busiest_partitions(KIND, 9).await?;
    let listed = listed
        .iter()
        .map(|it| (&*it.partition, it.due, it.pending, it.processing, it.paused));
    let expected = [
        ("acme", 3, 4, 0, true),
        ("other", 0, 0, 2, false),
        ("idle", 0, 0, 0, true),
    ];
    same(
        Vec::from_iter(listed),
        expected,
        "partitions are listed by their backlogs",
    )?;
    let counts = admin.statistics().await?.kinds.remove(0);
    let found = (counts.due, counts.delayed, counts.oldest_due_age.is_some());
    same(
        found,
        (3, 1, true),
        "a kind's counts include its partitions",
    )?;
    let acme = || TaskFilter::new().partition("acme");
    let due = admin
        .list_tasks(&ListRequest::new(acme().waiting(Waiting::Due)))
        .await?;
    same(due.items.len(), 3, "a list finds a partition's due tasks")?;

    admin
        .reschedule_task(ids[0], rig.now().await? + HOUR)
        .await?;
    admin.resume_partition(KIND, "acme").await?;
    same(
        shares(&rig.claim(&lease, 9).await?),
        [("acme", 2)],
        "a partition is resumed",
    )?;
    let cancelled = admin
        .cancel_tasks(&acme().waiting(Waiting::Delayed))
        .await?;
    same(cancelled, 2, "a change goes by partition")?;
    admin.retry_tasks(&acme()).await?;
    same(
        shares(&rig.claim(&lease, 9).await?),
        [("acme", 2)],
        "a retried task keeps its partition",
    )
}

pub(super) async fn a_claim_says_what_remains_in_held_partitions(rig: AdminRig) -> Checked {
    rig.needs_partitions().await?;
    let (admin, lease) = (&rig.admin, rig.lease().await?);
    let remaining = async || {
        let (_, claimed) = rig.ask(&ClaimRequest::new(&lease, [(KIND, 9)])).await?;
        Checked::Ok(claimed.batches[0].remaining)
    };
    let daily = KindLimits::new().partition_rate(Rate::new(1, 24 * HOUR));
    admin.set_limits(KIND, daily).await?;
    let sooner = task("sooner").partition("delayed").delay(HOUR);
    let ids = rig
        .add(tasks_of("a", 2).chain(tasks_of("b", 2)).chain([sooner]))
        .await?;
    let found = remaining().await?;
    let rule = "a partition that is held is not hidden by one whose turn comes sooner";
    holds(matches!(found, Remaining::Held(_)), found, rule)?;

    admin.cancel_task(ids[1]).await?;
    let found = remaining().await?;
    holds(matches!(found, Remaining::Held(_)), found, rule)?;
    admin.delete_task(ids[3]).await?;
    let found = remaining().await?;
    let rule = "a partition is no longer held once its due tasks are cancelled or deleted";
    holds(matches!(found, Remaining::Later(_)), found, rule)
}

pub(super) async fn partitions_whose_tasks_are_gone_delay_no_other(rig: AdminRig) -> Checked {
    rig.needs_partitions().await?;
    let lease = rig.lease().await?;
    rig.add((0..600).flat_map(|name| tasks_of(&name.to_string(), 1)))
        .await?;
    rig.claim(&lease, 1).await?;
    rig.admin
        .cancel_tasks(&TaskFilter::new().waiting(Waiting::Due))
        .await?;
    rig.add(tasks_of("waiting", 1)).await?;
    same(
        shares(&rig.claim(&lease, 1).await?),
        [("waiting", 1)],
        "a claim passes many partitions that have nothing to start",
    )
}

pub(super) async fn a_partition_forgets_a_parked_task_that_is_cancelled(rig: AdminRig) -> Checked {
    rig.needs_partitions().await?;
    rig.workflows().await?;
    let lease = rig.lease().await?;
    let target = rig.add([NewTask::new("other", ())]).await?;
    let parked = rig.add([task("a").partition("acme").after(target)]).await?;
    rig.claim(&lease, 1).await?;
    rig.admin.cancel_task(parked[0]).await?;
    let (_, claimed) = rig.ask(&ClaimRequest::new(&lease, [(KIND, 1)])).await?;
    same(
        claimed.batches[0].remaining,
        Remaining::Nothing,
        "a partition with no task leaves the queue",
    )
}

pub(super) async fn a_partition_is_not_held_for_a_task_that_was_moved(rig: AdminRig) -> Checked {
    rig.needs_partitions().await?;
    rig.needs_key_policies().await?;
    let lease = rig.lease().await?;
    let daily = KindLimits::new().partition_rate(Rate::new(1, 24 * HOUR));
    rig.admin.set_limits(KIND, daily).await?;
    let movable = |name: &str| NewTask::new(KIND, ()).replace("moved").partition(name);
    rig.add(tasks_of("a", 1).chain([movable("a")])).await?;
    same(
        rig.claim(&lease, 9).await?.len(),
        1,
        "the rate holds the second task",
    )?;
    rig.add([movable("b")]).await?;
    let (held, claimed) = rig.ask(&ClaimRequest::new(&lease, [(KIND, 9)])).await?;
    same(
        held.len(),
        1,
        "a replacement moves the task to its partition",
    )?;
    let found = claimed.batches[0].remaining;
    let rule = "a partition is no longer held once its due task has moved";
    holds(!matches!(found, Remaining::Held(_)), found, rule)
}
