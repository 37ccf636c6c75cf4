//! Enqueueing, key policies and rescheduling.

use serde_json::json;

use crate::client::open;

#[tokio::test]
async fn a_task_is_enqueued_replaced_and_rescheduled() {
    let (_, client) = open();
    let body = json!({"kind": "sync", "payload": 1, "throttle": "k", "period": "5m"});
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
    assert_eq!(task["run_at"], time["run_at"]);
    let page = client.get("/tasks/1").await.says("throttle, once in 5m");
    page.says("it is throttled").lacks("taskwheel:key:");
}
