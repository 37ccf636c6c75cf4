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
async fn a_row_with_a_stray_space_is_not_taken_for_its_namesake() {
    let (shell, store, database) = sqlite().await;
    store.save(Schedule::new("report", "@daily")).await.unwrap();
    shell.ok("schedules run report");
    let stray = "INSERT INTO taskwheel_schedules (name, cron) VALUES ('report ', '@daily')";
    database.run_script(stray).await;

    let runs = || shell.column("schedules history 'report '", "status");
    assert_eq!(runs(), json!([]));
    let reset = shell.run("schedules reset 'report '");
    reset.exits(2).remarks("ends with a space");
    let deleted = shell.json("schedules delete 'report '");
    assert_eq!(deleted["deleted"], "report ");
    assert_eq!(runs(), json!(["pending"]), "now the space is a slip");
}

#[tokio::test]
async fn a_reset_is_not_taken_for_a_sign_of_a_scheduler() {
    let (shell, store, _database) = sqlite().await;
    store.save(Schedule::new("report", "@daily")).await.unwrap();
    shell.ok("schedules reset report");
    assert_eq!(shell.json("schedules show report")["unread"], true);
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
        .prints("Troubles\n report \"report\" does not fire: invalid cron");
    shell.run("doctor").exits(1).prints("A schedule is invalid");
    shell
        .ok("schedules set report '0 23 * * *'")
        .prints("Saved");
    assert_eq!(shell.column("schedules list", "error"), json!([null]));
}

#[tokio::test]
async fn an_edit_is_shown_beside_the_code_and_can_be_handed_back() {
    let (shell, store, _database) = sqlite().await;
    let (report, limits) = (
        Schedule::new("report", "0 2 * * *"),
        KindLimits::new().concurrency(4),
    );
    store.declare(report.clone()).await.unwrap();
    store.declare_limits("report", limits).await.unwrap();
    shell.ok("schedules set report '0 4 * * *' --group ops");
    shell.ok("kinds limit report --concurrency 9");
    shell
        .ok("schedules show report")
        .prints("cron 0 4 * * * 0 2 * * *");
    shell.ok("kinds list").prints("9 - - 4 at once");

    shell
        .run("schedules restore report zone")
        .exits(2)
        .remarks("timezone");
    shell.ok("schedules restore report cron");
    assert_eq!(store.schedule("report").await.unwrap(), report.group("ops"));
    shell.ok("kinds restore report").prints("4 at once");
}

#[tokio::test]
async fn a_row_that_the_service_does_not_read_is_not_said_to_fire_or_to_stop() {
    let (shell, store, _database) = sqlite().await;
    let scheduler = DynamicScheduler::new([Schedule::new("report", "@yearly")], store.clone());
    let handle = scheduler.handle();
    let (stop, stopping) = tokio::sync::oneshot::channel::<()>();
    let running = tokio::spawn(scheduler.run(stopping));
    handle.refresh().await.unwrap();
    store
        .fire_now(&Schedule::new("report", "@yearly"))
        .await
        .unwrap();
    tokio::task::spawn_blocking(move || {
        shell
            .ok("schedules reset report")
            .prints("cancelled 1 pending task");
        for command in ["set report @daily", "pause report"] {
            shell
                .ok(&format!("schedules {command}"))
                .prints("No live scheduler reads this row")
                .prints("has a schedule of that name in another source");
        }
    })
    .await
    .unwrap();
    drop(stop);
    running.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_calendar_is_set_shown_and_ended() {
    let (shell, store, _database) = sqlite().await;
    let options =
        "--starts-at 2200-01-01 --except 2200-01-01 --except '* * 2 1 *' --jitter 5m --shards 4";
    shell
        .ok(&format!("schedules set sale @daily {options}"))
        .prints("Fri 2200-01-03 00:00:00");
    shell
        .ok("schedules show sale")
        .prints("Jitter 5m")
        .prints("Shards 4")
        .prints("* * 2 1 *");
    shell
        .run("schedules set sale @daily --shards 1001")
        .exits(2)
        .remarks("invalid shards");
    shell
        .ok("schedules set sale @daily --starts-at '' --except '' --ends-at 2001-01-01")
        .prints("It has ended");
    shell.ok("schedules list").prints("ended");
    assert_eq!(store.schedule("sale").await.unwrap().get_except(), None);
}

#[tokio::test]
async fn a_backfill_says_what_it_adds() {
    let (shell, _store, _database) = sqlite().await;
    shell.ok("schedules set bill @daily --timezone Asia/Shanghai");
    let backfill = "schedules backfill bill --from 2020-01-01 --to";
    shell
        .ok(&format!("{backfill} 2020-01-03 --dry-run"))
        .prints("2 instants, from Wed 2020-01-01 00:00:00 to Thu 2020-01-02 00:00:00 Asia/Shanghai. Nothing");
    shell
        .ok(&format!("{backfill} 2020-01-03"))
        .prints("Enqueued 2 tasks.");
    shell
        .ok(&format!("{backfill} 2020-01-04"))
        .prints("Enqueued 1 task; 2 had one");
    shell
        .ok("schedules reset bill")
        .prints("cancelled 3 pending tasks");
}

#[tokio::test]
async fn a_mapping_turns_the_command_to_a_table_of_ones_own() {
    let (shell, store, database) = sqlite().await;
    database.run_script("CREATE TABLE jobs (title TEXT, cron TEXT, off INT); INSERT INTO jobs VALUES ('odd', '@daily', 7)").await;
    let mapping = r#"{"table":"jobs","name":"title","enabled":"off","on_off":[0,1],"fixed":{"dialect":"quartz"}}"#;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("\u{feff}{mapping}\r\n")).unwrap();
    let mapped = |line| format!("{line} --schedule-table '{}'", file.path().display());

    shell
        .ok(&format!(
            "schedules set report '0 0 9 ? * 2' --schedule-table '{mapping}'"
        ))
        .prints("Mon");
    shell
        .run(&mapped("schedules set report '0 0 9 ? * 2' --timezone UTC"))
        .exits(2)
        .remarks("invalid timezone");
    shell
        .run(&mapped("doctor"))
        .exits(1)
        .prints(r#"off holds "7""#);
    shell.ok(&mapped("schedules pause report"));
    shell.ok(&mapped("schedules delete odd"));
    assert_eq!(
        crate::support::sql(&store, "SELECT * FROM jobs").await,
        ["report|0 0 9 ? * 2|1"]
    );
    shell.ok("schedules list").prints("There is no schedule");
    shell
        .run("schedules list --schedule-table absent.json")
        .exits(2)
        .remarks("absent.json");
}
