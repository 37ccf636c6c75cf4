//! The dashboard and the API, on a schedule table of the user's own.
#![cfg(feature = "sqlite")]

use serde_json::json;
use taskwheel::{
    ScheduleField, SqlSchedules,
    http::{Access, AdminRouter, Auth},
    prelude::*,
    sqlx,
};

use crate::client::Client;

#[tokio::test]
async fn the_editor_shows_and_saves_only_the_fields_that_the_table_keeps() {
    let store = SqliteStore::connect("sqlite::memory:").await.unwrap();
    let create = "CREATE TABLE jobs (name TEXT, cron TEXT, remark TEXT); INSERT INTO jobs VALUES ('bill', '0 0 9 ? * 2', NULL)";
    sqlx::raw_sql(create).execute(store.pool()).await.unwrap();
    let table = SqlSchedules::new(store.clone(), "jobs")
        .description("remark")
        .fixed(ScheduleField::Dialect, "quartz");
    let admin = AdminRouter::new(Operations::new(store), Auth::anyone(Access::ReadWrite));
    let client = Client::new(admin.schedule_store(table.clone()).build());

    let mut editor = client
        .get("/schedules/edit?name=bill")
        .await
        .says(">Mon ")
        .says(r#"name="description""#);
    for hidden in ["timezone", "dialect", "enabled", "payload", "except"] {
        editor = editor.lacks(&format!(r#"name="{hidden}""#));
    }
    let saved = client
        .submit(
            &editor.form("Save"),
            "cron=0+0+9+?+*+3&description=Tuesdays",
        )
        .await;
    client
        .follow(saved)
        .await
        .says("Saved.")
        .says("Tuesdays")
        .lacks("Pause");
    let form = client.get("/schedules/new").await.form("Save");
    client
        .submit(&form, "name=new&cron=0+0+9+?+*+4")
        .await
        .is(303);
    let new = Schedule::new("new", "0 0 9 ? * 4").dialect("quartz");
    assert_eq!(table.schedule("new").await.unwrap(), new);

    let version = client.get("/api/schedules/bill").await.json(200)["version"].clone();
    let edit = json!({"version": version, "timezone": "Asia/Shanghai"});
    client
        .send("PATCH", "/api/schedules/bill", edit)
        .await
        .blames(422, "timezone");
    client
        .post("/api/schedules/bill/pause")
        .await
        .blames(422, "enabled");
}
