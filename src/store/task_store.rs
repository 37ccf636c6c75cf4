//! What the consumer and the scheduler ask of a store.

use async_trait::async_trait;
use futures::stream::{self, BoxStream};

use super::{
    Capabilities, Claim, ClaimRequest, Claimed, Cursors, FailureHookStore, Fire, Fired,
    KeyPolicyStore, Lease, PartitionStore, ProgressStore, PruneRequest, RecoverRequest, Recovered,
    Renewal, SchedulerRegistry, SettleRequest, Settled, ValidTask, Wakeup, WorkflowStore,
};
use crate::{Enqueued, Error, Schedule, forward::forward_through_arc};

/// Keeps tasks, leases and schedule cursors, and changes them atomically.
///
/// A store holds no policy. Its own clock decides what is due and what has expired. Any call may
/// be dropped midway or have its answer lost, and may then be made again.
///
/// To enqueue, use [`TaskStoreExt`](super::TaskStoreExt). To prove a store of your own, run the
/// conformance suite of the `testing` feature on it.
#[async_trait]
pub trait TaskStore: Send + Sync + 'static {
    /// Adds all the tasks or none, with ids that rise in their order, and answers for each. One
    /// whose kind and key are taken, even by an earlier one of `tasks`, is a duplicate.
    async fn insert(&self, tasks: Vec<ValidTask>) -> Result<Vec<Enqueued>, Error>;

    /// Records a new lease, which expires [`Lease::ttl`] from now.
    async fn open_lease(&self, lease: &Lease) -> Result<(), Error>;

    /// Moves the expiry to [`Lease::ttl`] from now. A lease that has expired is lost for good.
    async fn renew(&self, lease: &Lease) -> Result<Renewal, Error>;

    /// Ends a lease before it expires. The default leaves it to expire.
    async fn close_lease(&self, lease: &Lease) -> Result<(), Error> {
        let _ = lease;
        Ok(())
    }

    /// Moves due tasks to `processing`, under the request's lease and token. Within a kind the
    /// order is priority (higher first), `run_at`, id. Under a lease that is unknown or has
    /// expired, it fails with [`Error::Stale`].
    async fn claim(&self, request: &ClaimRequest) -> Result<Claimed, Error>;

    /// Applies each outcome whose task is still `processing` under its token, and answers for
    /// each, in order. A settled task keeps the token until it is claimed again.
    async fn settle(&self, request: &SettleRequest) -> Result<Vec<Settled>, Error>;

    /// Forgets expired leases, and takes back the `processing` tasks that have no live one. A
    /// store with [`Capabilities::expiry`] also ends the tasks whose expiry has passed.
    async fn recover(&self, request: &RecoverRequest) -> Result<Recovered, Error>;

    /// Deletes finished tasks that are past their retention, and answers with their number. With
    /// [`Capabilities::payload_retention`] it then empties payloads, which count too.
    async fn prune(&self, request: &PruneRequest) -> Result<usize, Error>;

    /// The store's time, and the cursors of those of `names` that have one.
    async fn cursors(&self, names: &[String]) -> Result<Cursors, Error>;

    /// Carries out each fire atomically, and answers for each. No two share a schedule.
    async fn fire(&self, fires: Vec<Fire>) -> Result<Vec<Fired>, Error>;

    /// What this store can do beyond the required methods. The default is nothing.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// This store, if it honours key policies. The default is `None`, and they are then refused.
    fn key_policies(&self) -> Option<&dyn KeyPolicyStore> {
        None
    }

    /// This store, if it calls failure hooks. The default is `None`, and they are then refused.
    fn failure_hooks(&self) -> Option<&dyn FailureHookStore> {
        None
    }

    /// This store, if it runs workflows, dependencies and shards. The default is `None`, and they
    /// are then refused.
    fn workflows(&self) -> Option<&dyn WorkflowStore> {
        None
    }

    /// Whether a failed [`insert`](Self::insert) stored nothing because of what one of its tasks
    /// holds, as under a constraint, so that the others may succeed without it. The default is no.
    /// [`Error::Invalid`] and [`Error::Unsupported`] always count as such.
    fn is_refusal(&self, error: &Error) -> bool {
        let _ = error;
        false
    }

    /// This store, if its claims give partitions their turns. The default is `None`, and they are
    /// then refused.
    fn partitions(&self) -> Option<&dyn PartitionStore> {
        None
    }

    /// Hints that spare a consumer the wait for its next poll. They may be lost or repeated.
    fn wakeups(&self) -> BoxStream<'static, Wakeup> {
        Box::pin(stream::pending())
    }

    /// Where schedulers record themselves. The default is nowhere: each scheduler then goes by its
    /// own default zone, and operators cannot tell which schedules are being read.
    fn scheduler_registry(&self) -> Option<&dyn SchedulerRegistry> {
        None
    }

    /// This store, if it keeps the progress of running tasks.
    fn progress_store(&self) -> Option<&dyn ProgressStore> {
        None
    }

    /// Saves JSON text for the task's next claim, or fails with [`Error::Stale`].
    async fn checkpoint(&self, claim: Claim, progress: &str) -> Result<(), Error> {
        let _ = (claim, progress);
        Err(Error::Unsupported("checkpoints"))
    }
}

forward_through_arc! {
    TaskStore:
    async fn insert(tasks: Vec<ValidTask>) -> Result<Vec<Enqueued>, Error>;
    async fn open_lease(lease: &Lease) -> Result<(), Error>;
    async fn renew(lease: &Lease) -> Result<Renewal, Error>;
    async fn close_lease(lease: &Lease) -> Result<(), Error>;
    async fn claim(request: &ClaimRequest) -> Result<Claimed, Error>;
    async fn settle(request: &SettleRequest) -> Result<Vec<Settled>, Error>;
    async fn recover(request: &RecoverRequest) -> Result<Recovered, Error>;
    async fn prune(request: &PruneRequest) -> Result<usize, Error>;
    async fn cursors(names: &[String]) -> Result<Cursors, Error>;
    async fn fire(fires: Vec<Fire>) -> Result<Vec<Fired>, Error>;
    async fn checkpoint(claim: Claim, progress: &str) -> Result<(), Error>;
    fn capabilities() -> Capabilities;
    fn partitions() -> Option<&dyn PartitionStore>;
    fn workflows() -> Option<&dyn WorkflowStore>;
    fn is_refusal(error: &Error) -> bool;
    fn progress_store() -> Option<&dyn ProgressStore>;
    fn failure_hooks() -> Option<&dyn FailureHookStore>;
    fn key_policies() -> Option<&dyn KeyPolicyStore>;
    fn wakeups() -> BoxStream<'static, Wakeup>;
    fn scheduler_registry() -> Option<&dyn SchedulerRegistry>;
}

/// Checks that a store answered once for each thing asked.
pub(crate) fn one_each<T>(answers: Vec<T>, asked: usize) -> Result<Vec<T>, Error> {
    match answers.len() {
        given if given == asked => Ok(answers),
        given => Err(Error::store(format!(
            "the store gave {given} answers to {asked} requests"
        ))),
    }
}

/// Refuses a task with a feature that `store` lacks, since it would run it as a plain task.
pub(super) fn check_features<'a>(
    store: &(impl TaskStore + ?Sized),
    tasks: impl IntoIterator<Item = &'a ValidTask>,
) -> Result<(), Error> {
    let lacks = |task: &ValidTask| match task {
        _ if task.workflow.is_some() && store.workflows().is_none() => Some(super::WORKFLOWS),
        _ if task.partition.is_some() && store.partitions().is_none() => Some(super::PARTITIONS),
        _ if task.policy.is_some() && store.key_policies().is_none() => {
            Some(super::key_policies::KEY_POLICIES)
        }
        _ => None,
    };
    (tasks.into_iter().find_map(lacks)).map_or(Ok(()), |feature| Err(Error::Unsupported(feature)))
}

impl Fire {
    /// Does as [`of`](Self::of) does, and also refuses shards if `store` has no workflows.
    pub(crate) fn for_store(
        schedule: &Schedule,
        store: &(impl TaskStore + ?Sized),
    ) -> Result<Self, Error> {
        let fire = Self::of(schedule, &store.capabilities())?;
        check_features(store, &fire.task).map(|()| fire)
    }
}
