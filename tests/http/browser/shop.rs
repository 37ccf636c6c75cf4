//! An hour in the life of a shop, so that the pages have something real to show.

use std::{future::pending, time::Duration};

use serde_json::{Value, json};
use taskwheel::prelude::*;
use tokio::time::sleep;

/// Each kind, the tasks that it gets in a usual minute, and the milliseconds that one takes.
const KINDS: [(&str, f64, u64); 4] = [
    ("send-email", 110.0, 900),
    ("grant-reward", 45.0, 400),
    ("deliver-webhook", 60.0, 1500),
    ("resize-image", 25.0, 6000),
];

async fn work(task: Task<Value>, millis: u64) -> Result<(), TaskError> {
    sleep(Duration::from_millis(millis)).await;
    let order = task.payload()["order"].as_u64().unwrap_or(1);
    let in_outage = matches!(task.payload()["minute"].as_u64(), Some(41..45));
    match task.kind() {
        "deliver-webhook" if in_outage && !order.is_multiple_of(3) => {
            Err("the partner answered 503 Service Unavailable".into())
        }
        "send-email" if order.is_multiple_of(97) => {
            Err(TaskError::permanent("550 no such mailbox"))
        }
        _ => Ok(task.set_output(json!({"receipt": order * 31}))?),
    }
}

/// Runs the hour, which takes a moment on paused time, and leaves the loops running.
pub(super) async fn open() -> (MemoryStore, Operations) {
    let store = MemoryStore::new().keep_finished(50_000);
    let mut consumer = Consumer::new(store.clone());
    for (kind, _, millis) in KINDS.into_iter().chain([("export-ledger", 0.0, 40_000)]) {
        consumer = consumer.handler(handler_fn(kind, move |task| work(task, millis)));
    }
    let scheduler = DynamicScheduler::new(store.clone(), store.clone());
    let operations = Operations::new(store.clone())
        .consumer(consumer.handle())
        .scheduler(scheduler.handle());
    store
        .set_limits("resize-image", KindLimits::new().concurrency(5))
        .await
        .unwrap();
    store
        .set_limits("send-email", KindLimits::new().rate(Rate::per_second(3)))
        .await
        .unwrap();
    for schedule in schedules() {
        store.save(schedule).await.unwrap();
    }
    tokio::spawn(consumer.run(pending::<()>()));
    tokio::spawn(scheduler.run(pending::<()>()));

    let (mut random, mut order) = (fastrand::Rng::with_seed(7), 48_000);
    for second in 0..3660 {
        let minute = f64::from(second) / 60.0;
        let sale = 1.3 * (-((minute - 24.0) / 5.0).powi(2)).exp();
        let demand = 0.7 + minute / 150.0 + sale;
        for (kind, usual, _) in KINDS {
            for _ in 0..(usual / 60.0 * demand + random.f64()) as u32 {
                order += 1;
                let payload = json!({"order": order, "minute": second / 60});
                let task = NewTask::new(kind, payload)
                    .key(format!("order-{order}"))
                    .max_attempts(3);
                let task = match kind {
                    "grant-reward" => task.serial_key(format!("user-{}", order % 50)),
                    "send-email" if order % 20 == 0 => task.delay(Duration::from_secs(86_400)),
                    _ => task.metadata("tenant", "eu-shop"),
                };
                store.enqueue(task).await.unwrap();
            }
        }
        if second == 3400 {
            let typos = (0..12).map(|n| NewTask::new("send-emial", json!({"order": n})));
            store.enqueue_all(typos).await.unwrap();
        }
        if second < 3659 {
            sleep(Duration::from_secs(1)).await;
        }
    }
    (store, operations)
}

fn schedules() -> [Schedule; 4] {
    let export = |name, cron| {
        Schedule::new(name, cron)
            .kind("export-ledger")
            .group("Finance")
    };
    let mail = |name, cron| {
        Schedule::new(name, cron)
            .kind("send-email")
            .group("Marketing")
    };
    [
        export("ledger-sync", "*/5 * * * *").description("Copies new entries to the warehouse"),
        export("daily-report", "0 0 2 * * ?")
            .timezone("Asia/Shanghai")
            .description("每日对账报表"),
        mail("weekly-digest", "0 9 * * MON")
            .timezone("Europe/Berlin")
            .payload(json!({"list": "all"})),
        mail("cart-reminder", "@every 30m")
            .enabled(false)
            .description("Off until the new template is approved"),
    ]
}
