//! The task that a message becomes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use chrono::{DateTime, Utc};

use super::{Message, RejectedMessage};
use crate::{BoxError, Error, NewTask, TaskError, store::Capabilities, task::limits::check_key};

const NO_KEY: &str = "the message has no id, so it cannot be told from its redelivery: publish it \
    with one, set a key in the mapping, or ask for `Intake::at_least_once()`";

type MapFn = dyn Fn(&Message) -> Result<NewTask, BoxError> + Send + Sync;

pub(super) struct Mapping {
    pub(super) source: String,
    pub(super) map: Box<MapFn>,
    pub(super) allows_no_key: bool,
}

impl Mapping {
    /// The message's task, or the reason why it has none.
    pub(super) fn task(&self, message: &Message, store: &Capabilities) -> Result<NewTask, String> {
        let task = catch_unwind(AssertUnwindSafe(|| Ok((self.map)(message)?)))
            .unwrap_or_else(|panic| Err(TaskError::panicked(&*panic)))
            .map_err(|error| format!("cannot map the message: {error}"))?;
        // A task past a limit is found here, so that its batch need not be halved for it.
        let admitted = store.admit(task.clone()).map_err(cannot_store)?;
        match self.key(message) {
            _ if admitted.key.is_some() || admitted.policy.is_some() => Ok(task),
            Some(key) => Ok(task.key(key)),
            None if self.allows_no_key => Ok(task),
            None => Err(NO_KEY.to_owned()),
        }
    }

    /// The failed task that keeps the message, in a payload of at most `limit` bytes.
    pub(super) fn failed_task(&self, message: &Message, reason: &str, limit: usize) -> NewTask {
        let payload = RejectedMessage::new(&self.source, message, limit);
        // The store puts its own time in place of a later one, so the failure counts as recent.
        let task = NewTask::new(RejectedMessage::KIND, payload)
            .already_failed(DateTime::<Utc>::MAX_UTC, reason);
        // An id that makes no valid key may be the very reason.
        match self.key(message) {
            Some(key) if check_key("key", &key).is_ok() => task.key(key),
            _ => task,
        }
    }

    fn key(&self, message: &Message) -> Option<String> {
        let (source, id) = (&self.source, message.id()?);
        Some(match message.checksum {
            Some(checksum) => format!("{source}:{id}:{checksum:016x}"),
            None => format!("{source}:{id}"),
        })
    }
}

pub(super) fn cannot_store(error: Error) -> String {
    format!("cannot store the message's task: {error}")
}
