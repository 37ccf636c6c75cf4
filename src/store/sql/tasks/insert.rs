//! Inserting tasks' rows.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use chrono::{DateTime, Utc};

use super::{
    dependencies, imports,
    nudges::{self, Nudge},
    queueing::{Arrivals, Place},
    records,
};
use crate::{
    Enqueued, Error, TaskId,
    store::{
        Due, ValidTask,
        sql::{
            connection::Session,
            dialect::{ADDED_COLUMNS, AddedIds, Insertion},
            text::{Arg, Sql, json_unless_empty, sql},
        },
    },
};

/// Adds the tasks whose idempotency key is free, in the session's transaction, and answers for each.
pub(crate) async fn insert(
    session: &mut Session<'_>,
    tasks: &[ValidTask],
) -> Result<Vec<Enqueued>, Error> {
    insert_at(session, tasks, None).await
}

/// Does what [`insert`] does, for a caller that may know the store's time.
pub(super) async fn insert_at(
    session: &mut Session<'_>,
    tasks: &[ValidTask],
    now: Option<DateTime<Utc>>,
) -> Result<Vec<Enqueued>, Error> {
    let mut first_with_key = HashMap::new();
    let mut distinct = Vec::with_capacity(tasks.len());
    let mut places = Vec::with_capacity(tasks.len());
    for task in tasks {
        let fresh = distinct.len();
        let first = |key| *first_with_key.entry((&task.kind, key)).or_insert(fresh);
        let place = task.key.as_ref().map_or(fresh, first);
        distinct.extend((place == fresh).then_some(task));
        places.push((place, place == fresh));
    }

    let chunks = session.chunks(&distinct, session.dialect.sql().max_rows, |task| {
        task.text_bytes()
    });
    if chunks.len() > 1 {
        session.require_atomic("a batch this large")?;
    }
    if tasks.iter().any(|task| task.serial_key.is_some()) {
        session.require_atomic("a task with a serial key")?;
    }
    let has_history = tasks.iter().any(|task| task.ending().is_some());
    if has_history {
        session.require_atomic("a task that has already finished")?;
    }
    let is_partitioned = tasks.iter().any(|task| task.partition.is_some());
    if is_partitioned {
        session.require_atomic("a task with a partition")?;
    }
    let is_timed = is_partitioned
        || tasks.iter().any(|task| {
            task.due != Due::After(Duration::ZERO)
                || task.expiry.is_some()
                || task.dependencies().next().is_some()
        });
    let now = match now {
        None if is_timed || has_history => Some(session.now().await?),
        known => known,
    };
    let mut answers = Vec::with_capacity(distinct.len());
    for chunk in chunks {
        answers.extend(insert_chunk(session, chunk, now).await?);
    }
    if let Some(now) = now.filter(|_| has_history) {
        imports::record(session, &distinct, &answers, now).await?;
    }
    if tasks.iter().any(|task| task.workflow.is_some()) {
        Box::pin(dependencies::link(session, &distinct, &answers)).await?;
    }
    if let Some(now) = now.filter(|_| is_partitioned) {
        let mut arrivals = Arrivals::default();
        for task in tasks.iter().filter(|task| !task.status().is_finished()) {
            arrivals.add(
                &task.kind,
                task.partition.as_deref(),
                Some(task.run_at(now)),
            );
        }
        Box::pin(arrivals.leave(session)).await?;
    }
    let nudge = |task: &ValidTask| {
        let nudge = Nudge::new(task.serial_key.as_ref()?, &task.kind);
        Some(Nudge {
            due_at: now.map_or(nudge.due_at, |now| task.due.run_at(now)),
            ..nudge
        })
    };
    nudges::leave(session, tasks.iter().filter_map(nudge).collect()).await?;

    let answer = |(place, is_first): (usize, bool)| match answers[place] {
        own if is_first => own,
        first => Enqueued::duplicate(first.id(), first.status()),
    };
    Ok(places.into_iter().map(answer).collect())
}

async fn insert_chunk(
    session: &mut Session<'_>,
    tasks: &[&ValidTask],
    now: Option<DateTime<Utc>>,
) -> Result<Vec<Enqueued>, Error> {
    let mut answers = vec![None; tasks.len()];
    // An insert that met a duplicate would keep all other inserts waiting until the caller commits.
    if session.keeps_needless_locks() {
        let keyed = Vec::from_iter((0..tasks.len()).filter(|&at| tasks[at].key.is_some()));
        find_holders(session, tasks, &keyed, Sql::default(), &mut answers).await?;
        confirm_holders(session, &mut answers).await?;
    }
    // A task that held a key may be deleted before it is looked up, which frees the key again.
    for _ in 0..3 {
        let open: Vec<_> = (0..tasks.len())
            .filter(|&at| answers[at].is_none())
            .collect();
        if open.is_empty() {
            break;
        }
        let added = add(
            session,
            &Vec::from_iter(open.iter().map(|&at| tasks[at])),
            now,
        )
        .await?;
        let mut taken = Vec::new();
        for (&at, id) in open.iter().zip(added) {
            answers[at] = id.map(|id| Enqueued::added(id).with_status(tasks[at].status()));
            match id {
                Some(_) => session.wake_kind(&tasks[at].kind),
                None => taken.push(at),
            }
        }
        find_holders(session, tasks, &taken, sql!("{ReadLatest}"), &mut answers).await?;
    }
    let lost = || {
        Error::store(
            "the database neither added a task nor holds its key: look for a unique index or a trigger on taskwheel_tasks that is not taskwheel's own",
        )
    };
    answers
        .into_iter()
        .map(|answer| answer.ok_or_else(lost))
        .collect()
}

/// Inserts the tasks whose key is free, and answers with the id of each that was added.
async fn add(
    session: &mut Session<'_>,
    tasks: &[&ValidTask],
    now: Option<DateTime<Utc>>,
) -> Result<Vec<Option<TaskId>>, Error> {
    let (insert, added_ids) = session.dialect.insert(insertion(tasks, now));
    let added = |id| Some(TaskId::new(id));
    let mut rows = match added_ids {
        AddedIds::Returned => session.fetch(insert).await?,
        AddedIds::Packed => {
            let row = session.fetch_one(insert).await?;
            let (ids, _) = row.maybe_bytes("ids").unwrap_or_default().as_chunks();
            let mut ids = Vec::from_iter(ids.iter().map(|&id| added(i64::from_be_bytes(id))));
            ids.sort_unstable();
            return Ok(ids);
        }
        AddedIds::Consecutive => {
            let last = session.execute(insert).await?.inserted_id;
            return Ok((last - tasks.len() as i64 + 1..=last).map(added).collect());
        }
        AddedIds::Marked(batch) => match session.execute(insert).await?.inserted_id {
            0 => Vec::new(),
            id if tasks.len() == 1 => return Ok(vec![added(id)]),
            first => {
                let marked = sql!(
                    "SELECT {ADDED_COLUMNS} FROM taskwheel_tasks {ById} WHERE id >= ? AND batch = ? ORDER BY id LIMIT ?",
                    first,
                    batch,
                    tasks.len(),
                );
                session.fetch(marked).await?
            }
        },
    };
    rows.sort_by_cached_key(|row| row.id());
    let mut rows = rows.into_iter().peekable();
    let id = |task: &&ValidTask| {
        let (kind, key) = (task.kind.as_bytes(), task.key.as_deref().map(str::as_bytes));
        let row = rows.next_if(|row| {
            row.maybe_bytes("kind") == Some(kind) && row.maybe_bytes("task_key") == key
        });
        Some(row?.id())
    };
    Ok(tasks.iter().map(id).collect())
}

/// Answers each task whose key may be `taken` with the task that holds it. `locking` ends the read.
async fn find_holders(
    session: &mut Session<'_>,
    tasks: &[&ValidTask],
    taken: &[usize],
    locking: Sql<'static>,
    answers: &mut [Option<Enqueued>],
) -> Result<(), Error> {
    let mut by_kind = BTreeMap::<_, HashMap<_, _>>::new();
    for &at in taken {
        let key = tasks[at].key.as_deref().unwrap_or_default();
        by_kind.entry(&tasks[at].kind).or_default().insert(key, at);
    }
    for (kind, places) in by_kind {
        let holders = session
            .dialect
            .key_holders(kind, Arg::list(places.keys().copied()));
        for row in session.fetch(holders.then(locking.clone())).await? {
            if let Some(&at) = places.get(row.text("task_key").as_str()) {
                answers[at] = Some(Enqueued::duplicate(row.id(), row.status()));
            }
        }
    }
    Ok(())
}

/// Brings answers from the caller's snapshot up to date. A holder that has since been deleted
/// has freed its key, so its answer is taken back.
async fn confirm_holders(
    session: &mut Session<'_>,
    answers: &mut [Option<Enqueued>],
) -> Result<(), Error> {
    let ids = Vec::from_iter(answers.iter().flatten().map(|holder| holder.id()));
    if ids.is_empty() {
        return Ok(());
    }
    let select = sql!("SELECT id, status FROM taskwheel_tasks").then(records::with_ids(ids));
    let rows = session.fetch(select.then(sql!("{ReadLatest}"))).await?;
    let statuses = HashMap::<_, _>::from_iter(rows.iter().map(|row| (row.id(), row.status())));
    for answer in answers {
        let id = answer.map(|holder| holder.id());
        *answer = id.and_then(|id| Some(Enqueued::duplicate(id, *statuses.get(&id)?)));
    }
    Ok(())
}

fn place(task: &ValidTask, now: DateTime<Utc>) -> Place {
    let run_at = task.run_at(now);
    Place::new(
        &task.partition,
        task.status(),
        run_at,
        (run_at <= now).then_some(task.priority),
    )
}

/// Only the columns that some task sets are sent, since each costs time on every row.
pub(super) fn insertion<'a>(tasks: &[&'a ValidTask], now: Option<DateTime<Utc>>) -> Insertion<'a> {
    type Cell = for<'t> fn(&'t ValidTask, DateTime<Utc>) -> Arg<'t>;
    let any = |is_set: fn(&ValidTask) -> bool| tasks.iter().any(|task| is_set(task));
    let keyed = any(|task| task.key.is_some());
    let in_workflow = any(|task| task.workflow.is_some());
    let partitioned = any(|task| task.partition.is_some());
    let queued = partitioned && now.is_some();
    let has_policy = any(|task| task.policy.is_some());
    let (serial, fired) = (
        any(|task| task.serial_key.is_some()),
        any(|task| task.origin.is_some()),
    );
    let has_history = any(|task| task.ending().is_some());
    let all: [(&str, bool, Cell); _] = [
        ("kind", true, |task, _| (&task.kind).into()),
        ("payload", true, |task, _| (&task.payload).into()),
        ("task_key", keyed, |task, _| task.key.as_ref().into()),
        ("policy", has_policy, |task, _| {
            records::policy_word(&task.policy)
        }),
        ("policy_key", has_policy, |task, _| {
            task.policy.as_ref().map(|policy| &policy.key).into()
        }),
        ("policy_micros", has_policy, |task, _| {
            records::policy_micros(&task.policy)
        }),
        ("run_at", now.is_some(), |task, now| {
            place(task, now).run_at.into()
        }),
        (
            "expires_at",
            any(|task| task.expiry.is_some()),
            |task, now| task.expiry.map(|expiry| expiry.run_at(now)).into(),
        ),
        (
            "hook_for",
            any(|task| task.hook_for.is_some()),
            |task, _| task.hook_for.into(),
        ),
        ("parent_id", any(|task| task.parent.is_some()), |task, _| {
            task.parent.into()
        }),
        ("parked_at", in_workflow, |task, now| {
            task.parked_at(now).into()
        }),
        ("workflow", in_workflow, |task, now| {
            json_unless_empty(&task.workflow_at(now)).into()
        }),
        ("partition_key", partitioned, |task, _| {
            task.partition.as_ref().into()
        }),
        ("queue_state", queued, |task, now| {
            place(task, now).state.into()
        }),
        ("queue_rank", queued, |task, now| {
            place(task, now).rank.into()
        }),
        ("queue_run_at", queued, |task, now| {
            place(task, now).queue_run_at.into()
        }),
        ("priority", any(|task| task.priority != 0), |task, _| {
            task.priority.into()
        }),
        (
            "max_attempts",
            any(|task| task.max_attempts.is_some()),
            |task, _| task.max_attempts.into(),
        ),
        ("serial_key", serial, |task, _| {
            task.serial_key.as_ref().into()
        }),
        ("blocked", serial, |task, _| {
            i64::from(task.serial_key.is_some() && task.ending().is_none()).into()
        }),
        (
            "continue_on_failure",
            any(|task| task.continue_on_failure),
            |task, _| task.continue_on_failure.into(),
        ),
        (
            "metadata",
            any(|task| !task.metadata.is_empty()),
            |task, _| json_unless_empty(&task.metadata).into(),
        ),
        ("status", has_history, |task, _| {
            task.status().as_str().into()
        }),
        ("created_at", has_history, |task, now| {
            task.finished_at(now).unwrap_or(now).into()
        }),
        ("finished_at", has_history, |task, now| {
            task.finished_at(now).into()
        }),
        ("attempts", any(|task| task.past.is_some()), |task, _| {
            task.past.as_ref().map_or(0, |past| past.attempts).into()
        }),
        ("last_error", any(|task| task.past.is_some()), |task, _| {
            (task.past.as_ref())
                .and_then(|past| past.last_error.as_ref())
                .into()
        }),
        ("schedule_name", fired, |task, _| {
            task.origin.as_ref().map(|origin| &origin.schedule).into()
        }),
        ("scheduled_for", fired, |task, _| {
            task.origin
                .as_ref()
                .map(|origin| origin.scheduled_for)
                .into()
        }),
    ];
    let used: Vec<_> = all.into_iter().filter(|&(_, is_used, _)| is_used).collect();
    let row = |task: &&'a ValidTask| {
        let task = *task;
        used.iter()
            .map(move |(_, _, cell)| cell(task, now.unwrap_or_default()))
    };
    Insertion {
        columns: used.iter().map(|&(name, ..)| name).collect(),
        cells: tasks.iter().flat_map(row).collect(),
        keyed,
    }
}
