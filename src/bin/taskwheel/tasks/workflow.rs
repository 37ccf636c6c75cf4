//! A task's steps and dependencies, for people.

use chrono::{DateTime, Utc};
use taskwheel::{
    ChildrenReport, Relative, WorkflowReport,
    frontend::text::{elapsed, excerpt, number, relative},
};

use crate::output::{Cell, Text};

/// `20 in all: 17 succeeded, 3 pending`.
pub(super) fn counts(children: &ChildrenReport) -> String {
    let kept = children
        .counts
        .by_status()
        .map(|(status, count)| (status.as_str(), count));
    let all = kept.into_iter().chain([("no longer kept", children.gone)]);
    let some = all.filter(|&(_, count)| count > 0);
    let some = Vec::from_iter(some.map(|(word, count)| format!("{} {word}", number(&count))));
    format!("{} in all: {}", number(&children.total), some.join(", "))
}

pub(super) fn describe(text: &mut Text, report: &WorkflowReport, now: DateTime<Utc>) {
    if !report.steps.is_empty() {
        let rows = report.steps.iter().map(|step| {
            let until = step
                .until
                .map(|at| format!("until {} ({})", at.format("%F %T UTC"), relative(at, now)));
            let detail = step.children.as_ref().map(counts).or(until);
            [
                Cell::new(&step.name),
                Cell::new(step.kind),
                Cell::new(step.state),
                Cell::new(step.started_at.format("%F %T UTC")),
                Cell::maybe(step.finished_at.map(|end| elapsed(&step.started_at, &end))),
                Cell::maybe(detail.or(step.value.as_deref().map(excerpt))),
            ]
        });
        text.heading("Steps");
        text.table(
            ["NAME", "KIND", "STATE", "STARTED", "DURATION", "DETAIL"],
            rows,
        );
    }
    if !report.dependencies.is_empty() {
        let rows = report.dependencies.iter().map(|dependency| {
            let [id, kind, status] = cells(&dependency.task);
            let must = if dependency.must_succeed {
                "succeed"
            } else {
                "end"
            };
            [id, kind, status, Cell::new(must)]
        });
        text.heading("It runs after");
        text.table(["ID", "KIND", "STATUS", "MUST"], rows);
    }
    if !report.dependents.is_empty() {
        text.heading("These run after it");
        text.table(
            ["ID", "KIND", "STATUS"],
            report.dependents.iter().map(cells),
        );
    }
    if report.has_more_dependents {
        text.line("There are more, which `tasks list --depends-on` finds.");
    }
}

fn cells(task: &Relative) -> [Cell; 3] {
    let status = task
        .status
        .map_or_else(|| Cell::new("no longer kept"), Cell::status);
    [
        Cell::number(task.id),
        Cell::maybe(task.kind.as_ref()),
        status,
    ]
}
