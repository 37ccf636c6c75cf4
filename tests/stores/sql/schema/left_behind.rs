//! A process whose release is older than the schema.

use taskwheel::{
    Error, Trouble,
    store::{Fire, PruneRequest, RecoverRequest},
};
use tokio::sync::Notify;

use super::*;

sql_tests! {
    a_store_that_is_left_behind_starts_and_removes_no_work,
    loops_that_are_left_behind_finish_their_tasks_and_say_why: [sqlite, postgres, mysql],
    the_diagnosis_names_a_consumer_of_an_older_release: [sqlite, postgres, mysql],
}

const INCOMPATIBLE: &str = "INSERT INTO taskwheel_migrations (version, usable_from) VALUES (4, 3)";

async fn a_store_that_is_left_behind_starts_and_removes_no_work(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let waiting = store.enqueue(task("a")).await.unwrap().id();
    let fire = Fire::of(&Schedule::new("job", "@daily"), &store.capabilities()).unwrap();
    let request = ClaimRequest::new(&lease, [("job", 1)]);
    let prune = PruneRequest::new(["job"], Retention::default(), 1);
    sql(&store, INCOMPATIBLE).await;

    let mut errors = vec![
        store.claim(&request).await.unwrap_err(),
        store.fire(vec![fire]).await.unwrap_err(),
        store.recover(&RecoverRequest::new(1)).await.unwrap_err(),
        store.prune(&prune).await.unwrap_err(),
        Operations::new(store.clone()).diagnose().await.unwrap_err(),
    ];
    assert_eq!(
        store.find_task(waiting).await.unwrap().status,
        Status::Pending
    );
    // The version is named even if the migration has broken the claim's own statement.
    sql(&store, "DROP TABLE taskwheel_nudges").await;
    errors.push(store.claim(&request).await.unwrap_err());
    for error in errors {
        assert!(matches!(error, Error::Schema(_)), "{error}");
        assert_says(error, &["version 4", "version 2", "upgrade"]);
    }
}

async fn loops_that_are_left_behind_finish_their_tasks_and_say_why(database: &Database) {
    let (store, release) = (database.store().await, std::sync::Arc::new(Notify::new()));
    let released = release.clone();
    let held = handler_fn("held", move |_: Task<()>| {
        let released = released.clone();
        async move {
            released.notified().await;
            Ok(())
        }
    });
    let job = handler_fn("job", |_: Task<()>| async { Ok(()) });
    let consumer = Consumer::new(store.clone()).handler(held).handler(job);
    let scheduler = DynamicScheduler::new(store.clone(), store.clone());
    let (consuming, firing) = (consumer.handle(), scheduler.handle());
    let has_succeeded = async |id| store.find_task(id).await.unwrap().status == Status::Succeeded;
    let says_why = |health: taskwheel::Health| {
        !health.is_healthy()
            && health
                .to_string()
                .contains("version 4 of taskwheel's schema")
    };

    let steps = async {
        store
            .save(Schedule::new("job", "* * * * * *"))
            .await
            .unwrap();
        let running = store.enqueue(NewTask::new("held", ())).await.unwrap().id();
        until(async || consuming.running() > 0 && consuming.counts().succeeded > 0).await;
        sql(&store, INCOMPATIBLE).await;
        until(async || says_why(consuming.health()) && says_why(firing.health())).await;
        let waiting = store.enqueue(task("a")).await.unwrap().id();
        release.notify_one();
        until(async || has_succeeded(running).await).await;
        assert!(!has_succeeded(waiting).await);

        sql(&store, "DELETE FROM taskwheel_migrations WHERE version = 4").await;
        until(async || has_succeeded(waiting).await).await;
        until(async || consuming.health().is_healthy() && firing.health().is_healthy()).await;
    };
    tokio::select! {
        ended = consumer.run(pending::<()>()) => panic!("the consumer ended: {ended:?}"),
        ended = scheduler.run(pending::<()>()) => panic!("the scheduler ended: {ended:?}"),
        () = steps => {}
    }
}

async fn the_diagnosis_names_a_consumer_of_an_older_release(database: &Database) {
    let store = database.store().await;
    let operations = Operations::new(store.clone());
    lease(&store).await;
    assert!(operations.diagnose().await.unwrap().is_healthy());

    // These are the columns that 0.1.0 writes.
    let old = "INSERT INTO taskwheel_leases (id, host, consumer, kinds, renewed_at, expires_at)
        SELECT 1, 'web-1', 'web-1:42', kinds, renewed_at, expires_at FROM taskwheel_leases";
    sql(&store, old).await;
    let findings = operations.diagnose().await.unwrap().findings;
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].trouble, Trouble::OlderRelease);
    assert!(findings[0].message.ends_with(": web-1:42"), "{findings:?}");
}
