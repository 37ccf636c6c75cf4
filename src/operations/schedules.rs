//! Schedules, beside what the task store knows of them.

use std::{collections::HashMap, iter, time::Duration};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use serde::Serialize;

use super::{Operations, ScheduleRun};
use crate::{
    Error, Fired, Misfire, Schedule, ScheduleState, SchedulerHandle, TaskStoreExt,
    schedule::{Defaults, by_name},
    store::{Cursor, Fire, ListRequest, schedule_not_found},
    task::limits::check_name,
    time::between,
};

/// A scheduler that is this late is taken to be missing.
const OVERDUE: Duration = Duration::from_secs(60);

/// A schedule and how it fares. In JSON, the schedule's own fields stand beside the others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ScheduleReport {
    /// The schedule, as written.
    #[serde(flatten)]
    pub schedule: Schedule,
    /// The next fire, in its zone; `None` if the schedule is paused or invalid, or has fired for the
    /// last time.
    pub next_fire: Option<DateTime<Tz>>,
    /// Its newest run that is still kept.
    pub last_run: Option<ScheduleRun>,
    /// How many fires were skipped because an earlier task was unfinished.
    pub skips: u64,
    /// Why it is invalid, and does not fire.
    pub error: Option<String>,
    /// How long an instant has been waiting for a scheduler, if that is too long.
    #[serde(skip)]
    pub(super) overdue: Option<Duration>,
}

impl Operations {
    /// The schedules of one group or of all, by group and then by name.
    ///
    /// # Errors
    ///
    /// If the source or the store fails.
    pub async fn list_schedules(&self, group: Option<&str>) -> Result<Vec<ScheduleReport>, Error> {
        let mut schedules = self.read_schedules().await?;
        if let Some(group) = group.map(|group| group.trim().to_lowercase()) {
            schedules.retain(|schedule| {
                schedule.get_group().unwrap_or_default().to_lowercase() == group
            });
        }
        schedules.sort_by(|a, b| a.get_group().cmp(&b.get_group()));
        self.reports(schedules).await
    }

    /// The schedule `name`.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or a failure of the source or the store.
    pub async fn find_schedule(&self, name: &str) -> Result<ScheduleReport, Error> {
        let mut reports = self.reports(vec![self.read_schedule(name).await?]).await?;
        reports.pop().ok_or_else(|| schedule_not_found(name))
    }

    /// Enqueues the task of the schedule `name`, as [`fire_now`](TaskStoreExt::fire_now) does.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], [`Error::Invalid`], or a failure of the source or the store.
    pub async fn fire_now(&self, name: &str) -> Result<Fired, Error> {
        self.store.fire_now(&self.read_schedule(name).await?).await
    }

    /// Has this process's scheduler [apply every edit now](SchedulerHandle::refresh).
    ///
    /// # Errors
    ///
    /// [`Error::Setup`] if it was given no [scheduler](Self::scheduler).
    pub async fn refresh(&self) -> Result<Vec<ScheduleState>, Error> {
        match &self.scheduler {
            Some(scheduler) => scheduler.refresh().await,
            None => Err(Error::Setup(
                "there is no scheduler to refresh: give its handle to `Operations::scheduler`"
                    .into(),
            )),
        }
    }

    /// The instants of `schedule` after `time`, as the scheduler would read it, saved or not.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the first field that is wrong.
    pub fn fires_after(
        &self,
        schedule: &Schedule,
        time: DateTime<Utc>,
    ) -> Result<impl Iterator<Item = DateTime<Tz>> + use<>, Error> {
        let timetable = schedule.timetable(self.defaults())?;
        let (zone, first) = (timetable.zone, timetable.next_after(time));
        let instants = iter::successors(first, move |&last| timetable.next_after(last));
        Ok(instants.map(move |instant| instant.with_timezone(&zone)))
    }

    fn defaults(&self) -> Defaults {
        self.scheduler
            .as_ref()
            .map(SchedulerHandle::defaults)
            .unwrap_or_default()
    }

    async fn read_schedules(&self) -> Result<Vec<Schedule>, Error> {
        let schedules = self.source.schedules().await.map_err(Error::store)?;
        Ok(by_name(schedules).into_values().collect())
    }

    async fn read_schedule(&self, name: &str) -> Result<Schedule, Error> {
        let name = name.trim();
        let found = self.source.schedules_named(&[name.to_owned()]).await;
        let found = by_name(found.map_err(Error::store)?).remove(name);
        found.ok_or_else(|| schedule_not_found(name))
    }

    async fn reports(&self, schedules: Vec<Schedule>) -> Result<Vec<ScheduleReport>, Error> {
        let mut reports = Vec::with_capacity(schedules.len());
        for schedules in schedules.chunks(ListRequest::MAX_LIMIT) {
            let names = schedules.iter().map(|schedule| schedule.name().to_owned());
            let names: Vec<_> = names
                .filter(|name| check_name("name", name).is_ok())
                .collect();
            let read = self.store.cursors(&names).await?;
            let cursors: HashMap<_, _> = read.cursors.iter().map(|at| (&*at.name, at)).collect();
            let latest = self.store.latest_tasks(&names).await?.into_iter();
            let latest = latest.filter_map(|task| Some((task.origin.clone()?.schedule, task)));
            let mut latest: HashMap<_, _> = latest.collect();
            reports.extend(schedules.iter().map(|schedule| {
                let last_run = latest.remove(schedule.name()).map(ScheduleRun::of);
                self.report(
                    schedule,
                    cursors.get(schedule.name()).copied(),
                    last_run,
                    read.now,
                )
            }));
        }
        Ok(reports)
    }

    fn report(
        &self,
        schedule: &Schedule,
        cursor: Option<&Cursor>,
        last_run: Option<ScheduleRun>,
        now: DateTime<Utc>,
    ) -> ScheduleReport {
        // Away from the scheduler, the terms that it last wrote tell what its defaults are.
        let written = cursor.filter(|_| self.scheduler.is_none());
        let written = written.and_then(|cursor| schedule.timetable_with_terms(&cursor.terms));
        let timetable = written.map_or_else(|| schedule.timetable(self.defaults()), Ok);
        let fire = Fire::of(schedule, &self.store.capabilities());
        let timetable = timetable.and_then(|timetable| fire.and(Ok(timetable)));
        let armed = timetable.as_ref().ok().filter(|_| schedule.is_enabled());

        let is_running = last_run
            .as_ref()
            .is_some_and(|run| !run.status.is_finished());
        let overdue = armed.zip(cursor).and_then(|(armed, cursor)| {
            let is_catching_up = armed.misfire == Misfire::All && is_running;
            let awaited = armed.next_after(cursor.fired_through.max(Some(cursor.since))?)?;
            (cursor.terms == armed.terms() && !is_catching_up).then(|| between(awaited, now))
        });
        ScheduleReport {
            schedule: schedule.clone(),
            next_fire: armed
                .and_then(|armed| Some(armed.next_after(now)?.with_timezone(&armed.zone))),
            last_run,
            skips: cursor.map_or(0, |cursor| cursor.skips),
            overdue: overdue.filter(|&overdue| overdue > OVERDUE),
            error: timetable.err().map(|error| error.to_string()),
        }
    }
}
