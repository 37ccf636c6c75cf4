//! Every write under a claim's token: settling, checkpoints and `complete_in`.

use std::collections::{BTreeMap, HashMap};

use super::{
    records::{self, with_ids},
    serial,
};
use crate::{
    Error, Status, TaskId, TaskRecord,
    store::{
        Claim, Outcome, SettleRequest, Settled, Settlement, Token, rules,
        sql::{
            connection::Session,
            dialect::Fault,
            engine::Engine,
            text::{Arg, Fragment, Sql, sql},
        },
    },
};

const PLAIN_SUCCESS: Outcome = Outcome::Succeeded { output: None };

/// [`rules::settle`] for a success, on the tasks that `condition` picks. Attempts stop at
/// `MAX_COUNT`, as they do there.
fn succeed<'a>(output: Option<&'a str>, condition: Sql<'a>) -> Sql<'a> {
    let update = sql!(
        "UPDATE taskwheel_tasks {ById}
         SET status = 'succeeded', finished_at = {Now}, lease = NULL, cancel_requested = FALSE, output = ?,
             attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END
         WHERE",
        output,
    );
    update.then(condition)
}

/// The guard on every write by a worker.
fn owned(claim: Claim) -> Sql<'static> {
    sql!(
        "id = ? AND token = ? AND {IsProcessing}",
        claim.id,
        claim.token
    )
}

pub(crate) async fn settle(
    engine: &Engine,
    request: &SettleRequest,
) -> Result<Vec<Settled>, Error> {
    if !request.abandoned.is_empty() {
        engine.retry(|| abandon(engine, &request.abandoned)).await?;
    }
    let mut answers = vec![Settled::Applied(Status::Succeeded); request.settlements.len()];
    let (successes, mut others): (Vec<_>, Vec<_>) = request
        .settlements
        .iter()
        .enumerate()
        .partition(|(_, one)| one.outcome == PLAIN_SUCCESS);
    match succeed_all(engine, successes.iter().map(|(_, one)| one.claim)).await {
        Ok(true) => {}
        Err(error) if engine.connections.fault(&error) != Some(Fault::Contention) => {
            return Err(error);
        }
        _ => others.extend(successes),
    }
    if !others.is_empty() {
        let (places, settlements): (Vec<_>, Vec<_>) = others.into_iter().unzip();
        let settled = engine.retry(|| settle_each(engine, &settlements)).await?;
        places
            .into_iter()
            .zip(settled)
            .for_each(|(at, answer)| answers[at] = answer);
    }
    Ok(answers)
}

/// The usual case, which needs no reading: all the tasks succeed, or nothing changes.
async fn succeed_all(engine: &Engine, claims: impl Iterator<Item = Claim>) -> Result<bool, Error> {
    let mut by_token = BTreeMap::<_, Vec<_>>::new();
    claims.for_each(|claim| by_token.entry(claim.token).or_default().push(claim.id));
    if by_token.is_empty() {
        return Ok(true);
    }
    let mut tx = engine.begin().await?;
    for (token, ids) in by_token {
        let (count, ids) = (ids.len(), Arg::list(ids));
        let with_serial_key = |test| {
            let owned = sql!(
                "id IN ? AND token = ? AND {IsProcessing} AND serial_key {test}",
                ids.clone(),
                token
            );
            succeed(None, owned)
        };
        let plain = tx.execute(with_serial_key("IS NULL")).await?.rows;
        if plain < count {
            if plain + tx.execute(with_serial_key("IS NOT NULL")).await?.rows < count {
                return tx.rollback().await.map(|()| false);
            }
            serial::nudge_lines_of(&mut tx, ids).await?;
        }
    }
    engine.commit(tx).await.map(|()| true)
}

async fn settle_each(engine: &Engine, settlements: &[&Settlement]) -> Result<Vec<Settled>, Error> {
    let mut tx = engine.begin().await?;
    let ids = settlements.iter().map(|one| one.claim.id);
    let mut locked = by_id(
        records::load(
            &mut tx,
            with_ids(ids.clone()).then(sql!("AND {IsProcessing} {LockOrSkip}")),
        )
        .await?,
    );
    let rest: Vec<_> = ids.filter(|id| !locked.contains_key(id)).collect();
    let unlocked = match rest.is_empty() {
        true => HashMap::new(),
        false => by_id(records::load(&mut tx, with_ids(rest)).await?),
    };
    let now = tx.now().await?;

    let (mut succeeded, mut released, mut others) = (Vec::new(), Vec::new(), Vec::new());
    let mut answer = |Settlement { claim, outcome }: &Settlement| {
        let Some(task) = locked.get_mut(&claim.id) else {
            return unlocked.get(&claim.id).map_or(Settled::Stale, |task| {
                rules::refusal(task, claim.token).unwrap_or(Settled::Busy)
            });
        };
        rules::refusal(task, claim.token).unwrap_or_else(|| {
            rules::settle(task, claim.token, outcome, now);
            match (outcome, task.status) {
                (&PLAIN_SUCCESS, _) => succeeded.push(task.clone()),
                (Outcome::Released, Status::Pending) => released.push(task.clone()),
                _ => others.push(task.clone()),
            }
            Settled::Applied(task.status)
        })
    };
    let answers = settlements.iter().map(|one| answer(one)).collect();

    records::save_alike(&mut tx, &succeeded, succeed(None, Sql::default())).await?;
    let release = sql!("UPDATE taskwheel_tasks {ById} SET status = 'pending', lease = NULL WHERE");
    records::save_alike(&mut tx, &released, release).await?;
    records::save(&mut tx, &others).await?;
    engine.commit(tx).await.map(|()| answers)
}

async fn abandon(engine: &Engine, tokens: &[Token]) -> Result<(), Error> {
    let mut tx = engine.begin().await?;
    let theirs = sql!("token IN ?", Arg::list(tokens.iter().copied()));
    let mut tasks = records::lock_processing(&mut tx, theirs, usize::MAX, Fragment::Lock).await?;
    let now = tx.now().await?;
    tasks
        .iter_mut()
        .for_each(|task| rules::abandon(task, tokens, now));
    records::save(&mut tx, &tasks).await?;
    engine.commit(tx).await
}

pub(crate) async fn checkpoint(engine: &Engine, claim: Claim, progress: &str) -> Result<(), Error> {
    engine
        .retry(|| async {
            let mut tx = engine.begin().await?;
            let save = sql!(
                "UPDATE taskwheel_tasks {ById} SET checkpoint = ? WHERE",
                progress
            );
            let saved = tx.execute(save.then(owned(claim))).await?.rows > 0;
            engine.commit(tx).await?;
            saved.then_some(()).ok_or(Error::Stale)
        })
        .await
}

/// Makes the task a success in the caller's transaction.
pub(crate) async fn complete(
    session: &mut Session<'_>,
    claim: Claim,
    output: Option<&str>,
) -> Result<(), Error> {
    session.avoid_stale_plans();
    let plain = succeed(output, owned(claim).then(sql!("AND serial_key IS NULL")));
    if session.execute(plain).await?.rows > 0 {
        return Ok(());
    }
    let serial = sql!("SELECT serial_key FROM taskwheel_tasks {ById} WHERE").then(owned(claim));
    let serial = serial.then(sql!("{Lock}"));
    let serial_key = session
        .fetch(serial)
        .await?
        .pop()
        .ok_or(Error::Stale)?
        .text("serial_key");
    session.require_atomic("completing a task with a serial key")?;
    let update = succeed(output, owned(claim));
    session.execute(update).await?;
    serial::nudge(session, vec![&serial_key]).await
}

fn by_id(tasks: Vec<TaskRecord>) -> HashMap<TaskId, TaskRecord> {
    tasks.into_iter().map(|task| (task.id, task)).collect()
}
