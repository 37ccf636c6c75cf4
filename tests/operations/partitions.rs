//! What an operator is told of tasks that their partition holds back.

use taskwheel::{Cause, Trouble};

use super::*;

#[tokio::test(start_paused = true)]
async fn a_full_partition_and_a_paused_one_are_named() {
    let store = MemoryStore::new();
    let (operations, limits) = (Operations::new(store.clone()), KindLimits::new());
    store
        .set_limits("mail", limits.partition_concurrency(1))
        .await
        .unwrap();
    enqueue(&store, task("mail").partition("acme")).await;
    let id = enqueue(&store, task("mail").partition("acme")).await;
    start(Consumer::new(store.clone()).handler(taking("mail", 600 * MINUTE))).await;
    sleep(30 * MINUTE).await;

    let named = async |cause, trouble, words| {
        assert_eq!(
            operations.explain(id).await.unwrap().reasons[0].cause,
            cause
        );
        let findings = operations.diagnose().await.unwrap().findings;
        let finding = findings.iter().find(|it| it.trouble == trouble).unwrap();
        assert_eq!(finding.partition.as_deref(), Some("acme"));
        assert_has(format!("{finding:?}"), words);
    };
    named(
        Cause::ConcurrencyLimit,
        Trouble::Backlog,
        "Raise the limits of the partition",
    )
    .await;
    store.pause_partition("mail", "acme").await.unwrap();
    named(Cause::Paused, Trouble::NotConsumed, "Resume the partition").await;
}

#[tokio::test(start_paused = true)]
async fn a_paused_partition_neither_is_a_backlog_nor_hides_one() {
    let store = MemoryStore::new();
    let found = async || {
        let diagnosis = Operations::new(store.clone()).diagnose().await.unwrap();
        let findings = diagnosis.findings.into_iter();
        let findings = findings.filter(|it| it.trouble != Trouble::StaysProcessing);
        Vec::from_iter(findings.map(|it| (it.trouble, it.partition.unwrap_or_default())))
    };
    store.pause_partition("mail", "unpaid").await.unwrap();
    enqueue(&store, task("mail").partition("unpaid")).await;
    let consumer = Consumer::new(store.clone()).concurrency(1);
    start(consumer.handler(taking("mail", 600 * MINUTE))).await;
    sleep(30 * MINUTE).await;
    let paused = || (Trouble::NotConsumed, "unpaid".to_owned());
    assert_eq!(found().await, [paused()]);

    for _ in 0..3 {
        enqueue(&store, task("mail").partition("acme")).await;
    }
    sleep(30 * MINUTE).await;
    let backlog = (Trouble::Backlog, "acme".to_owned());
    assert_eq!(found().await, [paused(), backlog]);
}

#[tokio::test(start_paused = true)]
async fn a_limit_of_the_tasks_with_no_partition_is_named_only_when_it_is_reached() {
    let store = MemoryStore::new();
    let limits = KindLimits::new().partition_concurrency(1);
    store.set_limits("mail", limits).await.unwrap();
    let lease = Lease::new(["mail"], 60 * MINUTE);
    store.open_lease(&lease).await.unwrap();
    let request = ClaimRequest::new(&lease, [("mail", 1)]);
    enqueue(&store, task("mail").partition("acme")).await;
    store.claim(&request).await.unwrap();
    enqueue(&store, task("mail")).await;
    let id = enqueue(&store, task("mail")).await;

    let operations = Operations::new(store.clone());
    let cause = async || operations.explain(id).await.unwrap().reasons[0].cause;
    assert_eq!(cause().await, Cause::Due);
    store.claim(&request).await.unwrap();
    assert_eq!(cause().await, Cause::ConcurrencyLimit);
}
