//! The transaction of a claim.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::{
    levels::{KindClaim, take_levels},
    limits,
    probe::Probe,
    taker::Taker,
    turns::{Queue, take_turns},
};
use crate::{
    Error, TaskId,
    store::{ClaimRequest, Remaining, sql::engine::Engine},
};

/// Takes the tasks that the probe found, and those of the kinds that have `queues` of partitions.
/// So that a refusal can be traced, `marked` lists each task that it wrote, after the place of its
/// kind in the request.
pub(super) async fn take(
    engine: &Engine,
    request: &ClaimRequest,
    probe: &Probe,
    queues: &HashMap<String, Queue>,
    marked: &Mutex<Vec<(usize, TaskId)>>,
) -> Result<Vec<KindClaim>, Error> {
    let mut taker = Taker::new(request, probe, marked);
    let mut claims = Vec::with_capacity(request.kinds.len());
    for (place, (want, due)) in request.kinds.iter().zip(&probe.kinds).enumerate() {
        let mut claim = KindClaim::new(place, want, due);
        claim.batch.limited = probe.limited.contains(&*claim.kind);
        if let Some(queue) = queues.get(&*claim.kind) {
            claim.of_partitions = queue.remaining;
            claim.batch.limited |= queue.limits.of_each_partition().is_limited();
        }
        claims.push(claim);
    }
    let is_wanted = |claim: &KindClaim| {
        let has_due = !claim.levels.is_empty() || claim.of_partitions == Remaining::Due;
        has_due && claim.count.min(request.total) > 0
    };
    if !claims.iter().any(is_wanted) {
        claims
            .iter_mut()
            .for_each(|claim| claim.finish(Remaining::Due));
        return Ok(claims);
    }

    let mut tx = engine.begin().await?;
    // Two claims that served a kind's partitions at once would each favour those that it had locked.
    let needs_lock = |kind: &&str| probe.limited.contains(*kind) || queues.contains_key(*kind);
    let wanted = claims.iter().filter(|claim| is_wanted(claim));
    let locked = Vec::from_iter(wanted.map(|claim| &*claim.kind).filter(needs_lock));
    let mut limits = limits::lock(&mut tx, &locked).await?;
    for claim in &mut claims {
        claim.count = claim.count.min(limits.allowance(&claim.kind));
    }
    // The kinds are served in the request's order, and those with no queue share their statements.
    for claims in
        claims.chunk_by_mut(|a, b| !queues.contains_key(&*a.kind) && !queues.contains_key(&*b.kind))
    {
        match queues.get(&*claims[0].kind) {
            None => take_levels(&mut tx, &mut taker, claims).await?,
            Some(&queue) if is_wanted(&claims[0]) => {
                Box::pin(take_turns(&mut tx, &mut taker, &mut claims[0], queue)).await?;
            }
            Some(_) => {}
        }
    }
    for claim in &mut claims {
        if taker.has_queued {
            claim.of_partitions = Remaining::Due;
        }
        let if_due = limits
            .spend(&mut tx, &claim.kind, claim.batch.tasks.len())
            .await?;
        claim.finish(if_due);
    }
    engine.commit(tx).await.map(|()| claims)
}
