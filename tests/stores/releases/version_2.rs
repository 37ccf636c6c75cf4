//! What the dumps of schema version 2 add: a workflow in flight, a partition, a key policy, a hook,
//! imported history and a calendar.

use std::time::Duration;

use taskwheel::{AnyStore, FailedTask, HandlerFn, KeyRule, prelude::*};

use super::version_1::{far_future, fired_at};

/// It is due on any host, whatever its clock says.
fn due(kind: &str) -> NewTask {
    NewTask::new(kind, ()).run_at(fired_at())
}

fn schedule() -> Schedule {
    let schedule = Schedule::new("invoices", "0 2 1 * *").shards(16);
    let schedule = schedule.starts_at(fired_at()).ends_at(far_future());
    schedule
        .except("2030-01-01")
        .jitter(Duration::from_secs(60))
}

fn limits() -> KindLimits {
    KindLimits::new().concurrency(2)
}

/// Its output shows which run filled its first step.
fn order(charge: u32) -> HandlerFn {
    handler_fn("order", move |task: Task<()>| async move {
        let charge = task.step("charge", async || Ok(charge)).await?;
        let packs = task.spawn_all("pack", [due("pack"), due("pack")]).await?;
        let packed = packs.join().await?.succeeded();
        let signature = task.signal::<String>("delivered", Duration::ZERO).await?;
        Ok(task.set_output((charge, packed, signature))?)
    })
}

pub(super) async fn write(store: &AnyStore) {
    let id = store.enqueue(due("order").key("order")).await.unwrap().id();
    let consumer = Consumer::new(store.clone()).handler(order(7));
    consumer.run_until_idle().await.unwrap();
    store.signal(id, "delivered", "Ada").await.unwrap();

    store.set_failure_hook("mail", "alert").await.unwrap();
    store
        .set_partition_limits("mail", "acme", limits())
        .await
        .unwrap();
    store.pause_partition("mail", "acme").await.unwrap();
    let tasks = [
        due("mail").partition("acme"),
        due("mail").partition("acme").after([id]),
        due("remind")
            .replace("order")
            .run_at(far_future())
            .expires_at(far_future()),
        due("reward").key("paid").already_succeeded(fired_at()),
    ];
    store.enqueue_all(tasks).await.unwrap();
    store.declare(schedule()).await.unwrap();
}

pub(super) async fn assert_whole(store: &AnyStore) {
    let stored = store.schedule("invoices").await.unwrap();
    assert_eq!((stored.declared(), stored), (Some(schedule()), schedule()));
    let paid = store.find_task_by_key("reward", "paid").await.unwrap();
    assert_eq!(
        (paid.status, paid.finished_at),
        (Status::Succeeded, Some(fired_at()))
    );
    let reminder = store.find_task_by_key("remind", "order").await.unwrap();
    assert_eq!(reminder.policy.unwrap().rule, KeyRule::Replace);
    assert_eq!(reminder.expires_at, Some(far_future()));
    let moved = store.enqueue(due("remind").replace("order")).await.unwrap();
    assert_eq!(moved, Enqueued::replaced(reminder.id));
    let acme = store.partition_summary("mail", "acme").await.unwrap();
    assert_eq!(
        (acme.paused, acme.limits, acme.due),
        (true, Some(limits()), 1)
    );

    // The work goes on where it stopped.
    store.resume_partition("mail", "acme").await.unwrap();
    let consumer = Consumer::new(store.clone())
        .handler(order(8))
        .handler(handler_fn("pack", async |_: Task<()>| Ok(())))
        .handler(handler_fn("mail", async |_: Task<()>| {
            Err(TaskError::permanent("bounced"))
        }))
        .handler(handler_fn("alert", async |_: Task<FailedTask>| Ok(())));
    let counts = consumer.run_until_idle().await.unwrap();
    assert_eq!((counts.succeeded, counts.failed), (5, 2));
    let order = store.find_task_by_key("order", "order").await.unwrap();
    assert_eq!(order.output.unwrap(), r#"[7,2,"Ada"]"#);
}
