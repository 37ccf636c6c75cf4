//! Serial keys beside plain SQL, and beside a flood of other lines.

use taskwheel::store::RecoverRequest;

use super::*;
use crate::support::sql;

sql_tests! {
    a_row_inserted_by_plain_sql_joins_the_end_of_its_line,
    a_line_whose_head_is_deleted_by_plain_sql_is_not_stranded,
    a_failure_from_before_the_upgrade_holds_nothing: [sqlite, postgres, mysql],
    a_flood_of_lines_does_not_delay_another_line: [sqlite, postgres, mysql, mariadb],
}

async fn insert(store: &AnyStore, key: &str, line: &str) {
    let columns = "taskwheel_tasks (kind, task_key, serial_key)";
    sql(
        store,
        &format!("INSERT INTO {columns} VALUES ('job', '{key}', '{line}')"),
    )
    .await;
}

/// Claims the one task that is due, checks its key, and settles it.
async fn run(store: &AnyStore, lease: &Lease, key: &str, outcome: Outcome) {
    let claims = claim(store, lease, 10).await;
    assert_eq!(
        ids(&claims),
        [store.find_task_by_key("job", key).await.unwrap().id],
        "{key}"
    );
    settle(store, &claims, outcome).await;
}

fn failure() -> Outcome {
    let error = "it broke".to_owned();
    Outcome::Failed { error }
}

async fn a_row_inserted_by_plain_sql_joins_the_end_of_its_line(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store
        .enqueue(task("first").serial_key("line"))
        .await
        .unwrap();
    insert(&store, "behind a task that has had no turn", "line").await;
    let head = claim(&store, &lease, 10).await;
    assert_eq!(head.len(), 1);
    insert(&store, "behind a running head", "line").await;
    store
        .enqueue(task("last").serial_key("line"))
        .await
        .unwrap();
    settle(&store, &head, SUCCESS).await;
    for key in [
        "behind a task that has had no turn",
        "behind a running head",
        "last",
    ] {
        run(&store, &lease, key, SUCCESS).await;
    }

    insert(&store, "alone", "new line").await;
    run(&store, &lease, "alone", failure()).await;
    insert(&store, "behind a failure", "new line").await;
    assert_eq!(claim(&store, &lease, 10).await, []);
}

async fn a_line_whose_head_is_deleted_by_plain_sql_is_not_stranded(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store
        .enqueue_all(["head", "next"].map(|key| task(key).serial_key("line")))
        .await
        .unwrap();
    run(&store, &lease, "head", failure()).await;
    assert_eq!(claim(&store, &lease, 10).await, []);

    sql(
        &store,
        "DELETE FROM taskwheel_tasks WHERE status = 'failed'",
    )
    .await;
    store.recover(&RecoverRequest::new(10)).await.unwrap();
    run(&store, &lease, "next", SUCCESS).await;
}

async fn a_failure_from_before_the_upgrade_holds_nothing(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store
        .enqueue_all(["head", "next"].map(|key| task(key).serial_key("line")))
        .await
        .unwrap();
    let as_the_last_release_failed_it = "UPDATE taskwheel_tasks
        SET status = 'failed', finished_at = created_at, blocked = 0 WHERE task_key = 'head'";
    sql(&store, as_the_last_release_failed_it).await;
    assert_eq!(store.held_lines(&TaskFilter::new(), 10).await.unwrap(), []);
    run(&store, &lease, "next", SUCCESS).await;
}

/// One claim acts on 500 nudges, and these floods leave more than that on both sides of the task's.
async fn a_flood_of_lines_does_not_delay_another_line(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let flood = |kind: &'static str, delay| {
        (0..1500).map(move |n| {
            NewTask::new(kind, ())
                .serial_key(format!("{kind} {n}"))
                .delay(delay)
        })
    };
    store
        .enqueue_all(flood("unhandled", Duration::ZERO))
        .await
        .unwrap();
    store.enqueue_all(flood("job", HOUR)).await.unwrap();
    store
        .enqueue_all(["first", "second"].map(|key| task(key).serial_key("line")))
        .await
        .unwrap();
    store.enqueue_all(flood("later", HOUR)).await.unwrap();
    for key in ["first", "second"] {
        run(&store, &lease, key, SUCCESS).await;
    }
}
