//! What a service calls on any store.

use std::{convert::identity, ops::Range};

use chrono::{DateTime, TimeZone};
use serde::Serialize;

use super::{
    Backfill, Backfiller, Fire, Fired, Import, ImportSource, TaskStore, ValidTask, WORKFLOWS,
    failure_hooks::FAILURE_HOOKS,
    key_policies::{KEY_POLICIES, check_kind_and_key},
    new_step, one_each,
    task_store::check_features,
};
use crate::{
    Enqueued, Error, NewTask, Schedule, StepKind, TaskId, metrics, task::limits::check_name,
    time::utc_period,
};

/// Enqueueing, importing, cancelling by key, failure hooks, run-now and backfills, for every
/// [`TaskStore`].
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
            Ok(insert(self, vec![task]).await?[0])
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
        async move { insert(self, tasks?).await }
    }

    /// Stores the tasks of another system, from an iterator or a stream of any length, a batch at a
    /// time. Each needs a [key](NewTask::key). One whose key is taken changes nothing, so an import
    /// is safe to repeat.
    ///
    /// ```
    /// use taskwheel::{chrono::{TimeDelta, Utc}, prelude::*};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let (store, last_week) = (MemoryStore::new(), Utc::now() - TimeDelta::weeks(1));
    /// let pay = |order| NewTask::new("pay", order).key(format!("order-{order}"));
    /// let old = [pay(1).already_succeeded(last_week), pay(2).attempts_used(3)];
    /// let imported = store.import(old).progress(|so_far| println!("{so_far:?}")).await?;
    /// assert_eq!(imported.added, 2);
    /// assert!(store.enqueue(pay(1)).await?.is_duplicate());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`enqueue_all`](Self::enqueue_all), or the source's own, as an [`Error::Store`]. A task
    /// with no key is invalid, and so is one that finished in the future. The import stops at the
    /// first error, and the batches before it stay.
    fn import<'a, Form>(&'a self, tasks: impl ImportSource<'a, Form>) -> Import<'a, Self> {
        Import::new(self, tasks)
    }

    /// Cancels the unfinished tasks of `kind` that hold `key`, by any of the five ways to give a
    /// task one, and answers with their number. A running one is asked to stop.
    ///
    /// ```
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let store = MemoryStore::new();
    /// store.enqueue(NewTask::new("remind", 7).replace("order-7")).await?;
    /// assert_eq!(store.cancel_key("remind", "order-7").await?, 1);
    /// assert_eq!(store.cancel_key("remind", "order-7").await?, 0);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`enqueue`](Self::enqueue). It is safe to repeat.
    fn cancel_key(&self, kind: &str, key: &str) -> impl Future<Output = Result<u64, Error>> + Send {
        async move {
            check_kind_and_key(kind, key)?;
            let policies = self
                .key_policies()
                .ok_or(Error::Unsupported(KEY_POLICIES))?;
            policies.cancel_holders(kind, key).await
        }
    }

    /// From now on, adds a task of `hook_kind` whenever one of `kind` fails for good, in the same
    /// transaction. Its payload is a [`FailedTask`](crate::FailedTask).
    ///
    /// ```
    /// use taskwheel::{FailedTask, prelude::*};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let store = MemoryStore::new();
    /// store.set_failure_hook("charge", "alert").await?;
    /// let alert = handler_fn("alert", |hook: Task<FailedTask>| async move {
    ///     eprintln!("task {} failed: {}", hook.payload().id, hook.payload().error);
    ///     Ok(())
    /// });
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`enqueue`](Self::enqueue). It is safe to repeat.
    fn set_failure_hook(
        &self,
        kind: &str,
        hook_kind: &str,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        save_hook(self, kind, Some(hook_kind))
    }

    /// Undoes [`set_failure_hook`](Self::set_failure_hook). Hooks that were added still run.
    ///
    /// # Errors
    ///
    /// As for [`enqueue`](Self::enqueue). It is safe to repeat.
    fn clear_failure_hook(&self, kind: &str) -> impl Future<Output = Result<(), Error>> + Send {
        save_hook(self, kind, None)
    }

    /// Sends the signal `name` to a task, which need not be [waiting](crate::TaskContext::signal)
    /// for it yet. The first value wins.
    ///
    /// The answer is `false` if this one came too late: the task has that signal already, its wait
    /// has timed out, or it has succeeded.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if there is no such task, and [`Error::Invalid`] if the value is over
    /// 64 KiB as JSON. It is safe to repeat.
    fn signal(
        &self,
        task: TaskId,
        name: &str,
        value: impl Serialize,
    ) -> impl Future<Output = Result<bool, Error>> + Send {
        let signal = new_step(StepKind::Signal, name.trim(), &value);
        async move {
            let workflows = self.workflows().ok_or(Error::Unsupported(WORKFLOWS))?;
            workflows.save_signal(task, &signal?).await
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
            let fire = Fire::for_store(schedule, self)?;
            let now = self.cursors(&[]).await?.now;
            Ok(one_each(self.fire(vec![fire.at(now)]).await?, 1)?[0])
        }
    }

    /// Enqueues a task for each past instant of the schedule in `period`, whether or not it fired
    /// at the time. They run one at a time, the oldest first, beside the schedule's own fires.
    ///
    /// Each has a key, so it is safe to repeat. A schedule that names no zone or dialect takes
    /// those of the store's schedulers.
    ///
    /// ```
    /// use taskwheel::{chrono::{TimeDelta, Utc}, prelude::*};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let (store, report, now) = (MemoryStore::new(), Schedule::new("report", "@daily"), Utc::now());
    /// assert_eq!(store.backfill(&report, now - TimeDelta::days(3)..now).await?.added, 3);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`enqueue_all`](Self::enqueue_all). [`Error::Invalid`] if the schedule is invalid or a
    /// fixed delay, or if the period has over 10,000 instants or 64 MiB of payloads.
    fn backfill<Z: TimeZone>(
        &self,
        schedule: &Schedule,
        period: Range<DateTime<Z>>,
    ) -> impl Future<Output = Result<Backfill, Error>> + Send {
        let period = utc_period(period);
        async move {
            Backfiller::new(self, schedule, identity)
                .await?
                .run(self, period)
                .await
        }
    }

    /// What [`backfill`](Self::backfill) would do. It changes nothing.
    ///
    /// # Errors
    ///
    /// As for that method.
    fn backfill_dry_run<Z: TimeZone>(
        &self,
        schedule: &Schedule,
        period: Range<DateTime<Z>>,
    ) -> impl Future<Output = Result<Backfill, Error>> + Send {
        let period = utc_period(period);
        async move {
            Backfiller::new(self, schedule, identity)
                .await?
                .plan(period)
        }
    }
}

impl<S: TaskStore + ?Sized> TaskStoreExt for S {}

async fn insert(
    store: &(impl TaskStore + ?Sized),
    tasks: Vec<ValidTask>,
) -> Result<Vec<Enqueued>, Error> {
    check_features(store, &tasks)?;
    match tasks.len() {
        0 => Ok(Vec::new()),
        count => one_each(store.insert(tasks).await?, count).inspect(|it| count_replaced(it)),
    }
}

async fn save_hook(
    store: &(impl TaskStore + ?Sized),
    kind: &str,
    hook_kind: Option<&str>,
) -> Result<(), Error> {
    let (kind, hook_kind) = (kind.trim(), hook_kind.map(str::trim));
    check_name("kind", kind)?;
    hook_kind.map_or(Ok(()), |name| check_name("hook_kind", name))?;
    let hooks = store
        .failure_hooks()
        .ok_or(Error::Unsupported(FAILURE_HOOKS))?;
    hooks.save_hook(kind, hook_kind).await
}

pub(super) fn count_replaced(answers: &[Enqueued]) {
    let replaced = answers.iter().filter(|answer| answer.is_replaced()).count();
    if replaced > 0 {
        metrics::replacements().add(replaced);
    }
}
