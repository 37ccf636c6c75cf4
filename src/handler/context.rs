//! What a handler may know and do about its run.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::Notify;

use super::{TaskError, replay::Replay};
use crate::{
    Error, Metadata, Origin, Progress, Shard, TaskId,
    store::{AsClaim, Claim, ClaimedTask, NewStep, NewWait, TaskStore, Token},
    task::{Workflow, json, limits},
};

/// Why a handler was asked to stop. A later variant overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum CancelReason {
    /// The consumer is stopping. The handler has the grace period, and uses no attempt.
    Shutdown,
    /// Its timeout ran out, and its future is dropped.
    TimedOut,
    /// An operator cancelled the task, or a fire replaced it. The handler has the grace period.
    Cancelled,
    /// The task may go to another consumer, so the handler's future is dropped at once.
    LeaseLost,
}

/// What the running tasks of a consumer can reach.
pub(crate) struct ConsumerLink {
    pub(crate) store: Arc<dyn TaskStore>,
    /// Notified when a run first sets its progress.
    pub(crate) progress_set: Notify,
}

/// All about a running task but its payload. Cheap to clone.
#[derive(Clone)]
pub struct TaskContext(Arc<Inner>);

struct Inner {
    kind: Arc<str>,
    token: Token,
    /// The task without its payload, which the handler gets decoded, and without its checkpoint.
    task: ClaimedTask,
    max_attempts: u32,
    /// A task that a test built has no consumer.
    consumer: Option<Arc<ConsumerLink>>,
    state: Mutex<State>,
    /// Only a run that uses a step has one.
    replay: OnceLock<Box<Replay>>,
    signal: Notify,
}

#[derive(Default)]
struct State {
    cancel_reason: Option<CancelReason>,
    /// Why the run that holds the task must stop. In a batch the reason may be a neighbour's.
    run_cancel_reason: Option<CancelReason>,
    is_in_batch: bool,
    checkpoint: Option<String>,
    progress: Option<Progress>,
    result: TaskResult,
}

/// What a handler has said about one task, apart from what it returns.
#[derive(Clone, Default)]
pub(crate) struct TaskResult {
    pub(crate) output: Option<String>,
    /// The task's own error in a batch.
    pub(crate) mark: Option<Arc<TaskError>>,
    /// Whether `complete_in` or `complete_all_in` was called.
    pub(crate) completing: bool,
    /// Whether `complete_all_in` found this task or a neighbour stale.
    pub(crate) is_batch_stale: bool,
}

impl TaskContext {
    /// Splits `task` into its context and its payload.
    pub(crate) fn new(
        kind: Arc<str>,
        mut task: ClaimedTask,
        token: Token,
        default_max_attempts: u32,
        consumer: Option<Arc<ConsumerLink>>,
    ) -> (Self, String) {
        let payload = std::mem::take(&mut task.payload);
        let state = State {
            checkpoint: task.checkpoint.take(),
            ..State::default()
        };
        let inner = Inner {
            kind,
            token,
            max_attempts: task.max_attempts.unwrap_or(default_max_attempts),
            task,
            consumer,
            state: Mutex::new(state),
            replay: OnceLock::new(),
            signal: Notify::new(),
        };
        (Self(Arc::new(inner)), payload)
    }

    /// The task's id.
    pub fn id(&self) -> TaskId {
        self.0.task.id
    }

    /// Its kind.
    pub fn kind(&self) -> &str {
        &self.0.kind
    }

    /// Its key, which makes a good idempotency key for a call to another service.
    pub fn key(&self) -> Option<&str> {
        self.0.task.key.as_deref()
    }

    /// Its [partition](crate::NewTask::partition).
    pub fn partition(&self) -> Option<&str> {
        self.0.task.partition.as_deref()
    }

    /// Its serial key.
    pub fn serial_key(&self) -> Option<&str> {
        self.0.task.serial_key.as_deref()
    }

    /// 1 on the first run, and one more after each failed attempt. A newly filled
    /// [step](Self::step) or wait makes it 1 again.
    pub fn attempt(&self) -> u32 {
        match self.0.replay.get() {
            Some(replay) if replay.state.lock().has_progressed => 1,
            _ => self.0.task.attempts.saturating_add(1),
        }
    }

    /// The attempt after whose failure the task fails for good.
    pub fn max_attempts(&self) -> u32 {
        self.0.max_attempts
    }

    /// When it was enqueued, by the store's clock. Delays and retries do not change it.
    pub fn enqueued_at(&self) -> DateTime<Utc> {
        self.0.task.created_at
    }

    /// What was attached at enqueue.
    pub fn metadata(&self) -> &Metadata {
        &self.0.task.metadata
    }

    /// The name of the schedule that fired it.
    pub fn schedule(&self) -> Option<&str> {
        Some(&self.origin()?.schedule)
    }

    /// The instant for which its schedule fired it, however late it runs.
    pub fn scheduled_for(&self) -> Option<DateTime<Utc>> {
        Some(self.origin()?.scheduled_for)
    }

    fn origin(&self) -> Option<&Origin> {
        let of_parent = Workflow::or_none(&self.0.task.workflow)
            .shard_origin
            .as_ref();
        self.0.task.origin.as_ref().or(of_parent)
    }

    /// Which [shard](crate::NewTask::shards) it is. Any other task is shard 0 of 1.
    pub fn shard(&self) -> Shard {
        let shard = Workflow::or_none(&self.0.task.workflow).shard;
        shard.unwrap_or(Shard { index: 0, count: 1 })
    }

    /// Why the handler was asked to stop, if it was.
    pub fn cancel_reason(&self) -> Option<CancelReason> {
        self.0.state.lock().cancel_reason
    }

    /// Whether the handler was asked to stop.
    pub fn is_cancelled(&self) -> bool {
        self.cancel_reason().is_some()
    }

    /// Completes when the handler is asked to stop. It should then return
    /// [`TaskError::interrupted`](super::TaskError::interrupted), or finish soon.
    pub async fn cancelled(&self) {
        self.wait_until(|state| state.cancel_reason.is_some()).await;
    }

    /// The checkpoint last saved, by this run or an earlier one.
    ///
    /// # Errors
    ///
    /// If it does not decode as a `T`.
    pub fn checkpoint<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let saved = self.0.state.lock().checkpoint.clone();
        let decoded = saved.as_deref().map(json::decode).transpose();
        decoded.map_err(|error| error.of("checkpoint"))
    }

    /// Saves progress, of at most 64 KiB as JSON, for a later run to resume from.
    ///
    /// ```
    /// use taskwheel::prelude::*;
    ///
    /// let clean_up = handler_fn("clean-up", |task: Task<()>| async move {
    ///     for page in task.checkpoint()?.unwrap_or(0)..100 {
    ///         if task.is_cancelled() {
    ///             return Err(TaskError::interrupted());
    ///         }
    ///         // Clean the page, then:
    ///         task.save_checkpoint(page + 1).await?;
    ///     }
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Stale`] if this run no longer owns the task. [`Error::Invalid`] if the progress is too
    /// long, or holds infinity or NaN.
    pub fn save_checkpoint(
        &self,
        progress: impl Serialize,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        let progress = json::encode("checkpoint", &progress, limits::CHECKPOINT_BYTES);
        async move {
            let progress = progress?;
            if let Some(store) = self.store() {
                store.checkpoint(self.claim(), &progress).await?;
            }
            self.0.state.lock().checkpoint = Some(progress);
            Ok(())
        }
    }

    /// Tells operators that `done` of `total` units of work are done. It does no I/O, so call it as
    /// often as you like: the latest value reaches the store about once a second.
    ///
    /// It is shown only while this run lasts. To resume a later run,
    /// [save a checkpoint](Self::save_checkpoint).
    pub fn set_progress(&self, done: u64, total: u64) {
        let earlier = self
            .0
            .state
            .lock()
            .progress
            .replace(Progress::new(done, total));
        if let (None, Some(consumer)) = (earlier, &self.0.consumer) {
            consumer.progress_set.notify_one();
        }
    }

    /// Sets the output that is stored with the task's success. Call it before `complete_in`.
    ///
    /// # Errors
    ///
    /// If it is over 64 KiB as JSON or holds infinity or NaN, if `complete_in` came first, or if the
    /// store keeps no outputs.
    pub fn set_output(&self, output: impl Serialize) -> Result<(), Error> {
        if self
            .store()
            .is_some_and(|store| !store.capabilities().outputs)
        {
            return Err(Error::Unsupported("outputs"));
        }
        let output = json::encode("output", &output, limits::OUTPUT_BYTES)?;
        let result = &mut self.0.state.lock().result;
        if result.completing && result.output.as_ref() != Some(&output) {
            return Err(Error::invalid(
                "output",
                "it must be set before `complete_in`",
            ));
        }
        result.output = Some(output);
        Ok(())
    }

    pub(crate) fn claimed(&self) -> &ClaimedTask {
        &self.0.task
    }

    pub(crate) fn progress(&self) -> Option<Progress> {
        self.0.state.lock().progress
    }

    pub(super) fn store(&self) -> Option<&dyn TaskStore> {
        Some(&*self.0.consumer.as_ref()?.store)
    }

    pub(super) fn replay(&self) -> &Replay {
        if self.0.replay.get().is_none() {
            self.0.replay.get_or_init(Box::default);
            self.0.signal.notify_waiters();
        }
        self.0.replay.get_or_init(Box::default)
    }

    /// Completes when the task must be parked, with its waits. If a step has failed in this run, it
    /// completes with that error instead.
    pub(crate) async fn only_waits(&self) -> Result<Vec<NewWait>, TaskError> {
        loop {
            let signal = self.0.signal.notified();
            if let Some(replay) = self.0.replay.get() {
                return Box::pin(replay.only_waits()).await;
            }
            signal.await;
        }
    }

    pub(super) fn join_batch(&self) {
        self.0.state.lock().is_in_batch = true;
    }

    pub(super) fn check_not_in_batch(&self, field: &'static str) -> Result<(), Error> {
        match self.0.state.lock().is_in_batch {
            true => Err(Error::invalid(
                field,
                "a batch handler cannot use steps, waits or children",
            )),
            false => Ok(()),
        }
    }

    pub(crate) fn result(&self) -> TaskResult {
        self.0.state.lock().result.clone()
    }

    pub(super) fn mark(&self, error: TaskError) {
        self.0.state.lock().result.mark = Some(Arc::new(error));
    }

    pub(super) fn is_marked(&self) -> bool {
        self.0.state.lock().result.mark.is_some()
    }

    /// Cancels the task, and so the run that holds it.
    pub(crate) fn cancel(&self, reason: CancelReason) {
        let mut state = self.0.state.lock();
        state.cancel_reason = state.cancel_reason.max(Some(reason));
        drop(state);
        self.stop_run(reason);
    }

    /// Asks the run that holds the task to stop, and leaves the task itself uncancelled.
    pub(crate) fn stop_run(&self, reason: CancelReason) {
        let mut state = self.0.state.lock();
        state.run_cancel_reason = state.run_cancel_reason.max(Some(reason));
        drop(state);
        self.0.signal.notify_waiters();
    }

    pub(super) fn is_run_stopping(&self) -> bool {
        self.0.state.lock().run_cancel_reason.is_some()
    }

    /// Completes when the run that holds the task is asked to stop.
    pub(crate) async fn run_stopping(&self) {
        self.wait_until(|state| state.run_cancel_reason.is_some())
            .await;
    }

    pub(crate) async fn lease_lost(&self) {
        self.wait_until(|state| state.cancel_reason == Some(CancelReason::LeaseLost))
            .await;
    }

    async fn wait_until(&self, condition: fn(&State) -> bool) {
        loop {
            let signal = self.0.signal.notified();
            if condition(&self.0.state.lock()) {
                return;
            }
            signal.await;
        }
    }
}

impl AsClaim for TaskContext {
    fn claim(&self) -> Claim {
        Claim::new(self.id(), self.0.token)
    }

    fn has_followers(&self) -> Option<bool> {
        Some(self.claimed().is_awaited || self.serial_key().or(self.partition()).is_some())
    }

    fn check_completion(&self) -> Result<(), Error> {
        let replay = self.0.replay.get();
        let Some(failure) = replay.and_then(|it| it.state.lock().shard_failure.clone()) else {
            return Ok(());
        };
        let reason = format!(
            "{failure}, so `after_shards` cannot record a success: write with `transactional_step`"
        );
        self.mark(TaskError::permanent(reason.clone()));
        Err(Error::invalid("complete_in", reason))
    }

    fn begin_completion(&self) -> Option<String> {
        let result = &mut self.0.state.lock().result;
        result.completing = true;
        result.output.clone()
    }

    fn begin_step(&self, mut step: NewStep) -> Result<NewStep, Error> {
        self.check_not_in_batch("step")?;
        self.replay()
            .state
            .lock()
            .in_transaction
            .insert(step.name.clone());
        step.duration = self.replay().duration_of(&step.name);
        Ok(step)
    }

    fn note_stale_batch(&self) {
        self.0.state.lock().result.is_batch_stale = true;
    }
}

impl fmt::Debug for TaskContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskContext")
            .field("id", &self.id())
            .field("kind", &self.kind())
            .field("key", &self.key())
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}
