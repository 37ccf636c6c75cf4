//! Many tasks in one request.

use serde_json::json;

use crate::client::open;

#[tokio::test]
async fn an_array_is_enqueued_whole_with_an_answer_for_each_task() {
    let (_, client) = open();
    let keyed = json!({"kind": "mail", "key": "a", "payload": "Ada"});
    let body = json!([keyed, {"kind": "sms", "delay": "5m"}, keyed]);
    let answer = |id, duplicate| json!({"id": id, "duplicate": duplicate, "status": "pending"});
    assert_eq!(
        client.send("POST", "/api/tasks", body).await.json(201),
        json!({"items": [answer(1, false), answer(2, false), answer(1, true)]})
    );
    let padded = format!("\u{feff}\r\n [{keyed}]");
    client.send("POST", "/api/tasks", padded).await.is(200);
    let misplaced = client.send("POST", "/api/tasks?key=b", json!({"kind": "mail"}));
    misplaced.await.is(400).says("no query string");
    let none = client.send("POST", "/api/tasks", "[]").await.json(200);
    assert_eq!(none, json!({"items": []}));
}

#[tokio::test]
async fn a_bad_task_in_an_array_is_named_and_none_is_enqueued() {
    let (_, client) = open();
    let good = json!({"kind": "mail"});
    for (bad, status, reason) in [
        (json!({"kind": "mail", "key": ""}), 422, "invalid key"),
        (json!({"kind": "mail", "dely": "5m"}), 422, "unknown field"),
        (json!(["mail"]), 400, "not a JSON object"),
    ] {
        let reply = client.send("POST", "/api/tasks", json!([good, bad])).await;
        reply.is(status).says("at index 1").says(reason);
    }
    let cut_short = client.send("POST", "/api/tasks", format!("[{good}")).await;
    cut_short.is(400).says("not a JSON array");
    let long = client
        .send("POST", "/api/tasks", json!(vec![good; 10_001]))
        .await;
    long.is(413).says("the limit is 10000");
    assert_eq!(client.get("/api/tasks").await.json(200)["items"], json!([]));
}
