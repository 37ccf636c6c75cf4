//! Schedule cursors and fires.

use std::collections::HashMap;

use super::{
    engine::Engine,
    insert::insert,
    records::{self, with_ids},
    row::Row,
    session::Session,
    statement::{Arg, Sql, sql},
};
use crate::{
    Error, TaskRecord,
    store::{Cursor, Cursors, Fire, Fired, Guard, fire::awaits_retry},
};

const COLUMNS: [&str; 6] = [
    "name",
    "version",
    "terms",
    "since",
    "fired_through",
    "skips",
];
/// The most names in a statement.
pub(super) const NAMES: usize = 1000;

impl Engine {
    pub(super) async fn cursors(&self, names: &[String]) -> Result<Cursors, Error> {
        self.retry(|| async {
            let mut session = self.reader().await?;
            let mut cursors = Vec::new();
            for names in names.chunks(NAMES) {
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

    pub(super) async fn fire(&self, fires: &[Fire]) -> Result<Vec<Fired>, Error> {
        let mut answers = Vec::with_capacity(fires.len());
        for fires in fires.chunks(NAMES) {
            answers.extend(self.retry(|| self.fire_some(fires)).await?);
        }
        Ok(answers)
    }

    async fn fire_some(&self, fires: &[Fire]) -> Result<Vec<Fired>, Error> {
        let mut tx = self.transaction().await?;
        let names: Vec<_> = fires.iter().map(|fire| fire.schedule.as_str()).collect();
        lock_cursors(&mut tx, names.clone()).await?;
        let rows = tx.fetch(select(Arg::list(names))).await?;
        let mut stored: HashMap<_, _> = rows
            .iter()
            .map(|row| (row.text(0), cursor(&**row)))
            .collect();
        let mut unfinished = unfinished(&mut tx, fires).await?;
        let now = tx.now().await?;

        let (mut answers, mut moved, mut displaced, mut tasks) = (vec![], vec![], vec![], vec![]);
        for fire in fires {
            let name = fire.schedule.as_str();
            let Some(mut earlier) = unfinished.remove(name).unwrap_or(Some(Vec::new())) else {
                answers.push(Some(Fired::Waiting));
                continue;
            };
            let before = stored.remove(name).unwrap_or_else(|| Cursor::new(name));
            let mut cursor = before.clone();
            let states = earlier.iter().map(|task| (task.status, task.attempts));
            let refusal = fire.apply(&mut cursor, states, now).err();
            moved.extend((cursor != before).then_some(cursor));
            if refusal.is_none() {
                // `Guard::Wait` changes none of them, and so has locked none.
                earlier.retain(|_| fire.guard != Guard::Wait);
                earlier.iter_mut().for_each(|task| fire.displace(task, now));
                displaced.extend(earlier);
                tasks.extend(fire.task.clone());
            }
            answers.push(refusal);
        }
        write_cursors(&mut tx, moved, &COLUMNS[1..]).await?;
        records::save(&mut tx, &displaced).await?;
        let mut added = insert(&mut tx, &tasks).await?.into_iter();
        tx.commit().await?;
        let mut enqueued = || {
            added
                .next()
                .map_or(Fired::Moved, |task| Fired::Enqueued(task.id()))
        };
        Ok(answers
            .into_iter()
            .map(|refusal| refusal.unwrap_or_else(&mut enqueued))
            .collect())
    }
}

/// Locks the cursors of `names`, creating those that are missing.
pub(super) async fn lock_cursors(tx: &mut Session<'_>, mut names: Vec<&str>) -> Result<(), Error> {
    // One order everywhere, so that two schedulers cannot deadlock.
    names.sort_unstable();
    names.dedup();
    write_cursors(tx, names.into_iter().map(Cursor::new).collect(), &["name"]).await
}

async fn write_cursors(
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

/// Each guarded schedule's unfinished tasks, locked if its fire would change them; `None` if
/// another transaction has one of those locked.
async fn unfinished(
    tx: &mut Session<'_>,
    fires: &[Fire],
) -> Result<HashMap<String, Option<Vec<TaskRecord>>>, Error> {
    let mut by_schedule = HashMap::<_, Vec<_>>::new();
    let guarded: Vec<_> = fires.iter().filter(|fire| fire.is_guarded()).collect();
    if !guarded.is_empty() {
        let names = Arg::list(guarded.iter().map(|fire| &fire.schedule));
        for task in records::load(
            tx,
            sql!("{by_live} WHERE {live_schedule} IN ? AND {is_live}", names),
        )
        .await?
        {
            let schedule = task.origin.as_ref().map(|origin| origin.schedule.clone());
            by_schedule
                .entry(schedule.unwrap_or_default())
                .or_default()
                .push(task);
        }
    }
    let mut unfinished = HashMap::new();
    for fire in guarded {
        let Some((name, mut tasks)) = by_schedule.remove_entry(&fire.schedule) else {
            continue;
        };
        let seen = tasks.len();
        let mut states = tasks.iter().map(|task| (task.status, task.attempts));
        if fire.guard == Guard::Replace || (fire.guard != Guard::Wait && states.all(awaits_retry)) {
            // A scheduler tries again soon, and has other fires to make. Run-now can only wait.
            let lock = if fire.cursor.is_some() {
                "{lock_or_skip}"
            } else {
                "{lock}"
            };
            tasks = records::load(tx, with_ids(tasks.iter().map(|task| task.id), lock)).await?;
        }
        let is_whole = tasks.len() == seen || fire.cursor.is_none();
        tasks.retain(|task| !task.status.is_finished());
        unfinished.insert(name, is_whole.then_some(tasks));
    }
    Ok(unfinished)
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
