//! [`TaskStore`] and its optional parts, for every SQL store.

use async_trait::async_trait;
use futures::stream::BoxStream;

use super::{boxed, store::SqlStore};
use crate::{
    Enqueued, Error, Progress,
    store::{
        Capabilities, Claim, ClaimRequest, Claimed, Cursor, Cursors, FailureHookStore, Fire, Fired,
        KeyPolicyStore, Lease, LeaseId, PartitionStore, ProgressStore, PruneRequest,
        RecoverRequest, Recovered, Renewal, SchedulerRegistry, SettleRequest, Settled, TaskStore,
        ValidTask, Wakeup, WorkflowStore, failure_hooks::FAILURE_HOOKS, sql::tasks,
    },
};

#[async_trait]
impl<P: Send + Sync + 'static> TaskStore for SqlStore<P> {
    async fn insert(&self, tasks: Vec<ValidTask>) -> Result<Vec<Enqueued>, Error> {
        let feature = tasks::fenced_feature(&tasks);
        self.shared.fence.pass(&self.engine, feature).await?;
        match <[_; 1]>::try_from(tasks) {
            Ok([task]) => boxed::enqueue_one(&self.shared.group_commit, &self.engine, task).await,
            Err(tasks) => boxed::enqueue(&self.engine, &tasks).await,
        }
    }

    async fn open_lease(&self, lease: &Lease) -> Result<(), Error> {
        tasks::open_lease(&self.engine, lease).await
    }

    async fn renew(&self, lease: &Lease) -> Result<Renewal, Error> {
        tasks::renew(&self.engine, lease).await
    }

    async fn close_lease(&self, lease: &Lease) -> Result<(), Error> {
        tasks::close_lease(&self.engine, lease).await
    }

    async fn claim(&self, request: &ClaimRequest) -> Result<Claimed, Error> {
        boxed::claim(&self.engine, &self.shared.claim_hints, request).await
    }

    async fn settle(&self, request: &SettleRequest) -> Result<Vec<Settled>, Error> {
        boxed::settle(&self.engine, request).await
    }

    async fn recover(&self, request: &RecoverRequest) -> Result<Recovered, Error> {
        self.engine.reread_version().await?;
        boxed::recover(&self.engine, &self.shared.sweeps, request).await
    }

    async fn prune(&self, request: &PruneRequest) -> Result<usize, Error> {
        self.engine.reread_version().await?;
        boxed::prune(&self.engine, request).await
    }

    async fn cursors(&self, names: &[String]) -> Result<Cursors, Error> {
        self.engine.reread_version().await?;
        boxed::cursors(&self.engine, names).await
    }

    async fn fire(&self, fires: Vec<Fire>) -> Result<Vec<Fired>, Error> {
        self.engine.reread_version().await?;
        // Plain SQL may have set a calendar or shards. Holding back its fires would not stop an older
        // scheduler's, so the fence is raised if it can be, and a refusal is no error here.
        let is_fenced = |fire: &Fire| {
            fire.cursor.as_ref().is_some_and(Cursor::has_calendar)
                || fire
                    .task
                    .as_ref()
                    .is_some_and(|task| task.workflow.is_some())
        };
        let feature = fires
            .iter()
            .any(is_fenced)
            .then_some("calendars and shards");
        let _ = self.shared.fence.pass(&self.engine, feature).await;
        boxed::fire(&self.engine, &fires).await
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    fn is_refusal(&self, error: &Error) -> bool {
        self.engine.connections.is_refusal(error)
    }

    fn scheduler_registry(&self) -> Option<&dyn SchedulerRegistry> {
        Some(self)
    }

    fn key_policies(&self) -> Option<&dyn KeyPolicyStore> {
        Some(self)
    }

    fn failure_hooks(&self) -> Option<&dyn FailureHookStore> {
        Some(self)
    }

    fn workflows(&self) -> Option<&dyn WorkflowStore> {
        Some(self)
    }

    fn partitions(&self) -> Option<&dyn PartitionStore> {
        Some(self)
    }

    fn wakeups(&self) -> BoxStream<'static, Wakeup> {
        self.engine.notifier.listen(&self.engine.connections)
    }

    fn progress_store(&self) -> Option<&dyn ProgressStore> {
        Some(self)
    }

    async fn checkpoint(&self, claim: Claim, progress: &str) -> Result<(), Error> {
        tasks::checkpoint(&self.engine, claim, progress).await
    }
}

#[async_trait]
impl<P: Send + Sync + 'static> KeyPolicyStore for SqlStore<P> {
    async fn cancel_holders(&self, kind: &str, key: &str) -> Result<u64, Error> {
        let cancel = || async {
            let mut tx = self.engine.begin().await?;
            let cancelled = boxed::cancel_key(&mut tx, kind, key).await?;
            self.engine.commit(tx).await.map(|()| cancelled)
        };
        self.engine.retry(cancel).await
    }
}

#[async_trait]
impl<P: Send + Sync + 'static> FailureHookStore for SqlStore<P> {
    async fn save_hook(&self, kind: &str, hook_kind: Option<&str>) -> Result<(), Error> {
        let feature = hook_kind.map(|_| FAILURE_HOOKS);
        self.shared.fence.pass(&self.engine, feature).await?;
        tasks::save_hook(&self.engine, kind, hook_kind).await
    }
}

#[async_trait]
impl<P: Send + Sync + 'static> ProgressStore for SqlStore<P> {
    async fn save_progress(
        &self,
        lease: LeaseId,
        tasks: &[(Claim, Progress)],
    ) -> Result<(), Error> {
        tasks::progress::save(&self.engine, lease, tasks).await
    }
}
