//! What every driver must do: a commit, a rollback and a stale completion.

use std::{sync::Arc, time::Duration};

use taskwheel::{
    Statement,
    chrono::DateTime,
    prelude::*,
    store::{Claim, ClaimRequest, Lease, RecoverRequest},
};

use crate::support::{Database, Server};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Commit,
    RollBack,
}

#[async_trait]
pub(crate) trait Driver: Sized + Send + Sync + 'static {
    async fn connect(url: &str) -> Self;

    /// Adds `entry` to the ledger and runs `statement`, in one transaction.
    async fn write(&self, entry: i32, statement: Statement, end: End) -> Result<(), BoxError>;

    async fn ledger(&self) -> Vec<i32>;
}

pub(crate) async fn run<D: Driver>(server: Server) {
    let database = Database::fresh(server).await;
    let store = database.store().await;
    let ledger = "CREATE TABLE ledger (entry INTEGER NOT NULL PRIMARY KEY)";
    database.run_script(ledger).await;
    let driver = Arc::new(D::connect(database.url()).await);

    enqueue(&store, &*driver).await;
    assert_eq!(driver.ledger().await, [2, 3]);
    complete(&store, &driver).await;
    assert_eq!(driver.ledger().await, [2, 3, 12]);
    complete_too_late(&store, &*driver).await;
    assert_eq!(driver.ledger().await, [2, 3, 12]);
}

const PAYLOAD: &str = "O'Brien \\ 张三 😀 ? $1";

async fn enqueue(store: &AnyStore, driver: &impl Driver) {
    let due = DateTime::from_timestamp_micros(1_700_000_000_123_456).unwrap();
    let task = NewTask::new("grant", PAYLOAD).key("order-7").priority(-3);
    let task = task.run_at(due).expires_in(Duration::from_secs(3600));
    let statement = || store.enqueue_statement(task.clone()).unwrap();
    let all = ListRequest::new(TaskFilter::new());
    let count = async || store.list_tasks(&all).await.unwrap().items.len();

    driver.write(1, statement(), End::RollBack).await.unwrap();
    assert_eq!(count().await, 0);
    for entry in [2, 3] {
        driver.write(entry, statement(), End::Commit).await.unwrap();
        assert_eq!(count().await, 1);
    }
    let stored = store.find_task_by_key("grant", "order-7").await.unwrap();
    assert_eq!((stored.run_at, stored.priority), (due, -3));
}

/// The first attempt rolls back, and the second commits.
async fn complete<D: Driver>(store: &AnyStore, driver: &Arc<D>) {
    let shared = (store.clone(), Arc::clone(driver));
    let grant = handler_fn("grant", move |task: Task<String>| {
        let (store, driver) = shared.clone();
        async move {
            assert_eq!(task.payload(), PAYLOAD);
            task.set_output("granted")?;
            let (entry, end) = match task.attempt() {
                1 => (11, End::RollBack),
                _ => (12, End::Commit),
            };
            let statement = store.complete_statement(&task)?;
            driver.write(entry, statement, end).await.unwrap();
            Ok(())
        }
    });
    let at_once = HandlerSettings::new().retry(RetryPolicy::fixed(Duration::ZERO));
    let consumer = Consumer::new(store.clone()).handler(grant.settings(at_once));
    let counts = consumer.run_until_idle().await.unwrap();
    assert_eq!((counts.retried, counts.succeeded), (1, 1));
    let stored = store.find_task_by_key("grant", "order-7").await.unwrap();
    assert_eq!(stored.decode_output::<String>().unwrap(), "granted");
}

async fn complete_too_late(store: &AnyStore, driver: &impl Driver) {
    let id = store.enqueue(NewTask::new("late", ())).await.unwrap().id();
    let lease = Lease::new(["late"], Duration::from_secs(3600));
    store.open_lease(&lease).await.unwrap();
    let request = ClaimRequest::new(&lease, [("late", 1)]);
    store.claim(&request).await.unwrap();
    let statement = store.complete_statement(&Claim::new(id, request.token));

    store.close_lease(&lease).await.unwrap();
    let recovered = store.recover(&RecoverRequest::new(1)).await.unwrap();
    assert_eq!(recovered.requeued, 1);
    let error = driver.write(21, statement.unwrap(), End::Commit).await;
    let error = format!("{:?}", error.unwrap_err());
    assert!(error.contains("no longer owns the task"), "{error}");
    assert_eq!(store.find_task(id).await.unwrap().status, Status::Pending);
}
