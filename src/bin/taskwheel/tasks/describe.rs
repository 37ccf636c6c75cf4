//! Tasks, for people.

use chrono::{DateTime, Utc};
use taskwheel::{
    Status, TaskRecord,
    frontend::{
        Found, Shown,
        text::{elapsed, indented, relative},
    },
};

use super::workflow;
use crate::output::{Cell, Text};

/// Room for a prefix and a UUID.
const KEY_WIDTH: usize = 48;
const DETAIL_WIDTH: usize = 120;

pub(super) fn list(text: &mut Text, found: &Found, now: DateTime<Utc>) {
    let tasks = &found.page.items;
    if tasks.is_empty() {
        let hint = found.hint.as_ref().map(|hint| format!(": {hint}"));
        return text.line(format_args!("No task matches{}.", hint.unwrap_or_default()));
    }
    let rows = tasks.iter().map(|task| {
        let (event, time) = match (task.status, task.finished_at) {
            _ if task.is_parked(now) => ("parked", task.parked_at.unwrap_or(now)),
            (Status::Pending, _) => ("due", task.run_at),
            (_, Some(end)) => ("ended", end),
            (_, None) => ("started", task.started_at.unwrap_or(task.run_at)),
        };
        let detail = match &task.last_error {
            Some(error) if task.status != Status::Succeeded => Cell::new(error).bad(),
            _ => Cell::new(&task.payload_preview),
        };
        let done = task
            .progress
            .map(|progress| format!(", {}% done", progress.percent()));
        [
            Cell::number(task.id),
            Cell::new(&task.kind),
            Cell::maybe(task.any_key()).within(KEY_WIDTH),
            Cell::status(task.status),
            Cell::number(task.attempts),
            Cell::new(format_args!(
                "{event} {}{}",
                relative(time, now),
                done.unwrap_or_default()
            )),
            detail.within(DETAIL_WIDTH),
        ]
    });
    text.table(
        [
            "ID",
            "KIND",
            "KEY",
            "STATUS",
            "ATTEMPTS",
            "WHEN",
            "ERROR OR PAYLOAD",
        ],
        rows,
    );
}

pub(super) fn task(text: &mut Text, shown: &Shown, now: DateTime<Utc>) {
    let (task, report) = (&shown.task, shown.workflow.as_ref());
    let parked_at = task.parked_at.filter(|_| task.is_parked(now));
    let origin = task.origin.as_ref();
    let most = task.max_attempts.map(|most| format!(" of {most}"));
    text.heading(format_args!("Task {}", task.id));
    text.facts([
        ("Kind", Cell::new(&task.kind)),
        ("Key", Cell::maybe(task.any_key())),
        (
            "Key policy",
            Cell::maybe(task.policy.as_ref().map(|policy| policy.rule)),
        ),
        ("Status", Cell::status(task.status)),
        ("Parent", Cell::maybe(task.parent)),
        (
            "Shard",
            Cell::maybe(
                report
                    .and_then(|it| it.shard)
                    .map(|it| format!("{}, of {} counted from 0", it.index, it.count)),
            ),
        ),
        (
            "Children",
            Cell::maybe(
                report
                    .and_then(|it| it.children.as_ref())
                    .map(workflow::counts),
            ),
        ),
        ("Progress", Cell::maybe(task.progress)),
        (
            "Cancel",
            Cell::maybe(task.cancel_requested.then_some("requested")).wary(),
        ),
        ("Partition", Cell::maybe(task.partition.as_ref())),
        (
            "Serial key",
            Cell::maybe(task.serial_key.as_ref().filter(|_| task.policy.is_none())),
        ),
        (
            "Line",
            Cell::maybe(task.holds_line.then_some("held by this failure")).wary(),
        ),
        (
            "On failure",
            Cell::maybe(task.continue_on_failure.then_some("its line goes on")),
        ),
        (
            "Schedule",
            Cell::maybe(origin.map(|origin| &origin.schedule)),
        ),
        (
            "Fired for",
            Cell::time(origin.map(|origin| origin.scheduled_for), now),
        ),
        ("Priority", Cell::new(task.priority)),
        (
            "Attempts",
            Cell::new(format_args!(
                "{}{}",
                task.attempts,
                most.unwrap_or_default()
            )),
        ),
        (
            "Recoveries",
            Cell::maybe((task.recoveries > 0).then_some(task.recoveries)),
        ),
        ("Enqueued", Cell::time(task.created_at, now)),
        (
            "Due",
            Cell::time(parked_at.is_none().then_some(task.run_at), now),
        ),
        ("Parked", Cell::time(parked_at, now)),
        ("Expires", Cell::time(task.expires_at, now)),
        ("Started", Cell::time(task.started_at, now)),
        ("Finished", Cell::time(task.finished_at, now)),
        ("Failed by", Cell::maybe(task.failure_cause)),
        ("Failure hook", Cell::maybe(task.hook)),
        ("Hook for", Cell::maybe(task.hook_for)),
        ("Consumer", Cell::maybe(task.consumer.as_ref())),
    ]);
    if let Some(report) = report {
        workflow::describe(text, report, now);
    }
    text.section("Payload", Some(indented(&task.payload)));
    text.section("Checkpoint", task.checkpoint.as_deref().map(indented));
    text.section("Output", task.output.as_deref().map(indented));
    text.section("Last error", task.last_error.as_ref());
    if !task.metadata.is_empty() {
        text.heading("Metadata");
        text.facts(
            task.metadata
                .iter()
                .map(|(name, value)| (&**name, Cell::new(value))),
        );
    }
    attempts(text, task);
}

fn attempts(text: &mut Text, task: &TaskRecord) {
    let history = task.history();
    if history.is_empty() {
        return;
    }
    let rows = history.iter().map(|attempt| {
        [
            Cell::number(attempt.number),
            Cell::new(attempt.started_at.format("%F %T UTC")),
            Cell::number(elapsed(&attempt.started_at, &attempt.finished_at)),
            Cell::new(&attempt.consumer),
            match &attempt.error {
                Some(error) => Cell::new(error).bad(),
                None => Cell::status(Status::Succeeded),
            },
        ]
    });
    text.heading("Recent attempts");
    text.table(
        ["ATTEMPT", "STARTED", "DURATION", "CONSUMER", "RESULT"],
        rows,
    );
}
