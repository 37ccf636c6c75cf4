//! The store goes on, whatever others do with the pool and with locks.

use std::{
    future::pending,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures::{
    StreamExt,
    future::{join_all, try_join_all},
};
use sqlx::sqlite::SqliteConnectOptions;
use taskwheel::store::{RecoverRequest, Renewal, Wakeup};
use tokio::task::JoinSet;

use super::*;
use crate::support::sql;

sql_tests! {
    the_loops_need_no_connection_from_the_pool,
    a_claim_that_finds_its_lease_dead_prompts_a_renewal,
    work_resumes_once_a_read_only_file_can_be_written: [sqlite],
    new_connections_follow_the_pools_latest_options: [postgres],
    a_store_in_another_schema_wakes_nobody: [postgres],
    an_enqueue_by_another_store_gives_a_wake_up: [sqlite, postgres, mysql, mariadb],
    a_renewal_goes_ahead_of_queued_writers: [sqlite],
    a_renewal_holds_while_the_tasks_table_is_locked: [postgres],
    a_transaction_left_open_in_the_pool_hides_and_loses_nothing: [mysql, mariadb],
    a_locked_task_holds_up_only_its_own_line: [postgres, mysql, mariadb],
}

async fn the_loops_need_no_connection_from_the_pool(database: &Database) {
    database.store().await;
    let store = on_own_pool(database, 1, "SELECT 1");
    let _held = Session::connection(&store).await;
    let round = async |n| {
        store.enqueue_all([task(n), task(n + 100)]).await?;
        store.cursors(&[]).await?;
        store.recover(&RecoverRequest::new(1)).await
    };
    try_join_all((0..8).map(round)).await.unwrap();
    assert_eq!(store.schedules().await.unwrap(), []);
    assert_eq!(claim(&store, &lease(&store).await, 20).await.len(), 16);
}

async fn a_claim_that_finds_its_lease_dead_prompts_a_renewal(database: &Database) {
    let store = database.store().await;
    let quick = handler_fn("job", |_: Task<()>| async { Ok(()) });
    // No renewal falls due in the test's time.
    let consumer = Consumer::new(store.clone()).handler(quick).lease(HOUR);
    let handle = consumer.handle();
    let _running = JoinSet::from_iter([consumer.run(pending::<()>())]);
    for round in 1..=2 {
        store.enqueue(task(round)).await.unwrap();
        until(async || handle.counts().succeeded == round).await;
        sql(&store, "DELETE FROM taskwheel_leases").await;
    }
}

/// SQLite settles whether a connection may write as it opens the file, so only a new one recovers.
async fn work_resumes_once_a_read_only_file_can_be_written(database: &Database) {
    let owner = database.store().await;
    owner.enqueue(task("waiting")).await.unwrap();
    let writable: SqliteConnectOptions = database.url().parse().unwrap();
    let pool = PoolOptions::<Sqlite>::new().connect_lazy_with(writable.clone().read_only(true));
    let store = SqlStore::from_pool(pool.clone());
    assert_says(store.enqueue(task("new")).await.unwrap_err(), &["readonly"]);
    let quick = handler_fn("job", |_: Task<()>| async { Ok(()) });
    let consumer = Consumer::new(store.clone()).handler(quick);
    let handle = consumer.handle();
    let _running = JoinSet::from_iter([consumer.run(pending::<()>())]);
    until(async || handle.health().to_string().contains("readonly")).await;

    pool.set_connect_options(writable);
    until(async || store.enqueue(task("new")).await.is_ok()).await;
    until(async || handle.counts().succeeded == 2 && handle.health().is_healthy()).await;
    let attempts = sql(&owner, "SELECT attempts FROM taskwheel_tasks").await;
    assert_eq!(attempts, ["1", "1"]);
}

async fn new_connections_follow_the_pools_latest_options(database: &Database) {
    database.store().await;
    let current: sqlx::postgres::PgConnectOptions = database.url().parse().unwrap();
    let pool =
        PoolOptions::<Postgres>::new().connect_lazy_with(current.clone().password("expired"));
    let store = AnyStore::from(SqlStore::from_pool(pool.clone()));
    pool.set_connect_options(current);
    lease(&store).await;
    // It comes once the store listens.
    assert_eq!(soon(store.wakeups().next()).await, Some(Wakeup::AnyKind));
}

async fn an_enqueue_by_another_store_gives_a_wake_up(database: &Database) {
    let (store, producer) = (database.store().await, database.store().await);
    let mut wakeups = store.wakeups();
    assert_eq!(soon(wakeups.next()).await, Some(Wakeup::AnyKind));
    producer.enqueue(NewTask::new("ours", ())).await.unwrap();
    let heard = soon(wakeups.next()).await.unwrap();
    assert!([Wakeup::AnyKind, Wakeup::Kind("ours".into())].contains(&heard));
}

async fn a_store_in_another_schema_wakes_nobody(database: &Database) {
    let (store, elsewhere) = (
        database.store().await,
        Database::fresh(database.server()).await,
    );
    let mut wakeups = store.wakeups();
    assert_eq!(soon(wakeups.next()).await, Some(Wakeup::AnyKind));
    for (database, kind) in [(&elsewhere, "theirs"), (database, "ours")] {
        let producer = database.store().await;
        producer.enqueue(NewTask::new(kind, ())).await.unwrap();
        producer.close().await;
    }
    assert_eq!(
        soon(wakeups.next()).await,
        Some(Wakeup::Kind("ours".into()))
    );
}

async fn a_renewal_goes_ahead_of_queued_writers(database: &Database) {
    let store = database.store().await;
    let (lease, written) = (lease(&store).await, AtomicUsize::new(0));
    let writers = join_all((0..20).map(async |n| {
        store.enqueue_all([task(n), task(n + 100)]).await.unwrap();
        written.fetch_add(1, Relaxed);
    }));
    let renewal = async {
        store.open_lease(&lease).await.unwrap();
        written.load(Relaxed)
    };
    let (_, ahead) = futures::join!(writers, renewal);
    assert!(ahead <= 3, "{ahead} writers went first");
}

async fn a_renewal_holds_while_the_tasks_table_is_locked(database: &Database) {
    let store = database.store().await;
    let mut lease = lease(&store).await;
    let mut tx = Session::begin(&store).await;
    tx.sql("LOCK TABLE taskwheel_tasks").await;
    lease.ttl = Duration::from_secs(5);
    assert_eq!(store.renew(&lease).await.unwrap(), Renewal::held(vec![]));
}

async fn a_transaction_left_open_in_the_pool_hides_and_loses_nothing(database: &Database) {
    let observer = database.store().await;
    let store = on_own_pool(database, 1, "SELECT 1");
    // As sqlx leaves it when the future of the application's own `begin` is dropped.
    let stray = "BEGIN; SELECT COUNT(*) FROM taskwheel_kinds";
    Session::connection(&store).await.sql(stray).await;
    store.pause_kind("job").await.unwrap();
    assert_eq!(store.kinds().await.unwrap().len(), 1);

    // The first has the store's own connection, so the second turns to the pool.
    Session::connection(&store).await.sql(stray).await;
    futures::try_join!(store.enqueue(task("a")), store.enqueue(task("b"))).unwrap();
    store.close().await;
    let count = sql(&observer, "SELECT COUNT(*) FROM taskwheel_tasks").await;
    assert_eq!(count, ["2"]);
}

async fn a_locked_task_holds_up_only_its_own_line(database: &Database) {
    let store = database.store().await;
    let tasks = ["a", "b"].map(|line| task(line).serial_key(line));
    let enqueued = store.enqueue_all(tasks).await.unwrap();
    let (locked, free, lease) = (enqueued[0].id(), enqueued[1].id(), lease(&store).await);
    let mut tx = Session::begin(&store).await;
    tx.sql(&format!(
        "SELECT id FROM taskwheel_tasks WHERE id = {locked} FOR UPDATE"
    ))
    .await;
    assert_eq!(ids(&claim(&store, &lease, 2).await), [free]);
    tx.rollback().await;
    assert_eq!(ids(&claim(&store, &lease, 2).await), [locked]);
}

#[tokio::test]
async fn a_private_database_in_memory_is_refused_with_the_remedy() {
    let private = SqliteConnectOptions::new().in_memory(true);
    let store = SqliteStore::from_pool(PoolOptions::new().connect_lazy_with(private));
    assert_says(store.migrate().await.unwrap_err(), &["`sqlite::memory:`"]);
}
