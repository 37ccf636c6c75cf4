//! sqlx's pools and connections behind object-safe traits, so that the engine is compiled once.

use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use sqlx::{
    Connection, Database, Pool,
    pool::{PoolConnection, PoolOptions},
};
use tokio::time::timeout;

use super::{adapter::Adapter, row::Row, statement::Sql};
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

/// A database that sqlx speaks to and the store knows.
pub(super) trait Backend: Database<Connection: Link> {
    const ADAPTER: &'static dyn Adapter;
    const SCHEMES: &'static [&'static str];
    const POOL_SIZE: u32;
    /// What to check when no connection can be made.
    const CONNECT_ADVICE: &'static str =
        "check that the server runs, and the URL's host, port, user, password and database";

    /// With `create`, a database that is a file may be made.
    fn options(url: &str, create: bool) -> sqlx::Result<ConnectOptions<Self>> {
        let _ = create;
        url.parse()
    }

    /// Hints from other processes, heard on a connection of `pool`. `sender` marks our own.
    fn listen(pool: Pool<Self>, sender: String) -> BoxStream<'static, Wakeup>;
}

pub(super) type ConnectOptions<DB> = <<DB as Database>::Connection as Connection>::Options;

/// A connection. Statements come rendered.
#[async_trait]
pub(super) trait Link: Send + 'static {
    async fn fetch(&mut self, sql: Sql<'_>) -> sqlx::Result<Vec<Box<dyn Row>>>;
    async fn execute(&mut self, sql: Sql<'_>) -> sqlx::Result<Executed>;
    /// Any number of statements without arguments.
    async fn script(&mut self, text: &'static str) -> sqlx::Result<()>;
    /// Whether sqlx began a transaction on it. A raw `BEGIN` is not seen.
    fn in_transaction(&self) -> bool;
    async fn ping(&mut self) -> sqlx::Result<()>;
    async fn close(self: Box<Self>) -> sqlx::Result<()>;
}

pub(super) struct Executed {
    /// The rows matched, changed or not.
    pub(super) rows: usize,
    /// SQLite's last id inserted, MySQL's first.
    #[cfg_attr(not(any(feature = "sqlite", feature = "mysql")), expect(dead_code))]
    pub(super) inserted_id: i64,
}

/// Implements [`Link`], given `fn query(Sql) -> Query` and a result's inserted id.
macro_rules! impl_link {
    ($connection:ty, $query:expr, $inserted_id:expr) => {
        #[async_trait::async_trait]
        impl $crate::store::sql::link::Link for $connection {
            async fn fetch(&mut self, sql: Sql<'_>) -> sqlx::Result<Vec<Box<dyn Row>>> {
                let rows = $query(sql).fetch_all(self).await?;
                Ok(rows.into_iter().map(|row| Box::new(row) as _).collect())
            }

            async fn execute(
                &mut self,
                sql: Sql<'_>,
            ) -> sqlx::Result<$crate::store::sql::link::Executed> {
                let result = $query(sql).execute(self).await?;
                Ok($crate::store::sql::link::Executed {
                    rows: result.rows_affected() as usize,
                    inserted_id: ($inserted_id)(&result),
                })
            }

            async fn script(&mut self, text: &'static str) -> sqlx::Result<()> {
                sqlx::Executor::execute(self, sqlx::raw_sql(text))
                    .await
                    .map(drop)
            }

            fn in_transaction(&self) -> bool {
                sqlx::Connection::is_in_transaction(self)
            }

            async fn ping(&mut self) -> sqlx::Result<()> {
                sqlx::Connection::ping(self).await
            }

            async fn close(self: Box<Self>) -> sqlx::Result<()> {
                sqlx::Connection::close(*self).await
            }
        }
    };
}
pub(super) use impl_link;

/// A pool.
#[async_trait]
pub(super) trait Source: Send + Sync {
    async fn acquire(&self) -> sqlx::Result<Box<dyn Pooled>>;
    /// A pool with the same settings and one connection, which it keeps once it has opened it.
    fn annex(&self) -> Box<dyn Source>;
    fn listen(&self, sender: String) -> BoxStream<'static, Wakeup>;
    fn is_closed(&self) -> bool;
    async fn close(&self);
}

/// A pool's connection.
pub(super) trait Pooled: Send {
    fn link(&mut self) -> &mut dyn Link;
    /// Takes it out of the pool. Dropped then, it closes without a word to the server.
    fn detach(self: Box<Self>) -> Box<dyn Link>;
    /// Returns it to its pool, if it still answers.
    fn release(self: Box<Self>);
}

#[async_trait]
impl<DB: Backend> Source for Pool<DB> {
    async fn acquire(&self) -> sqlx::Result<Box<dyn Pooled>> {
        Ok(Box::new(Pool::acquire(self).await?))
    }

    fn annex(&self) -> Box<dyn Source> {
        Box::new(annex(self))
    }

    fn listen(&self, sender: String) -> BoxStream<'static, Wakeup> {
        DB::listen(annex(self), sender)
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

    fn detach(self: Box<Self>) -> Box<dyn Link> {
        Box::new(PoolConnection::detach(*self))
    }

    /// A plain drop waits for a ping with no limit, so a connection that went silent would keep
    /// its place in the pool for good.
    fn release(mut self: Box<Self>) {
        let returning = timeout(PING_LIMIT, self.return_to_pool());
        tokio::spawn(IS_LIMITED.scope((), returning));
    }
}

pub(super) fn annex<DB: Database>(pool: &Pool<DB>) -> Pool<DB> {
    let options = pool.options().clone().max_connections(1).min_connections(0);
    let options = options.idle_timeout(None).max_lifetime(None);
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
        let is_remote = DB::ADAPTER.phrases().sole_writer.is_none();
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
