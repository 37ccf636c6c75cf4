//! Ending the sessions of workers that stalled between `complete_in` or `step_in` and the commit.
//!
//! Such a session keeps its task locked, and the handler's own rows too, until the server drops
//! it. So `complete_in` marks its session, and recovery ends that session once the lease is gone.
//! The server then rolls the transaction back, and the effect happens only in the next run.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;

use super::records::with_ids;
use crate::{
    Error, TaskId,
    store::sql::{
        engine::Engine,
        text::{Arg, Sql, sql},
    },
};

/// By default so many recoveries outlast any transaction of the store's own.
const RECOVERIES_PER_WARNING: u32 = 5;

/// How many recoveries in a row have found each lost task locked. A session that bears no mark may be
/// anyone's, so it is left to an operator.
#[derive(Default)]
pub(super) struct LockedTasks(Mutex<BTreeMap<TaskId, u32>>);

impl LockedTasks {
    pub(super) fn note(&self, locked: &BTreeSet<TaskId>) {
        let mut counts = self.0.lock();
        let count = |id: &TaskId| {
            (
                *id,
                counts
                    .get(id)
                    .map_or(1, |count| count % RECOVERIES_PER_WARNING + 1),
            )
        };
        *counts = locked.iter().map(count).collect();
        if let Some((task, _)) = counts
            .iter()
            .find(|&(_, &count)| count == RECOVERIES_PER_WARNING)
        {
            tracing::warn!(
                %task,
                "cannot recover a task, since an open transaction keeps it locked: end that transaction"
            );
        }
    }
}

/// Ends the sessions that have completed, and not committed, one of `ids` that still `is_lost`.
/// A failure is only logged, since the next recovery tries again.
pub(super) async fn end_sessions(engine: &Engine, ids: BTreeSet<TaskId>, is_lost: &Sql<'_>) {
    if let Err(error) = try_to_end_sessions(engine, ids, is_lost).await {
        tracing::warn!(
            %error,
            "cannot end the session of a worker that stalled after `complete_in`: give every \
             consumer the same database user, or the right to end other users' sessions"
        );
    }
}

async fn try_to_end_sessions(
    engine: &Engine,
    ids: BTreeSet<TaskId>,
    is_lost: &Sql<'_>,
) -> Result<(), Error> {
    let dialect = engine.connections.dialect;
    // Another consumer may have recovered a task meanwhile, and its new run must be left alone.
    let lost = sql!("SELECT token, {SessionMark} AS mark FROM taskwheel_tasks")
        .then(with_ids(ids.iter().copied()));
    let lost = engine
        .read_by_index(lost.then(sql!("AND")).then(is_lost.clone()))
        .await?;
    if lost.is_empty() {
        return Ok(());
    }
    let tokens = Arg::list(lost.iter().map(|row| row.int("token")));
    let Some((begin, find)) = dialect.completing_sessions(Arg::list(ids), tokens) else {
        return Ok(());
    };
    let mut tx = engine.connections.reader().await?.begin_with(begin).await?;
    let sessions = tx.fetch(find).await?;
    engine.commit(tx).await?;
    let mut result = Ok(());
    // The session of a step that has committed holds nothing, and its id may be another's by now.
    let committed = BTreeSet::from_iter(lost.iter().filter_map(|row| row.maybe_int("mark")));
    let marks = sessions.iter().map(|row| row.int("session"));
    let open = marks.filter(|mark| !committed.contains(mark));
    for session in BTreeSet::from_iter(open.map(|mark| mark & i64::from(u32::MAX))) {
        match engine.write(dialect.end_session(session)).await {
            Ok(()) => tracing::warn!(
                session,
                "ended the session of a worker that stalled after `complete_in` or `step_in`"
            ),
            Err(error) => result = Err(error),
        }
    }
    result
}
