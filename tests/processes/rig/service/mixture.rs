//! The job that uses key policies, dependencies, shards, expiry, hooks and batches.

use std::time::Duration;

use chrono::DateTime;
use taskwheel::{Batched, FailedTask, HandlerFn, prelude::*};

use super::{Batches, Jobs};
use crate::rig::{ALERT, BULK, ENTRIES_PER_ORDER, Job};

const MOMENT: Duration = Duration::from_millis(100);

impl Jobs {
    /// A policy would let a repeated enqueue run again, so the tasks are enqueued in a step.
    pub(super) async fn mixture(&self, task: &Task<Job>, number: i64) -> Result<(), TaskError> {
        let first = number * ENTRIES_PER_ORDER;
        let entry = |at: i64| Job::Ledger(first + at).task();
        let key = |at: i64| (first + at).to_string();
        let mut tasks = vec![
            Job::Abort.task().replace(key(0)),
            entry(0).replace(key(0)).partition("tenant-0"),
            entry(1).debounce(key(1), MOMENT, MOMENT * 2),
            entry(2).throttle(key(2), MOMENT),
            entry(3).unique(key(3)),
            entry(3).unique(key(3)),
            entry(4).after([task.id()]),
            entry(5).expires_in(Duration::from_secs(3600)),
            // Its hook writes its entry.
            entry(6)
                .expires_at(DateTime::UNIX_EPOCH)
                .metadata("entry", key(6)),
            Job::Spread(first + 7)
                .task()
                .shards(4)
                .partition("tenant-1"),
            Job::Nothing.task().throttle("shared", MOMENT * 5),
        ];
        let in_bulk = |at| NewTask::new(BULK, Job::Ledger(first + at));
        tasks.extend((11..ENTRIES_PER_ORDER).map(in_bulk));
        with_driver!(self.store, |store| {
            let enqueuer = store.clone();
            task.transactional_step(&store, "enqueue", async move |tx| {
                Ok(enqueuer.enqueue_all_in(tx, tasks).await.map(drop)?)
            })
            .await
        })
    }

    pub(super) fn bulk(&self) -> Batched {
        let jobs = self.clone();
        let handle = move |batch| {
            let batches = Batches(jobs.clone());
            async move { batches.handle_batch(batch).await }
        };
        batch_fn(BULK, handle).settings(self.settings())
    }

    pub(super) fn alert(&self) -> HandlerFn {
        let jobs = self.clone();
        let handle = move |hook: Task<FailedTask>| {
            let jobs = jobs.clone();
            async move {
                let entry = hook.metadata().get("entry");
                let entry =
                    entry.ok_or_else(|| TaskError::permanent("it was not meant to fail"))?;
                jobs.write(&hook, entry.parse()?, drop).await
            }
        };
        handler_fn(ALERT, handle).settings(self.settings())
    }
}
