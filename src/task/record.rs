//! A task as it is stored.

use std::{fmt, time::Duration};

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    ClaimedTask, FailureCause, KeyPolicy, KeyRule, LeaseId, Metadata, Origin, Past, Progress,
    Status, TaskId, Token, ValidTask, Workflow, json,
};
use crate::Error;

/// Everything that a store keeps about a task.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskRecord {
    /// Its id.
    pub id: TaskId,
    /// Names the handler.
    pub kind: String,
    /// Unique within the kind.
    pub key: Option<String>,
    /// The key policy with which it was last enqueued.
    pub policy: Option<KeyPolicy>,
    /// The stored text, which plain SQL may have left as invalid JSON.
    pub payload: String,
    /// The tenant whose turns it takes.
    pub partition: Option<String>,
    /// Higher goes first.
    pub priority: i16,
    /// Where it is in its life.
    pub status: Status,
    /// When it is, or last was, due.
    pub run_at: DateTime<Utc>,
    /// From when no run may start. It is cleared by a success, and some time after it has passed.
    pub expires_at: Option<DateTime<Utc>>,
    /// When it was enqueued.
    pub created_at: DateTime<Utc>,
    /// When it was last claimed.
    pub started_at: Option<DateTime<Utc>>,
    /// When it succeeded, failed or was cancelled.
    pub finished_at: Option<DateTime<Utc>>,
    /// The runs that have ended in success or in a failure of their own.
    pub attempts: u32,
    /// Its own limit on attempts, in place of the handler's.
    pub max_attempts: Option<u32>,
    /// How often a lease has expired under it, since its checkpoint last changed.
    pub recoveries: u32,
    /// The latest failure. A later success leaves it in place.
    pub last_error: Option<String>,
    /// Why it failed, if that is its status.
    pub failure_cause: Option<FailureCause>,
    /// The hook that its latest final failure called.
    pub hook: Option<TaskId>,
    /// The failed task whose hook it is.
    pub hook_for: Option<TaskId>,
    /// Its last ten failed or lost runs, oldest first.
    pub failures: Vec<Attempt>,
    /// The consumer that last claimed it.
    pub consumer: Option<String>,
    /// The lease that it lives under while it is processing.
    pub lease: Option<LeaseId>,
    /// Whether it was cancelled while processing, and its handler has yet to stop.
    pub cancel_requested: bool,
    /// The line in which it waits for its turn.
    pub serial_key: Option<String>,
    /// Whether it waits for another task, such as the one ahead of it under its serial key.
    pub blocked: bool,
    /// Whether its line goes on if it fails.
    pub continue_on_failure: bool,
    /// Whether it has failed, and holds up the tasks behind it under its serial key.
    pub holds_line: bool,
    /// What was attached at enqueue.
    pub metadata: Metadata,
    /// How far its run has come, while it is processing and if its handler says.
    pub progress: Option<Progress>,
    /// What a handler saved for a later run to resume from, as JSON text.
    pub checkpoint: Option<String>,
    /// What the successful run set as its output, as JSON text.
    pub output: Option<String>,
    /// The fire that made it.
    pub origin: Option<Origin>,
    /// The task that spawned it.
    pub parent: Option<TaskId>,
    /// Since when it waits for a step or for other tasks. See [`is_parked`](Self::is_parked).
    pub parked_at: Option<DateTime<Utc>>,
    /// What it waits for, and its place among shards. A plain task has none.
    pub workflow: Option<Box<Workflow>>,
    /// Whether a run of it has filled a step or been parked.
    pub has_steps: bool,
    /// Whether another task depends on it, so that its end must be passed on.
    pub has_dependents: bool,
    /// The token of its last claim. It outlasts the settle, so that a repeated one is recognised.
    pub token: Option<Token>,
}

/// One run of a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// 1 for the first. A run lost with its lease shares its number with the next.
    pub number: u32,
    /// When the task was claimed.
    pub started_at: DateTime<Utc>,
    /// When the run was settled or recovered.
    pub finished_at: DateTime<Utc>,
    /// The consumer that held it.
    pub consumer: String,
    /// Why it failed, in at most 1 KiB; `None` for a success.
    pub error: Option<String>,
}

impl Attempt {
    /// The run `number` by `consumer`, with no error.
    pub fn new(
        number: u32,
        consumer: impl Into<String>,
        started_at: DateTime<Utc>,
        finished_at: DateTime<Utc>,
    ) -> Self {
        Self {
            number,
            started_at,
            finished_at,
            consumer: consumer.into(),
            error: None,
        }
    }
}

impl TaskRecord {
    /// The record of `task`, stored at `now`.
    pub fn new(id: TaskId, task: ValidTask, now: DateTime<Utc>) -> Self {
        let (status, finished_at) = (task.status(), task.finished_at(now));
        let (parked_at, workflow) = (task.parked_at(now), task.workflow_at(now));
        let (run_at, past) = (
            task.run_at(now),
            task.past.map_or_else(Past::default, |past| *past),
        );
        Self {
            id,
            parked_at,
            workflow,
            parent: task.parent,
            has_steps: false,
            has_dependents: false,
            kind: task.kind,
            key: task.key,
            policy: task.policy,
            payload: task.payload,
            partition: task.partition,
            priority: task.priority,
            status,
            run_at,
            expires_at: task.expiry.map(|expiry| expiry.run_at(now)),
            created_at: finished_at.unwrap_or(now),
            started_at: None,
            finished_at,
            attempts: past.attempts,
            max_attempts: task.max_attempts,
            recoveries: 0,
            last_error: past.last_error,
            failure_cause: None,
            hook: None,
            hook_for: task.hook_for,
            failures: Vec::new(),
            consumer: None,
            lease: None,
            cancel_requested: false,
            blocked: task.serial_key.is_some() && finished_at.is_none(),
            continue_on_failure: task.continue_on_failure,
            holds_line: false,
            serial_key: task.serial_key,
            metadata: task.metadata,
            progress: None,
            checkpoint: None,
            output: None,
            origin: task.origin,
            token: None,
        }
    }

    /// A pending task with no history, for a store that reads one back. Set the other fields as
    /// they are stored.
    ///
    /// ```
    /// use taskwheel::{Attempt, Status, TaskId, TaskRecord, chrono::Utc};
    ///
    /// let now = Utc::now();
    /// let mut failure = Attempt::new(1, "web-1:4242", now, now);
    /// failure.error = Some("no such account".into());
    ///
    /// let mut task = TaskRecord::stored(TaskId::new(7), "greet", r#""Ada""#, now);
    /// (task.status, task.failures) = (Status::Failed, vec![failure]);
    /// assert_eq!(task.history()[0].consumer, "web-1:4242");
    /// ```
    pub fn stored(
        id: TaskId,
        kind: impl Into<String>,
        payload: impl Into<String>,
        created_at: DateTime<Utc>,
    ) -> Self {
        Self::new(id, ValidTask::bare(kind.into(), payload.into()), created_at)
    }

    /// The key that a search finds it by: its [`key`](Self::key), or that of its policy.
    pub fn any_key(&self) -> Option<&str> {
        let of_policy = self.policy.as_ref().map(|policy| &*policy.key);
        self.key.as_deref().or(of_policy)
    }

    /// Whether it is pending, and waits for a sleep, a signal or other tasks. Its `run_at` is then its
    /// earliest timer, or else the end of the year 9999.
    pub fn is_parked(&self, now: DateTime<Utc>) -> bool {
        self.status == Status::Pending && self.parked_at.is_some() && self.run_at > now
    }

    /// Whether it is pending and has begun no workflow, so that a key policy may replace it.
    pub fn is_replaceable(&self) -> bool {
        self.status == Status::Pending && !self.has_steps
    }

    /// Its [`workflow`](#structfield.workflow), which for a plain task is empty.
    pub fn workflow(&self) -> &Workflow {
        Workflow::or_none(&self.workflow)
    }

    pub(crate) fn workflow_mut(&mut self) -> &mut Workflow {
        self.workflow.get_or_insert_default()
    }

    /// Whether its expiry has passed, so that a claim must pass over it.
    pub fn is_expired(&self, now: DateTime<Utc>) -> bool {
        self.expires_at.is_some_and(|expiry| expiry <= now)
    }

    /// The period of a throttled task, and zero for any other.
    pub(crate) fn throttle_period(&self) -> Duration {
        match self.policy.as_ref().map(|policy| policy.rule) {
            Some(KeyRule::Throttle { period }) => period,
            _ => Duration::ZERO,
        }
    }

    /// Its recent runs, oldest first: the [`failures`](Self::failures), then the success,
    /// unless that was imported.
    pub fn history(&self) -> Vec<Attempt> {
        let succeeded_at = self
            .finished_at
            .filter(|_| self.status == Status::Succeeded && self.started_at.is_some());
        let success = succeeded_at.map(|at| self.attempt(self.attempts, at, None));
        self.failures.iter().cloned().chain(success).collect()
    }

    /// The output of a task that succeeded. One that set none reads as JSON's `null`.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`], with the task's error, unless it succeeded; [`Error::Invalid`] if the
    /// output does not decode as a `T`.
    pub fn decode_output<T: DeserializeOwned>(&self) -> Result<T, Error> {
        if self.status != Status::Succeeded {
            return Err(Error::Conflict(format!(
                "task {} has no output: {}",
                self.id,
                self.ending()
            )));
        }
        json::decode(self.output.as_deref().unwrap_or("null")).map_err(|error| error.of("output"))
    }

    /// How it ended, for people.
    pub(crate) fn ending(&self) -> String {
        let time = self
            .finished_at
            .map(|at| at.to_rfc3339_opts(SecondsFormat::Secs, true));
        let at = time.map_or_else(String::new, |time| format!(" at {time}"));
        match (self.status, &self.last_error) {
            (Status::Failed, Some(error)) => format!("it failed{at}: {error}"),
            (Status::Succeeded | Status::Failed, _) => format!("it {}{at}", self.status),
            (Status::Cancelled, _) => format!("it was cancelled{at}"),
            (Status::Pending | Status::Processing, _) => format!("it is still {}", self.status),
        }
    }

    /// What a consumer is told when it claims this task.
    pub fn to_claimed(&self) -> ClaimedTask {
        ClaimedTask {
            id: self.id,
            key: self.key.clone(),
            payload: self.payload.clone(),
            created_at: self.created_at,
            run_at: self.run_at,
            expires_at: self.expires_at,
            attempts: self.attempts,
            max_attempts: self.max_attempts,
            recoveries: self.recoveries,
            partition: self.partition.clone(),
            serial_key: self.serial_key.clone(),
            metadata: self.metadata.clone(),
            checkpoint: self.checkpoint.clone(),
            origin: self.origin.clone(),
            workflow: self.workflow.clone(),
            is_awaited: self.parent.is_some() || self.has_dependents,
        }
    }

    pub(crate) fn attempt(
        &self,
        number: u32,
        end: DateTime<Utc>,
        error: Option<String>,
    ) -> Attempt {
        Attempt {
            number,
            started_at: self.started_at.unwrap_or(end),
            finished_at: end,
            consumer: self.consumer.clone().unwrap_or_default(),
            error,
        }
    }
}

impl fmt::Debug for TaskRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskRecord")
            .field("id", &self.id)
            .field("kind", &self.kind)
            .field("key", &self.key)
            .field("status", &self.status)
            .field("run_at", &self.run_at)
            .field("attempts", &self.attempts)
            .field("recoveries", &self.recoveries)
            .field("last_error", &self.last_error)
            .finish_non_exhaustive()
    }
}
