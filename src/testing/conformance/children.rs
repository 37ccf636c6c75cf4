//! Children and shards.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{
    admin::AdminRig,
    check::{BoundedWait, Checked, holds, same},
    rig::{KIND, SUCCESS, failure, ids, task},
};
use crate::{
    Consumer, HandlerFn, Joined, ListRequest, NewTask, Retention, Status, StepKind, Task,
    TaskError, TaskFilter, TaskHandler, TaskId, async_trait, handler_fn,
    store::{Claim, ClaimRequest, NewWait, Outcome, PruneRequest, WorkflowStore},
};

const CHILD: &str = "child";

/// Spawns `count` children, and fails unless all succeed. Its output is the sum of theirs.
fn parent(count: u32) -> HandlerFn {
    handler_fn(KIND, move |task: Task<()>| async move {
        let children = (0..count).map(|at| NewTask::new(CHILD, at));
        let joined = task.spawn_all("all", children).await?.join().await?;
        if joined.succeeded() < joined.total() {
            let (failed, cancelled) = (joined.failed(), joined.cancelled());
            return Err(TaskError::permanent(format!(
                "{failed} failed, {cancelled} cancelled"
            )));
        }
        let outputs = joined.outputs::<u32>(0..3).await?;
        Ok(task.set_output(Vec::from_iter(outputs.iter().map(|child| child.output)))?)
    })
}

/// Fails the child numbered `bad`.
fn child(bad: Option<u32>) -> HandlerFn {
    handler_fn(CHILD, move |task: Task<u32>| async move {
        match Some(*task.payload()) == bad {
            true => Err(TaskError::permanent("it broke")),
            false => Ok(task.set_output(task.payload() * 10)?),
        }
    })
}

impl AdminRig {
    async fn children(&self) -> Checked<Vec<TaskId>> {
        let list = ListRequest::new(TaskFilter::new().kind(CHILD)).oldest_first();
        Ok(self
            .admin
            .list_tasks(&list)
            .await?
            .items
            .iter()
            .map(|task| task.id)
            .collect())
    }

    async fn spawn(&self, store: &dyn WorkflowStore, parent: Claim, count: usize) -> Checked {
        let mut child = self.store.capabilities().admit(NewTask::new(CHILD, 0))?;
        child.parent = Some(parent.id);
        store
            .save_children(parent, "all", vec![child; count])
            .await?;
        Ok(())
    }

    /// Lets the store make its reviews until the tasks have these statuses.
    pub(super) async fn reach(
        &self,
        ids: &[TaskId],
        statuses: &[Status],
        rule: &'static str,
    ) -> Checked {
        let (wait, lease) = (BoundedWait::new(rule), self.lease().await?);
        loop {
            self.claim(&lease, 0).await?;
            let mut found = Vec::new();
            for &id in ids {
                found.push(self.admin.find_task(id).await?.status);
            }
            if found == statuses || wait.again().await.is_err() {
                return same(found, statuses, rule);
            }
        }
    }
}

pub(super) async fn a_join_returns_once_all_children_have_ended(rig: AdminRig) -> Checked {
    rig.workflows().await?;
    let id = rig.add([task("a").metadata("tenant", "acme")]).await?[0];
    // There are more than a store reads at once.
    let counts = rig.work([parent(1100), child(None)]).await?;
    let rule = "children are spawned once, and their parent is woken once";
    same((counts.parked, counts.succeeded), (1, 1101), rule)?;
    let output = rig.admin.find_task(id).await?.output;
    same(
        output.as_deref(),
        Some("[0,10,20]"),
        "outputs come in the order spawned",
    )?;
    let first = rig.admin.find_task(rig.children().await?[0]).await?;
    let found = (
        first.parent,
        first.metadata.get("tenant").map(String::as_str),
    );
    same(
        found,
        (Some(id), Some("acme")),
        "a child names its parent, and has its metadata",
    )?;

    rig.add([task("childless")]).await?;
    same(
        rig.work([parent(0)]).await?.succeeded,
        1,
        "a join of no children returns at once",
    )
}

pub(super) async fn a_retry_of_a_parent_retries_its_children_and_waits_again(
    rig: AdminRig,
) -> Checked {
    rig.workflows().await?;
    let id = rig.add([task("a")]).await?[0];
    rig.work([parent(3)]).await?;
    let children = rig.children().await?;
    rig.admin.cancel_task(children[2]).await?;
    rig.work([parent(3), child(Some(1))]).await?;
    let error = rig.admin.find_task(id).await?.last_error;
    same(
        error.as_deref(),
        Some("1 failed, 1 cancelled"),
        "a join counts how the children ended",
    )?;
    let everything = Retention::default()
        .finished(Duration::ZERO)
        .failed(Duration::ZERO);
    let prune = PruneRequest::new([CHILD], everything, 10);
    same(
        rig.store.prune(&prune).await?,
        0,
        "the children of a failed parent are kept",
    )?;

    rig.admin.retry_task(id).await?;
    let counts = rig.work([parent(3), child(None)]).await?;
    same(
        counts.succeeded,
        3,
        "only the children that did not succeed run again",
    )?;
    same(
        rig.status("a").await?,
        Status::Succeeded,
        "the parent joins them again",
    )?;
    same(
        rig.store.prune(&prune).await?,
        3,
        "the children of a parent that succeeded are pruned",
    )
}

pub(super) async fn a_cancelled_parent_ends_only_after_its_children(rig: AdminRig) -> Checked {
    use Status::{Cancelled, Pending, Processing, Succeeded};
    rig.workflows().await?;
    let (id, lease) = (rig.add([task("a")]).await?[0], rig.lease().await?);
    rig.work([parent(3)]).await?;
    let running = rig.ask(&ClaimRequest::new(&lease, [(CHILD, 2)])).await?.0;
    let all = [vec![id], rig.children().await?].concat();
    rig.admin.cancel_task(id).await?;
    let rule = "cancelling a parent cancels its children, and it ends when they have";
    rig.reach(&all, &[Pending, Processing, Processing, Cancelled], rule)
        .await?;
    holds(
        rig.admin.find_task(all[1]).await?.cancel_requested,
        all[1],
        rule,
    )?;
    rig.finish(&running[1], Outcome::Cancelled).await?;
    rig.reach(&all, &[Pending, Processing, Cancelled, Cancelled], rule)
        .await?;
    rig.finish(&running[0], SUCCESS).await?;
    rig.reach(&all, &[Cancelled, Succeeded, Cancelled, Cancelled], rule)
        .await
}

pub(super) async fn a_cancelled_parent_waits_for_a_child_that_was_retried_alone(
    rig: AdminRig,
) -> Checked {
    use Status::{Cancelled, Pending, Processing};
    rig.workflows().await?;
    let (id, lease) = (rig.add([task("a")]).await?[0], rig.lease().await?);
    rig.work([parent(2)]).await?;
    let all = [vec![id], rig.children().await?].concat();
    let rule = "a cancelled parent waits for a child that runs again after its end was counted";
    rig.admin.cancel_task(all[1]).await?;
    rig.reach(&all, &[Pending, Cancelled, Pending], rule)
        .await?;
    rig.admin.retry_task(all[1]).await?;
    let running = rig.ask(&ClaimRequest::new(&lease, [(CHILD, 2)])).await?.0;
    rig.admin.cancel_task(id).await?;
    rig.finish(&running[0], Outcome::Cancelled).await?;
    rig.reach(&all, &[Pending, Processing, Cancelled], rule)
        .await?;
    rig.finish(&running[1], Outcome::Cancelled).await?;
    rig.reach(&all, &[Cancelled; 3], rule).await
}

pub(super) async fn a_retry_of_a_parent_waits_for_a_child_that_is_stopping(
    rig: AdminRig,
) -> Checked {
    use Status::{Cancelled, Failed, Pending, Processing};
    let (store, lease) = (rig.workflows().await?, rig.lease().await?);
    let id = rig.add([task("a")]).await?[0];
    let held = rig.claim_one(&lease).await?;
    rig.spawn(store, held.claim, 2).await?;
    rig.spawn(store, held.claim, 2).await?;
    let all = [vec![id], rig.children().await?].concat();
    same(all.len(), 3, "a spawn that is repeated adds nothing")?;
    let running = rig.ask(&ClaimRequest::new(&lease, [(CHILD, 1)])).await?.0;
    rig.finish(&held, failure()).await?;
    let rule = "a retried parent runs only once each child has stopped, and has been retried";
    rig.reach(&all, &[Failed, Processing, Cancelled], rule)
        .await?;
    rig.admin.retry_task(id).await?;
    same(ids(&rig.claim(&lease, 1).await?), [], rule)?;
    rig.finish(&running[0], Outcome::Cancelled).await?;
    same(ids(&rig.claim_soon(&lease, 1).await?), [id], rule)?;
    rig.reach(&all, &[Processing, Pending, Pending], rule)
        .await?;
    let steps = store.read_steps(id, None).await?;
    same(steps[0].finished_at, None, rule)
}

pub(super) async fn a_parent_that_is_cancelled_as_it_parks_keeps_no_timer(
    rig: AdminRig,
) -> Checked {
    let (store, lease) = (rig.workflows().await?, rig.lease().await?);
    let id = rig.add([task("a")]).await?[0];
    let held = rig.claim_one(&lease).await?;
    rig.spawn(store, held.claim, 1).await?;
    rig.ask(&ClaimRequest::new(&lease, [(CHILD, 1)])).await?;
    rig.admin.cancel_task(id).await?;
    let waits = vec![NewWait::new(StepKind::Sleep, "nap", Some(Duration::ZERO))];
    rig.finish(&held, Outcome::Parked { waits }).await?;
    let rule = "a cancelled parent does not run again while its child stops";
    same(ids(&rig.claim(&lease, 1).await?), [], rule)
}

pub(super) async fn children_end_with_a_failed_parent_and_outlive_any_other(
    rig: AdminRig,
) -> Checked {
    rig.workflows().await?;
    let spawning = || {
        handler_fn(KIND, |task: Task<()>| async move {
            task.spawn_all("one", [NewTask::new(CHILD, 0)]).await?;
            match task.key() {
                Some("fails") => Err(TaskError::permanent("it broke")),
                _ => Ok(()),
            }
        })
    };
    for key in ["fails", "succeeds"] {
        rig.add([task(key)]).await?;
        rig.work([spawning()]).await?;
    }
    let rule = "a parent's failure cancels its children, and its success does not";
    rig.reach(
        &rig.children().await?,
        &[Status::Cancelled, Status::Pending],
        rule,
    )
    .await?;

    rig.admin.delete_task(rig.children().await?[1]).await?;
    let id = rig.add([task("joins")]).await?[0];
    rig.work([parent(1)]).await?;
    rig.admin.delete_task(rig.children().await?[1]).await?;
    rig.work([parent(1)]).await?;
    let error = rig.admin.find_task(id).await?.last_error;
    same(
        error.as_deref(),
        Some("0 failed, 1 cancelled"),
        "a deleted child counts as cancelled",
    )
}

/// Writes down each shard that runs, and then the counts. Its second shard fails.
#[derive(Default)]
struct Report(Mutex<Vec<String>>);

#[async_trait]
impl TaskHandler for Report {
    const KIND: &'static str = KIND;
    type Payload = u8;

    async fn handle(&self, task: Task<u8>) -> Result<(), TaskError> {
        let (shard, payload, key) = (task.shard(), task.payload(), task.key());
        self.0.lock().push(format!(
            "{} of {}: {payload} {key:?}",
            shard.index, shard.count
        ));
        match shard.index {
            1 => Err(TaskError::permanent("it broke")),
            _ => Ok(()),
        }
    }

    async fn after_shards(&self, _: Task<u8>, shards: Joined) -> Result<(), TaskError> {
        self.0.lock().push(format!("{} failed", shards.failed()));
        Ok(())
    }
}

pub(super) async fn each_shard_runs_once_and_the_parent_fails_if_one_does(
    rig: AdminRig,
) -> Checked {
    rig.workflows().await?;
    rig.add([NewTask::new(KIND, 7).key("a").shards(3)]).await?;
    let report = Arc::new(Report::default());
    Consumer::new(rig.store.clone())
        .handler(Arc::clone(&report))
        .run_until_idle()
        .await?;
    let mut lines = std::mem::take(&mut *report.0.lock());
    same(
        lines.pop().as_deref(),
        Some("1 failed"),
        "`after_shards` runs last",
    )?;
    lines.sort();
    let expected = ["0 of 3: 7 None", "1 of 3: 7 None", "2 of 3: 7 None"];
    same(
        lines,
        expected,
        "each shard runs once, with the payload and without the key",
    )?;
    same(
        rig.status("a").await?,
        Status::Failed,
        "a parent fails if a shard does",
    )
}
