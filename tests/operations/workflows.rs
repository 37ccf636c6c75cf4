//! What an operator is told of parked tasks, their targets and sharded runs.

use taskwheel::{Cause, StepState, Trouble};

use super::*;

/// Spawns three "pack" tasks, and waits for them, a sleep and a signal at once.
fn order() -> impl IntoHandler {
    handler_fn("order", |order: Task<()>| async move {
        let packs = order
            .spawn_all("pack", (0..3).map(|_| task("pack")))
            .await?;
        let paid = order.signal::<()>("paid", 30 * MINUTE);
        _ = tokio::try_join!(packs.join(), order.sleep("nap", 60 * MINUTE), paid)?;
        Ok(())
    })
}

#[tokio::test(start_paused = true)]
async fn each_wait_is_named_and_one_that_no_consumer_can_end_is_found() {
    let store = MemoryStore::new();
    let operations = Operations::new(store.clone());
    let id = enqueue(&store, task("order")).await;
    start(Consumer::new(store.clone()).handler(order())).await;
    sleep(10 * MINUTE).await;

    let why = operations.explain(id).await.unwrap();
    let causes = Vec::from_iter(why.reasons.iter().map(|reason| reason.cause));
    assert_eq!(
        causes,
        [
            Cause::Parked,
            Cause::Parked,
            Cause::Parked,
            Cause::NoConsumer
        ]
    );
    for part in [
        "the signal \"paid\" since",
        "the sleep \"nap\" since",
        "(10m ago); ended: 0 of 3",
        "handles \"pack\"",
    ] {
        assert_has(&why, part);
    }
    let findings = operations.diagnose().await.unwrap().findings;
    let stranded = findings
        .iter()
        .find(|it| it.trouble == Trouble::StrandedWait);
    assert_has(
        stranded.unwrap(),
        "task 1 waits for task 2, but no live consumer handles \"pack\"",
    );

    start(Consumer::new(store.clone()).handler(taking("pack", SECOND))).await;
    sleep(25 * MINUTE).await;
    assert_eq!(operations.diagnose().await.unwrap().findings, []);
    store.cancel_task(id).await.unwrap();
    let cancelled = store.find_task(id).await.unwrap();
    let steps = operations
        .workflow(&cancelled)
        .await
        .unwrap()
        .unwrap()
        .steps;
    let states = Vec::from_iter(steps.iter().map(|step| (&*step.name, step.state)));
    assert_eq!(
        states,
        [
            ("pack", StepState::Done),
            ("paid", StepState::TimedOut),
            ("nap", StepState::Abandoned)
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_dependent_names_its_target_and_then_why_it_was_cancelled() {
    let store = MemoryStore::new();
    let operations = Operations::new(store.clone());
    let resize = enqueue(&store, task("resize").delay(60 * MINUTE)).await;
    let publish = enqueue(&store, task("publish").after([resize])).await;
    start(Consumer::new(store.clone()).handler(taking("publish", SECOND))).await;
    assert_has(
        operations.explain(publish).await.unwrap(),
        "for task 1 to succeed since",
    );
    let findings = operations.diagnose().await.unwrap().findings;
    let found = Vec::from_iter(findings.iter().map(|it| (it.trouble, it.task)));
    assert_eq!(found, [(Trouble::StrandedWait, Some(publish))]);

    store.delete_task(resize).await.unwrap();
    assert_has(
        operations.explain(publish).await.unwrap(),
        "task 1, which it runs after, was deleted",
    );
}

#[tokio::test(start_paused = true)]
async fn a_stranded_wait_is_found_behind_a_serial_key() {
    let store = MemoryStore::new();
    let resize = enqueue(&store, task("resize").delay(60 * MINUTE)).await;
    let in_line = || task("publish").serial_key("photo");
    enqueue(&store, in_line().delay(60 * MINUTE)).await;
    let publish = enqueue(&store, in_line().after([resize])).await;
    start(Consumer::new(store.clone()).handler(taking("publish", SECOND))).await;
    let findings = Operations::new(store).diagnose().await.unwrap().findings;
    let found = Vec::from_iter(findings.iter().map(|it| (it.trouble, it.task)));
    assert_eq!(found, [(Trouble::StrandedWait, Some(publish))]);
}

#[tokio::test(start_paused = true)]
async fn a_sharded_run_is_one_line_of_history_that_fails_with_a_shard() {
    let store = MemoryStore::new();
    let report = handler_fn("report", |task: Task<()>| async move {
        sleep(MINUTE).await;
        match task.shard().index {
            5 => Err(TaskError::permanent("it broke")),
            _ => Ok(()),
        }
    });
    store
        .fire_now(&Schedule::new("report", "@daily").shards(16))
        .await
        .unwrap();
    Consumer::new(store.clone())
        .handler(report)
        .run_until_idle()
        .await
        .unwrap();
    let history = Operations::new(store)
        .schedule_history("report", None, 50)
        .await;
    let [run] = &history.unwrap().items[..] else {
        panic!("there is not one run");
    };
    assert_eq!(run.status, Status::Failed);
    assert!(run.duration >= Some(MINUTE), "{run:?}");
}

#[tokio::test(start_paused = true)]
async fn a_parked_task_is_told_of_the_expiry_that_will_cut_its_wait_short() {
    let store = MemoryStore::new();
    let id = enqueue(&store, task("order").expires_in(20 * MINUTE)).await;
    start(Consumer::new(store.clone()).handler(order())).await;
    sleep(10 * MINUTE).await;
    let why = Operations::new(store).explain(id).await.unwrap();
    assert_has(&why, "and fails then if it is still waiting");
}
