//! How long each page, list and statistic takes on a store that is full.

use std::time::{Duration, Instant};

use taskwheel::{
    AnyStore, BoxError,
    axum::{
        body::{Body, to_bytes},
        extract::Request,
    },
    chrono::{SecondsFormat, TimeDelta, Utc},
    http::{Access, AdminRouter, Auth},
    prelude::*,
    store::Lease,
};
use tower::ServiceExt;

use crate::backend::typed;

const FINISHED: usize = 1_000_000;
const WAITING: usize = 100_000;
/// The tasks in one `INSERT`.
const CHUNK: usize = 100_000;
const SCHEDULES: usize = 20;
const REPEATS: usize = 5;
const TOKEN: &str = "a-token-for-the-benchmark";

/// Fills an empty store, and answers with the median time of each request.
pub(crate) async fn measure(
    store: &AnyStore,
    url: &str,
) -> Result<Vec<(String, Duration)>, BoxError> {
    fill(store, url).await?;
    time_requests(store).await
}

/// A day's history, then a backlog enqueued in the last 100 minutes. Task `n` has the id `n`.
///
/// Nine kinds share them, and `rare` has one in 50,000. Half have keys, a schedule fired one in
/// 50, and one in 101 failed. A tenth of the backlog is not due, and a tenth is behind serial keys.
pub(crate) async fn fill(store: &AnyStore, url: &str) -> Result<(), BoxError> {
    let execute = async |sql: String| {
        let statement = sqlx::raw_sql(sqlx::AssertSqlSafe(sql));
        typed!(store, |store| statement
            .execute(store.pool())
            .await
            .map(drop))
    };
    let (now, tidy) = (Utc::now().timestamp_micros(), url.starts_with("postgres"));
    let ago = |micros: &str| match url.split(':').next() {
        Some("sqlite") => format!("{now} - {micros}"),
        Some("mysql") => format!("'1970-01-01' + INTERVAL ({now} - {micros}) MICROSECOND"),
        _ => format!("TIMESTAMPTZ 'epoch' + ({now} - {micros}) * INTERVAL '1 microsecond'"),
    };
    let numbers = Vec::from_iter((0..1000).map(|n| format!("({n})"))).join(",");
    execute("CREATE TABLE numbers (n BIGINT PRIMARY KEY)".to_owned()).await?;
    execute(format!("INSERT INTO numbers VALUES {numbers}")).await?;
    let insert = |after: usize, columns: &str, values: &str| {
        format!(
            r#"INSERT INTO taskwheel_tasks (id, kind, task_key, payload, {columns})
            SELECT n, CASE WHEN n % 50000 = 7 THEN 'rare' ELSE CONCAT('kind-', n % 9) END,
                CASE WHEN n % 2 = 1 THEN CONCAT('order-', n) END,
                CONCAT('{{"user":', n, ',"reward":"gold","reason":"the winter campaign"}}'), {values}
            FROM (SELECT {after} + high.n * 1000 + low.n + 1 AS n FROM numbers high, numbers low
                WHERE high.n * 1000 < {CHUNK}) chunk ORDER BY n"#
        )
    };

    let enqueued = ago(&format!("(({FINISHED} - n) * 80000 + 6000000000)"));
    let ended = ago(&format!("({FINISHED} - n) * 86000"));
    let columns = "status, attempts, last_error, schedule_name, created_at, run_at, \
        scheduled_for, started_at, finished_at";
    let values = format!(
        "CASE WHEN n % 101 = 0 THEN 'failed' ELSE 'succeeded' END, 1,
        CASE WHEN n % 101 = 0 THEN 'the mailbox is full' END,
        CASE WHEN n % 1000 < {SCHEDULES} THEN CONCAT('schedule-', n % 1000) END,
        {enqueued}, {enqueued}, CASE WHEN n % 1000 < {SCHEDULES} THEN {enqueued} END,
        {ended}, {ended}"
    );
    for after in (0..FINISHED).step_by(CHUNK) {
        execute(insert(after, columns, &values)).await?;
    }
    // Autovacuum would have been over the history, but not yet over the backlog.
    if tidy {
        execute("VACUUM ANALYZE taskwheel_tasks".to_owned()).await?;
    }
    let enqueued = ago(&format!("({FINISHED} + {WAITING} - n) * 60000"));
    let values = format!(
        "{enqueued}, CASE WHEN n % 10 = 0 THEN {} ELSE {enqueued} END,
        CASE WHEN n % 10 = 1 THEN 1 ELSE 0 END,
        CASE WHEN n % 10 = 1 THEN CONCAT('user-', n % 1000) END",
        ago("(-86400000000)")
    );
    let columns = "created_at, run_at, blocked, serial_key";
    for after in (FINISHED..FINISHED + WAITING).step_by(CHUNK) {
        execute(insert(after, columns, &values)).await?;
    }

    for n in 0..SCHEDULES {
        let schedule = Schedule::new(format!("schedule-{n}"), "@hourly");
        store.declare(schedule).await?;
    }
    // With a consumer and a limit, explaining a task of this kind takes its longest path.
    let lease = Lease::new(["kind-3"], Duration::from_secs(3600));
    store.open_lease(&lease).await?;
    let limits = KindLimits::new().concurrency(8);
    Ok(store.set_limits("kind-3", limits).await?)
}

/// Each request's label, its path, and a text that the right answer has.
fn requests() -> Vec<(&'static str, String, &'static str)> {
    let ago =
        |hours| (Utc::now() - TimeDelta::hours(hours)).to_rfc3339_opts(SecondsFormat::Secs, true);
    let an_hour = format!("/api/tasks?since={}&until={}", ago(13), ago(12));
    let failed_before = format!("/api/tasks?status=failed&until={}", ago(12));
    let finished = format!(
        "/api/tasks?finished_since={}&finished_until={}",
        ago(13),
        ago(12)
    );
    let none = r#""items":[]"#;
    let requests = [
        ("Page: overview", "/overview", "kind-8"),
        ("Page: overview of a day", "/overview?range=24h", "kind-8"),
        ("Page: tasks", "/tasks", "1100000"),
        ("Page: a finished task", "/tasks/500001", "order-500001"),
        ("Page: a waiting task", "/tasks/1000029", "free slot"),
        ("Page: kinds", "/kinds", "kind-8"),
        ("Page: schedules", "/schedules", "schedule-19"),
        (
            "Page: a schedule",
            "/schedules/show?name=schedule-7",
            "999007",
        ),
        ("Statistics", "/api/statistics", "rare"),
        ("Diagnosis", "/api/diagnosis", "not_consumed"),
        ("Series of one kind", "/api/series?kind=kind-1", "backlog"),
        (
            "List: deep in the history",
            "/api/tasks?cursor=1000",
            "order-999",
        ),
        (
            "List: 1,000 tasks",
            "/api/tasks?limit=1000",
            "order-1099001",
        ),
        ("List: by key", "/api/tasks?key=order-12345", "order-12345"),
        ("List: a common kind", "/api/tasks?kind=kind-1", "kind-1"),
        ("List: a rare kind", "/api/tasks?kind=rare", r#""order-7""#),
        ("List: an unknown kind", "/api/tasks?kind=other", none),
        ("List: pending", "/api/tasks?status=pending", "1100000"),
        (
            "List: past the last pending",
            "/api/tasks?status=pending&cursor=1000001",
            none,
        ),
        ("List: processing", "/api/tasks?status=processing", none),
        (
            "List: succeeded",
            "/api/tasks?status=succeeded",
            "order-999999",
        ),
        ("List: failed", "/api/tasks?status=failed", "mailbox"),
        (
            "List: failed of a kind",
            "/api/tasks?status=failed&kind=kind-1",
            "mailbox",
        ),
        ("List: retrying", "/api/tasks?status=retrying", none),
        (
            "List: by a common error",
            "/api/tasks?error=full",
            "mailbox",
        ),
        ("List: by an unknown error", "/api/tasks?error=other", none),
        ("List: finished in an hour", &finished, "succeeded"),
        ("List: cancelled", "/api/tasks?status=cancelled", none),
        (
            "List: a schedule's failures",
            "/api/tasks?status=failed&schedule=schedule-7",
            "mailbox",
        ),
        ("List: an hour, half a day ago", &an_hour, "succeeded"),
        (
            "List: failed over half a day ago",
            &failed_before,
            "mailbox",
        ),
    ];
    let owned = |(label, path, text): (_, &str, _)| (label, path.to_owned(), text);
    requests.map(owned).into()
}

pub(crate) async fn time_requests(store: &AnyStore) -> Result<Vec<(String, Duration)>, BoxError> {
    let auth = Auth::token(TOKEN, Access::ReadOnly)?;
    let router = AdminRouter::new(Operations::new(store.clone()), auth);
    let router = router.schedule_store(store.clone()).build();
    let mut medians = Vec::new();
    for (label, path, expected) in requests() {
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            let request = Request::get(&path).header("authorization", format!("Bearer {TOKEN}"));
            let began = Instant::now();
            let answer = router.clone().oneshot(request.body(Body::empty())?).await?;
            let (status, body) = (answer.status(), answer.into_body());
            let body = to_bytes(body, usize::MAX).await?;
            times.push(began.elapsed());
            let body = String::from_utf8_lossy(&body);
            if !status.is_success() || !body.contains(expected) {
                return Err(format!("{path} lacks {expected:?}: {status} {body:.500}").into());
            }
        }
        times.sort();
        medians.push((label.to_owned(), times[REPEATS / 2]));
    }
    Ok(medians)
}
