//! What only the SQL stores do.

mod calendars;
mod completing;
mod completing_batches;
mod connecting;
mod connections;
mod contention;
mod dialects;
mod enqueueing;
mod extremes;
mod importing;
mod key_policies;
mod lines;
mod other_drivers;
mod own_tables;
mod partitions;
mod plain_sql;
mod refusals;
mod schema;
mod settings;
mod workflows;

use std::{fs, time::Duration};

use sqlx::{MySql, Postgres, Sqlite, pool::PoolOptions};
use taskwheel::{
    AnyStore, SqlStore,
    prelude::*,
    store::{Claim, ClaimRequest, Lease, Outcome, SettleRequest, Settled},
};
use tracing::instrument::WithSubscriber;

use crate::support::{Database, Server, Session};

const HOUR: Duration = Duration::from_secs(3600);
const SUCCESS: Outcome = Outcome::Succeeded { output: None };

fn task(key: impl ToString) -> NewTask {
    NewTask::new("job", ()).key(key.to_string())
}

/// A store on a user's pool of `size` connections, each of which first runs `set_up`.
fn on_own_pool(database: &Database, size: u32, set_up: &'static str) -> AnyStore {
    macro_rules! store {
        ($database:ty) => {{
            let options = PoolOptions::<$database>::new().max_connections(size);
            let options = options.after_connect(move |connection, _| {
                Box::pin(async move { sqlx::Executor::execute(connection, set_up).await.map(drop) })
            });
            SqlStore::from_pool(options.connect_lazy(database.url()).unwrap()).into()
        }};
    }
    database.adapt(match database.server() {
        Server::Sqlite => store!(Sqlite),
        Server::Postgres | Server::PgBouncer => store!(Postgres),
        Server::MySql | Server::MariaDb => store!(MySql),
    })
}

/// A transaction whose snapshot hides what others commit from now on.
async fn snapshot(database: &Database, store: &AnyStore) -> Session {
    let begin = match database.server() {
        // The default from MariaDB 11.6 on.
        Server::MariaDb => "SET innodb_snapshot_isolation = ON; BEGIN",
        Server::MySql => "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; BEGIN",
        _ => "BEGIN ISOLATION LEVEL REPEATABLE READ",
    };
    let mut tx = Session::begin_with(store, begin).await;
    tx.sql("SELECT COUNT(*) FROM taskwheel_tasks").await;
    tx
}

async fn lease(store: &AnyStore) -> Lease {
    let lease = Lease::new(["job"], HOUR);
    store.open_lease(&lease).await.unwrap();
    lease
}

/// Ends `lease` as if it had run out.
async fn expire(store: &AnyStore, lease: &Lease) {
    let mut lease = lease.clone();
    lease.ttl = Duration::ZERO;
    store.renew(&lease).await.unwrap();
}

async fn claim(store: &AnyStore, lease: &Lease, count: usize) -> Vec<Claim> {
    let request = ClaimRequest::new(lease, [("job", count)]);
    let tasks = store.claim(&request).await.unwrap().batches.remove(0).tasks;
    tasks
        .iter()
        .map(|task| Claim::new(task.id, request.token))
        .collect()
}

async fn settle(store: &AnyStore, claims: &[Claim], outcome: Outcome) -> Vec<Settled> {
    let request = SettleRequest::new(claims.iter().map(|&claim| (claim, outcome.clone())));
    store.settle(&request).await.unwrap()
}

fn ids(claims: &[Claim]) -> Vec<TaskId> {
    claims.iter().map(|claim| claim.id).collect()
}

/// Fails a test that would otherwise hang.
async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future)
        .await
        .expect("it must happen soon")
}

async fn until(mut condition: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    soon(polling).await;
}

/// Awaits `future`, and also answers with what was logged in it.
async fn log_of<T>(future: impl Future<Output = T>) -> (T, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_writer(file.reopen().unwrap());
    let answer = future.with_subscriber(subscriber.finish()).await;
    (answer, fs::read_to_string(file).unwrap())
}

#[track_caller]
fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{text:?} must say {part:?}");
    }
}
