//! Parking a pending task. It is only due far in the future, so no claim need know of it.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use crate::{
    TaskRecord,
    store::NewWait,
    task::{Retried, Wait},
    time::{LATEST, later},
};

/// Parks a task whose run ended in `waits`. A wait that it had before keeps its timer.
pub(super) fn park(task: &mut TaskRecord, waits: &[NewWait], now: DateTime<Utc>) {
    let earlier = std::mem::take(&mut task.workflow_mut().waits);
    let earlier: HashMap<_, _> = earlier.iter().map(|it| ((it.kind, &it.name), it)).collect();
    let wait = |NewWait {
                    kind,
                    name,
                    timeout,
                }: &NewWait| match earlier.get(&(*kind, name)) {
        Some(&earlier) => earlier.clone(),
        None => Wait {
            kind: *kind,
            name: name.clone(),
            since: now,
            until: timeout.map(|timeout| later(now, timeout)),
        },
    };
    let waits = Vec::from_iter(waits.iter().map(wait));
    park_until_woken(task, now);
    task.run_at = waits
        .iter()
        .filter_map(|it| it.until)
        .min()
        .unwrap_or(LATEST);
    task.workflow_mut().waits = waits;
    (task.has_steps, task.attempts, task.recoveries) = (true, 0, 0);
}

/// Parks a task that an operator has retried, if it has children or unmet dependencies.
pub(super) fn park_retried(task: &mut TaskRecord, now: DateTime<Utc>) {
    let Some(workflow) = &mut task.workflow else {
        return;
    };
    let excused = Vec::from_iter(workflow.unmet_dependencies());
    let waits = workflow.has_children || !excused.is_empty();
    workflow.is_retrying_children = workflow.has_children;
    if let Some(dependencies) = workflow
        .dependencies
        .as_mut()
        .filter(|_| !excused.is_empty())
    {
        let excused = excused.into_iter().collect();
        (dependencies.due, dependencies.retried) = (now, Some(Retried { at: now, excused }));
    }
    if waits {
        park_until_woken(task, now);
    }
}

pub(super) fn park_until_woken(task: &mut TaskRecord, now: DateTime<Utc>) {
    (task.parked_at, task.run_at) = (Some(now), LATEST);
}

/// Makes a parked task due at `time`, unless a timer has made it due already.
pub(super) fn wake(task: &mut TaskRecord, time: DateTime<Utc>) {
    (task.parked_at, task.run_at) = (None, task.run_at.min(time));
}
