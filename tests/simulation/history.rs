//! What happened in one simulation.

use std::{collections::BTreeMap, fmt, ops::Range};

use chrono::{DateTime, TimeDelta, Utc};
use taskwheel::{TaskRecord, prelude::*};

use crate::workflows::{Event, is_in_workflow};

/// Milliseconds from the start.
pub(crate) type Ms = u64;

/// 2030-01-01, a multiple of every period that a schedule is given.
const START: DateTime<Utc> = DateTime::from_timestamp(1_893_456_000, 0).unwrap();

pub(crate) fn time_at(ms: Ms) -> DateTime<Utc> {
    START + TimeDelta::milliseconds(ms as i64)
}

pub(crate) fn ms_at(time: DateTime<Utc>) -> Ms {
    (time - START).num_milliseconds().max(0) as Ms
}

#[derive(Clone, Default)]
pub(crate) struct History {
    /// When the faults end.
    pub(crate) faults_end: Ms,
    /// When every process is frozen, which is how instants come to be misfires.
    pub(crate) blackout: Range<Ms>,
    pub(crate) concurrency: usize,
    pub(crate) calls: usize,
    pub(crate) faults: Vec<(Ms, usize, Fault)>,
    pub(crate) claims: Vec<(Ms, TaskId)>,
    /// The runs, in the order of their starts.
    pub(crate) runs: Vec<Run>,
    pub(crate) cancels: Vec<TaskId>,
    /// When which partition was paused.
    pub(crate) pauses: Vec<(&'static str, Range<Ms>)>,
    /// When each enqueue with a key policy added or replaced which task.
    pub(crate) replacements: Vec<(Ms, TaskId)>,
    /// What the tasks of workflows did and saw, and what was done to them.
    pub(crate) events: Vec<(Ms, TaskId, Event)>,
    pub(crate) schedules: Vec<ScheduleHistory>,
    /// The tasks as the store has them at the end, by id.
    pub(crate) tasks: Vec<TaskRecord>,
    /// What went wrong that only shows while it runs.
    pub(crate) complaints: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Crash,
    Freeze,
    Stop,
    Outage,
    FailedCall,
    SlowCall,
    HungCall,
    LostReply,
    LateCommit,
}

#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(crate) task: TaskId,
    pub(crate) node: usize,
    pub(crate) attempt: u32,
    pub(crate) started: Ms,
    /// The last moment at which it could have had an effect.
    pub(crate) until: Ms,
    pub(crate) end: End,
    pub(crate) cancel_reason: Option<CancelReason>,
    /// Whether its end was that of a whole batch of several tasks.
    pub(crate) is_shared: bool,
    /// Of the tasks of a batch, only the first takes a slot.
    pub(crate) takes_slot: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Succeeded,
    Erred,
    Panicked,
    GaveUp,
    Snoozed,
    Interrupted,
    Dropped,
}

#[derive(Clone, Debug)]
pub(crate) struct ScheduleHistory {
    pub(crate) name: String,
    pub(crate) overlap: Overlap,
    pub(crate) misfire: Misfire,
    pub(crate) versions: Vec<Version>,
    pub(crate) moves: Vec<Move>,
}

/// A schedule from one edit to the next. Its number is the payload of its tasks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Version {
    pub(crate) from: Ms,
    /// `None` while it is paused or deleted.
    pub(crate) period: Option<Ms>,
}

/// A committed change of a schedule's cursor.
#[derive(Clone, Debug)]
pub(crate) struct Move {
    pub(crate) at: Ms,
    pub(crate) terms: String,
    pub(crate) since: Ms,
    pub(crate) through: Ms,
    pub(crate) answer: Fired,
    /// The version whose task came with it.
    pub(crate) version: Option<usize>,
}

impl History {
    pub(crate) fn task(&self, id: TaskId) -> &TaskRecord {
        &self.tasks[id.get() as usize - 1]
    }

    /// The edited schedule whose overlap policy applies to the task.
    pub(crate) fn schedule_of(&self, task: &TaskRecord) -> Option<&ScheduleHistory> {
        let name = &task
            .origin
            .as_ref()
            .filter(|_| !task.is_backfill())?
            .schedule;
        self.schedules
            .iter()
            .find(|schedule| schedule.name == *name)
    }

    pub(crate) fn runs_where(&self, of: impl Fn(&TaskRecord) -> bool) -> Vec<&Run> {
        let runs = self.runs.iter();
        runs.filter(|run| of(self.task(run.task))).collect()
    }

    /// How often each thing happened that the simulation is meant to bring about.
    pub(crate) fn tally(&self) -> BTreeMap<&'static str, usize> {
        let faults = |fault| self.faults.iter().filter(|(.., it)| *it == fault).count();
        let dropped = |reason| {
            let runs = self.runs.iter().filter(|run| run.end == End::Dropped);
            runs.filter(|run| run.cancel_reason == Some(reason)).count()
        };
        let tasks = |of: fn(&TaskRecord) -> bool| self.tasks.iter().filter(|task| of(task)).count();
        let moves = self.schedules.iter().flat_map(|schedule| &schedule.moves);
        let moves = |of: fn(&&Move) -> bool| moves.clone().filter(of).count();
        let events = |of: fn(&Event) -> bool| self.events.iter().filter(|(.., it)| of(it)).count();
        BTreeMap::from([
            ("calls", self.calls),
            ("calls failed", faults(Fault::FailedCall)),
            ("calls hung", faults(Fault::HungCall)),
            ("calls slowed", faults(Fault::SlowCall)),
            ("calls whose reply was lost", faults(Fault::LostReply)),
            ("calls that committed late", faults(Fault::LateCommit)),
            (
                "fires",
                moves(|step| matches!(step.answer, Fired::Enqueued(_))),
            ),
            ("fires skipped", moves(|step| step.answer == Fired::Skipped)),
            (
                "fires over a minute late",
                moves(|step| step.version.is_some() && step.at > step.through + 60_000),
            ),
            ("partitions paused", self.pauses.len()),
            ("processes crashed", faults(Fault::Crash)),
            ("processes cut off", faults(Fault::Outage)),
            ("processes frozen", faults(Fault::Freeze)),
            ("processes stopped", faults(Fault::Stop)),
            ("runs", self.runs.len()),
            ("runs dropped at a stop", dropped(CancelReason::Shutdown)),
            (
                "runs dropped with their lease",
                dropped(CancelReason::LeaseLost),
            ),
            ("runs timed out", dropped(CancelReason::TimedOut)),
            ("tasks", self.tasks.len()),
            ("tasks backfilled", tasks(TaskRecord::is_backfill)),
            (
                "tasks cancelled",
                tasks(|task| task.status == Status::Cancelled),
            ),
            ("tasks failed", tasks(|task| task.status == Status::Failed)),
            (
                "tasks in partitions",
                tasks(|task| task.partition.is_some()),
            ),
            ("tasks out of recoveries", tasks(|task| task.recoveries > 5)),
            ("tasks recovered", tasks(|task| task.recoveries > 0)),
            (
                "workflows' dependents cancelled",
                tasks(|task| {
                    task.workflow().dependencies.is_some() && task.status == Status::Cancelled
                }),
            ),
            (
                "workflows' dependents succeeded",
                tasks(|task| {
                    task.workflow().dependencies.is_some() && task.status == Status::Succeeded
                }),
            ),
            (
                "workflows' parents cancelled",
                tasks(|task| task.workflow().has_children && task.status == Status::Cancelled),
            ),
            (
                "workflows' parents of shards failed",
                tasks(|task| task.workflow().shards.is_some() && task.status == Status::Failed),
            ),
            (
                "workflows' signals received",
                events(|it| matches!(it, Event::Saw("signal", Some(_)))),
            ),
            (
                "workflows' signals timed out",
                events(|it| matches!(it, Event::Saw("signal", None))),
            ),
            (
                "workflows' tasks retried",
                events(|it| *it == Event::Retried),
            ),
            (
                "workflows' tasks succeeded",
                tasks(|task| is_in_workflow(task) && task.status == Status::Succeeded),
            ),
        ])
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn lines(f: &mut fmt::Formatter<'_>, items: &[impl fmt::Debug]) -> fmt::Result {
            items.iter().try_for_each(|item| writeln!(f, "{item:?}"))
        }
        let Self {
            faults_end,
            blackout,
            calls,
            ..
        } = self;
        writeln!(
            f,
            "faults end at {faults_end}, blackout {blackout:?}, {calls} calls"
        )?;
        lines(f, &self.faults)?;
        lines(f, &self.pauses)?;
        lines(f, &self.claims)?;
        lines(f, &self.runs)?;
        lines(f, &self.events)?;
        for schedule in &self.schedules {
            writeln!(
                f,
                "{}: {} and {}",
                schedule.name, schedule.overlap, schedule.misfire
            )?;
            lines(f, &schedule.versions)?;
            lines(f, &schedule.moves)?;
        }
        lines(f, &self.tasks)
    }
}
