//! Finding the tasks with a partition that no partition knows of, as after an edit by plain SQL.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::{
    arrivals,
    queueing::{Arrivals, DUE, WAITING},
};
use crate::{
    Error,
    store::sql::{
        engine::Engine,
        text::{Row, sql},
    },
};

const TASKS_PER_STEP: usize = 500;

/// Walks through the index of the partitions' queues, a page at a time.
#[derive(Default)]
pub(crate) struct PartitionSweep(Mutex<Position>);

#[derive(Clone, Default)]
struct Position {
    is_waiting: bool,
    kind: String,
    /// The last partition of that kind that was seen, or `None` if the kind is done.
    partition: Option<String>,
}

impl PartitionSweep {
    pub(super) async fn step(&self, engine: &Engine) -> Result<(), Error> {
        let position = self.0.lock().clone();
        let state = if position.is_waiting { WAITING } else { DUE };
        let next = match &position.partition {
            Some(last) => Position {
                partition: find_unknown(engine, state, &position.kind, last).await?,
                ..position.clone()
            },
            None => match begin_next_kind(engine, state, &position.kind).await? {
                Some(kind) => Position {
                    kind,
                    partition: Some(String::new()),
                    ..position
                },
                None => Position {
                    is_waiting: !position.is_waiting,
                    ..Position::default()
                },
            },
        };
        *self.0.lock() = next;
        Ok(())
    }
}

/// Finds the kind after `last`, and takes out of the queues its tasks that have lost their partition.
async fn begin_next_kind(engine: &Engine, state: i64, last: &str) -> Result<Option<String>, Error> {
    let next = sql!(
        "SELECT kind FROM taskwheel_tasks {ByQueue} WHERE {InQueue} AND queue_state = {state} AND kind > ? ORDER BY kind LIMIT 1",
        last
    );
    let Some(kind) = engine
        .read_by_index(next)
        .await?
        .pop()
        .map(|row| row.text("kind"))
    else {
        return Ok(None);
    };
    let leave_queue = || async {
        let mut tx = engine.begin().await?;
        for is_none in ["IS NULL", "= ''"] {
            let update = sql!(
                "UPDATE taskwheel_tasks {ByQueue} SET run_at = {DueAt}, queue_run_at = NULL, queue_state = NULL
                 WHERE {InQueue} AND queue_state = {state} AND kind = ? AND partition_key {is_none}",
                &kind
            );
            tx.execute(update).await?;
        }
        engine.commit(tx).await
    };
    match engine.retry(leave_queue).await {
        Err(error) if !engine.connections.is_refusal(&error) => Err(error),
        _ => Ok(Some(kind)),
    }
}

/// Leaves an arrival for each partition after `last` whose turn would come too late for one of its
/// tasks. The answer is the last partition that was seen, unless there are no more.
async fn find_unknown(
    engine: &Engine,
    state: i64,
    kind: &str,
    last: &str,
) -> Result<Option<String>, Error> {
    let page = sql!(
        "SELECT partition_key, queue_run_at, CASE WHEN blocked > 0 OR status <> 'pending' THEN 1 ELSE (
             SELECT CASE WHEN paused OR is_held OR next_turn <= {Now} OR next_turn <= tasks.queue_run_at THEN 1 END
             FROM taskwheel_partitions known WHERE known.kind = tasks.kind AND known.partition_key = tasks.partition_key
         ) END AS is_known
         FROM taskwheel_tasks tasks {ByQueue}
         WHERE {InQueue} AND queue_state = {state} AND kind = ? AND partition_key > ? ORDER BY partition_key LIMIT {TASKS_PER_STEP}",
        kind,
        last,
    );
    let rows = engine.read_by_index(page).await?;
    let name = |row: &Row| row.text("partition_key");
    let unknown = || {
        rows.iter()
            .filter(|row| row.maybe_int("is_known").is_none())
    };
    if unknown().next().is_some() {
        let leave = || async {
            let (mut tx, mut arrivals) = (engine.begin().await?, Arrivals::default());
            for row in unknown() {
                arrivals.add(kind, Some(&name(row)), Some(row.time("queue_run_at")));
            }
            arrivals.leave(&mut tx).await?;
            engine.commit(tx).await
        };
        engine.retry(leave).await?;
    }
    Ok(rows.get(TASKS_PER_STEP - 1).map(name))
}

/// Acts on the arrivals of the kind that has the oldest, which no consumer may handle.
pub(super) async fn admit_oldest(engine: &Engine) -> Result<(), Error> {
    let oldest = sql!("SELECT kind FROM taskwheel_arrivals ORDER BY id LIMIT 1");
    for row in engine.read(oldest).await? {
        arrivals::admit(engine, &[&row.text("kind")], &HashSet::new()).await?;
    }
    Ok(())
}
