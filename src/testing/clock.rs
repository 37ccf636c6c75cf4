//! A clock that a test can set.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, TimeZone, Utc};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{MemoryStore, time::later};

/// A clock for a [`MemoryStore`] that runs with Tokio's, paused or not, and can be set.
///
/// Setting it is like setting a database's clock: no timer fires, and a running consumer or
/// scheduler notices at a later poll. Clones are the same clock.
///
/// ```
/// use std::time::Duration;
/// use taskwheel::{chrono::Utc, prelude::*, testing::TestClock};
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let week = Duration::from_secs(7 * 86_400);
/// let clock = TestClock::starting_at(Utc::now());
/// let store = clock.store();
/// let consumer = || {
///     Consumer::new(store.clone()).handler(handler_fn("remind", |_: Task<()>| async { Ok(()) }))
/// };
///
/// store.enqueue(NewTask::new("remind", ()).delay(week)).await?;
/// assert_eq!(consumer().run_until_idle().await?.succeeded, 0);
/// clock.advance(week);
/// assert_eq!(consumer().run_until_idle().await?.succeeded, 1);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct TestClock(Arc<Mutex<(DateTime<Utc>, Instant)>>);

impl TestClock {
    /// A clock that reads `time` now.
    pub fn starting_at<Z: TimeZone>(time: DateTime<Z>) -> Self {
        Self(Arc::new(Mutex::new((time.to_utc(), Instant::now()))))
    }

    /// A new, empty store that goes by this clock.
    pub fn store(&self) -> MemoryStore {
        let clock = self.clone();
        MemoryStore::new().clock(move || clock.now())
    }

    /// What it reads.
    pub fn now(&self) -> DateTime<Utc> {
        let (time, set_at) = *self.0.lock();
        later(time, set_at.elapsed())
    }

    /// Sets it, forward or back.
    pub fn set<Z: TimeZone>(&self, time: DateTime<Z>) {
        *self.0.lock() = (time.to_utc(), Instant::now());
    }

    /// Sets it forward by `step`.
    pub fn advance(&self, step: Duration) {
        let (time, _) = &mut *self.0.lock();
        *time = later(*time, step);
    }
}
