//! Retrying, cancelling and deleting.

use std::{collections::BTreeSet, time::Duration};

use tokio::time::{Instant, sleep};

use crate::{
    Error, TaskId,
    store::{
        Action, ChangeRequest, Wakeup,
        sql::{
            engine::Engine,
            tasks::{
                key_rows::{self, Standing},
                records::{self, with_ids},
                refused, write,
            },
            text::sql,
        },
    },
    time::Backoff,
};

/// How long to wait for a locked task. It outlasts a claim or a settle.
/// A handler's transaction may go on for as long as it likes.
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

/// Never waits for a lock while it holds others, so one locked task delays no other.
pub(crate) async fn change_tasks(engine: &Engine, request: &ChangeRequest) -> Result<usize, Error> {
    let deadline = Instant::now() + LOCK_TIMEOUT.min(engine.connections.timeout);
    let mut backoff = Backoff::up_to(Duration::from_millis(100));
    let mut left = BTreeSet::from_iter(request.ids.iter().copied());
    let mut changed = 0;
    while !left.is_empty() {
        let (count, locked) = engine
            .retry(|| change_unlocked(engine, request, &left))
            .await?;
        (changed, left) = (changed + count, locked);
        match left.first() {
            Some(id) if Instant::now() >= deadline => {
                return Err(Error::Conflict(format!(
                    "task {id} is locked by an open transaction, such as its handler's \
                         `complete_in`: try again when that has ended"
                )));
            }
            Some(_) => sleep(backoff.next_wait()).await,
            None => {}
        }
    }
    Ok(changed)
}

/// Answers with how many tasks changed, and with those that would have but for a lock.
async fn change_unlocked(
    engine: &Engine,
    request: &ChangeRequest,
    ids: &BTreeSet<TaskId>,
) -> Result<(usize, BTreeSet<TaskId>), Error> {
    let mut tx = engine.begin().await?;
    let lock = with_ids(ids.iter().copied()).then(sql!("{LockOrSkip}"));
    let mut tasks = write::lock(&mut tx, lock).await?;
    let skipped = ids - &BTreeSet::from_iter(tasks.iter().map(|task| task.id));
    let mut locked = records::load_ids(&mut tx, skipped.into_iter().collect()).await?;
    let now = tx.now().await?;
    locked.retain_mut(|task| request.apply_to(task, now));
    tasks.retain_mut(|task| request.apply_to(task, now));
    let mut locked = BTreeSet::from_iter(locked.iter().map(|task| task.id));
    if matches!(request.action, Action::Retry | Action::Delete) {
        let with_policies = tasks.iter().filter(|task| task.policy.is_some());
        let ids = with_policies.map(|task| task.id).collect();
        let Standing { latest, busy } = key_rows::lock_rows_of(&mut tx, ids).await?;
        tasks.retain(|task| match request.action {
            Action::Retry => task.policy.is_none() || latest.contains(&task.id),
            _ => !busy.contains(&task.id),
        });
        locked.extend(busy);
    }

    if tasks.iter().any(|task| task.serial_key.is_some()) {
        // The next in line may be of any kind.
        tx.wakeups.push(Wakeup::AnyKind);
    }
    let changed = tasks.len();
    refused::forget(&mut tx, tasks.iter().map(|task| task.id).collect()).await?;
    match request.action {
        Action::Delete => write::delete(&mut tx, &tasks).await?,
        _ => write::save(&mut tx, tasks).await?,
    }
    engine.commit(tx).await?;
    Ok((changed, locked))
}
