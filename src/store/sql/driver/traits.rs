//! What the store needs of a database's driver, and of its connections.

use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use sqlx::{Connection, Database, Pool};

use crate::store::sql::{
    dialect::SqlDialect,
    text::{Row, Sql},
};

/// How often a listener asks whether its connection still reaches the primary.
pub(super) const CHECK_INTERVAL: Duration = Duration::from_secs(5);
pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(5);
pub(super) const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

/// A database that sqlx speaks to and the store knows.
pub(crate) trait Driver: Database<Connection: DynConnection> {
    const DIALECT: &'static dyn SqlDialect;
    const SCHEMES: &'static [&'static str];
    const POOL_SIZE: u32 = 16;
    /// What to check when no connection can be made.
    const CONNECT_ADVICE: &'static str =
        "check that the server runs, and the URL's host, port, user, password and database";

    /// Reads a URL. With `create`, a database that is a file may be made.
    fn options(url: &str, _create: bool) -> sqlx::Result<ConnectOptions<Self>> {
        url.parse()
    }

    /// Listens for other processes, on a connection beside `pool`.
    fn listen(pool: Pool<Self>) -> BoxStream<'static, Notification>;
}

pub(crate) type ConnectOptions<DB> = <<DB as Database>::Connection as Connection>::Options;

/// What a listener hears.
pub(crate) enum Notification {
    Message(String),
    /// Something may have happened that no message tells of.
    Unknown,
}

/// A connection, which takes statements that are already rendered.
#[async_trait]
pub(crate) trait DynConnection: Send + 'static {
    async fn fetch(&mut self, sql: Sql<'_>) -> sqlx::Result<Vec<Row>>;
    async fn execute(&mut self, sql: Sql<'_>) -> sqlx::Result<Executed>;
    /// Runs any number of statements without arguments.
    async fn script(&mut self, text: &'static str) -> sqlx::Result<()>;
    /// Whether sqlx began a transaction on it. A raw `BEGIN` is not seen.
    fn in_transaction(&self) -> bool;
    async fn ping(&mut self) -> sqlx::Result<()>;
    async fn close(self: Box<Self>) -> sqlx::Result<()>;
}

pub(crate) struct Executed {
    /// The rows matched, changed or not.
    pub(crate) rows: usize,
    /// The last id inserted on SQLite, and the first on MySQL.
    pub(crate) inserted_id: i64,
}

/// Reads a value as `None` unless it is a `T`.
pub(super) fn decoded<T>(value: sqlx::Result<Option<T>>) -> Option<T> {
    match value {
        Err(sqlx::Error::ColumnNotFound(name)) => panic!("the statement selects no `{name}`"),
        value => value.ok()?,
    }
}

/// A pool of one connection with the settings that `pool` has now. Its password may be rotated, so
/// each new connection needs a new side pool.
pub(super) fn side_pool<DB: Database>(pool: &Pool<DB>) -> Pool<DB> {
    let options = pool.options().clone().max_connections(1).min_connections(0);
    options.connect_lazy_with((*pool.connect_options()).clone())
}

/// Implements [`DynConnection`], given `fn query(Sql) -> Query` and a result's inserted id.
macro_rules! impl_connection {
    ($connection:ty, $query:expr, $inserted_id:expr) => {
        #[async_trait::async_trait]
        impl $crate::store::sql::driver::DynConnection for $connection {
            async fn fetch(
                &mut self,
                sql: Sql<'_>,
            ) -> sqlx::Result<Vec<$crate::store::sql::text::Row>> {
                let rows = $query(sql).fetch_all(self).await?;
                Ok(rows.into_iter().map(|row| Box::new(row) as _).collect())
            }

            async fn execute(
                &mut self,
                sql: Sql<'_>,
            ) -> sqlx::Result<$crate::store::sql::driver::Executed> {
                let result = $query(sql).execute(self).await?;
                Ok($crate::store::sql::driver::Executed {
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
pub(super) use impl_connection;
