//! The API's routes about tasks and kinds.

use std::time::Duration;

use serde_json::json;
use taskwheel::prelude::*;

use crate::client::{encoded, enqueue, open};

#[tokio::test]
async fn tasks_are_filtered_and_paged() {
    let (store, client) = open();
    for (kind, key) in [
        ("mail", "a"),
        ("sms", "a"),
        ("mail", "键 &="),
        ("mail", "b"),
    ] {
        enqueue(&store, NewTask::new(kind, ()).key(key)).await;
    }
    store.cancel_task(TaskId::new(1)).await.unwrap();
    store
        .fire_now(&Schedule::new("report", "@daily"))
        .await
        .unwrap();

    let searches = [
        ("".to_owned(), json!([5, 4, 3, 2, 1])),
        ("kind=+mail+".to_owned(), json!([4, 3, 1])),
        (format!("kind=mail&key={}", encoded("键 &=")), json!([3])),
        ("status=Failed,+canceled".to_owned(), json!([1])),
        ("schedule=report".to_owned(), json!([5])),
        ("id=2,4".to_owned(), json!([4, 2])),
        (
            "since=2001-01-01+08:00:00%2B08:00&kind=sms".to_owned(),
            json!([2]),
        ),
        ("until=2001-01-01t00:00:00z".to_owned(), json!([])),
        ("limit=2&cursor=4".to_owned(), json!([3, 2])),
    ];
    for (query, ids) in searches {
        let found = client.get(&format!("/api/tasks?{query}")).await;
        assert_eq!(found.column("id"), ids, "{query}");
    }
    assert_eq!(client.get("/api/tasks?limit=2").await.json(200)["next"], 4);
}

#[tokio::test]
async fn a_task_shows_its_flow_control_and_its_attempts() {
    let (store, client) = open();
    let task = NewTask::from_json("export", r#"{"id":123456789012345678901234567890}"#);
    enqueue(&store, task.serial_key("user-7").metadata("tenant", "甲")).await;
    let handler = handler_fn("export", |task: Task<serde_json::Value>| async move {
        if task.attempt() == 1 {
            task.save_checkpoint(json!({"row": 5})).await?;
            return Err(TaskError::retry_after(Duration::ZERO, "disk full"));
        }
        Ok(task.set_output(["done"])?)
    });
    Consumer::new(store)
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();

    let reply = client.get("/api/tasks/1").await;
    let task = reply.says("123456789012345678901234567890").json(200);
    assert_eq!(task["serial_key"], "user-7");
    assert_eq!(task["metadata"], json!({"tenant": "甲"}));
    assert_eq!(task["output"], json!(["done"]));
    assert_eq!(task["history"][0]["error"], "disk full");
    assert_eq!(task["history"][1]["number"], 2);
}

#[tokio::test]
async fn one_task_is_explained_cancelled_retried_and_deleted() {
    let (store, client) = open();
    let id = enqueue(&store, NewTask::new("mail", ())).await;
    let status = async || store.find_task(id).await.unwrap().status;

    let why = client.get("/api/tasks/1/explanation").await.json(200);
    assert_eq!(why["reasons"][0]["cause"], "no_consumer");
    client.post("/api/tasks/1/retry").await.json(409);
    client.post("/api/tasks/1/cancel").await.is(204);
    assert_eq!(status().await, Status::Cancelled);
    client.post("/api/tasks/1/retry").await.is(204);
    assert_eq!(status().await, Status::Pending);
    client.send("DELETE", "/api/tasks/1", "").await.is(204);
    client.get("/api/tasks/1").await.json(404);
}

#[tokio::test]
async fn a_change_to_many_tasks_is_never_wider_than_it_says() {
    let (store, client) = open();
    for kind in ["mail", "mail", "sms"] {
        enqueue(&store, NewTask::new(kind, ())).await;
    }
    for (query, field) in [
        ("", "all"),
        ("all=false", "all"),
        ("knid=sms", "knid"),
        ("kind=sms&limit=1", "limit"),
        ("status=", "status"),
    ] {
        client
            .post(&format!("/api/tasks/delete?{query}"))
            .await
            .blames(422, field);
    }
    let body = json!({"kind": "sms"});
    client
        .send("POST", "/api/tasks/delete?status=pending", body)
        .await
        .json(400);

    let changes = [
        ("delete?kind=&status=pending", 0),
        ("cancel?kind=mail", 2),
        ("retry?id=1,3", 1),
        ("delete?status=cancelled", 1),
        ("delete?all=true", 2),
    ];
    for (change, count) in changes {
        let reply = client.post(&format!("/api/tasks/{change}")).await;
        assert_eq!(reply.json(200), json!({"count": count}), "{change}");
    }
}

#[tokio::test(start_paused = true)]
async fn waiting_answers_with_the_output_or_with_202() {
    let (store, client) = open();
    enqueue(
        &store,
        NewTask::new("sum", ()).delay(Duration::from_secs(10)),
    )
    .await;
    let handler = handler_fn(
        "sum",
        |task: Task<()>| async move { Ok(task.set_output(42)?) },
    );
    tokio::spawn(
        Consumer::new(store)
            .handler(handler)
            .run(std::future::pending::<()>()),
    );

    assert_eq!(
        client.get("/api/tasks/1/wait?timeout=2s").await.json(202)["status"],
        "pending"
    );
    assert_eq!(
        client.get("/api/tasks/1/wait").await.json(200)["output"],
        42
    );
    client.get("/api/tasks/2/wait").await.json(404);
}

#[tokio::test]
async fn a_kind_is_paused_and_limited_one_setting_at_a_time() {
    let (store, client) = open();
    let path = format!("/api/kinds/{}", encoded("邮件/送"));
    let limit = async |body| {
        client
            .send("PATCH", &format!("{path}/limits"), body)
            .await
            .json(200)
    };

    client.post(&format!("{path}/pause")).await.is(204);
    limit(json!({"concurrency": 4, "rate": "50/s"})).await;
    let expected = json!({"kind": "邮件/送", "paused": true, "concurrency": null, "rate": "50/s"});
    assert_eq!(limit(json!({"concurrency": null})).await, expected);
    assert_eq!(client.get(&path).await.json(200), expected);
    enqueue(&store, NewTask::new("mail", ())).await;
    let list = || client.get("/api/kinds");
    assert_eq!(list().await.column("kind"), json!(["mail", "邮件/送"]));
    assert_eq!(list().await.column("paused"), json!([false, true]));
    assert_eq!(list().await.column("rate"), json!([null, "50/s"]));

    client.post(&format!("{path}/resume")).await.is(204);
    let limits = KindLimits::new().rate(Rate::per_second(50));
    assert_eq!(store.kind_state("邮件/送").await.unwrap().limits, limits);
}
