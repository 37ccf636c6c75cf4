//! Claims and successes of plain tasks in one round trip, by the functions of PostgreSQL's schema.
//!
//! A function leaves whatever is not plain to the statements that all the databases share.

use std::{cmp::Reverse, collections::HashMap};

use parking_lot::Mutex;

use super::{probe::recoveries_below, records::claimed_task};
use crate::{
    Error, TaskId,
    store::{
        Batch, Claim, ClaimRequest, Claimed, ClaimedTask, Remaining,
        sql::{
            connection::Session,
            engine::Engine,
            schema::VERSION,
            text::{Arg, Row, sql},
        },
    },
};

/// How many claims do without the function once it has declined. Its reason, such as a limit,
/// usually lasts.
const SKIPS_AFTER_DECLINE: u8 = 16;

/// Claims by the function, and remembers for whom that is of no use.
#[derive(Default)]
pub(super) struct ClaimFunction {
    /// The claims left to skip, by the least kind of a request.
    skips: Mutex<HashMap<String, u8>>,
}

impl ClaimFunction {
    /// Makes the whole claim, or else changes nothing and answers with `None`.
    pub(super) async fn claim(
        &self,
        engine: &Engine,
        request: &ClaimRequest,
    ) -> Result<Option<Claimed>, Error> {
        let kinds = request.kinds.iter().map(|want| &want.kind);
        let has_function = engine.connections.dialect.sql().has_functions;
        let Some(name) = kinds.clone().min().filter(|_| has_function) else {
            return Ok(None);
        };
        if let Some(skips @ 1..) = self.skips.lock().get_mut(name) {
            *skips -= 1;
            return Ok(None);
        }
        let call = sql!(
            "SELECT {Now} AS now, * FROM taskwheel_claim(?, ?, ?, ?, ?, ?, ?, ?, ?, {VERSION})",
            Arg::list(kinds),
            Arg::list(request.kinds.iter().map(|want| want.count)),
            request.total,
            request.bytes,
            recoveries_below(request.suspect),
            ClaimedTask::SUSPECT_RECOVERIES,
            request.lease,
            request.token,
            &request.consumer,
        );
        let rows = match engine.checked().await?.writer().await?.fetch(call).await {
            // The shared statements retry, or find the row or the migration that is at fault.
            Err(error) if engine.connections.took_no_effect(&error) => Vec::new(),
            rows => rows?,
        };
        if rows.is_empty() {
            self.skips.lock().insert(name.clone(), SKIPS_AFTER_DECLINE);
        }
        Ok(read_claimed(&rows, request.kinds.len()))
    }
}

fn read_claimed(rows: &[Row], kinds: usize) -> Option<Claimed> {
    let (last, rows) = rows.split_last()?;
    let (now, mut batches) = (last.time("now"), vec![Batch::default(); kinds]);
    let (mut tasks, mut left) = (Vec::new(), Vec::new());
    for row in rows {
        match row.maybe_int("id") {
            Some(_) => tasks.push((row.size("lookup"), row.int("priority"), claimed_task(row))),
            None => left.push((row.size("lookup"), row.time("run_at"))),
        }
    }
    tasks.sort_by_key(|(_, priority, task)| (Reverse(*priority), task.run_at, task.id));
    for (kind, _, task) in tasks {
        batches.get_mut(kind)?.tasks.push(task);
    }
    for (kind, due) in left {
        let batch = batches.get_mut(kind)?;
        batch.remaining = batch.remaining.and(match due <= now {
            true => Remaining::Due,
            false => Remaining::Later(due),
        });
    }
    Some(Claimed::new(now, batches))
}

/// Makes a success, with its output, of each of `tasks` that is still owned and that no other waits
/// for. Answers with the others.
pub(super) async fn succeed(
    session: &mut Session<'_>,
    tasks: &[(Claim, Option<&str>)],
) -> Result<Vec<TaskId>, Error> {
    let mut tasks = tasks.to_vec();
    tasks.sort_unstable_by_key(|(claim, _)| claim.id);
    // An element past the end of an array is NULL, and is quicker to find than one within it.
    let last_output = tasks.iter().rposition(|(_, output)| output.is_some());
    let outputs = tasks.iter().take(last_output.unwrap_or(0) + 1);
    let call = sql!(
        "SELECT * FROM taskwheel_succeed(?, ?, ?, ?) id",
        Arg::list(tasks.iter().map(|(claim, _)| claim.id)),
        Arg::list(tasks.iter().map(|(claim, _)| claim.token)),
        Arg::list(outputs.map(|&(_, output)| output)),
        session.is_borrowed(),
    );
    let others = session.fetch(call).await?;
    Ok(others.iter().map(|row| row.id()).collect())
}
