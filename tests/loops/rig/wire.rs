//! The memory store at the far end of a wire, on which anything may happen to a call.

use std::{sync::Arc, time::Duration};

use futures::stream::{self, BoxStream};
use taskwheel::{
    Error, TaskRecord,
    prelude::*,
    store::{
        Capabilities, Claim, ClaimRequest, Claimed, Cursors, Fire, Lease, NewStep, PartitionStore,
        PruneRequest, RecoverRequest, Recovered, Renewal, SettleRequest, Settled, Step, ValidTask,
        Wakeup, WorkflowStore,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Call {
    Insert,
    Open,
    Renew,
    Close,
    Claim,
    Settle,
    Recover,
    Prune,
    Checkpoint,
    Workflow,
    Cursors,
    Fire,
    ReadAll,
    ReadNamed,
    Revision,
}

pub(crate) trait Wire: Send + Sync + 'static {
    /// Answers a call. Awaiting `work` is what carries it out in the store.
    fn carry<T: Send + 'static>(
        self: &Arc<Self>,
        call: Call,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> impl Future<Output = Result<T, Error>> + Send;

    /// How long the store works on a call for this many tasks, before it carries the call out.
    fn work_time(&self, _call: Call, _tasks: usize) -> Duration {
        Duration::ZERO
    }

    /// Whether wake-ups and announcements of edits get through.
    fn passes_hints(&self) -> bool;

    /// Whether the store at its near end has workflows.
    fn passes_workflows(&self) -> bool {
        false
    }

    /// Sees each claim as it commits, and may change its answer.
    fn claimed(&self, _claimed: &mut Claimed) {}

    /// Sees each fire as it commits.
    fn fired(&self, _fire: &Fire, _answer: Fired) {}
}

pub(crate) struct Wired<W> {
    pub(crate) store: MemoryStore,
    pub(crate) wire: Arc<W>,
}

impl<W> Clone for Wired<W> {
    fn clone(&self) -> Self {
        Self {
            store: self.store.clone(),
            wire: Arc::clone(&self.wire),
        }
    }
}

impl<W: Wire> Wired<W> {
    async fn send<T: Send + 'static, F>(
        &self,
        call: Call,
        work: impl FnOnce(MemoryStore) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        self.wire.carry(call, work(self.store.clone())).await
    }

    fn hints<T: Send + 'static>(&self, hints: BoxStream<'static, T>) -> BoxStream<'static, T> {
        match self.wire.passes_hints() {
            true => hints,
            false => Box::pin(stream::pending()),
        }
    }
}

/// Sends a call whose request is borrowed: the work owns a copy, as it may outlive its caller.
macro_rules! send {
    ($wired:ident, $call:ident, $method:ident($request:ident) $(for $tasks:expr)?) => {{
        $(
            let work_time = $wired.wire.work_time(Call::$call, $tasks);
            if !work_time.is_zero() {
                tokio::time::sleep(work_time).await;
            }
        )?
        let request = $request.to_owned();
        let work = |store: MemoryStore| async move { store.$method(&request).await };
        $wired.send(Call::$call, work).await
    }};
}

#[async_trait]
impl<W: Wire> TaskStore for Wired<W> {
    async fn insert(&self, tasks: Vec<ValidTask>) -> Result<Vec<Enqueued>, Error> {
        let work = |store: MemoryStore| async move { store.insert(tasks).await };
        self.send(Call::Insert, work).await
    }

    async fn open_lease(&self, lease: &Lease) -> Result<(), Error> {
        send!(self, Open, open_lease(lease))
    }

    async fn renew(&self, lease: &Lease) -> Result<Renewal, Error> {
        send!(self, Renew, renew(lease))
    }

    async fn close_lease(&self, lease: &Lease) -> Result<(), Error> {
        send!(self, Close, close_lease(lease))
    }

    async fn claim(&self, request: &ClaimRequest) -> Result<Claimed, Error> {
        let (request, wire) = (request.clone(), Arc::clone(&self.wire));
        let work = |store: MemoryStore| async move {
            let mut claimed = store.claim(&request).await?;
            wire.claimed(&mut claimed);
            Ok(claimed)
        };
        self.send(Call::Claim, work).await
    }

    async fn settle(&self, request: &SettleRequest) -> Result<Vec<Settled>, Error> {
        send!(self, Settle, settle(request) for request.settlements.len())
    }

    async fn recover(&self, request: &RecoverRequest) -> Result<Recovered, Error> {
        send!(self, Recover, recover(request) for request.limit)
    }

    async fn prune(&self, request: &PruneRequest) -> Result<usize, Error> {
        send!(self, Prune, prune(request) for request.limit)
    }

    async fn cursors(&self, names: &[String]) -> Result<Cursors, Error> {
        send!(self, Cursors, cursors(names))
    }

    async fn fire(&self, fires: Vec<Fire>) -> Result<Vec<Fired>, Error> {
        let wire = Arc::clone(&self.wire);
        let work = |store: MemoryStore| async move {
            let answers = store.fire(fires.clone()).await?;
            for (fire, &answer) in fires.iter().zip(&answers) {
                wire.fired(fire, answer);
            }
            Ok(answers)
        };
        self.send(Call::Fire, work).await
    }

    fn capabilities(&self) -> Capabilities {
        self.store.capabilities()
    }

    fn workflows(&self) -> Option<&dyn WorkflowStore> {
        self.wire.passes_workflows().then_some(self)
    }

    fn partitions(&self) -> Option<&dyn PartitionStore> {
        self.store.partitions()
    }

    fn wakeups(&self) -> BoxStream<'static, Wakeup> {
        self.hints(self.store.wakeups())
    }

    async fn checkpoint(&self, claim: Claim, progress: &str) -> Result<(), Error> {
        let progress = progress.to_owned();
        let work = |store: MemoryStore| async move { store.checkpoint(claim, &progress).await };
        self.send(Call::Checkpoint, work).await
    }
}

#[async_trait]
impl<W: Wire> WorkflowStore for Wired<W> {
    async fn read_steps(&self, task: TaskId, name: Option<&str>) -> Result<Vec<Step>, Error> {
        let name = name.map(str::to_owned);
        let work =
            |store: MemoryStore| async move { store.read_steps(task, name.as_deref()).await };
        self.send(Call::Workflow, work).await
    }

    async fn save_step(&self, claim: Claim, step: &NewStep) -> Result<Option<String>, Error> {
        let step = step.clone();
        let work = |store: MemoryStore| async move { store.save_step(claim, &step).await };
        self.send(Call::Workflow, work).await
    }

    async fn save_children(
        &self,
        claim: Claim,
        name: &str,
        children: Vec<ValidTask>,
    ) -> Result<Step, Error> {
        let name = name.to_owned();
        let work =
            |store: MemoryStore| async move { store.save_children(claim, &name, children).await };
        self.send(Call::Workflow, work).await
    }

    async fn save_signal(&self, task: TaskId, signal: &NewStep) -> Result<bool, Error> {
        let signal = signal.clone();
        let work = |store: MemoryStore| async move { store.save_signal(task, &signal).await };
        self.send(Call::Workflow, work).await
    }

    async fn read_outputs(&self, ids: &[TaskId]) -> Result<Vec<TaskRecord>, Error> {
        send!(self, Workflow, read_outputs(ids))
    }
}

#[async_trait]
impl<W: Wire> ScheduleSource for Wired<W> {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        let work =
            |store: MemoryStore| async move { store.schedules().await.map_err(Error::store) };
        Ok(self.send(Call::ReadAll, work).await?)
    }

    async fn schedules_named(&self, names: &[String]) -> Result<Vec<Schedule>, BoxError> {
        let names = names.to_vec();
        let work = |store: MemoryStore| async move {
            store.schedules_named(&names).await.map_err(Error::store)
        };
        Ok(self.send(Call::ReadNamed, work).await?)
    }

    async fn revision(&self) -> Result<Option<u64>, BoxError> {
        let work = |store: MemoryStore| async move { store.revision().await.map_err(Error::store) };
        Ok(self.send(Call::Revision, work).await?)
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        self.hints(self.store.changes())
    }
}
