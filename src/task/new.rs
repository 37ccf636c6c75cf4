//! A task on its way into a store.

mod related;

use std::time::Duration;

use chrono::{DateTime, TimeZone};
use serde::Serialize;

use super::{Due, KEY_LINE, KeyPolicy, KeyRule, ValidTask, Workflow, json, limits};
use crate::{Error, time::CENTURY};

/// How the serial keys of schedules begin.
pub(crate) const SCHEDULE_LINE: &str = "taskwheel:schedule:";

/// A task to enqueue. Building never fails: a mistake is reported when it is enqueued.
///
/// ```
/// use std::time::Duration;
/// use taskwheel::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let store = MemoryStore::new();
/// let reminder = NewTask::new("remind", "Ada").key("remind-ada").delay(Duration::from_secs(60));
///
/// assert!(!store.enqueue(reminder.clone()).await?.is_duplicate());
/// assert!(store.enqueue(reminder).await?.is_duplicate());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a task does nothing until it is enqueued"]
pub struct NewTask {
    pub(super) task: ValidTask,
    payload_error: Option<Error>,
    is_in_schedule_line: bool,
    /// A debounce's quiet time, which becomes the task's delay.
    quiet: Option<Duration>,
    /// A key policy that another one took the place of.
    other_policy: Option<&'static str>,
}

impl NewTask {
    /// A task of `kind`, due at once. [`TaskHandler::task`](crate::TaskHandler::task) does the
    /// same and checks the payload's type.
    pub fn new(kind: impl Into<String>, payload: impl Serialize) -> Self {
        let payload = json::encode("payload", &payload, limits::PAYLOAD_BYTES);
        Self::with_payload(kind.into(), payload)
    }

    /// A task whose payload is JSON text already.
    pub fn from_json(kind: impl Into<String>, payload: &str) -> Self {
        let payload = json::check("payload", payload, limits::PAYLOAD_BYTES);
        Self::with_payload(kind.into(), payload)
    }

    fn with_payload(kind: String, payload: Result<String, Error>) -> Self {
        Self {
            payload_error: payload.as_ref().err().cloned(),
            is_in_schedule_line: false,
            quiet: None,
            other_policy: None,
            task: ValidTask::bare(kind, payload.unwrap_or_default()),
        }
    }

    /// Makes this the only task of its kind with `key`, for as long as it is kept. Keys are
    /// compared byte for byte, and hold 1 to 512 bytes.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.task.key = Some(key.into());
        self
    }

    /// Adds nothing while a task of its kind with `key` is waiting or running. Unlike a
    /// [`key`](Self::key), this one is free again once that task has finished.
    ///
    /// A task takes at most one of `key`, `unique`, `replace`, `debounce` and `throttle`, and the
    /// last four do not go with a [`serial_key`](Self::serial_key).
    pub fn unique(self, key: impl Into<String>) -> Self {
        self.policy(key, KeyRule::Unique)
    }

    /// Gives the waiting task with `key` this payload, time and options, and fresh attempts. If
    /// that task is running, this one waits for it to end.
    ///
    /// A run with the latest payload starts after the last enqueue, and two runs of a key never
    /// overlap.
    ///
    /// ```
    /// use std::time::Duration;
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let store = MemoryStore::new();
    /// let remind = |hours: u64| {
    ///     NewTask::new("remind", 7).replace("order-7").delay(Duration::from_secs(hours * 3600))
    /// };
    /// let first = store.enqueue(remind(24)).await?;
    /// let moved = store.enqueue(remind(48)).await?;
    /// assert!(moved.is_replaced() && moved.id() == first.id());
    /// # Ok(()) }
    /// ```
    pub fn replace(self, key: impl Into<String>) -> Self {
        self.policy(key, KeyRule::Replace)
    }

    /// Like [`replace`](Self::replace), and due once `key` has not been enqueued for `quiet`, or
    /// else `at_most` after the first enqueue that it still waits for. It takes no other delay.
    pub fn debounce(mut self, key: impl Into<String>, quiet: Duration, at_most: Duration) -> Self {
        self.quiet = Some(quiet);
        self.policy(key, KeyRule::Debounce { at_most })
    }

    /// Like [`replace`](Self::replace), but a waiting task keeps its time, and the runs of `key`
    /// are claimed at least `period` apart. The first is due at once.
    pub fn throttle(self, key: impl Into<String>, period: Duration) -> Self {
        self.policy(key, KeyRule::Throttle { period })
    }

    fn policy(mut self, key: impl Into<String>, rule: KeyRule) -> Self {
        let earlier = self.task.policy.replace(KeyPolicy::new(key, rule));
        let earlier = earlier.map(|policy| policy.rule.as_str());
        self.other_policy = (self.other_policy).or(earlier.filter(|&word| word != rule.as_str()));
        self
    }

    /// Runs it no sooner than `delay` after the enqueue, by the store's clock.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.task.due = Due::After(delay);
        self
    }

    /// Runs it no sooner than `time`, by the store's clock.
    pub fn run_at<Z: TimeZone>(mut self, time: DateTime<Z>) -> Self {
        self.task.due = Due::at(time);
        self
    }

    /// Starts no run later than `life` after the enqueue, retries included. The task then fails as
    /// [expired](crate::FailureCause::Expired). A run under way is left alone.
    pub fn expires_in(mut self, life: Duration) -> Self {
        self.task.expiry = Some(Due::After(life));
        self
    }

    /// Like [`expires_in`](Self::expires_in), with a time by the store's clock.
    pub fn expires_at<Z: TimeZone>(mut self, time: DateTime<Z>) -> Self {
        self.task.expiry = Some(Due::at(time));
        self
    }

    /// Among the due tasks of a kind, the higher priority is claimed first. The default is 0.
    pub fn priority(mut self, priority: i16) -> Self {
        self.task.priority = priority;
        self
    }

    /// Names its tenant, in 1 to 128 bytes. Within a kind, the partitions with due tasks take turns,
    /// so a flood in one delays another by no more than a turn. The tasks with no partition form
    /// one more, and priority orders the tasks within each.
    ///
    /// ```
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let store = MemoryStore::new();
    /// store.declare_limits("import", KindLimits::new().partition_concurrency(4)).await?;
    /// store.enqueue(NewTask::new("import", "contacts.csv").partition("acme")).await?;
    /// # Ok(()) }
    /// ```
    pub fn partition(mut self, partition: impl Into<String>) -> Self {
        self.task.partition = Some(partition.into());
        self
    }

    /// Overrides the handler's number of attempts.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.task.max_attempts = Some(attempts);
        self
    }

    /// Tasks of any kind that share a serial key run one at a time, in the order enqueued. One
    /// that fails holds up those behind it, until an operator retries, cancels or deletes it.
    ///
    /// Keys that begin with `taskwheel:schedule:` or `taskwheel:key:` are reserved, and refused.
    pub fn serial_key(mut self, key: impl Into<String>) -> Self {
        self.task.serial_key = Some(key.into());
        self
    }

    /// Lets the next task of its [serial key](Self::serial_key) run even if this one fails.
    pub fn continue_on_failure(mut self) -> Self {
        self.task.continue_on_failure = true;
        self
    }

    pub(crate) fn get_key(&self) -> Option<&str> {
        self.task.key.as_deref()
    }

    /// Gives it the serial key of the schedule `name`.
    pub(crate) fn in_line_of_schedule(mut self, name: &str) -> Self {
        self.is_in_schedule_line = true;
        self.serial_key(format!("{SCHEDULE_LINE}{name}"))
    }

    /// Adds an entry to the task's [metadata](super::Metadata), whose names and values hold 4 KiB in all.
    pub fn metadata(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.task.metadata.insert(name.into(), value.into());
        self
    }

    /// Checks the key policy, and gives the task the serial key and the delay that follow from it.
    fn apply_policy(&mut self) -> Result<(), Error> {
        let task = &mut self.task;
        if (task.serial_key.as_ref()).is_some_and(|key| key.starts_with(KEY_LINE)) {
            let reason = format!("keys that begin with {KEY_LINE:?} are reserved for key policies");
            return Err(Error::invalid("serial_key", reason));
        }
        let Some(policy) = &task.policy else {
            return Ok(());
        };
        policy.validate()?;
        let has_delay = self.quiet.is_some() && task.due != Due::After(Duration::ZERO);
        let clash = (self.other_policy)
            .or(task.key.as_ref().map(|_| "key"))
            .or(task.serial_key.as_ref().map(|_| "serial_key"))
            .or(task.dependencies().next().map(|_| "after"))
            .or(Workflow::or_none(&task.workflow).shards.map(|_| "shards"))
            .or(has_delay.then_some("delay or run_at"));
        if let Some(other) = clash {
            let reason = format!("a task cannot have it together with {other}");
            return Err(Error::invalid(policy.rule.as_str(), reason));
        }
        task.serial_key = Some(policy.line(&task.kind));
        if let Some(quiet) = self.quiet {
            task.due = Due::After(quiet.min(CENTURY));
        }
        Ok(())
    }

    pub(crate) fn validate(mut self, max_payload_bytes: usize) -> Result<ValidTask, Error> {
        self.task.check_past()?;
        self.apply_policy()?;
        self.task.check_relations()?;
        let task = self.task;
        limits::check_name("kind", &task.kind)?;
        (task.partition.iter()).try_for_each(|name| limits::check_name("partition", name))?;
        if let Some(error) = self.payload_error {
            return Err(error);
        }
        limits::check_size("payload", task.payload.len(), max_payload_bytes)?;
        for (field, key) in [("key", &task.key), ("serial_key", &task.serial_key)] {
            key.iter()
                .try_for_each(|key| limits::check_key(field, key))?;
        }
        let serial_key = task.serial_key.as_deref().unwrap_or_default();
        if serial_key.starts_with(SCHEDULE_LINE) && !self.is_in_schedule_line {
            let reason =
                format!("keys that begin with {SCHEDULE_LINE:?} are reserved for schedules");
            return Err(Error::invalid("serial_key", reason));
        }
        if let Some(attempts) = task.max_attempts {
            limits::check_count("max_attempts", attempts)?;
        }
        let entries = task.metadata.iter();
        let bytes = entries.map(|(name, value)| name.len() + value.len()).sum();
        limits::check_size("metadata", bytes, limits::METADATA_BYTES)?;
        if let Some(expiry) = task.expiry {
            expiry.validate("expires_in", "expires_at")?;
        }
        task.due.validate("delay", "run_at").map(|()| task)
    }
}
