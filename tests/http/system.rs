//! Health, statistics and the diagnosis.

use std::{
    future::pending,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde_json::json;
use taskwheel::{
    http::{Access, AdminRouter, Auth},
    prelude::*,
};
use tokio::time::sleep;

use crate::client::{Client, admin, enqueue, open};

#[derive(Default)]
struct Source {
    hangs: AtomicBool,
    fails: AtomicBool,
}

#[async_trait]
impl ScheduleSource for Source {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        if self.hangs.load(Ordering::Relaxed) {
            pending::<()>().await;
        }
        if self.fails.load(Ordering::Relaxed) {
            return Err("the settings service is down".into());
        }
        Ok(Vec::new())
    }
}

#[tokio::test(start_paused = true)]
async fn health_is_503_while_a_loop_is_stuck_and_tells_only_operators_why() {
    const TOKEN: &str = "0123456789abcdef";
    let (store, source) = (MemoryStore::new(), Arc::new(Source::default()));
    let scheduler = DynamicScheduler::new(source.clone(), store.clone());
    let operations = Operations::new(store).scheduler(scheduler.handle());
    let auth = Auth::token(TOKEN, Access::ReadOnly).unwrap();
    let probe = Client::new(AdminRouter::new(operations, auth).build());
    let operator = probe.with("authorization", format!("Bearer {TOKEN}"));
    tokio::spawn(scheduler.run(pending::<()>()));

    sleep(Duration::from_secs(2)).await;
    assert_eq!(
        probe.get("/health").await.json(200),
        json!({"healthy": true})
    );

    source.hangs.store(true, Ordering::Relaxed);
    sleep(Duration::from_secs(10)).await;
    assert_eq!(
        probe.get("/health").await.json(503),
        json!({"healthy": false})
    );
    assert_eq!(
        operator.get("/health").await.json(503)["problems"][0]["place"],
        "scheduler"
    );

    source.hangs.store(false, Ordering::Relaxed);
    sleep(Duration::from_secs(60)).await;
    probe.get("/health").await.is(200);
}

#[tokio::test(start_paused = true)]
async fn health_answers_while_a_custom_check_hangs() {
    let auth = Auth::custom(|_| pending::<Result<_, ()>>());
    let client = Client::new(admin(&MemoryStore::new(), auth).build());
    assert_eq!(
        client.get("/health").await.json(200),
        json!({"healthy": true})
    );
}

#[tokio::test]
async fn a_source_that_is_down_is_a_503_and_leaves_the_overview_up() {
    let source = Source::default();
    source.fails.store(true, Ordering::Relaxed);
    let operations = Operations::new(MemoryStore::new()).source(source);
    let client = Client::new(AdminRouter::new(operations, Auth::anyone(Access::ReadOnly)).build());

    client
        .get("/api/schedules")
        .await
        .says("settings service is down")
        .json(503);
    client
        .get("/overview")
        .await
        .is(200)
        .says("settings service is down")
        .says("Throughput");
}

#[tokio::test(start_paused = true)]
async fn the_system_is_counted_charted_and_diagnosed() {
    let (store, client) = open();
    for kind in ["mail", "mail", "sms"] {
        enqueue(&store, NewTask::new(kind, ())).await;
    }
    let handler = handler_fn("mail", |_: Task<()>| async { Ok(()) });
    tokio::spawn(Consumer::new(store).handler(handler).run(pending::<()>()));
    sleep(Duration::from_secs(600)).await;

    let kinds = &client.get("/api/statistics").await.json(200)["kinds"];
    assert_eq!(
        (&kinds[0]["succeeded"], &kinds[1]["due"]),
        (&json!(2), &json!(1))
    );
    assert_eq!(
        client.get("/api/consumers").await.column("kinds"),
        json!([["mail"]])
    );
    let series = client
        .get("/api/series?kind=sms&step=10s&points=3")
        .await
        .json(200);
    assert_eq!(
        (&series["step_seconds"], &series["points"][2]["backlog"]),
        (&json!(10), &json!(1))
    );
    let finding = &client.get("/api/diagnosis").await.json(200)["findings"][0];
    assert_eq!(
        (&finding["trouble"], &finding["kind"]),
        (&json!("not_consumed"), &json!("sms"))
    );

    let overview = client.get("/overview").await.says("Nothing is consumed");
    overview
        .says("Throughput: 2 succeeded, 0 failed")
        .says("Backlog: 1 now");
}
