//! Tasks whose write the database refuses, by a constraint or a trigger that its owner added.
//!
//! Such a task is failed with the server's reason. If that is refused too, it is set aside: claims,
//! recovery and pruning pass over it, the diagnosis names it, and the write is tried again later.

use std::time::Duration;

use super::{records::with_ids, write};
use crate::{
    Error, TaskId,
    store::{
        rules,
        sql::{
            connection::Session,
            engine::Engine,
            text::{Arg, Sql, sql},
        },
    },
    task::limits::{ERROR_BYTES, cut},
};

/// A condition on the tasks' table.
pub(super) const NOT_SET_ASIDE: &str = "id NOT IN (SELECT task_id FROM taskwheel_set_aside)";

const RETRY_INTERVAL: Duration = Duration::from_secs(10);
/// Each retry takes a transaction, and recovery must not wait for many.
const RETRIES_PER_CALL: usize = 10;

/// The task's error, when the database gave `cause` for refusing to `action` it.
pub(super) fn reason(action: &str, cause: &Error) -> String {
    cut(
        format_args!("the database refused to {action} this task: {cause}"),
        ERROR_BYTES,
    )
}

/// Fails the task if it still meets `condition`, or else sets it aside. Answers whether it failed.
pub(super) async fn give_up(
    engine: &Engine,
    id: TaskId,
    condition: Sql<'_>,
    reason: &str,
) -> Result<bool, Error> {
    let fail = || async {
        let mut tx = engine.begin().await?;
        let rest = with_ids([id]).then(sql!("AND")).then(condition.clone());
        let mut tasks = write::lock(&mut tx, rest.then(sql!("{LockOrSkip}"))).await?;
        let now = tx.now().await?;
        tasks.retain_mut(|task| rules::fail(task, reason, now));
        let has_failed = !tasks.is_empty();
        write::save(&mut tx, tasks).await?;
        forget(&mut tx, vec![id]).await?;
        engine.commit(tx).await.map(|()| has_failed)
    };
    match engine.retry(fail).await {
        Err(error) if engine.connections.is_refusal(&error) => {
            set_aside(engine, id, reason).await.map(|()| false)
        }
        has_failed => has_failed,
    }
}

pub(super) async fn set_aside(engine: &Engine, id: TaskId, reason: &str) -> Result<(), Error> {
    let insert = sql!(
        "INSERT INTO taskwheel_set_aside (task_id, reason, tried_at) VALUES (?, ?, {Now})",
        id,
        reason,
    );
    let again = engine
        .connections
        .dialect
        .or_update("task_id", &["tried_at"]);
    engine.write(insert.then(again)).await?;
    tracing::warn!(task = %id, reason, "a task is set aside");
    Ok(())
}

/// Lets claims, recovery and pruning see these tasks again.
pub(crate) async fn forget(tx: &mut Session<'_>, ids: Vec<TaskId>) -> Result<(), Error> {
    if ids.is_empty() {
        return Ok(());
    }
    let delete = sql!(
        "DELETE FROM taskwheel_set_aside WHERE task_id IN ?",
        Arg::list(ids)
    );
    tx.execute(delete).await.map(drop)
}

/// Ends within the `WHERE` that picks the tasks that are due for another try.
pub(super) fn from_due() -> Sql<'static> {
    sql!(
        "FROM taskwheel_set_aside WHERE tried_at <= {Now} - ?",
        RETRY_INTERVAL
    )
}

/// Tries again to fail the tasks that were set aside, and answers with how many it did. One that
/// has finished is only forgotten, so that pruning meets it again.
pub(super) async fn retry(engine: &Engine) -> Result<usize, Error> {
    let oldest = sql!("ORDER BY tried_at LIMIT ?", RETRIES_PER_CALL);
    let due = sql!("SELECT task_id AS id, reason").then(from_due());
    let mut failed = 0;
    for row in engine.read(due.then(oldest)).await? {
        let (id, reason) = (row.id(), row.text("reason"));
        failed += usize::from(give_up(engine, id, sql!("TRUE"), &reason).await?);
    }
    Ok(failed)
}
