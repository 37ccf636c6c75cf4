//! Editing schedules.

use async_trait::async_trait;

use crate::{Error, Schedule, ScheduleSource, forward::forward_through_arc, schedule::Defaults};

/// A [`ScheduleSource`] that can be edited. Every built-in store is one.
///
/// ```
/// use taskwheel::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let store = MemoryStore::new();
/// store.declare(Schedule::new("report", "0 2 * * *")).await?;
///
/// store.save(Schedule::new("report", "0 4 * * *")).await?; // an operator's edit
/// store.declare(Schedule::new("report", "0 2 * * *")).await?; // the next deploy
/// assert_eq!(store.schedule("report").await?.get_cron(), "0 4 * * *");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait ScheduleStore: ScheduleSource {
    /// Atomically puts `new` in the place of the schedule `name`, if that still equals
    /// `current`; `None` stands for no schedule. Answers whether it did. Only the size of the
    /// payload is checked here: the other methods validate, then call this one.
    async fn swap_schedule(
        &self,
        name: &str,
        current: Option<&Schedule>,
        new: Option<&Schedule>,
    ) -> Result<bool, Error>;

    /// The schedule `name`, or [`Error::NotFound`].
    async fn schedule(&self, name: &str) -> Result<Schedule, Error> {
        find(self, name).await?.ok_or_else(|| not_found(name))
    }

    /// Adds a valid schedule unless its name is taken, so that a redeploy never undoes an
    /// operator's edit. Answers whether it was added.
    async fn declare(&self, schedule: Schedule) -> Result<bool, Error> {
        // One that has fired for the last time must not fail every later deploy.
        schedule.timetable(Defaults::default())?;
        if find(self, schedule.name()).await?.is_some() {
            return Ok(false);
        }
        schedule.validate()?;
        self.swap_schedule(schedule.name(), None, Some(&schedule))
            .await
    }

    /// Adds a valid schedule, or overwrites the one with its name.
    async fn save(&self, schedule: Schedule) -> Result<(), Error> {
        schedule.validate()?;
        edit(self, schedule.name(), |_| Ok(Some(schedule.clone()))).await
    }

    /// Overwrites a schedule only if it still equals `current`, as read before the edit.
    /// Otherwise someone else has changed it, and the answer is [`Error::Conflict`].
    async fn replace_schedule(&self, current: &Schedule, new: Schedule) -> Result<(), Error> {
        new.validate()?;
        let name = current.name();
        if new.name() != name {
            return Err(Error::invalid("name", "a schedule cannot be renamed"));
        }
        if self.swap_schedule(name, Some(current), Some(&new)).await? {
            return Ok(());
        }
        Err(Error::Conflict(format!(
            "someone else has changed or deleted the schedule {name:?}: read it again"
        )))
    }

    /// Stops future fires. Tasks that are already enqueued still run.
    async fn pause_schedule(&self, name: &str) -> Result<(), Error> {
        edit(self, name, |current| {
            Ok(Some(found(current, name)?.enabled(false)))
        })
        .await
    }

    /// Lets it fire again from now on, with no catch-up.
    async fn resume_schedule(&self, name: &str) -> Result<(), Error> {
        edit(self, name, |current| {
            Ok(Some(found(current, name)?.enabled(true)))
        })
        .await
    }

    /// Deletes the schedule, and leaves its tasks alone.
    async fn delete_schedule(&self, name: &str) -> Result<(), Error> {
        edit(self, name, |current| found(current, name).map(|_| None)).await
    }
}

forward_through_arc! {
    ScheduleStore:
    async fn swap_schedule(name: &str, current: Option<&Schedule>, new: Option<&Schedule>) -> Result<bool, Error>;
    async fn schedule(name: &str) -> Result<Schedule, Error>;
    async fn declare(schedule: Schedule) -> Result<bool, Error>;
    async fn save(schedule: Schedule) -> Result<(), Error>;
    async fn replace_schedule(current: &Schedule, new: Schedule) -> Result<(), Error>;
    async fn pause_schedule(name: &str) -> Result<(), Error>;
    async fn resume_schedule(name: &str) -> Result<(), Error>;
    async fn delete_schedule(name: &str) -> Result<(), Error>;
}

async fn find(
    store: &(impl ScheduleStore + ?Sized),
    name: &str,
) -> Result<Option<Schedule>, Error> {
    let found = store.schedules_named(&[name.trim().to_owned()]).await;
    Ok(found.map_err(Error::store)?.pop())
}

/// Applies `change` to the latest version: each lost race means that another edit got through.
async fn edit(
    store: &(impl ScheduleStore + ?Sized),
    name: &str,
    change: impl Fn(Option<&Schedule>) -> Result<Option<Schedule>, Error> + Send,
) -> Result<(), Error> {
    const TRIES: usize = 100;
    for _ in 0..TRIES {
        let current = find(store, name).await?;
        let new = change(current.as_ref())?;
        if store
            .swap_schedule(name.trim(), current.as_ref(), new.as_ref())
            .await?
        {
            return Ok(());
        }
    }
    Err(Error::Conflict(format!(
        "the schedule {name:?} keeps changing: try again"
    )))
}

fn found(current: Option<&Schedule>, name: &str) -> Result<Schedule, Error> {
    current.cloned().ok_or_else(|| not_found(name))
}

pub(crate) fn not_found(name: &str) -> Error {
    Error::NotFound(format!(
        "the schedule {:?}",
        &name[..name.floor_char_boundary(256)]
    ))
}
