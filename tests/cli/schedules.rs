use serde_json::json;
use taskwheel::prelude::*;

use crate::shell::{consume, sqlite};

#[tokio::test]
async fn an_edit_keeps_what_it_does_not_name() {
    let (shell, store, _database) = sqlite().await;
    let options = "--timezone Asia/Shanghai --dialect unix --kind mail --payload [1] --max-attempts 3 \
                   --overlap queue --misfire skip --group Finance --description 日报 --paused";
    shell
        .ok(&format!("schedules set report '0 2 * * *' {options}"))
        .prints("Created");
    let expected = Schedule::new("report", "0 2 * * *")
        .timezone("Asia/Shanghai")
        .dialect("unix")
        .kind("mail")
        .payload([1])
        .max_attempts(3)
        .overlap("queue")
        .misfire("skip")
        .group("Finance")
        .description("日报")
        .enabled(false);
    assert_eq!(store.schedule("report").await.unwrap(), expected);

    shell
        .ok("schedules set report '0 4 * * *' --kind '' --payload '' --max-attempts ''")
        .prints("until it is resumed");
    let expected = expected
        .cron("0 4 * * *")
        .kind("")
        .payload_json("")
        .max_attempts(None);
    assert_eq!(store.schedule("report").await.unwrap(), expected);

    shell
        .ok("schedules resume report")
        .prints("04:00:00 Asia/Shanghai");
    assert_eq!(shell.json("schedules pause report")["enabled"], false);
    shell
        .ok("schedules list --group finance")
        .prints("report Finance 0 4 * * * Asia/Shanghai paused");
    assert_eq!(
        shell.column("schedules list --group other", "name"),
        json!([])
    );
}

#[tokio::test]
async fn a_mistake_is_named_and_saves_nothing() {
    let (shell, store, _database) = sqlite().await;
    store.save(Schedule::new("report", "@daily")).await.unwrap();
    for (arguments, reason) in [
        ("'0 24 * * *'", "invalid cron"),
        ("'0 0 30 2 *'", "never fire"),
        ("@hourly --timezone CST", "invalid timezone"),
        ("@hourly --payload Ada", "invalid payload"),
        ("@hourly --overlap never", "invalid overlap"),
        ("@hourly --max-attempts many", "invalid max_attempts"),
    ] {
        for name in ["report", "new"] {
            shell
                .run(&format!("schedules set {name} {arguments}"))
                .exits(2)
                .remarks(reason);
        }
    }
    assert_eq!(shell.column("schedules list", "cron"), json!(["@daily"]));
    for command in ["show", "pause", "resume", "run", "delete"] {
        shell
            .run(&format!("schedules {command} reprot"))
            .exits(1)
            .remarks("does not exist");
    }
}

#[tokio::test]
async fn a_run_follows_the_overlap_policy_and_outlasts_its_schedule() {
    let (shell, store, _database) = sqlite().await;
    store
        .save(Schedule::new("report", "@daily").payload("no printer"))
        .await
        .unwrap();
    assert_eq!(
        shell.json("schedules run report"),
        json!({"task": 1, "skipped": false})
    );
    shell.ok("schedules run report").prints("Skipped");
    consume(&store, "report").await;

    shell
        .ok("schedules show report")
        .prints("State active")
        .prints("failed no printer");
    assert_eq!(
        shell.json("schedules show report")["last_run"]["status"],
        "failed"
    );
    shell.ok("schedules delete report");
    shell.ok("schedules list").prints("There is no schedule.");
    assert_eq!(
        shell.column("schedules history report", "error"),
        json!(["no printer"])
    );
}

#[tokio::test]
async fn a_row_that_sql_broke_is_reported_and_can_be_mended() {
    let (shell, store, _database) = sqlite().await;
    let insert = "INSERT INTO taskwheel_schedules (name, cron) VALUES ('report', '0 25 * * *')";
    let sqlite = store.downcast::<sqlx::Sqlite>().unwrap();
    sqlx::raw_sql(insert).execute(sqlite.pool()).await.unwrap();

    shell
        .ok("schedules list")
        .prints("Mistakes\n report invalid cron");
    shell.run("doctor").exits(1).prints("A schedule is invalid");
    shell
        .ok("schedules set report '0 23 * * *'")
        .prints("Saved");
    shell.ok("doctor");
}
