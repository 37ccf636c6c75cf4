//! sqlx's pools behind an object-safe trait, and when their connections are pinged.

use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use sqlx::{
    Database, Pool,
    pool::{PoolConnection, PoolOptions},
};
use tokio::time::timeout;

use super::link::{Backend, Link};
use crate::store::Wakeup;

/// How long an idle connection goes unchecked. A ping before every call would cost a busy store a
/// round trip each time.
pub(super) const TRUSTED_FOR: Duration = Duration::from_secs(2);
/// How long a connection may take to show that it still works.
const PING_LIMIT: Duration = Duration::from_secs(2);

tokio::task_local! {
    /// Set while a connection returns to its pool under [`PING_LIMIT`].
    static IS_LIMITED: ();
}

/// A pool.
#[async_trait]
pub(super) trait DynPool: Send + Sync {
    async fn acquire(&self) -> sqlx::Result<Box<dyn Pooled>>;
    /// Opens a connection that is set up like the pool's, and is no part of it.
    async fn connect(&self) -> sqlx::Result<Box<dyn Link>>;
    fn listen(&self, sender: String) -> BoxStream<'static, Wakeup>;
    fn is_closed(&self) -> bool;
    async fn close(&self);
}

/// A pool's connection.
pub(super) trait Pooled: Send {
    fn link(&mut self) -> &mut dyn Link;
    /// Closes it without a word to the server, and frees its place in the pool.
    fn discard(self: Box<Self>);
    /// Returns it to its pool, if it still answers.
    fn release(self: Box<Self>);
}

#[async_trait]
impl<DB: Backend> DynPool for Pool<DB> {
    async fn acquire(&self) -> sqlx::Result<Box<dyn Pooled>> {
        Ok(Box::new(Pool::acquire(self).await?))
    }

    async fn connect(&self) -> sqlx::Result<Box<dyn Link>> {
        Ok(Box::new(annex(self).acquire().await?.detach()))
    }

    fn listen(&self, sender: String) -> BoxStream<'static, Wakeup> {
        DB::listen(self.clone(), sender)
    }

    fn is_closed(&self) -> bool {
        Pool::is_closed(self)
    }

    async fn close(&self) {
        Pool::close(self).await;
    }
}

impl<DB: Backend> Pooled for PoolConnection<DB> {
    fn link(&mut self) -> &mut dyn Link {
        &mut **self
    }

    fn discard(self: Box<Self>) {
        drop(self.detach());
    }

    /// A plain drop waits for a ping with no limit, so a connection that went silent would keep
    /// its place in the pool for good.
    fn release(mut self: Box<Self>) {
        let returning = timeout(PING_LIMIT, self.return_to_pool());
        tokio::spawn(IS_LIMITED.scope((), returning));
    }
}

/// A pool of one connection with the settings that `pool` has now. Its password may be rotated, so
/// each new connection needs a new annex.
pub(super) fn annex<DB: Database>(pool: &Pool<DB>) -> Pool<DB> {
    let options = pool.options().clone().max_connections(1).min_connections(0);
    options.connect_lazy_with((*pool.connect_options()).clone())
}

/// The settings of the pool that `connect` opens.
pub(super) fn pool_options<DB: Backend>() -> PoolOptions<DB> {
    let options = PoolOptions::<DB>::new()
        .max_connections(DB::POOL_SIZE)
        .test_before_acquire(false);
    let options = options.before_acquire(|connection, about| {
        Box::pin(is_fit(connection, about.idle_for > TRUSTED_FOR))
    });
    // The user's connections are dropped, not released, and most often when they hang.
    options.after_release(|connection, _| {
        let is_remote = !DB::ADAPTER.phrases().single_writer;
        Box::pin(is_fit(
            connection,
            is_remote && IS_LIMITED.try_get().is_err(),
        ))
    })
}

/// Never `false`: an error makes the pool close the connection without a word to the server.
pub(super) async fn is_fit(link: &mut dyn Link, is_in_doubt: bool) -> sqlx::Result<bool> {
    if is_in_doubt {
        let pinged = timeout(PING_LIMIT, link.ping()).await;
        pinged.map_err(std::io::Error::from)??;
    }
    Ok(true)
}
