//! The table of partitions, which is each kind's queue of them. Only the store's own short
//! transactions lock its rows.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use super::limits;
use crate::{
    Error,
    store::{
        rules::PartitionState,
        sql::{
            connection::Session,
            text::{Arg, Row, sql},
        },
    },
    time::micros,
};

/// The row by which the tasks with no partition take their turns. It is never deleted.
pub(super) const NO_PARTITION: &str = "";

const KEY: &str = "kind, partition_key";
const STATE: [&str; 8] = [
    "paused",
    "has_limits",
    "concurrency",
    "rate_count",
    "rate_period_micros",
    "paced_until",
    "next_turn",
    "is_held",
];
/// From 1,000 values on, MariaDB makes a list a join, which may lock other rows.
const NAMES_PER_STATEMENT: usize = 500;

/// The columns that [`read`] needs.
pub(crate) fn columns() -> String {
    format!("partition_key, {}", STATE.join(", "))
}

pub(crate) fn read(row: &Row) -> (String, PartitionState) {
    let partition = PartitionState {
        paused: row.flag("paused"),
        limits: row
            .flag("has_limits")
            .then(|| limits::concurrency_and_rate(row)),
        paced_until: row.maybe_time("paced_until"),
        next_turn: row.maybe_time("next_turn"),
        is_held: row.flag("is_held"),
    };
    (row.text("partition_key"), partition)
}

/// Makes claims of `kind` go by turns from now on.
pub(crate) async fn start_turns(tx: &mut Session<'_>, kind: &str) -> Result<(), Error> {
    let mark = sql!(
        "INSERT INTO taskwheel_kinds (kind, has_partitions) VALUES (?, TRUE)",
        kind
    );
    tx.execute(mark.then(tx.dialect.or_update("kind", &["has_partitions"])))
        .await?;
    add(tx, kind, &[NO_PARTITION]).await
}

/// Adds blank rows for those of `names` that have none, and locks them all, in order.
async fn add(tx: &mut Session<'_>, kind: &str, names: &[&str]) -> Result<(), Error> {
    let cells = names.iter().flat_map(|&name| [kind.into(), name.into()]);
    let insert =
        sql!("INSERT INTO taskwheel_partitions ({KEY})").then(tx.dialect.rows(2, cells.collect()));
    tx.execute(insert.then(tx.dialect.or_update(KEY, &["kind"])))
        .await
        .map(drop)
}

/// Locks the partitions `names` of `kind`, which must be in order, and applies `change` to each with
/// the store's time. Those that have no row get one if `adds` says so, and are otherwise left out.
pub(crate) async fn update(
    tx: &mut Session<'_>,
    kind: &str,
    names: &[&str],
    adds: bool,
    change: impl Fn(&str, &mut PartitionState, DateTime<Utc>),
) -> Result<(), Error> {
    let (columns, mut changed) = (columns(), BTreeMap::new());
    for names in names.chunks(NAMES_PER_STATEMENT) {
        if adds {
            add(tx, kind, names).await?;
        }
        let lock = sql!(
            "SELECT {columns}, {Now} AS now FROM taskwheel_partitions {ByPartition}
             WHERE kind = ? AND partition_key IN ? ORDER BY partition_key {Lock}",
            kind,
            Arg::list(names.iter().copied()),
        );
        for row in tx.fetch(lock).await? {
            let (name, before) = read(&row);
            let mut partition = before;
            change(&name, &mut partition, row.time("now"));
            changed
                .extend((partition != before || partition.is_blank()).then_some((name, partition)));
        }
    }
    save(tx, kind, changed).await
}

/// Writes back locked partitions, and deletes the blank ones.
pub(super) async fn save(
    tx: &mut Session<'_>,
    kind: &str,
    partitions: BTreeMap<String, PartitionState>,
) -> Result<(), Error> {
    let (blank, kept): (Vec<_>, Vec<_>) = partitions
        .iter()
        .partition(|(name, it)| it.is_blank() && *name != NO_PARTITION);
    for partitions in kept.chunks(NAMES_PER_STATEMENT) {
        let cells = partitions.iter().flat_map(|&(name, it)| -> [Arg; 10] {
            let limits = it.limits.unwrap_or_default();
            [
                kind.into(),
                name.into(),
                it.paused.into(),
                it.limits.is_some().into(),
                limits.concurrency.into(),
                limits.rate.map(|rate| rate.count()).into(),
                limits.rate.map(|rate| micros(rate.period())).into(),
                it.paced_until.into(),
                it.next_turn.into(),
                it.is_held.into(),
            ]
        });
        let columns = columns();
        let insert = sql!("INSERT INTO taskwheel_partitions (kind, {columns})")
            .then(tx.dialect.rows(10, cells.collect()))
            .then(tx.dialect.or_update(KEY, &STATE));
        tx.execute(insert).await?;
    }
    for partitions in blank.chunks(NAMES_PER_STATEMENT) {
        let names = Arg::list(partitions.iter().map(|&(name, _)| name));
        tx.execute(sql!(
            "{DeletePartitionsWhere} kind = ? AND partition_key IN ?",
            kind,
            names
        ))
        .await?;
    }
    Ok(())
}

/// Does [`PartitionState::reconsider`] for every partition of `kind`.
pub(crate) async fn reconsider_all(tx: &mut Session<'_>, kind: &str) -> Result<(), Error> {
    let update = sql!(
        "UPDATE taskwheel_partitions {ByHeld} SET next_turn = {Now}, is_held = FALSE WHERE kind = ? AND is_held > FALSE",
        kind
    );
    tx.execute(update).await.map(drop)
}
