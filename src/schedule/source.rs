//! Where a scheduler reads its schedules.

use std::collections::{BTreeMap, HashSet};

use async_trait::async_trait;
use futures::stream::{self, BoxStream};

use super::Schedule;
use crate::{BoxError, Error, forward::forward_through_arc};

/// Where a [`DynamicScheduler`](crate::DynamicScheduler) reads its schedules: a built-in store, a
/// `Vec` or an array, or a table of your own.
///
/// ```
/// use taskwheel::prelude::*;
///
/// struct Settings(std::path::PathBuf);
///
/// #[async_trait]
/// impl ScheduleSource for Settings {
///     async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
///         let text = tokio::fs::read_to_string(&self.0).await?;
///         let schedule = |line: &str| match line.split_once('=') {
///             Some((name, cron)) => Schedule::new(name, cron),
///             None => Schedule::invalid(line, "expected NAME = CRON"),
///         };
///         Ok(text.lines().map(schedule).collect())
///     }
/// }
/// ```
#[async_trait]
pub trait ScheduleSource: Send + Sync + 'static {
    /// Every schedule, disabled ones included, as it stands now.
    ///
    /// Answer a row that cannot be mapped with [`Schedule::invalid`]. An error makes every fire
    /// wait; it is never read as "no schedules".
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError>;

    /// The schedules with these names, read just before they fire. Override it to read less.
    async fn schedules_named(&self, names: &[String]) -> Result<Vec<Schedule>, BoxError> {
        let names: HashSet<_> = names.iter().map(String::as_str).collect();
        let mut schedules = self.schedules().await?;
        schedules.retain(|schedule| names.contains(schedule.name()));
        Ok(schedules)
    }

    /// A number that changes whenever any schedule does. While it stays the same, a poll skips
    /// [`schedules`](Self::schedules). `None`, the default, reads them at every poll.
    async fn revision(&self) -> Result<Option<u64>, BoxError> {
        Ok(None)
    }

    /// Yields when a schedule may have changed, so that the edit need not wait for a poll.
    fn changes(&self) -> BoxStream<'static, ()> {
        Box::pin(stream::pending())
    }

    /// A name for the place where the schedules are kept, such as their table. By it, one process
    /// can tell that another reads the same rows. A wrapper that changes no row should pass it on.
    fn source_id(&self) -> Option<String> {
        None
    }
}

macro_rules! fixed_list {
    ($list:ty $(, $length:ident)?) => {
        #[async_trait]
        impl<$(const $length: usize)?> ScheduleSource for $list {
            async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
                Ok(self.to_vec())
            }

            async fn revision(&self) -> Result<Option<u64>, BoxError> {
                Ok(Some(0))
            }
        }
    };
}

fixed_list!(Vec<Schedule>);
fixed_list!([Schedule; N], N);

forward_through_arc! {
    ScheduleSource:
    async fn schedules() -> Result<Vec<Schedule>, BoxError>;
    async fn schedules_named(names: &[String]) -> Result<Vec<Schedule>, BoxError>;
    async fn revision() -> Result<Option<u64>, BoxError>;
    fn changes() -> BoxStream<'static, ()>;
    fn source_id() -> Option<String>;
}

/// What a source answered, by name. A name that comes twice stands for an invalid schedule.
pub(crate) fn by_name(schedules: Vec<Schedule>) -> BTreeMap<String, Schedule> {
    let mut by_name = BTreeMap::new();
    for schedule in schedules {
        let name = schedule.name().to_owned();
        let schedule = match by_name.contains_key(&name) {
            true => Schedule::invalid(&name, "two schedules have this name"),
            false => schedule,
        };
        by_name.insert(name, schedule);
    }
    by_name
}

/// The schedule with exactly this name, or else the one with the name trimmed.
pub(crate) async fn find(
    source: &(impl ScheduleSource + ?Sized),
    name: &str,
) -> Result<Option<Schedule>, Error> {
    let mut names = vec![name.to_owned(), name.trim().to_owned()];
    names.dedup();
    let mut found = by_name(source.schedules_named(&names).await.map_err(Error::store)?);
    Ok(names.iter().find_map(|name| found.remove(name)))
}
