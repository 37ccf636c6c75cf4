//! What a schedule's cursor and its unfinished tasks mean for a fire.

use chrono::{DateTime, Utc};

use super::transition::{cancel, supersede};
use crate::{
    Status, TaskRecord,
    store::{Cursor, Fire, Fired, Guard},
};

impl Fire {
    /// Whether [`apply`](Self::apply) needs the schedule's unfinished tasks.
    pub(crate) fn is_guarded(&self) -> bool {
        self.task.is_some() && self.guard != Guard::Allow
    }

    /// Decides the fire for a store, and changes `stored`, its cursor or a [new](Cursor::new) one.
    /// `unfinished` gives the status and the attempts used of each unfinished task of the schedule,
    /// other than those of a [backfill](TaskRecord::is_backfill).
    ///
    /// After `Ok`, [`displace`] each of those tasks, and add the new one.
    ///
    /// # Errors
    ///
    /// With the fire's answer, when it adds no task. Store the cursor all the same.
    pub fn apply(
        &self,
        stored: &mut Cursor,
        unfinished: impl IntoIterator<Item = (Status, u32)>,
        now: DateTime<Utc>,
    ) -> Result<(), Fired> {
        let mut unfinished = unfinished.into_iter();
        let overlaps = match self.guard {
            Guard::Skip | Guard::Wait | Guard::Supersede => !unfinished.all(awaits_retry),
            Guard::Allow | Guard::Replace => false,
        };
        if let Some(new) = &self.cursor {
            if (new.version, new.newest_task) != (stored.version, stored.newest_task) {
                return Err(Fired::Conflict);
            }
            if new.fired_through > stored.fired_through.max(Some(now)) {
                return Err(Fired::Early);
            }
        }
        if overlaps && self.guard != Guard::Skip {
            return Err(Fired::Waiting);
        }
        if let Some(new) = &self.cursor {
            *stored = Cursor {
                version: stored.version + 1,
                skips: stored.skips,
                refusal: None,
                edit: stored.edit.take(),
                ..new.clone()
            };
        }
        if self.task.is_none() {
            return Err(Fired::Moved);
        }
        if overlaps {
            stored.skips += 1;
            return Err(Fired::Skipped);
        }
        Ok(())
    }
}

/// Does to an unfinished task what its schedule's new task does under `guard`.
pub fn displace(task: &mut TaskRecord, guard: Guard, now: DateTime<Utc>) {
    match guard {
        Guard::Skip | Guard::Supersede => supersede(task, now),
        // Cancelling this one would hide a handler that always fails from every count and alert.
        Guard::Replace if awaits_retry((task.status, task.attempts)) => supersede(task, now),
        Guard::Replace => drop(cancel(task, now)),
        Guard::Allow | Guard::Wait => {}
    }
}

/// Whether a task with this status and so many attempts used is only waiting to retry.
pub fn awaits_retry((status, attempts): (Status, u32)) -> bool {
    status == Status::Pending && attempts > 0
}
