//! Firing schedules: each moves its cursor and adds its task, in one transaction.

use std::collections::{HashMap, HashSet};

use futures::future::join_all;

use super::cursors;
use crate::{
    Error,
    store::{
        Cursor, Fire, Fired, Guard,
        backfill::BACKFILL_LINE,
        rules::{awaits_retry, displace},
        sql::{
            connection::Session,
            engine::Engine,
            tasks::{
                insert,
                records::{self, with_ids},
                write::{self, Locked},
            },
            text::{Arg, MAX_NAMES, and_also, sql},
        },
    },
    task::limits::{ERROR_BYTES, cut},
};

/// The most fires in a transaction.
const MAX_FIRES: usize = MAX_NAMES / 2;
/// Two transactions run at once, so that the database works on one while the other is on its way.
const CONCURRENT: usize = 2;

pub(crate) async fn fire(engine: &Engine, fires: &[Fire]) -> Result<Vec<Fired>, Error> {
    let mut answers = Vec::with_capacity(fires.len());
    for fires in fires.chunks(MAX_FIRES * CONCURRENT) {
        let transactions = fires.chunks(MAX_FIRES).map(|fires| {
            let attempt = |fires| fire_some(engine, fires);
            let refused = |fire, error| record_refusal(engine, fire, error);
            engine.connections.around_refusals(fires, attempt, refused)
        });
        for answered in join_all(transactions).await {
            answers.extend(answered?);
        }
    }
    Ok(answers)
}

/// Keeps the database's reason in the cursor, for the diagnosis. A new reason is also logged.
async fn record_refusal(engine: &Engine, fire: &Fire, error: Error) -> Result<Vec<Fired>, Error> {
    let Some(Cursor { name, refusal, .. }) = &fire.cursor else {
        return Err(error);
    };
    let reason = cut(error, ERROR_BYTES);
    if refusal.as_ref() != Some(&reason) {
        tracing::error!(
            schedule = name,
            error = reason,
            "fire refused, and will be tried again"
        );
        let attempt = || async {
            let mut tx = engine.begin().await?;
            cursors::update(&mut tx, name, |cursor| {
                cursor.refusal = Some(reason.clone())
            })
            .await?;
            engine.commit(tx).await
        };
        // The cursor's own row may be the one that is refused.
        match engine.retry(attempt).await {
            Err(error) if !engine.connections.is_refusal(&error) => return Err(error),
            _ => {}
        }
    }
    Ok(vec![Fired::Refused])
}

async fn fire_some(engine: &Engine, fires: &[Fire]) -> Result<Vec<Fired>, Error> {
    let mut tx = engine.begin().await?;
    let names = fires.iter().map(|fire| fire.schedule.as_str());
    let mut stored = cursors::lock(&mut tx, names.collect()).await?;
    let (mut unfinished, locked) = unfinished(&mut tx, fires).await?;
    let now = tx.now().await?;

    let (mut answers, mut moved, mut displaced, mut tasks) = (vec![], vec![], vec![], vec![]);
    for fire in fires {
        let name = fire.schedule.as_str();
        if locked.contains(name) {
            answers.push(Some(Fired::Waiting));
            continue;
        }
        let mut earlier = unfinished.remove(name).unwrap_or_default();
        let before = stored.remove(name).unwrap_or_else(|| Cursor::new(name));
        let mut cursor = before.clone();
        let states = earlier.iter().map(|task| (task.status, task.attempts));
        let without_task = fire.apply(&mut cursor, states, now).err();
        moved.extend((cursor != before).then_some(cursor));
        if without_task.is_none() {
            // `Guard::Wait` changes none of them, and so has locked none.
            earlier.retain(|_| fire.guard != Guard::Wait);
            earlier
                .iter_mut()
                .for_each(|task| displace(task, fire.guard, now));
            displaced.extend(earlier);
            tasks.extend(fire.task.clone());
        }
        answers.push(without_task);
    }
    cursors::save(&mut tx, moved).await?;
    write::save(&mut tx, displaced).await?;
    let mut added = insert(&mut tx, &tasks).await?.into_iter();
    engine.commit(tx).await?;
    let mut enqueued = || {
        added
            .next()
            .map_or(Fired::Moved, |task| Fired::Enqueued(task.id()))
    };
    Ok(answers
        .into_iter()
        .map(|answer| answer.unwrap_or_else(&mut enqueued))
        .collect())
}

/// Each guarded schedule's unfinished tasks, locked if its fire would change them; and the
/// schedules for which another transaction has one of those locked.
async fn unfinished<'f>(
    tx: &mut Session<'_>,
    fires: &'f [Fire],
) -> Result<(HashMap<String, Vec<Locked>>, HashSet<&'f str>), Error> {
    let guarded: Vec<_> = fires.iter().filter(|fire| fire.is_guarded()).collect();
    let (mut unfinished, mut locked) = (HashMap::new(), HashSet::new());
    if guarded.is_empty() {
        return Ok((unfinished, locked));
    }
    let names = Arg::list(guarded.iter().map(|fire| &fire.schedule));
    let live = sql!("{ByLive} WHERE {LiveSchedule} IN ? AND {IsLive}", names);
    let not_backfill = sql!("COALESCE(serial_key, '') NOT LIKE '{BACKFILL_LINE}%'");
    let tasks = records::load(tx, live.then(and_also(not_backfill))).await?;
    unfinished = by_schedule(tasks.into_iter().map(Locked::from));

    let displaces = |fire: &&Fire| {
        unfinished.get(&fire.schedule).is_some_and(|tasks| {
            let mut states = tasks.iter().map(|task| (task.status, task.attempts));
            fire.guard == Guard::Replace || (fire.guard != Guard::Wait && states.all(awaits_retry))
        })
    };
    // A scheduler tries again soon, and has other fires to make. Run-now can only wait.
    let displacing = guarded.into_iter().filter(displaces);
    let (by_cursor, run_now): (Vec<_>, _) = displacing.partition(|fire| fire.cursor.is_some());
    for (fires, lock) in [(by_cursor, sql!("{LockOrSkip}")), (run_now, sql!("{Lock}"))] {
        if fires.is_empty() {
            continue;
        }
        let seen = fires.iter().flat_map(|fire| &unfinished[&fire.schedule]);
        let lock = with_ids(seen.map(|task| task.id)).then(lock);
        let mut held = by_schedule(write::lock(tx, lock).await?);
        for Fire {
            schedule, cursor, ..
        } in fires
        {
            let mut tasks = held.remove(schedule).unwrap_or_default();
            if tasks.len() < unfinished[schedule].len() && cursor.is_some() {
                locked.insert(schedule.as_str());
            }
            tasks.retain(|task| !task.status.is_finished());
            unfinished.insert(schedule.clone(), tasks);
        }
    }
    Ok((unfinished, locked))
}

fn by_schedule(tasks: impl IntoIterator<Item = Locked>) -> HashMap<String, Vec<Locked>> {
    let mut by_schedule = HashMap::<_, Vec<_>>::new();
    for task in tasks {
        if let Some(origin) = &task.origin {
            by_schedule
                .entry(origin.schedule.clone())
                .or_default()
                .push(task);
        }
    }
    by_schedule
}
