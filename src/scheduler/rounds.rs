//! The scheduler's rounds: look for edits, fire what is due, sleep.

use std::{collections::HashMap, time::Duration};

use chrono::{DateTime, Utc};
use futures::{FutureExt, StreamExt};
use tokio::{sync::mpsc, time::Instant};

use super::{
    cache::{Entry, ScheduleCache},
    decision::Step,
    fires::{fire_for, report},
    handle::{Reply, SchedulerStatus},
    registration::Registration,
};
use crate::{
    BoxError, Error, ScheduleSource, TaskStore,
    health::{CALL_TIMEOUT, LoopHealth},
    store::{Cursor, Cursors, Fire, Fired, one_each},
    time::{Backoff, after, later},
};

/// The most schedules in one transaction.
const MAX_BATCH: usize = 1000;
/// The most fires in a batch that are tried again after a refusal. Each may take a transaction of
/// its own, for which the other schedules wait.
const MAX_RETRIES: usize = 4;
/// After this many polls the store's clock is read again, in case it was set or the host slept.
const POLLS_PER_SYNC: u32 = 10;
/// The scheduler's record is renewed no more often than this, so that a short stall leaves it live.
const MIN_RENEWAL_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct SchedulerLoop<'a> {
    source: &'a dyn ScheduleSource,
    store: &'a dyn TaskStore,
    loop_health: &'a LoopHealth,
    cache: ScheduleCache<'a>,
    /// This is `None` if the store keeps no record of schedulers.
    registration: Option<Registration<'a>>,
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
        poll_interval: Duration,
        heartbeat_interval: Duration,
    ) -> Self {
        let sync_interval = poll_interval.saturating_mul(POLLS_PER_SYNC);
        let interval = sync_interval.min(heartbeat_interval);
        let register = |registry| Registration::new(registry, interval.max(MIN_RENEWAL_INTERVAL));
        let registration = store.scheduler_registry().map(register);
        let id = registration.as_ref().map(Registration::id);
        Self {
            source,
            store,
            loop_health: &status.loop_health,
            cache: ScheduleCache::new(id, source.source_id(), store, status),
            registration,
            poll_interval,
            next_poll: Instant::now(),
            revision: None,
            clock: None,
        }
    }

    /// The loop ends only with an error that no retry would mend.
    pub(super) async fn run(&mut self, mut refreshes: mpsc::UnboundedReceiver<Reply>) -> Error {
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
                    self.cache.recheck_fixed_delays();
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

    pub(super) async fn stop(self) {
        let now = self.now();
        if let Some(registration) = self.registration {
            registration.end(now).await;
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
        self.renew().await?;
        let (now, instant) = (self.now(), Instant::now());
        let is_due = |entry: &Entry| entry.next_check(now, instant) == Some(instant);
        let due = self.cache.entries.iter().filter(|(_, entry)| is_due(entry));
        let due: Vec<_> = due.map(|(name, _)| name.clone()).collect();
        for names in due.chunks(MAX_BATCH) {
            self.fire(names).await?;
        }
        let Some(registration) = &mut self.registration else {
            return Ok(());
        };
        let prune = registration.prune(&self.cache.peers, now);
        self.loop_health
            .watch("prune cursors", CALL_TIMEOUT, prune)
            .await
    }

    /// Renews the scheduler's record if that is due, and learns of the other schedulers.
    async fn renew(&mut self) -> Result<(), Error> {
        let is_due =
            |it: &Registration<'_>| self.cache.has_new_profile || it.next_renewal <= Instant::now();
        if !self.registration.as_ref().is_some_and(is_due) {
            return Ok(());
        }
        let now = self.cursors(&[]).await?.now;
        if let Some(registration) = &mut self.registration {
            let renew = registration.renew(self.cache.take_profile(), now);
            let peers = self
                .loop_health
                .watch("register", CALL_TIMEOUT, renew)
                .await?;
            self.cache.read_peers(peers);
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

    /// Reads these schedules from the source. Answers with a time before that, so that whatever is
    /// due then was read after its instant, and with the cursors at that time.
    ///
    /// A schedule whose timing was edited meanwhile is left out, and stays due for the next round:
    /// its cursor would not show that a pause has just ended.
    async fn read_due(&mut self, names: &[String]) -> Result<Cursors, Error> {
        let Cursors { now, cursors } = self.cursors(names).await?;
        let schedules = self.read(self.source.schedules_named(names)).await?;
        if self.cache.read_named(names, schedules) {
            // The cache no longer holds what this revision stood for.
            self.revision = None;
        }
        let afterwards = self.cursors(names).await?.cursors;
        let pairs = cursor_of_each(names, cursors).zip(cursor_of_each(names, afterwards));
        let unedited = pairs.filter(|(before, after)| before.edit == after.edit);
        let cursors = unedited.map(|(before, _)| before).collect();
        Ok(Cursors { now, cursors })
    }

    async fn fire(&mut self, names: &[String]) -> Result<(), Error> {
        let Cursors { now, cursors } = self.read_due(names).await?;
        let (mut fires, mut retries) = (Vec::new(), Vec::new());
        for cursor in cursors {
            let name = cursor.name.clone();
            let Some((entry, view)) = self.cache.view(&name) else {
                continue;
            };
            let (step, was_refused) = (view.step(&cursor, now), cursor.refusal.is_some());
            match fire_for(entry, &step, cursor, now) {
                Some(fire) if was_refused => retries.push((fire, step)),
                Some(fire) => fires.push((fire, step)),
                None => self.cache.advance(&name, &step, now),
            }
        }
        self.send(fires, now).await?;
        retries.truncate(MAX_RETRIES);
        self.send(retries, now).await
    }

    /// Has the store carry out fires that were decided at `now`.
    async fn send(&mut self, fires: Vec<(Fire, Step)>, now: DateTime<Utc>) -> Result<(), Error> {
        if fires.is_empty() {
            return Ok(());
        }
        let split = |(fire, step): (Fire, _)| ((fire.schedule.clone(), step), fire);
        let (steps, fires): (Vec<_>, _) = fires.into_iter().map(split).unzip();
        let call = async { one_each(self.store.fire(fires).await?, steps.len()) };
        let answers = self
            .loop_health
            .watch("fire schedules", CALL_TIMEOUT, call)
            .await?;
        for ((name, step), answer) in steps.into_iter().zip(answers) {
            let Some(entry) = self.cache.entries.get_mut(&name) else {
                continue;
            };
            match answer {
                Fired::Waiting | Fired::Conflict | Fired::Early | Fired::Refused => {
                    entry.postpone()
                }
                Fired::Enqueued(_) | Fired::Skipped | Fired::Moved => {
                    report(&name, entry, &step, answer, now);
                    self.cache.advance(&name, &step, now);
                }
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
        let renewal = self.registration.as_ref().map(|it| it.next_renewal);
        checks.chain(renewal).fold(self.next_poll, Instant::min)
    }
}

/// The cursors in the order of `names`, with a blank one for each that the store lacks.
fn cursor_of_each(names: &[String], cursors: Vec<Cursor>) -> impl Iterator<Item = Cursor> {
    let mut cursors: HashMap<_, _> = cursors
        .into_iter()
        .map(|at| (at.name.clone(), at))
        .collect();
    let take = move |name: &String| cursors.remove(name).unwrap_or_else(|| Cursor::new(name));
    names.iter().map(take)
}
