//! The real loops on paused time.

use std::{future::pending, time::Duration};

use chrono::{DateTime, TimeZone, Utc};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::TestClock;
use crate::{
    Consumer, ConsumerHandle, DynamicScheduler, Error, MemoryStore, ScheduleSource,
    SchedulerHandle, time::after,
};

/// Paused time costs only its timers, and a memory store loses no wake-up, so polls can be rare.
const POLL: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);
/// Paused time moves only when all is idle. So one tick after an instant, its work is done.
const TICK: Duration = Duration::from_millis(1);

/// Runs real consumers and schedulers over a [`MemoryStore`] on Tokio's paused time, where a day
/// takes milliseconds. Dropping it stops them.
///
/// Paused time jumps ahead whenever every task waits. So a handler that waits for a real socket
/// runs into its timeout at once: give it fakes.
///
/// ```
/// use std::time::Duration;
/// use taskwheel::{chrono::{TimeZone, Utc}, prelude::*, testing::Timelapse};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), taskwheel::Error> {
/// let mut time = Timelapse::starting_at(Utc.with_ymd_and_hms(2030, 1, 1, 0, 0, 0).unwrap());
/// let store = time.store();
/// store.declare(Schedule::new("report", "@hourly")).await?;
///
/// let report = handler_fn("report", |_: Task<()>| async { Ok(()) });
/// let consumer = time.consumer(Consumer::new(store.clone()).handler(report));
/// time.scheduler(DynamicScheduler::new(store.clone(), store));
///
/// time.run_for(Duration::from_secs(86_400)).await?;
/// assert_eq!(consumer.counts().succeeded, 24);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Timelapse {
    clock: TestClock,
    store: MemoryStore,
    loops: JoinSet<Result<(), Error>>,
    /// Where the last run ended, without its extra tick, so that ticks do not add up.
    reached: Instant,
}

impl Timelapse {
    /// One whose clock reads `time` now.
    ///
    /// # Panics
    ///
    /// Unless Tokio's time is paused, as by `#[tokio::test(start_paused = true)]`.
    #[track_caller]
    pub fn starting_at<Z: TimeZone>(time: DateTime<Z>) -> Self {
        let reached = Instant::now();
        std::thread::sleep(Duration::from_micros(1));
        assert!(
            reached.elapsed().is_zero(),
            "a timelapse needs paused time: use `#[tokio::test(start_paused = true)]`"
        );
        let clock = TestClock::starting_at(time);
        Self {
            store: clock.store(),
            clock,
            loops: JoinSet::new(),
            reached,
        }
    }

    /// The store that goes by its clock.
    pub fn store(&self) -> MemoryStore {
        self.store.clone()
    }

    /// What its clock reads.
    pub fn now(&self) -> DateTime<Utc> {
        self.clock.now()
    }

    /// Starts `consumer`, with its lease, poll and heartbeat intervals made long.
    pub fn consumer(&mut self, consumer: Consumer<MemoryStore>) -> ConsumerHandle {
        let consumer = consumer
            .lease(DAY)
            .poll_interval(POLL)
            .heartbeat_interval(DAY);
        let handle = consumer.handle();
        self.loops.spawn(consumer.run(pending::<()>()));
        handle
    }

    /// Starts `scheduler`, with its poll and heartbeat intervals made long. After an edit in a
    /// source that announces no [changes](ScheduleSource::changes), call the handle's `refresh`.
    pub fn scheduler(
        &mut self,
        scheduler: DynamicScheduler<impl ScheduleSource, MemoryStore>,
    ) -> SchedulerHandle {
        let scheduler = scheduler.poll_interval(POLL).heartbeat_interval(DAY);
        let handle = scheduler.handle();
        self.loops.spawn(scheduler.run(pending::<()>()));
        handle
    }

    /// Lets `span` pass, and a millisecond more for the work that is due at its very end.
    ///
    /// # Errors
    ///
    /// Panics if a consumer or a scheduler is set up wrongly, and names the mistake.
    pub async fn run_for(&mut self, span: Duration) -> Result<(), Error> {
        if self.reached.elapsed() > TICK {
            self.reached = Instant::now();
        }
        self.reached = after(self.reached, span);
        // With no span, only a further tick would let the loops work.
        let end = (self.reached + TICK).max(Instant::now() + TICK);
        tokio::select! {
            Some(ended) = self.loops.join_next() => ended.map_err(Error::store)?,
            () = sleep_until(end) => Ok(()),
        }
    }
}
