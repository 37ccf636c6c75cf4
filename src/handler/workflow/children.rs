//! Spawning tasks, and waiting for them to end.

use std::{collections::HashMap, ops::Range};

use serde::de::DeserializeOwned;

use super::run::{IN_STEP, to_task_error};
use crate::{
    Error, NewTask, Status, StepKind, TaskContext, TaskError, TaskId, TaskRecord,
    store::{AsClaim, NewWait, ValidTask},
    task::{
        Children, Step, Workflow,
        limits::{CHILDREN_BYTES, MAX_ANCESTOR_LINES, MAX_CHILDREN, OUTPUTS_PER_PAGE},
    },
};

impl TaskContext {
    /// Adds `tasks` as children, all at once and exactly once: a later run gets the same children.
    /// They inherit this task's metadata and partition.
    ///
    /// If this task fails for good or is cancelled, so are its unfinished children. If it succeeds,
    /// they go on.
    ///
    /// ```
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let order = handler_fn("order", |task: Task<Vec<String>>| async move {
    ///     let packs = task.payload().iter().map(|item| NewTask::new("pack", item));
    ///     let packed = task.spawn_all("pack", packs).await?.join().await?;
    ///     Ok(task.set_output(packed.succeeded())?)
    /// });
    /// let pack = handler_fn("pack", |_: Task<String>| async { Ok(()) });
    ///
    /// let store = MemoryStore::new();
    /// let id = store.enqueue(NewTask::new("order", ["tea", "pot"])).await?.id();
    /// Consumer::new(store.clone()).handler(order).handler(pack).run_until_idle().await?;
    /// assert_eq!(store.find_task(id).await?.decode_output::<u32>()?, 2);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`step`](Self::step). It is permanent for over 250,000 children or 64 MiB of payloads.
    /// So it is for a child with a key, a key policy, a dependency or an ancestor's serial key,
    /// which could make a stranger a child, or wait for ever.
    pub fn spawn_all<N: Into<String>, I: IntoIterator<Item = NewTask>>(
        &self,
        name: N,
        tasks: I,
    ) -> impl Future<Output = Result<Spawned, TaskError>> + Send + use<'_, N, I> {
        self.spawn_children(name.into(), self.admit_children(tasks))
    }

    async fn spawn_children(
        &self,
        name: String,
        tasks: Result<Vec<ValidTask>, Error>,
    ) -> Result<Spawned, TaskError> {
        let _in_flight = self.in_flight();
        let spawn = async {
            if let Some(step) = self.recall(StepKind::Children, &name).await? {
                return Ok(step.clone());
            }
            let step = self
                .workflows()?
                .save_children(self.claim(), &name, tasks?)
                .await?;
            self.note_filled(None);
            Ok(step)
        };
        let step = self.note_result(spawn.await.map_err(to_task_error))?;
        let parent = self.clone();
        Ok(Spawned { parent, step })
    }

    fn admit_children(
        &self,
        tasks: impl IntoIterator<Item = NewTask>,
    ) -> Result<Vec<ValidTask>, Error> {
        let capabilities = self
            .store()
            .map(|store| store.capabilities())
            .unwrap_or_default();
        let mut lines = Workflow::or_none(&self.claimed().workflow)
            .ancestor_lines
            .clone();
        lines.extend(self.serial_key().map(str::to_owned));
        let refuse = |reason: String| Err(Error::invalid("children", reason));
        if lines.len() > MAX_ANCESTOR_LINES {
            return refuse(format!(
                "they have over {MAX_ANCESTOR_LINES} ancestors with serial keys"
            ));
        }
        let (mut children, mut bytes) = (Vec::new(), 0);
        for (index, task) in tasks.into_iter().enumerate() {
            let child = capabilities.admit(task.inheriting(self.metadata(), self.partition()));
            let child = child.and_then(|child| child.into_child_of(self.id(), &lines));
            let child = child.map_err(|error| error.at_index(index))?;
            bytes += child.payload.len();
            if index == MAX_CHILDREN {
                return refuse(format!("there are more than the limit of {MAX_CHILDREN}"));
            } else if bytes > CHILDREN_BYTES {
                return refuse(format!(
                    "their payloads are over the limit of {CHILDREN_BYTES} bytes"
                ));
            }
            children.push(child);
        }
        Ok(children)
    }
}

/// The children of one [`spawn_all`](TaskContext::spawn_all). They run whether or not they are joined.
#[derive(Clone, Debug)]
pub struct Spawned {
    parent: TaskContext,
    step: Step,
}

impl Spawned {
    /// Their ids, in the order given.
    pub fn ids(&self) -> impl Iterator<Item = TaskId> {
        self.step
            .children
            .iter()
            .flat_map(|children| children.ids_from(0))
    }

    /// Waits until all have ended, however they ended. It parks the task as a
    /// [`sleep`](TaskContext::sleep) does.
    ///
    /// # Errors
    ///
    /// A permanent one, inside a step.
    pub async fn join(self) -> Result<Joined, TaskError> {
        let Self { parent, step } = self;
        if IN_STEP.try_with(|()| ()).is_ok() {
            let reason = format!("{:?} is joined inside a step, which cannot wait", step.name);
            return Err(TaskError::permanent(Error::invalid("children", reason)));
        }
        if step.finished_at.is_none() {
            return parent
                .wait_for(NewWait::new(step.kind, step.name, None))
                .await;
        }
        let children = step.children.unwrap_or_default();
        let outputs = Outputs::Stored(parent);
        Ok(Joined { outputs, children })
    }
}

/// Children that have all ended. The counts stay the same in every run, until an operator retries
/// the parent.
#[derive(Clone, Debug)]
#[must_use = "a join returns however the children ended, so check that they succeeded"]
pub struct Joined {
    outputs: Outputs,
    children: Children,
}

#[derive(Clone, Debug)]
enum Outputs {
    /// They are in the store of this parent.
    Stored(TaskContext),
    #[cfg(feature = "testing")]
    Given(Vec<TaskRecord>),
}

/// How one child ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Child<T> {
    /// Its id.
    pub id: TaskId,
    /// Its status now. One that was deleted reads as cancelled.
    pub status: Status,
    /// Its output, if it succeeded. One that set none reads as JSON's `null`.
    pub output: Option<T>,
    /// Its last error, if it did not succeed.
    pub error: Option<String>,
}

impl Joined {
    /// Children that a test has made up.
    #[cfg(feature = "testing")]
    pub(crate) fn given(tasks: Vec<TaskRecord>) -> Self {
        let mut children = Children::new(tasks.iter().map(|task| task.id));
        let count = |status| tasks.iter().filter(|task| task.status == status).count();
        children.succeeded = count(Status::Succeeded);
        children.failed = count(Status::Failed);
        children.cancelled = count(Status::Cancelled);
        let outputs = Outputs::Given(tasks);
        Self { outputs, children }
    }

    /// How many there are.
    pub fn total(&self) -> usize {
        self.children.total()
    }

    /// How many succeeded.
    pub fn succeeded(&self) -> usize {
        self.children.succeeded
    }

    /// How many failed for good.
    pub fn failed(&self) -> usize {
        self.children.failed
    }

    /// How many were cancelled or deleted.
    pub fn cancelled(&self) -> usize {
        self.children.cancelled
    }

    /// Reads the children at these places in the order spawned, at most 1,000 at a time. Places
    /// past the last child are left out.
    ///
    /// ```
    /// use taskwheel::{Joined, TaskError};
    ///
    /// async fn sum(joined: &Joined) -> Result<u64, TaskError> {
    ///     let mut sum = 0;
    ///     for start in (0..joined.total()).step_by(1000) {
    ///         let page = joined.outputs::<u64>(start..start + 1000).await?;
    ///         sum += page.iter().filter_map(|child| child.output).sum::<u64>();
    ///     }
    ///     Ok(sum)
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If that is too many, if an output does not decode as a `T`, or if the store fails.
    pub async fn outputs<T: DeserializeOwned>(
        &self,
        places: Range<usize>,
    ) -> Result<Vec<Child<T>>, Error> {
        let ids = self.children.ids_from(places.start).take(places.len());
        let ids = Vec::from_iter(ids.take(OUTPUTS_PER_PAGE + 1));
        if ids.len() > OUTPUTS_PER_PAGE {
            let reason = format!("read at most {OUTPUTS_PER_PAGE} outputs at a time");
            return Err(Error::invalid("places", reason));
        }
        let tasks = match &self.outputs {
            Outputs::Stored(parent) => parent.workflows()?.read_outputs(&ids).await?,
            #[cfg(feature = "testing")]
            Outputs::Given(tasks) => tasks.clone(),
        };
        let tasks: HashMap<_, _> = tasks.iter().map(|task| (task.id, task)).collect();
        let child = |id| {
            let task = tasks.get(&id).copied();
            let succeeded = task.filter(|task| task.status == Status::Succeeded);
            Ok(Child {
                id,
                status: task.map_or(Status::Cancelled, |task| task.status),
                output: succeeded.map(TaskRecord::decode_output).transpose()?,
                error: task
                    .filter(|_| succeeded.is_none())
                    .and_then(|it| it.last_error.clone()),
            })
        };
        ids.into_iter().map(child).collect()
    }
}
