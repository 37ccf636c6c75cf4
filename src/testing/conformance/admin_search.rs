//! Searching by what a task waits for, by its time of finish and by its error.

use std::time::Duration;

use super::{
    admin::AdminRig,
    check::{Checked, lacks, one, same},
    rig::{HOUR, KIND, SUCCESS, retry, task},
};
use crate::{
    ListRequest, NewTask, Status, StepKind, Task, TaskFilter, TaskId, Waiting, handler_fn,
    store::{NewWait, Outcome},
};

impl AdminRig {
    async fn lacks_search(&self, filter: TaskFilter) -> Checked {
        let request = ListRequest::new(filter);
        lacks("search", self.admin.list_tasks(&request).await)
    }

    /// Adds a task, and ends its first run with `outcome`.
    async fn ended(&self, key: &str, outcome: Outcome) -> Checked<TaskId> {
        let id = self.add([task(key)]).await?[0];
        let held = self.claim_one(&self.lease().await?).await?;
        self.finish(&held, outcome).await.map(|()| id)
    }

    async fn finds(&self, filter: TaskFilter, expected: &[TaskId]) -> Checked {
        let rule = format!("a list has just the tasks that pass {filter:?}");
        let request = ListRequest::new(filter).oldest_first().limit(2);
        same(self.listed(request).await?, expected, &rule)
    }
}

pub(super) async fn each_count_of_pending_tasks_has_its_list(rig: AdminRig) -> Checked {
    let any = TaskFilter::new;
    if !rig.store.capabilities().search {
        return rig.lacks_search(any().waiting(Waiting::Due)).await;
    }
    let mut blocked = Vec::new();
    if rig.store.capabilities().serial_keys {
        let line = ["head", "next"].map(|key| task(key).serial_key("line"));
        blocked.push(rig.add(line).await?[1]);
        rig.claim_soon(&rig.lease().await?, 1).await?;
        let behind = |key| any().serial_key(key).waiting(Waiting::Blocked);
        rig.finds(behind("line"), &blocked).await?;
        rig.finds(behind("Line"), &[]).await?;
    }
    let succeeded = rig.ended("succeeded", SUCCESS).await?;
    let retrying = rig.ended("retrying", retry(HOUR)).await?;
    let due = rig.ended("due again", retry(Duration::ZERO)).await?;
    let delayed = rig.add([task("delayed").delay(HOUR)]).await?[0];

    let counts = one(rig.admin.statistics().await?.kinds, "there is one kind")?;
    for (way, count, expected) in [
        (Waiting::Due, counts.due, vec![due]),
        (Waiting::Delayed, counts.delayed, vec![delayed]),
        (Waiting::Retrying, counts.retrying, vec![retrying]),
        (Waiting::Blocked, counts.blocked, blocked),
    ] {
        let rule = format!("each {way} task is counted as such");
        same(count, expected.len() as u64, &rule)?;
        rig.finds(any().kind(KIND).waiting(way), &expected).await?;
    }
    let several = any().waiting(Waiting::Retrying).status(Status::Succeeded);
    rig.finds(
        several.waiting(Waiting::Delayed),
        &[succeeded, retrying, delayed],
    )
    .await?;

    let cancelled = rig
        .admin
        .cancel_tasks(&any().waiting(Waiting::Retrying))
        .await?;
    same(cancelled, 1, "a bulk change honours the same conditions")
}

pub(super) async fn parked_tasks_and_their_relatives_are_counted_and_found(
    rig: AdminRig,
) -> Checked {
    let any = TaskFilter::new;
    rig.workflows().await?;
    if !rig.store.capabilities().search {
        return rig.lacks_search(any().parent(TaskId::new(1))).await;
    }
    let waits = vec![NewWait::new(StepKind::Sleep, "nap", Some(HOUR))];
    let asleep = rig.ended("asleep", Outcome::Parked { waits }).await?;
    let parent = rig.add([task("parent")]).await?[0];
    let spawning = handler_fn(KIND, |task: Task<()>| async move {
        let children = || (0..3).map(|at| NewTask::new("child", at));
        task.spawn_all("first", children()).await?;
        _ = task.spawn_all("second", children()).await?.join().await?;
        Ok(())
    });
    rig.work([spawning]).await?;
    let later = [
        task("dependent").after([parent]),
        task("delayed").delay(HOUR),
    ];
    let later = rig.add(later).await?;

    let statistics = rig.admin.statistics().await?;
    let counts = (statistics.kind(KIND)).map(|it| (it.parked, it.delayed, it.retrying, it.due));
    same(
        counts,
        Some((3, 1, 0, 0)),
        "a parked task is in no other count",
    )?;
    rig.finds(any().waiting(Waiting::Parked), &[asleep, parent, later[0]])
        .await?;
    rig.finds(any().waiting(Waiting::Delayed), &later[1..])
        .await?;
    rig.finds(any().depends_on(parent), &later[..1]).await?;
    rig.finds(any().parent(asleep), &[]).await?;

    let children = ListRequest::new(any().kind("child")).oldest_first();
    let children = rig.listed(children).await?;
    same(children.len(), 6, "each child is listed")?;
    rig.finds(any().parent(parent), &children).await?;
    let ranges = [asleep..=children[2], children[3]..=later[1]];
    rig.finds(
        any().parent(parent).id_range(ranges[1].clone()),
        &children[3..],
    )
    .await?;
    rig.admin.cancel_task(children[5]).await?;
    let counts = rig.admin.count_children(parent, &ranges).await?;
    let counts = Vec::from_iter(counts.iter().map(|it| (it.pending, it.cancelled)));
    same(
        counts,
        [(3, 0), (2, 1)],
        "a child is counted though an earlier one has yet to end",
    )?;
    rig.admin.delete_task(parent).await?;
    rig.finds(any().parent(parent), &children).await
}

pub(super) async fn tasks_are_found_by_time_of_finish_and_by_error(rig: AdminRig) -> Checked {
    let any = TaskFilter::new;
    if !rig.store.capabilities().search {
        rig.lacks_search(any().finished_since(rig.now().await?))
            .await?;
        return rig.lacks_search(any().error("a")).await;
    }
    let long = format!("{} ÉTÉ", "x ".repeat(2000));
    let errors = [
        "user 1 not\n found",
        "user 22 not found",
        "100% of a_b's \\",
        &long,
        "user 3 not found",
    ];
    let (mut ids, mut times) = (Vec::new(), Vec::new());
    for error in errors {
        let (key, error) = (ids.len().to_string(), error.to_owned());
        let id = rig.ended(&key, Outcome::Failed { error }).await?;
        times.extend(rig.admin.find_task(id).await?.finished_at);
        ids.push(id);
        rig.pass(Duration::from_millis(2)).await?;
    }
    rig.add([task("pending")]).await?;
    same(times.len(), ids.len(), "a failed task has a time of finish")?;
    let counts = one(rig.admin.statistics().await?.kinds, "there is one kind")?;
    let rule = "the statistics tell when a task last failed";
    same(counts.last_failed_at, Some(times[4]), rule)?;

    for (filter, places) in [
        (any().finished_since(times[3]), &[3, 4][..]),
        (any().finished_until(times[1]), &[0]),
        (
            any().finished_since(times[1]).finished_until(times[3]),
            &[1, 2],
        ),
        (any().error(" NOT  Found"), &[0, 1, 4]),
        (any().error("été"), &[3]),
        (any().error("% of a_b's \\"), &[2]),
        (any().error("u%d"), &[]),
        (any().error_group("user * not found"), &[0, 1, 4]),
        (any().error_group("user 1 not found"), &[0]),
        (any().error_group("not found"), &[]),
    ] {
        let expected = Vec::from_iter(places.iter().map(|&place| ids[place]));
        rig.finds(filter, &expected).await?;
    }
    let retried = rig.admin.retry_tasks(&any().error("not found")).await?;
    same(retried, 3, "a bulk change honours the same conditions")
}
