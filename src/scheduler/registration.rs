//! A scheduler's own record in its store.

use std::time::Duration;

use chrono::{DateTime, Utc};
use tokio::time::{Instant, timeout};

use crate::{
    Error,
    store::{Lease, LeaseId, Peers, Profile, SchedulerRecord, SchedulerRegistry},
    time::{Backoff, after, later},
};

/// A record expires when this many renewals have been missed.
const MISSED_RENEWALS: u32 = 3;
/// How often old records and cursors are removed. A deleted schedule's cursor also stays for this
/// long, so that no fire that is still on its way can meet a new cursor with the same version.
const PRUNE_INTERVAL: Duration = Duration::from_secs(60);
/// The longest that a stop waits for the store. Without an answer, the record expires by itself.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Registration<'a> {
    registry: &'a dyn SchedulerRegistry,
    lease: Lease,
    /// The record as it was last sent.
    record: Option<SchedulerRecord>,
    live_since: DateTime<Utc>,
    /// The first renewals come quickly, so that schedulers which start together see each other.
    pace: Backoff,
    pub(super) next_renewal: Instant,
    next_prune: Instant,
}

impl<'a> Registration<'a> {
    pub(super) fn new(registry: &'a dyn SchedulerRegistry, interval: Duration) -> Self {
        Self {
            registry,
            lease: Lease::new([""; 0], interval.saturating_mul(MISSED_RENEWALS)),
            record: None,
            live_since: DateTime::UNIX_EPOCH,
            pace: Backoff::up_to(interval),
            next_renewal: Instant::now(),
            next_prune: Instant::now(),
        }
    }

    pub(super) fn id(&self) -> LeaseId {
        self.lease.id
    }

    /// Writes the record at the store's time `now`, and reads those of all schedulers.
    pub(super) async fn renew(
        &mut self,
        mut profile: Profile,
        now: DateTime<Utc>,
    ) -> Result<Peers, Error> {
        // The others have gone on without a scheduler whose record expired, so it comes last again.
        let last = self.record.as_ref();
        if last.is_none_or(|record| record.expires_at <= now) {
            self.live_since = now;
        }
        profile.live_since = self.live_since.timestamp_micros();
        profile.name.clone_from(&self.lease.consumer);
        let profile = serde_json::to_string(&profile).map_err(Error::store)?;
        let record = SchedulerRecord::new(self.id(), now, later(now, self.lease.ttl), profile);
        self.registry.save_scheduler(&record).await?;
        self.record = Some(record);
        let peers = Peers::new(self.registry.schedulers().await?, now);
        self.next_renewal = after(Instant::now(), self.pace.next_wait());
        Ok(peers)
    }

    /// Removes old records and the cursors of deleted schedules, if that is due.
    pub(super) async fn prune(&mut self, peers: &Peers, now: DateTime<Utc>) -> Result<(), Error> {
        if Instant::now() < self.next_prune {
            return Ok(());
        }
        self.next_prune = after(Instant::now(), PRUNE_INTERVAL);
        self.registry
            .forget_schedulers(&peers.replaced(now))
            .await?;
        let keep = peers.listed_names();
        self.registry
            .prune_cursors(now - PRUNE_INTERVAL, &keep)
            .await
    }

    /// Tells the store that the scheduler stopped at `now`.
    pub(super) async fn end(self, now: DateTime<Utc>) {
        let Some(mut record) = self.record else {
            return;
        };
        (record.seen_at, record.expires_at) = (now, now);
        let _ = timeout(STOP_TIMEOUT, self.registry.save_scheduler(&record)).await;
    }
}
