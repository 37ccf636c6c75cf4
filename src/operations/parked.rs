//! What a parked task waits for.

use std::collections::BTreeSet;

use chrono::{DateTime, SecondsFormat, Utc};

use super::{
    Cause, ChildrenReport, Dependency, Reason, StepReport, StepState, WorkflowReport,
    snapshot::Snapshot,
};
use crate::{
    Status, StepKind, TaskRecord,
    time::{between, readable},
};

/// The most waits that an explanation names.
const NAMED: usize = 10;

/// One thing that a task waits for.
struct Awaited<'a> {
    what: String,
    since: DateTime<Utc>,
    /// What more there is to say, with its leading punctuation.
    detail: String,
    /// The kinds of the tasks that must run first.
    kinds: BTreeSet<&'a String>,
}

/// Why `task`, which is parked, is not running.
pub(super) fn why_parked(
    task: &TaskRecord,
    report: &WorkflowReport,
    snapshot: &Snapshot,
    now: DateTime<Utc>,
) -> Vec<Reason> {
    let waits = awaited(task, report, now);
    let cause = if task.cancel_requested {
        Cause::Stopping
    } else {
        Cause::Parked
    };
    let mut reasons = Vec::from_iter(waits.iter().take(NAMED).map(|wait| {
        let (time, age) = (stamp(wait.since), readable(between(wait.since, now)));
        cause.because(format!(
            "it has waited for {} since {time} ({age} ago){}",
            wait.what, wait.detail
        ))
    }));
    match waits.len() {
        0 => reasons.push(
            cause.because("its wait is over, and any running consumer will see to it".to_owned()),
        ),
        1..=NAMED => {}
        count => reasons.push(cause.because(format!("and it waits for {} more", count - NAMED))),
    }
    if let Some(time) = task.expires_at.filter(|_| !task.cancel_requested) {
        let (time, left) = (stamp(time), readable(between(now, time)));
        reasons.push(cause.because(format!(
            "it expires at {time} (in {left}), and fails then if it is still waiting"
        )));
    }
    for &kind in BTreeSet::from_iter(waits.iter().flat_map(|wait| &wait.kinds)) {
        let stuck = "a task that it waits for cannot run";
        if let Some(unhandled) = snapshot.unhandled(kind) {
            reasons.push(Cause::NoConsumer.because(format!("{stuck}: {unhandled}")));
        } else if snapshot.is_paused(kind) {
            reasons.push(Cause::Paused.because(format!("{stuck}: the kind {kind:?} is paused")));
        }
    }
    reasons
}

/// In the order in which [`review`](crate::store::rules::review) asks.
fn awaited<'a>(
    task: &TaskRecord,
    report: &'a WorkflowReport,
    now: DateTime<Utc>,
) -> Vec<Awaited<'a>> {
    let (workflow, since) = (task.workflow(), task.parked_at.unwrap_or(now));
    let unmet = Vec::from_iter(report.dependencies.iter().filter(|it| !it.is_met));
    if task.cancel_requested {
        let left = report
            .children
            .as_ref()
            .map_or(0, ChildrenReport::unfinished);
        let detail = format!(", and then ends as cancelled; unfinished: {left}");
        vec![Awaited::new(
            "its children to stop".to_owned(),
            since,
            detail,
        )]
    } else if workflow.is_retrying_children {
        vec![Awaited::new(
            "its children to be retried".to_owned(),
            since,
            String::new(),
        )]
    } else if !unmet.is_empty() {
        unmet
            .into_iter()
            .filter_map(|it| Awaited::dependency(it, since))
            .collect()
    } else {
        let open = |step: &'a StepReport| {
            let mut waits = workflow.waits.iter();
            let wait = waits.find(|wait| wait.kind == step.kind && wait.name == step.name)?;
            Some(Awaited::step(step, wait.since, now))
        };
        let steps = report.steps.iter();
        steps
            .filter(|it| matches!(it.state, StepState::Waiting | StepState::Running))
            .filter_map(open)
            .collect()
    }
}

impl<'a> Awaited<'a> {
    fn new(what: String, since: DateTime<Utc>, detail: String) -> Self {
        Self {
            what,
            since,
            detail,
            kinds: BTreeSet::new(),
        }
    }

    fn dependency(dependency: &'a Dependency, since: DateTime<Utc>) -> Option<Self> {
        let (id, kind, status) = (
            dependency.task.id,
            &dependency.task.kind,
            dependency.task.status?,
        );
        if status == Status::Succeeded || (status.is_finished() && !dependency.must_succeed) {
            return None;
        }
        let end = if dependency.must_succeed {
            "succeed"
        } else {
            "end"
        };
        let detail = match status {
            Status::Failed => "; that task has failed".to_owned(),
            _ => format!("; that task is {status}"),
        };
        let mut wait = Self::new(format!("task {id} to {end}"), since, detail);
        wait.kinds
            .extend(kind.as_ref().filter(|_| status == Status::Pending));
        Some(wait)
    }

    fn step(step: &'a StepReport, since: DateTime<Utc>, now: DateTime<Utc>) -> Self {
        let (name, children) = (&step.name, step.children.as_ref());
        let timer = |verb: &str| {
            let at = |time| {
                format!(
                    "; it {verb} at {} (in {})",
                    stamp(time),
                    readable(between(now, time))
                )
            };
            step.until.map(at)
        };
        let (what, detail) = match step.kind {
            StepKind::Children => (
                format!("its children {name:?}"),
                children.map(|it| format!("; ended: {}", it.progress())),
            ),
            StepKind::Signal => (format!("the signal {name:?}"), timer("gives up")),
            _ => (format!("the end of the sleep {name:?}"), timer("wakes")),
        };
        let mut wait = Self::new(what, since, detail.unwrap_or_default());
        wait.kinds
            .extend(children.iter().flat_map(|it| &it.counts.pending_kinds));
        wait
    }
}

fn stamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}
