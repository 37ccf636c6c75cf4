//! Claims and successes of plain tasks in one round trip, by the functions of PostgreSQL's schema.
//!
//! A function leaves whatever is not plain to the statements that all the databases share.

use std::{
    cmp::Reverse,
    collections::HashMap,
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;

use super::{probe::recoveries_below, records::claimed_task};
use crate::{
    Error, TaskId,
    store::{
        Batch, Claim, ClaimRequest, Claimed, ClaimedTask, Remaining,
        sql::{
            connection::Session,
            dialect::Fault,
            engine::Engine,
            schema::VERSION,
            text::{Arg, Row, sql},
        },
    },
    time::later,
};

/// How many claims do without the function once it has declined. Its reason, such as a limit,
/// usually lasts.
const SKIPS_AFTER_DECLINE: u8 = 16;
/// A statement commits whenever it gets through, and a consumer hands a failed claim back only for
/// a minute. So a claim that takes this long is refused.
const LATEST_COMMIT: Duration = Duration::from_secs(30);

/// Claims by the function, and remembers for whom that is of no use.
#[derive(Default)]
pub(super) struct ClaimFunction {
    /// The claims left to skip, by the least kind of a request.
    skips: Mutex<HashMap<String, u8>>,
    /// The store's time in the last answer, and when that came. A decline may be due to a jump of it.
    clock: Mutex<Option<(DateTime<Utc>, Instant)>>,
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
        let Some(name) = kinds.min().filter(|_| has_function) else {
            return Ok(None);
        };
        if let Some(skips @ 1..) = self.skips.lock().get_mut(name) {
            *skips -= 1;
            return Ok(None);
        }
        let answer = self.call(engine, request).await;
        let claimed = answer.as_ref().ok().and_then(Option::as_ref);
        *self.clock.lock() = claimed.map(|it| (it.now, Instant::now()));
        if claimed.is_none() {
            self.skips.lock().insert(name.clone(), SKIPS_AFTER_DECLINE);
        }
        let Err(error) = answer else {
            return answer;
        };
        match (&error, engine.connections.fault(&error)) {
            // The shared statements retry, or find the row or the migration that is at fault.
            (Error::Schema(_), _)
            | (_, Some(Fault::Contention | Fault::Refused | Fault::Duplicate | Fault::ReadOnly)) => {
                Ok(None)
            }
            // Any other error may be a pooler's, behind which the claim can still commit.
            _ => Err(error),
        }
    }

    async fn call(
        &self,
        engine: &Engine,
        request: &ClaimRequest,
    ) -> Result<Option<Claimed>, Error> {
        let mut session = engine.checked().await?.writer().await?;
        let known = self
            .clock
            .lock()
            .map(|(time, at)| later(time, at.elapsed()));
        let now = match known {
            Some(now) => now,
            None => session.now().await?,
        };
        let call = sql!(
            "SELECT {Now} AS now, * FROM taskwheel_claim(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {VERSION})",
            Arg::list(request.kinds.iter().map(|want| &want.kind)),
            Arg::list(request.kinds.iter().map(|want| want.count)),
            request.total,
            request.bytes,
            recoveries_below(request.suspect),
            ClaimedTask::SUSPECT_RECOVERIES,
            request.lease,
            request.token,
            &request.consumer,
            later(now, LATEST_COMMIT),
        );
        let rows = session.fetch(call).await?;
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
    // The answer could not say which of two claims of one task was stale.
    if tasks.windows(2).any(|pair| pair[0].0.id == pair[1].0.id) {
        return Ok(tasks.iter().map(|(claim, _)| claim.id).collect());
    }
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
