//! The table from a kind and a policy's key to their tasks.
//!
//! Each such task has one row, which is deleted with it. That of a key's latest task has 0 in
//! `former_id`, and is the lock on which the key's enqueues take turns. When a later task takes
//! the key, the former one gets a row under its own id, so that a search still finds it.
//!
//! An enqueue locks the key and then the task. Whatever holds a task first never waits for its row.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use chrono::{DateTime, Utc};

use crate::{
    Error, TaskId,
    store::sql::{
        connection::Session,
        text::{Arg, Row, Sql, sql},
    },
};

const PRIMARY_KEY: &str = "task_key, kind, former_id";
/// From 1,000 values on, MariaDB makes a list a join, which may lock other rows.
const KEYS_PER_READ: usize = 500;

/// A policy's key and its kind.
pub(super) type Name = (String, String);

/// What the row of a key's latest task says.
#[derive(Clone, Copy, Default)]
pub(super) struct Holders {
    pub(super) latest: Option<TaskId>,
    /// The last task before it that started.
    pub(super) previous: Option<TaskId>,
}

/// Locks the keys, in an order that cannot deadlock, and answers with the store's time too. A key
/// that had no row gets an empty one, which the caller must [`save`] or [`delete_empty`].
pub(super) async fn lock(
    tx: &mut Session<'_>,
    names: BTreeSet<Name>,
) -> Result<(BTreeMap<Name, Holders>, DateTime<Utc>), Error> {
    let (dialect, mut rows) = (tx.dialect, Vec::new());
    let columns = || sql!("task_key, kind, task_id, previous_id, {Now} AS now");
    let names = Vec::from_iter(&names);
    for names in tx.chunks(&names, dialect.sql().max_rows, |(key, kind)| {
        key.len() + kind.len()
    }) {
        let cells = names
            .iter()
            .flat_map(|(key, kind)| [key.into(), kind.into(), 0_i64.into()]);
        let insert = sql!("INSERT INTO taskwheel_keys ({PRIMARY_KEY})")
            .then(dialect.rows(3, cells.collect()))
            .then(dialect.or_update(PRIMARY_KEY, &["former_id"]));
        if dialect.sql().has_returning {
            let insert = insert.then(sql!("RETURNING")).then(columns());
            rows.extend(tx.fetch(insert).await?);
            continue;
        }
        tx.execute(insert).await?;
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        for (key, kind) in names {
            by_kind.entry(kind).or_default().push(key);
        }
        for (kind, keys) in by_kind {
            for keys in keys.chunks(KEYS_PER_READ) {
                let from = sql!(
                    "FROM taskwheel_keys {ByPolicyKey} WHERE task_key IN ? AND kind = ? AND former_id = 0 {Lock}",
                    Arg::list(keys.iter().copied()),
                    kind,
                );
                rows.extend(tx.fetch(sql!("SELECT").then(columns()).then(from)).await?);
            }
        }
    }
    let read = |row: &Row| {
        let holders = Holders {
            latest: row.maybe_int("task_id").map(TaskId::new),
            previous: row.maybe_int("previous_id").map(TaskId::new),
        };
        ((row.text("task_key"), row.text("kind")), holders)
    };
    let now = rows.last().map(|row| row.time("now")).unwrap_or_default();
    Ok((rows.iter().map(read).collect(), now))
}

/// Gives locked keys their new holders. Each comes with the task that was its latest until now.
pub(super) async fn save(
    tx: &mut Session<'_>,
    keys: Vec<(&Name, Holders, Option<TaskId>)>,
) -> Result<(), Error> {
    let mut cells = Vec::<[Arg; 5]>::new();
    for ((key, kind), holders, former) in keys {
        let row = |former_id: i64, task: Option<TaskId>, previous: Option<TaskId>| {
            [
                key.into(),
                kind.into(),
                former_id.into(),
                task.into(),
                previous.into(),
            ]
        };
        cells.push(row(0, holders.latest, holders.previous));
        cells.extend(former.map(|id| row(id.get(), former, None)));
    }
    let bytes = |row: &[Arg; 5]| row.iter().filter_map(Arg::text).map(str::len).sum();
    for rows in tx.chunks(&cells, tx.dialect.sql().max_rows, bytes) {
        let insert = sql!("INSERT INTO taskwheel_keys ({PRIMARY_KEY}, task_id, previous_id)")
            .then(tx.dialect.rows(5, rows.concat()))
            .then(
                tx.dialect
                    .or_update(PRIMARY_KEY, &["task_id", "previous_id"]),
            );
        tx.execute(insert).await?;
    }
    Ok(())
}

pub(super) async fn delete_empty(tx: &mut Session<'_>, (key, kind): &Name) -> Result<(), Error> {
    let delete = sql!(
        "DELETE FROM taskwheel_keys WHERE task_key = ? AND kind = ? AND former_id = 0",
        key,
        kind
    );
    tx.execute(delete).await.map(drop)
}

/// How some locked tasks stand to their keys.
#[derive(Default)]
pub(crate) struct Standing {
    /// Those that are their key's latest, and stay so until the transaction ends.
    pub(crate) latest: HashSet<TaskId>,
    /// Those whose row an enqueue has locked. They must be left alone.
    pub(crate) busy: HashSet<TaskId>,
}

/// Locks the rows of these tasks, without waiting for any.
pub(crate) async fn lock_rows_of(
    tx: &mut Session<'_>,
    ids: Vec<TaskId>,
) -> Result<Standing, Error> {
    let mut standing = Standing::default();
    if ids.is_empty() {
        return Ok(standing);
    }
    // Reading `previous_id` keeps MySQL from scanning the whole index.
    let rows = sql!(
        "SELECT task_id AS id, former_id, previous_id FROM taskwheel_keys {ByKeyTask} WHERE task_id IN ?",
        Arg::list(ids),
    );
    let all = tx.fetch(rows.clone()).await?;
    standing.busy.extend(all.iter().map(|row| row.id()));
    for row in tx.fetch(rows.then(sql!("{LockOrSkip}"))).await? {
        standing.busy.remove(&row.id());
        standing
            .latest
            .extend((row.int("former_id") == 0).then(|| row.id()));
    }
    Ok(standing)
}

/// Deletes rows that [`lock_rows_of`] has locked, before their tasks are deleted. If a key's latest
/// task goes without having started, the key returns to the last one that did.
pub(super) async fn delete_rows_of(tx: &mut Session<'_>, ids: Vec<TaskId>) -> Result<(), Error> {
    if ids.is_empty() {
        return Ok(());
    }
    let previous = sql!(
        "SELECT previous_id AS id FROM taskwheel_keys {ByKeyTask} WHERE task_id IN ? AND previous_id IS NOT NULL
             AND (SELECT started_at FROM taskwheel_tasks WHERE id = task_id) IS NULL",
        Arg::list(ids.iter().copied()),
    );
    let previous = tx.fetch(previous).await?;
    tx.execute(sql!("{DeleteKeysWhere} task_id IN ?", Arg::list(ids)))
        .await?;
    if !previous.is_empty() {
        let give_back = sql!(
            "UPDATE taskwheel_keys {ByKeyTask} SET former_id = 0 WHERE task_id IN ?",
            Arg::list(previous.iter().map(|row| row.id())),
        );
        tx.execute(give_back).await?;
    }
    Ok(())
}

/// `FROM … WHERE` for the rows of a key, whose `task_id`s are all its tasks.
pub(crate) fn from_rows<'a>(key: &'a str, kind: Option<&'a str>) -> Sql<'a> {
    let of_kind = kind.map(|kind| sql!("AND kind = ?", kind));
    sql!("FROM taskwheel_keys WHERE task_key = ?", key).then(of_kind.unwrap_or_default())
}
