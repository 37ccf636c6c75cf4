//! Claiming one kind's tasks.

use chrono::{DateTime, Utc};

use super::{
    queue::{NO_PARTITION, Ready},
    table::{Kind, Table},
};
use crate::store::{
    Batch, ClaimRequest, Remaining, Want,
    rules::{self, Budget},
};

pub(super) fn claim_kind(
    table: &mut Table,
    request: &ClaimRequest,
    want: &Want,
    budget: &mut Budget,
    now: DateTime<Utc>,
) -> Batch {
    let kind = table.index.kinds.get(&want.kind);
    let Some(kind) = kind.filter(|kind| !kind.paused) else {
        return Batch::default();
    };
    let count = want.count.min(kind.limiter.allowance(kind.running, now));
    let takes_turns =
        !kind.partitions.is_empty() || kind.limiter.limits.of_each_partition().is_limited();
    let mut batch = match takes_turns {
        true => take_turns(table, request, &want.kind, count, budget),
        false => take(table, request, (&want.kind, NO_PARTITION), count, budget),
    };

    let kind = table.index.kind(&want.kind);
    kind.limiter.spend(batch.tasks.len(), now);
    if batch.remaining == Remaining::Due {
        batch.remaining = kind.limiter.remaining(kind.running, now);
    }
    batch.limited |= kind.limiter.limits.is_limited();
    batch
}

/// The ready tasks of a partition, if it has any, and the number of its running ones.
fn tasks_of<'a>(kind: &'a Kind, partition: &str) -> (Option<&'a Ready>, usize) {
    let tasks = match partition {
        NO_PARTITION => Some(&kind.unpartitioned),
        name => kind.partitions.tasks.get(name),
    };
    (tasks.map(|it| &it.ready), tasks.map_or(0, |it| it.running))
}

fn take(
    table: &mut Table,
    request: &ClaimRequest,
    (kind, partition): (&str, &str),
    count: usize,
    budget: &mut Budget,
) -> Batch {
    let (now, kind) = (table.now, table.index.kinds.get(kind));
    let Some(ready) = kind.and_then(|kind| tasks_of(kind, partition).0) else {
        return Batch::default();
    };
    let later = ready
        .next_after(now)
        .map_or(Remaining::Nothing, Remaining::Later);
    let due = ready.due(now).filter_map(|id| table.get(id));
    let batch = budget.fill(due.filter(|task| !task.is_expired(now)), count, later);
    for claimed in &batch.tasks {
        table.update(claimed.id, |task| rules::claim(task, request, now));
    }
    batch
}

/// Takes one task from each partition in turn.
fn take_turns(
    table: &mut Table,
    request: &ClaimRequest,
    name: &str,
    count: usize,
    budget: &mut Budget,
) -> Batch {
    let (now, kind, mut batch) = (table.now, table.index.kind(name), Batch::default());
    let (limits, earliest) = (kind.limiter.limits, kind.unpartitioned.ready.earliest());
    kind.partitions.update(NO_PARTITION, |state| {
        state.reconsider(now);
        earliest
            .into_iter()
            .for_each(|time| state.arrive(time, now));
    });
    while let Some((partition, mut state)) = table.index.kind(name).partitions.first() {
        let partition = partition.clone();
        batch.remaining = state.remaining(table.index.kind(name).partitions.is_any_held(), now);
        if batch.remaining != Remaining::Due || batch.tasks.len() == count {
            return batch;
        }
        let running = tasks_of(table.index.kind(name), &partition).1;
        let share = state.allowance(&limits, running, now).min(1);
        let turn = take(table, request, (name, &partition), share, budget);
        if turn.tasks.len() < share && turn.remaining == Remaining::Due {
            // The request has no room for its task, so it keeps its place.
            return batch;
        }
        let kind = table.index.kind(name);
        let next_due = tasks_of(kind, &partition).0.and_then(Ready::earliest);
        state.end_turn(&limits, running, turn.tasks.len(), next_due, now);
        kind.partitions.requeue(&partition, state);
        batch.awaits_end |= state.is_held && partition == NO_PARTITION;
        batch.limited |= state.limits_in(&limits).is_limited();
        batch.tasks.extend(turn.tasks);
    }
    batch.remaining = Remaining::Nothing;
    batch
}
