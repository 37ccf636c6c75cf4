//! The look before a claim: which kinds have due tasks, and at which priorities.
//!
//! The ready index is ordered by kind, rank (the negated priority) and `run_at`. Walking it would
//! pass every future task of a better rank, so the probe reads a short page, then jumps to the
//! next rank. It remembers where it jumped to, and so is one statement on most days. Among
//! thousands of ranks jumps cost more than they save, so it lets the database scan the rest.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;

use crate::{
    Error,
    store::{
        ClaimRequest, ClaimedTask, Remaining,
        sql::{
            engine::Engine,
            schema::{USABLE_FROM, VERSION},
            text::{Lookup, MAX_LOOKUPS, Sql, sql},
        },
    },
    task::limits::MAX_COUNT,
    time::later,
};

const PAGE: usize = 8;
/// This many are enough for a worthwhile batch, even if each rank has one task.
const MAX_LEVELS: usize = 64;
const MAX_JUMPS: usize = 1000;
/// A scan finds only tasks that are due, so the consumer is told to ask again this soon.
const SCAN_AGAIN_AFTER: Duration = Duration::from_secs(1);
const BEST_RANK: i64 = -(i16::MAX as i64);

/// For each kind, the ranks at which its last probe began a page after the first.
#[derive(Default)]
pub(super) struct PageStarts(Mutex<HashMap<String, Vec<i64>>>);

impl PageStarts {
    fn of(&self, kind: &str) -> Vec<i64> {
        self.0.lock().get(kind).cloned().unwrap_or_default()
    }

    fn remember(&self, kind: &str, starts: Vec<i64>) {
        match starts.is_empty() {
            true => self.0.lock().remove(kind),
            false => self.0.lock().insert(kind.to_owned(), starts),
        };
    }
}

type Page = Vec<(i64, DateTime<Utc>)>;

#[derive(Default)]
pub(super) struct Probe {
    pub(super) now: DateTime<Utc>,
    pub(super) lease_is_live: bool,
    pub(super) has_nudges: bool,
    /// Whether plain SQL has put a task of these kinds in a line, and left no nudge.
    pub(super) has_missing_nudges: bool,
    pub(super) has_set_aside: bool,
    pub(super) has_reviews: bool,
    /// Whether a partition of these kinds has news that no claim has acted on.
    pub(super) has_arrivals: bool,
    /// Whether the database has refused a write of this claim.
    pub(super) has_met_refusal: bool,
    /// What each kind of the request has due.
    pub(super) kinds: Vec<DueTasks>,
    pub(super) paused: HashSet<String>,
    /// The kinds that have, or have had, partitions.
    pub(super) taking_turns: HashSet<String>,
    pub(super) limited: HashSet<String>,
}

#[derive(Debug, Default)]
pub(super) struct DueTasks {
    /// The ranks with due tasks, best first.
    pub(super) levels: Vec<Level>,
    /// Whether there may be more such ranks.
    pub(super) is_partial: bool,
    next_due: Option<DateTime<Utc>>,
    /// The rank at which the jumps ran out.
    unread_from: Option<i64>,
}

impl DueTasks {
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

/// The bound on `recoveries` by which a claim passes over suspects.
pub(super) fn recoveries_below(suspect: bool) -> u32 {
    if suspect {
        MAX_COUNT
    } else {
        ClaimedTask::SUSPECT_RECOVERIES
    }
}

pub(super) async fn probe(
    engine: &Engine,
    page_starts: &PageStarts,
    request: &ClaimRequest,
) -> Result<Probe, Error> {
    let kinds = || request.kinds.iter().map(|want| want.kind.as_str());
    let mut wanted: Vec<_> = kinds().map(|kind| (kind, BEST_RANK)).collect();
    for kind in kinds() {
        wanted.extend(page_starts.of(kind).into_iter().map(|rank| (kind, rank)));
    }
    let (mut probe, mut pages) = (Probe::default(), HashMap::new());
    loop {
        for (at, starts) in wanted.chunks(MAX_LOOKUPS).enumerate() {
            let is_first = at == 0 && probe.kinds.is_empty();
            let read = read_pages(engine, request, starts, is_first.then_some(&mut probe)).await?;
            pages.extend(starts.iter().copied().zip(read));
        }
        wanted.clear();
        probe.kinds.clear();
        for kind in kinds() {
            let mut starts = Vec::new();
            probe.kinds.push(match probe.paused.contains(kind) {
                true => DueTasks::default(),
                false => walk(probe.now, &mut starts, |rank| pages.get(&(kind, rank))),
            });
            let last_start = starts.last().map(|&rank| (kind, rank));
            wanted.extend(last_start.filter(|start| !pages.contains_key(start)));
            page_starts.remember(kind, starts);
        }
        if wanted.is_empty() {
            break;
        }
    }
    for (kind, due_tasks) in kinds().zip(&mut probe.kinds) {
        if let Some(rank) = due_tasks.unread_from {
            let start = Lookup::new(kind, rank, MAX_LEVELS);
            Box::pin(scan(engine, request, start, probe.now, due_tasks)).await?;
        }
    }
    Ok(probe)
}

/// Adds the ranks of the first due tasks from `start` on.
async fn scan(
    engine: &Engine,
    request: &ClaimRequest,
    start: Lookup<'_>,
    now: DateTime<Utc>,
    due_tasks: &mut DueTasks,
) -> Result<(), Error> {
    let first_due = sql!(
        "SELECT {Rank} AS number FROM taskwheel_tasks {ByReady}
         WHERE status = 'pending' AND blocked = 0 AND kind = ? AND {Rank} >= ? AND run_at <= ? AND recoveries < ?
         ORDER BY {Rank}, run_at LIMIT ?",
        start.name,
        start.number,
        now,
        recoveries_below(request.suspect),
        start.limit,
    );
    let rows = engine.read_by_index(first_due).await?;
    due_tasks.is_partial = rows.len() == start.limit;
    let ranks = Vec::from_iter(rows.iter().map(|row| row.int("number")));
    let mut levels = ranks.chunk_by(PartialEq::eq).peekable();
    while let Some(tasks) = levels.next() {
        let runs_on = due_tasks.is_partial && levels.peek().is_none();
        due_tasks.levels.push(Level {
            rank: tasks[0],
            due: (!runs_on).then_some(tasks.len()),
        });
    }
    let again = later(now, SCAN_AGAIN_AFTER);
    due_tasks.next_due = Some(due_tasks.next_due.map_or(again, |time| time.min(again)));
    Ok(())
}

/// Reads a page at each start, and with the same statement fills in `facts`.
async fn read_pages(
    engine: &Engine,
    request: &ClaimRequest,
    starts: &[(&str, i64)],
    mut facts: Option<&mut Probe>,
) -> Result<Vec<Page>, Error> {
    // A row that is no task has one of these in place of a lookup's index.
    const LEASE: i64 = -1;
    const NUDGES: i64 = -2;
    const KIND: i64 = -3;
    const SET_ASIDE: i64 = -4;
    const MISSING_NUDGES: i64 = -5;
    const SCHEMA: i64 = -6;
    const REVIEWS: i64 = -7;
    const ARRIVALS: i64 = -8;

    let lookups = Vec::from_iter(
        starts
            .iter()
            .map(|&(kind, rank)| Lookup::new(kind, rank, PAGE)),
    );
    let tasks = engine
        .connections
        .dialect
        .first_ready(&lookups, recoveries_below(request.suspect));
    let mut other_facts = sql!(
        "UNION ALL SELECT {LEASE}, (SELECT COUNT(*) FROM taskwheel_leases WHERE id = ? AND expires_at > {Now}), {Now}, NULL
         UNION ALL SELECT {NUDGES}, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL
         UNION ALL SELECT {REVIEWS}, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
         UNION ALL SELECT {SET_ASIDE}, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
         UNION ALL SELECT {SCHEMA}, {USABLE_FROM}, NULL, NULL FROM taskwheel_migrations
         UNION ALL SELECT {KIND}, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END
                 + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
             FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL",
        request.lease,
    );
    let mut add_if_any = |fact: i64, rows: Sql<'static>| {
        let kinds = request.kinds.iter().map(|want| (&want.kind).into());
        // A list would make the statement a one-off.
        let kinds = Sql::new(vec!["?"; request.kinds.len()].join(","), kinds.collect());
        let any = sql!("UNION ALL SELECT {fact}, (SELECT id")
            .then(rows)
            .then(sql!("kind IN ("))
            .then(kinds);
        other_facts = std::mem::take(&mut other_facts)
            .then(any)
            .then(sql!(") LIMIT 1), NULL, NULL"));
    };
    add_if_any(
        ARRIVALS,
        sql!("FROM taskwheel_arrivals {ByArrivalKind} WHERE"),
    );
    if !engine.connections.dialect.sql().nudges_by_trigger {
        add_if_any(
            MISSING_NUDGES,
            sql!("FROM taskwheel_tasks {ByBlocked} WHERE status = 'pending' AND blocked > 1 AND"),
        );
    }
    let mut pages = vec![Page::new(); starts.len()];
    let rows = engine.read(tasks.then(other_facts)).await;
    if let Err(error) = &rows
        && (matches!(error, Error::Schema(_)) || engine.connections.fault(error).is_some())
    {
        // A migration that has broken the statement is the better explanation.
        engine.reread_version().await?;
    }
    for row in rows? {
        let number = row.int("number");
        match (row.int("lookup"), &mut facts) {
            (page @ 0.., _) => pages[page as usize].push((number, row.time("run_at"))),
            (LEASE, Some(facts)) => {
                (facts.lease_is_live, facts.now) = (number != 0, row.time("run_at"))
            }
            (SCHEMA, _) if number > VERSION as i64 => engine.reread_version().await?,
            (NUDGES, Some(facts)) => facts.has_nudges = number != 0,
            (REVIEWS, Some(facts)) => facts.has_reviews = number != 0,
            (ARRIVALS, Some(facts)) => facts.has_arrivals = number != 0,
            (MISSING_NUDGES, Some(facts)) => facts.has_missing_nudges = number != 0,
            (SET_ASIDE, Some(facts)) => facts.has_set_aside = number != 0,
            (KIND, Some(facts)) => {
                let sets = [
                    &mut facts.paused,
                    &mut facts.taking_turns,
                    &mut facts.limited,
                ];
                for (bit, set) in sets.into_iter().enumerate() {
                    set.extend((number & (1 << bit) != 0).then(|| row.text("kind")));
                }
            }
            _ => {}
        }
    }
    pages.iter_mut().for_each(|page| page.sort_unstable());
    Ok(pages)
}

/// Reads a kind's pages in order, as far as they are at hand, and lists the jumps in `starts`.
fn walk<'p>(
    now: DateTime<Utc>,
    starts: &mut Vec<i64>,
    page_at: impl Fn(i64) -> Option<&'p Page>,
) -> DueTasks {
    let mut due_tasks = DueTasks::default();
    let mut start = BEST_RANK;
    while let Some(page) = page_at(start) {
        let last_of_full = page.get(PAGE - 1);
        for tasks in page.chunk_by(|a, b| a.0 == b.0) {
            let (rank, due) = (
                tasks[0].0,
                tasks.partition_point(|&(_, run_at)| run_at <= now),
            );
            let next_due = tasks.get(due).map(|&(_, run_at)| run_at);
            due_tasks.next_due = due_tasks.next_due.into_iter().chain(next_due).min();
            let runs_on = next_due.is_none() && last_of_full.is_some_and(|last| last.0 == rank);
            due_tasks.levels.extend((due > 0).then_some(Level {
                rank,
                due: (!runs_on).then_some(due),
            }));
        }
        let Some(&(last_rank, _)) = last_of_full else {
            break;
        };
        if due_tasks.levels.len() >= MAX_LEVELS {
            due_tasks.is_partial = true;
            break;
        }
        start = last_rank + 1;
        if starts.len() + 1 == MAX_JUMPS {
            due_tasks.unread_from = Some(start);
            break;
        }
        starts.push(start);
    }
    due_tasks
}
