//! The guarantees that a real consumer gives to a batch handler.

use std::{future::pending, panic::resume_unwind, time::Duration};

use super::{
    check::{Checked, holds, same, soon},
    rig::{KIND, Rig},
    running_consumer::{Log, RunningConsumer},
};
use crate::{HandlerSettings, NewTask, RetryPolicy, Status, TaskBatch, TaskError, batch_fn};

fn numbered(number: u32) -> NewTask {
    NewTask::new(KIND, number).key(number.to_string())
}

pub(super) async fn no_task_of_a_batch_fails_because_of_a_neighbour(rig: Rig) -> Checked {
    const BAD: [u32; 5] = [3, 14, 25, 36, 47];
    rig.add((0..60).map(numbered)).await?;
    rig.add([NewTask::new(KIND, "no number").key("undecodable")])
        .await?;
    let done = Log::new();
    let log = done.clone();
    let handler = batch_fn(KIND, move |batch: TaskBatch<u32>| {
        let log = log.clone();
        async move {
            for task in &batch {
                match BAD.iter().position(|bad| bad == task.payload()) {
                    Some(0) => return Err("it broke".into()),
                    Some(1) => return Err(TaskError::permanent("no")),
                    // Unlike `panic!`, this prints nothing.
                    Some(2) => resume_unwind(Box::new("a panic")),
                    Some(3) => pending().await,
                    Some(_) => batch.fail(task, TaskError::permanent("not this one")),
                    None => {}
                }
            }
            for task in batch.unmarked() {
                log.add(*task.payload());
            }
            Ok(())
        }
    });
    let settings = HandlerSettings::new()
        .max_attempts(2)
        .timeout(Duration::from_millis(50));
    let handler = handler.settings(settings.retry(RetryPolicy::fixed(Duration::from_millis(1))));
    let running = RunningConsumer::start(&rig, |consumer| consumer.batch_handler(handler.size(20)));
    let ended = || running.counts().succeeded + running.counts().failed;
    soon("every task of a batch must end", || ended() >= 61).await?;
    running.stop().await?;

    let mut done = done.read();
    done.sort_unstable();
    let good = Vec::from_iter((0..60).filter(|number| !BAD.contains(number)));
    same(done, good, "each good task of a batch must be done once")?;
    for key in BAD
        .map(|bad| bad.to_string())
        .iter()
        .map(String::as_str)
        .chain(["undecodable"])
    {
        same(
            rig.status(key).await?,
            Status::Failed,
            "a bad task of a batch must fail",
        )?;
    }
    Ok(())
}

pub(super) async fn a_batch_gathers_tasks_from_several_claims(rig: Rig) -> Checked {
    let sizes = Log::new();
    let log = sizes.clone();
    let handler = batch_fn(KIND, move |batch: TaskBatch<u32>| {
        log.add(batch.len());
        async { Ok(()) }
    });
    let handler = handler.size(3).wait(Duration::from_secs(3600));
    let running = RunningConsumer::start(&rig, |consumer| consumer.batch_handler(handler));
    for (number, queued, succeeded) in [(1, 1, 0), (2, 2, 0), (3, 0, 3), (4, 1, 3)] {
        rig.add([numbered(number)]).await?;
        let rule = "tasks of several claims must wait for their batch, and be settled together";
        soon(rule, || {
            (running.handle.queued(), running.counts().succeeded) == (queued, succeeded)
        })
        .await?;
    }
    running.stop().await?;
    let (status, sizes) = (rig.status("4").await?, sizes.read());
    let rule = "a stop must hand back a batch that waits to fill";
    holds(
        status == Status::Pending && sizes == [3],
        (status, sizes),
        rule,
    )
}
