//! Whoever enqueues and cancels tasks and edits schedules, over a connection that never fails.

use std::{cmp::Reverse, iter::repeat_n, sync::Arc, time::Duration};

use futures::FutureExt;
use taskwheel::{Error, TaskRecord, prelude::*};

use crate::{
    history::{Ms, ScheduleHistory, Version},
    work::{CLUSTER_LIMIT, LIMITED, NARROW, PACED, PER_SECOND, PLAIN, POISON},
    world::{STORM, World},
};

const SCHEDULES: usize = 2;
/// For how long the schedules go on after the calm.
pub(crate) const ENCORE: Ms = 9000;
/// How long after the calm every task must have ended.
const DRAIN: Ms = 180_000;

#[derive(Clone, Copy)]
enum Deed {
    Enqueue,
    Poison,
    Cancel,
    Edit,
    RunNow,
    DeleteSchedules,
    SeeIfDone,
}

pub(crate) struct Operator {
    world: Arc<World>,
    /// The next one last.
    deeds: Vec<(Ms, Deed)>,
    enqueued: Vec<TaskId>,
}

#[track_caller]
fn at_once<T>(call: impl Future<Output = Result<T, Error>>) -> T {
    call.now_or_never()
        .expect("the memory store never waits")
        .unwrap()
}

impl Operator {
    pub(crate) fn new(world: &Arc<World>) -> Self {
        let limits = KindLimits::new();
        at_once(
            world
                .store
                .set_limits(LIMITED, limits.concurrency(CLUSTER_LIMIT as u32)),
        );
        at_once(
            world
                .store
                .set_limits(PACED, limits.rate(Rate::per_second(PER_SECOND))),
        );
        let (calm, blackout) = {
            let mut history = world.history.lock();
            history
                .schedules
                .extend((0..SCHEDULES).map(|number| ScheduleHistory {
                    name: format!("schedule-{number}"),
                    overlap: *fastrand::choice(Overlap::ALL).unwrap(),
                    misfire: *fastrand::choice(Misfire::ALL).unwrap(),
                    versions: Vec::new(),
                    moves: Vec::new(),
                }));
            (history.calm, history.blackout.clone())
        };
        let moment = || match fastrand::u64(..STORM) {
            _ if fastrand::u8(..10) == 0 => fastrand::u64(..calm),
            at if at < blackout.start => at,
            at => at + (blackout.end - blackout.start),
        };
        let counts = [
            (Deed::Enqueue, 8),
            (Deed::Poison, usize::from(fastrand::u8(..12) == 0)),
            (Deed::Cancel, 2),
            (Deed::Edit, fastrand::usize(..8)),
            (Deed::RunNow, 1),
        ];
        let deeds = counts
            .into_iter()
            .flat_map(|(deed, count)| repeat_n(deed, count));
        let mut deeds = Vec::from_iter(deeds.map(|deed| (moment(), deed)));
        deeds.push((calm + ENCORE, Deed::DeleteSchedules));
        deeds.push((calm + ENCORE + 1, Deed::SeeIfDone));
        deeds.sort_by_key(|&(at, _)| Reverse(at));
        let operator = Self {
            world: Arc::clone(world),
            deeds,
            enqueued: Vec::new(),
        };
        (0..SCHEDULES).for_each(|number| operator.save(number, Some(any_period())));
        operator
    }

    pub(crate) fn next_deed(&self) -> Option<Ms> {
        self.deeds.last().map(|&(at, _)| at)
    }

    pub(crate) fn act(&mut self) {
        let (store, (now, deed)) = (&self.world.store, self.deeds.pop().unwrap());
        let number = fastrand::usize(..SCHEDULES);
        match deed {
            Deed::Enqueue => {
                let tasks = (0..fastrand::usize(1..8)).map(|_| any_task());
                self.enqueued
                    .extend(at_once(store.enqueue_all(tasks)).iter().map(Enqueued::id));
            }
            Deed::Poison => drop(at_once(store.enqueue(NewTask::new(POISON, 0)))),
            Deed::Cancel => {
                let id = self.enqueued.iter().rev().nth(fastrand::usize(..5));
                if let Some(&id) =
                    id.filter(|&&id| !at_once(store.find_task(id)).status.is_finished())
                {
                    at_once(store.cancel_task(id));
                    self.world.history.lock().cancels.push(id);
                }
            }
            Deed::Edit => match fastrand::u8(..4) {
                0 => self.delete(number),
                1 => self.save(number, None),
                _ => self.save(number, Some(any_period())),
            },
            Deed::RunNow => drop(at_once(store.fire_now(&self.schedule(number, None)))),
            Deed::DeleteSchedules => (0..SCHEDULES).for_each(|number| self.delete(number)),
            Deed::SeeIfDone => {
                let unfinished = TaskFilter::new()
                    .status(Status::Pending)
                    .status(Status::Processing);
                let left = at_once(store.list_tasks(&ListRequest::new(unfinished).limit(1)));
                if !left.items.is_empty() && now < self.world.history.lock().calm + DRAIN {
                    self.deeds.push((now + 500, Deed::SeeIfDone));
                }
            }
        }
    }

    /// Every task, which includes each one whose enqueue was acknowledged.
    pub(crate) fn read_tasks(&self) -> Vec<TaskRecord> {
        let read = |id| {
            self.world
                .store
                .find_task(TaskId::new(id))
                .now_or_never()?
                .ok()
        };
        let tasks = Vec::from_iter((1..).map_while(read));
        if let Some(id) = self
            .enqueued
            .iter()
            .find(|id| id.get() as usize > tasks.len())
        {
            self.world.complain(format!("task {id} is gone"));
        }
        tasks
    }

    fn schedule(&self, number: usize, period: Option<Ms>) -> Schedule {
        let schedule = &self.world.history.lock().schedules[number];
        Schedule::new(
            &schedule.name,
            format!("@every {}s", period.unwrap_or(1000) / 1000),
        )
        .enabled(period.is_some())
        .kind(PLAIN)
        .payload(schedule.versions.len())
        .overlap(schedule.overlap)
        .misfire(schedule.misfire)
    }

    fn save(&self, number: usize, period: Option<Ms>) {
        at_once(self.world.store.save(self.schedule(number, period)));
        self.note(number, period);
    }

    fn delete(&self, number: usize) {
        let schedule = self.schedule(number, None);
        at_once(self.world.store.save(schedule.clone()));
        at_once(self.world.store.delete_schedule(schedule.name()));
        self.note(number, None);
    }

    fn note(&self, number: usize, period: Option<Ms>) {
        let from = self.world.now();
        self.world.history.lock().schedules[number]
            .versions
            .push(Version { from, period });
    }
}

/// So few that an edit often keeps the terms, or goes back to earlier ones.
fn any_period() -> Ms {
    fastrand::u64(2..=4) * 1000
}

fn any_task() -> NewTask {
    let kind = fastrand::choice([PLAIN, PLAIN, LIMITED, LIMITED, PACED, NARROW]).unwrap();
    let task = NewTask::new(kind, 0).priority(fastrand::i16(0..2));
    match fastrand::u8(..8) {
        0 => task.delay(Duration::from_millis(fastrand::u64(..3000))),
        1..4 => task.serial_key(format!("line-{}", fastrand::u8(..3))),
        _ => task,
    }
}
