//! Locking due tasks and marking them as processing, within a request's limits.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::{
    probe::{Probe, recoveries_below},
    queueing::{RUNNING, queue_newcomers},
    records,
    refused::NOT_SET_ASIDE,
};
use crate::{
    Error, TaskId,
    store::{
        Budget, ClaimRequest, ClaimedTask,
        sql::{
            connection::Session,
            text::{Arg, Lookup, LookupField, Row, Sql, sql},
        },
    },
};

/// One claim's transaction, as it takes tasks.
pub(super) struct Taker<'a> {
    request: &'a ClaimRequest,
    probe: &'a Probe,
    /// Each task that was written, after the place of its kind in the request.
    marked: &'a Mutex<Vec<(usize, TaskId)>>,
    budget: Budget,
    /// Whether every task so far has fitted.
    has_room: bool,
    /// Whether it has put tasks of plain SQL in their partitions, for a later claim to take.
    pub(super) has_queued: bool,
}

/// What one lookup came to.
#[derive(Default)]
pub(super) struct Found {
    /// The tasks that were taken.
    pub(super) tasks: Vec<ClaimedTask>,
    /// How many were read, unless one of them did not fit.
    pub(super) read: Option<usize>,
    /// Whether some were passed over that this claim must not wait for.
    pub(super) passed_over: bool,
}

/// The index that lookups read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Ready,
    Queue,
}

impl<'a> Taker<'a> {
    pub(super) fn new(
        request: &'a ClaimRequest,
        probe: &'a Probe,
        marked: &'a Mutex<Vec<(usize, TaskId)>>,
    ) -> Self {
        marked.lock().clear();
        Self {
            request,
            probe,
            marked,
            budget: Budget::of(request),
            has_room: true,
            has_queued: false,
        }
    }

    /// How many more tasks may be taken.
    pub(super) fn room(&self) -> usize {
        if self.has_room { self.budget.total } else { 0 }
    }

    /// Takes tasks with no partition. A lookup names a kind and a rank, and `places` has the place of
    /// each one's kind in the request.
    pub(super) async fn take_ready(
        &mut self,
        tx: &mut Session<'_>,
        lookups: &[Lookup<'_>],
        places: &[usize],
    ) -> Result<Vec<Found>, Error> {
        let from = sql!(
            "FROM taskwheel_tasks {ByReady}
             WHERE status = 'pending' AND blocked = 0 AND kind = ? AND {Rank} = ? AND run_at <= ?",
            LookupField::Name,
            LookupField::Number,
            self.probe.now,
        );
        self.take(tx, Source::Ready, from, lookups, places).await
    }

    /// Takes the tasks that `from` picks in each lookup's partition, of the kind at `place`.
    pub(super) async fn take_queued(
        &mut self,
        tx: &mut Session<'_>,
        from: Sql<'_>,
        lookups: &[Lookup<'_>],
        place: usize,
    ) -> Result<Vec<Found>, Error> {
        self.take(
            tx,
            Source::Queue,
            from,
            lookups,
            &vec![place; lookups.len()],
        )
        .await
    }

    async fn take(
        &mut self,
        tx: &mut Session<'_>,
        source: Source,
        from: Sql<'_>,
        lookups: &[Lookup<'_>],
        places: &[usize],
    ) -> Result<Vec<Found>, Error> {
        if lookups.is_empty() {
            return Ok(Vec::new());
        }
        // Only a payload within its share comes with the row, so no answer can pass the byte limit.
        let share = self.budget.bytes / lookups.iter().map(|lookup| lookup.limit).sum::<usize>();
        let mut rows: Vec<Vec<_>> = lookups.iter().map(|_| Vec::new()).collect();
        let query = self.select(source, from, share);
        for row in tx
            .fetch(
                tx.dialect
                    .for_each(query, &Lookup::padded(lookups.to_vec())),
            )
            .await?
        {
            let rank = if source == Source::Queue {
                row.int("queue_rank")
            } else {
                0
            };
            rows[row.size("lookup")].push((rank, claimed_task(&row), row.size("bytes")));
        }

        let (mut all, mut ids, mut large, mut newcomers) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for ((mut rows, lookup), &place) in rows.into_iter().zip(lookups).zip(places) {
            let (count, mut found) = (rows.len(), Found::default());
            found.passed_over = self.probe.has_set_aside;
            rows.sort_by_key(|(rank, task, _)| (*rank, task.run_at, task.id));
            for (_, task, bytes) in rows {
                if source == Source::Ready && task.partition.is_some() {
                    newcomers.push((lookup.name, lookup.number));
                } else if self.budget.passes_over(task.is_suspect()) {
                    found.passed_over = true;
                } else if self.has_room && self.budget.take(bytes, task.is_suspect()) {
                    ids.push((place, task.id));
                    large.extend((bytes > share).then_some(task.id));
                    found.tasks.push(task);
                } else {
                    self.has_room = false;
                }
            }
            found.read = self.has_room.then_some(count);
            all.push(found);
        }
        self.mark(tx, source, &ids).await?;
        newcomers.dedup();
        for (kind, rank) in newcomers {
            Box::pin(queue_newcomers(tx, kind, rank)).await?;
            self.has_queued = true;
        }
        fetch_large(tx, &mut all, large).await.map(|()| all)
    }

    fn select<'s>(&self, source: Source, from: Sql<'s>, share: usize) -> Sql<'s> {
        let (time, order) = match source {
            Source::Ready => ("run_at", "run_at"),
            Source::Queue => (
                "queue_rank, queue_run_at AS run_at",
                "queue_rank, queue_run_at",
            ),
        };
        let and_not_set_aside = match self.probe.has_set_aside {
            true => format!("AND {NOT_SET_ASIDE}"),
            false => String::new(),
        };
        let columns = sql!(
            "SELECT ? AS lookup, id, {time}, partition_key, expires_at, {Bytes} AS bytes,
             CASE WHEN {Bytes} <= ? THEN payload END AS payload,
             CASE WHEN {Bytes} <= ? THEN checkpoint END AS checkpoint,
             created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow",
            LookupField::Index,
            share,
            share,
        );
        columns.then(from).then(sql!(
            "AND recoveries < ? AND (expires_at IS NULL OR expires_at > {Now}) {and_not_set_aside}
             ORDER BY {order}, id LIMIT ? {LockOrSkip}",
            recoveries_below(self.budget.suspect),
            LookupField::Limit,
        ))
    }

    async fn mark(
        &self,
        tx: &mut Session<'_>,
        source: Source,
        ids: &[(usize, TaskId)],
    ) -> Result<(), Error> {
        if ids.is_empty() {
            return Ok(());
        }
        self.marked.lock().extend(ids);
        let leave_queue = match source {
            Source::Ready => String::new(),
            Source::Queue => {
                format!(", run_at = queue_run_at, queue_run_at = NULL, queue_state = {RUNNING}")
            }
        };
        let mark = sql!(
            "UPDATE taskwheel_tasks {ById}
             SET status = 'processing', token = ?, lease = ?, consumer = ?, started_at = {Now}{UnmarkSessionInRow}{leave_queue}
             WHERE id IN ?",
            self.request.token,
            self.request.lease,
            &self.request.consumer,
            Arg::list(ids.iter().map(|&(_, id)| id)),
        );
        tx.execute(mark).await.map(drop)
    }
}

fn claimed_task(row: &Row) -> ClaimedTask {
    ClaimedTask {
        id: row.id(),
        created_at: row.time("created_at"),
        run_at: row.time("run_at"),
        expires_at: row.maybe_time("expires_at"),
        payload: row.maybe_json("payload").unwrap_or_default(),
        checkpoint: row.maybe_json("checkpoint"),
        key: row.maybe_text("task_key"),
        attempts: row.count("attempts"),
        max_attempts: row.maybe_count("max_attempts"),
        recoveries: row.count("recoveries"),
        partition: records::partition(row),
        serial_key: row.maybe_text("serial_key"),
        metadata: records::metadata(row),
        origin: records::origin(row),
        workflow: row.collection("workflow"),
    }
}

/// Reads the payloads and checkpoints that were too large to come with their rows.
async fn fetch_large(
    tx: &mut Session<'_>,
    found: &mut [Found],
    ids: Vec<TaskId>,
) -> Result<(), Error> {
    if ids.is_empty() {
        return Ok(());
    }
    let contents =
        sql!("SELECT id, payload, checkpoint FROM taskwheel_tasks").then(records::with_ids(ids));
    let mut rows: HashMap<_, _> = tx
        .fetch(contents)
        .await?
        .into_iter()
        .map(|row| (row.id(), row))
        .collect();
    for task in found.iter_mut().flat_map(|found| &mut found.tasks) {
        if let Some(row) = rows.remove(&task.id) {
            (task.payload, task.checkpoint) = (
                row.maybe_json("payload").unwrap_or_default(),
                row.maybe_json("checkpoint"),
            );
        }
    }
    Ok(())
}
