//! A schedule's runs, which are the tasks that it fired.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Operations;
use crate::{
    Error, Status, TaskId,
    store::{ListRequest, Page, TaskFilter, TaskSummary},
    time::{as_seconds, between},
};

/// One run of a schedule: a task that it fired.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ScheduleRun {
    /// The task that the fire enqueued.
    pub task: TaskId,
    /// The instant that fired; for run-now, the time of the call.
    pub scheduled_for: DateTime<Utc>,
    /// The result, or how far it has come.
    pub status: Status,
    /// When its last attempt started. For a workflow or a sharded run, when it was enqueued.
    pub started_at: Option<DateTime<Utc>>,
    /// When it ended.
    pub finished_at: Option<DateTime<Utc>>,
    /// The time from that start to that end.
    #[serde(rename = "duration_seconds", serialize_with = "as_seconds")]
    pub duration: Option<Duration>,
    /// The attempts used.
    pub attempts: u32,
    /// The latest failure, unless it went on to succeed.
    pub error: Option<String>,
}

impl ScheduleRun {
    pub(super) fn of(task: TaskSummary) -> Self {
        // The last run of a workflow may do no more than join its children.
        let started_at = task
            .started_at
            .map(|at| if task.has_steps { task.created_at } else { at });
        let ran = started_at.zip(task.finished_at);
        Self {
            task: task.id,
            scheduled_for: task
                .origin
                .map_or(task.created_at, |origin| origin.scheduled_for),
            status: task.status,
            started_at,
            finished_at: task.finished_at,
            duration: ran.map(|(start, end)| between(start, end)),
            attempts: task.attempts,
            error: task.last_error.filter(|_| task.status != Status::Succeeded),
        }
    }
}

impl Operations {
    /// Up to `limit` runs of the schedule `name`, newest first, going on from an earlier page's
    /// `cursor`. They outlast the schedule, and go when their tasks do.
    ///
    /// # Errors
    ///
    /// If the store fails, or `limit` is not between 1 and 1,000.
    pub async fn schedule_history(
        &self,
        name: &str,
        cursor: Option<TaskId>,
        limit: usize,
    ) -> Result<Page<ScheduleRun>, Error> {
        let mut request = ListRequest::new(TaskFilter::new());
        request.filter.schedule = Some(self.meant_name(name).await?.to_owned());
        let page = self
            .store
            .list_tasks(&request.cursor(cursor).limit(limit))
            .await?;
        Ok(Page {
            items: page.items.into_iter().map(ScheduleRun::of).collect(),
            next: page.next,
        })
    }
}
