//! What every operation shares: the store's state, a deadline, and a retry after contention.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use super::{
    adapter::{Adapter, Fault},
    announce::Announcer,
    connections::Connections,
    group::Group,
    pool::DynPool,
    probe::Bookmarks,
};
use crate::{
    Error,
    store::{Capabilities, wakeup::Bell},
    time::{Backoff, after, readable},
};

/// The store, apart from the type of its pool. Clones share everything but their settings.
#[derive(Clone)]
pub(super) struct Engine {
    shared: Arc<Shared>,
    pub(super) capabilities: Capabilities,
    pub(super) timeout: Duration,
    pub(super) poll_only: bool,
}

pub(super) struct Shared {
    pub(super) adapter: &'static dyn Adapter,
    pub(super) pool: Box<dyn DynPool>,
    pub(super) connections: Connections,
    /// What the server says of itself, once it and the schema are known to be usable.
    pub(super) checked_server: OnceLock<String>,
    pub(super) announcer: Announcer,
    pub(super) schedule_changes: Bell<()>,
    pub(super) group: Group,
    pub(super) bookmarks: Bookmarks,
}

impl Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

impl Engine {
    pub(super) fn new(adapter: &'static dyn Adapter, pool: Box<dyn DynPool>) -> Self {
        let shared = Shared {
            adapter,
            pool,
            connections: Connections::default(),
            checked_server: OnceLock::new(),
            announcer: Announcer::new(),
            schedule_changes: Bell::new(),
            group: Group::new(adapter.phrases().single_writer),
            bookmarks: Bookmarks::default(),
        };
        Self {
            shared: Arc::new(shared),
            capabilities: Capabilities::BUILT_IN,
            timeout: Duration::from_secs(10),
            poll_only: false,
        }
    }

    /// Repeats `attempt` while other transactions are in its way, until the timeout.
    pub(super) async fn retry<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let deadline = after(Instant::now(), self.timeout);
        let mut backoff = Backoff::up_to(Duration::from_millis(100));
        loop {
            match attempt().await {
                Err(error) if self.fault(&error) == Some(Fault::Contention) => {
                    if Instant::now() >= deadline {
                        let what = format!(
                            "another transaction was in the way ({error}), and did not end"
                        );
                        return Err(self.timed_out(&what));
                    }
                    sleep(backoff.next_wait()).await;
                }
                result => return result,
            }
        }
    }

    /// `None` unless the database itself refused, in which case the statement took no effect.
    pub(super) fn fault(&self, error: &Error) -> Option<Fault> {
        let Error::Store(error) = error else {
            return None;
        };
        Some(
            self.adapter
                .fault(error.downcast_ref::<sqlx::Error>()?.as_database_error()?),
        )
    }

    pub(super) fn explain(&self, error: sqlx::Error) -> Error {
        match error.as_database_error() {
            Some(refusal) if self.adapter.fault(refusal) == Fault::MissingSchema => {
                super::migrate::missing_schema(refusal.message())
            }
            _ => Error::store(error),
        }
    }

    pub(super) fn timed_out(&self, what: &str) -> Error {
        timed_out(what, self.timeout)
    }
}

pub(super) fn timed_out(what: &str, limit: Duration) -> Error {
    Error::Timeout(format!("{what} within {}", readable(limit)))
}
