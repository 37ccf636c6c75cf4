//! The scheduler's rounds: look for edits, fire what is due, sleep.

use std::{collections::HashMap, time::Duration};

use chrono::{DateTime, Utc};
use futures::{FutureExt, StreamExt};
use tokio::{sync::mpsc, time::Instant};

use super::{
    book::{Book, Entry},
    handle::{Monitor, Reply},
    trigger::{self, CATCH_UP, Decision, Step},
};
use crate::{
    BoxError, Error, ScheduleSource, TaskStore,
    health::{CALL_TIMEOUT, LoopHealth},
    metrics,
    schedule::Defaults,
    store::{Cursor, Cursors, Fire, Fired, Guard, one_each},
    time::{Backoff, after, between, later},
};

/// The most schedules in one transaction.
const BATCH: usize = 1000;
/// After this many polls the store's clock is read again, in case it was set or the host slept.
const POLLS_PER_SYNC: u32 = 10;

pub(super) struct Firing<'a> {
    source: &'a dyn ScheduleSource,
    store: &'a dyn TaskStore,
    loop_health: &'a LoopHealth,
    book: Book<'a>,
    poll_interval: Duration,
    next_poll: Instant,
    revision: Option<u64>,
    /// The store's time, and when that answer arrived. So the estimate lags, and is never early.
    clock: Option<(DateTime<Utc>, Instant)>,
}

impl<'a> Firing<'a> {
    pub(super) fn new(
        source: &'a dyn ScheduleSource,
        store: &'a dyn TaskStore,
        monitor: &'a Monitor,
        defaults: Defaults,
        poll_interval: Duration,
    ) -> Self {
        Self {
            source,
            store,
            loop_health: &monitor.loop_health,
            book: Book::new(defaults, store.capabilities(), monitor),
            poll_interval,
            next_poll: Instant::now(),
            revision: None,
            clock: None,
        }
    }

    /// Ends only with an error that no retry would mend.
    pub(super) async fn run(mut self, mut refreshes: mpsc::UnboundedReceiver<Reply>) -> Error {
        let mut changes = self.source.changes().fuse();
        let mut backoff = Backoff::up_to(self.poll_interval.min(Duration::from_secs(2)));
        let mut replies = Vec::new();
        loop {
            let result = self.round().await;
            self.loop_health.record(result.as_ref().err());
            for reply in replies.drain(..) {
                let states = result.clone().map(|()| self.book.states(self.now()));
                let _ = Reply::send(reply, states);
            }
            let wake = match result {
                Ok(()) => {
                    backoff.reset();
                    self.next_wake()
                }
                Err(error) if self.clock.is_none() && error.is_fatal_at_start() => return error,
                Err(_) => Instant::now() + backoff.next_wait(),
            };
            tokio::select! {
                biased;
                1.. = refreshes.recv_many(&mut replies, usize::MAX) => {
                    (self.revision, self.next_poll) = (None, Instant::now());
                }
                Some(()) = changes.next() => {
                    // One read covers a whole burst of edits.
                    for _ in 0..BATCH {
                        let Some(Some(())) = changes.next().now_or_never() else { break };
                    }
                    self.next_poll = Instant::now();
                }
                () = self.loop_health.sleep_until(wake) => {}
            }
        }
    }

    async fn round(&mut self) -> Result<(), Error> {
        let sync_interval = self.poll_interval.saturating_mul(POLLS_PER_SYNC);
        if self
            .clock
            .is_none_or(|(_, synced)| synced.elapsed() >= sync_interval)
        {
            self.cursors(&[]).await?;
        }
        if self.next_poll <= Instant::now() {
            self.poll().await?;
        }
        let (now, instant) = (self.now(), Instant::now());
        let is_due = |entry: &Entry| entry.wake(now, instant) == Some(instant);
        let due = self.book.entries.iter().filter(|(_, entry)| is_due(entry));
        let due: Vec<_> = due.map(|(name, _)| name.clone()).collect();
        for names in due.chunks(BATCH) {
            self.fire(names).await?;
        }
        Ok(())
    }

    async fn poll(&mut self) -> Result<(), Error> {
        let (began, next_poll) = (self.now(), after(Instant::now(), self.poll_interval));
        let revision = self.read(self.source.revision()).await?;
        if revision.is_none() || revision != self.revision {
            let schedules = self.read(self.source.schedules()).await?;
            self.book.read_all(schedules);
        }
        (self.revision, self.next_poll, self.book.read_at) = (revision, next_poll, Some(began));
        Ok(())
    }

    async fn fire(&mut self, names: &[String]) -> Result<(), Error> {
        // In this order: whatever is due at `now` is read after its instant, by the store's clock.
        let Cursors { now, cursors } = self.cursors(names).await?;
        let schedules = self.read(self.source.schedules_named(names)).await?;
        if self.book.read_named(names, schedules) {
            // The book is no longer the one that this revision stood for.
            self.revision = None;
        }

        let mut cursors: HashMap<_, _> = cursors
            .into_iter()
            .map(|at| (at.name.clone(), at))
            .collect();
        let (mut steps, mut fires) = (Vec::new(), Vec::new());
        for name in names {
            let entry = self.book.entries.get(name);
            let Some(entry) = entry.filter(|entry| !entry.is_postponed()) else {
                continue;
            };
            let cursor = cursors.remove(name).unwrap_or_else(|| Cursor::new(name));
            let timetable = entry.armed.as_ref().map(|(timetable, _)| timetable);
            let step = trigger::step(
                timetable,
                &entry.terms,
                entry.anchor,
                entry.watched,
                &cursor,
                now,
            );
            match fire_for(entry, &step, cursor) {
                Some(fire) => {
                    fires.push(fire);
                    steps.push((name, step));
                }
                None => self.book.advance(name, &step),
            }
        }
        if fires.is_empty() {
            return Ok(());
        }

        let call = async { one_each(self.store.fire(fires).await?, steps.len()) };
        let answers = self
            .loop_health
            .watch("fire schedules", CALL_TIMEOUT, call)
            .await?;
        for ((name, step), answer) in steps.into_iter().zip(answers) {
            match (self.book.entries.get_mut(name), answer) {
                (Some(entry), Fired::Waiting | Fired::Conflict | Fired::Early) => entry.postpone(),
                (Some(entry), _) => {
                    report(name, entry, &step, answer, now);
                    self.book.advance(name, &step);
                }
                (None, _) => {}
            }
        }
        Ok(())
    }

    async fn cursors(&mut self, names: &[String]) -> Result<Cursors, Error> {
        let cursors = self
            .loop_health
            .watch("read cursors", CALL_TIMEOUT, self.store.cursors(names))
            .await?;
        self.clock = Some((cursors.now, Instant::now()));
        self.book.clock_read(cursors.now);
        Ok(cursors)
    }

    async fn read<T>(&self, read: impl Future<Output = Result<T, BoxError>>) -> Result<T, Error> {
        let read = async { read.await.map_err(Error::store) };
        self.loop_health
            .watch("read the schedules", CALL_TIMEOUT, read)
            .await
    }

    fn now(&self) -> DateTime<Utc> {
        self.clock.map_or(DateTime::UNIX_EPOCH, |(time, synced)| {
            later(time, synced.elapsed())
        })
    }

    fn next_wake(&self) -> Instant {
        let (now, instant) = (self.now(), Instant::now());
        let entries = self.book.entries.values();
        let wakes = entries.filter_map(|entry| entry.wake(now, instant));
        wakes.fold(self.next_poll, Instant::min)
    }
}

fn fire_for(entry: &Entry, step: &Step, mut cursor: Cursor) -> Option<Fire> {
    cursor.fired_through = step.decision.instant().or(cursor.fired_through);
    // At every write, or those of a deploy that was rolled back would pass for an edit at a restart.
    (cursor.terms, cursor.since) = (entry.terms.clone(), step.since);
    let instant = match step.decision {
        Decision::Rest => return None,
        Decision::Miss(_) | Decision::WriteTerms => return Some(Fire::moving(cursor)),
        Decision::Fire(instant) | Decision::CatchUp(instant) => instant,
    };
    let fire = entry.armed.as_ref()?.1.clone().at(instant);
    let guard = match step.decision {
        Decision::CatchUp(_) => catch_up_guard(&fire),
        _ => fire.guard,
    };
    Some(Fire {
        cursor: Some(cursor),
        guard,
        ..fire
    })
}

/// Missed instants run one at a time, and a run that only waits to retry holds back no fire.
fn catch_up_guard(fire: &Fire) -> Guard {
    let is_queued = fire.task.iter().any(|task| task.serial_key.is_some());
    match fire.guard {
        Guard::Allow if is_queued => Guard::Allow,
        Guard::Allow | Guard::Wait => Guard::Wait,
        Guard::Skip | Guard::Supersede | Guard::Replace => Guard::Supersede,
    }
}

fn report(schedule: &str, entry: &Entry, step: &Step, answer: Fired, now: DateTime<Utc>) {
    let Some((timetable, fire)) = &entry.armed else {
        return;
    };
    let local = |time: DateTime<Utc>| time.with_timezone(&timetable.zone).to_rfc3339();
    let Some(instant) = step.decision.instant() else {
        if let Some(from) = step.dropped_from.map(local) {
            tracing::warn!(
                schedule,
                from,
                "late instants skipped: another process saw a pause or an edit"
            );
        }
        return;
    };
    macro_rules! event {
        ($level:ident, $($rest:tt)+) => {
            tracing::$level!(
                schedule,
                cron = timetable.cron.to_string(),
                instant = local(instant),
                next = step.next.map(local),
                late_ms = between(instant, now).as_millis() as u64,
                $($rest)+
            )
        };
    }
    let kind = fire.task.as_ref().map_or(schedule, |task| &task.kind);
    if let Some(from) = step.dropped_from.map(local) {
        metrics::skips(kind, "misfire").add(1);
        event!(
            warn,
            from,
            "missed instants skipped: only the latest {CATCH_UP} are made up"
        );
    }
    match answer {
        Fired::Enqueued(task) => {
            metrics::fires(kind).add(1);
            metrics::lateness().record(between(instant, now));
            event!(info, task = task.get(), "schedule fired");
        }
        Fired::Skipped => {
            metrics::skips(kind, "overlap").add(1);
            event!(warn, "fire skipped: an earlier task is unfinished");
        }
        _ => {
            metrics::skips(kind, "misfire").add(1);
            event!(warn, "missed instants skipped, by the misfire policy");
        }
    }
}
