//! What only the memory store does, and what only a clock in the test's hands can show.

use taskwheel::{Error, chrono::DateTime, store::SeriesRequest};
use tokio::time::Instant;

use super::*;

#[tokio::test]
async fn a_task_that_shrank_to_its_key_can_be_found_and_deleted() {
    let store = MemoryStore::new().keep_finished(0);
    let id = enqueue(&store, task("mail").key("ada")).await;
    store.cancel_task(id).await.unwrap();

    let found = store.find_task_by_key("mail", "ada").await.unwrap();
    assert_eq!((found.id, found.status), (id, Status::Cancelled));
    assert_eq!(store.find_task(id).await.unwrap(), found);
    assert!(matches!(
        store.retry_task(id).await,
        Err(Error::Conflict(_))
    ));

    store.delete_task(id).await.unwrap();
    assert_ne!(enqueue(&store, task("mail").key("ada")).await, id);
}

#[tokio::test(start_paused = true)]
async fn the_series_follows_a_backlog_as_it_drains() {
    let began = Instant::now();
    let store =
        MemoryStore::new().clock(move || DateTime::UNIX_EPOCH + 60 * MINUTE + began.elapsed());
    store.enqueue_all(vec![task("mail"); 3]).await.unwrap();
    enqueue(&store, task("mail").delay(60 * MINUTE)).await;
    enqueue(&store, task("other")).await;
    sleep(MINUTE).await;
    start(
        Consumer::new(store.clone())
            .handler(taking("mail", 25 * SECOND))
            .concurrency(1),
    )
    .await;
    sleep(2 * MINUTE).await;

    let series = store
        .series(&SeriesRequest::new(MINUTE, 5).kind("mail"))
        .await
        .unwrap();
    let points: Vec<_> = series
        .points
        .iter()
        .map(|point| (point.succeeded, point.backlog))
        .collect();
    assert_eq!(points, [(0, 0), (0, 3), (2, 1), (1, 0), (0, 0)]);
    assert_eq!(series.points[4].at, series.now - Duration::from_millis(1));
}
