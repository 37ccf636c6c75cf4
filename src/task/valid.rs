//! A new task that has passed its checks, as a store gets it.

use std::{collections::BTreeMap, fmt, time::Duration};

use chrono::{DateTime, SubsecRound, TimeZone, Utc};

use super::{KeyPolicy, Origin, Past, TaskId, Workflow};
use crate::{
    Error,
    time::{CENTURY, LATEST, later},
};

/// Short strings that travel from enqueue to the handler, such as a tenant or a trace context.
pub type Metadata = BTreeMap<String, String>;

/// A [`NewTask`](super::NewTask) that is within every limit, as a store receives it.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValidTask {
    /// Names the handler.
    pub kind: String,
    /// Unique within the kind.
    pub key: Option<String>,
    /// Its key policy, which comes with a reserved serial key and no `key`.
    pub policy: Option<KeyPolicy>,
    /// JSON text, to be kept byte for byte.
    pub payload: String,
    /// The tenant whose turns it takes.
    pub partition: Option<String>,
    /// Higher goes first.
    pub priority: i16,
    /// When it may first run.
    pub due: Due,
    /// From when no run may start.
    pub expiry: Option<Due>,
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
    /// What happened to it in another system.
    pub past: Option<Box<Past>>,
    /// The task that spawned it.
    pub parent: Option<TaskId>,
    /// Its dependencies, its shards or its place among them. [`TaskRecord::new`](super::TaskRecord::new)
    /// parks a task with dependencies.
    pub workflow: Option<Box<Workflow>>,
    /// The failed task whose hook it is.
    pub hook_for: Option<TaskId>,
}

impl ValidTask {
    /// The bytes of all its text.
    pub(crate) fn text_bytes(&self) -> usize {
        let metadata = Some(&self.metadata).filter(|metadata| !metadata.is_empty());
        let metadata = metadata.and_then(|metadata| serde_json::to_string(metadata).ok());
        let workflow = self
            .workflow
            .as_ref()
            .and_then(|it| serde_json::to_string(it).ok());
        let texts = [
            Some(&self.kind),
            Some(&self.payload),
            self.key.as_ref(),
            self.policy.as_ref().map(|policy| &policy.key),
            self.serial_key.as_ref(),
            self.partition.as_ref(),
            metadata.as_ref(),
            workflow.as_ref(),
            self.origin.as_ref().map(|origin| &origin.schedule),
            self.past.as_ref().and_then(|past| past.last_error.as_ref()),
        ];
        texts.into_iter().flatten().map(String::len).sum()
    }

    /// A task with every option at its default.
    pub(crate) fn bare(kind: String, payload: String) -> Self {
        Self {
            kind,
            key: None,
            policy: None,
            payload,
            partition: None,
            priority: 0,
            due: Due::After(Duration::ZERO),
            expiry: None,
            max_attempts: None,
            serial_key: None,
            continue_on_failure: false,
            metadata: Metadata::new(),
            origin: None,
            past: None,
            parent: None,
            workflow: None,
            hook_for: None,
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

/// When a new task may first run, or when it expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Due {
    /// This long after it is stored.
    After(Duration),
    /// At this time.
    At(DateTime<Utc>),
}

impl Due {
    pub(super) fn at<Z: TimeZone>(time: DateTime<Z>) -> Self {
        Self::At(time.to_utc().max(DateTime::UNIX_EPOCH).trunc_subsecs(6))
    }

    /// Refuses what a store cannot hold, under the name of the method that gave it.
    pub(crate) fn validate(self, after: &'static str, at: &'static str) -> Result<(), Error> {
        match self {
            Self::After(wait) if wait > CENTURY => {
                Err(Error::invalid(after, "it is over the limit of 100 years"))
            }
            Self::At(time) if time > LATEST => Err(Error::invalid(at, "it is after the year 9999")),
            _ => Ok(()),
        }
    }

    /// The time that it stands for, given the store's time.
    pub fn run_at(self, now: DateTime<Utc>) -> DateTime<Utc> {
        match self {
            Self::After(delay) => later(now, delay),
            Self::At(time) => time,
        }
    }
}
