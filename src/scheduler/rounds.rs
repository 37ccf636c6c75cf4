//! The scheduler's rounds: look for edits, fire what is due, sleep.

use std::{collections::HashMap, time::Duration};

use chrono::{DateTime, Utc};
use futures::{FutureExt, StreamExt};
use tokio::{sync::mpsc, time::Instant};

use super::{
    cache::{Entry, ScheduleCache},
    decision::{self, CATCH_UP, Decision, Step},
    handle::{Reply, SchedulerStatus},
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
const MAX_BATCH: usize = 1000;
/// After this many polls the store's clock is read again, in case it was set or the host slept.
const POLLS_PER_SYNC: u32 = 10;

pub(super) struct SchedulerLoop<'a> {
    source: &'a dyn ScheduleSource,
    store: &'a dyn TaskStore,
    loop_health: &'a LoopHealth,
    cache: ScheduleCache<'a>,
    poll_interval: Duration,
    next_poll: Instant,
    revision: Option<u64>,
    /// The store's time, and when that answer arrived. So the estimate lags, and is never early.
    clock: Option<(DateTime<Utc>, Instant)>,
}

impl<'a> SchedulerLoop<'a> {
    pub(super) fn new(
        source: &'a dyn ScheduleSource,
        store: &'a dyn TaskStore,
        status: &'a SchedulerStatus,
        defaults: Defaults,
        poll_interval: Duration,
    ) -> Self {
        Self {
            source,
            store,
            loop_health: &status.loop_health,
            cache: ScheduleCache::new(defaults, store.capabilities(), status),
            poll_interval,
            next_poll: Instant::now(),
            revision: None,
            clock: None,
        }
    }

    /// The loop ends only with an error that no retry would mend.
    pub(super) async fn run(mut self, mut refreshes: mpsc::UnboundedReceiver<Reply>) -> Error {
        let mut changes = self.source.changes().fuse();
        let mut backoff = Backoff::up_to(self.poll_interval.min(Duration::from_secs(2)));
        let mut replies = Vec::new();
        loop {
            let result = self.round().await;
            self.loop_health.record(result.as_ref().err());
            for reply in replies.drain(..) {
                let states = result.clone().map(|()| self.cache.states(self.now()));
                let _ = Reply::send(reply, states);
            }
            let next_check = match result {
                Ok(()) => {
                    backoff.reset();
                    self.earliest_check()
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
                    for _ in 0..MAX_BATCH {
                        let Some(Some(())) = changes.next().now_or_never() else { break };
                    }
                    self.next_poll = Instant::now();
                }
                () = self.loop_health.sleep_until(next_check) => {}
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
        let is_due = |entry: &Entry| entry.next_check(now, instant) == Some(instant);
        let due = self.cache.entries.iter().filter(|(_, entry)| is_due(entry));
        let due: Vec<_> = due.map(|(name, _)| name.clone()).collect();
        for names in due.chunks(MAX_BATCH) {
            self.fire(names).await?;
        }
        Ok(())
    }

    async fn poll(&mut self) -> Result<(), Error> {
        let (began, next_poll) = (self.now(), after(Instant::now(), self.poll_interval));
        let revision = self.read(self.source.revision()).await?;
        if revision.is_none() || revision != self.revision {
            let schedules = self.read(self.source.schedules()).await?;
            self.cache.read_all(schedules);
        }
        (self.revision, self.next_poll, self.cache.read_at) = (revision, next_poll, Some(began));
        Ok(())
    }

    async fn fire(&mut self, names: &[String]) -> Result<(), Error> {
        // The clock is read before the source, so that whatever is due is read after its instant.
        let Cursors { now, cursors } = self.cursors(names).await?;
        let schedules = self.read(self.source.schedules_named(names)).await?;
        if self.cache.read_named(names, schedules) {
            // The cache no longer holds what this revision stood for.
            self.revision = None;
        }

        let mut cursors: HashMap<_, _> = cursors
            .into_iter()
            .map(|at| (at.name.clone(), at))
            .collect();
        let (mut steps, mut fires) = (Vec::new(), Vec::new());
        for name in names {
            let entry = self.cache.entries.get(name);
            let Some(entry) = entry.filter(|entry| !entry.is_postponed()) else {
                continue;
            };
            let cursor = cursors.remove(name).unwrap_or_else(|| Cursor::new(name));
            let timetable = entry.active.as_ref().map(|(timetable, _)| timetable);
            let step = decision::step(
                timetable,
                &entry.terms,
                entry.count_from,
                entry.watched_at,
                &cursor,
                now,
            );
            match fire_for(entry, &step, cursor) {
                Some(fire) => {
                    fires.push(fire);
                    steps.push((name, step));
                }
                None => self.cache.advance(name, &step),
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
            match (self.cache.entries.get_mut(name), answer) {
                (Some(entry), Fired::Waiting | Fired::Conflict | Fired::Early) => entry.postpone(),
                (Some(entry), _) => {
                    report(name, entry, &step, answer, now);
                    self.cache.advance(name, &step);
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
        self.cache.clock_read(cursors.now);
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

    fn earliest_check(&self) -> Instant {
        let (now, instant) = (self.now(), Instant::now());
        let entries = self.cache.entries.values();
        let checks = entries.filter_map(|entry| entry.next_check(now, instant));
        checks.fold(self.next_poll, Instant::min)
    }
}

fn fire_for(entry: &Entry, step: &Step, mut cursor: Cursor) -> Option<Fire> {
    cursor.fired_through = step.decision.instant().or(cursor.fired_through);
    // Every write carries the terms, or those of a rolled-back deploy would pass for an edit.
    (cursor.terms, cursor.since) = (entry.terms.clone(), step.since);
    let instant = match step.decision {
        Decision::Nothing => return None,
        Decision::SkipMissed(_) | Decision::WriteTerms => return Some(Fire::moving(cursor)),
        Decision::Fire(instant) | Decision::CatchUp(instant) => instant,
    };
    let fire = entry.active.as_ref()?.1.clone().at(instant);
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
    let Some((timetable, fire)) = &entry.active else {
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
