//! Real processes on real databases, under real faults.
//!
//! Most of these tests wait for a lease or a second, so they gain from more threads than there are
//! processors:
//!
//! ```text
//! cargo build --all-features --examples
//! scripts/last-release build
//! scripts/with-databases cargo test --all-features --test processes -- --include-ignored --test-threads 12
//! ```

#![cfg(target_os = "linux")]

#[macro_use]
#[path = "../support/mod.rs"]
mod support;
#[macro_use]
mod rig;

mod batches;
#[cfg(all(feature = "rabbitmq", feature = "redis", feature = "tls"))]
mod brokers;
mod clocks;
mod databases;
mod example;
mod failing;
mod failover;
mod flow;
mod key_policies;
mod ledger;
mod network;
mod ownership;
mod packets;
mod partitions;
mod schedules;
mod slow_links;
mod soak;
mod starting;
mod stopping;
mod tls;
mod upgrading;
mod workflows;

use self::{
    rig::{Cluster, Job, ROLE},
    support::{Database, Server},
};

/// A worker is this binary, running this test with [`ROLE`] set.
const WORKER_ENTRY: &str = "a_worker_process_runs_a_task";

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_worker_process_runs_a_task() {
    if std::env::var_os(ROLE).is_some() {
        rig::service::main().await;
    }
    let database = Database::fresh(Server::Sqlite).await;
    let cluster = Cluster::on(&database).await;
    let _worker = cluster.worker().await;
    cluster.enqueue(Job::Ledger(0)).await;
    cluster.check_ledger(1).await;
}
