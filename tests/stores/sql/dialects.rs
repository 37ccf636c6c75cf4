//! The traps that particular databases set.

use std::collections::BTreeSet;

use futures::StreamExt;
use taskwheel::{
    chrono::{TimeDelta, Utc},
    store::{RecoverRequest, Remaining, Wakeup},
};

use super::*;
use crate::support::sql;

sql_tests! {
    a_session_outside_utc_moves_no_time: [postgres, mysql, mariadb],
    the_servers_clock_decides_what_is_due: [mysql, mariadb],
    a_batch_may_pass_the_limits_of_one_statement: [sqlite, postgres, mysql, mariadb],
    a_batch_that_fails_midway_stores_nothing: [sqlite, postgres, mysql, mariadb],
    work_on_few_tasks_reads_few_rows_after_an_idle_start: [postgres, mysql, mariadb],
    a_claim_goes_round_locked_rows: [postgres, pgbouncer, mysql, mariadb],
    a_shared_pool_keeps_its_session_settings: [postgres, mysql, mariadb],
    a_pool_without_autocommit_is_refused: [mysql, mariadb],
    a_commit_wakes_other_processes: [sqlite, postgres],
    a_rollback_and_a_poll_only_store_notify_nobody: [postgres],
    a_call_that_waits_for_a_lock_times_out: [sqlite, postgres, mysql, mariadb],
    a_file_is_durable_and_strict: [sqlite],
}

async fn a_session_outside_utc_moves_no_time(database: &Database) {
    let in_utc = database.store().await;
    let zones = match database.server().is_mysql() {
        true => ["SET time_zone = '+13:00'", "SET time_zone = '-11:00'"],
        false => [
            "SET TIME ZONE 'Pacific/Auckland'",
            "SET TIME ZONE 'Pacific/Pago_Pago'",
        ],
    };
    let due = Utc::now() + HOUR;
    for zone in zones {
        let abroad = on_own_pool(database, 1, zone);
        let now = abroad.cursors(&[]).await.unwrap().now;
        assert!((now - Utc::now()).abs() < TimeDelta::minutes(5), "{now}");
        let lease = lease(&abroad).await;
        let tasks = [
            NewTask::new("job", ()).delay(HOUR * 2),
            NewTask::new("job", ()).run_at(due),
        ];
        abroad.enqueue_all(tasks).await.unwrap();
        for store in [&abroad, &in_utc] {
            abroad.enqueue(NewTask::new("job", ())).await.unwrap();
            sql(
                &abroad,
                "INSERT INTO taskwheel_tasks (kind, payload) VALUES ('job', 'null')",
            )
            .await;
            let request = ClaimRequest::new(&lease, [("job", 10)]);
            let batch = store.claim(&request).await.unwrap().batches.remove(0);
            assert_eq!(batch.tasks.len(), 2);
            assert!(batch.tasks.iter().all(|task| task.run_at >= now));
            let is_due = |at| TimeDelta::abs(&(due - at)) < TimeDelta::microseconds(1);
            assert!(matches!(batch.remaining, Remaining::Later(at) if is_due(at)));
            assert_eq!(
                store
                    .recover(&RecoverRequest::new(10))
                    .await
                    .unwrap()
                    .requeued,
                0
            );
        }
    }
}

async fn the_servers_clock_decides_what_is_due(database: &Database) {
    database.store().await;
    let run = async |clock, tasks: Vec<NewTask>| {
        let store = on_own_pool(database, 1, clock);
        store.enqueue_all(tasks).await.unwrap();
        let handler = handler_fn("job", |_: Task<()>| async { Ok(()) });
        let consumer = Consumer::new(store.clone()).handler(handler);
        soon(consumer.run_until_idle()).await.unwrap();
        sql(
            &store,
            "SELECT task_key FROM taskwheel_tasks WHERE attempts > 0 ORDER BY id",
        )
        .await
    };
    let (now, minute) = (Utc::now(), HOUR / 60);
    let tasks = vec![task("at once"), task("our now").run_at(now)];
    assert_eq!(
        run("SET timestamp = UNIX_TIMESTAMP() - 300", tasks).await,
        ["at once"]
    );
    let tasks = vec![
        task("delayed").delay(minute),
        task("our future").run_at(now + minute * 4),
    ];
    assert_eq!(
        run("SET timestamp = UNIX_TIMESTAMP() + 300", tasks).await,
        ["at once", "our now", "our future"]
    );
}

async fn a_batch_may_pass_the_limits_of_one_statement(database: &Database) {
    let store = database.store().await;
    // Over 65,535 values, and then over MariaDB's packet of 16 MiB.
    let many = (0..11_000).map(|n| task(n).priority(1).max_attempts(2).delay(HOUR));
    let added = store.enqueue_all(many).await.unwrap();
    assert!(added.is_sorted_by(|a, b| a.id() < b.id()));
    let large = (0..18).map(|_| NewTask::new("job", "x".repeat((1 << 20) - 2)));
    store.enqueue_all(large).await.unwrap();

    let request = ClaimRequest::new(&lease(&store).await, [("job", 100)]);
    let tasks = store.claim(&request).await.unwrap().batches.remove(0).tasks;
    assert_eq!(
        Vec::from_iter(tasks.iter().map(|task| task.payload.len())),
        [1 << 20; 18]
    );
    assert_eq!(
        sql(&store, "SELECT COUNT(*) FROM taskwheel_tasks").await,
        ["11018"]
    );
}

async fn a_batch_that_fails_midway_stores_nothing(database: &Database) {
    let store = database.store().await;
    let refusal = match database.server() {
        Server::Sqlite => {
            "CREATE TRIGGER refusal BEFORE INSERT ON taskwheel_tasks WHEN NEW.priority = 13
                           BEGIN SELECT RAISE(ABORT, 'refusal'); END"
        }
        _ => "ALTER TABLE taskwheel_tasks ADD CONSTRAINT refusal CHECK (priority <> 13)",
    };
    sql(&store, refusal).await;
    let last = if database.server().is_postgres() {
        10_000
    } else {
        1000
    };
    let tasks = (0..last).map(task).chain([task("bad").priority(13)]);
    assert_says(store.enqueue_all(tasks).await.unwrap_err(), &["refusal"]);
    assert_eq!(
        sql(&store, "SELECT COUNT(*) FROM taskwheel_tasks").await,
        ["0"]
    );

    // Single enqueues that share a commit do not share a failure.
    let singles = (0..20).map(|n| store.enqueue(task(n).priority(n)));
    let answers = futures::future::join_all(singles).await;
    assert_eq!(
        Vec::from_iter((0..20).filter(|&n| answers[n].is_err())),
        [13]
    );
}

/// How many rows and index entries the store's only connection has read.
async fn rows_read(database: &Database, store: &AnyStore) -> u64 {
    let counters = if database.server().is_mysql() {
        sql(store, "SHOW SESSION STATUS LIKE 'Handler_read%'").await
    } else {
        sql(store, "SELECT pg_stat_force_next_flush()").await;
        let tasks = "WHERE relid = 'taskwheel_tasks'::regclass";
        let reads = format!(
            "SELECT seq_tup_read FROM pg_stat_user_tables {tasks}
             UNION ALL SELECT idx_tup_read FROM pg_stat_user_indexes {tasks}"
        );
        sql(store, &reads).await
    };
    let count = |row: &String| row.rsplit('|').next().unwrap().parse::<u64>().unwrap();
    counters.iter().map(count).sum()
}

async fn work_on_few_tasks_reads_few_rows_after_an_idle_start(database: &Database) {
    database.store().await;
    let store = on_own_pool(database, 1, "SELECT 1");
    if database.server().is_postgres() {
        sql(
            &store,
            "ALTER TABLE taskwheel_tasks SET (autovacuum_enabled = off); ANALYZE taskwheel_tasks",
        )
        .await;
    }
    let lease = lease(&store).await;
    let round = async |n: usize| {
        let keyed = || task(format!("round {n}"));
        store
            .enqueue_all([keyed(), NewTask::new("job", ())])
            .await
            .unwrap();
        store.enqueue(keyed()).await.unwrap();
        Session::connection(&store)
            .await
            .enqueue(keyed())
            .await
            .unwrap();
        store
            .fire_now(&Schedule::new("report", "@daily"))
            .await
            .unwrap();
        let claims = claim(&store, &lease, 2).await;
        store.recover(&RecoverRequest::new(10)).await.unwrap();
        let mut tx = Session::begin(&store).await;
        tx.enqueue(keyed()).await.unwrap();
        tx.complete(&claims[0]).await.unwrap();
        tx.commit().await;
        settle(&store, &claims, SUCCESS).await;
    };
    // After five runs PostgreSQL may keep a plan, here one made for a tiny table.
    for n in 0..8 {
        round(n).await;
    }
    let future = (0..3000).map(|n| task(n).priority(1 + n % 2).delay(HOUR));
    store
        .enqueue_all(future.chain((3000..6000).map(task)))
        .await
        .unwrap();

    let before = rows_read(database, &store).await;
    round(8).await;
    let read = rows_read(database, &store).await - before;
    assert!((1..1000).contains(&read), "it read {read} rows");
}

async fn a_claim_goes_round_locked_rows(database: &Database) {
    let store = database.store().await;
    let added = store.enqueue_all((0..4).map(task)).await.unwrap();
    let (lease, id) = (lease(&store).await, |at: usize| added[at].id());
    let mut tx = Session::begin(&store).await;
    tx.sql(&format!(
        "SELECT id FROM taskwheel_tasks WHERE id = {} FOR UPDATE",
        id(0)
    ))
    .await;
    assert_eq!(ids(&claim(&store, &lease, 2).await), [id(1), id(2)]);
    assert_eq!(ids(&claim(&store, &lease, 2).await), [id(3)]);
    tx.rollback().await;
    assert_eq!(ids(&claim(&store, &lease, 2).await), [id(0)]);
}

async fn a_shared_pool_keeps_its_session_settings(database: &Database) {
    database.store().await;
    let (set_up, show) = match database.server().is_mysql() {
        true => (
            "SET wait_timeout = 777",
            "SHOW SESSION VARIABLES WHERE variable_name RLIKE 'timeout|isolation|sql_mode|autocommit'",
        ),
        false => (
            "SET lock_timeout = 777",
            "SELECT name, setting FROM pg_settings",
        ),
    };
    let store = on_own_pool(database, 1, set_up);
    let before = BTreeSet::from_iter(sql(&store, show).await);
    store.enqueue_all([task(1), task(2)]).await.unwrap();
    let claims = claim(&store, &lease(&store).await, 2).await;
    settle(&store, &claims[..1], SUCCESS).await;
    settle(&store, &claims, SUCCESS).await;
    let after = BTreeSet::from_iter(sql(&store, show).await);
    assert_eq!(before.difference(&after).next(), None);
}

async fn a_pool_without_autocommit_is_refused(database: &Database) {
    database.store().await;
    let store = on_own_pool(database, 1, "SET autocommit = 0");
    assert_says(
        store.enqueue(task("a")).await.unwrap_err(),
        &["SET autocommit = 1"],
    );
}

async fn a_commit_wakes_other_processes(database: &Database) {
    let (here, there) = (database.store().await, database.store().await);
    // Other tests' notifications reach this consumer too, but only for their own kinds.
    let kind = database.name();
    let handler = handler_fn(kind, |_: Task<()>| async { Ok(()) });
    let consumer = Consumer::new(there)
        .handler(handler)
        .poll_interval(HOUR)
        .lease(HOUR);
    let handle = consumer.handle();
    let _running = tokio::task::JoinSet::from_iter([consumer.run(std::future::pending::<()>())]);
    for round in 1..=6 {
        if round % 2 == 0 {
            here.enqueue(NewTask::new(kind, ())).await.unwrap();
        } else {
            let mut tx = Session::begin(&here).await;
            tx.enqueue(NewTask::new(kind, ())).await.unwrap();
            tx.commit().await;
        }
        until(async || handle.counts().succeeded == round).await;
    }
}

async fn a_rollback_and_a_poll_only_store_notify_nobody(database: &Database) {
    let (store, listener) = (database.store().await, database.store().await);
    let kind = |what| format!("{} {what}", database.name());
    let mut wakeups = listener.wakeups();
    assert_eq!(
        soon(wakeups.next()).await,
        Some(Wakeup::AnyKind),
        "it is listening"
    );

    let mut tx = Session::begin(&store).await;
    tx.enqueue(NewTask::new(kind("rolled back"), ()))
        .await
        .unwrap();
    tx.rollback().await;
    let quiet = database.store().await.poll_only();
    quiet
        .enqueue(NewTask::new(kind("quiet"), ()))
        .await
        .unwrap();
    quiet.close().await;
    store.enqueue(NewTask::new(kind("loud"), ())).await.unwrap();

    let is_ours =
        |hint: &_| matches!(hint, Wakeup::Kind(kind) if kind.starts_with(database.name()));
    let mut ours = wakeups.filter(|hint| std::future::ready(is_ours(hint)));
    assert_eq!(soon(ours.next()).await, Some(Wakeup::Kind(kind("loud"))));
}

async fn a_call_that_waits_for_a_lock_times_out(database: &Database) {
    let store = database.store().await;
    let mut tx = Session::begin(&store).await;
    tx.enqueue(task("a")).await.unwrap();
    let impatient = store.clone().timeout(Duration::from_millis(200));
    for tasks in [vec![task("a")], vec![task("a"), task("b")]] {
        let error = soon(impatient.enqueue_all(tasks)).await.unwrap_err();
        assert!(matches!(error, taskwheel::Error::Timeout(_)), "{error}");
    }
    tx.commit().await;
    assert!(store.enqueue(task("a")).await.unwrap().is_duplicate());
}

async fn a_file_is_durable_and_strict(database: &Database) {
    let mut connection = Session::connection(&database.store().await).await;
    assert_eq!(
        connection
            .sql("PRAGMA journal_mode; PRAGMA synchronous")
            .await,
        ["wal", "2"]
    );
    for (column, value) in [
        ("run_at", "'tomorrow'"),
        ("status", "'done'"),
        ("priority", "1e6"),
    ] {
        let insert =
            format!("INSERT INTO taskwheel_tasks (kind, {column}) VALUES ('job', {value})");
        assert_says(connection.try_sql(&insert).await.unwrap_err(), &[column]);
    }
}

#[tokio::test]
async fn a_database_in_memory_outlives_its_pools_connections() {
    let brief = Duration::from_millis(20);
    let options = PoolOptions::<Sqlite>::new()
        .idle_timeout(brief)
        .max_lifetime(brief);
    let store = SqlStore::from_pool(options.connect_lazy("sqlite::memory:").unwrap());
    store.migrate().await.unwrap();
    store.enqueue(task("a")).await.unwrap();
    until(async || store.pool().size() == 0).await;
    assert!(store.enqueue(task("a")).await.unwrap().is_duplicate());

    let other = taskwheel::connect("sqlite::memory:").await.unwrap();
    assert!(!other.enqueue(task("a")).await.unwrap().is_duplicate());
}
