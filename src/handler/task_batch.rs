//! The running tasks of a batch, as their handler gets them.

use std::{fmt, future::pending, ops::Deref, slice};

use super::{Task, TaskContext, TaskError};
use crate::store::AsClaims;

/// Running tasks of one kind, in the order in which they were claimed. It derefs to a slice of
/// them, and a consumer never passes an empty one.
///
/// ```
/// use taskwheel::prelude::*;
///
/// let grant = batch_fn("grant", |batch: TaskBatch<i64>| async move {
///     for task in batch.iter().filter(|task| *task.payload() < 0) {
///         batch.fail(task, TaskError::permanent("negative points"));
///     }
///     let points: i64 = batch.unmarked().map(Task::payload).sum();
///     println!("granted {points} points");
///     Ok(())
/// });
/// ```
pub struct TaskBatch<P> {
    tasks: Vec<Task<P>>,
}

impl<P> TaskBatch<P> {
    pub(crate) fn new(tasks: Vec<Task<P>>) -> Self {
        tasks.iter().for_each(|task| task.join_batch());
        Self { tasks }
    }

    /// Marks one task with an error, which becomes its result whatever the handler returns. Any
    /// [`TaskError`] will do, a snooze included. Mark tasks before `complete_all_in`.
    pub fn fail(&self, task: &TaskContext, error: TaskError) {
        task.mark(error);
    }

    /// The tasks that [`fail`](Self::fail) has not marked. The handler's result applies to them.
    pub fn unmarked(&self) -> impl Iterator<Item = &Task<P>> {
        self.iter().filter(|task| !task.is_marked())
    }

    /// Whether the handler was asked to stop, for the sake of any of the tasks.
    pub fn is_cancelled(&self) -> bool {
        self.iter().any(|task| task.is_run_stopping())
    }

    /// Completes when the handler is asked to stop. It should then return
    /// [`TaskError::interrupted`], or finish soon. The tasks that were not cancelled themselves
    /// then run again, and use no attempt.
    pub fn cancelled(&self) -> impl Future<Output = ()> + Send {
        let first = self.first().map(Task::context);
        async move {
            match first {
                Some(task) => task.run_stopping().await,
                None => pending().await,
            }
        }
    }
}

impl<P> Deref for TaskBatch<P> {
    type Target = [Task<P>];

    fn deref(&self) -> &[Task<P>] {
        &self.tasks
    }
}

impl<'a, P> IntoIterator for &'a TaskBatch<P> {
    type Item = &'a Task<P>;
    type IntoIter = slice::Iter<'a, Task<P>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<P> AsClaims for TaskBatch<P> {
    type Item = TaskContext;

    fn claims(&self) -> Vec<TaskContext> {
        self.unmarked().map(|task| task.context().clone()).collect()
    }
}

/// Leaves the payloads out, so that logging a batch is safe.
impl<P> fmt::Debug for TaskBatch<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TaskBatch").field(&self.tasks).finish()
    }
}
