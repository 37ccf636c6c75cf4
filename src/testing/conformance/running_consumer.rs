//! A real consumer, and a store whose calls can be made to fail under it.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use tokio::{sync::oneshot, task::JoinSet};

use super::{
    check::{Checked, broken},
    rig::{HOUR, Rig},
};
use crate::{
    Consumer, ConsumerHandle, Counts, Enqueued, Error, TaskStore,
    store::{
        Capabilities, ClaimRequest, Claimed, Cursors, Fire, Fired, Lease, PruneRequest,
        RecoverRequest, Recovered, Renewal, SettleRequest, Settled, ValidTask, Wakeup,
    },
};

/// A running consumer. Dropping it acts as the death of its process.
pub(super) struct RunningConsumer {
    pub(super) store: Arc<FaultyStore>,
    pub(super) handle: ConsumerHandle,
    stop: oneshot::Sender<()>,
    running: JoinSet<Result<(), Error>>,
}

impl RunningConsumer {
    pub(super) fn start(
        rig: &Rig,
        set_up: impl FnOnce(Consumer<Arc<FaultyStore>>) -> Consumer<Arc<FaultyStore>>,
    ) -> Self {
        let store = FaultyStore::over(rig);
        let consumer = Consumer::new(Arc::clone(&store)).lease(HOUR);
        let consumer = set_up(consumer.poll_interval(Duration::from_millis(50)));
        let (stop, stopped) = oneshot::channel();
        Self {
            store,
            handle: consumer.handle(),
            stop,
            running: JoinSet::from_iter([consumer.run(stopped)]),
        }
    }

    pub(super) fn counts(&self) -> Counts {
        self.handle.counts()
    }

    pub(super) async fn stop(self) -> Checked<Counts> {
        drop(self.stop);
        for result in self.running.join_all().await {
            result?;
        }
        Ok(self.handle.counts())
    }

    /// Ends the consumer without telling the store, and lets its lease run out.
    pub(super) async fn kill(mut self, rig: &Rig) -> Checked {
        self.running.shutdown().await;
        let lease = self.store.faults.lock().lease.take();
        rig.expire(&lease.ok_or_else(|| broken("the consumer must open a lease"))?)
            .await
    }
}

pub(super) struct FaultyStore {
    store: Arc<dyn TaskStore>,
    pub(super) faults: Mutex<Faults>,
}

#[derive(Default)]
pub(super) struct Faults {
    /// No call reaches the store.
    pub(super) is_cut: bool,
    /// How many more claims that took tasks are to lose their answer.
    pub(super) claims_to_lose: usize,
    /// How many more settles of outcomes are to lose their answer.
    pub(super) settles_to_lose: usize,
    /// The next lease expires before its consumer hears that it is open.
    pub(super) expires_a_lease: bool,
    pub(super) claims: usize,
    lease: Option<Lease>,
}

impl FaultyStore {
    pub(super) fn over(rig: &Rig) -> Arc<Self> {
        Arc::new(Self {
            store: rig.store.clone(),
            faults: Mutex::default(),
        })
    }

    fn if_reachable(&self) -> Result<&dyn TaskStore, Error> {
        if self.faults.lock().is_cut {
            return Err(Error::store("the connection is cut"));
        }
        Ok(&*self.store)
    }
}

fn lose_one(left: &mut usize) -> Result<(), Error> {
    let Some(fewer) = left.checked_sub(1) else {
        return Ok(());
    };
    *left = fewer;
    Err(Error::store("the answer was lost"))
}

#[async_trait]
impl TaskStore for FaultyStore {
    async fn insert(&self, tasks: Vec<ValidTask>) -> Result<Vec<Enqueued>, Error> {
        self.if_reachable()?.insert(tasks).await
    }

    async fn open_lease(&self, lease: &Lease) -> Result<(), Error> {
        self.faults.lock().lease = Some(lease.clone());
        self.if_reachable()?.open_lease(lease).await?;
        if std::mem::take(&mut self.faults.lock().expires_a_lease) {
            let store = self.store.clone();
            let expired = Rig { store }.expire(lease).await;
            expired.map_err(|stop| Error::store(format!("{stop:?}")))?;
        }
        Ok(())
    }

    async fn renew(&self, lease: &Lease) -> Result<Renewal, Error> {
        self.if_reachable()?.renew(lease).await
    }

    async fn close_lease(&self, lease: &Lease) -> Result<(), Error> {
        self.if_reachable()?.close_lease(lease).await
    }

    async fn claim(&self, request: &ClaimRequest) -> Result<Claimed, Error> {
        let claimed = self.if_reachable()?.claim(request).await?;
        let mut state = self.faults.lock();
        state.claims += 1;
        if claimed.batches.iter().any(|batch| !batch.tasks.is_empty()) {
            lose_one(&mut state.claims_to_lose)?;
        }
        Ok(claimed)
    }

    async fn settle(&self, request: &SettleRequest) -> Result<Vec<Settled>, Error> {
        let answers = self.if_reachable()?.settle(request).await?;
        if !answers.is_empty() {
            lose_one(&mut self.faults.lock().settles_to_lose)?;
        }
        Ok(answers)
    }

    async fn recover(&self, request: &RecoverRequest) -> Result<Recovered, Error> {
        self.if_reachable()?.recover(request).await
    }

    async fn prune(&self, request: &PruneRequest) -> Result<usize, Error> {
        self.if_reachable()?.prune(request).await
    }

    async fn cursors(&self, names: &[String]) -> Result<Cursors, Error> {
        self.if_reachable()?.cursors(names).await
    }

    async fn fire(&self, fires: Vec<Fire>) -> Result<Vec<Fired>, Error> {
        self.if_reachable()?.fire(fires).await
    }

    fn capabilities(&self) -> Capabilities {
        self.store.capabilities()
    }

    fn wakeups(&self) -> BoxStream<'static, Wakeup> {
        self.store.wakeups()
    }
}

/// What the handlers of a case have seen, in order.
pub(super) struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Log<T> {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    /// Adds an entry, and answers with their number.
    pub(super) fn add(&self, entry: T) -> usize {
        let mut entries = self.0.lock();
        entries.push(entry);
        entries.len()
    }

    pub(super) fn read(&self) -> Vec<T> {
        self.0.lock().clone()
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}
