//! Editing schedules.

use async_trait::async_trait;

use crate::{
    Error, Schedule, ScheduleField, ScheduleSource,
    forward::forward_through_arc,
    schedule::{Defaults, find},
};

/// The [`ScheduleSource::source_id`] of the SQL stores.
pub(crate) const SQL_SOURCE: &str = "taskwheel_schedules";

/// A [`ScheduleSource`] that can be edited. Every built-in store is one.
///
/// ```
/// use taskwheel::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let store = MemoryStore::new();
/// store.declare(Schedule::new("report", "0 2 * * *")).await?;
///
/// store.pause_schedule("report").await?; // an operator's edit
/// store.declare(Schedule::new("report", "0 4 * * *")).await?; // the next deploy
///
/// let report = store.schedule("report").await?;
/// assert_eq!((report.get_cron(), report.is_enabled()), ("0 4 * * *", false));
/// # Ok(()) }
/// ```
#[async_trait]
pub trait ScheduleStore: ScheduleSource {
    /// Atomically puts `new` in the place of the schedule `name`, if that still equals
    /// `current`; `None` stands for no schedule. Answers whether it did. Only the size of the
    /// payload is checked here: the other methods validate, then call this one.
    ///
    /// Keep the [declaration](Schedule::get_declaration) with the row. Without it,
    /// [`declare`](Self::declare) takes every field that differs for an operator's edit.
    async fn swap_schedule(
        &self,
        name: &str,
        current: Option<&Schedule>,
        new: Option<&Schedule>,
    ) -> Result<bool, Error>;

    /// The fields that this store can save. Editors hide the others, and a change to one of those
    /// is refused. The default is all but `starts_at`, `ends_at`, `except`, `jitter` and `shards`.
    fn kept_fields(&self) -> Vec<ScheduleField> {
        ScheduleField::BASIC.to_vec()
    }

    /// The values that every schedule here has in fields that are not [kept](Self::kept_fields). A
    /// schedule that is saved takes them where it has the default.
    fn fixed_fields(&self) -> Vec<(ScheduleField, String)> {
        Vec::new()
    }

    /// The schedule `name`, or [`Error::NotFound`].
    async fn schedule(&self, name: &str) -> Result<Schedule, Error> {
        find(self, name).await?.ok_or_else(|| not_found(name))
    }

    /// Says what the code wants of a schedule, and answers whether that added it.
    ///
    /// A stored schedule is merged by field. A field that no operator has changed follows the code.
    /// One that an operator has changed stands, until it is [restored](Self::restore_schedule).
    async fn declare(&self, schedule: Schedule) -> Result<bool, Error> {
        let schedule = with_fixed_fields(self, schedule);
        schedule.timetable(Defaults::default())?;
        let (old, new) = swap_latest(self, schedule.name(), |current| {
            // A stored schedule that has fired for the last time must not fail every later deploy.
            if current.is_none() {
                schedule.validate()?;
            }
            check_kept(self, None, &schedule)?;
            Ok(Some(schedule.declared_over(current)))
        })
        .await?;
        if let Some((old, new)) = old.as_ref().zip(new.as_ref()) {
            log_merge(old, new, &schedule);
        }
        Ok(old.is_none())
    }

    /// Adds a valid schedule as an operator would. If its name is taken, the answer is
    /// [`Error::Conflict`].
    async fn create_schedule(&self, schedule: Schedule) -> Result<(), Error> {
        let schedule = with_fixed_fields(self, schedule);
        schedule.validate()?;
        let name = schedule.name();
        edit(self, name, |current| match current {
            None => Ok(Some(schedule.clone())),
            Some(_) => Err(Error::Conflict(format!(
                "the schedule {name:?} exists already"
            ))),
        })
        .await
    }

    /// Adds a valid schedule, or overwrites the one with its name. This counts as an operator's edit.
    async fn save(&self, schedule: Schedule) -> Result<(), Error> {
        let schedule = with_fixed_fields(self, schedule);
        edit(self, schedule.name(), |current| {
            schedule.validate_edit_of(current)?;
            Ok(Some(schedule.clone()))
        })
        .await
    }

    /// Overwrites a schedule only if it still equals `current`, as read before the edit.
    /// Otherwise someone else has changed it, and the answer is [`Error::Conflict`].
    async fn replace_schedule(&self, current: &Schedule, new: Schedule) -> Result<(), Error> {
        let new = with_fixed_fields(self, new);
        new.validate_edit_of(Some(current))?;
        let name = current.name();
        if new.name() != name {
            return Err(Error::invalid("name", "a schedule cannot be renamed"));
        }
        edit(self, name, |stored| match stored == Some(current) {
            true => Ok(Some(new.clone())),
            false => Err(Error::Conflict(format!(
                "someone else has changed or deleted the schedule {name:?}: read it again"
            ))),
        })
        .await
    }

    /// Hands `fields` back to the code. With none named, it hands back all.
    /// They take the values that were last [declared](Self::declare), and follow later
    /// declarations. If the schedule was never declared, the answer is [`Error::Conflict`].
    async fn restore_schedule(&self, name: &str, fields: &[ScheduleField]) -> Result<(), Error> {
        edit(self, name, |current| {
            let restored = found(current, name)?.restored(fields)?;
            restored.validate_edit_of(current)?;
            Ok(Some(restored))
        })
        .await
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
    async fn create_schedule(schedule: Schedule) -> Result<(), Error>;
    async fn save(schedule: Schedule) -> Result<(), Error>;
    async fn restore_schedule(name: &str, fields: &[ScheduleField]) -> Result<(), Error>;
    async fn replace_schedule(current: &Schedule, new: Schedule) -> Result<(), Error>;
    async fn pause_schedule(name: &str) -> Result<(), Error>;
    async fn resume_schedule(name: &str) -> Result<(), Error>;
    async fn delete_schedule(name: &str) -> Result<(), Error>;
    fn kept_fields() -> Vec<ScheduleField>;
    fn fixed_fields() -> Vec<(ScheduleField, String)>;
}

/// Makes an operator's edit, which leaves the row's declaration as it is.
async fn edit(
    store: &(impl ScheduleStore + ?Sized),
    name: &str,
    change: impl Fn(Option<&Schedule>) -> Result<Option<Schedule>, Error> + Send + Sync,
) -> Result<(), Error> {
    let swapped = swap_latest(store, name, |current| {
        let declaration = current.and_then(Schedule::get_declaration);
        let new = change(current)?;
        new.iter()
            .try_for_each(|new| check_kept(store, current, new))?;
        Ok(new.map(|new| new.declaration(declaration.map(str::to_owned))))
    });
    swapped.await.map(drop)
}

/// `schedule`, with the values that `store` fixes wherever it has the default.
pub(crate) fn with_fixed_fields(
    store: &(impl ScheduleStore + ?Sized),
    schedule: Schedule,
) -> Schedule {
    let fix = |schedule: Schedule, (field, value)| match schedule.field(field).is_empty() {
        true => schedule.with_field(field, value),
        false => schedule,
    };
    store.fixed_fields().into_iter().fold(schedule, fix)
}

/// Refuses a schedule that `store` would read back as another. A field that it does not keep must
/// stay as it is in `current`, or as in any new schedule.
fn check_kept(
    store: &(impl ScheduleStore + ?Sized),
    current: Option<&Schedule>,
    new: &Schedule,
) -> Result<(), Error> {
    let (kept, blank) = (
        store.kept_fields(),
        with_fixed_fields(store, Schedule::new("", "")),
    );
    let is_lost = |field: &&ScheduleField| {
        !kept.contains(field) && field.differs(new, current.unwrap_or(&blank))
    };
    match ScheduleField::ALL.iter().find(is_lost) {
        Some(field) => Err(Error::invalid(
            field.as_str(),
            "the store of these schedules has no place for it",
        )),
        None => Ok(()),
    }
}

/// Applies `change` to the latest version, and answers with the old row and the new one. Each lost
/// race means that another edit got through.
async fn swap_latest(
    store: &(impl ScheduleStore + ?Sized),
    name: &str,
    change: impl Fn(Option<&Schedule>) -> Result<Option<Schedule>, Error> + Send,
) -> Result<(Option<Schedule>, Option<Schedule>), Error> {
    const TRIES: usize = 100;
    for _ in 0..TRIES {
        let old = find(store, name).await?;
        let new = change(old.as_ref())?.map(|new| new.with_default_dialect(None));
        let (current, next) = (old.as_ref(), new.as_ref());
        let [before, after] = [current, next].map(|row| row.and_then(Schedule::get_declaration));
        let stored_name = current.map_or(name.trim(), Schedule::name);
        if (current, before) == (next, after)
            || store.swap_schedule(stored_name, current, next).await?
        {
            return Ok((old, new));
        }
    }
    Err(Error::Conflict(format!(
        "the schedule {name:?} keeps changing: try again"
    )))
}

/// The log names only the fields, since a payload may be secret.
fn log_merge(old: &Schedule, new: &Schedule, declared: &Schedule) {
    let differences = |other| {
        let fields = new.fields_differing_from(other).into_iter();
        Vec::from_iter(fields.map(ScheduleField::as_str)).join(", ")
    };
    let (schedule, followed, kept) = (new.name(), differences(old), differences(declared));
    if !followed.is_empty() {
        tracing::info!(
            schedule,
            fields = followed,
            "schedule follows its new declaration"
        );
    }
    if !kept.is_empty() && old.get_declaration() != new.get_declaration() {
        tracing::warn!(
            schedule,
            fields = kept,
            "an operator's edit stands over the declaration"
        );
    }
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
