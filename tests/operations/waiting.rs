//! Waiting for a task's end.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures::future::join_all;
use taskwheel::{Error, chrono::Utc};
use tokio::runtime::Handle;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_waiter_reads_the_output_or_the_error() {
    let store = MemoryStore::new();
    let halve = handler_fn("halve", |task: Task<u64>| async move {
        sleep(MINUTE).await;
        match task.payload() % 2 {
            0 => Ok(task.set_output(task.payload() / 2)?),
            _ => Err(TaskError::permanent("it is odd")),
        }
    });
    start(Consumer::new(store.clone()).handler(halve)).await;
    let even = enqueue(&store, NewTask::new("halve", u64::MAX - 1)).await;
    let odd = enqueue(&store, NewTask::new("halve", 7)).await;
    let operations = Operations::new(store);

    let early = operations.wait(even, SECOND).await;
    assert!(matches!(&early, Err(Error::Timeout(_))), "{early:?}");
    let ended = operations.wait(even, Duration::MAX).await.unwrap();
    assert_eq!(ended.decode_output::<u64>().unwrap(), u64::MAX / 2);
    assert_has(
        ended.decode_output::<String>().unwrap_err(),
        "invalid output",
    );

    let failed = operations.wait(odd, SECOND).await.unwrap();
    assert_eq!(failed.status, Status::Failed);
    assert_has(failed.decode_output::<u64>().unwrap_err(), "it is odd");
}

#[tokio::test(start_paused = true)]
async fn a_task_that_is_deleted_ends_the_wait() {
    let store = MemoryStore::new();
    let id = enqueue(&store, task("mail")).await;
    let operations = Operations::new(store.clone());
    let delete = async {
        sleep(SECOND).await;
        store.delete_task(id).await.unwrap();
    };
    let (ended, ()) = tokio::join!(operations.wait(id, MINUTE), delete);
    assert!(matches!(ended, Err(Error::NotFound(_))), "{ended:?}");
}

#[tokio::test(start_paused = true)]
async fn a_thousand_waiters_share_one_poll_which_ends_with_them() {
    // The memory store reads its clock once in each call.
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let store = MemoryStore::new().clock(move || {
        counter.fetch_add(1, Relaxed);
        Utc::now()
    });
    let enqueued = store.enqueue_all(vec![task("mail"); 1000]).await.unwrap();
    let operations = Operations::new(store.clone());
    let waiters: Vec<_> = enqueued
        .iter()
        .map(|task| (operations.clone(), task.id()))
        .map(|(operations, id)| tokio::spawn(async move { operations.wait(id, MINUTE).await }))
        .collect();

    sleep(10 * SECOND).await;
    let polls = calls.load(Relaxed) - 1;
    assert!((10..40).contains(&polls), "{polls} polls in 10 s");

    waiters[..500].iter().for_each(|waiter| waiter.abort());
    store.cancel_tasks(&TaskFilter::new()).await.unwrap();
    for (ended, task) in join_all(waiters).await.into_iter().zip(enqueued).skip(500) {
        let ended = ended.unwrap().unwrap();
        assert_eq!((ended.id, ended.status), (task.id(), Status::Cancelled));
    }
    sleep(Duration::from_millis(1)).await;
    assert_eq!(Handle::current().metrics().num_alive_tasks(), 0);
}
