//! The SQL stores: one engine, and an adapter for each database's dialect.

mod adapter;
mod admin;
mod announce;
mod any;
mod claim;
mod connect;
mod connections;
mod cursors;
mod engine;
mod fire;
mod group;
mod insert;
mod lease;
mod link;
mod migrate;
#[cfg(feature = "mysql")]
mod mysql;
mod pool;
#[cfg(feature = "postgres")]
mod postgres;
mod probe;
mod records;
mod row;
mod schedules;
mod serial;
mod session;
mod settle;
#[cfg(feature = "sqlite")]
mod sqlite;
mod statement;
mod task_store;
mod transaction;
mod upkeep;
mod valves;

use std::{fmt, time::Duration};

pub use self::any::{AnyPool, AnyStore, connect};
use self::engine::Engine;
#[cfg(feature = "mysql")]
pub use self::mysql::MySqlStore;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
use crate::Error;

/// A store in a SQL database, with the pool `P`. Use it by one of its names: `SqliteStore`,
/// `PostgresStore`, `MySqlStore` or [`AnyStore`].
///
/// It is cheap to clone. Clones share the pool, and wake each other's consumers at once. Beside the
/// pool it keeps a connection for its most frequent statements, one for leases, and at most one for
/// each consumer's wake-ups. SQLite keeps one more open.
#[derive(Clone)]
pub struct SqlStore<P> {
    pool: P,
    engine: Engine,
}

/// A database that has a store: `sqlx::Sqlite`, `sqlx::Postgres` or `sqlx::MySql`.
#[expect(private_bounds, reason = "the bound seals the trait")]
pub trait SqlDatabase: sqlx::Database + link::Backend {}

impl<P> SqlStore<P> {
    /// The pool, for your own statements.
    pub fn pool(&self) -> &P {
        &self.pool
    }

    /// Creates or updates the tables. Any number of processes may call it at once, and once the
    /// schema is current it needs no right to change it.
    ///
    /// # Errors
    ///
    /// [`Error::Setup`] for a server that is too old, and [`Error::Schema`] for a schema that is
    /// too new or cannot be changed.
    pub async fn migrate(&self) -> Result<(), Error> {
        self.engine.migrate().await
    }

    /// Accepts payloads of up to this many bytes, in place of 1 MiB. The most is 64 MiB, and
    /// MySQL's `max_allowed_packet` must leave room for them.
    #[must_use]
    pub fn max_payload_bytes(mut self, bytes: usize) -> Self {
        self.engine.capabilities.max_payload_bytes = bytes;
        self
    }

    /// How long to wait for a connection, a statement or a lock, in place of 10 seconds.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.engine.timeout = timeout;
        self
    }

    /// Sends no wake-ups to other processes and listens for none, so that consumers find their
    /// tasks by polling. PgBouncer in transaction mode needs this, as it cannot `LISTEN`.
    #[must_use]
    pub fn poll_only(mut self) -> Self {
        self.engine.poll_only = true;
        self
    }

    /// Sends any wake-ups that are left, then closes the pool, which every clone shares.
    pub async fn close(&self) {
        let engine = &self.engine;
        let closing = async {
            engine.announced().await;
            engine.connections.close().await;
            engine.pool.close().await;
        };
        // A server that does not answer has nothing to lose by it.
        let _ = tokio::time::timeout(engine.timeout, closing).await;
    }
}

/// Leaves the pool out, since its options hold the password.
impl<P> fmt::Debug for SqlStore<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlStore")
            .field("database", &self.engine.adapter.phrases().name)
            .finish_non_exhaustive()
    }
}
