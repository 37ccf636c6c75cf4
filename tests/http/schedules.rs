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

#[tokio::test]
async fn an_operators_field_is_shown_beside_the_codes_and_can_be_handed_back() {
    let (store, client) = open();
    let declared = Schedule::new("report", "0 2 * * *").payload(json!({"password": "hunter2"}));
    store.declare(declared.clone()).await.unwrap();
    let edited = declared.clone().cron("0 4 * * *").payload(7).group("ops");
    store.save(edited).await.unwrap();

    let shown = client
        .get("/api/schedules/report")
        .await
        .lacks("hunter2")
        .json(200);
    assert_eq!(shown["edited"], json!(["cron", "payload", "group"]));
    assert_eq!(shown["declared"]["cron"], "0 2 * * *");
    let page = client.get("/schedules/show?name=report").await;
    page.says("<code>0 2 * * *</code>").lacks("hunter2");

    let restore = async |query| {
        client
            .post(&format!("/api/schedules/report/restore{query}"))
            .await
    };
    restore("?fields=").await.blames(422, "field");
    assert_eq!(
        restore("?fields=cron").await.json(200)["edited"],
        json!(["payload", "group"])
    );
    client
        .post("/schedules/restore?name=report&field=group")
        .await
        .is(303);
    assert_eq!(
        store.schedule("report").await.unwrap(),
        declared.clone().payload(7)
    );
    restore("").await.is(200);
    assert_eq!(store.schedule("report").await.unwrap(), declared);
}

#[tokio::test]
async fn an_operators_limit_is_shown_beside_the_codes_and_can_be_handed_back() {
    let (store, client) = open();
    client.post("/api/kinds/mail/restore").await.json(409);
    let declared = KindLimits::new().concurrency(4).rate(Rate::per_second(50));
    store.declare_limits("mail", declared).await.unwrap();
    store.set_limits("mail", KindLimits::new()).await.unwrap();
    client
        .get("/kinds")
        .await
        .says("In the code: 4")
        .says("In the code: 50/s");

    let kind = client
        .post("/api/kinds/mail/restore?fields=rate")
        .await
        .json(200);
    assert_eq!(
        json!([
            kind["concurrency"],
            kind["rate"],
            kind["declared"]["concurrency"]
        ]),
        json!([null, "50/s", 4])
    );
    client
        .post("/kinds/restore?kind=mail&field=concurrency")
        .await
        .is(303);
    assert_eq!(store.kind_state("mail").await.unwrap().limits, declared);
    client.get("/kinds").await.lacks("In the code");
}

#[tokio::test]
async fn a_save_says_what_is_missing_and_a_reset_cancels_the_pending_runs() {
    let (_, client) = open();
    let body = json!({"name": "report", "cron": "@daily"});
    let created = client.send("POST", "/api/schedules", body).await;
    let created = created.says("no live consumer handles").json(201);
    assert_eq!(
        (&created["unread"], &created["declared"]),
        (&json!(true), &json!(null))
    );
    let page = client.get("/schedules/show?name=report").await;
    page.says("no live consumer handles")
        .says("no live scheduler reads");

    client.post("/api/schedules/report/run").await.is(200);
    client
        .get("/schedules/reset?name=report")
        .await
        .says("Reset the schedule report?");
    assert_eq!(
        client.post("/api/schedules/report/reset").await.json(200),
        json!({"count": 1})
    );
    client.post("/schedules/reset?name=report").await.is(303);
    client.post("/api/schedules/absent/reset").await.json(404);
}

#[tokio::test]
async fn the_editor_reads_a_cron_as_the_scheduler_of_another_process_does() {
    let (store, client) = open();
    let scheduler = DynamicScheduler::new(store.clone(), store.clone());
    let scheduler = scheduler
        .default_dialect(Dialect::Spring)
        .default_timezone("Asia/Tokyo");
    let handle = scheduler.handle();
    tokio::spawn(scheduler.run(std::future::pending::<()>()));
    handle.refresh().await.unwrap();

    let body = json!({"name": "report", "cron": "0 0 9 ? * 2"});
    let mut saved = client.send("POST", "/api/schedules", body).await.json(201);
    for (field, value) in [("description", "Weekly"), ("cron", "0 0 9 ? * 3")] {
        let edit = json!({"version": saved["version"], field: value});
        saved = client
            .send("PATCH", "/api/schedules/report", edit)
            .await
            .json(200);
    }
    let next = handle.refresh().await.unwrap()[0].next_fire.unwrap();
    assert_eq!(next.format("%a %R").to_string(), "Wed 00:00");
    let previewed = client.get("/api/fires?cron=0+0+9+?+*+3").await.json(200);
    let expected = json!(next.format("%FT09:00:00+09:00").to_string());
    assert_eq!(
        [&saved["next_fire"], &previewed["items"][0]],
        [&expected; 2]
    );
}

#[tokio::test]
async fn a_schedule_store_never_replaces_the_source_that_the_operations_have() {
    let store = MemoryStore::new();
    store.save(Schedule::new("stored", "@daily")).await.unwrap();
    let client = |operations| {
        let router = AdminRouter::new(operations, Auth::anyone(Access::ReadWrite));
        Client::new(router.schedule_store(store.clone()).build())
    };
    let own = client(Operations::new(store.clone()).source([Schedule::new("own", "@daily")]));
    assert_eq!(
        own.get("/api/schedules").await.column("name"),
        json!(["own"])
    );
    own.post("/api/schedules/stored/pause").await.json(501);
    let same = client(Operations::new(store.clone()).source(store.clone()));
    same.post("/api/schedules/stored/pause").await.is(204);
}
