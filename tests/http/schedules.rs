//! The API's routes about schedules.

use serde_json::json;
use taskwheel::{
    http::{Access, AdminRouter, Auth},
    prelude::*,
};

use crate::client::{Client, encoded, open};

#[tokio::test]
async fn a_schedule_lives_its_whole_life() {
    let (store, client) = open();
    let path = format!("/api/schedules/{}", encoded("日报/1"));
    let body = json!({
        "name": "日报/1", "cron": "0 0 2 * * ?", "timezone": "Asia/Shanghai", "kind": "report",
        "payload": {"to": "ada"}, "group": "Finance", "overlap": "skip", "max_attempts": 3,
    });
    let saved_by_notepad = format!("\u{feff}{body}\r\n");
    let created = client
        .send("POST", "/api/schedules", saved_by_notepad)
        .await
        .json(201);
    for (field, value) in body.as_object().unwrap() {
        assert_eq!(&created[field], value);
    }
    assert!(
        created["next_fire"]
            .as_str()
            .unwrap()
            .ends_with("T02:00:00+08:00")
    );
    client
        .send("POST", "/api/schedules", &body)
        .await
        .blames(409, "name");

    store.save(Schedule::new("other", "@daily")).await.unwrap();
    assert_eq!(
        client
            .get("/api/schedules?group=finance")
            .await
            .column("name"),
        json!(["日报/1"])
    );

    let run = async || client.post(&format!("{path}/run")).await.json(200);
    assert_eq!(run().await, json!({"task": 1, "skipped": false}));
    assert_eq!(run().await, json!({"task": null, "skipped": true}));
    assert_eq!(
        client.get(&format!("{path}/history")).await.column("task"),
        json!([1])
    );

    client.post(&format!("{path}/pause")).await.is(204);
    let paused = client.get(&path).await.json(200);
    assert_eq!(
        (&paused["next_fire"], &paused["skips"]),
        (&json!(null), &json!(1))
    );
    client.post(&format!("{path}/resume")).await.is(204);
    assert!(store.schedule("日报/1").await.unwrap().is_enabled());

    client.send("DELETE", &path, "").await.is(204);
    client.get(&path).await.json(404);
}

#[tokio::test]
async fn an_edit_changes_what_it_names_and_never_overwrites_another() {
    let (store, client) = open();
    let report = Schedule::new("report", "@daily").group("Finance");
    store
        .save(report.clone().timezone("Asia/Tokyo"))
        .await
        .unwrap();
    let version = client.get("/api/schedules").await.column("version")[0].clone();
    let edit = async |body| client.send("PATCH", "/api/schedules/report", body).await;

    edit(json!({"cron": "@hourly"}))
        .await
        .blames(422, "version");
    edit(json!({"version": version, "name": "other"}))
        .await
        .blames(422, "name");
    let edited = edit(json!({"version": version, "cron": "@hourly", "timezone": null})).await;
    assert_ne!(edited.json(200)["version"], version);
    edit(json!({"version": version, "cron": "@weekly"}))
        .await
        .blames(409, "version");
    assert_eq!(
        store.schedule("report").await.unwrap(),
        report.cron("@hourly")
    );
}

#[tokio::test]
async fn an_invalid_row_is_listed_with_its_reason_and_can_be_mended() {
    let (store, client) = open();
    let broken = Schedule::invalid("report", "its cron is not text");
    store
        .swap_schedule("report", None, Some(&broken))
        .await
        .unwrap();

    let listed = client
        .get("/api/schedules/report")
        .await
        .says("not text")
        .json(200);
    client.post("/api/schedules/report/run").await.json(422);
    let mend = json!({"version": listed["version"], "cron": "@daily"});
    let mended = client.send("PATCH", "/api/schedules/report", mend).await;
    assert_eq!(mended.json(200)["error"], json!(null));
}

#[tokio::test]
async fn a_read_only_source_is_listed_refreshed_and_run_but_not_edited() {
    let (store, source) = (
        MemoryStore::new(),
        vec![Schedule::new("report", "0 2 1 1 *")],
    );
    let scheduler =
        DynamicScheduler::new(source.clone(), store.clone()).default_timezone("Asia/Tokyo");
    let operations = Operations::new(store)
        .source(source)
        .scheduler(scheduler.handle());
    tokio::spawn(scheduler.run(std::future::pending::<()>()));
    let client = Client::new(AdminRouter::new(operations, Auth::anyone(Access::ReadWrite)).build());

    assert_eq!(
        client.post("/api/refresh").await.column("name"),
        json!(["report"])
    );
    client.get("/api/schedules").await.says("T02:00:00+09:00");
    assert_eq!(
        client.post("/api/schedules/report/run").await.json(200)["task"],
        1
    );
    let fires = client.get("/api/fires?cron=0+9+*+*+*").await;
    assert_eq!(fires.text.matches("T09:00:00+09:00").count(), 5);

    let edits = [
        ("POST", "/api/schedules"),
        ("PATCH", "/api/schedules/report"),
        ("DELETE", "/api/schedules/report"),
        ("POST", "/api/schedules/report/pause"),
        ("GET", "/schedules/new"),
        ("GET", "/schedules/edit?name=report"),
    ];
    for (method, path) in edits {
        let reply = client.send(method, path, json!({"version": "1"})).await;
        assert_eq!(
            reply.says("read-only source").status,
            501,
            "{method} {path}"
        );
    }
    for path in ["/schedules", "/schedules/show?name=report"] {
        let page = client.get(path).await.says("Run now");
        page.lacks("Edit")
            .lacks("Pause")
            .lacks("Delete")
            .lacks("New schedule");
    }
    client.get("/schedules").await.says("Refresh the scheduler");
    client.post("/schedules/refresh").await.is(303);
}
