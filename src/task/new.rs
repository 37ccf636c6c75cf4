//! A task on its way into a store.

use std::{collections::BTreeMap, fmt, time::Duration};

use chrono::{DateTime, SubsecRound, TimeZone, Utc};
use serde::Serialize;

use super::{Status, TaskId, json, limits};
use crate::{
    Error,
    time::{CENTURY, LATEST, later},
};

/// How the serial keys of schedules begin.
pub(crate) const SCHEDULE_LINE: &str = "taskwheel:schedule:";

/// Short strings that travel from enqueue to the handler, such as a tenant or a trace context.
pub type Metadata = BTreeMap<String, String>;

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
    task: ValidTask,
    payload_error: Option<Error>,
    is_in_schedule_line: bool,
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
            task: ValidTask::bare(kind, payload.unwrap_or_default()),
        }
    }

    /// Makes this the only task of its kind with `key`, for as long as it is kept. Keys are
    /// compared byte for byte, and hold 1 to 512 bytes.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.task.key = Some(key.into());
        self
    }

    /// Runs it no sooner than `delay` after the enqueue, by the store's clock.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.task.due = Due::After(delay);
        self
    }

    /// Runs it no sooner than `time`, by the store's clock.
    pub fn run_at<Z: TimeZone>(mut self, time: DateTime<Z>) -> Self {
        self.task.due = Due::At(time.to_utc().max(DateTime::UNIX_EPOCH).trunc_subsecs(6));
        self
    }

    /// Among the due tasks of a kind, the higher priority is claimed first. The default is 0.
    pub fn priority(mut self, priority: i16) -> Self {
        self.task.priority = priority;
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
    /// Keys that begin with `taskwheel:schedule:` belong to schedules, and are refused.
    pub fn serial_key(mut self, key: impl Into<String>) -> Self {
        self.task.serial_key = Some(key.into());
        self
    }

    /// Lets the next task of its [serial key](Self::serial_key) run even if this one fails.
    pub fn continue_on_failure(mut self) -> Self {
        self.task.continue_on_failure = true;
        self
    }

    /// Gives it the serial key of the schedule `name`.
    pub(crate) fn in_line_of_schedule(mut self, name: &str) -> Self {
        self.is_in_schedule_line = true;
        self.serial_key(format!("{SCHEDULE_LINE}{name}"))
    }

    /// Adds an entry to the task's [`Metadata`], whose names and values hold 4 KiB in all.
    pub fn metadata(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.task.metadata.insert(name.into(), value.into());
        self
    }

    pub(crate) fn validate(self, max_payload_bytes: usize) -> Result<ValidTask, Error> {
        let task = self.task;
        limits::check_name("kind", &task.kind)?;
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
        match task.due {
            Due::After(delay) if delay > CENTURY => {
                Err(Error::invalid("delay", "it is over the limit of 100 years"))
            }
            Due::At(time) if time > LATEST => {
                Err(Error::invalid("run_at", "it is after the year 9999"))
            }
            _ => Ok(task),
        }
    }
}

/// A [`NewTask`] that is within every limit, as a store receives it.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValidTask {
    /// Names the handler.
    pub kind: String,
    /// Unique within the kind.
    pub key: Option<String>,
    /// JSON text, to be kept byte for byte.
    pub payload: String,
    /// Higher goes first.
    pub priority: i16,
    /// When it may first run.
    pub due: Due,
    /// Overrides the handler's setting.
    pub max_attempts: Option<u32>,
    /// The line in which it waits for its turn.
    pub serial_key: Option<String>,
    /// Whether its line goes on if it fails.
    pub continue_on_failure: bool,
    /// For the handler and its middleware.
    pub metadata: Metadata,
    /// The fire that made it.
    pub origin: Option<Origin>,
}

impl ValidTask {
    /// A task with every option at its default.
    pub(crate) fn bare(kind: String, payload: String) -> Self {
        Self {
            kind,
            key: None,
            payload,
            priority: 0,
            due: Due::After(Duration::ZERO),
            max_attempts: None,
            serial_key: None,
            continue_on_failure: false,
            metadata: Metadata::new(),
            origin: None,
        }
    }
}

impl fmt::Debug for ValidTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ValidTask")
            .field("kind", &self.kind)
            .field("key", &self.key)
            .field("priority", &self.priority)
            .field("due", &self.due)
            .finish_non_exhaustive()
    }
}

/// When a new task may first run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Due {
    /// This long after it is stored.
    After(Duration),
    /// At this time.
    At(DateTime<Utc>),
}

impl Due {
    /// The task's `run_at`, given the store's time.
    pub fn run_at(self, now: DateTime<Utc>) -> DateTime<Utc> {
        match self {
            Self::After(delay) => later(now, delay),
            Self::At(time) => time,
        }
    }
}

/// The fire that made a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Origin {
    /// The schedule's name.
    pub schedule: String,
    /// The instant that fired; for run-now, the time of the call.
    pub scheduled_for: DateTime<Utc>,
}

impl Origin {
    /// The fire of `schedule` at `scheduled_for`.
    pub fn new(schedule: impl Into<String>, scheduled_for: DateTime<Utc>) -> Self {
        Self {
            schedule: schedule.into(),
            scheduled_for,
        }
    }
}

/// The answer to an enqueue. A duplicate key is an answer too, not an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Enqueued {
    id: TaskId,
    duplicate: bool,
    status: Status,
}

impl Enqueued {
    /// A store's answer for a task that it added.
    pub const fn added(id: TaskId) -> Self {
        Self {
            id,
            duplicate: false,
            status: Status::Pending,
        }
    }

    /// A store's answer when the task `id` has the kind and key already.
    pub const fn duplicate(id: TaskId, status: Status) -> Self {
        Self {
            id,
            duplicate: true,
            status,
        }
    }

    /// The new task's id; for a duplicate, the first task's.
    pub const fn id(&self) -> TaskId {
        self.id
    }

    /// Whether a task with this kind and key was there already, so that nothing was added.
    pub const fn is_duplicate(&self) -> bool {
        self.duplicate
    }

    /// [`Status::Pending`] for a new task; for a duplicate, the first task's status.
    pub const fn status(&self) -> Status {
        self.status
    }
}
