//! When tasks are reviewed: after a nudge, and now and then without one.

use parking_lot::Mutex;

use super::{
    refused,
    review::review,
    review_nudges::{self, Taken},
};
use crate::{
    Error, TaskId,
    store::{
        Wakeup,
        rules::Nudge,
        sql::{connection::Session, engine::Engine, text::sql},
    },
};

/// The most rounds in one call. The claim that follows must get its turn.
const ROUNDS: usize = 8;
/// A store's own transaction has let go of its lock by so many tries. A caller's may keep it for
/// long, and later tries wait for a poll.
const PROMPT_TRIES: u32 = 8;
const WAITERS_PER_SWEEP: usize = 100;

/// Reviews nudged tasks, and answers whether it has left some that could be reviewed at once.
pub(super) async fn review_nudged(engine: &Engine) -> Result<bool, Error> {
    for _ in 0..ROUNDS {
        let attempt = || async {
            let mut tx = engine.begin().await?;
            let taken = review_nudges::take(&mut tx).await?;
            let has_more = review_taken(&mut tx, &taken).await?;
            engine.commit(tx).await.map(|()| has_more)
        };
        let has_more = match engine.retry(attempt).await {
            Err(error) if engine.connections.is_refusal(&error) => {
                review_around_refusals(engine, &take_alone(engine).await?).await?;
                true
            }
            has_more => has_more?,
        };
        if !has_more {
            return Ok(false);
        }
    }
    engine
        .notifier
        .announce(&engine.connections, vec![Wakeup::AnyKind]);
    Ok(true)
}

/// Answers whether another round would find more to do.
async fn review_taken(tx: &mut Session<'_>, taken: &Taken) -> Result<bool, Error> {
    if taken.tasks.is_empty() {
        return Ok(taken.is_full);
    }
    let left = review(tx, &Vec::from_iter(taken.tasks.keys().copied())).await?;
    let tries = left
        .postponed
        .iter()
        .filter_map(|id| taken.tasks.get(id))
        .min();
    if let Some(tries) = tries.map(|tries| tries.saturating_add(1)) {
        let nudges = left.postponed.iter().copied().map(Nudge::Task);
        review_nudges::leave(tx, nudges, tries.min(PROMPT_TRIES)).await?;
        tx.wakeups
            .extend((tries < PROMPT_TRIES).then_some(Wakeup::AnyKind));
    }
    review_nudges::leave(tx, left.continued.iter().copied().map(Nudge::Task), 0).await?;
    let is_stuck = left.postponed.len() == taken.tasks.len();
    Ok((taken.is_full && !is_stuck) || !left.continued.is_empty() || left.has_nudged)
}

/// Uses up a round's nudges, so that a refused task cannot keep them.
async fn take_alone(engine: &Engine) -> Result<Vec<TaskId>, Error> {
    let take = || async {
        let mut tx = engine.begin().await?;
        let taken = review_nudges::take(&mut tx).await?;
        engine
            .commit(tx)
            .await
            .map(|()| taken.tasks.into_keys().collect())
    };
    engine.retry(take).await
}

async fn review_around_refusals(engine: &Engine, ids: &[TaskId]) -> Result<(), Error> {
    let attempt = |ids: &[TaskId]| {
        let taken = Taken {
            tasks: ids.iter().map(|&id| (id, 0)).collect(),
            is_full: false,
        };
        async move {
            let mut tx = engine.begin().await?;
            review_taken(&mut tx, &taken).await?;
            engine.commit(tx).await.map(|()| Vec::new())
        }
    };
    let give_up = |&id: &TaskId, cause| async move {
        let reason = refused::reason("wake", &cause);
        let has_failed = refused::give_up(engine, id, sql!("status = 'pending'"), &reason).await?;
        Ok(vec![has_failed])
    };
    engine
        .connections
        .around_refusals(ids, attempt, give_up)
        .await
        .map(drop)
}

/// Goes through the tasks that wait for other tasks, a few at a time. So none is stranded when its
/// target ends with no nudge, as by plain SQL.
#[derive(Default)]
pub(crate) struct WaiterSweep {
    last_id: Mutex<i64>,
}

impl WaiterSweep {
    pub(super) async fn step(&self, engine: &Engine) -> Result<(), Error> {
        let next = sql!(
            "SELECT task_id AS id FROM taskwheel_waiters WHERE task_id > ? ORDER BY task_id LIMIT {WAITERS_PER_SWEEP}",
            *self.last_id.lock(),
        );
        let ids = Vec::from_iter(engine.read_by_index(next).await?.iter().map(|row| row.id()));
        *self.last_id.lock() = ids.get(WAITERS_PER_SWEEP - 1).map_or(0, |id| id.get());
        review_around_refusals(engine, &ids).await
    }
}
