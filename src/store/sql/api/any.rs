//! A store whose database is chosen at run time.

use std::{any::Any, fmt};

use sqlx::Pool;

use super::{
    store::{SqlDatabase, SqlStore},
    url::{unknown_scheme, with_scheme},
};
use crate::{Error, store::sql::driver::Driver};

/// A store in whichever database its URL names. It has every trait that the others have.
///
/// For `enqueue_in` and `complete_in`, which take one database's connection,
/// [`downcast`](Self::downcast) it.
pub type AnyStore = SqlStore<AnyPool>;

/// Connects to the database that the URL's scheme names, and migrates it.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// use taskwheel::prelude::*;
///
/// # if cfg!(feature = "sqlite") {
/// let store = taskwheel::connect("sqlite::memory:").await?; // or postgres://…, mysql://…
/// store.enqueue(NewTask::new("greet", "Ada")).await?;
/// # }
/// # Ok(()) }
/// ```
pub async fn connect(url: &str) -> Result<AnyStore, Error> {
    AnyStore::connect(url).await
}

/// Answers with `$body`, in which `$store` is the type of store that the URL's scheme names.
macro_rules! by_scheme {
    ($url:ident, |$store:ident| $body:expr, $($feature:literal => $variant:ident),+) => {{
        $(
            #[cfg(feature = $feature)]
            if is_for::<sqlx::$variant>($url) {
                type $store = SqlStore<Pool<sqlx::$variant>>;
                return $body;
            }
        )+
        Err(unknown_scheme($url))
    }};
}

macro_rules! databases {
    ($($feature:literal => $variant:ident),+) => {
        /// The pool of an [`AnyStore`].
        #[derive(Clone)]
        #[non_exhaustive]
        pub enum AnyPool {
            $(
                #[cfg(feature = $feature)]
                #[doc = concat!("For `", $feature, ":` URLs.")]
                $variant(Pool<sqlx::$variant>),
            )+
        }

        $(
            #[cfg(feature = $feature)]
            impl SqlDatabase for sqlx::$variant {}

            #[cfg(feature = $feature)]
            impl From<SqlStore<Pool<sqlx::$variant>>> for AnyStore {
                fn from(store: SqlStore<Pool<sqlx::$variant>>) -> Self {
                    store.with_pool(AnyPool::$variant(store.pool.clone()))
                }
            }
        )+

        impl AnyStore {
            /// Opens a pool, and migrates. The same as [`connect`].
            pub async fn connect(url: &str) -> Result<Self, Error> {
                by_scheme!(url, |Store| Ok(Store::connect(url).await?.into()), $($feature => $variant),+)
            }

            /// Opens a pool on a database that is already migrated. It changes nothing, except that it
            /// puts a SQLite file in WAL mode.
            pub async fn open(url: &str) -> Result<Self, Error> {
                by_scheme!(url, |Store| Ok(Store::open(url).await?.into()), $($feature => $variant),+)
            }

            /// Opens a pool, and creates SQLite's file, but neither checks nor migrates the schema.
            #[doc(hidden)]
            pub async fn connect_unchecked(url: &str) -> Result<Self, Error> {
                by_scheme!(url, |Store| Ok(Store::open_pool(url, true).await?.into()), $($feature => $variant),+)
            }

            /// The migrations for the database that the URL's scheme names. It does not connect.
            pub fn migration_sql(url: &str) -> Result<String, Error> {
                Self::upgrade_sql(url, 0)
            }

            /// The migrations after the version `from`, for the database that the URL's scheme
            /// names. It does not connect.
            pub fn upgrade_sql(url: &str, from: u32) -> Result<String, Error> {
                by_scheme!(url, |Store| Store::upgrade_sql(from), $($feature => $variant),+)
            }

            /// This store by its own type, if its database is `DB`, such as `sqlx::Postgres`.
            pub fn downcast<DB: SqlDatabase>(&self) -> Option<SqlStore<Pool<DB>>> {
                let pool: &dyn Any = match &self.pool {
                    $(
                        #[cfg(feature = $feature)]
                        AnyPool::$variant(pool) => pool,
                    )+
                };
                Some(self.with_pool(pool.downcast_ref::<Pool<DB>>()?.clone()))
            }
        }
    };
}

databases!("sqlite" => Sqlite, "postgres" => Postgres, "mysql" => MySql);

fn is_for<DB: Driver>(url: &str) -> bool {
    with_scheme(url, DB::SCHEMES).is_some()
}

/// Leaves the pool out, since its options hold the password.
impl fmt::Debug for AnyPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyPool").finish_non_exhaustive()
    }
}
