//! Enqueueing tasks, in a transaction of the store or of the caller.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{dependencies, insert::insert, policies};
use crate::{
    Enqueued, Error,
    store::{
        Cursor, PARTITIONS, ValidTask, WORKFLOWS,
        backfill::is_backfill_line,
        key_policies::KEY_POLICIES,
        sql::{connection::Session, engine::Engine, text::sql},
    },
};

/// The name of a feature of `tasks` that must pass the [`Fence`](super::Fence).
pub(crate) fn fenced_feature(tasks: &[ValidTask]) -> Option<&'static str> {
    tasks.iter().find_map(|task| {
        let policy = task.policy.as_ref().map(|_| KEY_POLICIES);
        let line = task
            .serial_key
            .as_deref()
            .filter(|key| is_backfill_line(key));
        policy
            .or(task.expiry.map(|_| "expiry"))
            .or(line.map(|_| "backfills"))
            .or(task.workflow.as_ref().map(|_| WORKFLOWS))
            .or(task.partition.as_ref().map(|_| PARTITIONS))
    })
}

/// Enqueues the tasks in the session's transaction, and answers for each.
pub(crate) async fn enqueue_in(
    session: &mut Session<'_>,
    tasks: &[ValidTask],
) -> Result<Vec<Enqueued>, Error> {
    if tasks.iter().any(|task| task.workflow.is_some()) {
        Box::pin(dependencies::check(session, tasks)).await?;
    }
    match tasks.iter().any(|task| task.policy.is_some()) {
        // The box keeps this future from adding its size to that of every enqueue.
        true => Box::pin(policies::enqueue(session, tasks)).await,
        false => insert(session, tasks).await,
    }
}

/// Adds the tasks in a transaction of the store.
pub(crate) async fn enqueue(engine: &Engine, tasks: &[ValidTask]) -> Result<Vec<Enqueued>, Error> {
    let is_retry = AtomicBool::new(false);
    engine
        .retry(|| async {
            let mut session = match tasks {
                [task]
                    if task.serial_key.is_none()
                        && task.partition.is_none()
                        && task.ending().is_none()
                        && task.workflow.is_none() =>
                {
                    engine.checked().await?.writer().await?
                }
                _ => engine.begin().await?,
            };
            // Batches with keys in common can deadlock again and again, unless they take turns.
            if is_retry.swap(true, Relaxed) && tasks.len() > 1 {
                lock_batches(&mut session).await?;
            }
            let enqueued = enqueue_in(&mut session, tasks).await?;
            engine.commit(session).await.map(|()| enqueued)
        })
        .await
}

/// Waits for the other transactions that have called this. They lock the cursor with the empty
/// name, which no schedule has: unlike MySQL's named locks, a row's lock ends with its transaction.
async fn lock_batches(tx: &mut Session<'_>) -> Result<(), Error> {
    let Cursor {
        name,
        version,
        terms,
        since,
        fired_through,
        skips,
        ..
    } = Cursor::new("");
    let insert = sql!(
        "INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips) VALUES (?,?,?,?,?,?)",
        name,
        version,
        terms,
        since,
        fired_through,
        skips,
    );
    tx.execute(insert.then(tx.dialect.or_update("name", &["name"])))
        .await
        .map(drop)
}
