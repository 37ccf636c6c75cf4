//! Applying the migrations that a database lacks.

use std::time::Duration;

use super::{
    migrations::{VERSION, migrations, steps},
    version::{inspect, stored_version},
};
use crate::{
    Error,
    store::sql::{connection::Connections, text::Sql},
};

/// Ten processes may be queueing to migrate a database that is busy.
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) async fn migrate(connections: &Connections) -> Result<(), Error> {
    // Looking first means that a current schema needs no lock, and no right to change it.
    if inspect(connections).await?.1 >= VERSION {
        return Ok(());
    }
    let mut slow = connections.clone();
    slow.timeout = slow.timeout.max(MIGRATION_TIMEOUT);
    slow.retry(|| apply(&slow))
        .await
        .map_err(|error| match error {
            Error::Store(cause) => Error::Schema(format!(
                "cannot create or update taskwheel's tables ({cause}): use a role that may, or \
             apply the SQL from `taskwheel migrate --print` with your own tool"
            )),
            other => other,
        })?;
    if connections.dialect.sql().single_writer {
        refuse_private_databases(connections).await?;
    }
    Ok(())
}

async fn apply(connections: &Connections) -> Result<(), Error> {
    let dialect = connections.dialect.sql();
    let mut tx = connections.writer().await?.begin().await?;
    if let Some(lock) = dialect.lock_migrations {
        tx.script(lock).await?;
    }
    let applied = stored_version(&mut tx).await?;
    for step in migrations(dialect.kind)
        .into_iter()
        .skip(applied)
        .flat_map(steps)
    {
        let is_done = match step.done_if {
            Some(query) => !tx.fetch(Sql::new(query, Vec::new())).await?.is_empty(),
            None => false,
        };
        if !is_done {
            tx.script(step.sql).await?;
        }
    }
    tx.commit().await.map(drop)
}

/// Fails if the pool does not see the tables that were just made on a dedicated connection.
async fn refuse_private_databases(connections: &Connections) -> Result<(), Error> {
    let in_pool = || async { stored_version(&mut connections.pooled().await?).await };
    match connections.retry(in_pool).await? {
        0 => Err(Error::Setup(
            "each connection of the pool has a database of its own: for one in memory, use \
             the URL `sqlite::memory:`"
                .to_owned(),
        )),
        _ => Ok(()),
    }
}
