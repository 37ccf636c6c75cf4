//! Why one task is not running, and what became of a schedule's runs.

use taskwheel::Cause;

use super::*;
use crate::explaining::assert_why;

sql_tests! {
    every_obstacle_is_named,
    a_task_is_followed_from_the_queue_to_its_end,
    a_retry_names_the_failure,
    each_schedule_shows_its_own_last_run,
}

async fn every_obstacle_is_named(database: &Database) {
    let store = database.store().await;
    let head = enqueue(&store, task("other").serial_key("ada")).await;
    let id = enqueue(&store, task("mail").serial_key("ada").delay(5 * MINUTE)).await;
    store.pause_kind("mail").await.unwrap();
    let causes = [
        Cause::NotDue,
        Cause::Blocked,
        Cause::Paused,
        Cause::NoConsumer,
    ];
    let behind = |status| format!("behind task {head}, which is {status}");
    assert_why(&store, id, &causes, &behind("pending")).await;

    claim(&store, "other").await;
    assert_why(&store, id, &causes, &behind("processing")).await;
}

async fn a_task_is_followed_from_the_queue_to_its_end(database: &Database) {
    let store = database.store().await;
    let first = enqueue(&store, task("mail")).await;
    let second = enqueue(&store, task("mail")).await;
    claim(&store, "mail").await;
    let process = format!(":{}", std::process::id());
    assert_why(&store, first, &[Cause::Processing], &process).await;
    assert_why(&store, second, &[Cause::Due], "free slot").await;

    let limits = KindLimits::new().concurrency(1).rate(Rate::per_second(5));
    store.set_limits("mail", limits).await.unwrap();
    let causes = [Cause::ConcurrencyLimit, Cause::RateLimit];
    assert_why(&store, second, &causes, "5/s").await;

    store.cancel_task(first).await.unwrap();
    assert_why(&store, first, &[Cause::Stopping], "asked to stop").await;
    expire_leases(&store).await;
    assert_why(&store, first, &[Cause::LeaseExpired], "has expired").await;

    let operations = Operations::new(store.clone());
    let consumer = Consumer::new(store.clone()).handler(taking("mail", Duration::ZERO));
    consumer.run(operations.wait(second, MINUTE)).await.unwrap();
    assert_why(&store, first, &[Cause::Finished], "was cancelled").await;
    assert_why(&store, second, &[Cause::Finished], "it succeeded at").await;
}

async fn a_retry_names_the_failure(database: &Database) {
    let store = database.store().await;
    let id = enqueue(&store, task("mail")).await;
    let failing = handler_fn("mail", |_: Task<()>| async {
        Err(TaskError::retry_after(60 * MINUTE, "mailbox full"))
    });
    let consumer = Consumer::new(store.clone()).handler(failing);
    consumer.run_until_idle().await.unwrap();
    let causes = [Cause::AwaitingRetry, Cause::NoConsumer];
    assert_why(&store, id, &causes, "attempt 1 failed: mailbox full").await;
}

async fn each_schedule_shows_its_own_last_run(database: &Database) {
    let store = database.store().await;
    let names = ["Report", "report", "report-2"];
    let source = names.map(|name| Schedule::new(name, "@yearly").overlap(Overlap::Allow));
    let operations = Operations::new(store).source(source);
    let mut runs = Vec::new();
    for name in ["report", "report", "report-2"] {
        let Fired::Enqueued(id) = operations.fire_now(name).await.unwrap() else {
            panic!("overlap is allowed");
        };
        runs.push(id);
    }

    let reports = operations.list_schedules(None).await.unwrap().into_iter();
    let last = Vec::from_iter(reports.map(|report| report.last_run.map(|run| run.task)));
    assert_eq!(last, [None, Some(runs[1]), Some(runs[2])]);
    let history = operations
        .schedule_history("report", None, 10)
        .await
        .unwrap();
    let history = Vec::from_iter(history.items.iter().map(|run| run.task));
    assert_eq!(history, [runs[1], runs[0]]);
}
