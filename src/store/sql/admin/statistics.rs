//! Counting tasks: all of the unfinished ones, and the finished ones up to a limit.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use super::parts::{self, Part};
use crate::{
    Error, Statistics, Status, TaskId,
    store::{
        KindStatistics,
        sql::{
            connection::Session,
            text::{Lookup, LookupField, MAX_LOOKUPS, Sql, sql},
        },
    },
    time::between,
};

/// How many of the latest tasks of each status to look through for one that ran twice, over all kinds. No index
/// has the recoveries, so each may cost a page from the disk.
const RAN_TWICE_SEARCH: usize = 2_000;

/// How many of the tasks that are not due yet to look through for retries, over all kinds. No index has the attempts
/// either. Within a priority the soonest come first, and a retry is seldom far off.
const RETRY_SEARCH: usize = 20_000;

/// How many of a kind's last tasks to fall due to look through for a parked one.
const PARKED_SEARCH: usize = 200;

/// The most tasks that are not due yet to read one by one, in a kind that has parked ones.
const EXACT_PARKED: u64 = 100_000;

/// The most finished tasks of a kind and status to count. It falls as kinds multiply, so that the work stays about the same.
fn count_limit(kinds: usize) -> usize {
    match kinds {
        0..=1 => 50_000,
        2..=8 => 10_000,
        _ => 1_000,
    }
}

struct Tally {
    now: DateTime<Utc>,
    kinds: BTreeMap<String, KindStatistics>,
}

pub(crate) async fn count(session: &mut Session<'_>) -> Result<Statistics, Error> {
    let mut tally = Tally {
        now: session.now().await?,
        kinds: BTreeMap::new(),
    };
    tally.unfinished(session).await?;
    tally.not_due(session).await?;
    let kinds = parts::finished_kinds(session, None).await?;
    let limit = count_limit(kinds.len());
    let search = (RAN_TWICE_SEARCH / 2 / kinds.len().max(1)).max(20);
    for kinds in kinds.chunks(MAX_LOOKUPS / 2) {
        for &status in Status::ALL.iter().filter(|status| status.is_finished()) {
            let recent = tally.finished(session, kinds, status, limit).await?;
            tally.ran_twice(session, recent, status, search).await?;
        }
    }
    let mut statistics = Statistics::new(tally.now, tally.kinds.into_values().collect());
    statistics.count_limit = Some(limit as u64);
    Ok(statistics)
}

impl Tally {
    fn of(&mut self, kind: &str) -> &mut KindStatistics {
        let counts = self.kinds.entry(kind.to_owned());
        counts.or_insert_with(|| KindStatistics::new(kind))
    }

    /// Counts with one statement, so that a task that is claimed meanwhile is counted once.
    async fn unfinished(&mut self, session: &mut Session<'_>) -> Result<(), Error> {
        let ready = sql!(
            "0 AS part, kind, COUNT(*) AS tasks, COUNT(CASE WHEN run_at <= ? THEN 1 END) AS due, MIN(run_at) AS oldest",
            self.now
        );
        // The first two parts count these too, as if their time had not come.
        let queued = |part: u8, blocked: &str| {
            let due = sql!(
                "AND {QueueBlocked} {blocked} AND queue_run_at <= ? GROUP BY kind",
                self.now
            );
            Part::queued()
                .select(sql!("{part}, kind, COUNT(*), 0, MIN(queue_run_at)"))
                .then(due)
        };
        let counts = (Part::ready().select(ready))
            .then(sql!("GROUP BY kind UNION ALL"))
            .then(Part::blocked().select(sql!("1, kind, COUNT(*), 0, MIN(run_at)")))
            .then(sql!("GROUP BY kind UNION ALL"))
            .then(Part::running().select(sql!("2, kind, COUNT(*), 0, NULL")))
            .then(sql!("GROUP BY kind UNION ALL"))
            .then(queued(3, "= 0"))
            .then(sql!("UNION ALL"))
            .then(queued(4, "> 0"));
        let now = self.now;
        let mut rows = session.fetch(counts).await?;
        rows.sort_by_key(|row| row.int("part"));
        for row in rows {
            let (counts, tasks) = (self.of(&row.text("kind")), row.size("tasks") as u64);
            let oldest = row.maybe_time("oldest").filter(|&time| time <= now);
            let age = oldest.map(|time| between(time, now));
            match row.int("part") {
                0 => {
                    counts.due = row.size("due") as u64;
                    counts.delayed = tasks - counts.due;
                    counts.oldest_due_age = age;
                }
                1 => (counts.blocked, counts.oldest_blocked_age) = (tasks, age),
                2 => counts.processing = tasks,
                3 => {
                    (counts.due, counts.delayed) =
                        (counts.due + tasks, counts.delayed.saturating_sub(tasks));
                    counts.oldest_due_age = counts.oldest_due_age.max(age);
                }
                _ => counts.oldest_blocked_age = counts.oldest_blocked_age.max(age),
            }
        }
        Ok(())
    }

    /// Moves the tasks that wait to retry, and the parked ones, out of the count of delayed ones.
    ///
    /// That takes a look at each row, so of a kind with very many only the first and the last to
    /// fall due are read. The rest count as parked if most of the last are, and else as delayed.
    async fn not_due(&mut self, session: &mut Session<'_>) -> Result<(), Error> {
        let kinds = self.kinds.values().filter(|counts| counts.delayed > 0);
        let kinds = Vec::from_iter(kinds.map(|counts| counts.kind.clone()));
        let limit = (RETRY_SEARCH / kinds.len().max(1)).max(1_000);
        let first = sql!("ORDER BY {Rank}, run_at LIMIT {limit}");
        let mut found = count_not_due(session, &kinds, self.now, first).await?;

        let mut crowded = kinds;
        crowded.retain(|kind| self.kinds[kind].delayed > limit as u64);
        let last = sql!("ORDER BY {Rank} DESC, run_at DESC LIMIT {PARKED_SEARCH}");
        let last = count_not_due(session, &crowded, self.now, last).await?;
        let mut whole = crowded.clone();
        whole.retain(|kind| {
            let mut ends = [&found, &last].into_iter().filter_map(|it| it.get(kind));
            self.kinds[kind].delayed <= EXACT_PARKED && ends.any(|it| it.parked > 0)
        });
        found.extend(count_not_due(session, &whole, self.now, Sql::default()).await?);

        for (
            kind,
            NotDue {
                retrying,
                mut parked,
            },
        ) in found
        {
            let counts = self.of(&kind);
            counts.retrying_is_partial = crowded.contains(&kind) && !whole.contains(&kind);
            if let Some(last) = last.get(&kind).filter(|_| counts.retrying_is_partial) {
                parked += match last.parked * 2 > PARKED_SEARCH as u64 {
                    true => counts.delayed - limit as u64,
                    false => last.parked,
                };
            }
            counts.parked = counts.delayed.min(parked);
            counts.retrying = (counts.delayed - counts.parked).min(retrying);
            counts.delayed -= counts.parked + counts.retrying;
        }
        Ok(())
    }

    /// Counts the tasks with `status`, and answers with the lookups in which one finished lately.
    async fn finished<'k>(
        &mut self,
        session: &mut Session<'_>,
        kinds: &'k [String],
        status: Status,
        limit: usize,
    ) -> Result<Vec<Lookup<'k>>, Error> {
        let with_and_without_key =
            |name: &'k String| [0, 1].map(|keyed| Lookup::new(name, keyed, limit));
        let lookups = Vec::from_iter(kinds.iter().flat_map(with_and_without_key));
        let count = sql!(
            "SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at FROM",
            LookupField::Index
        );
        let count = count.then(latest("finished_at", status, DateTime::UNIX_EPOCH, limit));
        let mut recent = Vec::new();
        for row in session
            .fetch(session.dialect.for_each(count, &lookups))
            .await?
        {
            let (Some(last), lookup) = (
                row.maybe_time("last_finished_at"),
                lookups[row.size("lookup")],
            ) else {
                continue;
            };
            if between(last, self.now) < KindStatistics::RAN_TWICE_WINDOW {
                recent.push(lookup);
            }
            let count = self.of(lookup.name).count_of(status, Some(last));
            *count = (*count + row.size("tasks") as u64).min(limit as u64);
        }
        Ok(recent)
    }

    async fn ran_twice(
        &mut self,
        session: &mut Session<'_>,
        lookups: Vec<Lookup<'_>>,
        status: Status,
        limit: usize,
    ) -> Result<(), Error> {
        if lookups.is_empty() {
            return Ok(());
        }
        let since = self.now - KindStatistics::RAN_TWICE_WINDOW;
        let newest = sql!("SELECT ? AS lookup, MAX(id) AS id FROM", LookupField::Index)
            .then(latest("id, recoveries", status, since, limit))
            .then(sql!("WHERE recoveries > 0"));
        for row in session
            .fetch(session.dialect.for_each(newest, &lookups))
            .await?
        {
            if let Some(id) = row.maybe_int("id") {
                let counts = self.of(lookups[row.size("lookup")].name);
                counts.ran_twice = counts.ran_twice.max(Some(TaskId::new(id)));
            }
        }
        Ok(())
    }
}

struct NotDue {
    retrying: u64,
    parked: u64,
}

/// Counts, for each of `kinds`, among the tasks that are not due yet and that `limit` leaves.
async fn count_not_due(
    session: &mut Session<'_>,
    kinds: &[String],
    now: DateTime<Utc>,
    limit: Sql<'static>,
) -> Result<BTreeMap<String, NotDue>, Error> {
    let mut found = BTreeMap::new();
    for kinds in kinds.chunks(MAX_LOOKUPS) {
        let lookups = Vec::from_iter(kinds.iter().map(|kind| Lookup::new(kind, 0, 0)));
        let count = sql!(
            "SELECT ? AS lookup, COUNT(parked_at) AS parked,
                 COUNT(CASE WHEN attempts > 0 AND parked_at IS NULL THEN 1 END) AS retrying FROM (",
            LookupField::Index
        )
        .then(Part::ready().select(sql!("attempts, parked_at")))
        .then(sql!(
            "AND kind = ? AND run_at > ? AND {DueAt} > ?",
            LookupField::Name,
            now,
            now
        ))
        .then(limit.clone())
        .then(sql!(") not_due"));
        for row in session
            .fetch(session.dialect.for_each(count, &lookups))
            .await?
        {
            let [retrying, parked] = ["retrying", "parked"].map(|it| row.size(it) as u64);
            found.insert(
                kinds[row.size("lookup")].clone(),
                NotDue { retrying, parked },
            );
        }
    }
    Ok(found)
}

/// A table of a lookup's last tasks to finish with `status`. Its number says whether they have keys.
fn latest(columns: &str, status: Status, since: DateTime<Utc>, limit: usize) -> Sql<'static> {
    sql!(
        "(SELECT {columns} FROM taskwheel_tasks {ByFinished}
          WHERE kind = ? AND {FinalStatus} = '{status}' AND {Keyed} = ? AND finished_at >= ?
          ORDER BY finished_at DESC LIMIT {limit}) latest",
        LookupField::Name,
        LookupField::Number,
        since
    )
}
