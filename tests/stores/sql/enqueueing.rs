//! Enqueueing on the caller's connection.

use taskwheel::{Error, store::Remaining};

use super::*;
use crate::support::sql;

sql_tests! {
    a_task_exists_only_once_its_transaction_commits,
    a_bare_connection_takes_only_what_one_statement_can_do,
    a_caller_may_hold_the_only_connection_of_a_new_store,
    a_delay_counts_from_the_enqueue_and_not_from_the_begin,
    a_line_moves_on_to_a_task_that_commits_after_its_head_ended: [postgres, pgbouncer, mysql, mariadb],
    a_key_in_an_open_transaction_holds_up_only_its_duplicate: [postgres, mysql, mariadb],
    a_duplicate_in_an_open_transaction_holds_up_no_other_task: [postgres, mysql, mariadb],
    a_key_that_was_freed_since_the_snapshot_is_taken_again: [postgres, mysql, mariadb],
    a_deadlock_is_returned_and_never_retried: [postgres, mysql, mariadb],
    a_duplicate_is_found_behind_an_old_snapshot: [mysql, mariadb],
    a_key_newer_than_the_snapshot_is_a_serialisation_failure: [postgres],
}

async fn a_task_exists_only_once_its_transaction_commits(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let batch = || {
        vec![
            task("b"),
            task("a"),
            task("c").serial_key("line"),
            task("b"),
        ]
    };

    let mut tx = Session::begin(&store).await;
    tx.enqueue(task("a")).await.unwrap();
    tx.enqueue_all(batch()).await.unwrap();
    tx.rollback().await;
    assert_eq!(claim(&store, &lease, 10).await, []);

    let mut tx = Session::begin(&store).await;
    let a = tx.enqueue(task("a")).await.unwrap();
    let refused = tx
        .enqueue_all(vec![task("good"), task("")])
        .await
        .unwrap_err();
    assert!(matches!(
        refused,
        Error::Invalid {
            field: "key",
            index: Some(1),
            ..
        }
    ));
    assert_eq!(tx.enqueue_all(Vec::new()).await.unwrap(), []);
    let rest = tx.enqueue_all(batch()).await.unwrap();
    let duplicates = rest.iter().map(Enqueued::is_duplicate);
    assert_eq!(Vec::from_iter(duplicates), [false, true, false, true]);
    assert_eq!((rest[1].id(), rest[3].id()), (a.id(), rest[0].id()));
    assert_eq!(claim(&store, &lease, 10).await, []);
    tx.commit().await;
    assert_eq!(
        ids(&claim(&store, &lease, 10).await),
        [a.id(), rest[0].id(), rest[2].id()]
    );
}

async fn a_bare_connection_takes_only_what_one_statement_can_do(database: &Database) {
    let store = database.store().await;
    let mut connection = Session::connection(&store).await;
    connection.enqueue(task("a")).await.unwrap();
    connection
        .enqueue_all(vec![task("a"), task("b")])
        .await
        .unwrap();
    for tasks in [
        vec![task("c"), task("d").serial_key("line")],
        (0..10_001).map(task).collect(),
    ] {
        assert_says(
            connection.enqueue_all(tasks).await.unwrap_err(),
            &["pass a transaction"],
        );
    }
    assert_eq!(
        sql(&store, "SELECT task_key FROM taskwheel_tasks ORDER BY id").await,
        ["a", "b"]
    );
}

async fn a_caller_may_hold_the_only_connection_of_a_new_store(database: &Database) {
    let observer = database.store().await;
    let mut tx = Session::begin(&on_own_pool(database, 1, "SELECT 1")).await;
    tx.enqueue(task("a")).await.unwrap();
    tx.commit().await;
    assert!(observer.enqueue(task("a")).await.unwrap().is_duplicate());
}

async fn a_delay_counts_from_the_enqueue_and_not_from_the_begin(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let mut tx = Session::begin(&store).await;
    tx.sql("SELECT COUNT(*) FROM taskwheel_tasks").await;
    let after_begin = store.cursors(&[]).await.unwrap().now;
    tx.enqueue(task("a").delay(HOUR)).await.unwrap();
    tx.commit().await;

    let claimed = store
        .claim(&ClaimRequest::new(&lease, [("job", 1)]))
        .await
        .unwrap();
    let remaining = claimed.batches[0].remaining;
    assert!(
        matches!(remaining, Remaining::Later(at) if at >= after_begin + HOUR),
        "{remaining:?}"
    );
}

async fn a_line_moves_on_to_a_task_that_commits_after_its_head_ended(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store
        .enqueue(task("head").serial_key("line"))
        .await
        .unwrap();
    let head = claim(&store, &lease, 10).await;

    let mut tx = Session::begin(&store).await;
    let late = tx.enqueue(task("late").serial_key("line")).await.unwrap();
    settle(&store, &head, SUCCESS).await;
    assert_eq!(claim(&store, &lease, 10).await, []);
    // This one has the higher id, but commits first and takes the line.
    let early = store
        .enqueue(task("early").serial_key("line"))
        .await
        .unwrap();
    let running = claim(&store, &lease, 10).await;
    assert_eq!(ids(&running), [early.id()]);
    tx.commit().await;

    assert_eq!(claim(&store, &lease, 10).await, []);
    settle(&store, &running, SUCCESS).await;
    assert_eq!(ids(&claim(&store, &lease, 10).await), [late.id()]);
}

async fn a_key_in_an_open_transaction_holds_up_only_its_duplicate(database: &Database) {
    let store = database.store().await;
    for commits in [true, false] {
        let mut tx = Session::begin(&store).await;
        let first = tx.enqueue(task(commits)).await.unwrap();
        let enqueue = |task| {
            let store = store.clone();
            tokio::spawn(async move { store.enqueue(task).await.unwrap() })
        };
        let duplicates = [(); 3].map(|()| enqueue(task(commits)));
        // Of another kind, since InnoDB also locks the gap in the index before the key.
        for other in [(); 10].map(|()| enqueue(NewTask::new("other", ()))) {
            soon(other).await.unwrap();
        }
        assert!(!duplicates.iter().any(|duplicate| duplicate.is_finished()));

        if commits {
            tx.commit().await
        } else {
            tx.rollback().await
        }
        let answers = futures::future::try_join_all(duplicates).await.unwrap();
        let added = answers.iter().filter(|answer| !answer.is_duplicate());
        assert_eq!(added.count(), usize::from(!commits));
        assert!(
            answers
                .iter()
                .all(|answer| (answer.id() == first.id()) == commits)
        );
    }
}

async fn a_deadlock_is_returned_and_never_retried(database: &Database) {
    let store = database.store().await;
    let (mut left, mut right) = (Session::begin(&store).await, Session::begin(&store).await);
    left.enqueue(task("a")).await.unwrap();
    right.enqueue(task("b")).await.unwrap();
    let cross = async |mut tx: Session, key| {
        let answer = tx.enqueue(task(key)).await;
        if answer.is_ok() {
            tx.commit().await
        } else {
            tx.rollback().await
        }
        answer.err()
    };
    let errors = tokio::join!(cross(left, "b"), cross(right, "a"));
    let error = errors
        .0
        .xor(errors.1)
        .expect("one of the two is the victim");
    assert!(error.is_deadlock(), "{error}");
    let refused = store.enqueue(task("")).await.unwrap_err();
    assert!(!refused.is_deadlock() && !Error::store(sqlx::Error::PoolClosed).is_deadlock());
    assert_eq!(
        sql(&store, "SELECT COUNT(*) FROM taskwheel_tasks").await,
        ["2"]
    );
}

async fn a_duplicate_is_found_behind_an_old_snapshot(database: &Database) {
    let store = database.store().await;
    let mut tx = snapshot(database, &store).await;
    let first = store.enqueue(task("a")).await.unwrap();
    let answers = tx.enqueue_all(vec![task("b"), task("a")]).await.unwrap();
    assert!(!answers[0].is_duplicate());
    assert_eq!(answers[1], Enqueued::duplicate(first.id(), Status::Pending));
    tx.commit().await;
}

async fn a_key_newer_than_the_snapshot_is_a_serialisation_failure(database: &Database) {
    let store = database.store().await;
    let mut tx = snapshot(database, &store).await;
    store.enqueue(task("a")).await.unwrap();
    assert_says(
        tx.enqueue(task("a")).await.unwrap_err(),
        &["could not serialize"],
    );
}

async fn a_duplicate_in_an_open_transaction_holds_up_no_other_task(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let first = store.enqueue(task("a")).await.unwrap().id();
    let mut tx = Session::begin(&store).await;
    let again = tx.enqueue(task("a")).await.unwrap();
    assert_eq!(again, Enqueued::duplicate(first, Status::Pending));

    let other = store.enqueue(NewTask::new("job", ())).await.unwrap().id();
    let claimed = ids(&claim(&store, &lease, 9).await);
    tx.commit().await;
    if database.server().is_mysql() {
        assert_eq!(claimed, [other]);
        assert_eq!(ids(&claim(&store, &lease, 9).await), [first]);
    } else {
        assert_eq!(claimed, [first, other]);
    }
}

async fn a_key_that_was_freed_since_the_snapshot_is_taken_again(database: &Database) {
    let store = database.store().await;
    let first = store.enqueue_all([task("a"), task("b")]).await.unwrap();
    let mut tx = Session::begin(&store).await;
    tx.sql("SELECT id FROM taskwheel_tasks").await;
    for task in &first {
        store.cancel_task(task.id()).await.unwrap();
    }
    store.delete_task(first[0].id()).await.unwrap();

    let again = tx.enqueue_all(vec![task("a"), task("b")]).await.unwrap();
    tx.commit().await;
    let cancelled = Enqueued::duplicate(first[1].id(), Status::Cancelled);
    assert_eq!(again, [Enqueued::added(again[0].id()), cancelled]);
    let claimed = claim(&store, &lease(&store).await, 9).await;
    assert_eq!(ids(&claimed), [again[0].id()]);
}
