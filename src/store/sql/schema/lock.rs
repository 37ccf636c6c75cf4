//! The lock that lets one migration run at a time.
//!
//! It is held by a transaction on a connection beside the one that runs the steps. So it works
//! through PgBouncer, outlasts each step's commit, and ends if its process dies or freezes.

use std::time::Duration;

use tokio::time::sleep;

use crate::{
    Error,
    store::sql::{
        connection::{Connections, Session},
        text::Sql,
    },
    time::Backoff,
};

/// The server ends a transaction of the store that is idle for 10 seconds.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Runs `migration` once no other runs, and drops it if the lock is lost.
pub(super) async fn exclusively<T>(
    connections: &Connections,
    migration: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let Some(try_lock) = connections.dialect.sql().try_lock_migrations else {
        return migration.await;
    };
    let mut connection = connections.connect().await?;
    let mut backoff = Backoff::up_to(LONGEST_POLL_INTERVAL);
    // The lock is polled, since PostgreSQL's concurrent index build would wait for a statement that blocks.
    let mut holder = loop {
        let mut tx = connections.borrow(&mut *connection, "").begin().await?;
        let answer = tx.fetch_one(Sql::new(try_lock, Vec::new())).await?;
        if answer.flag("locked") {
            break tx;
        }
        tx.rollback().await?;
        tracing::debug!("waiting for another process's migration");
        sleep(backoff.next_wait()).await;
    };
    // This also releases the snapshot of the last query, which that index build would wait for.
    holder.script("SELECT 1").await?;
    let answer = tokio::select! {
        result = migration => result?,
        error = keep_alive(&mut holder) => return Err(error),
    };
    // Closing the connection releases the lock, whether or not the server hears of it.
    let _ = holder.rollback().await;
    let _ = connection.close().await;
    Ok(answer)
}

async fn keep_alive(holder: &mut Session<'_>) -> Error {
    loop {
        sleep(KEEP_ALIVE_INTERVAL).await;
        if let Err(error) = holder.script("SELECT 1").await {
            return Error::Timeout(format!("its lock was lost ({error})"));
        }
    }
}
