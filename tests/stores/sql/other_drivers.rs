//! The statements that other drivers and languages run.

use chrono::{DateTime, TimeDelta, Utc};
use taskwheel::{
    Error, Statement,
    store::{RecoverRequest, Token},
    testing::TestTask,
};

use super::*;
use crate::support::sql;

sql_tests! {
    the_manuals_insert_is_right_in_a_session_at_plus_eight,
    an_enqueue_statement_stores_what_an_enqueue_does,
    a_stale_completion_statement_is_an_error,
    a_line_goes_on_at_once_after_a_completion_statement,
    recovery_ends_the_session_of_a_stalled_statement: [postgres, mysql, mariadb],
    the_statements_work_under_a_snapshot_and_in_any_mode: [mysql, mariadb],
}

/// A transaction whose session is eight hours ahead of UTC. SQLite's sessions have no zone.
async fn in_shanghai(database: &Database, store: &AnyStore) -> Session {
    let mut tx = Session::begin(store).await;
    match database.server() {
        Server::Sqlite => {}
        Server::Postgres | Server::PgBouncer => {
            _ = tx.sql("SET LOCAL TIME ZONE 'Asia/Shanghai'").await
        }
        Server::MySql | Server::MariaDb => _ = tx.sql("SET time_zone = '+08:00'").await,
    }
    tx
}

async fn commit(store: &AnyStore, statement: Statement) -> sqlx::Result<()> {
    let mut tx = Session::begin(store).await;
    let result = tx.run(statement).await;
    match result {
        Ok(()) => tx.commit().await,
        // A dropped transaction is rolled back only later, and a claim meanwhile skips its task.
        Err(_) => tx.rollback().await,
    }
    result
}

#[track_caller]
fn assert_about(time: DateTime<Utc>, expected: DateTime<Utc>) {
    let gap = (time - expected).abs();
    assert!(gap < TimeDelta::minutes(1), "{time} is not {expected}");
}

async fn the_manuals_insert_is_right_in_a_session_at_plus_eight(database: &Database) {
    let heading = match database.server() {
        Server::Sqlite => "-- SQLite\n",
        Server::Postgres | Server::PgBouncer => "-- PostgreSQL\n",
        Server::MySql | Server::MariaDb => "-- MySQL and MariaDB\n",
    };
    let manual = include_str!("../../../docs/other-drivers.md");
    let (_, rest) = manual.split_once(heading).unwrap();
    let (insert, _) = rest.split_once("```").unwrap();
    let store = database.store().await;
    let ahead = store.enqueue(task(1).serial_key("user-3")).await.unwrap();
    let mut tx = in_shanghai(database, &store).await;
    tx.sql(insert).await;
    tx.sql(&insert.replace("{\"order\": 7}", "8")).await;
    tx.commit().await;

    let added = store.find_task_by_key("remind", "order-7").await.unwrap();
    assert_eq!((&*added.payload, added.priority), (r#"{"order": 7}"#, 5));
    assert_eq!(added.metadata["tenant"], "acme");
    assert_about(added.created_at, Utc::now());
    assert_about(added.run_at, Utc::now() + TimeDelta::minutes(5));
    assert_eq!(added.expires_at, "2099-01-31T01:00:00Z".parse().ok());
    assert!(added.blocked && added.id > ahead.id());
    assert_eq!(
        sql(&store, "SELECT kind FROM taskwheel_tasks").await.len(),
        2
    );

    // The same statement, with an expiry that has passed, adds a task that never runs.
    let late = insert.replace("2099", "2019").replace("order-7", "late");
    sql(&store, &late).await;
    store.recover(&RecoverRequest::new(10)).await.unwrap();
    let late = store.find_task_by_key("remind", "late").await.unwrap();
    assert_says(late.last_error.unwrap(), &["expired"]);
}

async fn an_enqueue_statement_stores_what_an_enqueue_does(database: &Database) {
    let store = database.store().await;
    let time = DateTime::from_timestamp_micros(4_000_000_000_000_001).unwrap();
    let full = |key| {
        let task = NewTask::new("job", "'\"\\ \0 租户 😀 ? $1").key(key);
        let task = task.priority(i16::MIN).max_attempts(9).metadata("a", "'");
        let task = task.serial_key("line").continue_on_failure();
        task.attempts_used(2).last_error("no")
    };
    let timed = |key| full(key).run_at(time).expires_at(time + HOUR);
    let mut tx = in_shanghai(database, &store).await;
    for task in [
        timed("statement"),
        task("statement"),
        full("relative").delay(HOUR).expires_in(HOUR * 2),
        NewTask::new("job", ()),
    ] {
        tx.run(store.enqueue_statement(task).unwrap())
            .await
            .unwrap();
    }
    tx.commit().await;
    store.enqueue(timed("enqueue")).await.unwrap();

    let find = async |key| store.find_task_by_key("job", key).await.unwrap();
    let (found, mut expected) = (find("statement").await, find("enqueue").await);
    (expected.id, expected.created_at) = (found.id, found.created_at);
    expected.key.clone_from(&found.key);
    assert_eq!(found, expected);
    let relative = find("relative").await;
    assert_about(relative.run_at, Utc::now() + HOUR);
    assert_about(relative.expires_at.unwrap(), Utc::now() + HOUR * 2);
    assert_eq!(claim(&store, &lease(&store).await, 10).await.len(), 1);
}

#[tokio::test]
async fn what_one_statement_cannot_do_is_refused_by_name() {
    let store = SqliteStore::connect("sqlite::memory:").await.unwrap();
    let job = || NewTask::new("job", ());
    for (task, name) in [
        (job().unique("k"), "unique"),
        (job().throttle("k", HOUR), "throttle"),
        (job().already_succeeded(Utc::now()), "already_succeeded"),
        (job().after([TaskId::new(1)]), "after"),
        (job().shards(2), "shards"),
        (job().key(""), "key"),
    ] {
        let error = store.enqueue_statement(task).unwrap_err();
        assert!(
            matches!(error, Error::Invalid { field, .. } if field == name),
            "{error}"
        );
    }
    let error = store.complete_statement(&TestTask::new(()).build().0);
    assert_says(error.unwrap_err(), &["`complete_statement`", "`TestTask`"]);
    let secret = store.enqueue_statement(NewTask::new("job", "secret"));
    assert!(!format!("{secret:?}").contains("secret"));
}

async fn a_stale_completion_statement_is_an_error(database: &Database) {
    let store = database.store().await;
    let complete =
        async |claim: Claim| commit(&store, store.complete_statement(&claim).unwrap()).await;
    let refused = async |claim| {
        let error = complete(claim).await.unwrap_err();
        assert_says(error, &["taskwheel: this run no longer owns the task"]);
    };
    refused(Claim::new(TaskId::new(1), Token::random())).await;

    store.enqueue_all([task("a"), task("b")]).await.unwrap();
    let lease = lease(&store).await;
    let released = claim(&store, &lease, 1).await;
    settle(&store, &released, Outcome::Released).await;
    refused(released[0]).await;
    let fresh = claim(&store, &lease, 2).await[0];
    refused(Claim::new(fresh.id, released[0].token)).await;

    complete(fresh).await.unwrap();
    refused(fresh).await;
    let state = "SELECT status, attempts FROM taskwheel_tasks WHERE id";
    for (which, expected) in [("=", "succeeded|1"), ("<>", "processing|0")] {
        let select = format!("{state} {which} {}", fresh.id);
        assert_eq!(sql(&store, &select).await, [expected]);
    }
    let finished_at = store.find_task(fresh.id).await.unwrap().finished_at;
    assert_about(finished_at.unwrap(), Utc::now());
    store.delete_task(fresh.id).await.unwrap();
    refused(fresh).await;
}

async fn a_line_goes_on_at_once_after_a_completion_statement(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    for n in 1..=2 {
        let statement = store.enqueue_statement(task(n).serial_key("line"));
        commit(&store, statement.unwrap()).await.unwrap();
    }
    for _ in 1..=2 {
        let head = claim(&store, &lease, 10).await;
        assert_eq!(head.len(), 1);
        commit(&store, store.complete_statement(&head[0]).unwrap())
            .await
            .unwrap();
        let answer = settle(&store, &head, Outcome::Released).await;
        assert_eq!(answer, [Settled::AlreadySettled(Status::Succeeded)]);
    }
}

async fn recovery_ends_the_session_of_a_stalled_statement(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store.enqueue_all([task(1), task(2)]).await.unwrap();
    let running = claim(&store, &lease, 2).await;
    let mut tx = Session::begin(&store).await;
    tx.run(store.complete_statement(&running[0]).unwrap())
        .await
        .unwrap();
    let applied = Settled::Applied(Status::Succeeded);
    assert_eq!(
        settle(&store, &running, SUCCESS).await,
        [Settled::Busy, applied]
    );

    expire(&store, &lease).await;
    until(async || {
        store
            .recover(&RecoverRequest::new(10))
            .await
            .unwrap()
            .requeued
            == 1
    })
    .await;
    assert!(tx.try_sql("COMMIT").await.is_err());
}

async fn the_statements_work_under_a_snapshot_and_in_any_mode(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    for mode in ["", "ANSI", "TRADITIONAL,NO_UNSIGNED_SUBTRACTION"] {
        store
            .enqueue_all([task(mode.len()), task(mode.len() + 100)])
            .await
            .unwrap();
        let [kept, lost] = claim(&store, &lease, 2).await[..] else {
            panic!()
        };
        let mut tx = snapshot(database, &store).await;
        tx.sql(&format!("SET sql_mode = '{mode}', sql_safe_updates = 1"))
            .await;
        store.checkpoint(kept, "1").await.unwrap();
        settle(&store, &[lost], Outcome::Cancelled).await;

        tx.run(store.complete_statement(&kept).unwrap())
            .await
            .unwrap();
        // The snapshot still shows this task as processing.
        let stale = tx.run(store.complete_statement(&lost).unwrap()).await;
        assert_says(stale.unwrap_err(), &["no longer owns"]);
        tx.sql("SET sql_safe_updates = 0").await;
        tx.commit().await;
        assert_eq!(
            store.find_task(kept.id).await.unwrap().status,
            Status::Succeeded
        );
    }
}
