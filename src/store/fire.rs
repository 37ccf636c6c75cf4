//! Asking a store to fire a schedule.

use chrono::{DateTime, Utc};

use super::{Capabilities, Cursor, ValidTask};
use crate::{Error, Origin, Overlap, Schedule, TaskId};

/// A cursor change and a task, to be stored together or not at all.
///
/// The answer is the first that applies of [`Fired::Conflict`], [`Early`](Fired::Early),
/// [`Waiting`](Fired::Waiting), [`Moved`](Fired::Moved), [`Skipped`](Fired::Skipped) and
/// [`Enqueued`](Fired::Enqueued). The last three store the cursor, with the next version.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fire {
    /// The schedule's name. Fires of one name exclude each other.
    pub schedule: String,
    /// The new terms, `since` and `fired_through`, with the version that they replace. `None`
    /// for run-now.
    pub cursor: Option<Cursor>,
    /// The task to add.
    pub task: Option<ValidTask>,
    /// What the schedule's unfinished tasks mean for it.
    pub guard: Guard,
}

/// What a schedule's unfinished tasks mean for its next one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guard {
    /// Nothing.
    Allow,
    /// If all are pending with an attempt used, they are failed as superseded. Otherwise the
    /// cursor moves without the task.
    Skip,
    /// If all are pending with an attempt used, they are left to retry. Otherwise nothing changes.
    Wait,
    /// As [`Wait`](Self::Wait), but those that wait to retry are failed as superseded.
    Supersede,
    /// Pending ones are cancelled, or failed as superseded if they have an attempt used. Processing
    /// ones are asked to stop, by [`Renewal::Held`](super::Renewal), and are cancelled if they would
    /// become pending again.
    Replace,
}

/// The answer to a [`Fire`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fired {
    /// This task was added.
    Enqueued(TaskId),
    /// No task was added, because an earlier one of the schedule is unfinished.
    Skipped,
    /// The fire had no task, and its cursor is stored.
    Moved,
    /// Nothing changed: [`Guard::Wait`] or [`Guard::Supersede`] found a task to wait for.
    Waiting,
    /// Nothing changed: the stored cursor has another version, or another newest task.
    Conflict,
    /// Nothing changed: `fired_through` would move ahead of the store's clock.
    Early,
    /// Nothing changed: a constraint or a trigger of the database refused the fire. The reason is
    /// in [`Cursor::refusal`]. Run-now gets an error in place of this answer.
    Refused,
}

impl Fire {
    /// A change of the cursor alone.
    pub fn moving(cursor: Cursor) -> Self {
        Self {
            schedule: cursor.name.clone(),
            cursor: Some(cursor),
            task: None,
            guard: Guard::Allow,
        }
    }

    /// The task and the guard of `schedule`, with no cursor change. Give it an [instant](Self::at).
    ///
    /// # Errors
    ///
    /// If a store with these capabilities would refuse the task.
    pub fn of(schedule: &Schedule, capabilities: &Capabilities) -> Result<Self, Error> {
        let (task, overlap) = schedule.task()?;
        if schedule.fixed_delay().is_some() && !capabilities.fixed_delays {
            return Err(Error::Unsupported("fixed delays (@after)"));
        }
        Ok(Self {
            schedule: schedule.name().to_owned(),
            cursor: None,
            task: Some(capabilities.admit(task)?),
            guard: match overlap {
                Overlap::Skip => Guard::Skip,
                Overlap::Allow | Overlap::Queue => Guard::Allow,
                Overlap::Replace => Guard::Replace,
            },
        })
    }

    /// Marks its task as the schedule's run for `instant`.
    #[must_use]
    pub fn at(mut self, instant: DateTime<Utc>) -> Self {
        if let Some(task) = &mut self.task {
            task.origin = Some(Origin::new(&self.schedule, instant));
        }
        self
    }
}
