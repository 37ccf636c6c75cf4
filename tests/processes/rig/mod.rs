//! Worker processes, and the faults that a test can cause in them and their database.

/// Evaluates `$body` with an `AnyStore` as its own type.
macro_rules! with_driver {
    ($any:expr, |$store:ident| $body:expr) => {
        if let Some($store) = $any.downcast::<sqlx::Sqlite>() {
            $body
        } else if let Some($store) = $any.downcast::<sqlx::Postgres>() {
            $body
        } else {
            let $store = $any.downcast::<sqlx::MySql>().unwrap();
            $body
        }
    };
}

mod cluster;
mod journal;
#[macro_use]
mod own_server;
mod protocol;
mod proxy;
pub(crate) mod service;
mod slow_link;
mod worker;

use std::time::Duration;

use tokio::{
    sync::RwLock,
    time::{Instant, sleep, timeout},
};

pub(crate) use self::{
    cluster::{Audit, Cluster},
    journal::{Journal, Run},
    own_server::OwnServer,
    protocol::{
        AFTER_SHARDS, ALERT, BULK, ENTRIES_PER_ORDER, Ending, Event, Job, KIND, Setup,
        entry_schedule, entry_second, shard_entry,
    },
    proxy::{Outage, Proxy, Trigger},
    slow_link::SlowLink,
    worker::{ROLE, Worker, exited, signal},
};

/// A lease that is short enough to wait for, and long enough for a busy machine to keep.
pub(crate) const LEASE: Duration = Duration::from_secs(3);
/// A lease for a test in which no lease may expire.
pub(crate) const LONG_LEASE: Duration = Duration::from_secs(600);
/// What a busy machine may add to a time that the product promises.
pub(crate) const SLACK: Duration = Duration::from_secs(10);
const WAIT_LIMIT: Duration = Duration::from_secs(90);

static PROCESSORS: RwLock<()> = RwLock::const_new(());

/// For a test that keeps the processors busy, or times a promise with no [`SLACK`]. While the guard
/// is held, no other such test runs, nor one that holds [`shared_cpu`].
pub(crate) async fn exclusive_cpu() -> impl Sized {
    PROCESSORS.write().await
}

/// For a test that needs a fair part of the processors' time, and can run beside others like it.
pub(crate) async fn shared_cpu() -> impl Sized {
    PROCESSORS.read().await
}

/// A test's size, which is the `full` one if `TASKWHEEL_FULL_SIZE` is set.
pub(crate) fn size<T>(quick: T, full: T) -> T {
    std::env::var_os("TASKWHEEL_FULL_SIZE").map_or(quick, |_| full)
}

/// Asks until there is an answer. Another process or a database can only be polled.
pub(crate) async fn found<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let looking = async {
        loop {
            let began = Instant::now();
            if let Some(answer) = look().await {
                return answer;
            }
            // A costly look must leave time for the work that it waits for.
            sleep(
                (began.elapsed() * 10).clamp(Duration::from_millis(20), Duration::from_millis(250)),
            )
            .await;
        }
    };
    let answer = timeout(WAIT_LIMIT, looking).await;
    answer.unwrap_or_else(|_| panic!("waited in vain for {what}"))
}

pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    found(what, async || holds().await.then_some(())).await;
}
