//! The jobs that use steps, waits, children and shards.

use std::{iter::repeat_n, time::Duration};

use taskwheel::prelude::*;
use tokio::time::sleep;

use super::{Jobs, entry, instruction_for, stall};
use crate::rig::{AFTER_SHARDS, ENTRIES_PER_ORDER, Ending, Job, shard_entry};

impl Jobs {
    pub(super) async fn order(&self, task: &Task<Job>, number: i64) -> Result<(), TaskError> {
        let (first, last) = (
            number * ENTRIES_PER_ORDER,
            (number + 1) * ENTRIES_PER_ORDER - 1,
        );
        self.write_step(task, "first", first).await?;
        let children = (first + 3..last).map(|entry| Job::Ledger(entry).task());
        let joined = task.spawn_all("pack", children).await?.join().await?;
        self.write_step(task, "second", first + 1).await?;
        task.sleep("nap", Duration::from_millis(200)).await?;
        self.write_step(task, "third", first + 2).await?;
        // The courier starts as this task parks, so its signal races with the wait.
        task.spawn_all("courier", [Job::Deliver(task.id()).task()])
            .await?;
        let signal = task.signal("delivered", Duration::from_secs(3600)).await?;
        if (joined.succeeded(), signal) != (20, Some(task.id())) {
            return Err(TaskError::permanent(format!("{joined:?} and {signal:?}")));
        }
        self.write(task, last, drop).await
    }

    pub(super) async fn parent(&self, task: &Task<Job>, count: usize) -> Result<(), TaskError> {
        let children = repeat_n(Job::Nothing.task(), count);
        let joined = task.spawn_all("all", children).await?.join().await?;
        self.write(task, joined.succeeded() as i64, drop).await
    }

    pub(super) async fn held_step(&self, task: &Task<Job>) -> Result<(), TaskError> {
        self.write_step(task, "first", 0).await?;
        let work = || async {
            let ending = instruction_for(task.id()).await;
            with_driver!(self.store, |store| {
                let mut tx = store.begin().await?;
                entry(1).execute(&mut *tx).await?;
                store.step_in(&mut tx, task, "held", ()).await?;
                if matches!(ending, Ending::StallBeforeCommit) {
                    stall(task.id());
                }
                Ok(tx.commit().await?)
            })
        };
        task.step("held", work).await
    }

    pub(super) async fn shard(&self, task: &Task<Job>) -> Result<(), TaskError> {
        let index = task.shard().index.into();
        sleep(Duration::from_millis(100)).await;
        match task.payload() {
            Job::Shard { fails: true, .. } if index == 3 => Err(TaskError::permanent("it broke")),
            _ => self.write(task, entry_of(task, index), drop).await,
        }
    }

    pub(super) async fn sum_up(&self, task: &Task<Job>) -> Result<(), TaskError> {
        self.write_step(task, "sum", entry_of(task, AFTER_SHARDS))
            .await
    }

    async fn write_step(&self, task: &Task<Job>, name: &str, number: i64) -> Result<(), TaskError> {
        with_driver!(self.store, |store| {
            task.transactional_step(&store, name, async |tx| {
                entry(number).execute(tx).await?;
                Ok(())
            })
            .await
        })
    }
}

fn entry_of(task: &Task<Job>, shard: i64) -> i64 {
    let &Job::Shard { schedule, .. } = task.payload() else {
        panic!("{task:?} has no shards");
    };
    shard_entry(schedule, task.scheduled_for().unwrap(), shard)
}
