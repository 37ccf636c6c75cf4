//! Running a schedule for the instants of a past period.

use std::ops::Range;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;

use super::{Schedulers, TaskStore, ValidTask, one_each, task_store::check_features};
use crate::{Error, Origin, Schedule, TaskRecord, Tz, schedule::Timetable};

/// How the serial keys and the keys of backfills begin.
pub(crate) const BACKFILL_LINE: &str = "taskwheel:backfill:";
const MAX_INSTANTS: usize = 10_000;
/// The most that the payloads of one backfill may hold together.
const MAX_BYTES: usize = 64 << 20;

/// What a [backfill](super::TaskStoreExt::backfill) did, or would do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Backfill {
    /// The schedule's past instants in the period, the oldest first, in the zone that applies.
    pub instants: Vec<DateTime<Tz>>,
    /// How many tasks were added, which is none in a dry run. An instant gets none if it has a task
    /// from an earlier backfill.
    pub added: usize,
}

impl TaskRecord {
    /// Whether a backfill added the task. Its schedule's overlap policy does not see such a task.
    pub fn is_backfill(&self) -> bool {
        self.origin.is_some() && self.serial_key.as_deref().is_some_and(is_backfill_line)
    }
}

pub(super) fn is_backfill_line(serial_key: &str) -> bool {
    serial_key.starts_with(BACKFILL_LINE)
}

/// A schedule that can be backfilled, as the schedulers would read it now.
pub(crate) struct Backfiller<'a> {
    name: &'a str,
    timetable: Timetable,
    task: ValidTask,
    now: DateTime<Utc>,
}

impl<'a> Backfiller<'a> {
    /// `inform` adds what the caller knows of the schedulers to what the store does.
    pub(crate) async fn new(
        store: &(impl TaskStore + ?Sized),
        schedule: &'a Schedule,
        inform: impl FnOnce(Schedulers) -> Schedulers,
    ) -> Result<Self, Error> {
        let (name, capabilities) = (schedule.name(), store.capabilities());
        if !capabilities.backfills {
            return Err(Error::Unsupported("backfills"));
        }
        if schedule.fixed_delay().is_some() {
            let reason = "@after names no instants, so there are none to backfill";
            return Err(Error::invalid("cron", reason));
        }
        let line = format!("{BACKFILL_LINE}{name}");
        let task = schedule.task()?.0.serial_key(line).continue_on_failure();
        let task = capabilities.admit(task)?;
        check_features(store, [&task])?;
        let read = store.cursors(&[name.to_owned()]).await?;
        let schedulers = inform(Schedulers::read(store, read.now).await?);
        Ok(Self {
            name,
            timetable: schedule.timetable(schedulers.defaults(schedule, read.cursors.first()))?,
            task,
            now: read.now,
        })
    }

    #[cfg(feature = "http")]
    pub(crate) const fn zone(&self) -> Tz {
        self.timetable.zone
    }

    /// The dry run.
    pub(crate) fn plan(&self, period: Range<DateTime<Utc>>) -> Result<Backfill, Error> {
        if period.end <= period.start {
            return Err(Error::invalid("to", "it is not after `from`"));
        }
        let start = period.start.max(DateTime::UNIX_EPOCH);
        let most = MAX_INSTANTS.min(MAX_BYTES / self.task.payload.len().max(1));
        let is_wanted = |instant: &DateTime<Tz>| *instant < period.end && *instant <= self.now;
        let instants = self.timetable.clone().instants_from(start);
        let instants = Vec::from_iter(instants.take_while(is_wanted).take(most + 1));
        if let Some(first_over) = instants.get(most) {
            let reason = format!(
                "the period has more than the {most} instants that one backfill of this schedule \
                 can take: end it at {}, and backfill the rest from there",
                first_over.to_rfc3339()
            );
            return Err(Error::invalid("to", reason));
        }
        Ok(Backfill { instants, added: 0 })
    }

    /// Adds all the tasks or none.
    pub(crate) async fn run(
        &self,
        store: &(impl TaskStore + ?Sized),
        period: Range<DateTime<Utc>>,
    ) -> Result<Backfill, Error> {
        let mut backfill = self.plan(period)?;
        let task_for = |instant: &DateTime<Tz>| {
            let (name, instant) = (self.name, instant.to_utc());
            let time = instant.to_rfc3339_opts(SecondsFormat::Secs, true);
            ValidTask {
                key: Some(format!("{BACKFILL_LINE}{name}:{time}")),
                origin: Some(Origin::new(name, instant)),
                ..self.task.clone()
            }
        };
        let tasks = Vec::from_iter(backfill.instants.iter().map(task_for));
        if !tasks.is_empty() {
            let answers = one_each(store.insert(tasks).await?, backfill.instants.len())?;
            backfill.added = answers.iter().filter(|it| !it.is_duplicate()).count();
        }
        Ok(backfill)
    }
}
