//! Committing a task's success with the handler's own writes.

use std::pin::pin;

use taskwheel::{
    Error, Progress,
    store::{RecoverRequest, Recovered, Renewal},
    testing::TestTask,
};

use super::*;
use crate::support::sql;

sql_tests! {
    only_the_commit_makes_a_success_and_then_it_stands,
    a_stale_claim_completes_nothing,
    a_completion_lets_the_next_in_line_go,
    a_completion_outlasts_renewals_under_repeatable_read: [postgres, pgbouncer, mysql, mariadb],
    a_completion_outlasts_a_checkpoint_at_the_default_isolation: [postgres, mysql, mariadb],
    progress_neither_waits_for_a_completion_nor_fails_it: [postgres, pgbouncer, mysql, mariadb],
    the_progress_of_a_dead_lease_is_deleted,
    an_open_completion_holds_up_no_other_task: [postgres, pgbouncer, mysql, mariadb],
    a_caller_that_stalls_as_soon_as_it_has_locked_its_task_loses_it: [postgres, mysql, mariadb],
    a_dependent_that_came_after_the_claim_runs_after_the_completion: [sqlite, postgres, mysql, mariadb],
    a_lost_task_that_stays_locked_is_named_in_the_log: [postgres, mysql, mariadb],
}

async fn only_the_commit_makes_a_success_and_then_it_stands(database: &Database) {
    let store = database.store().await;
    sql(&store, "CREATE TABLE ledger (entry VARCHAR(32))").await;
    let acts = [
        "commit",
        "commit and fail",
        "commit and panic",
        "forget",
        "roll back",
        "retry",
    ];
    let tasks = acts.map(|act| task(act).max_attempts(if act == "retry" { 2 } else { 1 }));
    store.enqueue_all(tasks).await.unwrap();

    let own = store.clone();
    let grant = handler_fn("job", move |task: Task<()>| {
        let store = own.clone();
        async move {
            let act = task.key().unwrap();
            let mut tx = Session::begin(&store).await;
            tx.sql(&format!("INSERT INTO ledger VALUES ('{act}')"))
                .await;
            task.set_output(task.attempt())?;
            tx.complete(&task).await?;
            match (act, task.attempt()) {
                ("forget", _) | ("retry", 1) => drop(tx),
                ("roll back", _) => tx.rollback().await,
                _ => tx.commit().await,
            }
            match act {
                "commit and fail" => Err(TaskError::permanent("too late")),
                "commit and panic" => std::panic::resume_unwind(Box::new("too late")),
                _ => Ok(()),
            }
        }
    });
    let at_once = HandlerSettings::new().retry(RetryPolicy::fixed(Duration::ZERO));
    let consumer = Consumer::new(store.clone()).handler(grant.settings(at_once));
    let counts = soon(consumer.run_until_idle()).await.unwrap();

    assert_eq!((counts.succeeded, counts.retried, counts.failed), (4, 1, 2));
    let mut ledger = sql(&store, "SELECT entry FROM ledger").await;
    ledger.sort();
    assert_eq!(
        ledger,
        ["commit", "commit and fail", "commit and panic", "retry"]
    );
    assert_eq!(
        sql(
            &store,
            "SELECT status, attempts, output FROM taskwheel_tasks ORDER BY id"
        )
        .await,
        [
            "succeeded|1|1",
            "succeeded|1|1",
            "succeeded|1|1",
            "failed|1|NULL",
            "failed|1|NULL",
            "succeeded|2|2"
        ]
    );
    let error = sql(
        &store,
        "SELECT last_error FROM taskwheel_tasks WHERE task_key = 'forget'",
    )
    .await;
    assert_says(&error[0], &["`complete_in` was never committed"]);
}

async fn a_stale_claim_completes_nothing(database: &Database) {
    let store = database.store().await;
    let refused = async |claim: Claim| {
        let mut tx = Session::begin(&store).await;
        assert!(matches!(tx.complete(&claim).await, Err(Error::Stale)));
        tx.commit().await;
    };
    let state = || sql(&store, "SELECT status, attempts FROM taskwheel_tasks");
    store.enqueue(task("a")).await.unwrap();
    let (dead, live) = (lease(&store).await, lease(&store).await);
    let stale = claim(&store, &dead, 1).await[0];
    expire(&store, &dead).await;
    store.recover(&RecoverRequest::new(10)).await.unwrap();
    refused(stale).await;

    let released = claim(&store, &live, 1).await;
    settle(&store, &released, Outcome::Released).await;
    refused(released[0]).await;
    let fresh = claim(&store, &live, 1).await[0];
    refused(stale).await;
    let mut connection = Session::connection(&store).await;
    let (unknown, _) = TestTask::new(()).id(fresh.id).build();
    let error = connection.complete(&unknown).await.unwrap_err().to_string();
    assert!(
        error.contains("`TestTask`, which is in no store"),
        "{error}"
    );
    assert_eq!(state().await, ["processing|0"]);

    connection.complete(&fresh).await.unwrap();
    refused(fresh).await;
    assert_eq!(state().await, ["succeeded|1"]);
}

async fn a_completion_lets_the_next_in_line_go(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let line = store
        .enqueue_all([1, 2].map(|n| task(n).serial_key("line")))
        .await
        .unwrap();
    let head = claim(&store, &lease, 10).await[0];
    let bare = Session::connection(&store).await.complete(&head).await;
    assert_says(bare.unwrap_err(), &["pass a transaction"]);

    let mut tx = Session::begin(&store).await;
    tx.complete(&head).await.unwrap();
    assert_eq!(claim(&store, &lease, 10).await, []);
    tx.commit().await;
    assert_eq!(ids(&claim(&store, &lease, 10).await), [line[1].id()]);
}

async fn a_completion_outlasts_renewals_under_repeatable_read(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store
        .enqueue_all([task("plain"), task("serial").serial_key("line")])
        .await
        .unwrap();
    for running in claim(&store, &lease, 10).await {
        let mut tx = snapshot(database, &store).await;
        store.renew(&lease).await.unwrap();
        store.recover(&RecoverRequest::new(10)).await.unwrap();
        store
            .enqueue(task(running.id).serial_key("line").delay(HOUR))
            .await
            .unwrap();
        claim(&store, &lease, 10).await;
        tx.enqueue(NewTask::new("next", ())).await.unwrap();
        tx.complete(&running).await.unwrap();
        tx.commit().await;
    }
    let done = "SELECT task_key FROM taskwheel_tasks WHERE status = 'succeeded' ORDER BY id";
    assert_eq!(sql(&store, done).await, ["plain", "serial"]);
}

async fn a_completion_outlasts_a_checkpoint_at_the_default_isolation(database: &Database) {
    let store = database.store().await;
    store.enqueue(task("a")).await.unwrap();
    let running = claim(&store, &lease(&store).await, 1).await[0];
    let mut tx = match database.server().is_mysql() {
        true => snapshot(database, &store).await,
        false => Session::begin(&store).await,
    };
    store.checkpoint(running, "1").await.unwrap();
    tx.complete(&running).await.unwrap();
    tx.commit().await;
    assert_eq!(
        sql(&store, "SELECT status FROM taskwheel_tasks").await,
        ["succeeded"]
    );
}

async fn an_open_completion_holds_up_no_other_task(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store.enqueue_all((0..4).map(task)).await.unwrap();
    let running = claim(&store, &lease, 3).await;
    let mut tx = Session::begin(&store).await;
    tx.complete(&running[0]).await.unwrap();

    assert!(matches!(
        store.renew(&lease).await,
        Ok(Renewal::Held { .. })
    ));
    assert_eq!(claim(&store, &lease, 10).await.len(), 1);
    let applied = Settled::Applied(Status::Succeeded);
    assert_eq!(
        settle(&store, &running[..2], SUCCESS).await,
        [Settled::Busy, applied]
    );
    tx.commit().await;
    let repeated = settle(&store, &running[..1], Outcome::Released).await;
    assert_eq!(repeated, [Settled::AlreadySettled(Status::Succeeded)]);

    // Once the lease is gone, recovery takes the other task at once, and ends the open session.
    let mut tx = Session::begin(&store).await;
    tx.complete(&running[2]).await.unwrap();
    expire(&store, &lease).await;
    let recover = async || store.recover(&RecoverRequest::new(10)).await.unwrap();
    assert_eq!(recover().await.requeued, 1);
    until(async || recover().await.requeued == 1).await;
    assert!(tx.try_sql("COMMIT").await.is_err());
    assert_eq!(recover().await, Recovered::default());
}

async fn progress_neither_waits_for_a_completion_nor_fails_it(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store.enqueue(task("a")).await.unwrap();
    let running = claim(&store, &lease, 1).await[0];
    let save = async |done| {
        let progress = Progress::new(done, 2);
        let saving = store.progress_store().unwrap();
        soon(saving.save_progress(lease.id, &[(running, progress)]))
            .await
            .unwrap();
        assert_eq!(
            store.find_task(running.id).await.unwrap().progress,
            Some(progress)
        );
    };
    let mut tx = snapshot(database, &store).await;
    save(1).await;
    tx.complete(&running).await.unwrap();
    save(2).await;
    tx.commit().await;
}

async fn the_progress_of_a_dead_lease_is_deleted(database: &Database) {
    let store = database.store().await;
    let (dead, live, saving) = (
        lease(&store).await,
        lease(&store).await,
        store.progress_store().unwrap(),
    );
    store.enqueue(task("a")).await.unwrap();
    let report = (claim(&store, &dead, 1).await[0], Progress::new(1, 2));
    saving.save_progress(dead.id, &[report]).await.unwrap();
    let rows = || sql(&store, "SELECT done, total FROM taskwheel_progress");
    assert_eq!(rows().await, ["1|2"]);
    store.close_lease(&dead).await.unwrap();
    saving.save_progress(live.id, &[]).await.unwrap();
    assert_eq!(rows().await, [""; 0]);
}

/// A task that others wait for takes several statements to complete.
async fn a_caller_that_stalls_as_soon_as_it_has_locked_its_task_loses_it(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store.enqueue(task("a").serial_key("line")).await.unwrap();
    let running = claim(&store, &lease, 1).await[0];
    let mut tx = Session::begin(&store).await;
    let mut completing = pin!(tx.complete(&running));
    let unlocked = "SELECT id FROM taskwheel_tasks FOR UPDATE SKIP LOCKED";
    until(async || {
        sql(&store, unlocked).await.is_empty() || futures::poll!(&mut completing).is_ready()
    })
    .await;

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
}

async fn a_dependent_that_came_after_the_claim_runs_after_the_completion(database: &Database) {
    let store = database.store().await;
    store.enqueue(task("target")).await.unwrap();
    let own = store.clone();
    let job = handler_fn("job", move |running: Task<()>| {
        let store = own.clone();
        async move {
            if running.key() == Some("target") {
                store
                    .enqueue(task("dependent").after([running.id()]))
                    .await?;
                store.recover(&RecoverRequest::new(10)).await?;
                while !store.find_task(running.id()).await?.has_dependents {
                    tokio::task::yield_now().await;
                }
            }
            let mut tx = Session::begin(&store).await;
            tx.complete(&running).await?;
            tx.commit().await;
            Ok(())
        }
    });
    // Only a wake-up can start the dependent in time.
    let consumer = Consumer::new(store)
        .handler(job)
        .lease(HOUR)
        .poll_interval(HOUR);
    let handle = consumer.handle();
    soon(consumer.run(until(async || handle.counts().succeeded == 2)))
        .await
        .unwrap();
}

async fn a_lost_task_that_stays_locked_is_named_in_the_log(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let id = store.enqueue(task("a")).await.unwrap().id();
    claim(&store, &lease, 1).await;
    let mut tx = Session::begin(&store).await;
    tx.sql("SELECT id FROM taskwheel_tasks FOR UPDATE").await;
    expire(&store, &lease).await;

    let request = RecoverRequest::new(10);
    let recover = async |times| {
        for _ in 0..times {
            assert_eq!(store.recover(&request).await.unwrap().requeued, 0);
        }
    };
    assert!(!log_of(recover(4)).await.1.contains("open transaction"));
    assert_says(
        log_of(recover(1)).await.1,
        &["open transaction", &format!("task={id}")],
    );
    tx.rollback().await;
    assert_eq!(store.recover(&request).await.unwrap().requeued, 1);
}
