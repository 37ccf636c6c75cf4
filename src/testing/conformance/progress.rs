//! The progress of running tasks.

use super::{
    admin::AdminRig,
    check::{BoundedWait, Checked, Stop, same},
    rig::{KIND, SUCCESS, task},
};
use crate::{
    Consumer, ListRequest, Progress, Task, TaskFilter, TaskId, handler_fn,
    store::{Outcome, ProgressStore},
};

impl AdminRig {
    fn progress_store(&self) -> Checked<&dyn ProgressStore> {
        self.admin.progress_store().ok_or(Stop::Lacks("progress"))
    }

    async fn progress_of(&self, id: TaskId) -> Checked<Option<Progress>> {
        Ok(self.admin.find_task(id).await?.progress)
    }
}

pub(super) async fn progress_shows_only_while_its_claim_owns_the_task(rig: AdminRig) -> Checked {
    let store = rig.progress_store()?;
    let (dying, lease) = (rig.lease().await?, rig.lease().await?);
    let ids = rig.add(["a", "b", "c"].map(task)).await?;
    let (old, others) = (rig.claim_one(&dying).await?, rig.claim(&lease, 2).await?);
    let (half, largest) = (Progress::new(1, 2), Progress::new(u64::MAX, u64::MAX));
    store.save_progress(dying.id, &[(old.claim, half)]).await?;
    for progress in [half, largest] {
        let both = [(others[0].claim, progress), (others[1].claim, half)];
        store.save_progress(lease.id, &both).await?;
    }
    let oldest_first = ListRequest::new(TaskFilter::new()).oldest_first();
    let listed = rig.admin.list_tasks(&oldest_first).await?.items;
    let listed = Vec::from_iter(listed.iter().map(|task| task.progress));
    same(
        listed,
        [half, largest, half].map(Some),
        "a list must show each task's latest progress",
    )?;

    rig.finish(&others[0], SUCCESS).await?;
    rig.finish(&others[1], Outcome::Released).await?;
    rig.crash(&dying).await?;
    let new = rig.claim_one(&lease).await?;
    for &id in &ids {
        same(
            rig.progress_of(id).await?,
            None,
            "progress must end with its claim",
        )?;
    }
    store
        .save_progress(lease.id, &[(new.claim, largest)])
        .await?;
    store.save_progress(dying.id, &[(old.claim, half)]).await?;
    same(
        rig.progress_of(ids[0]).await?,
        Some(largest),
        "a stale claim's progress must change nothing",
    )
}

pub(super) async fn a_handlers_progress_reaches_the_store(rig: AdminRig) -> Checked {
    rig.progress_store()?;
    let id = rig.add([task("a")]).await?[0];
    let handler = handler_fn(KIND, |task: Task<()>| async move {
        (0..=7).for_each(|done| task.set_progress(done, 10));
        task.cancelled().await;
        Ok(())
    });
    let seen = async {
        let wait = BoundedWait::new("a running task's progress must reach the store");
        while rig.progress_of(id).await? != Some(Progress::new(7, 10)) {
            wait.again().await?;
        }
        Ok(())
    };
    let consumer = Consumer::new(rig.store.clone()).handler(handler);
    tokio::select! {
        seen = seen => seen,
        ended = consumer.run(std::future::pending::<()>()) => Ok(ended?),
    }
}
