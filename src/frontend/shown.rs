//! All that the API, the command and the dashboard show of one task.

use serde::Serialize;

use crate::{ChildrenReport, Error, Operations, TaskRecord, WorkflowReport};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shown {
    #[serde(flatten)]
    pub task: TaskRecord,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<WorkflowReport>,
}

impl Shown {
    /// An unfinished parent that reports no progress of its own has that of its children.
    pub async fn of(mut task: TaskRecord, operations: &Operations) -> Result<Self, Error> {
        let workflow = operations.workflow(&task).await?;
        let children = workflow.as_ref().and_then(|it| it.children.as_ref());
        let children = children.filter(|_| !task.status.is_finished());
        task.progress = task.progress.or(children.map(ChildrenReport::progress));
        Ok(Self { task, workflow })
    }
}
