//! Schedules, beside what the task store knows of them.

use std::{collections::HashMap, iter, sync::Arc};

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::{
    Finding, Operations, ScheduleRun,
    schedule_checks::{RECENT_RUNS, ScheduleFacts, Schedulers},
    snapshot::Snapshot,
};
use crate::{
    EditedField, Error, Fired, Schedule, ScheduleSource, ScheduleState, SchedulerHandle, Status,
    TaskFilter, TaskStoreExt, Tz,
    schedule::{Defaults, by_name, find},
    scheduler::Peers,
    store::{Cursor, Fire, ListRequest, one_each, schedule_not_found},
    task::limits::check_name,
};

/// A schedule and how it fares. In JSON, the schedule's own fields stand beside the others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ScheduleReport {
    /// The schedule, as written.
    #[serde(flatten)]
    pub schedule: Schedule,
    /// The next fire, in the zone that applies. It is `None` if the schedule is paused or invalid,
    /// has fired for the last time, or is in a source that the running schedulers do not read.
    pub next_fire: Option<DateTime<Tz>>,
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
    /// The names of the fields that an operator has changed from the `declared` ones.
    pub edited: Vec<&'static str>,
    /// What the [diagnosis](Operations::diagnose) says of this schedule.
    pub findings: Vec<Finding>,
}

impl ScheduleReport {
    /// Each of the [`edited`](Self::edited) fields, with its value beside the code's.
    pub fn edited_fields(&self) -> Vec<EditedField> {
        let Some(declared) = &self.declared else {
            return Vec::new();
        };
        let mut fields = self.schedule.fields_beside(declared);
        fields.retain(|field| self.edited.contains(&field.name));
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
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the first field that is wrong.
    pub fn fires_after(
        &self,
        schedule: &Schedule,
        time: DateTime<Utc>,
    ) -> Result<impl Iterator<Item = DateTime<Tz>> + use<>, Error> {
        instants(schedule, self.own_defaults().unwrap_or_default(), time)
    }

    /// The instants at which `schedule` would fire if it were saved now, under the default zone
    /// and dialect of the schedulers that would read it.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the first field that is wrong, or a failure of the store.
    pub async fn preview(
        &self,
        schedule: &Schedule,
    ) -> Result<impl Iterator<Item = DateTime<Tz>> + use<>, Error> {
        let (defaults, done_through) = self.check_against_store(schedule).await?;
        instants(schedule, defaults, done_through)
    }

    /// Checks that the store and the schedulers would accept `schedule`. The answer is the defaults
    /// that would apply, and the time after which its next fire would come.
    pub(crate) async fn check_against_store(
        &self,
        schedule: &Schedule,
    ) -> Result<(Defaults, DateTime<Utc>), Error> {
        Fire::of(schedule, &self.store.capabilities())?;
        let read = self.store.cursors(&[schedule.name().to_owned()]).await?;
        let cursor = read.cursors.first();
        let defaults = self.schedulers(read.now).await?.defaults(schedule, cursor);
        schedule.validate_in(defaults.dialect)?;
        let fired_through = cursor.and_then(|cursor| cursor.fired_through);
        Ok((
            defaults,
            fired_through.map_or(read.now, |fired| fired.max(read.now)),
        ))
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

    async fn read_schedule(&self, name: &str) -> Result<Schedule, Error> {
        let found = find(&*self.schedule_source(), name).await?;
        found.ok_or_else(|| schedule_not_found(name.trim()))
    }

    async fn schedulers(&self, now: DateTime<Utc>) -> Result<Schedulers, Error> {
        let peers = match self.store.scheduler_registry() {
            Some(registry) => Some(Peers::new(registry.schedulers().await?, now)),
            None => None,
        };
        Ok(Schedulers {
            peers,
            source_id: self.schedule_source().source_id(),
            own_defaults: self.own_defaults(),
        })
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
            let fire = Fire::of(&schedule, &self.store.capabilities());
            let timetable = timetable.and_then(|timetable| fire.and(Ok(timetable)));
            let runs = runs.remove(name).unwrap_or_default();
            let facts = ScheduleFacts {
                schedule: &schedule,
                timetable: &timetable,
                cursor: &cursor.cloned().unwrap_or_else(|| Cursor::new(name)),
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

fn instants(
    schedule: &Schedule,
    defaults: Defaults,
    after: DateTime<Utc>,
) -> Result<impl Iterator<Item = DateTime<Tz>> + use<>, Error> {
    let timetable = schedule.timetable(defaults)?;
    let (zone, first) = (timetable.zone, timetable.next_after(after));
    let instants = iter::successors(first, move |&last| timetable.next_after(last));
    Ok(instants.map(move |instant| instant.with_timezone(&zone)))
}
