//! A fresh database for each run.

use anyhow::{Context, Result};
use harness::Store;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

/// The store's name in `scripts/with-databases`, if it needs a server.
pub fn server(store: Store) -> Option<&'static str> {
    match store {
        Store::Postgres => Some("postgres"),
        Store::Mysql => Some("mysql"),
        Store::Sqlite | Store::Memory => None,
    }
}

/// Gives `run` the URL of an empty database, and removes the database afterwards.
pub async fn with_fresh<T>(store: Store, run: impl AsyncFnOnce(String) -> Result<T>) -> Result<T> {
    let Some(server) = server(store) else {
        // On the disk that the servers use. An empty file is an empty SQLite database.
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("tasks.db");
        std::fs::File::create(&file)?;
        return run(format!("sqlite://{}", file.display())).await;
    };
    let variable = format!("TASKWHEEL_{}_URL", server.to_uppercase());
    let mut url: url::Url = std::env::var(&variable)?.parse().context(variable)?;
    let mut admin = AnyConnection::connect(url.as_str()).await?;
    let mut execute =
        async |sql: String| sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut admin).await;

    let name = format!("peers_{}", std::process::id());
    execute(format!("CREATE DATABASE {name}")).await?;
    url.set_path(&name);
    let outcome = run(url.into()).await;
    let force = if store == Store::Postgres {
        "(FORCE)"
    } else {
        ""
    };
    execute(format!("DROP DATABASE {name} {force}")).await?;
    outcome
}
