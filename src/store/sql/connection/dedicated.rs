//! The connections that a store keeps beside the pool, each opened at its first use.

use std::time::Instant;

use tokio::sync::{Mutex, MutexGuard};

use crate::store::sql::driver::DynConnection;

#[derive(Default)]
pub(super) struct DedicatedConnections {
    /// Where one transaction writes at a time, all of ours take turns on this one: the database's
    /// own wait polls, and a commit on one connection empties the page cache of every other.
    pub(super) main: Mutex<Option<Dedicated>>,
    /// A single writer's transactions wait here first, so that a renewal has at most two ahead of it.
    pub(super) write_queue: Mutex<()>,
    pub(super) leases: Mutex<Option<Dedicated>>,
    /// This one is never used, and so never lost: a database in memory goes with its last connection.
    pub(super) keep_alive: Mutex<Option<Dedicated>>,
}

pub(super) struct Dedicated {
    pub(super) connection: Box<dyn DynConnection>,
    pub(super) checked_at: Instant,
}

/// The right to use a dedicated connection.
pub(super) type DedicatedGuard<'a> = MutexGuard<'a, Option<Dedicated>>;

impl DedicatedConnections {
    pub(super) async fn close(&self) {
        for slot in [&self.main, &self.leases, &self.keep_alive] {
            if let Some(dedicated) = slot.lock().await.take() {
                let _ = dedicated.connection.close().await;
            }
        }
    }
}
