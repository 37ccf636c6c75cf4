//! [`TaskStore`] for every SQL store.

use async_trait::async_trait;
use futures::stream::BoxStream;

use super::SqlStore;
use crate::{
    Enqueued, Error,
    store::{
        Capabilities, Claim, ClaimRequest, Claimed, Cursors, Fire, Fired, Lease, PruneRequest,
        RecoverRequest, Recovered, Renewal, SettleRequest, Settled, TaskStore, ValidTask, Wakeup,
    },
};

#[async_trait]
impl<P: Send + Sync + 'static> TaskStore for SqlStore<P> {
    async fn insert(&self, tasks: Vec<ValidTask>) -> Result<Vec<Enqueued>, Error> {
        match <[_; 1]>::try_from(tasks) {
            Ok([task]) => self.engine.insert_one(task).await,
            Err(tasks) => self.engine.insert(&tasks).await,
        }
    }

    async fn open_lease(&self, lease: &Lease) -> Result<(), Error> {
        self.engine.open_lease(lease).await
    }

    async fn renew(&self, lease: &Lease) -> Result<Renewal, Error> {
        self.engine.renew(lease).await
    }

    async fn close_lease(&self, lease: &Lease) -> Result<(), Error> {
        self.engine.close_lease(lease).await
    }

    async fn claim(&self, request: &ClaimRequest) -> Result<Claimed, Error> {
        self.engine.claim(request).await
    }

    async fn settle(&self, request: &SettleRequest) -> Result<Vec<Settled>, Error> {
        self.engine.settle(request).await
    }

    async fn recover(&self, request: &RecoverRequest) -> Result<Recovered, Error> {
        self.engine.recover(request).await
    }

    async fn prune(&self, request: &PruneRequest) -> Result<usize, Error> {
        self.engine.prune(request).await
    }

    async fn cursors(&self, names: &[String]) -> Result<Cursors, Error> {
        self.engine.cursors(names).await
    }

    async fn fire(&self, fires: Vec<Fire>) -> Result<Vec<Fired>, Error> {
        self.engine.fire(&fires).await
    }

    fn capabilities(&self) -> Capabilities {
        self.engine.capabilities
    }

    fn wakeups(&self) -> BoxStream<'static, Wakeup> {
        self.engine.wakeups()
    }

    async fn checkpoint(&self, claim: Claim, progress: &str) -> Result<(), Error> {
        self.engine.checkpoint(claim, progress).await
    }
}
