//! Enqueueing with key policies, and cancelling by key.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    insert::insert_at,
    key_rows::{self, Holders, Name},
    records::{self, with_ids},
    write::{self, Locked},
};
use crate::{
    Enqueued, Error, TaskId, TaskRecord,
    store::{
        ValidTask, rules,
        sql::{connection::Session, text::sql},
    },
};

/// A locked key, as the tasks of one enqueue change it.
struct Key {
    holders: Holders,
    /// Its latest task, if that is replaceable.
    waiting: Option<Locked>,
    /// The task that this enqueue adds for it, after its place among all that are added.
    added: Option<(usize, TaskRecord)>,
}

/// What became of one task of an enqueue.
enum Answer {
    Known(Enqueued),
    /// It is the task at this place among those added.
    Added(usize),
    /// It was a duplicate or a replacement of the task at this place, whose id was not known yet.
    Merged(usize, Enqueued),
}

fn name(task: &ValidTask) -> Option<Name> {
    Some((task.policy.as_ref()?.key.clone(), task.kind.clone()))
}

/// Adds, replaces or passes over each task in turn, in the session's transaction.
pub(super) async fn enqueue(
    tx: &mut Session<'_>,
    tasks: &[ValidTask],
) -> Result<Vec<Enqueued>, Error> {
    tx.require_atomic("a task with a key policy")?;
    let (holders, now) = key_rows::lock(tx, tasks.iter().filter_map(name).collect()).await?;
    let (mut keys, others) = load_tasks(tx, holders).await?;
    let earlier = |holders: Holders| {
        let ids = holders.latest.into_iter().chain(holders.previous);
        Vec::from_iter(ids.filter_map(|id| others.get(&id)))
    };

    let (mut to_add, mut answers) = (Vec::new(), Vec::with_capacity(tasks.len()));
    for mut task in tasks.iter().cloned() {
        if let Some(key) = name(&task).and_then(|name| keys.get_mut(&name)) {
            if let Some((place, added)) = &mut key.added
                && let Some(answer) = rules::enqueue(&mut task, Some(added), &[], now)
            {
                if answer.is_replaced() {
                    to_add[*place] = task;
                }
                answers.push(Answer::Merged(*place, answer));
                continue;
            }
            let waiting = key.waiting.as_deref_mut();
            if let Some(answer) = rules::enqueue(&mut task, waiting, &earlier(key.holders), now) {
                answers.push(Answer::Known(answer));
                continue;
            }
            let record = TaskRecord::new(TaskId::new(0), task.clone(), now);
            key.added = Some((to_add.len(), record));
        }
        answers.push(Answer::Added(to_add.len()));
        to_add.push(task);
    }

    let waiting = keys.values_mut().filter_map(|key| key.waiting.take());
    write::save_replaced(tx, waiting.collect()).await?;
    let added = insert_at(tx, &to_add, Some(now)).await?;
    let taken = keys.iter().filter_map(|(name, key)| {
        let holders = Holders {
            latest: Some(added[key.added.as_ref()?.0].id()),
            previous: rules::last_started(&earlier(key.holders)).map(|task| task.id),
        };
        let former = key.holders.latest.filter(|id| others.contains_key(id));
        Some((name, holders, former))
    });
    key_rows::save(tx, taken.collect()).await?;
    let answer = |answer| match answer {
        Answer::Known(answer) => answer,
        Answer::Added(place) => added[place],
        Answer::Merged(place, answer) => answer.with_id(added[place].id()),
    };
    Ok(answers.into_iter().map(answer).collect())
}

/// Locks each key's latest task if it is replaceable, and reads the holders of the other keys.
///
/// Those are not locked for update, since a running task's handler may be writing to its row. If
/// one becomes pending meanwhile, it gives way to its successor when their line next moves.
async fn load_tasks(
    tx: &mut Session<'_>,
    holders: BTreeMap<Name, Holders>,
) -> Result<(BTreeMap<Name, Key>, HashMap<TaskId, TaskRecord>), Error> {
    let max_rows = tx.dialect.sql().max_rows;
    let latest = BTreeSet::from_iter(holders.values().filter_map(|holders| holders.latest));
    let mut waiting = HashMap::new();
    for ids in Vec::from_iter(latest).chunks(max_rows) {
        tx.avoid_stale_plans();
        let pending = with_ids(ids.iter().copied()).then(sql!(
            "AND status = 'pending' AND has_steps IS NOT TRUE {Lock}"
        ));
        // A checkpoint need only be seen to exist, so that clearing it counts as a change.
        let contents = "NULL AS payload, SUBSTR(checkpoint, 1, 1) AS checkpoint, NULL AS output";
        let tasks = records::load_with(tx, contents, pending).await?;
        waiting.extend(tasks.into_iter().map(|task| (task.id, Locked::from(task))));
    }
    let (mut keys, mut unread) = (BTreeMap::new(), Vec::new());
    for (name, holders) in holders {
        let waiting = holders.latest.and_then(|id| waiting.remove(&id));
        if waiting.is_none() {
            unread.extend(holders.latest.into_iter().chain(holders.previous));
        }
        let key = Key {
            holders,
            waiting,
            added: None,
        };
        keys.insert(name, key);
    }
    let mut others = HashMap::new();
    for ids in unread.chunks(max_rows) {
        let rest = with_ids(ids.iter().copied()).then(sql!("{ReadLatest}"));
        let tasks = records::load(tx, rest).await?;
        others.extend(tasks.into_iter().map(|task| (task.id, task)));
    }
    Ok((keys, others))
}

/// Cancels the unfinished tasks that hold a key, in the session's transaction.
pub(crate) async fn cancel_key(tx: &mut Session<'_>, kind: &str, key: &str) -> Result<u64, Error> {
    tx.require_atomic("cancelling by key")?;
    let name = (key.to_owned(), kind.to_owned());
    let (mut holders, now) = key_rows::lock(tx, BTreeSet::from([name.clone()])).await?;
    let Holders { latest, previous } = holders.remove(&name).unwrap_or_default();
    if latest.is_none() {
        key_rows::delete_empty(tx, &name).await?;
    }
    tx.avoid_stale_plans();
    // A locking read of a key that is free would keep MySQL from inserting its neighbours.
    let once = sql!(
        "SELECT id FROM taskwheel_tasks {ByKey} WHERE kind = ? AND task_key = ?",
        kind,
        key
    );
    let once = tx.fetch(once).await?.pop().map(|row| row.id());
    let ids = Vec::from_iter([latest, previous, once].into_iter().flatten());
    if ids.is_empty() {
        return Ok(0);
    }
    let unfinished = sql!("AND finished_at IS NULL ORDER BY id {Lock}");
    let mut tasks = write::lock(tx, with_ids(ids).then(unfinished)).await?;
    tasks.retain_mut(|task| rules::cancel(task, now));
    let cancelled = tasks.len() as u64;
    write::save(tx, tasks).await.map(|()| cancelled)
}
