//! Partitions in callers' transactions and from plain SQL, and their tables.

use taskwheel::prelude::*;

use super::{SUCCESS, claim, ids, lease, settle, soon, task};
use crate::support::{Database, Session, sql};

sql_tests! {
    plain_sql_gives_a_task_its_partition,
    a_completion_frees_its_partitions_slot_and_the_tables_empty,
    open_transactions_of_one_partition_wait_for_nothing: [postgres, pgbouncer, mysql, mariadb],
}

async fn plain_sql_gives_a_task_its_partition(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store.pause_partition("job", "paused").await.unwrap();
    let insert = "INSERT INTO taskwheel_tasks (kind, partition_key) VALUES
        ('job', 'paused'), ('job', 'a'), ('job', 'a'), ('job', 'a'), ('job', 'b'), ('job', '')";
    sql(&store, insert).await;
    let mut started = Vec::new();
    for _ in 0..9 {
        started.extend(
            ids(&claim(&store, &lease, 1).await)
                .into_iter()
                .map(TaskId::get),
        );
    }
    let place = |id| started.iter().position(|&other| other == id);
    assert!(
        started.len() == 5 && place(1).is_none() && place(5) < place(3),
        "{started:?}"
    );
}

async fn a_completion_frees_its_partitions_slot_and_the_tables_empty(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store
        .set_limits("job", KindLimits::new().partition_concurrency(1))
        .await
        .unwrap();
    store
        .enqueue_all([1, 2].map(|key| task(key).partition("acme")))
        .await
        .unwrap();
    for _ in 0..2 {
        let running = claim(&store, &lease, 9).await;
        assert_eq!((running.len(), claim(&store, &lease, 9).await), (1, vec![]));
        let mut tx = Session::begin(&store).await;
        tx.complete(&running[0]).await.unwrap();
        tx.commit().await;
    }
    claim(&store, &lease, 9).await;
    let left = "SELECT kind FROM taskwheel_arrivals UNION ALL
                SELECT kind FROM taskwheel_partitions WHERE partition_key <> '' UNION ALL
                SELECT kind FROM taskwheel_tasks WHERE queue_state IS NOT NULL OR run_at > finished_at";
    assert_eq!(sql(&store, left).await, [""; 0]);
}

async fn open_transactions_of_one_partition_wait_for_nothing(database: &Database) {
    let store = database.store().await;
    let (lease, of_acme) = (lease(&store).await, |key| task(key).partition("acme"));
    store.enqueue(of_acme("before")).await.unwrap();
    let (mut first, mut second) = (Session::begin(&store).await, Session::begin(&store).await);
    let id = first.enqueue(of_acme("committed")).await.unwrap().id();
    soon(second.enqueue(of_acme("rolled back"))).await.unwrap();
    let running = soon(claim(&store, &lease, 9)).await;
    assert_eq!(running.len(), 1);
    soon(settle(&store, &running, SUCCESS)).await;
    assert_eq!(claim(&store, &lease, 9).await, []);
    first.commit().await;
    second.rollback().await;
    assert_eq!(ids(&claim(&store, &lease, 9).await), [id]);
}
