//! A claim: look for due tasks, wake those whose wait is over, move the lines that can move,
//! and take what was found.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    time::Duration,
};

use parking_lot::Mutex;

use super::{
    arrivals,
    functions::ClaimFunction,
    levels::KindClaim,
    lines,
    probe::{PageStarts, Probe, probe},
    refused,
    review_rounds::review_nudged,
    take::take,
    turns::{self, Queue},
};
use crate::{
    Error,
    store::{
        ClaimRequest, Claimed, ClaimedTask, Remaining,
        sql::{engine::Engine, text::sql},
    },
    time::later,
};

/// How soon to ask again if another transaction was acting on the arrivals, or was in their way.
const ARRIVALS_WAIT: Duration = Duration::from_millis(50);

/// What a store's earlier claims have learnt. It saves round trips, and changes no answer.
#[derive(Default)]
pub(crate) struct ClaimHints {
    function: ClaimFunction,
    page_starts: PageStarts,
}

pub(crate) async fn claim(
    engine: &Engine,
    hints: &ClaimHints,
    request: &ClaimRequest,
) -> Result<Claimed, Error> {
    if let Some(claimed) = hints.function.claim(engine, request).await? {
        return Ok(claimed);
    }
    let page_starts = &hints.page_starts;
    if request.kinds.is_empty() {
        let now = engine.checked().await?.reader().await?.now().await?;
        return Ok(Claimed::new(now, Vec::new()));
    }
    let mut found = probe(engine, page_starts, request).await?;
    if !found.lease_is_live {
        return Err(Error::Stale);
    }
    let mut has_more = false;
    if found.has_reviews {
        // The box keeps this future from adding its size to that of every claim.
        has_more = Box::pin(review_nudged(engine)).await?;
        found = probe(engine, page_starts, request).await?;
    }
    let kinds = || Vec::from_iter(request.kinds.iter().map(|want| want.kind.as_str()));
    if found.has_nudges || found.has_missing_nudges {
        lines::promote(engine, &kinds(), found.has_missing_nudges).await?;
        found = probe(engine, page_starts, request).await?;
    }
    if found.has_arrivals {
        has_more |= Box::pin(arrivals::admit(engine, &kinds(), &found.taking_turns)).await?;
        found = probe(engine, page_starts, request).await?;
    }
    let queues = read_queues(engine, request, &found).await?;
    let mut claims = take_around_refusals(engine, request, &mut found, &queues).await?;
    look_beyond(engine, page_starts, request, &mut claims).await;
    match &mut claims[0].batch.remaining {
        remaining if has_more => *remaining = Remaining::Due,
        remaining @ (Remaining::Nothing | Remaining::Later(_)) if found.has_arrivals => {
            *remaining = remaining.and(Remaining::Held(Some(later(found.now, ARRIVALS_WAIT))));
        }
        _ => {}
    }
    let batches = claims.into_iter().map(|claim| claim.batch);
    Ok(Claimed::new(found.now, batches.collect()))
}

/// The queue of each of the request's kinds whose partitions take turns.
async fn read_queues(
    engine: &Engine,
    request: &ClaimRequest,
    probe: &Probe,
) -> Result<HashMap<String, Queue>, Error> {
    let kinds = request.kinds.iter().map(|want| want.kind.as_str());
    let kinds = Vec::from_iter(
        kinds.filter(|&it| probe.taking_turns.contains(it) && !probe.paused.contains(it)),
    );
    if kinds.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = Box::pin(engine.read_by_index(turns::select_queues(kinds))).await?;
    Ok(rows.iter().map(turns::queue).collect())
}

/// Takes the tasks. If the database refuses one, this asks for half as many, until it gets those
/// ahead of the refused task or finds that task alone.
async fn take_around_refusals(
    engine: &Engine,
    request: &ClaimRequest,
    probe: &mut Probe,
    queues: &HashMap<String, Queue>,
) -> Result<Vec<KindClaim>, Error> {
    let (mut smaller, mut refused_kinds) = (Cow::Borrowed(request), HashSet::new());
    loop {
        let marked = Mutex::default();
        let cause = match engine
            .retry(|| take(engine, &smaller, probe, queues, &marked))
            .await
        {
            Err(error) if engine.connections.is_refusal(&error) => error,
            answer => return answer,
        };
        let smaller = smaller.to_mut();
        probe.has_met_refusal = true;
        match marked.into_inner()[..] {
            [] => return Err(cause),
            [(kind, id)] => {
                let reason = refused::reason("start", &cause);
                refused::give_up(engine, id, sql!("status = 'pending'"), &reason).await?;
                (probe.has_set_aside, smaller.total) = (true, request.total);
                // A kind whose every task is refused must leave the others their turn.
                if !refused_kinds.insert(kind) {
                    smaller.kinds[kind].count = 0;
                }
            }
            ref several => smaller.total = (several.len() / 2).min(smaller.total.saturating_sub(1)),
        }
    }
}

/// Finds what remains of the kinds that ran dry past the probe's page. The tasks are already
/// ours, so after a failure those kinds simply stay due.
async fn look_beyond(
    engine: &Engine,
    page_starts: &PageStarts,
    request: &ClaimRequest,
    claims: &mut [KindClaim],
) {
    let mut tasks = claims.iter().flat_map(|claim| &claim.batch.tasks);
    let suspect = request.suspect && !tasks.any(ClaimedTask::is_suspect);
    let mut unsure: Vec<_> = (claims.iter_mut().zip(&request.kinds))
        .filter(|(claim, _)| claim.levels.is_empty() && !claim.batch.tasks.is_empty())
        .filter(|(claim, _)| {
            claim.batch.remaining == Remaining::Due && claim.of_partitions != Remaining::Due
        })
        .collect();
    if unsure.is_empty() {
        return;
    }
    let again = ClaimRequest {
        kinds: unsure.iter().map(|&(_, want)| want.clone()).collect(),
        suspect,
        ..request.clone()
    };
    let kinds = probe(engine, page_starts, &again)
        .await
        .unwrap_or_default()
        .kinds;
    for ((claim, _), due) in unsure.iter_mut().zip(kinds) {
        if due.levels.is_empty() {
            claim.batch.remaining = due.when_none_is_due().and(claim.of_partitions);
        }
    }
}
