//! Finding and counting the children of a task. No index has `parent_id`, but the children of one
//! spawn lie close together in the primary key, and the parent's step says where.

use std::ops::RangeInclusive;

use super::parts::Part;
use crate::{
    Error, TaskId,
    store::{
        ChildCounts,
        sql::{
            connection::Session,
            tasks::step_rows,
            text::{Fragment, Lookup, LookupField, MAX_LOOKUPS, and_also, sql},
        },
    },
};

/// Passing so many other tasks costs about as much as one more statement.
const LONGEST_GAP: u64 = 2_000;

/// Where the children of `parent` are. That is unknown if it is gone, since they may outlive it.
pub(super) async fn parts(
    session: &mut Session<'_>,
    parent: TaskId,
) -> Result<Option<Vec<Part<'static>>>, Error> {
    let steps = step_rows::awaitable(session, vec![parent]).await?;
    let steps = steps.values().flatten();
    let ranges = steps.filter_map(|step| step.children.as_ref()?.id_range());
    let mut ranges = Vec::from_iter(ranges.map(RangeInclusive::into_inner));
    ranges.sort_unstable();
    ranges.dedup_by(|(low, high), (_, end)| {
        let is_near = low.get().abs_diff(end.get()) <= LONGEST_GAP;
        if is_near {
            *end = *high.max(end);
        }
        is_near
    });
    if ranges.is_empty() {
        let itself = Part::new(Fragment::ById, sql!("id = ?", parent));
        return Ok(itself.exceeds(session, 0).await?.then(Vec::new));
    }
    let part = |(low, high): (TaskId, TaskId)| {
        Part::new(Fragment::ById, sql!("id BETWEEN ? AND ?", low, high))
    };
    Ok(Some(ranges.into_iter().map(part).collect()))
}

pub(crate) async fn count(
    session: &mut Session<'_>,
    parent: TaskId,
    ranges: &[RangeInclusive<TaskId>],
) -> Result<Vec<ChildCounts>, Error> {
    let mut counts = vec![ChildCounts::default(); ranges.len()];
    for (ranges, counts) in ranges
        .chunks(MAX_LOOKUPS)
        .zip(counts.chunks_mut(MAX_LOOKUPS))
    {
        let lookups = Vec::from_iter(ranges.iter().map(|ids| {
            let (low, high) = (ids.start().get(), ids.end().get());
            Lookup::new("", low, high.saturating_sub(low).max(0) as usize)
        }));
        let (low, width) = (LookupField::Number, LookupField::Limit);
        let range = Part::new(
            Fragment::ById,
            sql!("id BETWEEN ? AND ? + ?", low, low, width),
        );
        let count = range
            .select(sql!(
                "? AS lookup, kind, status, COUNT(*) AS tasks",
                LookupField::Index
            ))
            .then(and_also(sql!("parent_id = ?", parent)))
            .then(sql!("GROUP BY kind, status"));
        for row in session
            .fetch(session.dialect.for_each(count, &lookups))
            .await?
        {
            counts[row.size("lookup")].count(
                &row.text("kind"),
                row.status(),
                row.size("tasks") as u64,
            );
        }
    }
    Ok(counts)
}
