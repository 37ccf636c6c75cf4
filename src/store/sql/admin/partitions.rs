//! Pausing, limiting and counting partitions.

use std::collections::HashMap;

use super::parts::Part;
use crate::{
    Error, PartitionSummary,
    store::{
        PartitionChange,
        rules::PartitionState,
        sql::{
            connection::Session,
            engine::Engine,
            tasks::{
                partition_rows,
                queueing::{DUE, RUNNING, WAITING},
            },
            text::{Arg, sql},
        },
    },
    time::between,
};

/// How many of a kind's ready tasks outside the queues, and how many blocked ones, are read to count
/// those that have a partition.
const UNQUEUED_READ: usize = 10_000;
/// How many of them show whether a kind with no queued task has any partition.
const UNQUEUED_SAMPLE: usize = 200;

pub(crate) async fn change(engine: &Engine, change: &PartitionChange) -> Result<(), Error> {
    let (mut tx, kind) = (engine.begin().await?, &change.kind);
    partition_rows::start_turns(&mut tx, kind).await?;
    let apply = |_: &str, partition: &mut PartitionState, now| {
        change.apply_to(partition);
        partition.arrive(now, now);
    };
    partition_rows::update(&mut tx, kind, &[&change.partition], true, apply).await?;
    tx.wake_kind(kind);
    engine.commit(tx).await
}

pub(crate) async fn read(
    session: &mut Session<'_>,
    kind: &str,
    only: Option<&str>,
    limit: usize,
) -> Result<Vec<PartitionSummary>, Error> {
    let (now, columns) = (session.now().await?, partition_rows::columns());
    let named = || {
        only.map(|name| sql!("AND partition_key = ?", name))
            .unwrap_or_default()
    };
    let due_at = || {
        sql!(
            "CASE WHEN {QueueBlocked} = 0 AND queue_run_at <= ? THEN queue_run_at END",
            now
        )
    };
    let counts = sql!("SELECT partition_key, COUNT(")
        .then(due_at())
        .then(sql!(") AS due, MIN("))
        .then(due_at());
    let counts = counts.then(sql!(
        ") AS oldest, COUNT(queue_run_at) AS pending, COUNT(CASE WHEN queue_state = {RUNNING} THEN 1 END) AS processing
         FROM taskwheel_tasks {ByQueue}
         WHERE {InQueue} AND queue_state IN ({DUE}, {WAITING}, {RUNNING}) AND kind = ?
           AND partition_key <> '' AND finished_at IS NULL",
        kind
    ));
    let busiest = sql!(
        "GROUP BY partition_key ORDER BY due DESC, processing DESC, pending DESC, partition_key LIMIT ?",
        limit
    );
    let mut found = HashMap::new();
    for row in session.fetch(counts.then(named()).then(busiest)).await? {
        let [due, pending, processing] =
            ["due", "pending", "processing"].map(|it| row.size(it) as u64);
        let summary = PartitionSummary {
            due,
            pending,
            processing,
            oldest_due_age: row.maybe_time("oldest").map(|time| between(time, now)),
            ..PartitionSummary::new(row.text("partition_key"))
        };
        found.insert(summary.partition.clone(), summary);
    }
    // If the list is full, a partition that is not on it may have tasks that were not counted.
    let is_full = found.len() >= limit;
    // Most kinds have no partitions, and each diagnosis asks about those that are late.
    let is_likely_plain = only.is_none() && found.is_empty();
    for part in Part::unqueued() {
        let count_first = |most: usize| {
            let due_at = sql!("CASE WHEN blocked = 0 AND run_at <= ? THEN run_at END", now);
            let page = part.clone().of_kind(Some(kind));
            sql!("SELECT partition_key, COUNT(due_at) AS due, MIN(due_at) AS oldest, COUNT(*) AS pending FROM (")
                .then(page.select(due_at.then(sql!("AS due_at, partition_key"))))
                .then(sql!("LIMIT {most}) page WHERE partition_key <> ''"))
                .then(named())
                .then(sql!("GROUP BY partition_key"))
        };
        if is_likely_plain
            && session
                .fetch(count_first(UNQUEUED_SAMPLE))
                .await?
                .is_empty()
        {
            continue;
        }
        for row in session.fetch(count_first(UNQUEUED_READ)).await? {
            let name = row.text("partition_key");
            if !is_full || found.contains_key(&name) {
                let summary = found
                    .entry(name)
                    .or_insert_with_key(|name| PartitionSummary::new(name));
                let age = row.maybe_time("oldest").map(|time| between(time, now));
                summary.due += row.size("due") as u64;
                summary.pending += row.size("pending") as u64;
                summary.oldest_due_age = summary.oldest_due_age.max(age);
            }
        }
    }
    let wanted = match is_full {
        true => sql!("AND partition_key IN ?", Arg::list(found.keys().cloned())),
        false => named().then(sql!("ORDER BY partition_key LIMIT ?", 2 * limit)),
    };
    let changed = sql!(
        "SELECT {columns} FROM taskwheel_partitions WHERE kind = ? AND (paused OR has_limits)",
        kind
    );
    for (name, partition) in session
        .fetch(changed.then(wanted))
        .await?
        .iter()
        .map(partition_rows::read)
    {
        let summary = found
            .entry(name)
            .or_insert_with_key(|name| PartitionSummary::new(name));
        (summary.paused, summary.limits) = (partition.paused, partition.limits);
    }
    Ok(found.into_values().collect())
}
