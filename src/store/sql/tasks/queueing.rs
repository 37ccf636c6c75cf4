//! How a task with a partition is stored, and how its partition learns of it.
//!
//! While such a task is pending, its `run_at` is in the year 9999, so that claims of the tasks with
//! no partition never pass over it. Its true time is in `queue_run_at`, which the index of each
//! partition's queue holds. Whatever makes it pending also leaves an arrival, so that an enqueue
//! never writes to its partition's row.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use crate::{
    Error, Status, TaskId, TaskRecord,
    store::sql::{
        connection::Session,
        text::{Arg, Sql, sql},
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
/// none if tasks only stopped running or left.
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
        let has_left = before.map_or(!task.status.is_finished(), |before| {
            !before.is_finished() && task.status.is_finished()
        });
        if has_stopped || has_left || is_ready {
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

/// The statement that moves due tasks, as plain SQL stores them, to their partitions' queues.
pub(super) fn move_to_queue(ids: &[TaskId]) -> Sql<'static> {
    // MySQL assigns in order, so the time is copied before it is overwritten.
    sql!(
        "UPDATE taskwheel_tasks {ById}
         SET queue_run_at = run_at, run_at = ?, queue_state = {DUE}, queue_rank = 0 - priority WHERE id IN ?",
        LATEST,
        Arg::list(ids.iter().copied()),
    )
}
