//! Handlers that do something else at each run, and write down what.

use std::{future::pending, panic::resume_unwind, sync::Arc, time::Duration};

use taskwheel::{HandlerFn, prelude::*};

use crate::{
    connection::{Connection, wait},
    history::{End, Fault, Run},
};

pub(crate) const PLAIN: &str = "plain";
/// Runs [`CLUSTER_LIMIT`] at once in the cluster.
pub(crate) const LIMITED: &str = "limited";
/// Starts [`PER_SECOND`] times a second in the cluster.
pub(crate) const PACED: &str = "paced";
/// Runs one at a time in each consumer.
pub(crate) const NARROW: &str = "narrow";
/// Kills its process.
pub(crate) const POISON: &str = "poison";

pub(crate) const CLUSTER_LIMIT: usize = 2;
pub(crate) const PER_SECOND: u32 = 4;
pub(crate) const MAX_ATTEMPTS: u32 = 3;

pub(crate) fn handlers(connection: &Arc<Connection>) -> impl Iterator<Item = HandlerFn> {
    let retry = RetryPolicy::exponential(Duration::from_millis(100), Duration::from_secs(2));
    let settings = HandlerSettings::new().timeout(Duration::from_secs(4));
    let settings = settings.max_attempts(MAX_ATTEMPTS).retry(retry);
    [PLAIN, LIMITED, PACED, NARROW, POISON]
        .into_iter()
        .map(move |kind| {
            let connection = Arc::clone(connection);
            let concurrency = if kind == NARROW { 1 } else { usize::MAX };
            let handle = move |task: Task<usize>| RunRecorder::new(&connection, &task).work();
            handler_fn(kind, handle).settings(settings.clone().concurrency(concurrency))
        })
}

/// Records its run when it is dropped.
struct RunRecorder {
    connection: Arc<Connection>,
    task: TaskContext,
    run: Run,
}

impl RunRecorder {
    fn new(connection: &Arc<Connection>, task: &TaskContext) -> Self {
        let run = Run {
            task: task.id(),
            node: connection.node,
            attempt: task.attempt(),
            started: connection.now(),
            until: connection.now(),
            end: End::Dropped,
            cancel_reason: None,
        };
        Self {
            connection: Arc::clone(connection),
            task: task.clone(),
            run,
        }
    }

    async fn work(mut self) -> Result<(), TaskError> {
        if self.task.kind() == POISON {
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
            self.run.until = self.connection.now();
            if is_obedient && self.task.is_cancelled() {
                self.run.end = End::Interrupted;
                return Err(TaskError::interrupted());
            }
        }
        let (end, error) = match fastrand::u8(..20) {
            0..4 => (End::Erred, Some("no luck".into())),
            4 => (End::GaveUp, Some(TaskError::permanent("no use"))),
            5 => (
                End::Snoozed,
                Some(TaskError::snooze(Duration::from_millis(300))),
            ),
            6 => {
                self.run.end = End::Panicked;
                // Unlike `panic!`, this prints nothing.
                resume_unwind(Box::new("a bug"))
            }
            _ => (End::Succeeded, None),
        };
        self.run.end = end;
        error.map_or(Ok(()), Err)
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
        self.connection.world.history.lock().runs.push(Run {
            until: self.run.until.max(awake_until),
            cancel_reason: self.task.cancel_reason().filter(|_| !has_crashed),
            ..self.run
        });
    }
}
