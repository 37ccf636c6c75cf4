//! Why one task is not running.

use taskwheel::{Cause, Error};

use super::*;

pub(crate) async fn assert_why(
    store: &(impl TaskAdmin + Clone),
    id: TaskId,
    causes: &[Cause],
    part: &str,
) {
    let why = Operations::new(store.clone()).explain(id).await.unwrap();
    let found: Vec<_> = why.reasons.iter().map(|reason| reason.cause).collect();
    assert_eq!(found, causes, "{why}");
    assert_has(why, part);
}

#[tokio::test(start_paused = true)]
async fn every_obstacle_is_named() {
    let store = MemoryStore::new();
    let head = enqueue(&store, task("other").serial_key("ada")).await;
    let id = enqueue(&store, task("mail").serial_key("ada").delay(5 * MINUTE)).await;
    store.pause_kind("mail").await.unwrap();

    let causes = [
        Cause::NotDue,
        Cause::Blocked,
        Cause::Paused,
        Cause::NoConsumer,
    ];
    assert_why(&store, id, &causes, "(in 5m)").await;
    assert_why(
        &store,
        id,
        &causes,
        &format!("behind task {head}, which is pending"),
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn only_a_near_spelling_is_suggested() {
    let store = MemoryStore::new();
    let lease = Lease::new(["send-email", "grant_reward", "报表生成"], MINUTE);
    store.open_lease(&lease).await.unwrap();
    let cases = [
        ("SendEmail", Some("send-email")),
        ("send-emial", Some("send-email")),
        ("grant-rewards", Some("grant_reward")),
        ("报表生产", Some("报表生成")),
        ("send-sms", None),
        ("x", None),
    ];
    for (typed, meant) in cases {
        let hint = meant.map(|meant| format!(", and {meant:?} is spelled nearly the same"));
        let id = enqueue(&store, task(typed)).await;
        let why = Operations::new(store.clone()).explain(id).await.unwrap();
        let expected = format!(
            "no live consumer handles {typed:?}{}",
            hint.unwrap_or_default()
        );
        assert_eq!(why.to_string(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_is_followed_from_the_queue_to_its_end() {
    let store = MemoryStore::new();
    let first = enqueue(&store, task("mail")).await;
    let second = enqueue(&store, task("mail")).await;
    start(
        Consumer::new(store.clone())
            .handler(taking("mail", MINUTE))
            .concurrency(1),
    )
    .await;
    assert_why(
        &store,
        first,
        &[Cause::Processing],
        &format!(":{}", std::process::id()),
    )
    .await;
    assert_why(&store, second, &[Cause::Due], "free slot").await;

    let limits = KindLimits::new().concurrency(1).rate(Rate::per_second(5));
    store.set_limits("mail", limits).await.unwrap();
    assert_why(
        &store,
        second,
        &[Cause::ConcurrencyLimit, Cause::RateLimit],
        "5/s",
    )
    .await;

    store.cancel_task(first).await.unwrap();
    assert_why(&store, first, &[Cause::Stopping], "asked to stop").await;
    sleep(2 * MINUTE).await;
    assert_why(&store, first, &[Cause::Finished], "was cancelled").await;
    assert_why(&store, second, &[Cause::Finished], "it succeeded at").await;
}

#[tokio::test(start_paused = true)]
async fn a_retry_names_the_failure() {
    let store = MemoryStore::new();
    let id = enqueue(&store, task("mail").max_attempts(2)).await;
    let failing = handler_fn("mail", |_: Task<()>| async {
        Err(TaskError::retry_after(MINUTE, "mailbox full"))
    });
    start(Consumer::new(store.clone()).handler(failing)).await;
    assert_why(
        &store,
        id,
        &[Cause::AwaitingRetry],
        "attempt 1 failed: mailbox full",
    )
    .await;
    sleep(2 * MINUTE).await;
    assert_why(&store, id, &[Cause::Finished], "mailbox full").await;
}

#[tokio::test(start_paused = true)]
async fn a_dead_consumer_and_a_missing_task_are_named() {
    let store = MemoryStore::new();
    let id = enqueue(&store, task("mail")).await;
    claim_and_die(&store, "mail").await;
    assert_why(&store, id, &[Cause::LeaseExpired], "for 31s").await;

    let missing = Operations::new(store).explain(TaskId::new(99)).await;
    assert!(matches!(missing, Err(Error::NotFound(what)) if what == "task 99"));
}
