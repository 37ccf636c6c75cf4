//! The findings about tasks that cannot go on until an operator acts.

use std::cmp::Reverse;

use super::{Finding, Operations, Trouble};
use crate::{
    Error, TaskFilter,
    store::{HeldLine, SetAside},
};

/// The most held lines that are named, and likewise the most tasks that are set aside.
const NAMED: usize = 100;

impl Operations {
    /// A finding for each held line, the longest first, and for each task that is set aside.
    pub(super) async fn held_tasks(&self) -> Result<Vec<Finding>, Error> {
        let mut lines = self.store.held_lines(&TaskFilter::new(), NAMED).await?;
        lines.sort_by_key(|line| Reverse(line.waiting));
        let mut findings = Vec::from_iter(lines.into_iter().map(of_line));
        if findings.len() == NAMED {
            findings[0].message += &format!("; more than these {NAMED} lines may be held");
        }
        let set_aside = self.store.tasks_set_aside(NAMED).await?;
        findings.extend(set_aside.into_iter().map(of_set_aside));
        Ok(findings)
    }
}

fn of_line(
    HeldLine {
        task,
        kind,
        serial_key,
        waiting,
    }: HeldLine,
) -> Finding {
    let message =
        format!("task {task} has failed, and holds the line {serial_key:?}; waiting: {waiting}");
    let advice = "Retry the task. Or, if those behind it may run without it, cancel or delete it.";
    Finding {
        kind: Some(kind),
        serial_key: Some(serial_key),
        ..Finding::new(Trouble::HeldLine, message, advice).task(task)
    }
}

fn of_set_aside(SetAside { task, reason }: SetAside) -> Finding {
    let message = format!("task {task} is passed over, because {reason}");
    let advice = "Mend the constraint or the trigger. The store then tries again by itself.";
    Finding::new(Trouble::SetAside, message, advice).task(task)
}
