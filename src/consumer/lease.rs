//! The loop that keeps the lease, and drops the handlers when it cannot.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};

use super::crew::Crew;
use crate::{
    CancelReason, Error,
    store::{Lease, Renewal},
    time::Backoff,
};

/// A lease, and when the call that last extended it was sent. The store's expiry is no earlier
/// than that plus the lease's length, whatever the two clocks read.
pub(super) struct Tenure {
    lease: Lease,
    sent: Instant,
}

impl Tenure {
    /// A tenth early, which leaves time to drop the handlers.
    fn deadline(&self) -> Instant {
        self.sent + self.lease.ttl.mul_f64(0.9)
    }
}

/// Opens a lease. It retries every error but one that `is_fatal` picks.
pub(super) async fn open(crew: &Crew, is_fatal: impl Fn(&Error) -> bool) -> Result<Tenure, Error> {
    let loop_health = &crew.loops().lease;
    let mut backoff = Backoff::default();
    loop {
        let (lease, sent) = (
            Lease::new(crew.kinds(), crew.settings.lease),
            Instant::now(),
        );
        match loop_health
            .call(
                "open a lease",
                patience(crew),
                crew.store.open_lease(&lease),
            )
            .await
        {
            Ok(()) => {
                let tenure = Tenure { lease, sent };
                crew.deadline.set(tenure.deadline());
                crew.change(|board| {
                    board.lease = Some(tenure.lease.clone());
                    board.poll = true;
                });
                return Ok(tenure);
            }
            Err(error) if is_fatal(&error) => return Err(error),
            Err(_) => loop_health.sleep(backoff.next_wait()).await,
        }
    }
}

/// Renews the lease, and opens a fresh one whenever it is lost.
pub(super) async fn keep(crew: Arc<Crew>, first: Tenure) {
    let mut next = Ok(first);
    // With no error fatal, `open` never gives up, so this loop never ends.
    while let Ok(mut tenure) = next {
        while timeout_at(tenure.deadline(), renew(&crew, &mut tenure)).await == Ok(true) {}
        lose(&crew);
        next = open(&crew, |_| false).await;
    }
}

/// Renews at a third of the lease, or sooner to hear of a cancel. Answers whether it is held.
async fn renew(crew: &Crew, tenure: &mut Tenure) -> bool {
    let loop_health = &crew.loops().lease;
    tokio::select! {
        biased;
        () = loop_health.sleep_until(tenure.sent + tenure.lease.ttl / 3) => {}
        () = crew.renewal_wanted.notified() => {}
    }
    let mut backoff = Backoff::up_to((tenure.lease.ttl / 10).min(Duration::from_secs(1)));
    loop {
        let sent = Instant::now();
        match loop_health
            .call(
                "renew the lease",
                patience(crew),
                crew.store.renew(&tenure.lease),
            )
            .await
        {
            Ok(Renewal::Held { cancel }) => {
                if !cancel.is_empty() {
                    let (cancel, grace) = (HashSet::<_>::from_iter(cancel), crew.settings.grace);
                    let chosen = |id| cancel.contains(&id);
                    crew.change(|board| board.interrupt(CancelReason::Cancelled, grace, chosen));
                }
                tenure.sent = sent;
                return crew.deadline.extend(tenure.deadline());
            }
            Ok(Renewal::Lost) => return false,
            Err(_) => loop_health.sleep(backoff.next_wait()).await,
        }
    }
}

/// Running tasks are left to recovery, not handed back: one of them may be what stalled the
/// process, and that has to be counted. Finished ones are still settled.
fn lose(crew: &Crew) {
    let running = crew.change(|board| {
        board.lease = None;
        board.lease_lost_at = Some(Instant::now());
        board.doubted.clear();
        board.interrupt(CancelReason::LeaseLost, Duration::ZERO, |_| true);
        board.running()
    });
    tracing::error!(
        running,
        "the lease was not renewed in time, so its handlers are dropped"
    );
}

/// Short enough that a call which hangs leaves time for another.
fn patience(crew: &Crew) -> Duration {
    (crew.settings.lease / 4).clamp(Duration::from_secs(1), crate::health::CALL_TIMEOUT)
}
