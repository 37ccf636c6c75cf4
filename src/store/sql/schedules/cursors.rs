//! Reading, locking and writing the schedules' cursors.

use std::collections::HashMap;

use crate::{
    Error,
    store::{
        Cursor, Cursors,
        sql::{
            connection::Session,
            engine::Engine,
            text::{Arg, MAX_NAMES, Row, Sql, sql},
        },
    },
};

const COLUMNS: [&str; 6] = [
    "name",
    "version",
    "terms",
    "since",
    "fired_through",
    "skips",
];

pub(crate) async fn cursors(engine: &Engine, names: &[String]) -> Result<Cursors, Error> {
    engine
        .retry(|| async {
            let mut session = engine.checked().await?.reader().await?;
            let mut cursors = Vec::new();
            for names in names.chunks(MAX_NAMES) {
                cursors.extend(
                    session
                        .fetch(select(Arg::list(names)))
                        .await?
                        .iter()
                        .map(cursor),
                );
            }
            Ok(Cursors::new(session.now().await?, cursors))
        })
        .await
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
    let rows = tx.fetch(select(Arg::list(names))).await?;
    Ok(rows
        .iter()
        .map(|row| (row.text("name"), cursor(row)))
        .collect())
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
    if cursors.is_empty() {
        return Ok(());
    }
    let cells = cursors.into_iter().flat_map(|cursor| {
        let Cursor {
            name,
            version,
            terms,
            since,
            fired_through,
            skips,
        } = cursor;
        [
            name.into(),
            version.into(),
            terms.into(),
            since.into(),
            fired_through.into(),
            skips.into(),
        ]
    });
    let columns = COLUMNS.join(", ");
    let insert = sql!("INSERT INTO taskwheel_cursors ({columns})");
    let rows = tx.dialect.rows(COLUMNS.len(), cells.collect());
    tx.execute(
        insert
            .then(rows)
            .then(tx.dialect.or_update("name", overwrite)),
    )
    .await
    .map(drop)
}

fn select(names: Arg<'_>) -> Sql<'_> {
    let columns = COLUMNS.join(", ");
    sql!(
        "SELECT {columns} FROM taskwheel_cursors WHERE name IN ?",
        names
    )
}

fn cursor(row: &Row) -> Cursor {
    Cursor {
        name: row.text("name"),
        version: row.size("version") as u64,
        terms: row.text("terms"),
        since: row.time("since"),
        fired_through: row.maybe_time("fired_through"),
        skips: row.size("skips") as u64,
    }
}
