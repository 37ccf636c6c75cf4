//! Every write under a claim's token: settling, checkpoints, and completing in a caller's
//! transaction.

use std::collections::{HashMap, HashSet};

use super::{
    functions,
    records::{self, with_ids},
    refused, write,
};
use crate::{
    Error, Status, TaskId,
    store::{
        Claim, Outcome, SettleRequest, Settled, Settlement, Token, rules,
        sql::{
            connection::Session,
            dialect::Fault,
            engine::Engine,
            text::{Arg, sql},
        },
    },
};

pub(crate) async fn settle(
    engine: &Engine,
    request: &SettleRequest,
) -> Result<Vec<Settled>, Error> {
    abandon(engine, &request.abandoned).await?;
    let mut answers = vec![Settled::Applied(Status::Succeeded); request.settlements.len()];
    let is_plain = |(_, one): &(_, &Settlement)| one.outcome == Outcome::Succeeded { output: None };
    let (mut successes, mut others): (Vec<_>, Vec<_>) =
        request.settlements.iter().enumerate().partition(is_plain);
    match succeed_all(engine, &mut successes).await {
        Ok(true) => {}
        Err(error)
            if !matches!(
                engine.connections.fault(&error),
                Some(Fault::Contention | Fault::Refused | Fault::Duplicate)
            ) =>
        {
            return Err(error);
        }
        _ => others.extend(successes),
    }
    let (places, settlements): (Vec<_>, Vec<_>) = others.into_iter().unzip();
    let settled = engine.connections.around_refusals(
        &settlements,
        |settlements| settle_each(engine, settlements),
        |one, cause| settle_refused(engine, one, cause),
    );
    for (at, answer) in places.into_iter().zip(settled.await?) {
        answers[at] = answer;
    }
    Ok(answers)
}

/// Records a failure in place of the outcome that the database refused. If it refuses that too,
/// the task is no longer the consumer's to settle.
async fn settle_refused(
    engine: &Engine,
    refused: &Settlement,
    cause: Error,
) -> Result<Vec<Settled>, Error> {
    let action = format!("record the status `{}` for", refused.outcome.status());
    let reason = refused::reason(&action, &cause);
    let (claim, outcome) = (
        refused.claim,
        Outcome::Failed {
            error: reason.clone(),
        },
    );
    let failure = [&Settlement { claim, outcome }];
    match engine.retry(|| settle_each(engine, &failure)).await {
        Err(error) if engine.connections.is_refusal(&error) => {
            refused::set_aside(engine, claim.id, &reason).await?;
            Ok(vec![Settled::Stale])
        }
        answer => answer,
    }
}

/// The usual case needs no reading. If the answer is not `true`, nothing has changed for the tasks
/// that are left in `successes`.
async fn succeed_all(
    engine: &Engine,
    successes: &mut Vec<(usize, &Settlement)>,
) -> Result<bool, Error> {
    let tasks = |all: &[(_, &Settlement)]| Vec::from_iter(all.iter().map(|it| (it.1.claim, None)));
    let dialect = engine.connections.dialect.sql();
    if dialect.has_functions && !successes.is_empty() {
        let mut session = engine.checked().await?.writer().await?;
        let left = functions::succeed(&mut session, &tasks(successes)).await?;
        let left = HashSet::<_>::from_iter(left);
        successes.retain(|(_, one)| left.contains(&one.claim.id));
    }
    // Each token is a value of its own, and one statement holds only so many.
    let tokens = HashSet::<_>::from_iter(successes.iter().map(|(_, one)| one.claim.token));
    if tokens.is_empty() || tokens.len() > dialect.max_updated_rows {
        return Ok(tokens.is_empty());
    }
    let mut tx = engine.begin().await?;
    // The function has left only the tasks that are not plain.
    let has_followers = dialect.has_functions.then_some(true);
    match write::succeed(&mut tx, &tasks(successes), has_followers).await? {
        true => engine.commit(tx).await.map(|()| true),
        false => tx.rollback().await.map(|()| false),
    }
}

async fn settle_each(engine: &Engine, settlements: &[&Settlement]) -> Result<Vec<Settled>, Error> {
    let mut tx = engine.begin().await?;
    let ids = settlements.iter().map(|one| one.claim.id);
    let processing = with_ids(ids.clone()).then(sql!("AND {IsProcessing} {LockOrSkip}"));
    let mut locked = write::lock(&mut tx, processing).await?;
    let places: HashMap<_, usize> = locked.iter().map(|task| task.id).zip(0..).collect();
    let others =
        records::load_ids(&mut tx, ids.filter(|id| !places.contains_key(id)).collect()).await?;
    let others: HashMap<_, _> = others.into_iter().map(|task| (task.id, task)).collect();
    let now = tx.now().await?;

    let answer = |Settlement { claim, outcome }: &Settlement| match (
        places.get(&claim.id),
        others.get(&claim.id),
    ) {
        (Some(&at), _) => rules::settle(&mut locked[at], claim.token, outcome, now),
        (None, Some(task)) => rules::stale_answer(task, claim.token).unwrap_or(Settled::Busy),
        (None, None) => Settled::Stale,
    };
    let answers = settlements.iter().copied().map(answer).collect();
    write::save(&mut tx, locked).await?;
    let mut unannounced = Vec::new();
    for task in others
        .values()
        .filter(|task| task.status == Status::Succeeded)
    {
        if task.lease.is_some() {
            // A single statement completed it, and left no nudge.
            unannounced.push((Some(Status::Processing), task));
        } else if task.parent.is_some() || task.has_dependents {
            // `complete_in` left its nudge, but wakes nobody.
            tx.wake_kind(&task.kind);
        }
    }
    write::follow_up(&mut tx, unannounced).await?;
    engine.commit(tx).await.map(|()| answers)
}

async fn abandon(engine: &Engine, tokens: &[Token]) -> Result<(), Error> {
    if tokens.is_empty() {
        return Ok(());
    }
    let theirs = &sql!("token IN ?", Arg::list(tokens.iter().copied()));
    let ids = records::find_processing(engine, theirs.clone()).await?;
    let abandon = |ids: &[TaskId]| {
        let lock = with_ids(ids.iter().copied()).then(sql!("ORDER BY id {Lock}"));
        async move {
            let mut tx = engine.begin().await?;
            let mut tasks = write::lock(&mut tx, lock).await?;
            let now = tx.now().await?;
            tasks
                .iter_mut()
                .for_each(|task| rules::abandon(task, tokens, now));
            write::save(&mut tx, tasks).await?;
            engine.commit(tx).await.map(|()| Vec::new())
        }
    };
    let give_up = |&id: &TaskId, cause| async move {
        let reason = refused::reason("hand back", &cause);
        refused::give_up(engine, id, theirs.clone(), &reason)
            .await
            .map(|failed| vec![failed])
    };
    engine
        .connections
        .around_refusals(&ids, abandon, give_up)
        .await
        .map(drop)
}

/// Saves progress as [`rules::checkpoint`] does, but without reading the task first.
pub(crate) async fn checkpoint(engine: &Engine, claim: Claim, progress: &str) -> Result<(), Error> {
    let save = || async {
        let mut tx = engine.begin().await?;
        let save = sql!(
            "UPDATE taskwheel_tasks {ById}
             SET recoveries = CASE WHEN checkpoint = ? THEN recoveries ELSE 0 END, checkpoint = ? WHERE",
            progress, progress
        );
        let saved = tx
            .execute(save.then(write::owned(tx.dialect, &[claim])))
            .await?
            .rows
            > 0;
        engine.commit(tx).await?;
        saved.then_some(()).ok_or(Error::Stale)
    };
    engine.retry(save).await
}

/// Makes the task a success in the caller's transaction.
pub(crate) async fn complete(
    session: &mut Session<'_>,
    claim: Claim,
    output: Option<&str>,
    has_followers: Option<bool>,
) -> Result<(), Error> {
    let is_owned = write::succeed(session, &[(claim, output)], has_followers).await?;
    is_owned.then_some(()).ok_or(Error::Stale)
}

/// Makes all the tasks successes in the caller's transaction, each with its output, or none.
pub(crate) async fn complete_all(
    session: &mut Session<'_>,
    tasks: &[(Claim, Option<String>)],
    has_followers: Option<bool>,
) -> Result<(), Error> {
    session.require_atomic("completing a batch")?;
    // The savepoint ends with the caller's transaction, so releasing it would waste a round trip.
    session.script("SAVEPOINT taskwheel_batch").await?;
    let dialect = session.dialect;
    let bytes = |(_, output): &(_, Option<String>)| output.as_ref().map_or(0, String::len);
    for chunk in session.chunks(tasks, dialect.sql().max_updated_rows, bytes) {
        let chunk = Vec::from_iter(chunk.iter().map(|(claim, it)| (*claim, it.as_deref())));
        if !write::succeed(session, &chunk, has_followers).await? {
            return undo_completions(session, tasks)
                .await
                .and(Err(Error::Stale));
        }
    }
    Ok(())
}

/// Rolls back to the savepoint. MySQL keeps the rows locked and undoes the session's mark, so the
/// mark is made again for recovery to find, should the caller now stall.
async fn undo_completions(
    session: &mut Session<'_>,
    tasks: &[(Claim, Option<String>)],
) -> Result<(), Error> {
    session.avoid_stale_plans();
    session
        .script("ROLLBACK TO SAVEPOINT taskwheel_batch")
        .await?;
    let claims = Vec::from_iter(tasks.iter().map(|&(claim, _)| claim));
    for claims in claims.chunks(session.dialect.sql().max_updated_rows) {
        let mark = sql!("UPDATE taskwheel_tasks {ById} SET token = token {MarkSessionInRow} WHERE");
        let mark = mark.then(write::owned(session.dialect, claims));
        session
            .execute(mark.then(sql!("{MarkSessionByLock}")))
            .await?;
    }
    Ok(())
}
