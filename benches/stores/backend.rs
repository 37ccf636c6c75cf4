//! The stores, and a fresh database in each.

use std::{env, str::FromStr, sync::Arc};

use taskwheel::{AnyStore, prelude::*};
use tempfile::TempDir;

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Backend {
    Memory,
    Sqlite,
    Postgres,
    MySql,
}

/// Evaluates `$body` with `$store` bound to an [`AnyStore`] by its own type.
macro_rules! typed {
    ($any:expr, |$store:ident| $body:expr) => {
        'typed: {
            #[cfg(feature = "postgres")]
            if let Some($store) = $any.downcast::<sqlx::Postgres>() {
                break 'typed ($body);
            }
            #[cfg(feature = "mysql")]
            if let Some($store) = $any.downcast::<sqlx::MySql>() {
                break 'typed ($body);
            }
            let $store = $any
                .downcast::<sqlx::Sqlite>()
                .expect("the one that is left");
            break 'typed ($body);
        }
    };
}
pub(crate) use typed;

pub(crate) type Store = Arc<dyn TaskAdmin>;

pub(crate) struct Database {
    pub(crate) backend: Backend,
    pub(crate) store: Store,
    pub(crate) url: String,
    sql: Option<AnyStore>,
    _folder: TempDir,
}

impl Backend {
    pub(crate) const ALL: &[Self] = &[Self::Memory, Self::Sqlite, Self::Postgres, Self::MySql];
    pub(crate) const SQL: &[Self] = Self::ALL.split_at(1).1;
    pub(crate) const SERVERS: &[Self] = Self::ALL.split_at(2).1;
    pub(crate) const POSTGRES: &[Self] = &[Self::Postgres];
    pub(crate) const MEMORY: &[Self] = &[Self::Memory];

    /// What keeps it from being measured.
    pub(crate) fn lack(self) -> Option<String> {
        let is_built = match self {
            Self::Memory | Self::Sqlite => return None,
            Self::Postgres => cfg!(feature = "postgres"),
            Self::MySql => cfg!(feature = "mysql"),
        };
        (!is_built || self.server().is_err())
            .then(|| format!("{self:?} needs `scripts/with-databases cargo bench --all-features`"))
    }

    /// Gives `measure` an empty store, and removes it afterwards.
    pub(crate) async fn with_fresh<T>(
        self,
        measure: impl AsyncFnOnce(&Database) -> Result<T>,
    ) -> Result<T> {
        let migrated = async |database: &Database| {
            if let Some(store) = &database.sql {
                store.migrate().await?;
            }
            measure(database).await
        };
        self.with_unmigrated(migrated).await
    }

    /// Gives `measure` a database with no tables, and removes it afterwards.
    pub(crate) async fn with_unmigrated<T>(
        self,
        measure: impl AsyncFnOnce(&Database) -> Result<T>,
    ) -> Result<T> {
        let (folder, name) = (tempfile::tempdir()?, format!("bench_{}", fastrand::u64(..)));
        self.administer(format!("CREATE DATABASE {name}")).await?;
        let url = match self {
            Self::Memory | Self::Sqlite => format!("sqlite://{}/{name}", folder.path().display()),
            _ => format!(
                "{}/{name}",
                self.server()?.rsplit_once('/').ok_or("no database")?.0
            ),
        };
        let sql = match self {
            Self::Memory => None,
            _ => Some(AnyStore::connect_unchecked(&url).await?),
        };
        let database = Database {
            backend: self,
            store: match sql.clone() {
                Some(store) => Arc::new(store),
                None => Arc::new(MemoryStore::new()),
            },
            url,
            sql,
            _folder: folder,
        };
        let outcome = measure(&database).await;
        if let Some(store) = &database.sql {
            store.close().await;
        }
        let force = if self == Self::Postgres {
            "(FORCE)"
        } else {
            ""
        };
        self.administer(format!("DROP DATABASE {name} {force}"))
            .await?;
        outcome
    }

    fn server(self) -> Result<String> {
        Ok(env::var(format!("TASKWHEEL_{self:?}_URL").to_uppercase())?)
    }

    /// Runs a statement on the server, if there is one.
    async fn administer(self, sql: String) -> Result {
        let store: Option<AnyStore> = match self {
            #[cfg(feature = "postgres")]
            Self::Postgres => {
                Some(PostgresStore::from_pool(sqlx::Pool::connect(&self.server()?).await?).into())
            }
            #[cfg(feature = "mysql")]
            Self::MySql => {
                Some(MySqlStore::from_pool(sqlx::Pool::connect(&self.server()?).await?).into())
            }
            _ => None,
        };
        match store {
            Some(store) => execute(&store, sql).await,
            None => Ok(()),
        }
    }
}

impl FromStr for Backend {
    type Err = String;

    fn from_str(word: &str) -> std::result::Result<Self, String> {
        let is_named = |backend: &&Self| format!("{backend:?}").eq_ignore_ascii_case(word);
        let found = Self::ALL.iter().find(is_named);
        found.copied().ok_or_else(|| format!("no store `{word}`"))
    }
}

impl Database {
    pub(crate) fn sql(&self) -> &AnyStore {
        self.sql.as_ref().expect("a scenario for the SQL stores")
    }

    pub(crate) async fn execute(&self, sql: impl Into<String>) -> Result {
        execute(self.sql(), sql.into()).await
    }
}

async fn execute(store: &AnyStore, sql: String) -> Result {
    let statement = sqlx::raw_sql(sqlx::AssertSqlSafe(sql));
    typed!(store, |store| statement
        .execute(store.pool())
        .await
        .map(drop))?;
    Ok(())
}
