//! Taking the tasks with no partition that the probe found, priority by priority.

use std::{collections::VecDeque, sync::Arc};

use super::{
    probe::{DueTasks, Level},
    taker::Taker,
};
use crate::{
    Error,
    store::{
        Batch, Remaining, Want,
        sql::{
            connection::Session,
            text::{Lookup, MAX_LOOKUPS},
        },
    },
};

/// One kind's part of a claim in progress.
pub(super) struct KindClaim {
    pub(super) kind: Arc<str>,
    /// Its place in the request.
    pub(super) place: usize,
    /// How many more it may take.
    pub(super) count: usize,
    pub(super) levels: VecDeque<Level>,
    /// Whether due tasks may be left at a level that is no longer in `levels`.
    left_some: bool,
    /// What remains in its partitions.
    pub(super) of_partitions: Remaining,
    pub(super) batch: Batch,
}

impl KindClaim {
    pub(super) fn new(place: usize, want: &Want, due: &DueTasks) -> Self {
        Self {
            kind: want.kind.as_str().into(),
            place,
            count: want.count,
            levels: due.levels.iter().copied().collect(),
            left_some: due.is_partial,
            of_partitions: Remaining::Nothing,
            batch: Batch::new(Vec::new(), due.when_none_is_due()),
        }
    }

    /// Whether due tasks may be left.
    pub(super) fn has_due(&self) -> bool {
        self.left_some || !self.levels.is_empty() || self.of_partitions == Remaining::Due
    }

    /// Says what remains, which is `if_due` if due tasks may be left.
    pub(super) fn finish(&mut self, if_due: Remaining) {
        self.batch.remaining = match self.has_due() {
            true => if_due,
            false => self.batch.remaining.and(self.of_partitions),
        };
    }

    /// Leaves the levels, since a limit holds their tasks back.
    pub(super) fn hold(&mut self) {
        (self.levels, self.left_some) = Default::default();
        self.batch.awaits_end = true;
    }

    /// Drops the level that `lookup` read, if the `found` tasks were the last to be had there.
    fn close_level(&mut self, lookup: Lookup<'_>, found: usize, passed_over: bool) {
        let Some(at) = self
            .levels
            .iter()
            .position(|level| level.rank == lookup.number)
        else {
            return;
        };
        let level = &mut self.levels[at];
        level.due = level.due.map(|due| due - found);
        if level.due == Some(0) || found < lookup.limit {
            // Tasks that were locked may come back, and beyond a page the next due time is unknown.
            self.left_some |= level.due != Some(0) && !passed_over;
            self.levels.remove(at);
        }
    }
}

/// Takes from each kind's best levels, until its count, its levels or the request's room is used up.
pub(super) async fn take_levels(
    tx: &mut Session<'_>,
    taker: &mut Taker<'_>,
    claims: &mut [KindClaim],
) -> Result<(), Error> {
    let kinds = Vec::from_iter(claims.iter().map(|claim| Arc::clone(&claim.kind)));
    loop {
        // A driver's rows are several times the size of the tasks, so a round reads only so many.
        let (owners, lookups) =
            lookups(&kinds, claims, taker.room().min(tx.dialect.sql().max_rows));
        if lookups.is_empty() {
            return Ok(());
        }
        let places = Vec::from_iter(owners.iter().map(|&owner| claims[owner].place));
        let found = taker.take_ready(tx, &lookups, &places).await?;
        for ((owner, lookup), found) in owners.into_iter().zip(lookups).zip(found) {
            let claim = &mut claims[owner];
            claim.count -= found.tasks.len();
            claim.batch.tasks.extend(found.tasks);
            if let Some(read) = found.read {
                claim.close_level(lookup, read, found.passed_over);
            }
        }
        if taker.has_queued {
            return Ok(());
        }
    }
}

/// Makes a lookup for each level of each kind, up to the first level whose size is unknown. The
/// first list says to which of `claims` each lookup belongs.
fn lookups<'a>(
    kinds: &'a [Arc<str>],
    claims: &[KindClaim],
    mut total: usize,
) -> (Vec<usize>, Vec<Lookup<'a>>) {
    let mut lookups = Vec::new();
    for (owner, claim) in claims.iter().enumerate() {
        let mut count = claim.count;
        for level in &claim.levels {
            let limit = level.due.unwrap_or(usize::MAX).min(count).min(total);
            if limit == 0 || lookups.len() == MAX_LOOKUPS {
                break;
            }
            lookups.push((owner, Lookup::new(&kinds[owner], level.rank, limit)));
            (count, total) = (count - limit, total - limit);
        }
    }
    lookups.into_iter().unzip()
}
