//! Reading, locking, writing and removing the schedules' cursors.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};

use crate::{
    Error,
    store::{
        Cursor, Cursors, TimingEdit,
        sql::{
            connection::Session,
            engine::Engine,
            tasks::newest::newest_tasks,
            text::{Arg, MAX_NAMES, Row, Sql, sql},
        },
    },
};

const COLUMNS: [&str; 11] = [
    "name",
    "version",
    "terms",
    "since",
    "fired_through",
    "skips",
    "earlier_terms",
    "refusal",
    "edit_timing",
    "edit_at",
    "edit_not_before",
];

pub(crate) async fn cursors(engine: &Engine, names: &[String]) -> Result<Cursors, Error> {
    engine
        .retry(|| async {
            let mut session = engine.checked().await?.reader().await?;
            let mut cursors = Vec::new();
            for names in names.chunks(MAX_NAMES) {
                cursors.extend(
                    session
                        .fetch(select_named(Arg::list(names)))
                        .await?
                        .iter()
                        .map(cursor),
                );
            }
            add_newest_tasks(&mut session, &mut cursors).await?;
            Ok(Cursors::new(session.now().await?, cursors))
        })
        .await
}

pub(crate) async fn prune_cursors(
    engine: &Engine,
    time: DateTime<Utc>,
    keep: &[String],
) -> Result<(), Error> {
    let deleted = select().then(sql!(
        "WHERE (terms = ? OR edit_timing = ?) AND name NOT IN (SELECT name FROM taskwheel_schedules)",
        Cursor::DELETED,
        Cursor::DELETED,
    ));
    let keep: HashSet<_> = keep.iter().collect();
    let is_unused =
        |cursor: &Cursor| cursor.was_deleted_before(time) && !keep.contains(&cursor.name);
    let rows = engine.read(deleted).await?;
    let unused = Vec::from_iter(rows.iter().map(cursor).filter(is_unused));
    for unused in unused.chunks(MAX_NAMES) {
        let attempt = || async {
            let mut tx = engine.begin().await?;
            // A schedule may have come back since the first read.
            let mut locked = lock(&mut tx, unused.iter().map(|it| &*it.name).collect()).await?;
            locked.retain(|_, cursor| is_unused(cursor) || cursor.is_blank());
            if !locked.is_empty() {
                let names = Arg::list(locked.keys());
                tx.execute(sql!("DELETE FROM taskwheel_cursors WHERE name IN ?", names))
                    .await?;
            }
            engine.commit(tx).await
        };
        engine.retry(attempt).await?;
    }
    Ok(())
}

/// Locks and reads the cursors of `names`, creating those that are missing.
pub(super) async fn lock(
    tx: &mut Session<'_>,
    mut names: Vec<&str>,
) -> Result<HashMap<String, Cursor>, Error> {
    // Every scheduler locks in the same order, so that two cannot deadlock.
    names.sort_unstable();
    names.dedup();
    write(
        tx,
        names.iter().copied().map(Cursor::new).collect(),
        &["name"],
    )
    .await?;
    let rows = tx.fetch(select_named(Arg::list(names))).await?;
    let mut cursors = Vec::from_iter(rows.iter().map(cursor));
    add_newest_tasks(tx, &mut cursors).await?;
    let by_name = cursors.into_iter().map(|it| (it.name.clone(), it));
    Ok(by_name.collect())
}

/// Locks the cursor `name`, applies `change` to it, and writes it back.
pub(super) async fn update(
    tx: &mut Session<'_>,
    name: &str,
    change: impl FnOnce(&mut Cursor),
) -> Result<(), Error> {
    let locked = lock(tx, vec![name]).await?.remove(name);
    let mut cursor = locked.unwrap_or_else(|| Cursor::new(name));
    change(&mut cursor);
    save(tx, vec![cursor]).await
}

/// Writes back cursors that [`lock`] gave.
pub(super) async fn save(tx: &mut Session<'_>, cursors: Vec<Cursor>) -> Result<(), Error> {
    write(tx, cursors, &COLUMNS[1..]).await
}

async fn write(
    tx: &mut Session<'_>,
    cursors: Vec<Cursor>,
    overwrite: &[&str],
) -> Result<(), Error> {
    let (dialect, columns) = (tx.dialect, COLUMNS.join(", "));
    let rows = Vec::from_iter(cursors.iter().map(cells));
    let bytes = |row: &[Arg<'_>; _]| row.iter().filter_map(Arg::text).map(str::len).sum();
    for rows in tx.chunks(&rows, MAX_NAMES, bytes) {
        let insert = sql!("INSERT INTO taskwheel_cursors ({columns})");
        let insert = insert.then(dialect.rows(COLUMNS.len(), rows.concat()));
        tx.execute(insert.then(dialect.or_update("name", overwrite)))
            .await?;
    }
    Ok(())
}

/// Fills in the newest task of each cursor that needs it. Without a fixed delay it sends nothing.
async fn add_newest_tasks(session: &mut Session<'_>, cursors: &mut [Cursor]) -> Result<(), Error> {
    let mut needy = Vec::from_iter(cursors.iter_mut().filter(|it| it.needs_newest_task()));
    let names = Vec::from_iter(needy.iter().map(|cursor| cursor.name.clone()));
    let mut newest = newest_tasks(session, &names).await?;
    for cursor in &mut needy {
        cursor.newest_task = newest.remove(&cursor.name);
    }
    Ok(())
}

fn cells(cursor: &Cursor) -> [Arg<'_>; COLUMNS.len()] {
    let edit = cursor.edit.as_ref();
    [
        cursor.name.as_str().into(),
        cursor.version.into(),
        cursor.terms.as_str().into(),
        cursor.since.into(),
        cursor.fired_through.into(),
        cursor.skips.into(),
        cursor.earlier_terms.as_ref().into(),
        cursor.refusal.as_ref().into(),
        edit.map(|edit| &edit.timing).into(),
        edit.map(|edit| edit.at).into(),
        edit.map(|edit| edit.not_before).into(),
    ]
}

fn select() -> Sql<'static> {
    let columns = COLUMNS.join(", ");
    sql!("SELECT {columns} FROM taskwheel_cursors")
}

fn select_named(names: Arg<'_>) -> Sql<'_> {
    select().then(sql!("WHERE name IN ?", names))
}

fn cursor(row: &Row) -> Cursor {
    Cursor {
        name: row.text("name"),
        version: row.size("version") as u64,
        terms: row.text("terms"),
        since: row.time("since"),
        fired_through: row.maybe_time("fired_through"),
        skips: row.size("skips") as u64,
        earlier_terms: row.maybe_text("earlier_terms"),
        refusal: row.maybe_text("refusal"),
        newest_task: None,
        edit: row.maybe_text("edit_timing").map(|timing| TimingEdit {
            timing,
            at: row.time("edit_at"),
            not_before: row.time("edit_not_before"),
        }),
    }
}
