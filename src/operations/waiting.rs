//! Waiting for a task's end, with one poll for all who wait.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    task::AbortHandle,
    time::{Instant, sleep},
};

use super::Operations;
use crate::{
    Error, ListRequest, TaskAdmin, TaskFilter, TaskId, TaskRecord,
    health::{CALL_TIMEOUT, LoopHealth},
    time::{Backoff, CENTURY, readable},
};

/// Polls start 20 ms apart after each new waiter, and slow down to this.
const SLOWEST_POLL: Duration = Duration::from_millis(500);

impl Operations {
    /// Waits until the task `id` has succeeded, failed or been cancelled, and answers with it.
    ///
    /// All who wait through this value and its clones share one poll, which stops when the last
    /// of them leaves. A store that is down is retried until the timeout.
    ///
    /// ```
    /// use std::time::Duration;
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let store = MemoryStore::new();
    /// let double = handler_fn("double", |task: Task<u32>| async move {
    ///     Ok(task.set_output(task.payload() * 2)?)
    /// });
    /// let id = store.enqueue(NewTask::new("double", 21)).await?.id();
    /// tokio::spawn(Consumer::new(store.clone()).handler(double).run_until_idle());
    ///
    /// let ended = Operations::new(store).wait(id, Duration::from_secs(30)).await?;
    /// assert_eq!(ended.decode_output::<u32>()?, 42);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Timeout`], which leaves the task alone, or [`Error::NotFound`].
    pub async fn wait(&self, id: TaskId, timeout: Duration) -> Result<TaskRecord, Error> {
        let poller = self.poller.join(&self.store);
        let ended = async {
            loop {
                poller.waiters.until_it_may_have_ended(id).await;
                match self.store.find_task(id).await {
                    Ok(task) if task.status.is_finished() => return Ok(task),
                    Err(error) if is_permanent(&error) => return Err(error),
                    // An operator retried it in between, or the store failed.
                    other => *poller.waiters.failure.lock() = other.err(),
                }
            }
        };
        tokio::time::timeout(timeout.min(CENTURY), ended)
            .await
            .unwrap_or_else(|_| {
                let failure = poller.waiters.failure.lock().clone();
                let failure =
                    failure.map_or_else(String::new, |error| format!("; the store fails: {error}"));
                Err(Error::Timeout(format!(
                    "task {id} has not ended within {}{failure}",
                    readable(timeout)
                )))
            })
    }
}

fn is_permanent(error: &Error) -> bool {
    matches!(error, Error::NotFound(_)) || error.is_fatal_at_start()
}

/// The poller, for as long as anyone waits.
#[derive(Clone, Default)]
pub(super) struct SharedPoller(Arc<Mutex<Weak<Poller>>>);

impl SharedPoller {
    fn join(&self, store: &Arc<dyn TaskAdmin>) -> Arc<Poller> {
        let mut shared = self.0.lock();
        shared.upgrade().unwrap_or_else(|| {
            let waiters = Arc::<Waiters>::default();
            let task = tokio::spawn(Arc::clone(&waiters).poll(Arc::clone(store))).abort_handle();
            let poller = Arc::new(Poller { waiters, task });
            *shared = Arc::downgrade(&poller);
            poller
        })
    }
}

struct Poller {
    waiters: Arc<Waiters>,
    task: AbortHandle,
}

impl Drop for Poller {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[derive(Default)]
struct Waiters {
    /// Dropping a task's sender wakes its waiters.
    awaited: Mutex<HashMap<TaskId, watch::Sender<()>>>,
    arrival: Notify,
    failure: Mutex<Option<Error>>,
}

impl Waiters {
    /// Completes once a poll has not found the task unfinished.
    async fn until_it_may_have_ended(&self, id: TaskId) {
        let mut woken = self.awaited.lock().entry(id).or_default().subscribe();
        self.arrival.notify_one();
        let _ = woken.changed().await;
    }

    async fn poll(self: Arc<Self>, store: Arc<dyn TaskAdmin>) {
        let loop_health = LoopHealth::new("wait");
        let mut backoff = Backoff::up_to(SLOWEST_POLL);
        loop {
            let began = Instant::now();
            let round =
                loop_health.call("look at awaited tasks", CALL_TIMEOUT, self.round(&*store));
            let failure = round.await.err();
            if failure.as_ref().is_some_and(is_permanent) {
                self.awaited.lock().clear();
            }
            *self.failure.lock() = failure;
            // However many arrive, polling takes at most a fifth of one connection's time.
            sleep((began.elapsed() * 4).clamp(Backoff::FIRST, SLOWEST_POLL)).await;
            tokio::select! {
                biased;
                () = self.arrival.notified() => backoff.reset(),
                () = sleep(backoff.next_wait()) => {}
            }
        }
    }

    async fn round(&self, store: &dyn TaskAdmin) -> Result<(), Error> {
        let ids: Vec<_> = {
            let mut awaited = self.awaited.lock();
            awaited.retain(|_, waiters| !waiters.is_closed());
            awaited.keys().copied().collect()
        };
        for ids in ids.chunks(ListRequest::MAX_LIMIT) {
            let filter = TaskFilter::new().ids(ids.iter().copied());
            let found = store
                .list_tasks(&ListRequest::new(filter).limit(ids.len()))
                .await?;
            let unfinished = found.items.iter().filter(|task| !task.status.is_finished());
            let unfinished: HashSet<_> = unfinished.map(|task| task.id).collect();
            let mut awaited = self.awaited.lock();
            for id in ids.iter().filter(|id| !unfinished.contains(id)) {
                awaited.remove(id);
            }
        }
        Ok(())
    }
}
