//! An empty database that is removed when it is dropped.

use std::{env, thread};

use sqlx::{AssertSqlSafe, Connection, MySqlConnection, PgConnection, SqliteConnection};
use taskwheel::AnyStore;
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Server {
    Sqlite,
    Postgres,
    PgBouncer,
    MySql,
    MariaDb,
}

impl Server {
    pub(crate) fn is_postgres(self) -> bool {
        matches!(self, Self::Postgres | Self::PgBouncer)
    }

    pub(crate) fn is_mysql(self) -> bool {
        matches!(self, Self::MySql | Self::MariaDb)
    }

    /// An administrator's URL.
    pub(crate) fn url(self) -> String {
        let variable = format!("TASKWHEEL_{self:?}_URL").to_uppercase();
        env::var(&variable)
            .unwrap_or_else(|_| panic!("{variable} is not set: run through scripts/with-databases"))
    }

    /// Runs a statement as the administrator, outside every test's database.
    pub(crate) async fn administer(self, sql: String) -> Result<(), sqlx::Error> {
        self.run(&self.url(), sql).await
    }

    pub(crate) async fn run(self, url: &str, sql: String) -> Result<(), sqlx::Error> {
        macro_rules! on {
            ($connection:ty, $url:expr) => {{
                let mut connection = <$connection>::connect($url).await?;
                sqlx::raw_sql(AssertSqlSafe(sql))
                    .execute(&mut connection)
                    .await?;
                connection.close().await
            }};
        }
        match self {
            Self::Sqlite => on!(SqliteConnection, &format!("{url}?mode=rwc")),
            Self::Postgres | Self::PgBouncer => on!(PgConnection, url),
            Self::MySql | Self::MariaDb => on!(MySqlConnection, url),
        }
    }
}

/// A SQLite file, a PostgreSQL schema, or a database behind PgBouncer or on MySQL or MariaDB.
pub(crate) struct Database {
    server: Server,
    name: String,
    url: String,
    removal: Removal,
}

enum Removal {
    Folder(TempDir),
    Statement(String),
}

impl Database {
    /// One with no tables.
    pub(crate) async fn fresh(server: Server) -> Self {
        let name = format!("test_{:016x}", fastrand::u64(..));
        let (url, removal) = if server == Server::Sqlite {
            let folder = tempfile::tempdir().unwrap();
            let url = format!("sqlite://{}/{name}.db", folder.path().display());
            (url, Removal::Folder(folder))
        } else {
            let (object, force, url) = match server {
                // Much cheaper than a database, but PgBouncer passes no search path on.
                Server::Postgres => ("SCHEMA", "CASCADE", in_schema(&server.url(), &name)),
                Server::PgBouncer => ("DATABASE", "(FORCE)", in_database(&server.url(), &name)),
                _ => ("DATABASE", "", in_database(&server.url(), &name)),
            };
            server
                .administer(format!("CREATE {object} {name}"))
                .await
                .unwrap();
            (
                url,
                Removal::Statement(format!("DROP {object} {name} {force}")),
            )
        };
        Self {
            server,
            name,
            url,
            removal,
        }
    }

    pub(crate) fn server(&self) -> Server {
        self.server
    }

    /// The name of the schema or the database.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    /// Runs statements on it without a store, as another tool would.
    pub(crate) async fn run_script(&self, sql: &str) {
        self.server.run(&self.url, sql.to_owned()).await.unwrap();
    }

    /// Creates the tables as release 0.1.0 did.
    pub(crate) async fn create_version_1(&self) {
        let all = AnyStore::migration_sql(&self.url).unwrap();
        let later = AnyStore::upgrade_sql(&self.url, 1).unwrap();
        self.run_script(all.strip_suffix(&later).unwrap()).await;
    }

    /// The tables of a migrated store that hold its data.
    pub(crate) fn data_tables(&self) -> Vec<String> {
        data_tables(&self.url)
    }

    /// A migrated store on it.
    pub(crate) async fn store(&self) -> AnyStore {
        self.adapt(taskwheel::connect(&self.url).await.unwrap())
    }

    /// Gives `store` the settings that this server needs.
    pub(crate) fn adapt(&self, store: AnyStore) -> AnyStore {
        match self.server {
            Server::PgBouncer => store.poll_only(),
            _ => store,
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let Removal::Statement(sql) = &self.removal else {
            return;
        };
        // On a thread of its own, since the test's runtime cannot be entered again.
        let remove = || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?;
            let removal = self.server.administer(sql.clone());
            let limit = std::time::Duration::from_secs(20);
            runtime.block_on(async { Ok(tokio::time::timeout(limit, removal).await??) })
        };
        let removed: Result<(), taskwheel::BoxError> =
            thread::scope(|scope| scope.spawn(remove).join().unwrap());
        if let Err(error) = removed {
            eprintln!("could not remove {}: {error}", self.name);
        }
    }
}

/// The tables that hold a store's data, on the kind of database that `url` names.
pub(crate) fn data_tables(url: &str) -> Vec<String> {
    let schema = AnyStore::migration_sql(url).unwrap();
    let tables = schema.split("CREATE TABLE IF NOT EXISTS ").skip(1);
    let names = tables.map(|rest| rest.split_whitespace().next().unwrap().to_owned());
    let is_data = |name: &String| !name.ends_with("_migrations") && !name.ends_with("_edits");
    names.filter(is_data).collect()
}

/// The same server and database, for another user.
pub(crate) fn with_login(url: &str, user: &str, password: &str) -> String {
    let (scheme, _) = url.split_once("://").unwrap();
    let (_, address) = url.split_once('@').unwrap();
    format!("{scheme}://{user}:{password}@{address}")
}

fn in_schema(url: &str, schema: &str) -> String {
    let separator = if url.contains('?') { '&' } else { '?' };
    format!("{url}{separator}options=-csearch_path%3D{schema}")
}

fn in_database(url: &str, database: &str) -> String {
    let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let server: Vec<_> = address.split('/').take(3).collect();
    format!("{}/{database}{query}", server.join("/"))
}
