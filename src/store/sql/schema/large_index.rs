//! Building an index on a large table of PostgreSQL without blocking its writers.
//!
//! The migrations spell an index plainly, so that any tool can run them in a transaction. That is
//! also best for a small table, since a concurrent build waits for every long transaction in the
//! database.

use super::migrations::Step;
use crate::{
    Error,
    store::sql::{
        connection::Session,
        text::{Sql, sql},
    },
};

/// A plain build over this many rows takes some milliseconds.
const SMALL_TABLE_ROWS: usize = 10_000;

/// Answers whether the step is done, which is never so for one that creates no index.
pub(super) async fn build(session: &mut Session<'_>, step: Step) -> Result<bool, Error> {
    let statement = step.statements();
    let words = Vec::from_iter(statement.split_whitespace().filter(|&it| it != "UNIQUE"));
    let [
        "CREATE",
        "INDEX",
        "IF",
        "NOT",
        "EXISTS",
        index,
        "ON",
        table,
        ..,
    ] = words[..]
    else {
        return Ok(false);
    };
    let state = sql!(
        "SELECT (SELECT indisvalid::INT::BIGINT FROM pg_index WHERE indexrelid = to_regclass(?)) AS valid,
            (SELECT 1::BIGINT FROM {table} LIMIT 1 OFFSET {SMALL_TABLE_ROWS}) AS large",
        index,
    );
    let state = session.fetch_one(state).await?;
    match state.maybe_int("valid") {
        // A build that was cut off leaves an index that no query may use.
        Some(0) => {
            let drop = sql!("DROP INDEX CONCURRENTLY IF EXISTS {index}");
            session.execute(drop).await?;
        }
        Some(_) => return Ok(true),
        None => {}
    }
    if !state.flag("large") {
        return Ok(false);
    }
    tracing::info!(
        index,
        "building an index, after older transactions have ended"
    );
    let concurrently = statement.replacen("INDEX", "INDEX CONCURRENTLY", 1);
    session.execute(Sql::new(concurrently, Vec::new())).await?;
    Ok(true)
}
