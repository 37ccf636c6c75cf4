//! A failed task that holds its line is named, and letting the line go is confirmed.

use taskwheel::prelude::*;

use crate::client::{Client, open};

/// Task 1 holds up tasks 2 and 3. Task 4 has failed too, and has no serial key.
async fn held() -> (MemoryStore, Client) {
    let (store, client) = open();
    let line = ["export", "erase", "notify"].map(|kind| NewTask::new(kind, ()).serial_key("ada"));
    let tasks = line.into_iter().chain([NewTask::new("export", ())]);
    store.enqueue_all(tasks).await.unwrap();
    let export = handler_fn("export", |_: Task<()>| async {
        Err(TaskError::permanent("no disk"))
    });
    Consumer::new(store.clone())
        .handler(export)
        .run_until_idle()
        .await
        .unwrap();
    (store, client)
}

#[tokio::test]
async fn a_held_line_is_named_at_once_and_leads_to_its_tasks() {
    let (_, client) = held().await;
    let page = client.get("/overview").await.says("A line is held");
    page.says("waiting: 2")
        .says("tasks?serial_key=ada&amp;status=blocked");
    let behind = client.get("/api/tasks?serial_key=ada&status=blocked").await;
    assert_eq!(behind.column("id"), serde_json::json!([3, 2]));
    assert_eq!(
        client.get("/api/tasks/1").await.json(200)["holds_line"],
        true
    );
    client
        .get("/api/tasks/1/explanation")
        .await
        .says("holds_line");
    client
        .get("/tasks/2")
        .await
        .says("behind task 1, which has failed");
}

#[tokio::test]
async fn each_confirmation_says_how_many_tasks_it_lets_go() {
    let (store, client) = held().await;
    client.get("/tasks/1").await.says("1/cancel");
    client.get("/tasks/4").await.lacks("4/cancel");
    for path in [
        "1/cancel",
        "1/delete",
        "delete?error=disk",
        "cancel?status=failed",
    ] {
        client
            .get(&format!("/tasks/{path}"))
            .await
            .says("lets go 2 tasks");
    }
    client
        .get("/tasks/delete?id=1,2")
        .await
        .says("lets go 1 task,");
    for path in [
        "4/delete",
        "delete?all=true",
        "retry?all=true",
        "cancel?all=true",
    ] {
        client
            .get(&format!("/tasks/{path}"))
            .await
            .is(200)
            .lacks("lets go");
    }

    let unnamed = client.post("/api/tasks/cancel?kind=export").await;
    assert_eq!(unnamed.json(200)["count"], 0);
    let form = client
        .get("/tasks/cancel?status=failed")
        .await
        .form("Cancel 1 task");
    let done = client.submit(&form, "").await;
    client.follow(done).await.says("Cancelled 1 task.");
    assert!(!store.find_task(TaskId::new(2)).await.unwrap().blocked);
    client.get("/overview").await.lacks("A line is held");
}
