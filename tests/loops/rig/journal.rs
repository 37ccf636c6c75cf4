//! Handlers that keep a record of their runs.

use std::{future::pending, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::Value;
use taskwheel::{HandlerFn, prelude::*};
use tokio::time::{Instant, sleep};

/// Its times count from the start of the test.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(crate) id: TaskId,
    pub(crate) kind: String,
    pub(crate) attempt: u32,
    pub(crate) started: Duration,
    /// When its future was dropped, finished or not.
    pub(crate) ended: Option<Duration>,
    pub(crate) cancel_reason: Option<CancelReason>,
}

#[derive(Clone)]
pub(crate) struct Journal {
    origin: Instant,
    runs: Arc<Mutex<Vec<Run>>>,
}

struct Entry {
    journal: Journal,
    index: usize,
    task: TaskContext,
}

impl Drop for Entry {
    fn drop(&mut self) {
        let run = &mut self.journal.runs.lock()[self.index];
        run.ended = Some(self.journal.origin.elapsed());
        run.cancel_reason = self.task.cancel_reason();
    }
}

impl Journal {
    pub(crate) fn new() -> Self {
        Self {
            origin: Instant::now(),
            runs: Arc::default(),
        }
    }

    pub(crate) fn handler<R>(
        &self,
        kind: &str,
        handle: impl Fn(Task<Value>) -> R + Send + Sync + 'static,
    ) -> HandlerFn
    where
        R: Future<Output = Result<(), TaskError>> + Send + 'static,
    {
        let journal = self.clone();
        handler_fn(kind, move |task: Task<Value>| {
            let (entry, running) = (journal.begin(&task), handle(task));
            async move {
                let _entry = entry;
                running.await
            }
        })
    }

    pub(crate) fn quick(&self, kind: &str) -> HandlerFn {
        self.handler(kind, |_| async { Ok(()) })
    }

    /// Succeeds after `duration`, and ignores requests to stop.
    pub(crate) fn slow(&self, kind: &str, duration: Duration) -> HandlerFn {
        self.handler(kind, move |_| async move {
            sleep(duration).await;
            Ok(())
        })
    }

    pub(crate) fn stuck(&self, kind: &str) -> HandlerFn {
        self.handler(kind, |_| pending())
    }

    pub(crate) fn failing(&self, kind: &str) -> HandlerFn {
        self.handler(kind, |_| async { Err("no luck".into()) })
    }

    /// Runs until it is asked to stop.
    pub(crate) fn until_cancelled(&self, kind: &str) -> HandlerFn {
        self.handler(kind, |task| async move {
            task.cancelled().await;
            Err(TaskError::interrupted())
        })
    }

    pub(crate) fn runs(&self) -> Vec<Run> {
        self.runs.lock().clone()
    }

    pub(crate) fn each<T>(&self, of: impl Fn(&Run) -> T) -> Vec<T> {
        self.runs.lock().iter().map(of).collect()
    }

    pub(crate) fn starts(&self) -> Vec<Duration> {
        self.each(|run| run.started)
    }

    pub(crate) fn ids(&self) -> Vec<TaskId> {
        self.each(|run| run.id)
    }

    pub(crate) fn runs_of(&self, kind: &str) -> Vec<Run> {
        let runs = self.runs().into_iter();
        runs.filter(|run| run.kind == kind).collect()
    }

    /// The most runs of `kind` that were under way together.
    pub(crate) fn peak(&self, kind: &str) -> usize {
        let runs = self.runs_of(kind);
        let under_way = |at| {
            let covers = |run: &&Run| run.started <= at && run.ended.is_none_or(|end| at < end);
            runs.iter().filter(covers).count()
        };
        let counts = runs.iter().map(|run| under_way(run.started));
        counts.max().unwrap_or(0)
    }

    fn begin(&self, task: &TaskContext) -> Entry {
        let mut runs = self.runs.lock();
        runs.push(Run {
            id: task.id(),
            kind: task.kind().to_owned(),
            attempt: task.attempt(),
            started: self.origin.elapsed(),
            ended: None,
            cancel_reason: None,
        });
        Entry {
            journal: self.clone(),
            index: runs.len() - 1,
            task: task.clone(),
        }
    }
}
