//! What an enqueue with a [key policy](crate::KeyPolicy) does to the tasks that hold its key.
//!
//! A store remembers two tasks for each kind and key: the latest, and the last before it that
//! [started](last_started). Enqueues of one key must take turns. All the tasks of a key share a
//! serial key, which keeps their runs apart. If the latest is deleted before it has started, the
//! other takes its place.

use chrono::{DateTime, Utc};

use super::transition::cancel;
use crate::{
    Enqueued, KeyRule, TaskRecord,
    store::{Due, ValidTask},
    time::later,
};

/// Applies the key policy of `task`, and answers for it if nothing is to be added.
///
/// `waiting` is the key's latest task, locked, if that is
/// [replaceable](TaskRecord::is_replaceable). Otherwise `earlier` holds the
/// tasks that the store remembers for the key. After `None`, add `task`, which may now be due
/// later, and make it the key's latest.
pub fn enqueue(
    task: &mut ValidTask,
    waiting: Option<&mut TaskRecord>,
    earlier: &[&TaskRecord],
    now: DateTime<Utc>,
) -> Option<Enqueued> {
    let rule = task.policy.as_ref()?.rule;
    // A task that has expired will not run, so even a unique one replaces it.
    if rule == KeyRule::Unique && !waiting.as_ref().is_some_and(|task| task.is_expired(now)) {
        // A run that was asked to stop may never do the work.
        let will_run = |task: &&TaskRecord| !task.status.is_finished() && !task.cancel_requested;
        let holder = waiting
            .as_deref()
            .or(earlier.iter().copied().find(will_run));
        return holder.map(|holder| Enqueued::duplicate(holder.id, holder.status));
    }
    let asked = task.due.run_at(now);
    let run_at = match (rule, waiting.as_deref()) {
        (KeyRule::Debounce { at_most }, waiting) => {
            // A task that waits to retry has only been asked for again since its last start.
            let first = waiting.map(|task| task.started_at.unwrap_or(task.created_at));
            asked.min(later(first.unwrap_or(now), at_most))
        }
        (KeyRule::Throttle { .. }, Some(waiting)) => waiting.run_at,
        (KeyRule::Throttle { period }, None) => {
            let last_start = last_started(earlier).and_then(|task| task.started_at);
            last_start.map_or(asked, |start| asked.max(later(start, period)))
        }
        _ => asked,
    };
    task.due = Due::At(run_at);
    let waiting = waiting?;
    replace(waiting, TaskRecord::new(waiting.id, task.clone(), now));
    Some(Enqueued::replaced(waiting.id))
}

/// Gives `waiting` all that was enqueued with `new`. Its history and its place in line stay.
fn replace(waiting: &mut TaskRecord, new: TaskRecord) {
    *waiting = TaskRecord {
        created_at: waiting.created_at,
        started_at: waiting.started_at,
        last_error: waiting.last_error.take(),
        failures: std::mem::take(&mut waiting.failures),
        consumer: waiting.consumer.take(),
        token: waiting.token,
        hook: waiting.hook,
        has_dependents: waiting.has_dependents,
        blocked: waiting.blocked,
        continue_on_failure: waiting.continue_on_failure,
        ..new
    };
}

/// Which of a key's `earlier` tasks to remember beside a new one. Only it can still be running.
pub fn last_started<'a>(earlier: &[&'a TaskRecord]) -> Option<&'a TaskRecord> {
    let started = earlier.iter().filter(|task| task.started_at.is_some());
    started.max_by_key(|task| task.id).copied()
}

/// Cancels the head of a key's line if it waits for another run, and answers whether it did. Call
/// it when a later task waits behind it, since that one has the newer payload.
pub fn give_way(head: &mut TaskRecord, now: DateTime<Utc>) -> bool {
    head.policy.is_some() && head.is_replaceable() && cancel(head, now)
}
