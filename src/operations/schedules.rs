//! Schedules, beside what the task store knows of them.

use std::{collections::HashMap, ops::Range, sync::Arc, time::Duration};

use chrono::{DateTime, TimeZone, Utc};
use serde::Serialize;

use super::{
    Finding, Operations, ScheduleRun,
    schedule_checks::{RECENT_RUNS, ScheduleFacts, next_instant},
    snapshot::Snapshot,
};
use crate::{
    EditedField, Error, Fired, Schedule, ScheduleField, ScheduleSource, ScheduleState,
    SchedulerHandle, Status, TaskFilter, TaskStoreExt, Tz,
    schedule::{Defaults, Timetable, by_name, find},
    store::{
        Backfill, Backfiller, Cursor, Fire, ListRequest, NewestTask, Schedulers, one_each,
        schedule_not_found,
    },
    task::limits::check_name,
    time::utc_period,
};

/// A schedule and how it fares. In JSON, the schedule's own fields stand beside the others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ScheduleReport {
    /// The schedule, as written.
    #[serde(flatten)]
    pub schedule: Schedule,
    /// The next fire, in the zone that applies. It is `None` if the schedule is paused or invalid,
    /// has ended, is a fixed delay that waits for its run to end, or is in a source that the running
    /// schedulers do not read.
    pub next_fire: Option<DateTime<Tz>>,
    /// Whether the schedule is valid, and has fired for the last time.
    pub ended: bool,
    /// Whether it is known that no live scheduler reads the schedule.
    pub unread: bool,
    /// The newest run that is still kept.
    pub last_run: Option<ScheduleRun>,
    /// How many fires were skipped because an earlier task was unfinished.
    pub skips: u64,
    /// Why the schedule is invalid, and does not fire.
    pub error: Option<String>,
    /// The schedule as the code last declared it.
    pub declared: Option<Schedule>,
    /// The fields that an operator has changed from the `declared` ones.
    pub edited: Vec<ScheduleField>,
    /// What the [diagnosis](Operations::diagnose) says of this schedule.
    pub findings: Vec<Finding>,
}

impl ScheduleReport {
    /// The delay of a schedule whose next fire is unknown because it follows a run yet to end.
    pub fn delay_after_run(&self) -> Option<Duration> {
        let is_running = self
            .last_run
            .as_ref()
            .is_some_and(|run| !run.status.is_finished());
        let will_fire = self.schedule.is_enabled() && self.error.is_none() && !self.ended;
        self.schedule
            .fixed_delay()
            .filter(|_| is_running && will_fire && !self.unread)
    }

    /// Each of the [`edited`](Self::edited) fields, with its value beside the code's.
    pub fn edited_fields(&self) -> Vec<EditedField> {
        let Some(declared) = &self.declared else {
            return Vec::new();
        };
        let mut fields = self.schedule.fields_beside(declared);
        fields.retain(|it| self.edited.contains(&it.field));
        fields
    }
}

impl Operations {
    /// The schedules of one group or of all, by group and then by name.
    ///
    /// # Errors
    ///
    /// If the source or the store fails.
    pub async fn list_schedules(&self, group: Option<&str>) -> Result<Vec<ScheduleReport>, Error> {
        let schedules = self.schedule_source().schedules().await;
        let mut schedules = Vec::from_iter(by_name(schedules.map_err(Error::store)?).into_values());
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

    /// Enqueues a task for each past instant of the schedule `name` in `period`, as
    /// [`backfill`](TaskStoreExt::backfill) does.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], a failure of the source, or as for that method.
    pub async fn backfill<Z: TimeZone>(
        &self,
        name: &str,
        period: Range<DateTime<Z>>,
    ) -> Result<Backfill, Error> {
        let (period, schedule) = (utc_period(period), self.read_schedule(name).await?);
        self.backfiller(&schedule)
            .await?
            .run(self.store(), period)
            .await
    }

    /// What [`backfill`](Self::backfill) would do. It changes nothing.
    ///
    /// # Errors
    ///
    /// As for that method.
    pub async fn backfill_dry_run<Z: TimeZone>(
        &self,
        name: &str,
        period: Range<DateTime<Z>>,
    ) -> Result<Backfill, Error> {
        let (period, schedule) = (utc_period(period), self.read_schedule(name).await?);
        self.backfiller(&schedule).await?.plan(period)
    }

    pub(crate) async fn backfiller<'s>(
        &self,
        schedule: &'s Schedule,
    ) -> Result<Backfiller<'s>, Error> {
        Backfiller::new(self.store(), schedule, |found| self.informed(found)).await
    }

    /// Makes the schedule `name` count from now, and answers with the number of tasks cancelled.
    ///
    /// Its missed instants are skipped, and its pending tasks are cancelled. That ends a catch-up,
    /// and mends a schedule that fired while the store's clock was ahead. It works on any schedule
    /// that has fired into this store, whatever its source.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or a failure of the source or the store.
    pub async fn reset_schedule(&self, name: &str) -> Result<u64, Error> {
        const TRIES: usize = 100;
        let names = [self.meant_name(name).await?.to_owned()];
        check_name("name", &names[0])?;
        for _ in 0..TRIES {
            let mut read = self.store.cursors(&names).await?;
            let mut cursor = match read.cursors.pop() {
                Some(cursor) => cursor,
                None => Cursor::new(self.read_schedule(&names[0]).await?.name()),
            };
            (cursor.since, cursor.fired_through) = (cursor.since.min(read.now), Some(read.now));
            if one_each(self.store.fire(vec![Fire::moving(cursor)]).await?, 1)? == [Fired::Moved] {
                let pending = TaskFilter::new().schedule(name).status(Status::Pending);
                return self.store.cancel_tasks(&pending).await;
            }
        }
        Err(Error::Conflict(format!(
            "the schedule {name:?} keeps firing: try again"
        )))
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

    /// The instants of `schedule` after `time`, saved or not, under the defaults of this process's
    /// [scheduler](Self::scheduler). It does not ask the store, as [`preview`](Self::preview) does.
    /// A fixed delay has one instant, as though a run had ended at `time`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the first field that is wrong.
    pub fn fires_after(
        &self,
        schedule: &Schedule,
        time: DateTime<Utc>,
    ) -> Result<impl Iterator<Item = DateTime<Tz>> + use<>, Error> {
        let timetable = schedule.timetable(self.own_defaults().unwrap_or_default())?;
        Ok(instants(timetable.next_after(time), timetable))
    }

    /// The instants at which `schedule` would fire if it were saved now, under the default zone
    /// and dialect of the schedulers that would read it. A fixed delay has one instant at most, and
    /// none while its newest task is unfinished.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the first field that is wrong, or a failure of the store.
    pub async fn preview(
        &self,
        schedule: &Schedule,
    ) -> Result<impl Iterator<Item = DateTime<Tz>> + use<>, Error> {
        let (defaults, mut cursor, now) = self.check_against_store(schedule).await?;
        let timetable = schedule.timetable(defaults)?;
        if timetable.cron.fixed_delay().is_some() && cursor.newest_task.is_none() {
            let runs = self.recent_runs(&[cursor.name.clone()]).await?;
            cursor.newest_task = runs.values().find_map(|runs| newest_task(runs));
        }
        Ok(instants(next_instant(&timetable, &cursor, now), timetable))
    }

    /// Checks that the store and the schedulers would accept `schedule`. The answer is the defaults
    /// that would apply, its cursor, and the store's time.
    pub(crate) async fn check_against_store(
        &self,
        schedule: &Schedule,
    ) -> Result<(Defaults, Cursor, DateTime<Utc>), Error> {
        Fire::for_store(schedule, &*self.store)?;
        let mut read = self.store.cursors(&[schedule.name().to_owned()]).await?;
        let cursor = read.cursors.first();
        let defaults = self.schedulers(read.now).await?.defaults(schedule, cursor);
        schedule.validate_in(defaults.dialect)?;
        let cursor = read
            .cursors
            .pop()
            .unwrap_or_else(|| Cursor::new(schedule.name()));
        Ok((defaults, cursor, read.now))
    }

    fn own_defaults(&self) -> Option<Defaults> {
        self.scheduler.as_ref().map(SchedulerHandle::defaults)
    }

    fn schedule_source(&self) -> Arc<dyn ScheduleSource> {
        self.source.clone().unwrap_or_else(|| Arc::new(Vec::new()))
    }

    /// `name` without the spaces around it, unless a row has them too.
    pub(super) async fn meant_name<'n>(&self, name: &'n str) -> Result<&'n str, Error> {
        if name.trim() == name {
            return Ok(name);
        }
        let found = find(&*self.schedule_source(), name).await?;
        let is_exact = found.is_some_and(|row| row.name() == name);
        Ok(if is_exact { name } else { name.trim() })
    }

    pub(crate) async fn read_schedule(&self, name: &str) -> Result<Schedule, Error> {
        let found = find(&*self.schedule_source(), name).await?;
        found.ok_or_else(|| schedule_not_found(name.trim()))
    }

    async fn schedulers(&self, now: DateTime<Utc>) -> Result<Schedulers, Error> {
        Ok(self.informed(Schedulers::read(self.store(), now).await?))
    }

    /// Adds this process's source and defaults to what the store knows of the schedulers.
    fn informed(&self, schedulers: Schedulers) -> Schedulers {
        Schedulers {
            source_id: self.schedule_source().source_id(),
            own_defaults: self.own_defaults(),
            ..schedulers
        }
    }

    async fn reports(&self, schedules: Vec<Schedule>) -> Result<Vec<ScheduleReport>, Error> {
        if schedules.is_empty() {
            return Ok(Vec::new());
        }
        let names = schedules.iter().map(|schedule| schedule.name().to_owned());
        let names = Vec::from_iter(names.filter(|name| check_name("name", name).is_ok()));
        let (snapshot, read) = Snapshot::around(self.store(), self.store.cursors(&names)).await?;
        let cursors: HashMap<_, _> = read.cursors.iter().map(|at| (&*at.name, at)).collect();
        let schedulers = self.schedulers(read.now).await?;
        let mut runs = self.recent_runs(&names).await?;

        let report = |schedule: Schedule| {
            let (name, cursor) = (schedule.name(), cursors.get(schedule.name()).copied());
            let timetable = schedule.timetable(schedulers.defaults(&schedule, cursor));
            let fire = Fire::for_store(&schedule, &*self.store);
            let timetable = timetable.and_then(|timetable| fire.and(Ok(timetable)));
            let runs = runs.remove(name).unwrap_or_default();
            let mut cursor = cursor.cloned().unwrap_or_else(|| Cursor::new(name));
            // The cursor lacks the task until a scheduler has seen the fixed delay.
            let newest = cursor.newest_task.or(newest_task(&runs));
            cursor.newest_task = schedule.fixed_delay().and(newest);
            let facts = ScheduleFacts {
                schedule: &schedule,
                timetable: &timetable,
                cursor: &cursor,
                runs: &runs,
                schedulers: &schedulers,
                snapshot: &snapshot,
                max_due_age: self.max_due_age,
                now: read.now,
            };
            let declared = schedule.declared();
            let edited = declared
                .iter()
                .flat_map(|it| schedule.fields_differing_from(it));
            ScheduleReport {
                next_fire: facts.next_fire(),
                ended: facts.has_ended(),
                unread: facts.is_unread(),
                findings: facts.findings(),
                skips: facts.cursor.skips,
                last_run: runs.first().cloned(),
                error: timetable.as_ref().err().map(Error::to_string),
                edited: edited.collect(),
                declared,
                schedule,
            }
        };
        Ok(schedules.into_iter().map(report).collect())
    }

    /// The latest runs of each schedule, newest first.
    async fn recent_runs(
        &self,
        names: &[String],
    ) -> Result<HashMap<String, Vec<ScheduleRun>>, Error> {
        let mut runs = HashMap::<_, Vec<_>>::new();
        for names in names.chunks(ListRequest::MAX_LIMIT) {
            let mut tasks = self.store.recent_tasks(names, RECENT_RUNS).await?;
            tasks.sort_by_key(|task| task.id);
            for task in tasks.into_iter().rev() {
                if let Some(origin) = task.origin.clone() {
                    runs.entry(origin.schedule)
                        .or_default()
                        .push(ScheduleRun::of(task));
                }
            }
        }
        Ok(runs)
    }
}

fn newest_task(runs: &[ScheduleRun]) -> Option<NewestTask> {
    runs.first()
        .map(|run| NewestTask::new(run.task, run.finished_at))
}

fn instants(
    first: Option<DateTime<Utc>>,
    timetable: Timetable,
) -> impl Iterator<Item = DateTime<Tz>> {
    first
        .map(|first| timetable.instants_from(first))
        .into_iter()
        .flatten()
}
