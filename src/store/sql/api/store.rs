//! [`SqlStore`], its names and its settings.

use std::{fmt, sync::Arc, time::Duration};

use super::boxed;
use crate::{
    Error,
    store::{
        Capabilities,
        sql::{
            connection::Connections,
            driver::Driver,
            engine::Engine,
            schema,
            tasks::{ClaimHints, Fence, GroupCommit, Sweeps},
        },
        wakeup::Broadcast,
    },
};

/// A store in a SQL database, with the pool `P`. Use it by one of its names: `SqliteStore`,
/// `PostgresStore`, `MySqlStore` or [`AnyStore`](crate::AnyStore).
///
/// It is cheap to clone. Clones share the pool, and wake each other's consumers at once. Beside the
/// pool it keeps a connection for its most frequent statements, one for leases, and at most one for
/// each consumer's wake-ups. SQLite keeps one more open.
#[derive(Clone)]
pub struct SqlStore<P> {
    pub(super) pool: P,
    pub(super) engine: Engine,
    pub(super) capabilities: Capabilities,
    pub(super) shared: Arc<Shared>,
}

/// What the clones of a store share beside the engine.
pub(super) struct Shared {
    pub(super) fence: Fence,
    pub(super) group_commit: GroupCommit,
    pub(super) sweeps: Sweeps,
    pub(super) claim_hints: ClaimHints,
    pub(super) schedule_changes: Broadcast<()>,
}

/// A store in PostgreSQL 12 or later, in the schema that the connection's search path names.
///
/// It wakes consumers in other processes by `NOTIFY`, unless it is
/// [`poll_only`](SqlStore::poll_only).
///
/// ```no_run
/// # async fn example(pool: sqlx::PgPool) -> Result<(), taskwheel::Error> {
/// use taskwheel::prelude::*;
///
/// let own_pool = PostgresStore::connect("postgres://app@localhost/app").await?;
///
/// let shared_pool = PostgresStore::from_pool(pool);
/// shared_pool.migrate().await?;
/// # Ok(()) }
/// ```
#[cfg(feature = "postgres")]
pub type PostgresStore = SqlStore<sqlx::PgPool>;

/// A store in MySQL 8.0.17 or later, or MariaDB 10.6 or later.
///
/// A task enqueued through this store or a clone starts at once. Other processes look for new tasks
/// several times a second, unless their store is [`poll_only`](SqlStore::poll_only).
///
/// ```no_run
/// # async fn example() -> Result<(), taskwheel::Error> {
/// use taskwheel::prelude::*;
///
/// let store = MySqlStore::connect("mysql://app@localhost/app").await?;
/// store.enqueue(NewTask::new("greet", "Ada")).await?;
/// # Ok(()) }
/// ```
#[cfg(feature = "mysql")]
pub type MySqlStore = SqlStore<sqlx::MySqlPool>;

/// A store in a SQLite file, which any number of processes on one host may share.
///
/// [`connect`](SqlStore::connect) creates the file, and uses WAL with `synchronous = FULL`, so
/// that whatever was acknowledged survives a power cut. For other settings, pass your own pool to
/// [`from_pool`](SqlStore::from_pool).
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// use taskwheel::prelude::*;
///
/// let store = SqliteStore::connect("sqlite::memory:").await?; // or "sqlite://tasks.db"
/// store.enqueue(NewTask::new("greet", "Ada")).await?;
/// # Ok(()) }
/// ```
#[cfg(feature = "sqlite")]
pub type SqliteStore = SqlStore<sqlx::SqlitePool>;

/// A database that has a store: `sqlx::Sqlite`, `sqlx::Postgres` or `sqlx::MySql`.
#[expect(private_bounds, reason = "the bound seals the trait")]
pub trait SqlDatabase: sqlx::Database + Driver {}

impl<DB: SqlDatabase> SqlStore<sqlx::Pool<DB>> {
    /// Shares your pool. It touches nothing: call [`migrate`](Self::migrate), or apply
    /// [`migration_sql`](Self::migration_sql) with your own tool.
    pub fn from_pool(pool: sqlx::Pool<DB>) -> Self {
        let shared = Shared {
            fence: Fence::default(),
            group_commit: GroupCommit::new(DB::DIALECT.sql().single_writer),
            sweeps: Sweeps::default(),
            claim_hints: ClaimHints::default(),
            schedule_changes: Broadcast::new(),
        };
        Self {
            engine: Engine::new(Connections::new(DB::DIALECT, Arc::new(pool.clone()))),
            pool,
            capabilities: Capabilities::BUILT_IN,
            shared: Arc::new(shared),
        }
    }
}

impl<P> SqlStore<P> {
    /// The same store, with its pool as another type.
    pub(super) fn with_pool<Q>(&self, pool: Q) -> SqlStore<Q> {
        SqlStore {
            pool,
            engine: self.engine.clone(),
            capabilities: self.capabilities,
            shared: Arc::clone(&self.shared),
        }
    }

    /// The pool, for your own statements.
    pub fn pool(&self) -> &P {
        &self.pool
    }

    /// Creates or updates the tables. Any number of processes may call it at once, and once the
    /// schema is current it needs no right to change it.
    ///
    /// # Errors
    ///
    /// [`Error::Setup`] for a server that is too old or has a harmful setting, and
    /// [`Error::Schema`] for a schema that is too new or cannot be changed.
    pub async fn migrate(&self) -> Result<(), Error> {
        self.engine.connections.check_settings().await?;
        boxed::migrate(&self.engine.connections).await?;
        self.engine.check().await.map(drop)
    }

    /// Checks that the server takes writes, and that its settings and the schema are usable.
    ///
    /// # Errors
    ///
    /// [`Error::Setup`] for a setting, [`Error::Schema`] for the schema, and [`Error::Store`] for a
    /// server that is read-only. Each names the remedy.
    pub async fn check(&self) -> Result<(), Error> {
        let connections = &self.engine.connections;
        self.engine.check_again().await?;
        let Some(require_writable) = connections.dialect.sql().require_writable else {
            return Ok(());
        };
        let check = || async { connections.reader().await?.script(require_writable).await };
        connections.retry(check).await
    }

    /// The version of the schema in the database, or 0 if it has no tables of Taskwheel's. It
    /// waits for a migration that is under way.
    ///
    /// # Errors
    ///
    /// [`Error::Schema`] for a schema that is too new.
    pub async fn schema_version(&self) -> Result<u32, Error> {
        let version = schema::settled_version(&self.engine.connections).await?;
        Ok(u32::try_from(version).unwrap_or(u32::MAX))
    }

    /// Accepts payloads of up to this many bytes, in place of 1 MiB. The most is 64 MiB, and
    /// MySQL's `max_allowed_packet` must leave room for them.
    #[must_use]
    pub fn max_payload_bytes(mut self, bytes: usize) -> Self {
        self.capabilities.max_payload_bytes = bytes;
        self
    }

    /// How long to wait for a connection, a statement or a lock, in place of 10 seconds.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.engine.connections.timeout = timeout;
        self
    }

    /// Sends no wake-ups to other processes and listens for none, so that consumers find their
    /// tasks by polling. PgBouncer in transaction mode needs this, as it cannot `LISTEN`.
    #[must_use]
    pub fn poll_only(mut self) -> Self {
        self.engine.notifier.poll_only = true;
        self
    }

    /// Sends any wake-ups that are left, then closes the pool, which every clone shares.
    pub async fn close(&self) {
        let engine = &self.engine;
        let closing = async {
            engine.notifier.flush().await;
            engine.connections.close().await;
        };
        // A server that does not answer has nothing to lose by it.
        let _ = tokio::time::timeout(engine.connections.timeout, closing).await;
    }
}

/// Leaves the pool out, since its options hold the password.
impl<P> fmt::Debug for SqlStore<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlStore")
            .field("database", &self.engine.connections.dialect.sql().name)
            .finish_non_exhaustive()
    }
}
