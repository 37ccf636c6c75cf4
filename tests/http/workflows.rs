//! Steps, children, dependencies and signals.

use std::time::Duration;

use serde_json::{Value, json};
use taskwheel::{
    http::{Access, Auth},
    prelude::*,
};

use crate::client::{Client, admin, enqueue, open};

/// Runs task 1 until it waits for the signal "shipped" and for the first of its three children.
async fn start_order(store: &MemoryStore) {
    const WEEK: Duration = Duration::from_secs(7 * 86_400);
    let order = handler_fn("order", |task: Task<()>| async move {
        task.step("token", || async { Ok("hunter2".to_owned()) })
            .await?;
        task.step("<charge>", || async {
            Ok(json!({"pin": "hunter3", "cents": 5}))
        })
        .await?;
        let packs = [WEEK, Duration::ZERO, Duration::ZERO]
            .map(|delay| NewTask::new("pack", ()).delay(delay));
        let packs = task.spawn_all("pack", packs).await?;
        _ = tokio::try_join!(packs.join(), task.signal::<Value>("shipped", WEEK))?;
        Ok(())
    });
    let pack = handler_fn("pack", |_: Task<()>| async { Ok(()) });
    enqueue(store, NewTask::new("order", ()).key("o-7")).await;
    let consumer = Consumer::new(store.clone()).handler(order).handler(pack);
    consumer.run_until_idle().await.unwrap();
}

#[tokio::test]
async fn a_parent_shows_true_counts_that_lead_to_its_children() {
    let (store, client) = open();
    start_order(&store).await;
    let task = client.get("/api/tasks/1").await.json(200);
    assert_eq!(task["progress"], json!({"done": 2, "total": 3}));
    assert_eq!(
        task["workflow"]["children"],
        json!({"total": 3, "pending": 1, "processing": 0, "succeeded": 2, "failed": 0, "cancelled": 0, "gone": 0, "first_id": 2, "last_id": 4})
    );
    let page = client
        .get("/tasks/1")
        .await
        .says("2 succeeded")
        .lacks("<charge>");
    page.says("id=2..4&amp;status=succeeded");
    let listed = client
        .get("/api/tasks?parent=1&id=2..4&status=succeeded")
        .await;
    assert_eq!(listed.column("id"), json!([4, 3]));
    client
        .get("/tasks/3")
        .await
        .says(r#"<dt>Parent</dt><dd><a href="1">"#);
    client
        .get("/api/tasks?parent=x")
        .await
        .blames(422, "parent");
}

#[tokio::test]
async fn values_are_masked_by_their_fields_and_by_their_step_s_name() {
    let (store, client) = open();
    start_order(&store).await;
    for path in ["/api/tasks/1", "/tasks/1"] {
        client.get(path).await.lacks("hunter").says("cents");
    }
    client.get("/tasks/1").await.says("Reveal");
    for path in ["/api/tasks/1/reveal", "/tasks/1"] {
        client.post(path).await.says("hunter2").says("hunter3");
    }
}

#[tokio::test]
async fn a_dependent_is_linked_both_ways_and_is_never_due_in_the_year_9999() {
    let (_, client) = open();
    let add = async |body: Value| client.send("POST", "/api/tasks", body).await;
    add(json!({"kind": "resize", "shards": "4"})).await.is(201);
    add(json!({"kind": "resize", "after": null})).await.is(201);
    add(json!({"kind": "publish", "after": [1], "after_finished": "2"}))
        .await
        .is(201);
    add(json!({"kind": "publish", "after": [9]}))
        .await
        .blames(422, "after");
    add(json!({"kind": "publish", "after": ["x"]}))
        .await
        .blames(422, "after");
    add(json!({"kind": "publish", "shards": 0}))
        .await
        .blames(422, "shards");

    for path in [
        "/tasks",
        "/tasks/3",
        "/overview",
        "/api/tasks",
        "/api/tasks/3",
        "/api/tasks/3/explanation",
    ] {
        client.get(path).await.is(200).lacks("9999-");
    }
    let task = client.get("/api/tasks/3").await.json(200);
    assert_eq!(
        task["workflow"]["dependencies"][1],
        json!({"id": 2, "kind": "resize", "status": "pending", "must_succeed": false, "is_met": false})
    );
    client.get("/tasks/3").await.says(r#"<a href="1">resize"#);
    client.get("/tasks/1").await.says(r#"<a href="3">publish"#);
    for search in ["status=parked", "depends_on=2"] {
        assert_eq!(
            client
                .get(&format!("/api/tasks?{search}"))
                .await
                .column("id"),
            json!([3])
        );
    }
}

#[tokio::test]
async fn a_signal_is_sent_by_id_or_by_key_and_the_first_wins() {
    let (store, client) = open();
    start_order(&store).await;
    let by_key = r#"{"kind": "order", "key": "o-7", "name": " shipped", "value": 123456789012345678901234567890}"#;
    let reader = Client::new(admin(&store, Auth::anyone(Access::ReadOnly)).build());
    reader
        .send("POST", "/api/tasks/signal", by_key)
        .await
        .is(403);
    reader.get("/tasks/1").await.lacks("Send this signal");

    let misplaced = client.send(
        "POST",
        "/api/tasks/1/signal?value=7",
        json!({"name": "shipped"}),
    );
    misplaced.await.is(400).says("no query string");
    let sent = client.send("POST", "/api/tasks/signal", by_key).await;
    assert_eq!(
        sent.json(200),
        json!({"task": 1, "accepted": true, "awaited": true})
    );
    let signal = async |id: u8, name: &str| {
        client
            .send(
                "POST",
                &format!("/api/tasks/{id}/signal"),
                json!({"name": name}),
            )
            .await
    };
    assert_eq!(signal(1, "shipped").await.json(200)["accepted"], false);
    client
        .get("/api/tasks/1")
        .await
        .says("123456789012345678901234567890");
    signal(9, "shipped").await.is(404);
    signal(1, " ").await.blames(422, "name");

    let form = async || client.get("/tasks/signal").await.form("Send the signal");
    let typed = "kind=order&key=o-7&name=paid&value=";
    let refused = client.submit(&form().await, &format!("{typed}oops")).await;
    refused.is(422).says("not JSON").says("oops");
    let blank = client.submit(&form().await, typed).await;
    blank.is(422).says("write null");
    let typed = &format!("{typed}null");
    let sent = client.submit(&form().await, typed).await;
    client
        .follow(sent)
        .await
        .says("not waiting for a signal of this name")
        .says("paid");
    client
        .submit(&form().await, typed)
        .await
        .is(409)
        .says("nothing was sent");
}
