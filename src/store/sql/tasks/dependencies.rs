//! The table that leads from a task to those that depend on it.
//!
//! An enqueue never writes to the row of a target, which may be running. The dependent's first
//! review marks that row, in a short transaction of the store.

use std::collections::BTreeSet;

use super::{records, review_nudges};
use crate::{
    Enqueued, Error, TaskId,
    store::{
        ValidTask,
        rules::Nudge,
        sql::{
            connection::Session,
            text::{Arg, sql},
        },
    },
};

/// Refuses a dependency on a task that does not exist.
pub(super) async fn check(tx: &mut Session<'_>, tasks: &[ValidTask]) -> Result<(), Error> {
    let targets = BTreeSet::from_iter(tasks.iter().flat_map(ValidTask::dependencies));
    if targets.is_empty() {
        return Ok(());
    }
    tx.require_atomic("a task with dependencies")?;
    let found = records::select_latest(tx, sql!("id, kind"), &Vec::from_iter(targets)).await?;
    let found = BTreeSet::from_iter(found.iter().map(|row| row.id()));
    ValidTask::check_dependencies(tasks, |id| found.contains(&id))
}

/// Links each of `tasks` that was added to its targets, and asks for its review.
pub(super) async fn link(
    tx: &mut Session<'_>,
    tasks: &[&ValidTask],
    answers: &[Enqueued],
) -> Result<(), Error> {
    let added = tasks
        .iter()
        .zip(answers)
        .filter(|(_, answer)| !answer.is_duplicate());
    let links = added.flat_map(|(task, answer)| task.dependencies().map(|it| [answer.id(), it]));
    let links = Vec::from_iter(links);
    for links in links.chunks(tx.dialect.sql().max_rows) {
        let rows = tx
            .dialect
            .rows(2, links.iter().flatten().map(|&id| id.into()).collect());
        tx.execute(sql!("INSERT INTO taskwheel_dependencies (task_id, target_id)").then(rows))
            .await?;
    }
    review_nudges::leave(tx, links.iter().map(|&[task, _]| Nudge::Task(task)), 0).await
}

/// Deletes the links of these dependents.
pub(super) async fn unlink(tx: &mut Session<'_>, dependents: Vec<TaskId>) -> Result<(), Error> {
    if !dependents.is_empty() {
        let delete = sql!(
            "{DeleteDependenciesWhere} task_id IN ?",
            Arg::list(dependents)
        );
        tx.execute(delete).await?;
    }
    Ok(())
}
