//! Workflows, dependents and shards, and what the operator does to them.

use std::{sync::Arc, time::Duration};

use taskwheel::{Joined, TaskRecord, prelude::*};

use crate::{
    connection::{Connection, wait},
    history::Ms,
    operator::at_once,
    partitions::in_any,
    world::World,
};

/// Their kind, the name of their schedule, and an entry in their metadata.
pub(crate) const FLOW: &str = "flow";
/// The children of a parent, and the shards of a sharded task.
pub(crate) const CHILDREN: u32 = 3;
pub(crate) const NAP: Ms = 400;
const UNFINISHED: &[Status] = &[Status::Pending, Status::Processing];
const RETRIABLE: &[Status] = &[Status::Failed, Status::Cancelled];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    /// The closure of a step was called.
    Worked(&'static str),
    /// A step, a sleep or a signal gave the handler this value.
    Saw(&'static str, Option<u32>),
    Joined {
        succeeded: usize,
    },
    /// The store took a signal with this value.
    Signalled(u32),
    Cancelled,
    /// It had ended when the operator retried it, or an ancestor whose retry reached it.
    Retried,
    /// Its parent was being cancelled when it was retried.
    ParentWasEnding,
}

pub(crate) fn is_in_workflow(task: &TaskRecord) -> bool {
    task.workflow.is_some() || task.metadata.contains_key(FLOW)
}

/// Its payload is how many generations it has below it.
pub(crate) struct Flow(pub(crate) Arc<Connection>);

#[async_trait]
impl TaskHandler for Flow {
    const KIND: &'static str = FLOW;
    type Payload = u8;

    fn settings(&self) -> HandlerSettings {
        let retry = RetryPolicy::fixed(Duration::from_millis(200));
        HandlerSettings::new()
            .timeout(Duration::from_secs(4))
            .max_attempts(5)
            .retry(retry)
    }

    async fn handle(&self, task: Task<u8>) -> Result<(), TaskError> {
        self.step(&task, "first").await?;
        let Some(depth) = task.payload().checked_sub(1) else {
            return Ok(());
        };
        let children = (0..CHILDREN).map(|at| Self::task(if at == 0 { depth } else { 0 }));
        let spawned = task.spawn_all("children", children).await?;
        let join = async { self.joined(&task, &spawned.join().await?) };
        let nap = async {
            task.sleep("nap", Duration::from_millis(NAP)).await?;
            self.note(&task, Event::Saw("nap", None));
            self.step(&task, "second").await
        };
        // A lost wake-up would be hidden by a timeout, so half of them outlast the simulation.
        let timeout = Duration::from_secs([1, 86_400][task.id().get() as usize % 2]);
        let signal = async {
            self.note(
                &task,
                Event::Saw("signal", task.signal("signal", timeout).await?),
            );
            Ok(())
        };
        futures::try_join!(join, nap, signal).map(drop)
    }

    async fn after_shards(&self, task: Task<u8>, shards: Joined) -> Result<(), TaskError> {
        self.joined(&task, &shards)
    }
}

impl Flow {
    fn note(&self, task: &TaskContext, event: Event) {
        let events = &mut self.0.world.history.lock().events;
        events.push((self.0.now(), task.id(), event));
    }

    async fn step(&self, task: &TaskContext, name: &'static str) -> Result<(), TaskError> {
        let work = || async {
            self.note(task, Event::Worked(name));
            wait(fastrand::u64(..300)).await;
            match fastrand::u8(..20) {
                0 => Err(TaskError::permanent("no use")),
                1..4 => Err("no luck".into()),
                _ => Ok(fastrand::u32(..)),
            }
        };
        self.note(task, Event::Saw(name, Some(task.step(name, work).await?)));
        Ok(())
    }

    /// Leaves it to the built-in workflow to fail a parent of shards.
    fn joined(&self, task: &Task<u8>, joined: &Joined) -> Result<(), TaskError> {
        let succeeded = joined.succeeded();
        self.note(task, Event::Joined { succeeded });
        match succeeded < joined.total() && *task.payload() > 0 {
            true => Err(TaskError::permanent("a child did not succeed")),
            false => Ok(()),
        }
    }
}

pub(crate) fn any_schedule() -> Schedule {
    let overlap = *fastrand::choice(Overlap::ALL).unwrap();
    Schedule::new(FLOW, "@every 5s")
        .payload(0)
        .shards(CHILDREN)
        .overlap(overlap)
}

/// The tasks of workflows that match `filter` and have one of these statuses.
fn ids(world: &World, filter: TaskFilter, statuses: &[Status]) -> Vec<TaskId> {
    let filter = (statuses.iter().copied()).fold(filter.kind(FLOW), TaskFilter::status);
    let request = ListRequest::new(filter).limit(1000);
    let page = at_once(world.store.list_tasks(&request));
    page.items.iter().map(|task| task.id).collect()
}

fn note(world: &World, task: TaskId, event: Event) {
    world.history.lock().events.push((world.now(), task, event));
}

/// Enqueues, signals, cancels or retries one task.
pub(crate) fn operate(world: &World) {
    let (store, any) = (&world.store, |statuses: &[_]| {
        fastrand::choice(ids(world, TaskFilter::new(), statuses))
    });
    let enqueue = |task: NewTask| _ = at_once(store.enqueue(in_any(task).metadata(FLOW, "")));
    let unfinished = any(UNFINISHED);
    match (fastrand::u8(..14), unfinished) {
        (0, _) => enqueue(Flow::task(0).shards(CHILDREN)),
        (1..3, Some(id)) => enqueue(Flow::task(0).after([id]).after(any(&[]))),
        (3, Some(id)) => enqueue(Flow::task(1).after_finished([id])),
        (4..7, Some(id)) => signal(world, id),
        (7..9, Some(id)) => {
            at_once(store.cancel_task(id));
            note(world, id, Event::Cancelled);
        }
        (9..11, _) => {
            if let Some(id) = any(RETRIABLE) {
                retry(world, &at_once(store.find_task(id)));
            }
        }
        _ => enqueue(Flow::task(fastrand::u8(1..3))),
    }
}

fn retry(world: &World, task: &TaskRecord) {
    // A retried dependent would wait for a target that nobody retries.
    if task.workflow().dependencies.is_some() {
        return;
    }
    note_retry(world, task.id);
    at_once(world.store.retry_task(task.id));
    if (task.parent).is_some_and(|id| at_once(world.store.find_task(id)).cancel_requested) {
        note(world, task.id, Event::ParentWasEnding);
    }
}

fn note_retry(world: &World, task: TaskId) {
    note(world, task, Event::Retried);
    for child in ids(world, TaskFilter::new().parent(task), RETRIABLE) {
        note_retry(world, child);
    }
}

fn signal(world: &World, task: TaskId) {
    let value = fastrand::u32(..);
    if at_once(world.store.signal(task, "signal", value)) {
        note(world, task, Event::Signalled(value));
    }
}

/// Only the first signal of a task changes anything, so a second cannot make up for a lost wake-up.
pub(crate) fn signal_all(world: &World) {
    for task in ids(world, TaskFilter::new(), UNFINISHED) {
        signal(world, task);
    }
}
