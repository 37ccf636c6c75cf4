//! Rows that people write by hand.

use std::{future::pending, process::Command};

use chrono::{SubsecRound, Utc};
use serde::Deserialize;
use taskwheel::{
    Retention,
    store::{PruneRequest, RecoverRequest},
};
use tokio::task::JoinSet;

use super::*;
use crate::support::sql;

sql_tests! {
    the_public_statements_work,
    a_broken_payload_fails_alone_and_says_where,
    a_row_with_odd_values_stops_no_other,
    a_status_set_by_hand_cannot_strand_a_line,
    a_bad_schedule_row_is_named_and_the_others_fire,
    every_edit_of_a_schedule_changes_the_revision,
    deleting_a_schedule_and_pruning_leave_its_unfinished_tasks,
}

/// The system's SQLite is often older than the one that is built into the store.
#[tokio::test]
#[ignore = "needs the sqlite3 shell"]
async fn the_sqlite_shell_adds_a_task_that_is_due_now() {
    let database = Database::fresh(Server::Sqlite).await;
    let store = database.store().await;
    let file = sql(&store, "SELECT file FROM pragma_database_list")
        .await
        .remove(0);
    let insert = "INSERT OR IGNORE INTO taskwheel_tasks (kind, task_key) VALUES ('greet', 'ada')";
    let before = Utc::now().trunc_subsecs(3);
    let shell = Command::new("sqlite3").args([&file, insert]).status();
    assert!(shell.unwrap().success());
    let task = store.find_task_by_key("greet", "ada").await.unwrap();
    assert!((before..=Utc::now()).contains(&task.run_at), "{task:?}");
    assert_eq!(task.created_at, task.run_at);
}

async fn the_public_statements_work(database: &Database) {
    let store = database.store().await;
    let insert = r#"INSERT INTO taskwheel_tasks (kind, task_key, payload) VALUES ('greet', 'greet-ada', '"Ada"')"#;
    let select = "SELECT id, kind, task_key, status, attempts, last_error FROM taskwheel_tasks";
    sql(&store, insert).await;
    assert_eq!(
        sql(&store, select).await,
        ["1|greet|greet-ada|pending|0|NULL"]
    );
    let again = store
        .enqueue(NewTask::new("greet", "Ada").key("greet-ada"))
        .await;
    assert!(again.unwrap().is_duplicate());
    let greet = handler_fn("greet", |task: Task<String>| async move {
        Err(TaskError::permanent(format!(
            "{} isn't in: 不在\0",
            task.payload()
        )))
    });
    Consumer::new(store.clone())
        .handler(greet)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(
        sql(&store, select).await,
        ["1|greet|greet-ada|failed|1|Ada isn't in: 不在\u{fffd}"]
    );

    sql(
        &store,
        "INSERT INTO taskwheel_schedules (name, cron) VALUES ('report', '0 0 2 * * ?')",
    )
    .await;
    assert_eq!(
        store.schedules().await.unwrap(),
        [Schedule::new("report", "0 0 2 * * ?")]
    );
    store.pause_schedule("report").await.unwrap();
    let update = "UPDATE taskwheel_schedules SET cron = '0 0/5 * * * ?', timezone = 'Asia/Shanghai', \
                  enabled = TRUE WHERE name = 'report'";
    sql(&store, update).await;
    let edited = Schedule::new("report", "0 0/5 * * * ?").timezone("Asia/Shanghai");
    assert_eq!(store.schedules().await.unwrap(), [edited]);
}

async fn a_broken_payload_fails_alone_and_says_where(database: &Database) {
    #[derive(Deserialize)]
    struct Bill {
        cents: u64,
    }

    let store = database.store().await;
    let deep = format!(r#"{{"cents": {}"#, "[".repeat(100_000));
    let rows = [
        (r#"{"cents": 7}"#, "succeeded|NULL"),
        (r#"{"cents": "7"}"#, "at `cents`"),
        ("{}", "missing field `cents`"),
        ("{cents: 7}", "cannot decode"),
        ("", "cannot decode"),
        (&deep, "cannot decode"),
        (" {\r\n\t\"cents\": 7 }\r\n", "succeeded|NULL"),
        ("\u{feff}{\"cents\": 7}", "succeeded|NULL"),
    ];
    let values = rows
        .map(|(payload, _)| format!("('bill', '{payload}')"))
        .join(", ");
    sql(
        &store,
        &format!("INSERT INTO taskwheel_tasks (kind, payload) VALUES {values}"),
    )
    .await;
    let bill = handler_fn("bill", |task: Task<Bill>| async move {
        assert_eq!(task.payload().cents, 7);
        Ok(())
    });
    let counts = Consumer::new(store.clone())
        .handler(bill)
        .run_until_idle()
        .await
        .unwrap();
    let ends = sql(
        &store,
        "SELECT status, last_error FROM taskwheel_tasks ORDER BY id",
    )
    .await;
    for (end, (_, expected)) in ends.iter().zip(rows) {
        assert_says(end, &[expected]);
    }
    assert_eq!((counts.succeeded, counts.retried, counts.failed), (3, 2, 3));
}

async fn a_row_with_odd_values_stops_no_other(database: &Database) {
    let store = database.store().await;
    let (earliest, latest) = match database.server() {
        Server::Sqlite => ("-9223372036854775808", "9223372036854775807"),
        Server::Postgres | Server::PgBouncer => ("'-infinity'", "'infinity'"),
        Server::MySql | Server::MariaDb => ("'1000-01-01'", "'9999-12-31 23:59:59.999999'"),
    };
    let rows = [
        ("run_at", latest),
        ("run_at", earliest),
        ("attempts", "-5"),
        ("attempts", "2147483647"),
        ("max_attempts", "0"),
        ("recoveries", "-1"),
        ("priority", "-32768"),
        ("task_key", "''"),
        ("serial_key", "'line'"),
        ("schedule_name", "'unheard of'"),
        ("metadata", "'[1'"),
        ("failures", "'7'"),
        ("status", "'processing'"),
    ];
    for (column, value) in rows {
        let insert =
            format!("INSERT INTO taskwheel_tasks (kind, {column}) VALUES ('job', {value})");
        sql(&store, &insert).await;
    }
    store.recover(&RecoverRequest::new(10)).await.unwrap();
    let failing = handler_fn("job", |_: Task<()>| async {
        Err(TaskError::permanent("no"))
    });
    let consumer = Consumer::new(store.clone()).handler(failing);
    let counts = soon(consumer.run_until_idle()).await.unwrap();
    assert_eq!(counts.failed as usize, rows.len() - 1);
    let left = "SELECT id, status FROM taskwheel_tasks WHERE status <> 'failed'";
    assert_eq!(sql(&store, left).await, ["1|pending"]);
}

async fn a_status_set_by_hand_cannot_strand_a_line(database: &Database) {
    let store = database.store().await;
    let line = [1, 2].map(|n| task(n).serial_key("line"));
    store.enqueue_all(line).await.unwrap();
    settle(
        &store,
        &claim(&store, &lease(&store).await, 1).await,
        SUCCESS,
    )
    .await;
    let mut connection = Session::connection(&store).await;
    for (key, status) in [(1, "pending"), (2, "cancelled")] {
        let edit =
            format!("UPDATE taskwheel_tasks SET status = '{status}' WHERE task_key = '{key}'");
        assert_says(
            connection.try_sql(&edit).await.unwrap_err(),
            &["finished_at_matches_status"],
        );
    }
}

async fn a_bad_schedule_row_is_named_and_the_others_fire(database: &Database) {
    let store = database.store().await;
    let bad = [
        ("cron", "'every day'"),
        ("dialect", "'klingon'"),
        ("max_attempts", "-1"),
        ("misfire", "'twice'"),
        ("overlap", "'merge'"),
        ("payload", "'{oops'"),
        ("timezone", "'Mars/Olympus'"),
    ];
    let mut script = "INSERT INTO taskwheel_schedules (name, cron, timezone, overlap, kind) \
                      VALUES ('typed', ' * * * * *\t* ', 'europe/berlin ', 'SKIP', '');"
        .to_owned();
    for (column, value) in bad {
        script += &format!(
            "INSERT INTO taskwheel_schedules (name, cron) VALUES ('{column}', '* * * * * *');
             UPDATE taskwheel_schedules SET {column} = {value} WHERE name = '{column}';"
        );
    }
    sql(&store, &script).await;
    let scheduler = DynamicScheduler::new(store.clone(), store.clone());
    let handle = scheduler.handle();
    let _running = JoinSet::from_iter([scheduler.run(pending::<()>())]);

    let states = handle.refresh().await.unwrap();
    for (state, (column, _)) in states.iter().zip(bad) {
        assert_says(
            state.error.as_ref().expect(column),
            &[&format!("invalid {column}")],
        );
    }
    assert_eq!(handle.health().warnings().len(), bad.len());
    let fired = || sql(&store, "SELECT kind FROM taskwheel_tasks ORDER BY id");
    until(async || !fired().await.is_empty()).await;
    sql(
        &store,
        "UPDATE taskwheel_schedules SET timezone = NULL WHERE name = 'timezone'",
    )
    .await;
    until(async || fired().await.len() > 1).await;
    assert_eq!(fired().await, ["typed", "timezone"]);

    store
        .save(Schedule::new("max_attempts", "@daily"))
        .await
        .unwrap();
    store.delete_schedule("payload").await.unwrap();
    handle.refresh().await.unwrap();
    assert_eq!(handle.health().warnings().len(), bad.len() - 3);
}

async fn every_edit_of_a_schedule_changes_the_revision(database: &Database) {
    let store = database.store().await;
    let mut last = store.revision().await.unwrap();
    for edit in [
        "INSERT INTO taskwheel_schedules (name, cron) VALUES ('a', '@daily'), ('b', '@daily')",
        "UPDATE taskwheel_schedules SET cron = '@hourly'",
        "UPDATE taskwheel_schedules SET enabled = FALSE WHERE name = 'a'",
        "UPDATE taskwheel_schedules SET name = 'A' WHERE name = 'a'",
        "UPDATE taskwheel_schedules SET payload = '1' WHERE name = 'b'",
        "DELETE FROM taskwheel_schedules WHERE name = 'A'",
        "DELETE FROM taskwheel_schedules",
    ] {
        sql(&store, edit).await;
        let revision = store.revision().await.unwrap();
        assert_ne!(revision, last, "{edit}");
        last = store.revision().await.unwrap();
        assert_eq!(revision, last);
    }
}

async fn deleting_a_schedule_and_pruning_leave_its_unfinished_tasks(database: &Database) {
    let store = database.store().await;
    let schedule = Schedule::new("job", "@daily").overlap(Overlap::Queue);
    store.save(schedule.clone()).await.unwrap();
    for _ in 0..3 {
        store.fire_now(&schedule).await.unwrap();
    }
    let lease = lease(&store).await;
    settle(&store, &claim(&store, &lease, 1).await, SUCCESS).await;
    let running = claim(&store, &lease, 1).await;

    store.delete_schedule("job").await.unwrap();
    let prune = PruneRequest::new(["job"], Retention::default().finished(Duration::ZERO), 100);
    assert_eq!(store.prune(&prune).await.unwrap(), 1);
    assert_eq!(
        settle(&store, &running, SUCCESS).await,
        [Settled::Applied(Status::Succeeded)]
    );
    assert_eq!(claim(&store, &lease, 1).await.len(), 1);
}
