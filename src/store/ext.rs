//! What a service calls on any store.

use super::{Fire, Fired, TaskStore, one_each};
use crate::{Enqueued, Error, NewTask, Schedule};

/// Enqueueing and run-now, for every [`TaskStore`].
pub trait TaskStoreExt: TaskStore {
    /// Stores a task. Once this returns `Ok`, the task will end succeeded, failed or cancelled.
    ///
    /// ```
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let store = MemoryStore::new();
    /// let enqueued = store.enqueue(NewTask::new("greet", "Ada")).await?;
    /// assert_eq!(enqueued.status(), Status::Pending);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// After [`Error::Invalid`] or [`Error::Unsupported`] nothing is stored. After
    /// [`Error::Timeout`] or [`Error::Store`] the task may or may not be; with a
    /// [key](NewTask::key) it is safe to enqueue it again.
    fn enqueue(&self, task: NewTask) -> impl Future<Output = Result<Enqueued, Error>> + Send {
        async move {
            let task = self.capabilities().admit(task)?;
            Ok(one_each(self.insert(vec![task]).await?, 1)?[0])
        }
    }

    /// Stores all the tasks or none, and answers for each, in their order.
    ///
    /// # Errors
    ///
    /// As for [`enqueue`](Self::enqueue). [`Error::Invalid`] gives the index of the first bad task.
    fn enqueue_all(
        &self,
        tasks: impl IntoIterator<Item = NewTask>,
    ) -> impl Future<Output = Result<Vec<Enqueued>, Error>> + Send {
        let tasks = self.capabilities().admit_all(tasks);
        async move {
            let tasks = tasks?;
            match tasks.len() {
                0 => Ok(Vec::new()),
                count => one_each(self.insert(tasks).await?, count),
            }
        }
    }

    /// Enqueues the schedule's task now, even if the schedule is paused, and leaves its rhythm
    /// alone. The overlap policy applies: the answer is [`Fired::Enqueued`] or [`Fired::Skipped`].
    ///
    /// ```
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let (store, report) = (MemoryStore::new(), Schedule::new("report", "@daily"));
    /// assert!(matches!(store.fire_now(&report).await?, Fired::Enqueued(_)));
    /// assert_eq!(store.fire_now(&report).await?, Fired::Skipped); // the first has yet to run
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`enqueue`](Self::enqueue). The cron and the zone are not checked.
    fn fire_now(&self, schedule: &Schedule) -> impl Future<Output = Result<Fired, Error>> + Send {
        async move {
            let fire = Fire::of(schedule, &self.capabilities())?;
            let now = self.cursors(&[]).await?.now;
            Ok(one_each(self.fire(vec![fire.at(now)]).await?, 1)?[0])
        }
    }
}

impl<S: TaskStore + ?Sized> TaskStoreExt for S {}
