//! Locking due tasks and marking them as processing, within a request's limits.

use std::collections::HashMap;

use chrono::DateTime;
use parking_lot::Mutex;

use super::{
    probe::{Probe, recoveries_below},
    queueing::{self, Arrivals, RUNNING},
    records,
    refused::NOT_SET_ASIDE,
};
use crate::{
    Error, TaskId,
    store::{
        Budget, ClaimRequest, ClaimedTask,
        sql::{
            connection::Session,
            text::{Arg, Lookup, LookupField, Sql, sql},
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

    /// How many tasks a claim may make ready beyond those that it takes. That is none after a
    /// refusal, so that a smaller request comes nearer to the task at fault.
    pub(super) fn ahead(&self, usual: usize) -> usize {
        if self.probe.has_met_refusal { 0 } else { usual }
    }

    /// The condition that passes over the tasks that are set aside, if there are any.
    pub(super) fn unless_set_aside(&self) -> Sql<'static> {
        match self.probe.has_set_aside {
            true => sql!("AND {NOT_SET_ASIDE}"),
            false => Sql::default(),
        }
    }

    /// Runs `update`, which makes the tasks `ids` of the kind at `place` ready for a claim.
    pub(super) async fn prepare(
        &self,
        tx: &mut Session<'_>,
        place: usize,
        ids: &[TaskId],
        update: Sql<'_>,
    ) -> Result<(), Error> {
        let blame = |_: &Error| *self.marked.lock() = ids.iter().map(|&id| (place, id)).collect();
        tx.execute(update).await.map(drop).inspect_err(blame)
    }

    /// Queues the tasks with a partition that plain SQL has put among the first ready ones.
    async fn queue_newcomers(
        &mut self,
        tx: &mut Session<'_>,
        lookup: Lookup<'_>,
        place: usize,
    ) -> Result<(), Error> {
        const PAGE: usize = 5000;
        let first = sql!("SELECT id, partition_key").then(self.ready(lookup.name, lookup.number));
        let page = sql!(
            "ORDER BY run_at, id LIMIT ? {LockOrSkip}",
            self.ahead(PAGE).max(lookup.limit)
        );
        let lock = first.then(self.unless_set_aside()).then(page);
        self.queue(tx, lookup.name, place, lock).await
    }

    /// Does the same for one rank whose tasks with no partition a limit holds back. Those are not
    /// locked, since every claim comes by them.
    pub(super) async fn queue_behind_held(
        &mut self,
        tx: &mut Session<'_>,
        (kind, rank): (&str, i64),
        place: usize,
    ) -> Result<(), Error> {
        const PAGE: usize = 900;
        let find = sql!("SELECT id FROM (SELECT id, partition_key")
            .then(self.ready(kind, rank))
            .then(self.unless_set_aside())
            .then(sql!(
                "ORDER BY run_at, id LIMIT {PAGE}) page WHERE partition_key <> '' LIMIT ?",
                self.ahead(PAGE).max(1)
            ));
        let rows = tx.fetch(find).await?;
        if rows.is_empty() {
            return Ok(());
        }
        let lock = sql!("SELECT id, partition_key FROM taskwheel_tasks")
            .then(records::with_ids(rows.iter().map(|row| row.id())))
            .then(sql!(
                "AND {IsPending} AND run_at <= ? {LockOrSkip}",
                self.probe.now
            ));
        self.queue(tx, kind, place, lock).await
    }

    /// Of the tasks that `lock` selects, queues those with a partition.
    async fn queue(
        &mut self,
        tx: &mut Session<'_>,
        kind: &str,
        place: usize,
        lock: Sql<'_>,
    ) -> Result<(), Error> {
        let (mut ids, mut arrivals) = (Vec::new(), Arrivals::default());
        for row in tx.fetch(lock).await? {
            if let Some(partition) = records::partition(&row) {
                arrivals.add(kind, Some(&partition), Some(DateTime::UNIX_EPOCH));
                ids.push(row.id());
            }
        }
        self.has_queued = true;
        if !ids.is_empty() {
            self.prepare(tx, place, &ids, queueing::move_to_queue(&ids))
                .await?;
        }
        arrivals.leave(tx).await
    }

    /// `FROM … WHERE` for the due tasks of one kind and rank that are in no partition's queue.
    fn ready<'s>(&self, kind: impl Into<Arg<'s>>, rank: impl Into<Arg<'s>>) -> Sql<'s> {
        sql!(
            "FROM taskwheel_tasks {ByReady}
             WHERE status = 'pending' AND blocked = 0 AND kind = ? AND {Rank} = ? AND run_at <= ?",
            kind,
            rank,
            self.probe.now,
        )
    }

    /// Takes tasks with no partition. A lookup names a kind and a rank, and `places` has the place of
    /// each one's kind in the request.
    pub(super) async fn take_ready(
        &mut self,
        tx: &mut Session<'_>,
        lookups: &[Lookup<'_>],
        places: &[usize],
    ) -> Result<Vec<Found>, Error> {
        let from = self.ready(LookupField::Name, LookupField::Number);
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
            rows[row.size("lookup")].push((rank, records::claimed_task(&row), row.size("bytes")));
        }

        let (mut all, mut ids, mut large, mut newcomers) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for ((mut rows, lookup), &place) in rows.into_iter().zip(lookups).zip(places) {
            let (count, mut found) = (rows.len(), Found::default());
            found.passed_over = self.probe.has_set_aside;
            rows.sort_by_key(|(rank, task, _)| (*rank, task.run_at, task.id));
            for (_, task, bytes) in rows {
                if source == Source::Ready && task.partition.is_some() {
                    newcomers.push((*lookup, place));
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
        newcomers.dedup_by_key(|(lookup, place)| (lookup.number, *place));
        for (lookup, place) in newcomers {
            Box::pin(self.queue_newcomers(tx, lookup, place)).await?;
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
        let columns = sql!(
            "SELECT ? AS lookup, id, {time}, partition_key, expires_at, {Bytes} AS bytes,
             CASE WHEN {Bytes} <= ? THEN payload END AS payload,
             CASE WHEN {Bytes} <= ? THEN checkpoint END AS checkpoint,
             created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow,
             parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited",
            LookupField::Index,
            share,
            share,
        );
        columns.then(from).then(self.unless_set_aside()).then(sql!(
            "AND recoveries < ? AND (expires_at IS NULL OR expires_at > {Now})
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
