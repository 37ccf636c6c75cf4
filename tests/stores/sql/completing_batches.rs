//! Committing the success of a whole batch with the handler's own writes.

use std::sync::{Arc, Mutex};

use taskwheel::{Error, store::RecoverRequest};

use super::*;
use crate::support::sql;

sql_tests! {
    a_batch_completes_its_unmarked_tasks_with_their_outputs_and_moves_their_lines,
    one_stale_claim_leaves_none_completed_even_if_the_caller_commits,
    the_tasks_of_a_stale_batch_run_again_with_no_attempt_used,
    recovery_ends_the_session_of_a_stalled_batch: [postgres, pgbouncer, mysql, mariadb],
    recovery_ends_the_session_of_a_batch_that_stalls_when_stale: [postgres, pgbouncer, mysql, mariadb],
}

const STATES: &str = "SELECT status, attempts FROM taskwheel_tasks ORDER BY id";

async fn a_batch_completes_its_unmarked_tasks_with_their_outputs_and_moves_their_lines(
    database: &Database,
) {
    // More than one statement writes on any database.
    const COUNT: i64 = 5100;
    let store = database.store().await;
    let tasks = (0..COUNT).map(|n| match NewTask::new("job", n) {
        task if n % 1000 == 1 => task.serial_key(format!("line {}", n % 2000)),
        task => task,
    });
    store.enqueue_all(tasks).await.unwrap();

    let own = store.clone();
    let grant = batch_fn("job", move |batch: TaskBatch<i64>| {
        let store = own.clone();
        async move {
            for task in &batch {
                match task.payload() {
                    7 => batch.fail(task, TaskError::permanent("unlucky")),
                    number if number % 100 == 0 => task.set_output(number)?,
                    _ => {}
                }
            }
            let mut tx = Session::begin(&store).await;
            tx.complete_all(&batch).await?;
            tx.commit().await;
            Err(TaskError::permanent("too late"))
        }
    });
    let consumer = Consumer::new(store.clone()).batch_handler(grant.size(10_000));
    let counts = consumer.run_until_idle().await.unwrap();

    assert_eq!(
        (counts.succeeded, counts.total()),
        (COUNT as u64 - 1, COUNT as u64)
    );
    let others =
        "SELECT last_error FROM taskwheel_tasks WHERE status <> 'succeeded' OR attempts <> 1";
    assert_eq!(sql(&store, others).await, ["unlucky"]);
    let outputs =
        "SELECT payload, output FROM taskwheel_tasks WHERE output IS NOT NULL ORDER BY id";
    let expected = (0..COUNT).step_by(100).map(|n| format!("{n}|{n}"));
    assert_eq!(sql(&store, outputs).await, Vec::from_iter(expected));
}

async fn one_stale_claim_leaves_none_completed_even_if_the_caller_commits(database: &Database) {
    let store = database.store().await;
    sql(&store, "CREATE TABLE ledger (entry VARCHAR(32))").await;
    let tasks = [task("a"), task("b").serial_key("line"), task("c")];
    store.enqueue_all(tasks).await.unwrap();
    let lease = lease(&store).await;
    let mut claims = claim(&store, &lease, 3).await;
    settle(&store, &claims[2..], Outcome::Released).await;

    let bare = Session::connection(&store)
        .await
        .complete_all(&claims[..])
        .await;
    assert_says(bare.unwrap_err(), &["pass a transaction"]);
    let mut tx = Session::begin(&store).await;
    tx.sql("INSERT INTO ledger VALUES ('before')").await;
    assert!(matches!(
        tx.complete_all(&claims[..]).await,
        Err(Error::Stale)
    ));
    tx.commit().await;
    assert_eq!(
        sql(&store, STATES).await,
        ["processing|0", "processing|0", "pending|0"]
    );
    assert_eq!(sql(&store, "SELECT entry FROM ledger").await, ["before"]);

    // The claims now have two tokens.
    claims[2] = claim(&store, &lease, 1).await[0];
    let mut tx = Session::begin(&store).await;
    tx.complete_all(&claims[..0]).await.unwrap();
    tx.complete_all(&claims[..]).await.unwrap();
    tx.commit().await;
    assert_eq!(sql(&store, STATES).await, ["succeeded|1"; 3]);
}

async fn the_tasks_of_a_stale_batch_run_again_with_no_attempt_used(database: &Database) {
    let store = database.store().await;
    store.enqueue_all((0..3).map(task)).await.unwrap();
    let (own, stales) = (store.clone(), Arc::new(Mutex::new(0)));
    let counted = Arc::clone(&stales);
    let grant = batch_fn("job", move |batch: TaskBatch<()>| {
        let (store, stales) = (own.clone(), Arc::clone(&counted));
        async move {
            if batch.len() == 3 {
                let id = batch[1].id();
                sql(
                    &store,
                    &format!("DELETE FROM taskwheel_tasks WHERE id = {id}"),
                )
                .await;
            }
            let mut tx = Session::begin(&store).await;
            let completed = tx.complete_all(&batch).await;
            *stales.lock().unwrap() += u32::from(matches!(completed, Err(Error::Stale)));
            tx.commit().await;
            Ok(completed?)
        }
    });
    let consumer = Consumer::new(store.clone()).batch_handler(grant);
    let counts = soon(consumer.run_until_idle()).await.unwrap();

    assert_eq!(
        (counts.released, counts.lost, *stales.lock().unwrap()),
        (2, 1, 1)
    );
    assert_eq!(sql(&store, STATES).await, ["succeeded|1"; 2]);
}

async fn recovery_ends_the_session_of_a_stalled_batch(database: &Database) {
    stall_after_completing(database, false).await;
}

async fn recovery_ends_the_session_of_a_batch_that_stalls_when_stale(database: &Database) {
    stall_after_completing(database, true).await;
}

async fn stall_after_completing(database: &Database, is_stale: bool) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store.enqueue_all((0..4).map(task)).await.unwrap();
    let claims = [
        claim(&store, &lease, 2).await,
        claim(&store, &lease, 2).await,
    ]
    .concat();
    if is_stale {
        settle(&store, &claims[3..], Outcome::Released).await;
    }
    let mut tx = Session::begin(&store).await;
    match tx.complete_all(&claims[..]).await {
        Err(Error::Stale) if is_stale => {}
        answer => assert!(answer.is_ok() && !is_stale, "{answer:?}"),
    }

    expire(&store, &lease).await;
    let recover = async || store.recover(&RecoverRequest::new(10)).await.unwrap();
    until(async || {
        recover().await;
        sql(&store, STATES).await == ["pending|0"; 4]
    })
    .await;
    assert!(tx.try_sql("COMMIT").await.is_err());
}
