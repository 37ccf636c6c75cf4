//! Applying the migrations that a database lacks, a step at a time.
//!
//! On a server each step commits by itself, so that it holds its table's lock only briefly, and a
//! run that is cut off loses only one step. On SQLite the steps share a transaction, which serves
//! as the lock, until it has kept other writers waiting for long enough.

use std::time::Duration;

use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};

use super::{
    damage, large_index, lock,
    migrations::{Step, VERSION, steps_after},
    version::{inspect, stored_version},
};
use crate::{
    Error,
    store::sql::{
        connection::{Connections, Session},
        dialect::{DatabaseKind, Fault},
        driver::DynConnection,
        text::Sql,
    },
};

/// How long a step goes on trying while other transactions hold its table.
const STEP_RETRY_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(2);
/// SQLite checks every row of a table for each column that it adds. So a transaction begins no
/// further step after this long.
const SQLITE_TURN: Duration = Duration::from_millis(500);
/// A writer that waits for SQLite's lock asks again every 100 ms.
const SQLITE_PAUSE: Duration = Duration::from_millis(200);

pub(crate) async fn migrate(connections: &Connections) -> Result<(), Error> {
    // Looking first means that a current schema needs no lock, and no right to change it.
    let (_, version) = inspect(connections).await?;
    if version >= VERSION && damage::find(connections, version).await?.is_none() {
        return Ok(());
    }
    // The box keeps this future from adding its size to that of every `connect`.
    let migration = Box::pin(lock::exclusively(connections, apply(connections)));
    migration.await.map_err(|error| match error {
        Error::Store(cause) => Error::Schema(format!(
            "cannot create or update taskwheel's tables ({cause}): use a role that may, or apply \
             the SQL from `taskwheel migrate --print` with your own tool"
        )),
        Error::Timeout(cause) => Error::Timeout(format!(
            "the migration is unfinished, since {cause}: migrate again to go on from there"
        )),
        other => other,
    })?;
    if connections.dialect.sql().single_writer {
        refuse_private_databases(connections).await?;
    }
    Ok(())
}

/// The schema's version. If a migration is under way, it is the version at which that ends.
pub(crate) async fn settled_version(connections: &Connections) -> Result<usize, Error> {
    let read = || async { Ok(inspect(connections).await?.1) };
    match read().await? {
        1..VERSION => Box::pin(lock::exclusively(connections, read())).await,
        version => Ok(version),
    }
}

async fn apply(connections: &Connections) -> Result<(), Error> {
    let (_, applied) = inspect(connections).await?;
    let migrator = Migrator {
        connections,
        connection: Mutex::new(connections.connect().await?),
    };
    // A step may need what a repair brings back, and may itself leave something to repair.
    migrator.repair(applied).await?;
    tracing::info!(from = applied, to = VERSION, "migrating the schema");
    migrator
        .run(&steps_after(connections.dialect.sql().kind, applied))
        .await?;
    migrator.repair(VERSION).await?;
    let _ = migrator.connection.into_inner().close().await;
    Ok(())
}

/// Runs steps on a connection that nothing else uses, since they change its settings.
struct Migrator<'a> {
    connections: &'a Connections,
    connection: Mutex<Box<dyn DynConnection>>,
}

impl Migrator<'_> {
    async fn repair(&self, version: usize) -> Result<(), Error> {
        if let Some(damage) = damage::find(self.connections, version).await? {
            tracing::warn!(damage = damage.description, "repairing the schema");
            self.run(&damage.repairs).await?;
        }
        Ok(())
    }

    async fn run(&self, steps: &[Step]) -> Result<(), Error> {
        let (mut retrying, mut unlimited) = (self.connections.clone(), self.connections.clone());
        retrying.timeout = retrying.timeout.max(STEP_RETRY_TIMEOUT);
        // A step takes as long as its table needs. The lock's holder notices a silent server.
        unlimited.timeout = Duration::MAX;
        let unlimited = &unlimited;
        let attempt = |steps| async move {
            let (mut connection, began) = (self.connection.lock().await, Instant::now());
            let result = attempt(unlimited.borrow(&mut **connection, ""), steps).await;
            if let Err(error) = &result
                && self.connections.fault(error) == Some(Fault::Contention)
            {
                // The writers that queued behind the step get their turn.
                sleep((began.elapsed() * 3).min(LONGEST_RETRY_PAUSE)).await;
            }
            result
        };
        let mut left = steps;
        while !left.is_empty() {
            left = retrying.retry(move || attempt(left)).await?;
            if self.connections.dialect.sql().single_writer && !left.is_empty() {
                sleep(SQLITE_PAUSE).await;
            }
        }
        Ok(())
    }
}

/// Runs the first of `steps` in a transaction, and on SQLite some more. Answers with those left.
async fn attempt<'s>(mut session: Session<'_>, steps: &'s [Step]) -> Result<&'s [Step], Error> {
    let database = session.dialect.sql().kind;
    if let (DatabaseKind::Postgres, [step, left @ ..]) = (database, steps)
        && large_index::build(&mut session, *step).await?
    {
        return Ok(left);
    }
    let mut tx = session.begin().await?;
    let (began, mut left, mut is_overtaken) = (Instant::now(), steps, false);
    while let &[step, ref rest @ ..] = left {
        if is_done(&mut tx, step).await? {
            is_overtaken = true;
        } else if is_overtaken && step.done_if().is_some() {
            // Another process may be at work, and this is the pause that it leaves to writers.
            break;
        } else {
            run_step(&mut tx, step).await?;
        }
        left = rest;
        if !tx.dialect.sql().single_writer || began.elapsed() > SQLITE_TURN {
            break;
        }
    }
    tx.commit().await.map(|_| left)
}

async fn run_step(tx: &mut Session<'_>, step: Step) -> Result<(), Error> {
    let database = tx.dialect.sql().kind;
    if let Some(settings) = brief_lock_waits(database).filter(|_| !step.is_first) {
        tx.script(settings).await?;
    }
    let result = tx.script(step.sql).await;
    // MySQL finishes the step of a run that was cut off, and may have done so just now.
    if result.is_err()
        && database == DatabaseKind::MySql
        && is_done(tx, step).await.unwrap_or(false)
    {
        return Ok(());
    }
    result
}

async fn is_done(session: &mut Session<'_>, step: Step) -> Result<bool, Error> {
    match step.done_if() {
        Some(query) => Ok(!session.fetch(Sql::new(query, Vec::new())).await?.is_empty()),
        None => Ok(false),
    }
}

/// Every writer queues behind a step that waits for its table, so the step soon gives up.
fn brief_lock_waits(database: DatabaseKind) -> Option<&'static str> {
    match database {
        // The first lock stops no writer, and is awaited long enough for autovacuum to yield to it.
        DatabaseKind::Postgres => Some(
            "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '3s'; \
             LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE; SET LOCAL lock_timeout = '250ms'",
        ),
        // One second is the shortest wait that MySQL allows.
        DatabaseKind::MySql => Some("SET lock_wait_timeout = 1"),
        DatabaseKind::Sqlite => None,
    }
}

/// Fails if the pool does not see the tables that were just made on another connection.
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
