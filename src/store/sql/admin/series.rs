//! The charts' numbers: counted where there are few tasks to count, and else sampled.

use std::ops::RangeInclusive;

use chrono::DateTime;

use super::parts::{self, Part};
use crate::{
    Error, Status,
    store::{
        Series, SeriesRequest,
        sql::{
            connection::Session,
            text::{Arg, Fragment, Sql, and_also, sql},
        },
    },
};

/// The most tasks of one part that are counted one by one.
const EXACT: usize = 5_000;
/// How many ids are tried at each stride.
const SAMPLES: i64 = 1_000;

pub(crate) async fn chart(
    session: &mut Session<'_>,
    request: &SeriesRequest,
) -> Result<Series, Error> {
    let mut series = request.empty(session.now().await?)?;
    let kind = request.kind.as_deref();
    let unfinished = [Part::ready(), Part::blocked(), Part::running()];
    let mut parts = Vec::from(unfinished.map(|part| part.of_kind(kind)));
    let kinds = parts::finished_kinds(session, kind).await?;
    if !kinds.is_empty() {
        let statuses = [Status::Succeeded, Status::Failed, Status::Cancelled];
        let mut finished = Part::finished(kinds, &statuses, series.points[0].at);
        finished.condition = (finished.condition).then(sql!("AND finished_at <= ?", series.now));
        parts.push(finished);
    }
    let mut crowded = Vec::new();
    for part in parts {
        match part.exceeds(session, EXACT).await? {
            true => crowded.push(part.condition),
            false => count(session, &mut series, part, 1).await?,
        }
    }
    let either = |a, b| Sql::then(a, sql!("OR")).then(b);
    if let Some(is_crowded) = crowded.into_iter().reduce(either) {
        series.sampled = true;
        let in_use = parts::ids_in_use(session, i64::MIN..=i64::MAX).await?;
        for (stride, ids) in in_use.map(samples).unwrap_or_default() {
            let sampled = sql!("id IN ?", Arg::list(ids)).then(and_also(is_crowded.clone()));
            count(
                session,
                &mut series,
                Part::new(Fragment::ById, sampled),
                stride,
            )
            .await?;
        }
    }
    Ok(series)
}

/// Counts each task of `part` as `weight` tasks.
async fn count(
    session: &mut Session<'_>,
    series: &mut Series,
    part: Part<'_>,
    weight: u64,
) -> Result<(), Error> {
    let (now, step) = (series.now, series.step_seconds as i64);
    let start = series.points[0].at;
    let columns = sql!("status,
             {StepOf} CASE WHEN {DueAt} > ? OR created_at > ? THEN NULL
                 WHEN {DueAt} < ? AND created_at < ? THEN ?
                 WHEN {DueAt} > created_at THEN {DueAt} ELSE created_at END {InStepsOf} {step} AS due_step,
             {StepOf} finished_at {InStepsOf} {step} AS finished_step, COUNT(*) AS tasks",
        now,
        now,
        start,
        start,
        start,
    );
    let alike = part.select(columns).then(sql!("GROUP BY 1, 2, 3"));
    for row in session.fetch(alike).await? {
        let time = |column| DateTime::from_timestamp(row.maybe_int(column)? * step, 0);
        let due_at = time("due_step").unwrap_or(DateTime::<chrono::Utc>::MAX_UTC);
        let tasks = weight.saturating_mul(row.size("tasks") as u64);
        series.count_alike(tasks, row.status(), due_at, time("finished_step"));
    }
    Ok(())
}

/// One id from each cell of `in_use`, grouped by the cells' width. That doubles with the distance
/// from the newest task, as the recent past matters most.
fn samples(in_use: RangeInclusive<i64>) -> Vec<(u64, Vec<i64>)> {
    let (low, mut end) = (i128::from(*in_use.start()), i128::from(*in_use.end()) + 1);
    let (mut samples, mut stride) = (Vec::new(), 1_u64);
    while end > low {
        let width = i128::from(stride);
        let cells = (1..=SAMPLES).map(|back| end - i128::from(back) * width);
        // A fixed place in the cell would miss, say, every second task failing.
        let ids = cells
            .filter(|start| start + width > low)
            .map(|start| start + i128::from(fastrand::Rng::with_seed(start as u64).u64(..stride)));
        let ids = Vec::from_iter(ids.filter_map(|id| i64::try_from(id).ok()));
        samples.extend((!ids.is_empty()).then_some((stride, ids)));
        end -= i128::from(SAMPLES) * width;
        stride *= 2;
    }
    samples
}
