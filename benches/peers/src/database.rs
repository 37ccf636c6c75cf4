//! A fresh database for each run.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use harness::Store;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use crate::proxy;

/// The store's name in `scripts/with-databases`, if it needs a server.
pub fn server(store: Store) -> Option<&'static str> {
    match store {
        Store::Postgres => Some("postgres"),
        Store::Mysql => Some("mysql"),
        Store::Sqlite | Store::Memory => None,
    }
}

/// Gives `run` the URL of an empty database that is a `round_trip` away, and removes the database
/// afterwards.
pub async fn with_fresh<T>(
    store: Store,
    round_trip: Duration,
    run: impl AsyncFnOnce(String) -> Result<T>,
) -> Result<T> {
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
    if !round_trip.is_zero() {
        let near = proxy::start(url.socket_addrs(|| None)?[0], round_trip)?;
        url.set_host(Some(&near.ip().to_string()))?;
        url.set_port(Some(near.port()))
            .ok()
            .context("the URL takes no port")?;
        eprintln!("  a ping takes {:.1?}", time_ping(url.as_str()).await?);
    }
    let outcome = run(url.into()).await;
    let force = if store == Store::Postgres {
        "(FORCE)"
    } else {
        ""
    };
    execute(format!("DROP DATABASE {name} {force}")).await?;
    outcome
}

/// The proxy's sleeps run a little over.
async fn time_ping(url: &str) -> Result<Duration> {
    const PINGS: u32 = 5;
    let mut connection = AnyConnection::connect(url).await?;
    let start = Instant::now();
    for _ in 0..PINGS {
        connection.ping().await?;
    }
    Ok(start.elapsed() / PINGS)
}
