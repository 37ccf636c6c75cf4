//! The look before a claim: which kinds have due tasks, and at which priorities.
//!
//! The ready index is ordered by kind, rank (the negated priority) and `run_at`. Walking it would
//! pass every future task of a better rank, so the probe reads a short page, then jumps to the
//! next rank. It remembers where it jumped to, and so is one statement on most days.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;

use super::{
    engine::Engine,
    statement::{Arm, MAX_ARMS, sql},
};
use crate::{
    Error,
    store::{ClaimRequest, Remaining},
    task::{SUSPECT_RECOVERIES, limits::MAX_COUNT},
};

const PAGE: usize = 8;
/// Enough for a worthwhile batch, even if each rank has one task.
const MAX_LEVELS: usize = 64;
const BEST_RANK: i64 = -(i16::MAX as i64);

/// For each kind, the ranks at which its last probe began a page after the first.
pub(super) type Bookmarks = Mutex<HashMap<String, Vec<i64>>>;

type Page = Vec<(i64, DateTime<Utc>)>;

#[derive(Default)]
pub(super) struct Probe {
    pub(super) now: DateTime<Utc>,
    pub(super) lease_is_live: bool,
    pub(super) has_nudges: bool,
    /// One for each kind asked.
    pub(super) outlooks: Vec<Outlook>,
    paused: HashSet<String>,
    pub(super) limited: HashSet<String>,
}

#[derive(Debug, Default)]
pub(super) struct Outlook {
    /// The ranks with due tasks, best first.
    pub(super) levels: Vec<Level>,
    /// Whether there may be more such ranks.
    pub(super) is_partial: bool,
    next_due: Option<DateTime<Utc>>,
}

impl Outlook {
    pub(super) fn when_none_is_due(&self) -> Remaining {
        self.next_due.map_or(Remaining::Nothing, Remaining::Later)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub(super) rank: i64,
    /// How many are due; `None` if they ran past the page.
    pub(super) due: Option<usize>,
}

/// A claim's bound on `recoveries`, which passes over suspects.
pub(super) fn recoveries_below(suspect: bool) -> u32 {
    if suspect {
        MAX_COUNT
    } else {
        SUSPECT_RECOVERIES
    }
}

impl Engine {
    pub(super) async fn probe(&self, request: &ClaimRequest) -> Result<Probe, Error> {
        let kinds = || request.kinds.iter().map(|want| want.kind.as_str());
        let mut wanted: Vec<_> = kinds().map(|kind| (kind, BEST_RANK)).collect();
        for kind in kinds() {
            let bookmarks = self.bookmarks.lock();
            wanted.extend(
                bookmarks
                    .get(kind)
                    .into_iter()
                    .flatten()
                    .map(|&rank| (kind, rank)),
            );
        }
        let (mut probe, mut pages) = (Probe::default(), HashMap::new());
        loop {
            for (at, starts) in wanted.chunks(MAX_ARMS).enumerate() {
                let is_first = at == 0 && probe.outlooks.is_empty();
                let read = self
                    .read_pages(request, starts, is_first.then_some(&mut probe))
                    .await?;
                pages.extend(starts.iter().copied().zip(read));
            }
            wanted.clear();
            probe.outlooks.clear();
            for kind in kinds() {
                let mut starts = Vec::new();
                let outlook = match probe.paused.contains(kind) {
                    true => Outlook::default(),
                    false => walk(probe.now, &mut starts, |rank| pages.get(&(kind, rank))),
                };
                wanted.extend(
                    starts
                        .last()
                        .map(|&rank| (kind, rank))
                        .filter(|at| !pages.contains_key(at)),
                );
                probe.outlooks.push(outlook);
                self.remember(kind, starts);
            }
            if wanted.is_empty() {
                return Ok(probe);
            }
        }
    }

    fn remember(&self, kind: &str, starts: Vec<i64>) {
        let mut bookmarks = self.bookmarks.lock();
        if starts.is_empty() {
            bookmarks.remove(kind);
        } else {
            bookmarks.insert(kind.to_owned(), starts);
        }
    }

    /// Reads a page at each start, and with the same statement fills in `facts`.
    async fn read_pages(
        &self,
        request: &ClaimRequest,
        starts: &[(&str, i64)],
        mut facts: Option<&mut Probe>,
    ) -> Result<Vec<Page>, Error> {
        let arms: Vec<_> = starts
            .iter()
            .map(|&(name, number)| Arm {
                name,
                number,
                limit: PAGE,
            })
            .collect();
        // The first column tells the rows apart. From 0: a task of that arm. -1: whether the lease
        // lives, and the time. -2: the oldest nudge. -3: a kind that is paused (1) or limited (0).
        let statement = self.adapter.heads(&arms, recoveries_below(request.suspect)).then(sql!(
            "UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases WHERE id = ? AND expires_at > {now}), {now}, NULL
             UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL
             UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END, NULL, kind FROM taskwheel_kinds
                 WHERE paused OR concurrency IS NOT NULL OR rate_count IS NOT NULL",
            request.lease,
        ));
        let rows = self
            .retry(|| async { self.reader().await?.fetch(statement.clone()).await })
            .await?;
        let mut pages = vec![Page::new(); starts.len()];
        for row in rows {
            match (row.int(0), &mut facts) {
                (0.., _) => pages[row.size(0)].push((row.int(1), row.time(2))),
                (-1, Some(facts)) => (facts.lease_is_live, facts.now) = (row.flag(1), row.time(2)),
                (-2, Some(facts)) => facts.has_nudges = row.flag(1),
                (_, Some(facts)) if row.flag(1) => drop(facts.paused.insert(row.text(3))),
                (_, Some(facts)) => drop(facts.limited.insert(row.text(3))),
                (_, None) => {}
            }
        }
        pages.iter_mut().for_each(|page| page.sort_unstable());
        Ok(pages)
    }
}

/// Reads a kind's pages in order, as far as they are at hand, and lists the jumps in `starts`.
fn walk<'p>(
    now: DateTime<Utc>,
    starts: &mut Vec<i64>,
    page_at: impl Fn(i64) -> Option<&'p Page>,
) -> Outlook {
    let mut outlook = Outlook::default();
    let mut start = BEST_RANK;
    while let Some(page) = page_at(start) {
        let last_of_full = page.get(PAGE - 1);
        for tasks in page.chunk_by(|a, b| a.0 == b.0) {
            let (rank, due) = (
                tasks[0].0,
                tasks.partition_point(|&(_, run_at)| run_at <= now),
            );
            let next_due = tasks.get(due).map(|&(_, run_at)| run_at);
            outlook.next_due = outlook.next_due.into_iter().chain(next_due).min();
            let runs_on = next_due.is_none() && last_of_full.is_some_and(|last| last.0 == rank);
            outlook.levels.extend((due > 0).then_some(Level {
                rank,
                due: (!runs_on).then_some(due),
            }));
        }
        let Some(&(last_rank, _)) = last_of_full else {
            break;
        };
        if outlook.levels.len() >= MAX_LEVELS {
            outlook.is_partial = true;
            break;
        }
        start = last_rank + 1;
        starts.push(start);
    }
    outlook
}
