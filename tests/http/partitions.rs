//! A kind's partitions are listed, paused and limited.

use serde_json::json;
use taskwheel::prelude::*;

use crate::client::{encoded, enqueue, open};

const NAME: &str = "a/b & <c>";

#[tokio::test]
async fn the_api_lists_pauses_and_limits_a_partition() {
    let (store, client) = open();
    for name in ["shop", NAME, NAME] {
        enqueue(&store, NewTask::new("mail", ()).partition(name)).await;
    }
    let list = client.get("/api/kinds/mail/partitions").await;
    assert_eq!(list.column("partition"), json!([NAME, "shop"]));
    client
        .get("/api/kinds/mail/partitions?limit=0")
        .await
        .blames(422, "limit");

    let path = format!("/api/kinds/mail/partitions/{}", encoded(NAME));
    client.post(&format!("{path}/pause")).await.is(204);
    let (client, limits) = (
        client.with("content-type", "application/json"),
        format!("{path}/limits"),
    );
    let row = client
        .send("PATCH", &limits, json!({"concurrency": 3}))
        .await
        .json(200);
    assert_eq!(
        [&row["due"], &row["paused"], &row["concurrency"]],
        [&json!(2), &json!(true), &json!(3)]
    );
    let row = client.post(&format!("{path}/restore")).await.json(200);
    assert_eq!(
        [&row["paused"], &row["limits"]],
        [&json!(true), &json!(null)]
    );
}

#[tokio::test]
async fn the_page_pauses_and_limits_a_partition_and_leads_to_its_tasks() {
    let (store, client) = open();
    for name in [NAME, NAME, "shop"] {
        enqueue(&store, NewTask::new("mail", ()).partition(name)).await;
    }
    let page = client.get("/kinds/partitions?kind=mail").await.lacks("<c>");
    let done = client.submit(&page.form("Pause"), "").await;
    client.follow(done).await.says("Resume");

    let names = format!("kind=mail&partition={}", encoded(NAME));
    let form = client
        .get(&format!("/kinds/limits?{names}"))
        .await
        .form("concurrency");
    let done = client.submit(&form, "kind=mail&concurrency=3&rate=").await;
    client.follow(done).await.says("3 at once");
    let state = store.partition_summary("mail", NAME).await.unwrap();
    assert_eq!(
        (state.paused, state.limits),
        (true, Some(KindLimits::new().concurrency(3)))
    );
    assert_eq!(
        store.kind_state("mail").await.unwrap().limits,
        KindLimits::new()
    );

    let due = client.get(&format!("/api/tasks?{names}&status=due")).await;
    assert_eq!(due.column("id"), json!([2, 1]));
}
