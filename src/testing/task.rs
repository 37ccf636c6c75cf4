//! A running task with no consumer and no store behind it.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use chrono::{DateTime, TimeZone, Utc};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    CancelReason, HandlerSettings, Origin, Progress, Shard, Task, TaskBatch, TaskContext,
    TaskError, TaskId,
    store::{ClaimedTask, Token},
    task::{json, limits::CHECKPOINT_BYTES},
};

/// Builds a [`Task`] with which to call a handler directly.
///
/// No store knows the task, so `complete_in` refuses it. Test a handler that calls that with
/// [`Consumer::run_until_idle`](crate::Consumer::run_until_idle). Its steps run, but a wait or a
/// spawn needs a [`Timelapse`](super::Timelapse).
///
/// ```
/// use taskwheel::{prelude::*, testing::TestTask};
///
/// async fn count(task: Task<u32>) -> Result<(), TaskError> {
///     let from: u32 = task.checkpoint()?.unwrap_or(0);
///     task.set_output(task.payload() - from)?;
///     Ok(())
/// }
///
/// # #[tokio::main] async fn main() {
/// let (task, probe) = TestTask::new(10).attempt(2).checkpoint(7).build();
/// count(task).await.unwrap();
/// assert_eq!(probe.output(), Some(3));
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct TestTask<P> {
    kind: String,
    payload: P,
    task: ClaimedTask,
}

impl<P> TestTask<P> {
    /// The first attempt at a task of the kind `test`, with an id of its own.
    pub fn new(payload: P) -> Self {
        static NEXT_ID: AtomicI64 = AtomicI64::new(1);
        let id = TaskId::new(NEXT_ID.fetch_add(1, Relaxed));
        Self {
            kind: "test".to_owned(),
            payload,
            task: ClaimedTask::new(id, "", Utc::now()),
        }
    }

    /// Sets its id.
    pub fn id(mut self, id: TaskId) -> Self {
        self.task.id = id;
        self
    }

    /// Sets its kind.
    pub fn kind(mut self, kind: impl Into<String>) -> Self {
        self.kind = kind.into();
        self
    }

    /// Sets its key.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.task.key = Some(key.into());
        self
    }

    /// Sets its serial key.
    pub fn serial_key(mut self, key: impl Into<String>) -> Self {
        self.task.serial_key = Some(key.into());
        self
    }

    /// Sets which attempt this is.
    ///
    /// # Panics
    ///
    /// Panics on 0, since the first attempt is 1.
    #[track_caller]
    pub fn attempt(mut self, attempt: u32) -> Self {
        self.task.attempts = attempt.checked_sub(1).expect("the first attempt is 1");
        self
    }

    /// Sets its last attempt, in place of 20.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.task.max_attempts = Some(attempts);
        self
    }

    /// Sets when it was enqueued, in place of now.
    pub fn enqueued_at<Z: TimeZone>(mut self, time: DateTime<Z>) -> Self {
        self.task.created_at = time.to_utc();
        self
    }

    /// Sets its partition.
    pub fn partition(mut self, partition: impl Into<String>) -> Self {
        self.task.partition = Some(partition.into());
        self
    }

    /// Makes it the run of the schedule `name` for `instant`.
    pub fn schedule<Z: TimeZone>(mut self, name: impl Into<String>, instant: DateTime<Z>) -> Self {
        self.task.origin = Some(Origin::new(name, instant.to_utc()));
        self
    }

    /// Makes it the shard `index` of `count`.
    ///
    /// # Panics
    ///
    /// Unless `index` is below `count`, since the first shard is 0.
    #[track_caller]
    pub fn shard(mut self, index: u32, count: u32) -> Self {
        assert!(
            index < count,
            "there is no shard {index} of {count}: the first is 0"
        );
        self.task.workflow.get_or_insert_default().shard = Some(Shard { index, count });
        self
    }

    /// Adds an entry to its metadata.
    pub fn metadata(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.task.metadata.insert(name.into(), value.into());
        self
    }

    /// Gives it the progress of an earlier run.
    ///
    /// # Panics
    ///
    /// If no run could have saved it.
    #[track_caller]
    pub fn checkpoint(mut self, progress: impl Serialize) -> Self {
        match json::encode("checkpoint", &progress, CHECKPOINT_BYTES) {
            Ok(progress) => self.task.checkpoint = Some(progress),
            Err(error) => panic!("{error}"),
        }
        self
    }

    /// The task for the handler, and a probe for the test.
    pub fn build(self) -> (Task<P>, TaskProbe) {
        let (kind, attempts) = (self.kind.into(), HandlerSettings::new().max_attempts);
        let (context, _) = TaskContext::new(kind, self.task, Token::UNCLAIMED, attempts, None);
        let probe = TaskProbe {
            task: context.clone(),
            run: Arc::new([context.clone()]),
        };
        (Task::new(context, self.payload), probe)
    }

    /// A batch of `tasks` for a batch handler, and a probe for each.
    ///
    /// ```
    /// use taskwheel::{prelude::*, testing::TestTask};
    ///
    /// let (batch, probes) = TestTask::batch([5, -1].map(TestTask::new));
    /// batch.fail(&batch[1], TaskError::permanent("negative points"));
    /// assert!(probes[0].mark().is_none());
    /// assert!(probes[1].mark().unwrap().is_permanent());
    /// ```
    pub fn batch(tasks: impl IntoIterator<Item = Self>) -> (TaskBatch<P>, Vec<TaskProbe>) {
        let (tasks, probes): (Vec<_>, Vec<_>) = tasks.into_iter().map(Self::build).unzip();
        let run = Arc::from_iter(probes.into_iter().map(|probe| probe.task));
        let probe = |task: &Task<P>| TaskProbe {
            task: task.context().clone(),
            run: Arc::clone(&run),
        };
        let probes = tasks.iter().map(probe).collect();
        (TaskBatch::new(tasks), probes)
    }
}

impl<P> fmt::Debug for TestTask<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TestTask")
            .field(&self.kind)
            .field(&self.task)
            .finish()
    }
}

/// Cancels a [`TestTask`], and reads back what its handler saved.
#[derive(Clone, Debug)]
pub struct TaskProbe {
    task: TaskContext,
    /// All the tasks of its batch.
    run: Arc<[TaskContext]>,
}

impl TaskProbe {
    /// Asks the handler to stop, before or while it runs.
    pub fn cancel(&self, reason: CancelReason) {
        self.task.cancel(reason);
        self.run.iter().for_each(|task| task.stop_run(reason));
    }

    /// The progress that the handler last set.
    pub fn progress(&self) -> Option<Progress> {
        self.task.progress()
    }

    /// The checkpoint last saved.
    ///
    /// # Panics
    ///
    /// If it does not decode as a `T`.
    #[track_caller]
    pub fn checkpoint<T: DeserializeOwned>(&self) -> Option<T> {
        self.task
            .checkpoint()
            .expect("the checkpoint has another type")
    }

    /// The output that the handler set.
    ///
    /// # Panics
    ///
    /// If it does not decode as a `T`.
    #[track_caller]
    pub fn output<T: DeserializeOwned>(&self) -> Option<T> {
        let output = self.task.result().output?;
        Some(json::decode(&output).expect("the output has another type"))
    }

    /// The error with which a batch handler [marked](TaskBatch::fail) the task.
    pub fn mark(&self) -> Option<Arc<TaskError>> {
        self.task.result().mark
    }
}
