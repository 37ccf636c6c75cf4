//! Failure hooks: which kinds have one, and adding them.

use std::collections::{BTreeSet, HashMap};

use super::insert::insert;
use crate::{
    Error, TaskRecord,
    store::{
        rules,
        sql::{
            connection::Session,
            engine::Engine,
            text::{Arg, sql},
        },
    },
};

pub(crate) async fn save_hook(
    engine: &Engine,
    kind: &str,
    hook: Option<&str>,
) -> Result<(), Error> {
    let insert = sql!(
        "INSERT INTO taskwheel_kinds (kind, failure_hook) VALUES (?, ?)",
        kind,
        hook
    );
    let or_update = engine
        .connections
        .dialect
        .or_update("kind", &["failure_hook"]);
    engine.write(insert.then(or_update)).await
}

/// Adds the hook of each of `failed` whose kind has one, and notes it in that task.
pub(super) async fn add(
    tx: &mut Session<'_>,
    mut failed: Vec<&mut TaskRecord>,
) -> Result<(), Error> {
    if failed.is_empty() {
        return Ok(());
    }
    let kinds = BTreeSet::from_iter(failed.iter().map(|task| task.kind.clone()));
    let hooked = sql!(
        "SELECT kind, failure_hook FROM taskwheel_kinds WHERE kind IN ? AND failure_hook IS NOT NULL",
        Arg::list(kinds),
    );
    let rows = tx.fetch(hooked).await?;
    let hook_kinds: HashMap<_, _> = (rows.iter())
        .map(|row| (row.text("kind"), row.text("failure_hook")))
        .collect();
    failed.retain(|task| hook_kinds.contains_key(&task.kind));
    let hooks = Vec::from_iter(
        failed
            .iter()
            .map(|task| rules::hook(task, &hook_kinds[&task.kind])),
    );
    for (task, hook) in failed.into_iter().zip(insert(tx, &hooks).await?) {
        task.hook = Some(hook.id());
    }
    Ok(())
}
