//! The store that lives and dies with its process.

mod admin;
mod claim;
mod clock;
mod hooks;
mod partitions;
mod policies;
mod queue;
mod schedules;
mod table;
mod tasks;
mod workflows;

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::Arc,
};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;

use self::{clock::Clock, table::Table};
use super::{
    Capabilities, Cursor, KindState, Lease, LeaseId, SchedulerRecord, Wakeup, wakeup::Broadcast,
};
use crate::Schedule;

/// A store in this process's memory, for tests and for work that may be lost in a restart.
///
/// Clones share their data. Its clock follows Tokio's, so it works on paused time.
///
/// Only the latest 10,000 finished tasks are kept whole. Of older ones, those with a key shrink
/// to key, id and status, so that the key stays taken.
#[derive(Clone)]
pub struct MemoryStore {
    /// A random number that tells this store and its clones from any other.
    id: LeaseId,
    state: Arc<Mutex<State>>,
    capabilities: Capabilities,
    wakeups: Broadcast<Wakeup>,
    schedule_changes: Broadcast<()>,
}

struct State {
    clock: Clock,
    table: Table,
    leases: HashMap<LeaseId, LeaseRow>,
    kinds: BTreeMap<String, KindState>,
    cursors: HashMap<String, Cursor>,
    schedules: BTreeMap<String, Schedule>,
    schedule_revision: u64,
    schedulers: HashMap<LeaseId, SchedulerRecord>,
}

struct LeaseRow {
    lease: Lease,
    renewed_at: DateTime<Utc>,
}

impl LeaseRow {
    fn is_live(&self, now: DateTime<Utc>) -> bool {
        now < crate::time::later(self.renewed_at, self.lease.ttl)
    }
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        let state = State {
            clock: Clock::system(),
            table: Table::new(10_000),
            leases: HashMap::new(),
            kinds: BTreeMap::new(),
            cursors: HashMap::new(),
            schedules: BTreeMap::new(),
            schedule_revision: 0,
            schedulers: HashMap::new(),
        };
        Self {
            id: LeaseId::random(),
            state: Arc::new(Mutex::new(state)),
            capabilities: Capabilities {
                volatile: true,
                ..Capabilities::BUILT_IN
            },
            wakeups: Broadcast::new(),
            schedule_changes: Broadcast::new(),
        }
    }

    /// Keeps this many finished tasks whole, in place of 10,000.
    #[must_use]
    pub fn keep_finished(self, tasks: usize) -> Self {
        self.state.lock().table.keep_finished = tasks;
        self
    }

    /// Accepts payloads of up to this many bytes, in place of 1 MiB. The most is 64 MiB.
    #[must_use]
    pub fn max_payload_bytes(mut self, bytes: usize) -> Self {
        self.capabilities.max_payload_bytes = bytes;
        self
    }

    /// Reads the time from `now`, in place of the system's clock.
    #[must_use]
    pub fn clock(self, now: impl Fn() -> DateTime<Utc> + Send + Sync + 'static) -> Self {
        self.state.lock().clock = Clock::Custom(Box::new(now));
        self
    }

    /// Runs one atomic operation at one time, then passes on the wake-ups that it left.
    fn with<T>(&self, operation: impl FnOnce(&mut State, DateTime<Utc>) -> T) -> T {
        let mut state = self.state.lock();
        let now = state.clock.now();
        state.table.now = now;
        let answer = operation(&mut state, now);
        state.table.review_nudged();
        let wakeups = std::mem::take(&mut state.table.wakeups);
        drop(state);
        wakeups
            .into_iter()
            .for_each(|wakeup| self.wakeups.send(wakeup));
        answer
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}
