//! Diagnosis, schedule listings, waiting and metrics: on the memory store and paused time, and in
//! `sql` on the other stores.
#![cfg(feature = "memory")]

#[cfg(all(feature = "mysql", feature = "postgres", feature = "sqlite"))]
#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod explaining;
mod failures;
mod memory;
#[cfg(all(feature = "metrics", feature = "testing"))]
mod metrics;
mod partitions;
mod schedule_troubles;
mod schedules;
#[cfg(all(feature = "mysql", feature = "postgres", feature = "sqlite"))]
mod sql;
mod text;
mod troubles;
mod waiting;
mod workflows;

use std::{future::pending, time::Duration};

use taskwheel::{
    IntoHandler,
    prelude::*,
    store::{ClaimRequest, Lease},
};
use tokio::time::sleep;

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

async fn enqueue(store: &impl TaskStore, task: NewTask) -> TaskId {
    store.enqueue(task).await.unwrap().id()
}

fn task(kind: &str) -> NewTask {
    NewTask::new(kind, ())
}

/// A handler that takes `time`, and then succeeds.
fn taking(kind: &str, time: Duration) -> impl IntoHandler + use<> {
    let handler = handler_fn(kind.to_owned(), move |_: Task<()>| async move {
        sleep(time).await;
        Ok(())
    });
    handler.settings(HandlerSettings::new().no_timeout())
}

/// Leaves the consumer running, once it has done all that it can at this instant.
async fn start(consumer: Consumer<MemoryStore>) -> ConsumerHandle {
    let handle = consumer.handle();
    tokio::spawn(consumer.run(pending::<()>()));
    sleep(Duration::from_millis(1)).await;
    handle
}

/// Claims a task as a process that is then killed, and lets its lease run out.
async fn claim_and_die(store: &MemoryStore, kind: &str) {
    let lease = Lease::new([kind], 30 * SECOND);
    store.open_lease(&lease).await.unwrap();
    let claimed = store.claim(&ClaimRequest::new(&lease, [(kind, 1)])).await;
    assert_eq!(claimed.unwrap().batches[0].tasks.len(), 1);
    sleep(31 * SECOND).await;
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}
