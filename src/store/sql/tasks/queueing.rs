//! How a task with a partition is stored, and how its partition learns of it.
//!
//! While such a task is pending, its `run_at` is in the year 9999, so that claims of the tasks with
//! no partition never pass over it. Its true time is in `queue_run_at`, which the index of each
//! partition's queue holds. Whatever makes it pending also leaves an arrival, so that an enqueue
//! never writes to its partition's row.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use super::records;
use crate::{
    Error, Status, TaskRecord,
    store::sql::{
        connection::Session,
        text::{Arg, sql},
    },
    time::LATEST,
};

/// The `queue_state` of a pending task that is known to be due. These are in order of priority.
pub(crate) const DUE: i64 = 0;
/// That of any other pending task. These are in order of time, and a turn makes them [`DUE`].
pub(crate) const WAITING: i64 = 1;
pub(crate) const RUNNING: i64 = 2;

/// The columns that hold a task's time and its place in its partition's queue.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) run_at: DateTime<Utc>,
    pub(super) state: Option<i64>,
    pub(super) rank: Option<i64>,
    pub(super) queue_run_at: Option<DateTime<Utc>>,
}

impl Place {
    /// `due_priority` is the task's priority, if it is known to be due.
    pub(super) fn new(
        partition: &Option<String>,
        status: Status,
        run_at: DateTime<Utc>,
        due_priority: Option<i16>,
    ) -> Self {
        let (state, rank) = match (status, due_priority) {
            _ if partition.is_none() || status.is_finished() => (None, None),
            (Status::Pending, Some(priority)) => (Some(DUE), Some(-i64::from(priority))),
            (Status::Pending, None) => (Some(WAITING), Some(0)),
            _ => (Some(RUNNING), Some(0)),
        };
        let queue_run_at = state.filter(|&state| state != RUNNING).map(|_| run_at);
        Self {
            run_at: queue_run_at.map_or(run_at, |_| LATEST),
            state,
            rank,
            queue_run_at,
        }
    }

    pub(super) fn of(task: &TaskRecord) -> Self {
        Self::new(&task.partition, task.status, task.run_at, None)
    }
}

/// Arrivals by kind and partition. Each has the time of the earliest task that became pending, or
/// none if tasks only stopped running.
#[derive(Default)]
pub(super) struct Arrivals(pub(super) BTreeMap<(String, String), Option<DateTime<Utc>>>);

impl Arrivals {
    pub(super) fn add(&mut self, kind: &str, partition: Option<&str>, due: Option<DateTime<Utc>>) {
        if let Some(partition) = partition {
            let earliest = self
                .0
                .entry((kind.to_owned(), partition.to_owned()))
                .or_default();
            *earliest = earliest.iter().copied().chain(due).min();
        }
    }

    /// Adds what follows from the change of `task`, which had the status `before`.
    pub(super) fn add_change(&mut self, before: Option<Status>, task: &TaskRecord) {
        let has_stopped = before == Some(Status::Processing) && task.status != Status::Processing;
        let is_ready = before.is_some() && task.status == Status::Pending && !task.blocked;
        // A task that stops running may let any other of its partition start at once.
        let due = if has_stopped {
            DateTime::UNIX_EPOCH
        } else {
            task.run_at
        };
        if has_stopped || is_ready {
            self.add(
                &task.kind,
                task.partition.as_deref(),
                is_ready.then_some(due),
            );
        }
    }

    pub(super) async fn leave(self, tx: &mut Session<'_>) -> Result<(), Error> {
        let arrivals = Vec::from_iter(&self.0);
        for arrivals in arrivals.chunks(tx.dialect.sql().max_rows) {
            let cells = arrivals
                .iter()
                .flat_map(|((kind, partition), due)| -> [Arg; 3] {
                    [kind.into(), partition.into(), (**due).into()]
                });
            let insert = sql!("INSERT INTO taskwheel_arrivals (kind, partition_key, due_at)");
            tx.execute(insert.then(tx.dialect.rows(3, cells.collect())))
                .await?;
        }
        self.0.keys().for_each(|(kind, _)| tx.wake_kind(kind));
        Ok(())
    }
}

/// Queues the tasks with a partition that plain SQL has put among the first ready ones of `kind`.
pub(super) async fn queue_newcomers(
    tx: &mut Session<'_>,
    kind: &str,
    rank: i64,
) -> Result<(), Error> {
    const PAGE: usize = 5000;
    let first = sql!(
        "SELECT id, partition_key FROM taskwheel_tasks {ByReady}
         WHERE status = 'pending' AND blocked = 0 AND kind = ? AND {Rank} = ? AND run_at <= {Now}
         ORDER BY run_at, id LIMIT {PAGE} {LockOrSkip}",
        kind,
        rank,
    );
    let (mut ids, mut arrivals) = (Vec::new(), Arrivals::default());
    for row in tx.fetch(first).await? {
        if let Some(partition) = records::partition(&row) {
            arrivals.add(kind, Some(&partition), Some(DateTime::UNIX_EPOCH));
            ids.push(row.id());
        }
    }
    if !ids.is_empty() {
        // MySQL assigns in order, so the time is copied before it is overwritten.
        let queue = sql!(
            "UPDATE taskwheel_tasks {ById}
             SET queue_run_at = run_at, run_at = ?, queue_state = {DUE}, queue_rank = 0 - priority WHERE id IN ?",
            LATEST,
            Arg::list(ids),
        );
        tx.execute(queue).await?;
    }
    arrivals.leave(tx).await
}
