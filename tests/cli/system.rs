//! `migrate`, `stats` and `doctor`, and which commands may create a database.

use serde_json::json;
use taskwheel::prelude::*;
use tokio::sync::mpsc;

use crate::{
    shell::{Run, Shell, sqlite},
    support::{Database, Server},
};

#[test]
fn only_a_command_that_adds_something_creates_a_database() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tasks.db");
    let shell = Shell::on(&format!("sqlite://{}", file.display()));
    let look_around = |reason| {
        for line in [
            "stats",
            "doctor",
            "kinds list",
            "tasks list",
            "tasks show 1",
            "tasks why 1",
            "tasks wait 1",
            "tasks retry 1",
            "tasks delete --all --yes",
            "schedules list",
            "schedules show a",
            "schedules history a",
            "serve --read-only --listen 127.0.0.1:0",
        ] {
            shell.run(line).exits(1).remarks(reason);
        }
    };
    look_around("cannot connect to SQLite");
    shell.ok("migrate --print");
    shell.run("enqueue mail {").exits(2);
    shell.run("schedules set report often").exits(2);
    shell.feed("enqueue --file -", "{").exits(1);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    std::fs::write(&file, "").unwrap();
    look_around("taskwheel migrate");
    assert_eq!(file.metadata().unwrap().len(), 0);

    shell.ok("enqueue mail").remarks("have been created");
    shell.ok("enqueue mail").lacks("created");
}

#[tokio::test]
async fn the_printed_sql_makes_a_current_schema() {
    let sql = Shell::on("sqlite:").ok("migrate --print").stdout;
    let database = Database::fresh(Server::Sqlite).await;
    let pool = sqlx::SqlitePool::connect(&format!("{}?mode=rwc", database.url()))
        .await
        .unwrap();
    sqlx::raw_sql(sqlx::AssertSqlSafe(sql))
        .execute(&pool)
        .await
        .unwrap();
    assert_eq!(
        Shell::on(database.url()).json("migrate"),
        json!({"migrated": false})
    );
}

#[test]
fn the_option_overrides_the_variable_and_one_is_needed() {
    Shell::on("redis://")
        .ok("migrate --print --database-url mysql:")
        .prints("InnoDB");
    Shell::on("redis://")
        .run("stats")
        .exits(2)
        .remarks("must start with");
    for shell in [Shell::default(), Shell::on("")] {
        shell.run("stats").exits(2).remarks("DATABASE_URL");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_consumer_in_another_process_is_counted_diagnosed_and_cancelled() {
    let (shell, store, _database) = sqlite().await;
    shell.ok("doctor").prints("No trouble found.");
    let (started, mut starts) = mpsc::unbounded_channel();
    let handler = handler_fn("EX-7", move |task: Task<()>| {
        started.send(()).unwrap();
        async move {
            task.cancelled().await;
            Err(TaskError::interrupted())
        }
    });
    tokio::spawn(
        Consumer::new(store)
            .handler(handler)
            .run(std::future::pending::<()>()),
    );
    shell.ok("enqueue EX-7");
    shell.ok("enqueue ex7");
    starts.recv().await.unwrap();

    shell
        .ok("stats")
        .prints("EX-7 0 0 0 0 0 1 0 0 0 -")
        .prints("ex7 1 0 0 0 0 0 0 0 0");
    assert_eq!(
        shell.json("stats")["consumers"][0]["kinds"],
        json!(["EX-7"])
    );
    shell
        .run("doctor")
        .exits(1)
        .prints(r#""EX-7" is spelled nearly the same"#)
        .lacks("stays in processing");
    let diagnosis = shell
        .run("doctor --max-run-time 1ms --json")
        .exits(1)
        .json();
    assert_eq!(diagnosis["findings"][1]["trouble"], "stays_processing");

    shell
        .run("tasks delete 1")
        .exits(1)
        .remarks("cancel it first");
    shell
        .run("tasks delete --status processing")
        .exits(2)
        .remarks("cancel it first")
        .lacks("?");
    shell
        .run("tasks delete --status processing,pending")
        .exits(1)
        .remarks("Delete 1 task?");
    shell.ok("tasks cancel 1");
    shell
        .run("tasks wait 1")
        .exits(1)
        .remarks("it was cancelled");
}

#[tokio::test]
async fn no_command_but_migrate_upgrades_the_schema() {
    let database = Database::fresh(Server::Sqlite).await;
    database.create_version_1().await;
    let shell = Shell::on(database.url());
    for line in [
        "enqueue mail",
        "enqueue --file -",
        "kinds limit mail --concurrency 1",
        "schedules set report @daily",
        "serve --listen 127.0.0.1:0",
        "doctor",
    ] {
        let run = shell.run(line).exits(1);
        run.remarks("has version 1").remarks("taskwheel migrate");
    }
    let upgrade = shell.ok("migrate --print --from 1");
    let upgrade = upgrade.prints("ALTER TABLE taskwheel_leases");
    upgrade.lacks("CREATE TABLE IF NOT EXISTS taskwheel_tasks");
    shell.run("migrate --print --from 3").exits(2);
    shell.run("migrate --from 1").exits(2);
    shell.ok("migrate").prints("Migrated");
    shell.ok("enqueue mail");
}

#[tokio::test]
async fn commands_that_race_to_create_the_tables_all_succeed() {
    let database = Database::fresh(Server::Sqlite).await;
    let shell = Shell::on(database.url());
    for child in [(); 6].map(|()| shell.command("enqueue mail").spawn().unwrap()) {
        Run::from(child.wait_with_output().unwrap()).exits(0);
    }
}

sql_tests! {
    doctor_fails_on_a_server_that_takes_no_writes: [postgres],
}

async fn doctor_fails_on_a_server_that_takes_no_writes(database: &Database) {
    let store = database.store().await;
    let read_only = "options=-cdefault_transaction_read_only%3Don";
    let shell = Shell::on(&format!("{}&{read_only}", database.url()));
    let run = shell.run("doctor").exits(1);
    run.remarks("takes no writes").lacks("No trouble");

    store.enqueue(NewTask::new("mail", ())).await.unwrap();
    let run = shell.run("doctor").exits(1);
    run.remarks("takes no writes").prints("no live consumer");
}
