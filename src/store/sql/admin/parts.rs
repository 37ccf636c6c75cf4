//! The parts of the task table that an index reaches without passing other rows.

use std::ops::RangeInclusive;

use chrono::{DateTime, Utc};

use crate::{
    Error, Status,
    store::sql::{
        connection::Session,
        tasks::queueing::{DUE, WAITING},
        text::{Arg, Fragment, Sql, sql},
    },
    time::LATEST,
};

/// The tasks that meet `condition`, which are a few stretches of `index`.
#[derive(Clone)]
pub(super) struct Part<'a> {
    index: Fragment,
    pub(super) condition: Sql<'a>,
}

impl<'a> Part<'a> {
    pub(super) fn new(index: Fragment, condition: Sql<'a>) -> Self {
        Self { index, condition }
    }

    pub(super) fn ready() -> Self {
        Self::new(
            Fragment::ByReady,
            sql!("status = 'pending' AND blocked = 0"),
        )
    }

    pub(super) fn blocked() -> Self {
        Self::new(
            Fragment::ByBlocked,
            sql!("status = 'pending' AND blocked > 0"),
        )
    }

    /// The pending tasks with a partition, which the two parts above hold as if none were due.
    pub(super) fn queued() -> Self {
        let condition = sql!("{InQueue} AND queue_state IN ({DUE}, {WAITING}) AND {IsPending}");
        Self::new(Fragment::ByQueue, condition)
    }

    /// The pending tasks that are in no partition's queue. Those of plain SQL are among them until a
    /// claim reaches them, even if they have a partition.
    pub(super) fn unqueued() -> [Self; 2] {
        [Self::ready(), Self::blocked()].map(|part| part.and(Some(sql!("run_at < ?", LATEST))))
    }

    pub(super) fn running() -> Self {
        Self::new(Fragment::ByRunning, sql!("status = 'processing'"))
    }

    /// The tasks that ended at or after `since`. Neither list may be empty.
    pub(super) fn finished(kinds: Vec<String>, statuses: &[Status], since: DateTime<Utc>) -> Self {
        let condition = sql!(
            "kind IN ? AND {FinalStatus} IN ? AND {Keyed} IN (0, 1) AND finished_at >= ?",
            Arg::list(kinds),
            Arg::list(statuses.iter().map(|status| status.as_str())),
            since,
        );
        Self::new(Fragment::ByFinished, condition)
    }

    pub(super) fn of_kind(self, kind: Option<&'a str>) -> Self {
        self.and(kind.map(|kind| sql!("kind = ?", kind)))
    }

    /// Narrows it by a condition on the columns of its index.
    pub(super) fn and(mut self, condition: Option<Sql<'a>>) -> Self {
        if let Some(condition) = condition {
            self.condition = self.condition.then(sql!("AND")).then(condition);
        }
        self
    }

    /// `SELECT columns` from these tasks. It ends within its `WHERE`.
    pub(super) fn select(&self, columns: Sql<'a>) -> Sql<'a> {
        let index = self.index;
        let from = sql!("FROM taskwheel_tasks {index} WHERE");
        let select = sql!("SELECT").then(columns);
        select.then(from).then(self.condition.clone())
    }

    /// Whether it has over `most` tasks. It reads no more than that to find out.
    pub(super) async fn exceeds(
        &self,
        session: &mut Session<'_>,
        most: usize,
    ) -> Result<bool, Error> {
        let beyond = self.select(sql!("1")).then(sql!("LIMIT 1 OFFSET ?", most));
        Ok(!session.fetch(beyond).await?.is_empty())
    }
}

/// Lists `only`, or else every kind that has a finished task, and perhaps others.
pub(super) async fn finished_kinds(
    session: &mut Session<'_>,
    only: Option<&str>,
) -> Result<Vec<String>, Error> {
    let index = Part::new(Fragment::ByFinished, sql!("{InFinishedIndex}"));
    kinds(session, index, only).await
}

/// Lists `only`, or else every kind that has a task with a key, and perhaps others.
pub(super) async fn keyed_kinds(
    session: &mut Session<'_>,
    only: Option<&str>,
) -> Result<Vec<String>, Error> {
    kinds(
        session,
        Part::new(Fragment::ByKey, sql!("{InKeyIndex}")),
        only,
    )
    .await
}

/// Hops from each kind to the next, where `DISTINCT` would read the whole index.
async fn kinds(
    session: &mut Session<'_>,
    index: Part<'static>,
    only: Option<&str>,
) -> Result<Vec<String>, Error> {
    if let Some(kind) = only {
        return Ok(vec![kind.to_owned()]);
    }
    let mut kinds: Vec<String> = Vec::new();
    loop {
        let past_last = kinds.last().map(|last| sql!("AND kind > ?", last));
        let next = index.select(sql!("kind"));
        let next = next.then(past_last.unwrap_or_default());
        let found = session.fetch(next.then(sql!("ORDER BY kind LIMIT 1")));
        // A name that is not UTF-8 does not read back as itself, and would be found for ever.
        match found.await?.pop().map(|row| row.text("kind")) {
            Some(kind) if !kinds.contains(&kind) => kinds.push(kind),
            _ => return Ok(kinds),
        }
    }
}

/// Narrows `ids` to the lowest and the highest that are in use.
pub(super) async fn ids_in_use(
    session: &mut Session<'_>,
    ids: RangeInclusive<i64>,
) -> Result<Option<RangeInclusive<i64>>, Error> {
    let end = |order: &str, name: &str| {
        sql!(
            "(SELECT id FROM taskwheel_tasks {ById} WHERE id BETWEEN ? AND ? ORDER BY id {order} LIMIT 1) AS {name}",
            *ids.start(),
            *ids.end(),
        )
    };
    let ends = sql!("SELECT").then(end("ASC", "low")).then(sql!(","));
    let row = session.fetch_one(ends.then(end("DESC", "high"))).await?;
    let ends = row.maybe_int("low").zip(row.maybe_int("high"));
    Ok(ends.map(|(low, high)| low..=high))
}
