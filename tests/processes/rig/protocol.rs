//! What a test and its worker processes tell each other, as lines of JSON.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use taskwheel::{NewTask, Schedule, TaskId};

/// The one kind that workers handle.
pub(crate) const KIND: &str = "job";

/// The kinds that workers also handle under [`Setup::has_more_kinds`]: ledger entries in batches,
/// and the failure hook.
pub(crate) const BULK: &str = "bulk";
pub(crate) const ALERT: &str = "alert";

pub(crate) const ENTRIES_PER_ORDER: i64 = 24;
pub(crate) const AFTER_SHARDS: i64 = 99;

/// What a shard of a fire of one of ten schedules writes in the ledger.
pub(crate) fn shard_entry(schedule: i64, instant: DateTime<Utc>, shard: i64) -> i64 {
    instant.timestamp() * 1000 + schedule * 100 + shard
}

/// The schedule of a [`shard_entry`].
pub(crate) fn entry_schedule(entry: i64) -> i64 {
    entry % 1000 / 100
}

/// The instant of a [`shard_entry`], as Unix time.
pub(crate) fn entry_second(entry: i64) -> i64 {
    entry / 1000
}

/// The first line of a worker's input.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) url: String,
    pub(crate) poll_only: bool,
    pub(crate) concurrency: usize,
    pub(crate) lease: Duration,
    pub(crate) grace: Duration,
    pub(crate) poll_interval: Duration,
    pub(crate) timeout: Duration,
    pub(crate) handler_timeout: Duration,
    /// With a size, it takes its tasks in batches.
    pub(crate) batch_size: Option<usize>,
    /// Whether it handles [`BULK`] and [`ALERT`] too.
    pub(crate) has_more_kinds: bool,
    pub(crate) max_recoveries: u32,
    pub(crate) retention: Option<Duration>,
    /// The cron of a schedule named `tick` in its code, in place of the store's schedules.
    pub(crate) own_cron: Option<String>,
    /// How many ledger tasks it enqueues, one by one.
    pub(crate) enqueues: i64,
}

/// A task's payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Job {
    /// Succeeds, and leaves no record.
    Nothing,
    /// Writes this number in the ledger through `complete_in`, and leaves no record.
    Ledger(i64),
    /// Writes the instant of its fire, negated, as `Ledger` does.
    Tick,
    Sleep {
        millis: u64,
    },
    /// Records which edit of a key it was given, and takes a moment.
    Edit {
        key: u32,
        edit: u64,
    },
    /// Runs until it gets an [`Instruction`].
    Held,
    /// Runs like `Held`, but blocks its thread, so the consumer cannot drop it.
    Blocking,
    /// Shows signs of life until it is dropped.
    Beating,
    /// Writes [`ENTRIES_PER_ORDER`] numbers in the ledger: by three steps, by its children, and by
    /// its own success after a sleep and a signal.
    Order(i64),
    /// Writes the same numbers as that order would, by a task for each other feature.
    Mixture(i64),
    /// Writes this number plus its shard's index.
    Spread(i64),
    /// Sends an order its signal.
    Deliver(TaskId),
    /// Spawns so many children that do nothing, and writes how many succeeded.
    Parent(usize),
    /// Follows an instruction inside a step, and writes through `step_in`.
    HeldStep,
    /// Writes its [`shard_entry`], unless it is shard 3 and `fails`. So does its parent afterwards,
    /// as shard [`AFTER_SHARDS`].
    Shard {
        schedule: i64,
        fails: bool,
    },
    Abort,
    Error,
    Panic,
}

impl Job {
    pub(crate) fn task(self) -> NewTask {
        NewTask::new(KIND, self)
    }

    /// A schedule that fires it at every instant, whether or not earlier tasks have finished.
    pub(crate) fn schedule(self, name: &str, cron: &str) -> Schedule {
        let schedule = Schedule::new(name, cron).kind(KIND).payload(self);
        schedule.overlap("allow")
    }
}

/// Every later line of a worker's input: how a held task is to end.
pub(crate) type Instruction = (TaskId, Ending);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Ending {
    Success,
    Failure,
    /// Writes the task's id in the ledger through `complete_in`.
    Ledger,
    /// Writes as `Ledger` does, but commits only once the ending is changed to `Ledger`.
    StallBeforeCommit,
}

/// A line of a worker's output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) worker: u32,
    pub(crate) at: DateTime<Utc>,
    pub(crate) event: Event,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Event {
    /// It waits for its set-up.
    Spawned,
    Started(TaskId),
    Beat(TaskId),
    Edited {
        task: TaskId,
        key: u32,
        edit: u64,
    },
    /// The handler returned or was dropped.
    Ended(TaskId),
    /// Its health changed, or is still bad a second later.
    Health {
        good: bool,
        text: String,
    },
    /// It has called `complete_in` or `step_in`, and has not committed.
    Stalled,
    /// It has heard from the store of its first success.
    FirstSuccess,
    /// The count of runs whose outcome the store refused, or that were dropped with their lease.
    Lost(u64),
    /// Its scheduler read this cron.
    Read(String),
    /// A call to the store failed in the worker's own code.
    Refused(String),
    /// A warning or an error in its log.
    Logged(String),
    /// Noted by the test, once the process is gone.
    Killed,
}
