//! An enqueue and a completion as one statement each, for another driver to run.

use std::time::Duration;

use super::{insert::insertion, write};
use crate::{
    Error,
    store::{
        Claim, Due, ValidTask,
        sql::{
            dialect::{SqlDialect, portable},
            text::{Sql, sql},
        },
    },
};

/// Inserts the task as the public `INSERT` does, unless its key is taken.
pub(crate) fn enqueue<'a>(dialect: &dyn SqlDialect, task: &'a ValidTask) -> Result<Sql<'a>, Error> {
    if let Some(feature) = needs_several_statements(task) {
        let reason = "it takes several statements, so `enqueue_statement` cannot do it: use `enqueue` or `enqueue_in`";
        return Err(Error::invalid(feature, reason));
    }
    let time = |due| match due {
        Due::After(wait) => sql!("{Now} + ?", wait),
        Due::At(time) => sql!("?", time),
    };
    let inserted = insertion(&[task], None);
    let mut cells = Vec::new();
    for (column, cell) in inserted.columns.into_iter().zip(inserted.cells) {
        // The schema blocks a task that joins a line, and sees to its nudge.
        if !matches!(column, "blocked" | "expires_at") {
            cells.push((column, sql!("?", cell)));
        }
    }
    cells.extend((task.due != Due::After(Duration::ZERO)).then(|| ("run_at", time(task.due))));
    cells.extend(task.expiry.map(|expiry| ("expires_at", time(expiry))));
    let (columns, values): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
    let columns = columns.join(", ");
    let values = (values.into_iter()).reduce(|values, next| values.then(sql!(",")).then(next));
    let insert = sql!("INSERT INTO taskwheel_tasks ({columns}) VALUES (")
        .then(values.unwrap_or_default())
        .then(sql!(")"));
    Ok(match task.key {
        Some(_) => insert.then(portable::skip_duplicate(dialect)),
        None => insert,
    })
}

/// The name of a feature of `task` that needs more than its row.
fn needs_several_statements(task: &ValidTask) -> Option<&'static str> {
    let policy = task.policy.as_ref().map(|policy| policy.rule.as_str());
    let after = task.dependencies().next().map(|_| "after");
    let shards = task.workflow.as_ref().map(|_| "shards");
    policy.or(task.ending_name()).or(after).or(shards)
}

/// Records a success, or fails if the claim is stale.
///
/// It cannot also nudge the tasks that wait for it. It leaves the lease in the row, which tells the
/// consumer's settle to do that.
pub(crate) fn complete<'a>(
    dialect: &dyn SqlDialect,
    claim: Claim,
    output: Option<&'a str>,
) -> Sql<'a> {
    let is_owned = write::owned(dialect, &[claim]);
    portable::update_or_fail(dialect, write::success(sql!("?", output)), is_owned)
}
