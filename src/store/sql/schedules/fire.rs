//! Firing schedules: each moves its cursor and adds its task, in one transaction.

use std::collections::{HashMap, HashSet};

use super::cursors;
use crate::{
    Error,
    store::{
        Cursor, Fire, Fired, Guard,
        rules::{awaits_retry, displace},
        sql::{
            connection::Session,
            engine::Engine,
            tasks::{
                insert,
                records::{self, with_ids},
                write::{self, Locked},
            },
            text::{Arg, MAX_NAMES, sql},
        },
    },
};

pub(crate) async fn fire(engine: &Engine, fires: &[Fire]) -> Result<Vec<Fired>, Error> {
    let mut answers = Vec::with_capacity(fires.len());
    for fires in fires.chunks(MAX_NAMES) {
        answers.extend(engine.retry(|| fire_some(engine, fires)).await?);
    }
    Ok(answers)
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
        let refusal = fire.apply(&mut cursor, states, now).err();
        moved.extend((cursor != before).then_some(cursor));
        if refusal.is_none() {
            // `Guard::Wait` changes none of them, and so has locked none.
            earlier.retain(|_| fire.guard != Guard::Wait);
            earlier
                .iter_mut()
                .for_each(|task| displace(task, fire.guard, now));
            displaced.extend(earlier);
            tasks.extend(fire.task.clone());
        }
        answers.push(refusal);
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
        .map(|refusal| refusal.unwrap_or_else(&mut enqueued))
        .collect())
}

/// Each guarded schedule's unfinished tasks, locked if its fire would change them; and the
/// schedules for which another transaction has one of those locked.
async fn unfinished(
    tx: &mut Session<'_>,
    fires: &[Fire],
) -> Result<(HashMap<String, Vec<Locked>>, HashSet<String>), Error> {
    let mut by_schedule = HashMap::<_, Vec<_>>::new();
    let guarded: Vec<_> = fires.iter().filter(|fire| fire.is_guarded()).collect();
    if !guarded.is_empty() {
        let names = Arg::list(guarded.iter().map(|fire| &fire.schedule));
        for task in records::load(
            tx,
            sql!("{ByLive} WHERE {LiveSchedule} IN ? AND {IsLive}", names),
        )
        .await?
        {
            let schedule = task.origin.as_ref().map(|origin| origin.schedule.clone());
            by_schedule
                .entry(schedule.unwrap_or_default())
                .or_default()
                .push(Locked::from(task));
        }
    }
    let (mut unfinished, mut locked) = (HashMap::new(), HashSet::new());
    for fire in guarded {
        let Some((name, mut tasks)) = by_schedule.remove_entry(&fire.schedule) else {
            continue;
        };
        let seen = tasks.len();
        let mut states = tasks.iter().map(|task| (task.status, task.attempts));
        if fire.guard == Guard::Replace || (fire.guard != Guard::Wait && states.all(awaits_retry)) {
            // A scheduler tries again soon, and has other fires to make. Run-now can only wait.
            let lock = if fire.cursor.is_some() {
                sql!("{LockOrSkip}")
            } else {
                sql!("{Lock}")
            };
            tasks = write::lock(tx, with_ids(tasks.iter().map(|task| task.id)).then(lock)).await?;
        }
        if tasks.len() < seen && fire.cursor.is_some() {
            locked.insert(name);
        } else {
            tasks.retain(|task| !task.status.is_finished());
            unfinished.insert(name, tasks);
        }
    }
    Ok((unfinished, locked))
}
