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
