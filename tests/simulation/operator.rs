//! Whoever enqueues and cancels tasks and edits schedules, over a connection that never fails.

use std::{cmp::Reverse, iter::repeat_n, sync::Arc, time::Duration};

use futures::FutureExt;
use taskwheel::{Error, TaskRecord, chrono::DateTime, prelude::*};

use crate::{
    check_calendars,
    history::{Ms, ScheduleHistory, Version, time_at},
    partitions::{self, in_any},
    work::{CLUSTER_LIMIT, HOOK, LIMITED, NARROW, PACED, PER_SECOND, PLAIN, POISON, TENANTS},
    workflows,
    world::{FAULT_PERIOD, World},
};

const SCHEDULES: usize = 2;
/// How long the schedules go on after the faults end.
pub(crate) const SCHEDULES_GO_ON: Ms = 9000;
/// How long after the faults end every task must have ended.
const DRAIN: Ms = 180_000;
/// How long after the faults a due task may wait beside idle consumers.
const NEGLECT: Ms = 10_000;

#[derive(Clone, Copy)]
enum Action {
    Enqueue,
    Replace,
    Poison,
    Cancel,
    LetLinesGo,
    Edit,
    RunNow,
    Backfill,
    Workflows,
    PausePartition,
    DeleteSchedules,
    SeeIfDone,
}

pub(crate) struct Operator {
    world: Arc<World>,
    /// The planned actions, with the next one last.
    actions: Vec<(Ms, Action)>,
    enqueued: Vec<TaskId>,
    /// The task that is due beside idle consumers, and since when.
    neglected: Option<(TaskId, Ms)>,
}

#[track_caller]
pub(crate) fn at_once<T>(call: impl Future<Output = Result<T, Error>>) -> T {
    call.now_or_never()
        .expect("the memory store never waits")
        .unwrap()
}

impl Operator {
    pub(crate) fn new(world: &Arc<World>) -> Self {
        at_once(world.store.set_failure_hook(PLAIN, HOOK));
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
        partitions::set_limits(world);
        let (faults_end, blackout) = {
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
            (history.faults_end, history.blackout.clone())
        };
        let moment = || match fastrand::u64(..FAULT_PERIOD) {
            _ if fastrand::u8(..10) == 0 => fastrand::u64(..faults_end),
            at if at < blackout.start => at,
            at => at + (blackout.end - blackout.start),
        };
        let counts = [
            (Action::Enqueue, 11),
            (Action::PausePartition, fastrand::usize(..5)),
            (Action::Replace, 8),
            (Action::Poison, usize::from(fastrand::u8(..12) == 0)),
            (Action::Cancel, 2),
            (Action::LetLinesGo, 2),
            (Action::Edit, fastrand::usize(..8)),
            (Action::RunNow, 1),
            (Action::Backfill, fastrand::usize(..3)),
            (Action::Workflows, 14),
        ];
        let actions = counts
            .into_iter()
            .flat_map(|(action, count)| repeat_n(action, count));
        let mut actions = Vec::from_iter(actions.map(|action| (moment(), action)));
        actions.push((faults_end + SCHEDULES_GO_ON, Action::DeleteSchedules));
        actions.push((faults_end + SCHEDULES_GO_ON + 1, Action::SeeIfDone));
        actions.sort_by_key(|&(at, _)| Reverse(at));
        let operator = Self {
            world: Arc::clone(world),
            actions,
            enqueued: Vec::new(),
            neglected: None,
        };
        (0..SCHEDULES).for_each(|number| operator.save(number, Some(any_period())));
        for schedule in check_calendars::schedules() {
            at_once(world.store.save(schedule));
        }
        at_once(world.store.save(workflows::any_schedule()));
        operator
    }

    pub(crate) fn next_action(&self) -> Option<Ms> {
        self.actions.last().map(|&(at, _)| at)
    }

    pub(crate) fn act(&mut self) {
        let (store, (now, action)) = (&self.world.store.clone(), self.actions.pop().unwrap());
        let number = fastrand::usize(..SCHEDULES);
        match action {
            Action::Enqueue => {
                self.import_history();
                let tasks = (0..fastrand::usize(1..8)).map(|_| in_any(any_task()));
                self.enqueued
                    .extend(at_once(store.enqueue_all(tasks)).iter().map(Enqueued::id));
            }
            Action::Replace => {
                let answer = at_once(store.enqueue(in_any(any_replacement())));
                let replacements = &mut self.world.history.lock().replacements;
                replacements.extend((!answer.is_duplicate()).then_some((now, answer.id())));
            }
            Action::Poison => drop(at_once(store.enqueue(NewTask::new(POISON, 0)))),
            Action::Cancel => {
                let id = self.enqueued.iter().rev().nth(fastrand::usize(..5));
                if let Some(&id) =
                    id.filter(|&&id| !at_once(store.find_task(id)).status.is_finished())
                {
                    at_once(store.cancel_task(id));
                    self.world.history.lock().cancels.push(id);
                }
            }
            Action::LetLinesGo => self.cancel_failed_heads(),
            Action::Edit => match fastrand::u8(..4) {
                0 => self.delete(number),
                1 => self.save(number, None),
                _ => self.save(number, Some(any_period())),
            },
            Action::RunNow => drop(at_once(store.fire_now(&self.schedule(number, None)))),
            Action::Backfill => {
                let (schedule, end) = (self.schedule(number, None), time_at(0));
                at_once(store.backfill(&schedule, end - Duration::from_secs(3)..end));
            }
            Action::Workflows => workflows::operate(&self.world),
            Action::PausePartition => partitions::pause_or_resume(&self.world),
            Action::DeleteSchedules => {
                for name in [partitions::LARGE, partitions::USUAL] {
                    partitions::resume(&self.world, name);
                }
                at_once(store.delete_schedule(workflows::FLOW));
                (0..SCHEDULES).for_each(|number| self.delete(number));
                for schedule in check_calendars::schedules() {
                    at_once(store.delete_schedule(schedule.name()));
                }
            }
            Action::SeeIfDone => {
                self.cancel_failed_heads();
                workflows::signal_all(&self.world);
                self.look_for_neglect(now);
                let unfinished = TaskFilter::new()
                    .status(Status::Pending)
                    .status(Status::Processing);
                let left = at_once(store.list_tasks(&ListRequest::new(unfinished).limit(1)));
                if !left.items.is_empty() && now < self.world.history.lock().faults_end + DRAIN {
                    self.actions.push((now + 500, Action::SeeIfDone));
                }
            }
        }
    }

    /// A full partition is looked at each minute anyway, so a lost wake-up shows only as a delay.
    fn look_for_neglect(&mut self, now: Ms) {
        self.neglected = match (partitions::neglected(&self.world), self.neglected) {
            (Some(id), Some((earlier, since))) if id == earlier => Some((id, since)),
            (id, _) => id.map(|id| (id, now)),
        };
        if let Some((id, _)) = self.neglected.filter(|&(_, since)| now > since + NEGLECT) {
            self.world
                .complain(format!("task {id} is stranded in its partition at {now}"));
        }
    }

    /// Only the first import adds anything, and the keys of its tasks must stay taken.
    fn import_history(&self) {
        let (store, old) = (&self.world.store, |key| NewTask::new(PLAIN, 0).key(key));
        let history = [
            old("paid").already_succeeded(DateTime::UNIX_EPOCH),
            old("refused").already_failed(DateTime::UNIX_EPOCH, "no"),
        ];
        at_once(store.import(history).into_future());
        for answer in at_once(store.enqueue_all([old("paid"), old("refused")])) {
            assert!(answer.is_duplicate(), "{answer:?}");
        }
    }

    fn cancel_failed_heads(&self) {
        let store = &self.world.store;
        for line in at_once(store.held_lines(&TaskFilter::new(), usize::MAX)) {
            at_once(store.cancel_task(line.task));
            self.world.history.lock().cancels.push(line.task);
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

/// Draws from so few periods that an edit often keeps the terms, or goes back to earlier ones.
fn any_period() -> Ms {
    fastrand::u64(2..=4) * 1000
}

fn any_replacement() -> NewTask {
    let (task, pause) = (NewTask::new(PLAIN, 0), Duration::from_millis(700));
    match fastrand::u8(..6) {
        0 => task.unique("key"),
        1 => task.debounce("key", pause, pause * 2),
        2 => task.throttle("key", pause),
        _ => task.replace("key"),
    }
}

fn any_task() -> NewTask {
    let kind = fastrand::choice([
        PLAIN, PLAIN, LIMITED, LIMITED, PACED, NARROW, TENANTS, TENANTS, TENANTS,
    ])
    .unwrap();
    let task = NewTask::new(kind, 0).priority(fastrand::i16(0..2));
    match fastrand::u8(..8) {
        0 => task.delay(Duration::from_millis(fastrand::u64(..3000))),
        1 => task
            .serial_key(format!("line-{}", fastrand::u8(..3)))
            .continue_on_failure(),
        2..4 => task.serial_key(format!("line-{}", fastrand::u8(..3))),
        4 => {
            let life = fastrand::u64(..3000);
            task.expires_in(Duration::from_millis(life))
                .metadata("life", life.to_string())
        }
        _ => task,
    }
}
