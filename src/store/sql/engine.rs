//! What every operation needs: a connection, a deadline, and a retry after contention.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::{
    sync::Mutex,
    time::{Instant, sleep, timeout},
};

use super::{
    adapter::{Adapter, Trouble},
    announce::Announcer,
    group::Group,
    kept::Kept,
    link::{Link, Pooled, Source},
    probe::Bookmarks,
    session::Session,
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
    pub(super) pool: Box<dyn Source>,
    /// For leases alone, so that handlers which hold all of `pool` cannot stop a renewal.
    pub(super) lease_pool: Box<dyn Source>,
    /// Holds a connection that is never used or closed, without which a database in memory is gone.
    pub(super) anchor_pool: Box<dyn Source>,
    pub(super) kept: Mutex<Option<Kept>>,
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
    pub(super) fn new(adapter: &'static dyn Adapter, pool: Box<dyn Source>) -> Self {
        let shared = Shared {
            adapter,
            lease_pool: pool.annex(),
            anchor_pool: pool.annex(),
            pool,
            kept: Mutex::default(),
            checked_server: OnceLock::new(),
            announcer: Announcer::new(),
            schedule_changes: Bell::new(),
            group: Group::new(adapter.phrases().sole_writer.is_some()),
            bookmarks: Bookmarks::default(),
        };
        Self {
            shared: Arc::new(shared),
            capabilities: Capabilities::BUILT_IN,
            timeout: Duration::from_secs(10),
            poll_only: false,
        }
    }

    /// For statements that only read.
    pub(super) async fn reader(&self) -> Result<Session<'_>, Error> {
        self.check_schema(&*self.pool).await?;
        self.session(&*self.pool).await
    }

    /// On a caller's connection. Callers may hold all of the pool, so the check goes round it.
    pub(super) async fn borrow<'a>(&'a self, link: &'a mut dyn Link) -> Result<Session<'a>, Error> {
        let server = self.check_schema(&*self.lease_pool).await?;
        Ok(Session::lent(self, link, self.adapter.lent_prefix(server)))
    }

    /// For one statement that writes, and commits by itself.
    pub(super) async fn writer(&self) -> Result<Session<'_>, Error> {
        self.check_schema(&*self.pool).await?;
        self.unchecked_writer().await
    }

    pub(super) async fn unchecked_writer(&self) -> Result<Session<'_>, Error> {
        match self.sole_writer().await? {
            Some(session) => Ok(session),
            None => self.brief_session().await,
        }
    }

    pub(super) async fn transaction(&self) -> Result<Session<'_>, Error> {
        self.writer().await?.begin().await
    }

    pub(super) async fn lease_writer(&self) -> Result<Session<'_>, Error> {
        self.check_schema(&*self.lease_pool).await?;
        match self.sole_writer().await? {
            Some(session) => Ok(session),
            None => self.session(&*self.lease_pool).await,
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
                Err(error) if self.trouble(&error) == Some(Trouble::Contention) => {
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
    pub(super) fn trouble(&self, error: &Error) -> Option<Trouble> {
        let Error::Store(error) = error else {
            return None;
        };
        Some(
            self.adapter
                .trouble(error.downcast_ref::<sqlx::Error>()?.as_database_error()?),
        )
    }

    pub(super) fn explain(&self, error: sqlx::Error) -> Error {
        match error.as_database_error() {
            Some(refusal) if self.adapter.trouble(refusal) == Trouble::MissingSchema => {
                super::migrate::missing_schema(refusal.message())
            }
            _ => Error::store(error),
        }
    }

    pub(super) fn timed_out(&self, what: &str) -> Error {
        Error::Timeout(format!("{what} within {}", readable(self.timeout)))
    }

    pub(super) async fn session(&self, pool: &dyn Source) -> Result<Session<'_>, Error> {
        Ok(Session::pooled(self, self.acquire(pool).await?))
    }

    pub(super) async fn acquire(&self, pool: &dyn Source) -> Result<Box<dyn Pooled>, Error> {
        if self.pool.is_closed() {
            return Err(Error::store(sqlx::Error::PoolClosed));
        }
        match timeout(self.timeout, pool.acquire()).await {
            Ok(Ok(connection)) => Ok(connection),
            Ok(Err(sqlx::Error::PoolTimedOut)) | Err(_) => Err(self.timed_out(
                "the database is unreachable, or all of the pool is in use: no connection",
            )),
            Ok(Err(error)) => Err(Error::store(error)),
        }
    }
}
