//! Calendars, fixed delays and backfills, in the API and the dashboard.

use serde_json::json;
use taskwheel::prelude::*;

use crate::client::open;

#[tokio::test]
async fn the_api_edits_and_previews_a_calendar_and_shows_its_end() {
    let (_, client) = open();
    let body = json!({
        "name": "sale", "cron": "0 9 * * *", "starts_at": "2200-01-01", "ends_at": "2200-01-03",
        "except": "2200-01-01", "jitter": "5m", "shards": 4,
    });
    let created = client.send("POST", "/api/schedules", &body).await.json(201);
    for (field, value) in body.as_object().unwrap() {
        assert_eq!(&created[field], value);
    }
    assert_eq!(created["next_fire"], "2200-01-02T09:00:00Z");
    let query = "cron=@daily&starts_at=2200-01-01&ends_at=2200-01-02&except=2200-01-01";
    let fires = client.get(&format!("/api/fires?{query}")).await.json(200);
    assert_eq!(fires["items"], json!(["2200-01-02T00:00:00Z"]));

    let mut edit = json!({"version": created["version"], "ends_at": "2001-01-01"});
    client
        .send("PATCH", "/api/schedules/sale", &edit)
        .await
        .blames(422, "ends_at");
    edit["starts_at"] = json!(null);
    let ended = client
        .send("PATCH", "/api/schedules/sale", &edit)
        .await
        .json(200);
    assert_eq!(
        [&ended["ended"], &ended["error"]],
        [&json!(true), &json!(null)]
    );
    client
        .get("/schedules")
        .await
        .says(">ended<")
        .lacks("invalid");
    client
        .get("/schedules/edit?name=sale")
        .await
        .says("It has ended");
}

#[tokio::test]
async fn the_editor_saves_and_previews_a_calendar_and_a_fixed_delay() {
    let (store, client) = open();
    let typed = "name=sale&enabled=true&cron=@daily&starts_at=2200-01-01&except=2200-01-01%0D%0A2200-01-02&jitter=5m&shards=";
    let preview = client.send("POST", "/schedules/preview", typed).await;
    preview
        .says("Fri 2200-01-03 00:00:00")
        .says("delayed by up to 5m");
    let form = client.get("/schedules/new").await.form("Save");
    let refused = client.submit(&form, &format!("{typed}many")).await;
    refused.is(422).says(r#"name="shards" aria-invalid"#);
    let saved = client.submit(&form, &format!("{typed}4")).await;
    client
        .follow(saved)
        .await
        .says("2200-01-01\n2200-01-02")
        .says("up to 5m");
    assert_eq!(store.schedule("sale").await.unwrap().get_shards(), Some(4));

    let poll = Schedule::new("poll", "@after 30s");
    store.save(poll.clone()).await.unwrap();
    store.fire_now(&poll).await.unwrap();
    let editor = client.get("/schedules/edit?name=poll").await;
    editor
        .says("30s after the run before it has ended")
        .lacks("<time");
    client
        .get("/schedules/show?name=poll")
        .await
        .lacks("Backfill")
        .lacks(">ended<");
}

#[tokio::test]
async fn a_backfill_is_shown_before_it_is_enqueued_and_is_safe_to_repeat() {
    let (store, client) = open();
    store
        .save(Schedule::new("bill", "@daily").timezone("Asia/Shanghai"))
        .await
        .unwrap();
    let send = async |body| {
        client
            .send("POST", "/api/schedules/bill/backfill", body)
            .await
    };
    let instants = ["2020-01-01T00:00:00+08:00", "2020-01-02T00:00:00+08:00"];
    let period = json!({"from": "2020-01-01", "to": "2020-01-03"});
    let misplaced = client.send("POST", "/api/schedules/bill/backfill?dry_run=true", period);
    misplaced.await.is(400).says("no query string");
    for (dry_run, added) in [(true, 0), (false, 2), (false, 0)] {
        let body = json!({"from": "2020-01-01", "to": "2020-01-03", "dry_run": dry_run});
        assert_eq!(
            send(body).await.json(200),
            json!({"instants": instants, "added": added})
        );
    }
    send(json!({"from": "soon", "to": "now"}))
        .await
        .blames(422, "from");

    client
        .get("/schedules/show?name=bill")
        .await
        .says("backfill?name=bill");
    let page = async |period| {
        client
            .get(&format!("/schedules/backfill?name=bill&{period}"))
            .await
    };
    page("").await.is(200).lacks("Enqueue the tasks");
    page("from=2020-01-02&to=2020-01-01")
        .await
        .is(422)
        .says("invalid to");
    page("from=now&to=in+5d").await.says("no past instant");
    let plan = page("from=2020-01-02&to=2020-01-06")
        .await
        .says("Sun 2020-01-05 00:00:00 Asia/Shanghai");
    let done = client.submit(&plan.form("Enqueue the tasks"), "").await;
    client.follow(done).await.says("Enqueued 3 tasks.");
}
