//! What a store can do, and the check of new tasks against it.

use super::ValidTask;
use crate::{
    Error, NewTask, Schedule,
    task::limits::{DEFAULT_PAYLOAD_BYTES, check_size},
};

/// The feature's name in errors.
pub(super) const IMPORTS: &str = "tasks from another system";

/// What a store can do beyond the required methods. Using a feature that it lacks is an
/// [`Error::Unsupported`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The longest payload that may be enqueued: 1 MiB by default, and never over 64 MiB.
    pub max_payload_bytes: usize,
    /// It runs tasks with one serial key in order, and knows [`Guard::Replace`](super::Guard).
    pub serial_keys: bool,
    /// It keeps a task's metadata.
    pub metadata: bool,
    /// It implements [`TaskStore::checkpoint`](super::TaskStore::checkpoint).
    pub checkpoints: bool,
    /// It keeps a task's output.
    pub outputs: bool,
    /// It stores a new task's [`past`](ValidTask::past), as [`TaskRecord::new`](crate::TaskRecord::new) does.
    pub imports: bool,
    /// Its pruning also [empties payloads](super::rules::empty_payload).
    pub payload_retention: bool,
    /// Its claims pass over expired tasks, and its recovery [ends them](super::rules::expire).
    pub expiry: bool,
    /// It gives a cursor its [newest task](super::Cursor::needs_newest_task), and does not prune that.
    pub fixed_delays: bool,
    /// Its fires pass over the tasks of a [backfill](crate::TaskRecord::is_backfill), which have
    /// serial keys.
    pub backfills: bool,
    /// Its lists honour a [`TaskFilter`](crate::TaskFilter)'s conditions on waiting, the time
    /// of finish, the error, the serial key, the partition, a range of ids, the parent and a
    /// dependency.
    pub search: bool,
    /// It loses its tasks when the process ends, so an [`Intake`](crate::Intake) refuses it.
    pub volatile: bool,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            max_payload_bytes: DEFAULT_PAYLOAD_BYTES,
            serial_keys: false,
            metadata: false,
            checkpoints: false,
            outputs: false,
            imports: false,
            payload_retention: false,
            expiry: false,
            fixed_delays: false,
            backfills: false,
            search: false,
            volatile: false,
        }
    }
}

impl Capabilities {
    /// Those of the built-in stores.
    pub(crate) const BUILT_IN: Self = Self {
        max_payload_bytes: DEFAULT_PAYLOAD_BYTES,
        serial_keys: true,
        metadata: true,
        checkpoints: true,
        outputs: true,
        imports: true,
        payload_retention: true,
        expiry: true,
        fixed_delays: true,
        backfills: true,
        search: true,
        volatile: false,
    };

    /// Checks `task` as an enqueue does.
    ///
    /// # Errors
    ///
    /// If it is past a limit, or needs a feature that the store lacks.
    pub fn admit(&self, task: NewTask) -> Result<ValidTask, Error> {
        let task = task.validate(self.max_payload_bytes)?;
        if task.serial_key.is_some() && task.policy.is_none() && !self.serial_keys {
            return Err(Error::Unsupported("serial keys"));
        }
        if task.expiry.is_some() && !self.expiry {
            return Err(Error::Unsupported("expiry"));
        }
        if task.past.is_some() && !self.imports {
            return Err(Error::Unsupported(IMPORTS));
        }
        if !task.metadata.is_empty() && !self.metadata {
            return Err(Error::Unsupported("metadata"));
        }
        Ok(task)
    }

    pub(super) fn check_payload_of(&self, schedule: Option<&Schedule>) -> Result<(), Error> {
        let payload = schedule
            .and_then(Schedule::get_payload_json)
            .unwrap_or_default();
        check_size("payload", payload.len(), self.max_payload_bytes)
    }

    pub(crate) fn admit_all(
        &self,
        tasks: impl IntoIterator<Item = NewTask>,
    ) -> Result<Vec<ValidTask>, Error> {
        let admit = |(index, task)| self.admit(task).map_err(|error| error.at_index(index));
        tasks.into_iter().enumerate().map(admit).collect()
    }
}
