//! sqlx's connections behind object-safe traits, so that the engine is compiled once.

use async_trait::async_trait;
use futures::stream::BoxStream;
use sqlx::{Connection, Database, Pool};

use super::{adapter::Adapter, row::Row, statement::Sql};
use crate::store::Wakeup;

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

    /// Wake-ups from other processes, heard on a connection beside `pool`. `sender` marks our own.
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
