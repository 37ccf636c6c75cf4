//! Each mistake gets JSON, the right status, and the name of its field.

use serde_json::json;
use taskwheel::prelude::*;

use crate::client::open;

#[tokio::test]
async fn a_mistake_in_the_address_names_its_field() {
    let (_, client) = open();
    let mistakes = [
        ("/api/tasks/abc", "id"),
        ("/api/tasks/99999999999999999999", "id"),
        ("/api/tasks?status=done", "status"),
        ("/api/tasks?statsu=failed", "statsu"),
        ("/api/tasks?kind=a&kind=b", "kind"),
        ("/api/tasks?kind=%00", "kind"),
        ("/api/tasks?limit=0", "limit"),
        ("/api/tasks?limit=1001", "limit"),
        ("/api/tasks?limit=-1", "limit"),
        ("/api/tasks?cursor=x", "cursor"),
        ("/api/tasks?since=2030-01-01T09:00:00", "since"),
        ("/api/tasks?until=soon", "until"),
        ("/api/tasks/1/wait?timeout=1h", "timeout"),
        ("/api/series?step=0s", "step"),
        ("/api/series?points=1001", "points"),
        ("/api/schedules/%FF", "name"),
        ("/api/fires", "cron"),
        ("/api/fires?cron=61+*+*+*+*", "cron"),
        ("/api/fires?cron=@daily&timezone=Mars", "timezone"),
    ];
    for (path, field) in mistakes {
        let reply = client.get(path).await;
        assert_eq!(reply.status, 422, "{path}");
        reply.says(&format!("invalid {field}: ")).blames(422, field);
    }
}

#[tokio::test]
async fn a_mistake_in_the_body_names_its_field_and_stores_nothing() {
    let (store, client) = open();
    let mistakes = [
        ("name", json!("")),
        ("name", json!("a\u{0}b")),
        ("cron", json!(5)),
        ("cron", json!("0 0 9 ? * 2")),
        ("timezone", json!("CST")),
        ("dialect", json!("vixie")),
        ("overlap", json!("maybe")),
        ("misfire", json!("twice")),
        ("enabled", json!("yes")),
        ("max_attempts", json!(0)),
        ("max_attempts", json!(-1)),
        ("description", json!("长".repeat(2000))),
        ("payload", json!("x".repeat(1 << 20))),
        ("time_zone", json!("UTC")),
    ];
    for (field, value) in mistakes {
        let mut body = json!({"name": "report", "cron": "@daily"});
        body[field] = value;
        client
            .send("POST", "/api/schedules", body)
            .await
            .blames(422, field);
    }
    for (field, value) in [("rate", json!("fast")), ("concurrency", json!(0))] {
        let reply = client.send("PATCH", "/api/kinds/a/limits", json!({field: value}));
        reply.await.blames(422, field);
    }
    assert_eq!(store.schedules().await.unwrap(), []);
    assert_eq!(store.kinds().await.unwrap(), []);
}

#[tokio::test]
async fn other_failures_are_json_too() {
    let (_, client) = open();
    for body in ["", "[]", "{", r#"{"name": "a"} x"#, "name=a"] {
        client
            .send("POST", "/api/schedules", body)
            .await
            .says("not a JSON object")
            .json(400);
    }
    let huge = json!({"description": "x".repeat(4 << 20)});
    let refusal = client.send("POST", "/api/schedules", huge).await;
    refusal.says("limit of 3211264 bytes").json(413);

    client
        .get("/api/tasks/7")
        .await
        .says("task 7 does not exist")
        .json(404);
    client.get("/api/task").await.json(404);
    let refusal = client.send("PUT", "/api/tasks", "").await;
    assert_eq!(refusal.headers["allow"], "GET,HEAD,POST");
    refusal.json(405);
    client
        .post("/api/refresh")
        .await
        .says("there is no scheduler to refresh")
        .json(501);
}

#[tokio::test]
async fn an_error_quotes_only_the_start_of_a_long_input() {
    let (_, client) = open();
    let body = json!({"名".repeat(100_000): 1});
    let reply = client.send("POST", "/api/schedules", body).await.is(422);
    assert!(reply.text.len() < 5000);
}
