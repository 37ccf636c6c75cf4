//! Reading, locking and writing the schedules' cursors.

use std::collections::HashMap;

use super::{
    engine::Engine,
    row::Row,
    session::Session,
    statement::{Arg, MAX_NAMES, Sql, sql},
};
use crate::{
    Error,
    store::{Cursor, Cursors},
};

const COLUMNS: [&str; 6] = [
    "name",
    "version",
    "terms",
    "since",
    "fired_through",
    "skips",
];

impl Engine {
    pub(super) async fn cursors(&self, names: &[String]) -> Result<Cursors, Error> {
        self.retry(|| async {
            let mut session = self.reader().await?;
            let mut cursors = Vec::new();
            for names in names.chunks(MAX_NAMES) {
                cursors.extend(
                    session
                        .fetch(select(Arg::list(names)))
                        .await?
                        .iter()
                        .map(|row| cursor(&**row)),
                );
            }
            Ok(Cursors::new(session.now().await?, cursors))
        })
        .await
    }
}

/// Locks and reads the cursors of `names`, creating those that are missing.
pub(super) async fn lock(
    tx: &mut Session<'_>,
    mut names: Vec<&str>,
) -> Result<HashMap<String, Cursor>, Error> {
    // One order everywhere, so that two schedulers cannot deadlock.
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
        .map(|row| (row.text(0), cursor(&**row)))
        .collect())
}

/// Waits for the other transactions that have called this. They lock the cursor with the empty
/// name, which no schedule has: unlike MySQL's named locks, a row's lock ends with its transaction.
pub(super) async fn take_turn(tx: &mut Session<'_>) -> Result<(), Error> {
    write(tx, vec![Cursor::new("")], &["name"]).await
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
    let insert = sql!(format!(
        "INSERT INTO taskwheel_cursors ({})",
        COLUMNS.join(", ")
    ));
    let rows = tx.adapter().rows(COLUMNS.len(), cells.collect());
    tx.execute(
        insert
            .then(rows)
            .then(tx.adapter().or_update("name", overwrite)),
    )
    .await
    .map(drop)
}

fn select(names: Arg<'_>) -> Sql<'_> {
    sql!(
        format!(
            "SELECT {} FROM taskwheel_cursors WHERE name IN ?",
            COLUMNS.join(", ")
        ),
        names
    )
}

fn cursor(row: &(dyn Row + 'static)) -> Cursor {
    Cursor {
        name: row.text(0),
        version: row.size(1) as u64,
        terms: row.text(2),
        since: row.time(3),
        fired_through: row.maybe_time(4),
        skips: row.size(5) as u64,
    }
}
