//! A new task's dependencies, shards and parent.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};

use super::{NewTask, ValidTask};
use crate::{
    Error,
    task::{
        Dependencies, Metadata, Origin, Shard, TaskId, Workflow,
        limits::{CHILDREN_BYTES, MAX_DEPENDENCIES, MAX_SHARDS},
    },
};

impl NewTask {
    /// Parks it until all of `tasks` have succeeded. If one fails for good, is cancelled or is
    /// deleted, this task is cancelled with that cause. It may have 1,000 dependencies in all, and
    /// one on a task that does not exist is an error.
    ///
    /// ```
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let store = MemoryStore::new();
    /// let resizes = store.enqueue_all([320, 1280].map(|width| NewTask::new("resize", width))).await?;
    /// store.enqueue(NewTask::new("publish", ()).after(resizes.iter().map(Enqueued::id))).await?;
    /// # Ok(()) }
    /// ```
    pub fn after(self, tasks: impl IntoIterator<Item = TaskId>) -> Self {
        self.depend_on(tasks, |all| &mut all.after)
    }

    /// Like [`after`](Self::after), but it runs however `tasks` end, deletion included.
    pub fn after_finished(self, tasks: impl IntoIterator<Item = TaskId>) -> Self {
        self.depend_on(tasks, |all| &mut all.after_finished)
    }

    fn depend_on(
        mut self,
        tasks: impl IntoIterator<Item = TaskId>,
        set: fn(&mut Dependencies) -> &mut BTreeSet<TaskId>,
    ) -> Self {
        for id in tasks {
            let workflow = self.task.workflow.get_or_insert_default();
            let set = set(workflow.dependencies.get_or_insert_default());
            if set.insert(id) && set.len() > MAX_DEPENDENCIES {
                break;
            }
        }
        self
    }

    /// Splits it into `count` tasks, 1 to 1,000, which each get the payload and know their
    /// [shard](crate::TaskContext::shard).
    ///
    /// This task becomes their parent. It never reaches the handler's `handle`, calls
    /// [`after_shards`](crate::TaskHandler::after_shards) once they have ended, and fails unless all
    /// succeeded.
    pub fn shards(mut self, count: u32) -> Self {
        self.task.workflow.get_or_insert_default().shards = Some(count);
        self
    }

    /// Makes it a shard of the run that `origin` fired.
    pub(crate) fn into_shard(mut self, shard: Shard, origin: Option<Origin>) -> Self {
        let workflow = self.task.workflow.get_or_insert_default();
        (workflow.shard, workflow.shard_origin) = (Some(shard), origin);
        self
    }

    /// Adds the entries of `metadata` that it has no value of its own for, and `partition` if it has none.
    pub(crate) fn inheriting(mut self, metadata: &Metadata, partition: Option<&str>) -> Self {
        self.task.partition = self.task.partition.or(partition.map(str::to_owned));
        for (name, value) in metadata {
            self.task
                .metadata
                .entry(name.clone())
                .or_insert_with(|| value.clone());
        }
        self
    }
}

impl ValidTask {
    /// The tasks that must end before it runs.
    pub fn dependencies(&self) -> impl Iterator<Item = TaskId> {
        Workflow::or_none(&self.workflow).unmet_dependencies()
    }

    /// The check that a store makes before it adds any of `tasks`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], if one depends on a task for which `exists` is false.
    pub fn check_dependencies(
        tasks: &[Self],
        exists: impl Fn(TaskId) -> bool,
    ) -> Result<(), Error> {
        for (index, task) in tasks.iter().enumerate() {
            if let Some(id) = task.dependencies().find(|&id| !exists(id)) {
                let error = Error::invalid("after", format!("task {id} does not exist"));
                return Err(if tasks.len() > 1 {
                    error.at_index(index)
                } else {
                    error
                });
            }
        }
        Ok(())
    }

    pub(crate) fn parked_at(&self, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.dependencies().next().map(|_| now)
    }

    /// Its workflow, if it is stored at `now`. That keeps the due time while the task is parked.
    pub(crate) fn workflow_at(&self, now: DateTime<Utc>) -> Option<Box<Workflow>> {
        let mut workflow = self.workflow.clone()?;
        if let Some(dependencies) = &mut workflow.dependencies {
            dependencies.due = self.due.run_at(now);
        }
        Some(workflow)
    }

    pub(super) fn check_relations(&mut self) -> Result<(), Error> {
        if self.dependencies().nth(MAX_DEPENDENCIES).is_some() {
            let reason = format!("a task may depend on at most {MAX_DEPENDENCIES} others");
            return Err(Error::invalid("after", reason));
        }
        let Some((count, workflow)) = self.workflow.as_mut().and_then(|it| Some((it.shards?, it)))
        else {
            return Ok(());
        };
        workflow.shard_priority = self.priority;
        let reason = if !(1..=MAX_SHARDS).contains(&count) {
            format!("{count} is not between 1 and {MAX_SHARDS}")
        } else if self.payload.len().saturating_mul(count as usize) > CHILDREN_BYTES {
            format!("{count} copies of the payload are over the limit of {CHILDREN_BYTES} bytes")
        } else {
            return Ok(());
        };
        Err(Error::invalid("shards", reason))
    }

    /// Makes it a child of `parent`, whose own and ancestors' serial keys are `lines`.
    pub(crate) fn into_child_of(mut self, parent: TaskId, lines: &[String]) -> Result<Self, Error> {
        let refused = (self.key.as_ref().map(|_| ("key", "a key")))
            .or(self
                .policy
                .as_ref()
                .map(|policy| (policy.rule.as_str(), "a key policy")))
            .or(self.ending_name().map(|name| (name, "finished already")))
            .or(self
                .dependencies()
                .next()
                .map(|_| ("after", "a dependency")))
            .or((self.serial_key.as_ref().filter(|key| lines.contains(key)))
                .map(|_| ("serial_key", "the serial key of an ancestor")));
        if let Some((field, what)) = refused {
            return Err(Error::invalid(field, format!("a child cannot have {what}")));
        }
        if !lines.is_empty() {
            self.workflow.get_or_insert_default().ancestor_lines = lines.to_vec();
        }
        self.parent = Some(parent);
        Ok(self)
    }
}
