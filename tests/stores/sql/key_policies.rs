//! Key policies in callers' transactions, their table, and the fence against older consumers.

use std::time::Duration;

use taskwheel::{
    AnyStore, Error,
    prelude::*,
    store::{Claim, ClaimRequest, Lease, Outcome, PruneRequest, RecoverRequest, SettleRequest},
};

use super::{HOUR, SUCCESS};
use crate::support::{Database, Session, sql};

sql_tests! {
    a_rollback_undoes_a_replacement_and_a_cancel,
    a_bare_connection_is_refused,
    the_table_of_keys_empties_with_the_tasks,
    the_first_use_waits_for_older_consumers_and_then_shuts_them_out,
    a_lost_run_that_has_expired_gives_way_and_calls_no_hook,
    an_expired_retry_gives_way_to_a_successor_that_commits_later: [postgres, pgbouncer],
    open_transactions_with_other_keys_wait_for_nothing: [postgres, pgbouncer, mysql, mariadb],
    a_retry_gives_way_to_a_successor_that_commits_later: [postgres, pgbouncer],
    an_old_snapshot_replaces_the_latest_task: [mysql, mariadb],
}

fn replacing(key: &str, payload: u32) -> NewTask {
    NewTask::new("job", payload).replace(key)
}

/// Claims every task that may run, and answers with their claims and payloads.
async fn start(store: &AnyStore) -> Vec<(Claim, String)> {
    let lease = Lease::new(["job"], HOUR);
    store.open_lease(&lease).await.unwrap();
    let request = ClaimRequest::new(&lease, [("job", 100)]);
    let tasks = store.claim(&request).await.unwrap().batches.remove(0).tasks;
    let tasks = tasks.into_iter();
    Vec::from_iter(tasks.map(|task| (Claim::new(task.id, request.token), task.payload)))
}

async fn end(store: &AnyStore, claim: Claim, outcome: Outcome) {
    let request = SettleRequest::new([(claim, outcome)]);
    store.settle(&request).await.unwrap();
}

async fn count(store: &AnyStore, rows: &str) -> usize {
    sql(store, &format!("SELECT 'row' FROM {rows}")).await.len()
}

async fn a_rollback_undoes_a_replacement_and_a_cancel(database: &Database) {
    let store = database.store().await;
    store.enqueue(replacing("k", 1)).await.unwrap();
    let mut tx = Session::begin(&store).await;
    assert!(tx.enqueue(replacing("k", 2)).await.unwrap().is_replaced());
    assert_eq!(tx.cancel_key("job", "k").await.unwrap(), 1);
    assert!(!tx.enqueue(replacing("k", 3)).await.unwrap().is_replaced());
    tx.rollback().await;
    let [(claim, payload)] = &start(&store).await[..] else {
        panic!("one task must run");
    };
    assert_eq!(payload, "1");

    let mut tx = Session::begin(&store).await;
    assert_eq!(tx.cancel_key("job", "k").await.unwrap(), 1);
    tx.commit().await;
    assert!(store.find_task(claim.id).await.unwrap().cancel_requested);
}

async fn a_bare_connection_is_refused(database: &Database) {
    let store = database.store().await;
    let mut bare = Session::connection(&store).await;
    let enqueued = bare.enqueue(replacing("k", 1)).await.map(drop);
    for answer in [enqueued, bare.cancel_key("job", "k").await.map(drop)] {
        assert!(
            answer
                .unwrap_err()
                .to_string()
                .contains("pass a transaction")
        );
    }
}

async fn the_table_of_keys_empties_with_the_tasks(database: &Database) {
    let store = database.store().await;
    store.cancel_key("job", "never used").await.unwrap();
    for round in 0..3 {
        let throttled = NewTask::new("job", round).throttle("t", Duration::from_micros(1));
        let tasks = [replacing("a", round), replacing("b", round), throttled];
        store.enqueue_all(tasks).await.unwrap();
        for (claim, _) in start(&store).await {
            end(&store, claim, SUCCESS).await;
        }
    }
    assert_eq!(count(&store, "taskwheel_keys").await, 9);
    let deleted = store.delete_tasks(&TaskFilter::new().key("a")).await;
    assert_eq!(deleted.unwrap(), 3);
    let request = PruneRequest::new(["job"], Retention::default().finished(Duration::ZERO), 100);
    assert_eq!(store.prune(&request).await.unwrap(), 6);
    assert_eq!(count(&store, "taskwheel_keys").await, 0);
}

async fn the_first_use_waits_for_older_consumers_and_then_shuts_them_out(database: &Database) {
    let store = database.store().await;
    let is_raised = async || count(&store, "taskwheel_migrations WHERE usable_from = 2").await == 1;
    let mut older = Lease::new(["job"], HOUR);
    older.consumer = "old-host:7".to_owned();
    store.open_lease(&older).await.unwrap();
    sql(&store, "UPDATE taskwheel_leases SET schema_version = 1").await;

    store.enqueue(NewTask::new("job", 0)).await.unwrap();
    let mut tx = Session::begin(&store).await;
    let mut refusals = vec![(
        tx.enqueue(replacing("k", 1)).await.map(drop),
        "key policies",
    )];
    tx.commit().await;
    refusals.push((
        store.enqueue(replacing("k", 1)).await.map(drop),
        "key policies",
    ));
    let expiring = NewTask::new("job", 0).expires_in(HOUR);
    refusals.push((store.enqueue(expiring).await.map(drop), "expiry"));
    refusals.push((
        store.set_failure_hook("job", "alert").await,
        "failure hooks",
    ));
    for (answer, feature) in refusals {
        let Err(Error::Conflict(message)) = answer else {
            panic!("{feature}: {answer:?}");
        };
        assert!(
            message.contains(feature) && message.contains("old-host:7"),
            "{message}"
        );
    }
    assert!(!is_raised().await);
    assert_eq!(count(&store, "taskwheel_tasks").await, 1);

    older.ttl = Duration::ZERO;
    store.renew(&older).await.unwrap();
    // On SQLite this takes the raise back too, so the store must not remember it.
    let mut tx = Session::begin(&store).await;
    tx.enqueue(replacing("k", 1)).await.unwrap();
    tx.rollback().await;
    store.enqueue(replacing("k", 1)).await.unwrap();
    assert!(is_raised().await);
}

async fn open_transactions_with_other_keys_wait_for_nothing(database: &Database) {
    let store = database.store().await.timeout(Duration::from_secs(5));
    let tasks = [replacing("b", 0), replacing("d", 0)];
    let waiting = store.enqueue_all(tasks).await.unwrap();
    store.cancel_task(waiting[1].id()).await.unwrap();
    let (mut first, mut second) = (Session::begin(&store).await, Session::begin(&store).await);
    for (tx, keys) in [
        (&mut first, ["a", "b", "e"]),
        (&mut second, ["c", "d", "f"]),
    ] {
        tx.cancel_key("job", keys[2]).await.unwrap();
        tx.enqueue_all(keys.map(|key| replacing(key, 1)).into())
            .await
            .unwrap();
    }
    store.enqueue(NewTask::new("job", 2)).await.unwrap();
    let request = PruneRequest::new(["job"], Retention::default().finished(Duration::ZERO), 100);
    assert_eq!(store.prune(&request).await.unwrap(), 0, "its key is locked");
    first.commit().await;
    second.commit().await;
    assert_eq!(start(&store).await.len(), 7);
}

async fn a_retry_gives_way_to_a_successor_that_commits_later(database: &Database) {
    let store = database.store().await;
    store.enqueue(replacing("k", 1)).await.unwrap();
    let running = start(&store).await[0].0;
    let mut tx = Session::begin(&store).await;
    tx.enqueue(replacing("k", 2)).await.unwrap();
    let (error, delay) = ("it broke".to_owned(), HOUR);
    end(&store, running, Outcome::Retried { error, delay }).await;
    assert_eq!(start(&store).await, []);
    tx.commit().await;
    assert_eq!(start(&store).await[0].1, "2");
    let status = store.find_task(running.id).await.unwrap().status;
    assert_eq!(status, Status::Cancelled);
}

/// Starts a task whose expiry then passes, and whose kind has a hook.
async fn start_and_outlive(store: &AnyStore) -> Claim {
    store.set_failure_hook("job", "alert").await.unwrap();
    let task = replacing("k", 1).expires_in(HOUR);
    store.enqueue(task).await.unwrap();
    let running = start(store).await[0].0;
    sql(store, "UPDATE taskwheel_tasks SET expires_at = created_at").await;
    running
}

async fn assert_recovery_cancels(store: &AnyStore, running: Claim) {
    let recovered = store.recover(&RecoverRequest::new(10)).await.unwrap();
    let status = store.find_task(running.id).await.unwrap().status;
    assert_eq!((status, recovered.expired), (Status::Cancelled, 0));
    assert_eq!(
        count(store, "taskwheel_tasks WHERE kind = 'alert'").await,
        0
    );
    assert_eq!(start(store).await[0].1, "2");
}

async fn a_lost_run_that_has_expired_gives_way_and_calls_no_hook(database: &Database) {
    let store = database.store().await;
    let running = start_and_outlive(&store).await;
    store.enqueue(replacing("k", 2)).await.unwrap();
    sql(&store, "DELETE FROM taskwheel_leases").await;
    assert_recovery_cancels(&store, running).await;
}

async fn an_expired_retry_gives_way_to_a_successor_that_commits_later(database: &Database) {
    let store = database.store().await;
    let running = start_and_outlive(&store).await;
    let mut tx = Session::begin(&store).await;
    tx.enqueue(replacing("k", 2)).await.unwrap();
    end(&store, running, Outcome::Released).await;
    tx.commit().await;
    assert_recovery_cancels(&store, running).await;
}

async fn an_old_snapshot_replaces_the_latest_task(database: &Database) {
    let store = database.store().await;
    let mut tx = super::snapshot(database, &store).await;
    let id = store.enqueue(replacing("k", 1)).await.unwrap().id();
    let answer = tx.enqueue(replacing("k", 2)).await.unwrap();
    tx.commit().await;
    assert_eq!(answer, Enqueued::replaced(id));
    assert_eq!(start(&store).await[0].1, "2");
}
