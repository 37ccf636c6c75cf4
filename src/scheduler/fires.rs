//! The fire that carries out a decision, and the log and metrics of its answer.

use chrono::{DateTime, Utc};

use super::{
    cache::Entry,
    decision::{Decision, Step},
};
use crate::{
    metrics,
    store::{Cursor, Due, Fire, Fired, Guard},
    time::{between, later},
};

/// Under `Overlap::Queue`, a catch-up adds this many tasks and then waits for them to run.
const CATCH_UP_BATCH: u64 = 100;

pub(super) fn fire_for(
    entry: &Entry,
    step: &Step,
    mut cursor: Cursor,
    now: DateTime<Utc>,
) -> Option<Fire> {
    cursor.fired_through = step.decision.instant().or(cursor.fired_through);
    // Every write carries the terms, or those of a rolled-back deploy would pass for an edit.
    if cursor.terms != entry.terms {
        cursor.earlier_terms = Some(std::mem::replace(&mut cursor.terms, entry.terms.clone()));
    }
    cursor.since = step.since;
    let instant = match step.decision {
        Decision::Nothing => return None,
        Decision::SkipMissed(_) | Decision::WriteTerms => return Some(Fire::moving(cursor)),
        Decision::Fire(instant) | Decision::CatchUp(instant) => instant,
    };
    let (timetable, fire) = entry.active.as_ref()?;
    let mut fire = fire.clone().at(instant);
    let run_at = later(instant, timetable.jitter_of(&fire.schedule, instant));
    if let Some(task) = fire.task.as_mut().filter(|_| run_at > now) {
        task.due = Due::At(run_at);
    }
    let guard = match step.decision {
        Decision::CatchUp(_) => catch_up_guard(&fire, entry.made_up()),
        _ if timetable.cron.fixed_delay().is_some() => Guard::Wait,
        _ => fire.guard,
    };
    Some(Fire {
        cursor: Some(cursor),
        guard,
        ..fire
    })
}

/// Missed instants run one at a time, and a run that only waits to retry holds back no fire.
fn catch_up_guard(fire: &Fire, made_up: u64) -> Guard {
    let is_queued = fire.task.iter().any(|task| task.serial_key.is_some());
    let is_batch_full = made_up > 0 && made_up.is_multiple_of(CATCH_UP_BATCH);
    match fire.guard {
        Guard::Allow if is_queued && !is_batch_full => Guard::Allow,
        Guard::Allow | Guard::Wait => Guard::Wait,
        Guard::Skip | Guard::Supersede | Guard::Replace => Guard::Supersede,
    }
}

pub(super) fn report(
    schedule: &str,
    entry: &Entry,
    step: &Step,
    answer: Fired,
    now: DateTime<Utc>,
) {
    let Some((timetable, fire)) = &entry.active else {
        return;
    };
    let local = |time: DateTime<Utc>| time.with_timezone(&timetable.zone).to_rfc3339();
    let Some(instant) = step.decision.instant() else {
        if let Some(from) = step.dropped_from.map(local) {
            tracing::warn!(
                schedule,
                from,
                "late instants skipped: another process saw a pause or an edit"
            );
        }
        return;
    };
    macro_rules! event {
        ($level:ident, $($rest:tt)+) => {
            tracing::$level!(
                schedule,
                cron = timetable.cron.to_string(),
                instant = local(instant),
                next = step.next.map(local),
                late_ms = between(instant, now).as_millis() as u64,
                $($rest)+
            )
        };
    }
    let kind = fire.task.as_ref().map_or(schedule, |task| &task.kind);
    match answer {
        Fired::Enqueued(task) => {
            metrics::fires(kind).add(1);
            metrics::lateness().record(between(instant, now));
            event!(info, task = task.get(), "schedule fired");
        }
        Fired::Skipped => {
            metrics::skips(kind, "overlap").add(1);
            event!(warn, "fire skipped: an earlier task is unfinished");
        }
        _ => {
            metrics::skips(kind, "misfire").add(1);
            event!(warn, "missed instants skipped, by the misfire policy");
        }
    }
}
