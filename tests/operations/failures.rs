//! When a kind counts as failing.

use taskwheel::{Finding, Trouble};

use super::*;

/// Fails each task whose payload is `true`, and would try it again in a day.
async fn failing_store() -> MemoryStore {
    let store = MemoryStore::new();
    let mail = handler_fn("mail", |task: Task<bool>| async move {
        match task.payload() {
            true => Err(TaskError::retry_after(24 * 60 * MINUTE, "no answer")),
            false => Ok(()),
        }
    });
    start(Consumer::new(store.clone()).handler(mail)).await;
    store
}

async fn after(store: &MemoryStore, count: usize, task: NewTask) -> Option<Finding> {
    store.enqueue_all(vec![task; count]).await.unwrap();
    sleep(SECOND).await;
    let mut findings = Operations::new(store.clone())
        .diagnose()
        .await
        .unwrap()
        .findings;
    findings
        .pop()
        .inspect(|it| assert_eq!(it.trouble, Trouble::Failing))
}

#[tokio::test(start_paused = true)]
async fn a_final_failure_is_diagnosed_for_an_hour_or_until_it_is_dealt_with() {
    let store = failing_store().await;
    let doomed = NewTask::new("mail", true).max_attempts(1);
    let finding = after(&store, 300, doomed.clone()).await.unwrap();
    assert_has(
        &finding,
        "failed in the last hour: 300, waiting to retry: 0",
    );
    assert_has(&finding, "no answer");
    assert_eq!(
        store.delete_tasks(&finding.errors[0].filter).await.unwrap(),
        300
    );
    assert_eq!(after(&store, 0, doomed.clone()).await, None);

    let finding = after(&store, 1001, doomed.clone()).await.unwrap();
    assert_has(&finding, "1000 or more");
    assert!(finding.errors[0].is_partial);
    sleep(60 * MINUTE).await;
    assert_eq!(after(&store, 0, doomed).await, None);
}

#[tokio::test(start_paused = true)]
async fn retries_are_diagnosed_if_they_are_many_or_nothing_succeeds() {
    let store = failing_store().await;
    let mail = |fails| NewTask::new("mail", fails);
    assert_eq!(after(&store, 2, mail(true)).await, None);
    assert!(after(&store, 1, mail(true)).await.is_some());
    assert_eq!(after(&store, 1, mail(false)).await, None);
    assert!(after(&store, 197, mail(true)).await.is_some());
    let finding = after(&store, 1, mail(false)).await.unwrap();
    assert_has(finding, "waiting to retry: 200");
    let counts = &store.statistics().await.unwrap().kinds[0];
    assert_eq!((counts.retrying, counts.delayed), (200, 0));
}

#[tokio::test(start_paused = true)]
async fn slow_failures_are_diagnosed_while_no_task_is_waiting_to_retry() {
    // The first tasks are all running again. With a backlog, they are due again behind it.
    for count in [8, 200] {
        let store = MemoryStore::new();
        let mail = handler_fn("mail", |_: Task<()>| async {
            sleep(30 * SECOND).await;
            Err(TaskError::retry_after(SECOND, "timed out"))
        });
        start(Consumer::new(store.clone()).handler(mail).concurrency(8)).await;
        assert_eq!(after(&store, count, task("mail")).await, None);
        sleep(40 * SECOND).await;

        assert_eq!(store.statistics().await.unwrap().kinds[0].retrying, 0);
        let finding = after(&store, 0, task("mail")).await.unwrap();
        assert_has(&finding, "due or running again: 8");
        let group = ListRequest::new(finding.errors[0].filter.clone());
        let found = store.list_tasks(&group).await.unwrap().items.len();
        assert_eq!((finding.errors[0].count, found), (8, 8));
    }
}

#[test]
fn the_check_of_a_store_without_search_refuses_each_new_condition_by_name() {
    let any = TaskFilter::new;
    for (filter, name) in [
        (any().waiting(taskwheel::Waiting::Due), "due, delayed"),
        (
            any().finished_until(taskwheel::chrono::Utc::now()),
            "time of finish",
        ),
        (any().error("a"), "by error"),
        (any().error_group("a"), "by error"),
    ] {
        assert_has(ListRequest::new(filter).validate().unwrap_err(), name);
    }
}
