//! Handlers that do something else at each run, and write down what.

use std::{future::pending, panic::resume_unwind, sync::Arc, time::Duration};

use serde::de::IgnoredAny;
use taskwheel::prelude::*;

use crate::{
    connection::{Connection, wait},
    history::{End, Fault, Ms, Run},
};

pub(crate) const PLAIN: &str = "plain";
/// Runs [`CLUSTER_LIMIT`] at once in the cluster.
pub(crate) const LIMITED: &str = "limited";
/// Starts [`PER_SECOND`] times a second in the cluster.
pub(crate) const PACED: &str = "paced";
/// Runs one at a time in each consumer.
pub(crate) const NARROW: &str = "narrow";
/// Has limits for each partition, and its partitions are paused.
pub(crate) const TENANTS: &str = "tenants";
/// The failure hook of [`PLAIN`].
pub(crate) const HOOK: &str = "hook";
/// Kills its process.
pub(crate) const POISON: &str = "poison";

pub(crate) const CLUSTER_LIMIT: usize = 2;
pub(crate) const PER_SECOND: u32 = 4;
pub(crate) const MAX_ATTEMPTS: u32 = 3;

/// Every other node takes its tasks in batches, and some kinds wait for theirs to fill.
pub(crate) fn add_handlers<S: TaskStore>(
    consumer: Consumer<S>,
    connection: &Arc<Connection>,
) -> Consumer<S> {
    let retry = RetryPolicy::exponential(Duration::from_millis(100), Duration::from_secs(2));
    let settings = HandlerSettings::new().timeout(Duration::from_secs(4));
    let settings = settings.max_attempts(MAX_ATTEMPTS).retry(retry);
    let add = |consumer: Consumer<S>, kind| {
        let connection = Arc::clone(connection);
        let concurrency = if kind == NARROW { 1 } else { usize::MAX };
        let settings = settings.clone().concurrency(concurrency);
        if connection.node.is_multiple_of(2) {
            let handle = move |task: Task<IgnoredAny>| {
                RunRecorder::new(&connection, &[task]).work(|_, _| {})
            };
            return consumer.handler(handler_fn(kind, handle).settings(settings));
        }
        let handle = move |batch: TaskBatch<IgnoredAny>| {
            RunRecorder::new(&connection, &batch).work(move |task, error| batch.fail(task, error))
        };
        let wait = Duration::from_millis(fastrand::choice([0, 200]).unwrap());
        consumer.batch_handler(batch_fn(kind, handle).size(6).wait(wait).settings(settings))
    };
    [PLAIN, LIMITED, PACED, NARROW, TENANTS, HOOK, POISON]
        .into_iter()
        .fold(consumer, add)
}

/// Records a run of each of its tasks when it is dropped.
struct RunRecorder {
    connection: Arc<Connection>,
    tasks: Vec<TaskContext>,
    started: Ms,
    until: Ms,
    end: End,
    /// The task that was marked in its batch, and how.
    marked: Option<(TaskId, End)>,
}

impl RunRecorder {
    fn new(connection: &Arc<Connection>, tasks: &[Task<IgnoredAny>]) -> Self {
        Self {
            connection: Arc::clone(connection),
            tasks: tasks.iter().map(|task| task.context().clone()).collect(),
            started: connection.now(),
            until: connection.now(),
            end: End::Dropped,
            marked: None,
        }
    }

    async fn work(mut self, fail: impl Fn(&TaskContext, TaskError)) -> Result<(), TaskError> {
        if self.tasks[0].kind() == POISON {
            self.connection.note(Fault::Crash);
            self.connection.exit();
            return pending().await;
        }
        let (steps, longest_step) = match fastrand::u8(..20) {
            0..6 => (0, 0),
            6..13 => (1, 50),
            13..19 => (3, 600),
            _ => (10, 1000),
        };
        let is_obedient = fastrand::bool();
        for _ in 0..steps {
            wait(fastrand::u64(1..=longest_step)).await;
            self.until = self.connection.now();
            if is_obedient && self.tasks.iter().any(TaskContext::is_cancelled) {
                self.end = End::Interrupted;
                return Err(TaskError::interrupted());
            }
        }
        if self.tasks.len() > 1
            && let (end, Some(error)) = pick_end()
        {
            let task = fastrand::choice(&self.tasks).unwrap();
            self.marked = Some((task.id(), end));
            fail(task, error);
        }
        if fastrand::u8(..20) == 0 {
            self.end = End::Panicked;
            // Unlike `panic!`, this prints nothing.
            resume_unwind(Box::new("a bug"))
        }
        let error;
        (self.end, error) = pick_end();
        error.map_or(Ok(()), Err)
    }
}

fn pick_end() -> (End, Option<TaskError>) {
    match fastrand::u8(..19) {
        0..4 => (End::Erred, Some("no luck".into())),
        4 => (End::GaveUp, Some(TaskError::permanent("no use"))),
        5 => (
            End::Snoozed,
            Some(TaskError::snooze(Duration::from_millis(300))),
        ),
        _ => (End::Succeeded, None),
    }
}

impl Drop for RunRecorder {
    fn drop(&mut self) {
        let (now, freeze) = (
            self.connection.now(),
            self.connection.state.lock().last_freeze.clone(),
        );
        // One that is dropped as its process thaws could do nothing while it was frozen.
        let awake_until = if now == freeze.end { freeze.start } else { now };
        // A runtime drops its tasks in no fixed order, so what a crash tells them is left out.
        let has_crashed = self.connection.state.lock().has_exited;
        for (at, task) in self.tasks.iter().enumerate() {
            let marked = self.marked.filter(|&(id, _)| id == task.id());
            self.connection.world.history.lock().runs.push(Run {
                task: task.id(),
                node: self.connection.node,
                attempt: task.attempt(),
                started: self.started,
                until: self.until.max(awake_until),
                end: marked.map_or(self.end, |(_, end)| end),
                cancel_reason: task.cancel_reason().filter(|_| !has_crashed),
                is_shared: self.tasks.len() > 1 && marked.is_none(),
                takes_slot: at == 0,
            });
        }
    }
}
