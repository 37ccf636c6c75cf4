//! Making a store from a URL.

use std::time::Duration;

use sqlx::{ConnectOptions as _, Connection, Pool};
use tokio::time::timeout;

use super::{
    store::{SqlDatabase, SqlStore},
    url::{keep_known_options, with_scheme, wrong_scheme},
};
use crate::{
    Error,
    store::sql::{
        connection::timed_out,
        driver::{ConnectOptions, pool_options},
        schema,
    },
};

impl<DB: SqlDatabase> SqlStore<Pool<DB>> {
    /// Opens a pool, and [migrates](Self::migrate).
    ///
    /// # Errors
    ///
    /// If the URL is wrong, or the server cannot be reached or used. No error quotes the URL.
    pub async fn connect(url: &str) -> Result<Self, Error> {
        let store = Self::open_pool(url, true).await?;
        store.migrate().await?;
        Ok(store)
    }

    /// Opens a pool on a database that is already migrated. It changes nothing, except that it
    /// puts a SQLite file in WAL mode.
    ///
    /// # Errors
    ///
    /// As for [`connect`](Self::connect), and [`Error::Schema`] if the tables are not current.
    pub async fn open(url: &str) -> Result<Self, Error> {
        let store = Self::open_pool(url, false).await?;
        store.engine.check().await?;
        Ok(store)
    }

    /// The SQL that [`migrate`](Self::migrate) runs on an empty database.
    pub fn migration_sql() -> String {
        schema::migration_sql(DB::DIALECT.sql().kind)
    }

    /// The SQL that [`migrate`](Self::migrate) runs on a database whose schema has the version
    /// `from`. It is empty if that is the current version.
    ///
    /// ```
    /// # #[cfg(feature = "postgres")] {
    /// let sql = taskwheel::PostgresStore::upgrade_sql(1)?;
    /// assert!(sql.contains("ALTER TABLE taskwheel_leases"));
    /// # }
    /// # Ok::<(), taskwheel::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a version that this release does not know.
    pub fn upgrade_sql(from: u32) -> Result<String, Error> {
        schema::upgrade_sql(DB::DIALECT.sql().kind, from)
    }

    pub(super) async fn open_pool(url: &str, create: bool) -> Result<Self, Error> {
        let (name, schemes) = (DB::DIALECT.sql().name, DB::SCHEMES);
        let url = with_scheme(url, schemes).ok_or_else(|| {
            wrong_scheme(url, &format!("a {name} URL starts with `{}:`", schemes[0]))
        })?;
        let url = keep_known_options(&url, DB::DIALECT.sql().kind)?;
        let options = DB::options(&url, create).map_err(|error| {
            let advice = "write special characters in a password as %XX";
            Error::invalid("url", format!("{error}; {advice}"))
        })?;
        let mut store = Self::from_pool(pool_options().connect_lazy_with(options.clone()));
        store.capabilities.volatile = url.starts_with("sqlite:") && url.contains(":memory:");
        store.test_connection(&options).await.map_err(|cause| {
            Error::store(format!(
                "cannot connect to {name}: {cause}; {}",
                DB::CONNECT_ADVICE
            ))
        })?;
        Ok(store)
    }

    /// Connects without the pool, which would retry until it timed out and lose the cause.
    async fn test_connection(&self, options: &ConnectOptions<DB>) -> Result<(), Error> {
        const LIMIT: Duration = Duration::from_secs(10);
        let connect = || async {
            let connected = timeout(LIMIT, async { options.connect().await?.close().await }).await;
            connected
                .map_err(|_| timed_out("no answer", LIMIT))?
                .map_err(Error::store)
        };
        // Switching a new SQLite file to WAL fails if another process is doing the same.
        self.engine.retry(connect).await
    }
}
