//! Steps, signals and dependencies in callers' transactions, and beside plain SQL.

use std::time::Duration;

use taskwheel::{
    Error, Joined, StepKind,
    prelude::*,
    store::{NewWait, Outcome, PruneRequest, RecoverRequest},
};

use super::{HOUR, SUCCESS, claim, expire, ids, lease, settle, snapshot, soon, task, until};
use crate::support::{Database, Session, sql};

sql_tests! {
    a_step_commits_with_the_callers_writes_and_only_once,
    a_step_whose_transaction_never_commits_is_not_filled,
    an_end_by_plain_sql_strands_no_waiter,
    a_transactional_step_writes_once_and_rolls_back_with_its_error: [sqlite],
    after_shards_cannot_complete_a_parent_whose_shard_failed,
    recovery_ends_the_session_of_an_open_step_and_spares_a_committed_ones: [postgres, mysql, mariadb],
    every_table_of_workflows_empties_with_the_tasks,
    an_open_signal_holds_up_no_parking_and_wakes_at_its_commit: [postgres, pgbouncer, mysql, mariadb],
    a_cancel_that_meets_locks_goes_on_when_they_are_gone: [postgres, mysql, mariadb],
    a_signal_that_meets_a_lock_wakes_its_task_when_that_is_gone: [postgres, mysql, mariadb],
    an_open_dependent_holds_up_no_target: [postgres, pgbouncer, mysql, mariadb],
    an_old_snapshot_finds_the_task_to_signal_or_depend_on: [mysql, mariadb],
}

fn parked() -> Outcome {
    let waits = vec![NewWait::new(StepKind::Signal, "go", Some(HOUR))];
    Outcome::Parked { waits }
}

async fn a_step_commits_with_the_callers_writes_and_only_once(database: &Database) {
    let store = database.store().await;
    let (lease, workflows) = (lease(&store).await, store.workflows().unwrap());
    let id = store.enqueue(task("a")).await.unwrap().id();
    let running = claim(&store, &lease, 1).await[0];
    let bare = Session::connection(&store)
        .await
        .step(&running, "pay", 0)
        .await;
    assert!(matches!(bare, Err(Error::Invalid { .. })), "{bare:?}");
    for value in [1, 2] {
        let mut tx = Session::begin(&store).await;
        tx.step(&running, "pay", value).await.unwrap();
        if value == 1 {
            tx.rollback().await
        } else {
            tx.commit().await
        }
    }
    let mut tx = Session::begin(&store).await;
    assert!(matches!(
        tx.step(&running, "pay", 3).await,
        Err(Error::Conflict(_))
    ));
    tx.rollback().await;
    let steps = workflows.read_steps(id, None).await.unwrap();
    assert_eq!(
        Vec::from_iter(steps.iter().map(|it| it.value.as_deref())),
        [Some("2")]
    );

    expire(&store, &lease).await;
    store.recover(&RecoverRequest::new(10)).await.unwrap();
    let mut tx = Session::begin(&store).await;
    assert!(matches!(
        tx.step(&running, "ship", 4).await,
        Err(Error::Stale)
    ));
}

async fn a_step_whose_transaction_never_commits_is_not_filled(database: &Database) {
    let store = database.store().await;
    let id = store.enqueue(task("a")).await.unwrap().id();
    let own = store.clone();
    let forgetful = handler_fn("job", move |task: Task<()>| {
        let store = own.clone();
        async move {
            let pay = || async {
                let mut tx = Session::begin(&store).await;
                tx.step(&task, "pay", 1).await?;
                tx.rollback().await;
                Ok(1)
            };
            task.step("pay", pay).await.map(drop)
        }
    });
    Consumer::new(store.clone())
        .handler(forgetful)
        .run_until_idle()
        .await
        .unwrap();
    let error = store.find_task(id).await.unwrap().last_error.unwrap();
    assert!(error.contains("never committed"), "{error}");
    assert_eq!(
        sql(&store, "SELECT name FROM taskwheel_steps").await,
        [""; 0]
    );
}

/// Fails once after its first step, and once in its second.
struct Transfer(SqliteStore);

#[async_trait]
impl TaskHandler for Transfer {
    const KIND: &'static str = "transfer";
    type Payload = String;

    fn settings(&self) -> HandlerSettings {
        HandlerSettings::new().retry(RetryPolicy::fixed(Duration::ZERO))
    }

    async fn handle(&self, task: Task<String>) -> Result<(), TaskError> {
        let run = task.checkpoint()?.unwrap_or(0) + 1;
        task.save_checkpoint(run).await?;
        for (name, failing_run) in [("debit", 1), ("credit", 2)] {
            task.transactional_step(&self.0, name, async |tx| {
                let insert = sqlx::query("INSERT INTO ledger VALUES (? || ? || ?)");
                insert
                    .bind(task.payload())
                    .bind(name)
                    .bind(run)
                    .execute(tx)
                    .await?;
                match run == failing_run {
                    true => Err("it broke".into()),
                    false => Ok(()),
                }
            })
            .await?;
        }
        Ok(())
    }
}

async fn a_transactional_step_writes_once_and_rolls_back_with_its_error(database: &Database) {
    let store = database.store().await;
    sql(&store, "CREATE TABLE ledger (entry TEXT)").await;
    store
        .enqueue(Transfer::task("ada ".to_owned()))
        .await
        .unwrap();
    let transfer = Transfer(store.downcast::<sqlx::Sqlite>().unwrap());
    let consumer = Consumer::new(store.clone()).handler(transfer);
    assert_eq!(consumer.run_until_idle().await.unwrap().succeeded, 1);
    let entries = sql(&store, "SELECT entry FROM ledger ORDER BY rowid").await;
    assert_eq!(entries, ["ada debit2", "ada credit3"]);
}

/// The shard that its payload names fails.
struct Report(AnyStore);

#[async_trait]
impl TaskHandler for Report {
    const KIND: &'static str = "report";
    type Payload = u32;

    async fn handle(&self, task: Task<u32>) -> Result<(), TaskError> {
        match task.shard().index == *task.payload() {
            true => Err(TaskError::permanent("it broke")),
            false => Ok(()),
        }
    }

    async fn after_shards(&self, task: Task<u32>, _: Joined) -> Result<(), TaskError> {
        let mut tx = Session::begin(&self.0).await;
        tx.complete(&task).await?;
        tx.commit().await;
        Ok(())
    }
}

async fn after_shards_cannot_complete_a_parent_whose_shard_failed(database: &Database) {
    let store = database.store().await;
    let parents = [1, 9].map(|bad| Report::task(bad).shards(2));
    let parents = store.enqueue_all(parents).await.unwrap();
    let consumer = Consumer::new(store.clone()).handler(Report(store.clone()));
    consumer.run_until_idle().await.unwrap();
    let failed = store.find_task(parents[0].id()).await.unwrap();
    let succeeded = store.find_task(parents[1].id()).await.unwrap();
    assert_eq!(
        [failed.status, succeeded.status],
        [Status::Failed, Status::Succeeded]
    );
    super::assert_says(
        failed.last_error.unwrap(),
        &["1 failed", "transactional_step"],
    );
}

async fn recovery_ends_the_session_of_an_open_step_and_spares_a_committed_ones(
    database: &Database,
) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store.enqueue(task("a")).await.unwrap();
    let running = claim(&store, &lease, 1).await[0];
    let recover = async || store.recover(&RecoverRequest::new(10)).await.unwrap();
    let mut worker = Session::begin(&store).await;
    worker.step(&running, "pay", 1).await.unwrap();
    worker.sql("COMMIT; BEGIN").await;

    expire(&store, &lease).await;
    let mut other = Session::begin(&store).await;
    other
        .sql("SELECT kind FROM taskwheel_tasks FOR UPDATE")
        .await;
    assert_eq!(recover().await.requeued, 0);
    other.rollback().await;

    worker.step(&running, "ship", 2).await.unwrap();
    until(async || recover().await.requeued == 1).await;
    assert!(worker.try_sql("COMMIT").await.is_err());
    assert_eq!(
        sql(&store, "SELECT name FROM taskwheel_steps").await,
        ["pay"]
    );
}

async fn an_end_by_plain_sql_strands_no_waiter(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let targets = store
        .enqueue_all([0, 1].map(|at| NewTask::new("other", at)))
        .await
        .unwrap();
    let waiter = task("waiter")
        .after([targets[0].id()])
        .after_finished([targets[1].id()]);
    let id = store.enqueue(waiter).await.unwrap().id();
    assert_eq!(claim(&store, &lease, 1).await, []);
    let by_hand =
        "UPDATE taskwheel_tasks SET status = 'succeeded', finished_at = created_at WHERE id = 1;
                   DELETE FROM taskwheel_tasks WHERE id = 2";
    sql(&store, by_hand).await;
    store.recover(&RecoverRequest::new(10)).await.unwrap();
    assert_eq!(ids(&claim(&store, &lease, 1).await), [id]);
}

async fn every_table_of_workflows_empties_with_the_tasks(database: &Database) {
    let store = database.store().await;
    let parent = store
        .enqueue(NewTask::new("job", ()).shards(3))
        .await
        .unwrap()
        .id();
    let next = store
        .enqueue(NewTask::new("job", ()).after([parent]))
        .await
        .unwrap()
        .id();
    let deleted = store
        .enqueue(NewTask::new("job", ()).after([next]))
        .await
        .unwrap()
        .id();
    store.signal(deleted, "unread", 1).await.unwrap();
    store.delete_task(deleted).await.unwrap();
    let job = handler_fn("job", async |task: Task<()>| {
        task.step("one", || async { Ok(()) }).await
    });
    let counts = Consumer::new(store.clone())
        .handler(job)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(counts.succeeded, 5);
    let prune = PruneRequest::new(["job"], Retention::default().finished(Duration::ZERO), 10);
    assert_eq!(store.prune(&prune).await.unwrap(), 5);
    for table in ["steps", "dependencies", "reviews", "waiters"] {
        let rows = sql(&store, &format!("SELECT COUNT(*) FROM taskwheel_{table}")).await;
        assert_eq!(rows, ["0"], "{table}");
    }
}

async fn an_open_signal_holds_up_no_parking_and_wakes_at_its_commit(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let id = store.enqueue(task("a")).await.unwrap().id();
    let running = claim(&store, &lease, 1).await;
    let mut tx = Session::begin(&store).await;
    assert!(tx.signal(id, "go").await.unwrap());
    soon(settle(&store, &running, parked())).await;
    assert_eq!(soon(claim(&store, &lease, 1)).await, []);
    assert_eq!(store.find_task(id).await.unwrap().status, Status::Pending);
    tx.commit().await;
    assert_eq!(ids(&claim(&store, &lease, 1).await), [id]);
}

async fn lock(store: &AnyStore, id: TaskId) -> Session {
    let mut tx = Session::begin(store).await;
    tx.sql(&format!(
        "SELECT kind FROM taskwheel_tasks WHERE id = {id} FOR UPDATE"
    ))
    .await;
    tx
}

async fn a_cancel_that_meets_locks_goes_on_when_they_are_gone(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let parent = store.enqueue(task("a")).await.unwrap().id();
    let spawning = handler_fn("job", async |task: Task<serde_json::Value>| {
        task.spawn_all("one", [NewTask::new("child", ())])
            .await?
            .join()
            .await
            .map(drop)
    });
    let consumer = Consumer::new(store.clone()).handler(spawning);
    consumer.run_until_idle().await.unwrap();
    let child = TaskId::new(parent.get() + 1);
    let status = async |id| store.find_task(id).await.unwrap().status;

    let tx = lock(&store, child).await;
    store.cancel_task(parent).await.unwrap();
    soon(claim(&store, &lease, 1)).await;
    assert_eq!(status(parent).await, Status::Pending);
    tx.rollback().await;
    claim(&store, &lease, 1).await;
    assert_eq!(
        [status(parent).await, status(child).await],
        [Status::Cancelled; 2]
    );
}

async fn a_signal_that_meets_a_lock_wakes_its_task_when_that_is_gone(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let id = store.enqueue(task("a")).await.unwrap().id();
    settle(&store, &claim(&store, &lease, 1).await, parked()).await;
    store.signal(id, "go", ()).await.unwrap();
    let tx = lock(&store, id).await;
    assert_eq!(soon(claim(&store, &lease, 1)).await, []);
    tx.rollback().await;
    // A consumer with no free slot makes no claim, but it still recovers.
    store.recover(&RecoverRequest::new(10)).await.unwrap();
    assert_eq!(store.find_task(id).await.unwrap().parked_at, None);
}

async fn an_open_dependent_holds_up_no_target(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let target = store.enqueue(task("target")).await.unwrap().id();
    store
        .enqueue(task("raises the fence").delay(HOUR).shards(1))
        .await
        .unwrap();
    let (mut first, mut second) = (Session::begin(&store).await, Session::begin(&store).await);
    let id = first
        .enqueue(task("first").after([target]))
        .await
        .unwrap()
        .id();
    soon(second.enqueue(task("second").after([target])))
        .await
        .unwrap();
    settle(&store, &claim(&store, &lease, 1).await, SUCCESS).await;
    assert_eq!(
        store.find_task(target).await.unwrap().status,
        Status::Succeeded
    );
    first.commit().await;
    second.rollback().await;
    assert_eq!(ids(&claim(&store, &lease, 9).await), [id]);
}

async fn an_old_snapshot_finds_the_task_to_signal_or_depend_on(database: &Database) {
    let store = database.store().await;
    let mut tx = snapshot(database, &store).await;
    let id = store.enqueue(task("a")).await.unwrap().id();
    assert!(tx.signal(id, "go").await.unwrap());
    tx.enqueue(task("b").after([id])).await.unwrap();
    tx.commit().await;
}
