//! One page of the tasks that pass a filter.
//!
//! Only the primary key has tasks in a list's order. Walking it is quick when many tasks pass, and
//! sorting what another index holds is quick when few do. So a search tries each in turn, with
//! growing effort, and costs a small multiple of whichever is better.

use std::ops::RangeInclusive;

use chrono::{DateTime, TimeDelta, Utc};

use super::{
    children,
    parts::{self, Part},
    read,
};
use crate::{
    Error, ListRequest, Status, TaskFilter, TaskId, Waiting,
    store::{
        Page, TaskSummary,
        sql::{
            connection::Session,
            tasks::{imports, key_rows},
            text::{Arg, Fragment, Sql, and_also, sql},
        },
    },
};

const FIRST_WALK: i64 = 2_000;
/// This walk is longer than the first, since it starts [`DISORDER`] early, and sorting by time must read each task.
const WALK_FROM_A_TIME: i64 = 30_000;
/// Each round gives the most tasks to sort and, if there are more, how many further ids to walk.
const ROUNDS: [(usize, i64); 3] = [(15_000, 20_000), (40_000, 100_000), (120_000, LONGEST_WALK)];
const LONGEST_WALK: i64 = 200_000;
/// How far `created_at` may be out of step with the order of ids.
const DISORDER: TimeDelta = TimeDelta::minutes(10);
/// The most errors that one page compares.
pub(super) const ERRORS_READ: usize = 10_000;

pub(crate) async fn page(
    session: &mut Session<'_>,
    request: &ListRequest,
) -> Result<Page<TaskSummary>, Error> {
    let filter = &request.filter;
    let Page { items: ids, next } = match filter.reads_errors() {
        true => ids_by_error(session, request).await?,
        false => ids(session, request).await?,
    };
    let mut items = read::summaries(session, &ids).await?;
    // A task may have moved on since it was found.
    items.retain(|task| filter.allows(task.status));
    items.sort_unstable_by_key(|task| place(request, task.id));
    Ok(Page { items, next })
}

/// Compares the errors of the tasks that meet the other conditions: first just enough to fill the
/// page, and failing that [`ERRORS_READ`] in all.
async fn ids_by_error(
    session: &mut Session<'_>,
    request: &ListRequest,
) -> Result<Page<TaskId>, Error> {
    let (mut candidates, mut items) = (request.clone(), Vec::new());
    for effort in [request.limit + 1, ERRORS_READ - request.limit - 1] {
        candidates.limit = effort;
        let found = ids(session, &candidates).await?;
        for batch in found.items.chunks(ListRequest::MAX_LIMIT) {
            let errors = Part::new(
                Fragment::ById,
                sql!("id IN ?", Arg::list(batch.iter().copied())),
            );
            let rows = session.fetch(errors.select(sql!("id, last_error"))).await?;
            let passing = rows.iter().filter(|row| {
                request
                    .filter
                    .matches_error(row.maybe_text("last_error").as_deref())
            });
            items.extend(passing.map(|row| row.id()));
            if items.len() > request.limit {
                return Ok(first_page(request, items));
            }
        }
        candidates.cursor = found.next;
        if found.next.is_none() {
            break;
        }
    }
    Ok(Page {
        items,
        next: candidates.cursor,
    })
}

/// A page of the tasks that meet every condition but those on the text of errors.
async fn ids(session: &mut Session<'_>, request: &ListRequest) -> Result<Page<TaskId>, Error> {
    let mut search = Search {
        request,
        unseen: request
            .ids_left()
            .map(|ids| ids.start().get()..=ids.end().get()),
        found: Vec::new(),
    };
    search.run(session).await?;
    Ok(first_page(request, search.found))
}

fn first_page(request: &ListRequest, mut items: Vec<TaskId>) -> Page<TaskId> {
    items.sort_unstable_by_key(|&id| place(request, id));
    items.dedup();
    let next = (items.len() > request.limit).then(|| items[request.limit - 1]);
    items.truncate(request.limit);
    Page { items, next }
}

/// A sort key that rises along the list.
fn place(request: &ListRequest, id: TaskId) -> i64 {
    match request.oldest_first {
        true => id.get(),
        false => !id.get(),
    }
}

struct Search<'a> {
    request: &'a ListRequest,
    /// The ids left to look among; `None` once the search is over.
    unseen: Option<RangeInclusive<i64>>,
    found: Vec<TaskId>,
}

impl Search<'_> {
    async fn run(&mut self, session: &mut Session<'_>) -> Result<(), Error> {
        let filter = &self.request.filter;
        if let Some(parts) = few(session, filter).await? {
            return self.sort(session, &parts, filter).await;
        }
        self.walk(session, FIRST_WALK).await?;
        if filter.since.is_some() || filter.until.is_some() {
            self.narrow_by_time(session).await?;
            self.walk(session, WALK_FROM_A_TIME).await?;
        }
        if self.unseen.is_none() {
            return Ok(());
        }
        let shortcuts = shortcuts(session, filter).await?;
        let mut rounds = ROUNDS.into_iter();
        while self.unseen.is_some() {
            let Some((most, ids)) = rounds.next() else {
                self.walk(session, LONGEST_WALK).await?;
                continue;
            };
            for (parts, rest) in &shortcuts {
                if all_within(session, parts, most).await? {
                    return self.sort(session, parts, rest).await;
                }
            }
            self.walk(session, ids).await?;
        }
        Ok(())
    }

    /// Looks at the next `count` ids.
    async fn walk(&mut self, session: &mut Session<'_>, count: i64) -> Result<(), Error> {
        let Some(unseen) = self.unseen.take() else {
            return Ok(());
        };
        let in_use = parts::ids_in_use(session, unseen).await?;
        let Some((low, high)) = in_use.map(RangeInclusive::into_inner) else {
            return Ok(());
        };
        let (from, to, rest) = if self.request.oldest_first {
            let to = low.saturating_add(count).min(high);
            (low, to, (to < high).then(|| to + 1..=high))
        } else {
            let from = high.saturating_sub(count).max(low);
            (from, high, (from > low).then(|| low..=from - 1))
        };
        let stretch = Part::new(Fragment::ById, sql!("id BETWEEN ? AND ?", from, to));
        let passing = stretch.select(sql!("id"));
        let passing = passing.then(conditions(&self.request.filter));
        let wanted = self.wanted();
        self.take(session, passing, "id", wanted).await?;
        self.unseen = rest.filter(|_| self.wanted() > 0);
        Ok(())
    }

    /// Ends the search with the tasks in `parts` that pass `rest`.
    async fn sort(
        &mut self,
        session: &mut Session<'_>,
        parts: &[Part<'_>],
        rest: &TaskFilter,
    ) -> Result<(), Error> {
        let Some(unseen) = self.unseen.take() else {
            return Ok(());
        };
        let wanted = self.wanted();
        for part in parts {
            let is_unseen = and_also(sql!("id BETWEEN ? AND ?", *unseen.start(), *unseen.end()));
            let passing = part.select(sql!("id")).then(is_unseen);
            // An order by plain `id` would tempt the planner to walk the whole primary key.
            self.take(session, passing.then(conditions(rest)), "id + 0", wanted)
                .await?;
        }
        Ok(())
    }

    /// How many tasks to look for: one more than fills the page, to tell whether there is another.
    fn wanted(&self) -> usize {
        (self.request.limit + 1).saturating_sub(self.found.len())
    }

    async fn take(
        &mut self,
        session: &mut Session<'_>,
        passing: Sql<'_>,
        by: &str,
        limit: usize,
    ) -> Result<(), Error> {
        let direction = if self.request.oldest_first {
            "ASC"
        } else {
            "DESC"
        };
        let first = sql!("ORDER BY {by} {direction} LIMIT ?", limit);
        let rows = session.fetch(passing.then(first)).await?;
        self.found.extend(rows.iter().map(|row| row.id()));
        Ok(())
    }

    /// Ids are given out in the order of time, so a stretch of time is a stretch of ids. Imported
    /// history lies where it was stored, and widens the stretch.
    async fn narrow_by_time(&mut self, session: &mut Session<'_>) -> Result<(), Error> {
        let Some(unseen) = self.unseen.take() else {
            return Ok(());
        };
        let (first, last) = unseen.into_inner();
        let (mut low, mut high) = (first, last);
        let filter = &self.request.filter;
        let shifted = |time: Option<DateTime<Utc>>, by| time?.checked_add_signed(by);
        if let Some(time) = shifted(filter.since, -DISORDER) {
            low = id_at(session, low, high, time).await?;
        }
        if let Some(time) = shifted(filter.until, DISORDER) {
            high = id_at(session, low, high, time).await?;
        }
        if let Some(history) = imports::ids_between(session, filter.since, filter.until).await? {
            let (from, to) = history.into_inner();
            let has_only_history = low == high && high < last;
            (low, high) = match has_only_history {
                true => (from, to),
                false => (low.min(from), high.max(to)),
            };
        }
        self.unseen = Some(low.max(first)..=high.min(last));
        Ok(())
    }
}

/// Bisects for the first id that was given out at `time` or later.
async fn id_at(
    session: &mut Session<'_>,
    mut low: i64,
    mut high: i64,
    time: DateTime<Utc>,
) -> Result<i64, Error> {
    while low < high {
        let middle = low.saturating_add_unsigned(high.abs_diff(low) / 2);
        let next = sql!("SELECT").then(imports::stored_at("task")).then(sql!(
            "AS stored_at FROM (
                 SELECT id, created_at FROM taskwheel_tasks {ById} WHERE id >= ? ORDER BY id LIMIT 1) task",
            middle
        ));
        match session.fetch(next).await?.pop() {
            Some(row) if row.time("stored_at") < time => low = middle + 1,
            _ => high = middle,
        }
    }
    Ok(low)
}

/// Where the filter's tasks are, if it names them by id, key, parent or dependency.
async fn few<'a>(
    session: &mut Session<'_>,
    filter: &'a TaskFilter,
) -> Result<Option<Vec<Part<'a>>>, Error> {
    let mut parts = Vec::new();
    if let Some(ids) = &filter.ids {
        let named = sql!("id IN ?", Arg::list(ids.iter().copied()));
        parts.extend((!ids.is_empty()).then(|| Part::new(Fragment::ById, named)));
    } else if let Some(key) = &filter.key {
        let kinds = parts::keyed_kinds(session, filter.kind.as_deref()).await?;
        let named = |kinds| sql!("kind IN ? AND task_key = ?", Arg::list(kinds), key);
        parts.extend((!kinds.is_empty()).then(|| Part::new(Fragment::ByKey, named(kinds))));
        let rows = key_rows::from_rows(key, filter.kind.as_deref());
        let by_policy = sql!("id IN (SELECT task_id").then(rows).then(sql!(")"));
        parts.push(Part::new(Fragment::ById, by_policy));
    } else if let Some(parent) = filter.parent {
        return children::parts(session, parent).await;
    } else if let Some(target) = filter.depends_on {
        parts.push(Part::new(Fragment::ById, depends_on(target)));
    } else {
        return Ok(None);
    }
    Ok(Some(parts))
}

fn depends_on(target: TaskId) -> Sql<'static> {
    sql!(
        "id IN (SELECT task_id FROM taskwheel_dependencies WHERE target_id = ?)",
        target
    )
}

/// Each set of parts that holds all of the filter's tasks, with what is then left to check.
async fn shortcuts<'a>(
    session: &mut Session<'_>,
    filter: &'a TaskFilter,
) -> Result<Vec<(Vec<Part<'a>>, TaskFilter)>, Error> {
    let (mut shortcuts, kind) = (Vec::new(), filter.kind.as_deref());
    if let Some(name) = &filter.schedule {
        let fired = Part::new(Fragment::BySchedule, sql!("schedule_name = ?", name));
        let mut rest = filter.clone();
        rest.schedule = None;
        shortcuts.push((vec![fired], rest));
    }
    if let Some(key) = &filter.serial_key
        && filter.statuses == [Status::Pending]
        && filter.waiting == [Waiting::Blocked]
    {
        let line = Part::new(Fragment::ByLine, sql!("blocked > 0 AND {LineKey} = ?", key));
        shortcuts.push((vec![line], filter.clone()));
    }
    if let (Some(kind), Some(name)) = (kind, &filter.partition)
        && !Status::ALL
            .iter()
            .any(|&status| status.is_finished() && filter.allows(status))
    {
        let named = || Some(sql!("partition_key = ?", name));
        let [ready, blocked] = Part::unqueued();
        let parts = [Part::queued(), ready, blocked, Part::running()]
            .map(|part| part.of_kind(Some(kind)).and(named()));
        shortcuts.push((parts.into(), filter.clone()));
    }
    let only_finished = filter.finished_since.or(filter.finished_until).is_some();
    if kind.is_none() && filter.statuses.is_empty() && !only_finished {
        return Ok(shortcuts);
    }
    let mut parts = Vec::new();
    let mut finished = Status::ALL.to_vec();
    finished.retain(|&status| status.is_finished() && filter.allows(status));
    if !finished.is_empty() {
        let kinds = parts::finished_kinds(session, kind).await?;
        let since = filter.finished_since.unwrap_or(DateTime::UNIX_EPOCH);
        let until = filter
            .finished_until
            .map(|time| sql!("finished_at < ?", time));
        parts.extend(
            (!kinds.is_empty()).then(|| Part::finished(kinds, &finished, since).and(until)),
        );
    }
    if filter.allows(Status::Pending) && !only_finished {
        let allows = |ways: &[Waiting]| ways.iter().any(|&way| filter.allows_waiting(way));
        let ready = match (
            allows(&[Waiting::Due]),
            allows(&[Waiting::Delayed, Waiting::Retrying, Waiting::Parked]),
        ) {
            (true, true) => Some(Part::ready()),
            (true, false) => Some(Part::ready().and(Some(sql!("run_at <= {Now}")))),
            (false, true) => Some(Part::ready().and(Some(sql!("run_at > {Now}")))),
            (false, false) => None,
        };
        let only_due = allows(&[Waiting::Due])
            && !allows(&[Waiting::Delayed, Waiting::Retrying, Waiting::Parked]);
        parts.extend(only_due.then(|| Part::queued().of_kind(kind)));
        let blocked = allows(&[Waiting::Blocked]).then(Part::blocked);
        parts.extend(
            ready
                .into_iter()
                .chain(blocked)
                .map(|part| part.of_kind(kind)),
        );
    }
    if filter.allows(Status::Processing) && !only_finished {
        parts.push(Part::running().of_kind(kind));
    }
    let mut rest = filter.clone();
    (rest.kind, rest.statuses) = (None, Vec::new());
    shortcuts.push((parts, rest));
    Ok(shortcuts)
}

async fn all_within(
    session: &mut Session<'_>,
    parts: &[Part<'_>],
    most: usize,
) -> Result<bool, Error> {
    for part in parts {
        if part.exceeds(session, most).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The filter as `AND …`, apart from its ids and the text of errors.
pub(super) fn conditions(filter: &TaskFilter) -> Sql<'_> {
    let statuses = Arg::list(filter.statuses.iter().map(|status| status.as_str()));
    let conditions = [
        filter.kind.as_ref().map(|kind| sql!("kind = ?", kind)),
        filter
            .key
            .as_ref()
            .map(|key| sql!("COALESCE(task_key, policy_key) = ?", key)),
        (filter.serial_key.as_ref()).map(|key| sql!("serial_key = ?", key)),
        (filter.partition.as_ref()).map(|name| sql!("partition_key = ?", name)),
        (!filter.statuses.is_empty()).then(|| sql!("status IN ?", statuses)),
        (filter.schedule.as_ref()).map(|name| sql!("schedule_name = ?", name)),
        (filter.id_range.as_ref()).map(|ids| sql!("id BETWEEN ? AND ?", *ids.start(), *ids.end())),
        filter.parent.map(|parent| sql!("parent_id = ?", parent)),
        filter.depends_on.map(depends_on),
        filter.since.map(|time| sql!("created_at >= ?", time)),
        filter.until.map(|time| sql!("created_at < ?", time)),
        (!filter.waiting.is_empty()).then(|| waits_as(&filter.waiting)),
        (filter.finished_since).map(|time| sql!("finished_at >= ?", time)),
        (filter.finished_until).map(|time| sql!("finished_at < ?", time)),
        (filter.error.as_ref()).map(|_| sql!("last_error IS NOT NULL")),
    ];
    let conditions = conditions.into_iter().flatten().map(and_also);
    conditions.fold(Sql::default(), Sql::then)
}

/// [`Waiting::of`] as a condition, which every task that is not pending passes.
fn waits_as(ways: &[Waiting]) -> Sql<'static> {
    let condition = |way: &Waiting| match way {
        Waiting::Due => sql!("OR blocked = 0 AND {DueAt} <= {Now}"),
        Waiting::Delayed => {
            sql!("OR blocked = 0 AND {DueAt} > {Now} AND parked_at IS NULL AND attempts <= 0")
        }
        Waiting::Retrying => {
            sql!("OR blocked = 0 AND {DueAt} > {Now} AND parked_at IS NULL AND attempts > 0")
        }
        Waiting::Parked => sql!("OR blocked = 0 AND {DueAt} > {Now} AND parked_at IS NOT NULL"),
        Waiting::Blocked => sql!("OR blocked > 0"),
    };
    ways.iter()
        .map(condition)
        .fold(sql!("status <> 'pending'"), Sql::then)
}
