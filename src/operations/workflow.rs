//! A task's steps, waits, children and dependencies, as an operator sees them.

use std::{collections::HashMap, fmt, ops::RangeInclusive};

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Operations;
use crate::{
    Error, ListRequest, Progress, Shard, Status, StepKind, TaskFilter, TaskId, TaskRecord,
    store::ChildCounts,
    task::{Children, Step, Wait, stored_json::as_stored},
};

/// The most dependents that a report names.
const DEPENDENTS: usize = 50;

/// How far a workflow has come, and which tasks it is tied to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WorkflowReport {
    /// Which shard of its parent the task is.
    pub shard: Option<Shard>,
    /// Its steps and waits, in the order in which they began.
    pub steps: Vec<StepReport>,
    /// All of its children together.
    pub children: Option<ChildrenReport>,
    /// The tasks that it runs after.
    pub dependencies: Vec<Dependency>,
    /// The first 50 tasks that run after it.
    pub dependents: Vec<Relative>,
    /// Whether there are more, which [`TaskFilter::depends_on`] finds.
    pub has_more_dependents: bool,
}

/// A step, a sleep, a signal, or the children of one spawn.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepReport {
    /// Which of those it is.
    pub kind: StepKind,
    /// Its name.
    pub name: String,
    /// How far it has come.
    pub state: StepState,
    /// When it began. For a signal that the task has gone past, this may be when it came.
    pub started_at: DateTime<Utc>,
    /// When it was seen to end.
    pub finished_at: Option<DateTime<Utc>>,
    /// While it is waited for, when the sleep ends or the signal times out.
    pub until: Option<DateTime<Utc>>,
    /// The value of a step or a signal, as JSON text.
    #[serde(serialize_with = "as_stored")]
    pub value: Option<String>,
    /// The children, for that kind.
    pub children: Option<ChildrenReport>,
}

/// How far a [`StepReport`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepState {
    /// The step has run, the sleep is over, or all the children have ended.
    Done,
    /// The signal has come. The task may have yet to ask for it, or may never do so.
    Sent,
    /// The task waits for this sleep or signal.
    Waiting,
    /// Some of the children have yet to end.
    Running,
    /// The signal did not come in time.
    TimedOut,
    /// The task ended while it waited.
    Abandoned,
}

/// Some children of a task, by the status that each has now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChildrenReport {
    /// How many were spawned.
    pub total: u64,
    /// Those that are still kept.
    #[serde(flatten)]
    pub counts: ChildCounts,
    /// Those that were deleted or pruned.
    pub gone: u64,
    /// The lowest of their ids.
    pub first_id: TaskId,
    /// The highest. No other child of their parent lies between the two.
    pub last_id: TaskId,
}

/// A task that another runs after.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Dependency {
    /// That task.
    #[serde(flatten)]
    pub task: Relative,
    /// Whether it must succeed, or may end in any way.
    pub must_succeed: bool,
    /// Whether it has been seen to do so.
    pub is_met: bool,
}

/// A task at the other end of a dependency.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Relative {
    /// Its id.
    pub id: TaskId,
    /// Its kind, if it is still kept.
    pub kind: Option<String>,
    /// Its status, if it is still kept.
    pub status: Option<Status>,
}

impl Operations {
    /// The steps, the children, the dependencies and the dependents of `task`, if it has any.
    ///
    /// ```
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let store = MemoryStore::new();
    /// let resize = store.enqueue(NewTask::new("resize", ())).await?.id();
    /// let publish = store.enqueue(NewTask::new("publish", ()).after([resize])).await?.id();
    ///
    /// let task = store.find_task(resize).await?;
    /// let report = Operations::new(store).workflow(&task).await?.unwrap();
    /// assert_eq!(report.dependents[0].id, publish);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the store fails, or cannot [search](crate::store::Capabilities::search) for the children.
    pub async fn workflow(&self, task: &TaskRecord) -> Result<Option<WorkflowReport>, Error> {
        let Some(workflows) = self.store.workflows() else {
            return Ok(None);
        };
        let steps = self
            .steps(task, workflows.read_steps(task.id, None).await?)
            .await?;
        let (mut dependents, mut has_more_dependents) = (Vec::new(), false);
        if self.store.capabilities().search {
            let request = ListRequest::new(TaskFilter::new().depends_on(task.id));
            (dependents, has_more_dependents) = self.relatives(request.limit(DEPENDENTS)).await?;
        }
        let spawns = steps.iter().filter_map(|step| step.children.clone());
        let report = WorkflowReport {
            shard: task.workflow().shard,
            children: spawns.reduce(ChildrenReport::and),
            steps,
            dependencies: self.dependencies(task).await?,
            dependents,
            has_more_dependents,
        };
        Ok((report != WorkflowReport::default()).then_some(report))
    }

    async fn steps(&self, task: &TaskRecord, rows: Vec<Step>) -> Result<Vec<StepReport>, Error> {
        let ids = |step: &Step| step.children.as_ref().and_then(Children::id_range);
        let ranges = Vec::from_iter(rows.iter().filter_map(ids));
        let mut counts = self
            .store
            .count_children(task.id, &ranges)
            .await?
            .into_iter();
        let waits = task
            .workflow()
            .waits
            .iter()
            .filter(|it| it.kind != StepKind::Children);
        let mut waits: HashMap<_, _> = waits.map(|it| ((it.kind, it.name.clone()), it)).collect();
        let mut steps = Vec::new();
        for row in rows {
            let children = ids(&row).zip(row.children.as_ref()).map(|(ids, children)| {
                ChildrenReport::new(children.total(), ids, counts.next().unwrap_or_default())
            });
            let wait = waits.remove(&(row.kind, row.name.clone()));
            steps.push(StepReport::of_row(row, wait, children));
        }
        steps.extend(
            waits
                .into_values()
                .map(|wait| StepReport::of_wait(wait, task)),
        );
        steps.sort_by_cached_key(|step| {
            let end = step.finished_at.unwrap_or(DateTime::<Utc>::MAX_UTC);
            (step.started_at, end, step.kind, step.name.clone())
        });
        Ok(steps)
    }

    async fn dependencies(&self, task: &TaskRecord) -> Result<Vec<Dependency>, Error> {
        let Some(targets) = &task.workflow().dependencies else {
            return Ok(Vec::new());
        };
        let request = ListRequest::new(TaskFilter::new().ids(targets.all()));
        let (kept, _) = self
            .relatives(request.limit(ListRequest::MAX_LIMIT))
            .await?;
        let mut kept: HashMap<_, _> = kept.into_iter().map(|task| (task.id, task)).collect();
        let dependency = |id| Dependency {
            task: kept.remove(&id).unwrap_or(Relative {
                id,
                kind: None,
                status: None,
            }),
            must_succeed: targets.after.contains(&id),
            is_met: targets.met.contains(&id),
        };
        Ok(targets.all().map(dependency).collect())
    }

    /// The first tasks of a list, and whether there are more.
    async fn relatives(&self, request: ListRequest) -> Result<(Vec<Relative>, bool), Error> {
        let page = self.store.list_tasks(&request.oldest_first()).await?;
        let relatives = page.items.into_iter().map(|task| Relative {
            id: task.id,
            kind: Some(task.kind),
            status: Some(task.status),
        });
        Ok((relatives.collect(), page.next.is_some()))
    }
}

impl StepReport {
    fn of_row(row: Step, wait: Option<&Wait>, children: Option<ChildrenReport>) -> Self {
        let is_running = children.as_ref().is_some_and(|it| it.unfinished() > 0);
        Self {
            state: match (row.kind, &row.value) {
                _ if is_running => StepState::Running,
                (StepKind::Signal, None) => StepState::TimedOut,
                (StepKind::Signal, Some(_)) => StepState::Sent,
                _ => StepState::Done,
            },
            kind: row.kind,
            name: row.name,
            started_at: wait.map_or(row.started_at, |wait| wait.since.min(row.started_at)),
            finished_at: row.finished_at.filter(|_| !is_running),
            until: None,
            value: row.value,
            children,
        }
    }

    fn of_wait(wait: &Wait, task: &TaskRecord) -> Self {
        Self {
            kind: wait.kind,
            name: wait.name.clone(),
            state: match task.finished_at {
                Some(_) => StepState::Abandoned,
                None => StepState::Waiting,
            },
            started_at: wait.since,
            finished_at: task.finished_at,
            until: wait.until.filter(|_| task.finished_at.is_none()),
            value: None,
            children: None,
        }
    }
}

/// Leaves the value out, so that logging a report is safe.
impl fmt::Debug for StepReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StepReport")
            .field("kind", &self.kind)
            .field("name", &self.name)
            .field("state", &self.state)
            .finish_non_exhaustive()
    }
}

impl fmt::Display for StepState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Done => "done",
            Self::Sent => "sent",
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::TimedOut => "timed out",
            Self::Abandoned => "abandoned",
        })
    }
}

impl ChildrenReport {
    fn new(total: usize, ids: RangeInclusive<TaskId>, counts: ChildCounts) -> Self {
        let (total, (first_id, last_id)) = (total as u64, ids.into_inner());
        let kept = counts.by_status().iter().map(|(_, count)| count).sum();
        Self {
            total,
            counts,
            gone: total.saturating_sub(kept),
            first_id,
            last_id,
        }
    }

    fn and(mut self, other: Self) -> Self {
        self.counts.pending += other.counts.pending;
        self.counts.processing += other.counts.processing;
        self.counts.succeeded += other.counts.succeeded;
        self.counts.failed += other.counts.failed;
        self.counts.cancelled += other.counts.cancelled;
        self.counts.pending_kinds.extend(other.counts.pending_kinds);
        Self {
            total: self.total + other.total,
            counts: self.counts,
            gone: self.gone + other.gone,
            first_id: self.first_id.min(other.first_id),
            last_id: self.last_id.max(other.last_id),
        }
    }

    /// How many are pending or processing.
    pub fn unfinished(&self) -> u64 {
        self.counts.pending + self.counts.processing
    }

    /// How many have ended, of all.
    pub fn progress(&self) -> Progress {
        Progress::new(self.total.saturating_sub(self.unfinished()), self.total)
    }
}
