//! The move, against an old worker that is still paying. `TASKWHEEL_OLD_ROWS` sets the table's size.

#[path = "../../tests/support/database.rs"]
#[expect(dead_code, reason = "the other tests use the rest")]
mod support;

use std::{env, time::Duration};

use futures::FutureExt;
use serde_json::{Value, json};
use taskwheel::{
    axum::{
        body::{Body, to_bytes},
        http::Request,
    },
    chrono::{TimeDelta, Utc},
    sqlx::{self, AssertSqlSafe, MySqlPool},
};
use tokio::sync::oneshot;
use tower::ServiceExt;

use self::support::{Database, Server};
use super::{
    old_tasks::move_all,
    rewards::{Reward, reward_key},
    *,
};

const LOCAL_NOW: &str = "UTC_TIMESTAMP() + INTERVAL 8 HOUR";
const TOKEN: &str = "the-token-of-this-test-alone";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MySQL: run through scripts/with-databases"]
async fn nobody_is_paid_twice_and_no_retry_is_lost() {
    let rows: i64 = env::var("TASKWHEEL_OLD_ROWS").map_or(5_000, |it| it.parse().unwrap());
    assert_eq!(rows % 100, 0, "the table is filled by the hundred");
    let database = Database::fresh(Server::MySql).await;
    database.run_script(include_str!("old_tables.sql")).await;
    database.run_script(&old_rows(rows)).await;
    let store = MySqlStore::connect(database.url()).await.unwrap();
    let old = MySqlPool::connect(database.url()).await.unwrap();

    // One reward is in the old worker's hands for the whole of the first move, and it races for the rest.
    assert!(claim(&old, 100).await);
    let racing = async {
        for id in (2..=rows / 100).rev().map(|hundred| hundred * 100) {
            if claim(&old, id).await {
                pay(&old, id).await;
            }
        }
    };
    tokio::join!(move_all(&store, OldWorker::Running), racing)
        .0
        .unwrap();
    pay_what_is_due(&store, OldWorker::Running).await;
    pay(&old, 100).await;
    move_all(&store, OldWorker::Stopped).await.unwrap();

    for user in [1, 2, 3, 4, 5, 100, rows] {
        let again =
            Pay::task(Reward { user, points: 1 }).key(reward_key(&format!("oRDER-{user} ")));
        assert!(store.enqueue(again).await.unwrap().is_duplicate(), "{user}");
    }
    pay_what_is_due(&store, OldWorker::Stopped).await;
    let paid = sqlx::query_scalar("SELECT user_id FROM reward_ledger ORDER BY user_id");
    let paid: Vec<i64> = paid.fetch_all(&old).await.unwrap();
    assert_eq!(paid, Vec::from_iter((1..=rows).filter(|id| id % 100 <= 1)));
    let count = sqlx::query_scalar::<_, i64>(
        "SELECT COUNT(*) FROM taskwheel_tasks WHERE kind = 'pay-reward'",
    );
    assert_eq!(count.fetch_one(&old).await.unwrap(), rows);

    let find = async |id| {
        let key = format!("order-{id}");
        store.find_task_by_key(Pay::KIND, &key).await.unwrap()
    };
    let retry = find(2).await;
    assert_eq!((retry.status, retry.attempts), (Status::Pending, 3));
    assert_eq!(retry.last_error.as_deref(), Some("timed out"));
    let wait = retry.run_at - Utc::now();
    assert!(
        TimeDelta::hours(1) < wait && wait <= TimeDelta::hours(2),
        "{wait}"
    );
    assert_eq!(
        (find(1).await.attempts, find(3).await.status),
        (4, Status::Failed)
    );
    let in_doubt = find(4).await;
    assert_eq!(in_doubt.status, Status::Failed);
    assert!(
        in_doubt
            .last_error
            .unwrap()
            .contains("the old worker stopped")
    );
    let age = Utc::now() - find(5).await.finished_at.unwrap();
    assert_eq!(age.num_hours(), 30 * 24);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MySQL: run through scripts/with-databases"]
async fn the_dashboard_edits_the_old_schedule_table_and_the_scheduler_follows() {
    let database = Database::fresh(Server::MySql).await;
    database.run_script(include_str!("old_tables.sql")).await;
    let paused = "INSERT INTO sys_task_config VALUES ('daily_report', '0 0 2 * * ?', 0, NULL)";
    database.run_script(paused).await;
    let store = MySqlStore::connect(database.url()).await.unwrap();
    let admin = dashboard(&store, Auth::token(TOKEN, Access::ReadWrite).unwrap());
    let send = async |method: &str, body: Value| {
        let request = Request::builder()
            .method(method)
            .uri("/api/schedules/daily_report");
        let request = request.header("Authorization", format!("Bearer {TOKEN}"));
        let request = request.body(Body::from(body.to_string())).unwrap();
        let (head, body) = admin.clone().oneshot(request).await.unwrap().into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        (head.status, serde_json::from_slice::<Value>(&body).unwrap())
    };
    let version = &send("GET", Value::Null).await.1["version"];

    let too_long = "0,1,2,3,4,5,6,7,8,9,10,11 * * * * ?";
    for (field, value) in [("cron", too_long), ("timezone", "Europe/Berlin")] {
        let (status, refusal) = send("PATCH", json!({"version": version, field: value})).await;
        assert!(
            status == 422 && refusal.to_string().contains(field),
            "{refusal}"
        );
    }
    let edit = json!({"version": version, "cron": "* * * * * ?", "enabled": true});
    let (status, answer) = send("PATCH", edit).await;
    assert_eq!(status, 200, "{answer}");
    let row = sqlx::query_as("SELECT cron_expression, task_status FROM sys_task_config");
    let row: (String, i8) = row.fetch_one(store.pool()).await.unwrap();
    assert_eq!(row, ("* * * * * ?".to_owned(), 1));

    let reported = TaskFilter::new()
        .kind("daily_report")
        .status(Status::Succeeded);
    work_until(&store, OldWorker::Stopped, async || {
        has_any(&store, &reported).await
    })
    .await;
}

/// Of each hundred rows, one is pending, one is due for a retry, one has its retry in two hours, one has
/// failed for good, and one was left processing by a crash. The others succeeded a month ago.
fn old_rows(rows: i64) -> String {
    format!(
        "SET cte_max_recursion_depth = {rows};
         INSERT INTO activity_task_record
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows})
         SELECT n, CONCAT('Order-', n), JSON_OBJECT('user', n, 'points', 10),
             COALESCE(ELT(n % 100 + 1, 'PENDING', 'FAILED', 'FAILED', 'FAILED', 'PROCESSING'), 'SUCCESS'),
             CASE n % 100 WHEN 1 THEN 3 WHEN 2 THEN 3 WHEN 3 THEN 5 ELSE 0 END,
             IF(n % 100 IN (1, 2, 3), 'timed out', NULL),
             {LOCAL_NOW} + INTERVAL CASE n % 100 WHEN 1 THEN -1 WHEN 2 THEN 2 WHEN 3 THEN -1 END HOUR,
             {LOCAL_NOW} - INTERVAL 30 DAY
         FROM numbers"
    )
}

/// The old worker takes a row, unless someone else has.
async fn claim(old: &MySqlPool, id: i64) -> bool {
    let claim =
        "UPDATE activity_task_record SET status = 'PROCESSING' WHERE id = ? AND status = 'PENDING'";
    let claimed = sqlx::query(claim).bind(id).execute(old).await.unwrap();
    claimed.rows_affected() == 1
}

/// The old worker pays a row that it has taken.
async fn pay(old: &MySqlPool, id: i64) {
    let pay = format!(
        "INSERT INTO reward_ledger (user_id, points) VALUES ({id}, 10);
         UPDATE activity_task_record SET status = 'SUCCESS', update_time = {LOCAL_NOW} WHERE id = {id}"
    );
    sqlx::raw_sql(AssertSqlSafe(pay))
        .execute(old)
        .await
        .unwrap();
}

async fn pay_what_is_due(store: &MySqlStore, old_worker: OldWorker) {
    let left = TaskFilter::new()
        .waiting(taskwheel::Waiting::Due)
        .status(Status::Processing);
    work_until(store, old_worker, async || !has_any(store, &left).await).await;
}

async fn has_any(store: &MySqlStore, filter: &TaskFilter) -> bool {
    let request = ListRequest::new(filter.clone()).limit(1);
    !store.list_tasks(&request).await.unwrap().items.is_empty()
}

async fn work_until(store: &MySqlStore, old_worker: OldWorker, is_done: impl AsyncFn() -> bool) {
    let (stop, stopped) = oneshot::channel::<()>();
    let watching = async {
        while !is_done().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        drop(stop);
    };
    let working = async {
        tokio::join!(
            work(store, old_worker, stopped.map(drop).shared()),
            watching
        )
    };
    let (worked, ()) = tokio::time::timeout(Duration::from_secs(300), working)
        .await
        .unwrap();
    worked.unwrap();
}
