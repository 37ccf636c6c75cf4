//! sqlx's pools behind an object-safe trait, and when their connections are pinged.

use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use sqlx::{
    Pool,
    pool::{PoolConnection, PoolOptions},
};
use tokio::time::timeout;

use super::traits::{Driver, DynConnection, Notification, side_pool};
use crate::store::sql::dialect::SqlDialect;

/// How long a connection goes unchecked. A check before every call would cost a busy store a round
/// trip each time.
pub(crate) const TRUSTED_FOR: Duration = Duration::from_secs(2);
/// How long a connection may take to show that it still works.
const PING_TIMEOUT: Duration = Duration::from_secs(2);

#[async_trait]
pub(crate) trait DynPool: Send + Sync {
    async fn acquire(&self) -> sqlx::Result<Box<dyn PooledConnection>>;
    /// Opens a connection that is set up like the pool's, and is no part of it.
    async fn connect(&self) -> sqlx::Result<Box<dyn DynConnection>>;
    fn listen(&self) -> BoxStream<'static, Notification>;
    /// Closes the connections that are idle, so that new ones take their place.
    fn discard_idle(&self);
    fn is_closed(&self) -> bool;
    async fn close(&self);
}

/// A connection that returns to its pool when it is dropped.
pub(crate) trait PooledConnection: Send {
    fn get(&mut self) -> &mut dyn DynConnection;
    /// Closes it without a word to the server, and frees its place in the pool.
    fn discard(self: Box<Self>);
}

#[async_trait]
impl<DB: Driver> DynPool for Pool<DB> {
    async fn acquire(&self) -> sqlx::Result<Box<dyn PooledConnection>> {
        Ok(Box::new(Pool::acquire(self).await?))
    }

    async fn connect(&self) -> sqlx::Result<Box<dyn DynConnection>> {
        Ok(Box::new(side_pool(self).acquire().await?.detach()))
    }

    fn listen(&self) -> BoxStream<'static, Notification> {
        DB::listen(self.clone())
    }

    fn discard_idle(&self) {
        let idle = (0..self.num_idle()).filter_map(|_| self.try_acquire());
        idle.for_each(|connection| drop(connection.detach()));
    }

    fn is_closed(&self) -> bool {
        Pool::is_closed(self)
    }

    async fn close(&self) {
        Pool::close(self).await;
    }
}

impl<DB: Driver> PooledConnection for PoolConnection<DB> {
    fn get(&mut self) -> &mut dyn DynConnection {
        &mut **self
    }

    fn discard(self: Box<Self>) {
        drop(self.detach());
    }
}

/// The settings of the pool that `connect` opens.
pub(crate) fn pool_options<DB: Driver>() -> PoolOptions<DB> {
    PoolOptions::<DB>::new()
        .max_connections(DB::POOL_SIZE)
        .test_before_acquire(false)
        .before_acquire(|connection, about| {
            Box::pin(keep(connection, about.idle_for > TRUSTED_FOR))
        })
        // sqlx pings a connection that comes back with no time limit, so one that was dropped
        // because it hung would keep its place in the pool for good.
        .after_release(|connection, _| Box::pin(keep(connection, !DB::DIALECT.sql().single_writer)))
}

/// Never answers `false`, since only an error makes the pool close a connection without waiting.
async fn keep(connection: &mut dyn DynConnection, needs_ping: bool) -> sqlx::Result<bool> {
    if needs_ping {
        ping(connection).await?;
    }
    Ok(true)
}

async fn ping(connection: &mut dyn DynConnection) -> sqlx::Result<()> {
    let pinged = timeout(PING_TIMEOUT, connection.ping()).await;
    pinged.map_err(std::io::Error::from)?
}

/// Fails unless the connection works and its server takes writes.
pub(crate) async fn check_writable(
    connection: &mut dyn DynConnection,
    dialect: &dyn SqlDialect,
) -> sqlx::Result<()> {
    let Some(check) = dialect.sql().require_writable else {
        return ping(connection).await;
    };
    let checked = timeout(PING_TIMEOUT, connection.script(check)).await;
    checked.map_err(std::io::Error::from)?
}
