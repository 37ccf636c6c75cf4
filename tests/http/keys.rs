//! Enqueueing, key policies, expiry, rescheduling and failure hooks.

use std::time::Duration;

use serde_json::json;
use taskwheel::{prelude::*, store::Lease};

use crate::client::open;

#[tokio::test]
async fn a_task_is_enqueued_replaced_and_rescheduled() {
    let (_, client) = open();
    let body = json!({"kind": "sync", "payload": 1, "throttle": "k", "period": "5m", "expires_at": "2090-01-01T00:00:00Z"});
    client.send("POST", "/api/tasks", &body).await.is(201);
    let again = client.send("POST", "/api/tasks", &body).await.json(200);
    assert_eq!(
        (&again["id"], &again["replaced"]),
        (&json!(1), &json!(true))
    );
    let lacking = json!({"kind": "sync", "throttle": "k"});
    client
        .send("POST", "/api/tasks", lacking)
        .await
        .blames(422, "period");

    let time = json!({"run_at": "2080-01-01T00:00:00Z"});
    client
        .send("POST", "/api/tasks/1/reschedule", &time)
        .await
        .is(204);
    let task = client.get("/api/tasks/1").await.json(200);
    assert_eq!(
        task["policy"],
        json!({"key": "k", "rule": "throttle", "period_seconds": 300.0})
    );
    assert_eq!(
        (&task["run_at"], &task["expires_at"]),
        (&time["run_at"], &body["expires_at"])
    );
    let page = client.get("/tasks/1").await.says("throttle, once in 5m");
    page.says("Expires")
        .says("it is throttled")
        .lacks("taskwheel:key:");
}

#[tokio::test]
async fn a_pending_task_is_rescheduled_on_its_page() {
    let (store, client) = open();
    let id = store.enqueue(NewTask::new("remind", 7)).await.unwrap().id();
    let form = client.get("/tasks/1").await.form("Reschedule the task");
    let unreadable = client.submit(&form, "run_at=soon").await;
    unreadable.is(422).says("soon");
    let form = client.get("/tasks/1").await.form("Reschedule the task");
    let reply = client.submit(&form, "run_at=2080-01-31+09:00").await;
    client.follow(reply).await.says("Rescheduled.");
    let due = store.find_task(id).await.unwrap().run_at;
    assert_eq!(due.to_rfc3339(), "2080-01-31T09:00:00+00:00");
    store.cancel_task(id).await.unwrap();
    client.get("/tasks/1").await.lacks("Reschedule the task");
}

#[tokio::test]
async fn a_hook_is_set_shown_and_missed_by_no_diagnosis() {
    let (store, client) = open();
    let lease = Lease::new(["charge"], Duration::from_secs(3600));
    store.open_lease(&lease).await.unwrap();
    let (path, hook) = ("/api/kinds/charge/hook", json!({"hook_kind": "alert"}));
    client.send("PUT", path, hook).await.is(204);
    assert_eq!(
        client.get("/api/kinds/charge").await.json(200)["failure_hook"],
        "alert"
    );
    client.get("/kinds").await.says("On failure");
    client.get("/api/diagnosis").await.says("would not run");
    client.send("DELETE", path, "").await.is(204);
    client.get("/api/diagnosis").await.lacks("would not run");
}
