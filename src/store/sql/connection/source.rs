//! Which connection a statement runs on, and the retry after contention.
//!
//! Handlers may hold all of the pool, and the pool pings each connection that comes back, which is
//! as much work for the server as a small statement. So the store has dedicated connections, and
//! turns to the pool for long reads and when its main one is busy.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::time::{Instant, sleep, timeout};

use super::{
    dedicated::{Dedicated, DedicatedConnections, DedicatedGuard},
    session::{HeldConnection, Session, timed_out},
};
use crate::{
    Error,
    store::sql::{
        dialect::{Fault, SqlDialect},
        driver::{DynConnection, DynPool, TRUSTED_FOR, check_writable},
    },
    time::{Backoff, after},
};

/// A pool that gives no connection in this time is taken to be held by handlers.
const POOL_WAIT: Duration = Duration::from_millis(50);
/// How often a write that met a read-only server is tried again on a new connection.
const FAILOVER_RETRIES: usize = 3;
/// The longest that a connection is given to return to its pool, which takes it a round trip.
const RETURN_WAIT: Duration = Duration::from_millis(500);

/// The source of sessions. It knows nothing of the schema. Clones share all but the timeout.
#[derive(Clone)]
pub(crate) struct Connections {
    pub(crate) dialect: &'static dyn SqlDialect,
    pub(crate) timeout: Duration,
    pub(super) pool: Arc<dyn DynPool>,
    pub(super) learnt: Arc<Learnt>,
    dedicated: Arc<DedicatedConnections>,
}

/// What the checks of the server have found.
#[derive(Default)]
pub(super) struct Learnt {
    pub(super) max_statement_bytes: OnceLock<usize>,
    pub(super) has_checked_borrowed: OnceLock<()>,
}

impl Connections {
    pub(crate) fn new(dialect: &'static dyn SqlDialect, pool: Arc<dyn DynPool>) -> Self {
        Self {
            dialect,
            timeout: Duration::from_secs(10),
            pool,
            learnt: Arc::default(),
            dedicated: Arc::default(),
        }
    }

    /// Repeats `attempt` while other transactions are in its way, until the timeout. If the server
    /// is read-only it reconnects, since the address may lead to a new primary by now.
    pub(crate) async fn retry<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let deadline = after(Instant::now(), self.timeout);
        let mut backoff = Backoff::up_to(Duration::from_millis(100));
        let mut failovers = 0..FAILOVER_RETRIES;
        loop {
            let sent = Instant::now();
            match attempt().await {
                Err(error) if self.fault(&error) == Some(Fault::ReadOnly) => {
                    if failovers.next().is_none() {
                        let message = format!(
                            "the database takes no writes ({error}): connect to the primary"
                        );
                        return Err(Error::store(message));
                    }
                    // The connection that failed must be idle again to be discarded with the rest.
                    sleep(RETURN_WAIT.min(sent.elapsed() * 2) + backoff.next_wait()).await;
                    self.pool.discard_idle();
                }
                Err(error) if self.fault(&error) == Some(Fault::Contention) => {
                    if Instant::now() >= deadline {
                        let what = format!(
                            "another transaction was in the way ({error}), and did not end"
                        );
                        return Err(timed_out(&what, self.timeout));
                    }
                    sleep(backoff.next_wait()).await;
                }
                result => return result,
            }
        }
    }

    /// Repeats `attempt` as [`retry`](Self::retry) does, and also a few times when it loses a race
    /// to a unique value. Its next try finds the winner's row.
    pub(crate) async fn retry_race<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        for _ in 0..5 {
            match self.retry(&attempt).await {
                Err(error) if self.fault(&error) == Some(Fault::Duplicate) => {}
                result => return result,
            }
        }
        self.retry(attempt).await
    }

    /// Runs `attempt` on all of `items`, with [retries](Self::retry). If the database refuses a row,
    /// it halves them until that item is alone, and passes the item to `refused`. So one bad row
    /// stops no other. The answers come in the order of `items`.
    pub(crate) async fn around_refusals<'a, T, A, F, G>(
        &self,
        items: &'a [T],
        attempt: impl Fn(&'a [T]) -> F,
        refused: impl Fn(&'a T, Error) -> G,
    ) -> Result<Vec<A>, Error>
    where
        F: Future<Output = Result<Vec<A>, Error>>,
        G: Future<Output = Result<Vec<A>, Error>>,
    {
        let (mut left, mut answers) = (vec![items], Vec::new());
        while let Some(items) = left.pop().filter(|items| !items.is_empty()) {
            match (self.retry(|| attempt(items)).await, items) {
                (Err(error), [item]) if self.is_refusal(&error) => {
                    answers.extend(refused(item, error).await?)
                }
                (Err(error), _) if self.is_refusal(&error) => {
                    let (first, second) = items.split_at(items.len() / 2);
                    left.extend([second, first]);
                }
                (answer, _) => answers.extend(answer?),
            }
        }
        Ok(answers)
    }

    pub(crate) fn is_refusal(&self, error: &Error) -> bool {
        matches!(self.fault(error), Some(Fault::Refused | Fault::Duplicate))
    }

    /// The answer is `None` unless the database, or a pooler before it, sent the error.
    pub(crate) fn fault(&self, error: &Error) -> Option<Fault> {
        let Error::Store(error) = error else {
            return None;
        };
        let refusal = error.downcast_ref::<sqlx::Error>()?.as_database_error()?;
        Some(self.dialect.fault(refusal))
    }

    /// A session for statements that only read, and soon end.
    pub(crate) async fn reader(&self) -> Result<Session<'_>, Error> {
        let main = &self.dedicated.main;
        if let Ok(guard) = main.try_lock() {
            return self.open(guard).await;
        }
        let main_after_all = async {
            sleep(POOL_WAIT).await;
            main.lock().await
        };
        tokio::select! {
            biased;
            // The box keeps this future from adding its size to that of every call.
            session = Box::pin(self.pooled()) => session,
            guard = main_after_all => self.open(guard).await,
        }
    }

    /// A session for statements that write. Each commits by itself, unless a transaction is begun.
    pub(crate) async fn writer(&self) -> Result<Session<'_>, Error> {
        if !self.dialect.sql().single_writer {
            return self.reader().await;
        }
        let in_order = async {
            let _next = self.dedicated.write_queue.lock().await;
            self.dedicated.main.lock().await
        };
        self.wait_for(in_order).await
    }

    /// A session for reads that would keep the loops from the main connection.
    pub(crate) async fn pooled(&self) -> Result<Session<'_>, Error> {
        let connection = self.connected(self.pool.acquire()).await?;
        let mut session = self.session(HeldConnection::Pooled(Some(connection)));
        if let Some(rollback) = self.dialect.sql().end_stray_transaction {
            session.script(rollback).await?;
        }
        Ok(session)
    }

    pub(crate) async fn lease_reader(&self) -> Result<Session<'_>, Error> {
        self.wait_for(self.dedicated.leases.lock()).await
    }

    pub(crate) async fn lease_writer(&self) -> Result<Session<'_>, Error> {
        match self.dialect.sql().single_writer {
            true => self.wait_for(self.dedicated.main.lock()).await,
            false => self.lease_reader().await,
        }
    }

    /// Opens a connection that belongs to neither the pool nor the store.
    pub(crate) async fn connect(&self) -> Result<Box<dyn DynConnection>, Error> {
        self.connected(self.pool.connect()).await
    }

    /// A session on a caller's connection to a server of this version.
    pub(crate) fn borrow<'a>(
        &self,
        connection: &'a mut dyn DynConnection,
        server: &str,
    ) -> Session<'a> {
        self.session(HeldConnection::Borrowed(
            connection,
            self.dialect.borrowed_prefix(server),
        ))
    }

    /// If a caller's connection failed because its server is read-only, this empties the pool
    /// once the caller has had time to give that connection back.
    pub(crate) fn note_borrowed_error(&self, error: &Error) {
        if self.fault(error) == Some(Fault::ReadOnly) {
            let pool = Arc::clone(&self.pool);
            tokio::spawn(async move {
                sleep(RETURN_WAIT).await;
                pool.discard_idle();
            });
        }
    }

    /// Opens the connection that keeps a database in memory from vanishing.
    pub(crate) async fn keep_alive(&self) -> Result<(), Error> {
        self.wait_for(self.dedicated.keep_alive.lock())
            .await
            .map(drop)
    }

    pub(crate) async fn close(&self) {
        self.dedicated.close().await;
        self.pool.close().await;
    }

    fn session<'a>(&self, connection: HeldConnection<'a>) -> Session<'a> {
        let max_statement_bytes = self.learnt.max_statement_bytes.get().copied();
        Session::new(self.dialect, connection, self.timeout, max_statement_bytes)
    }

    async fn wait_for<'a>(
        &self,
        guard: impl Future<Output = DedicatedGuard<'a>>,
    ) -> Result<Session<'a>, Error> {
        let late = |_| timed_out("no turn on the store's connection came", self.timeout);
        self.open(timeout(self.timeout, guard).await.map_err(late)?)
            .await
    }

    /// Starts a session on a dedicated connection, which is replaced if it no longer works or
    /// leads to a read-only server. Reads alone would never show that a failover has left it behind.
    async fn open<'a>(&self, mut guard: DedicatedGuard<'a>) -> Result<Session<'a>, Error> {
        let mut was_read_only = false;
        if let Some(mut old) = guard.take().filter(|_| !self.pool.is_closed()) {
            let mut checked = Ok(());
            if old.checked_at.elapsed() > TRUSTED_FOR {
                old.checked_at = std::time::Instant::now();
                checked = check_writable(&mut *old.connection, self.dialect).await;
            }
            let Err(error) = checked else {
                *guard = Some(old);
                return Ok(self.session(HeldConnection::Dedicated(guard)));
            };
            was_read_only = self.fault(&Error::store(error)) == Some(Fault::ReadOnly);
        }
        let mut connection = self.connect().await?;
        if was_read_only && check_writable(&mut *connection, self.dialect).await.is_ok() {
            self.pool.discard_idle();
        }
        *guard = Some(Dedicated {
            connection,
            checked_at: std::time::Instant::now(),
        });
        let mut session = self.session(HeldConnection::Dedicated(guard));
        if let Some(settings) = self.dialect.sql().dedicated_settings {
            session.script(settings).await?;
        }
        Ok(session)
    }

    async fn connected<T>(
        &self,
        connecting: impl Future<Output = sqlx::Result<T>>,
    ) -> Result<T, Error> {
        if self.pool.is_closed() {
            return Err(Error::store(sqlx::Error::PoolClosed));
        }
        match timeout(self.timeout, connecting).await {
            Ok(Err(sqlx::Error::PoolTimedOut)) | Err(_) => Err(timed_out(
                "the database is unreachable, or all of the pool is in use: no connection",
                self.timeout,
            )),
            Ok(connection) => connection.map_err(Error::store),
        }
    }
}
