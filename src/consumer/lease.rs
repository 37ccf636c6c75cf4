//! The loop that keeps the lease, and drops the handlers when it cannot.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};

use super::shared::Shared;
use crate::{
    CancelReason, Error,
    store::{Lease, Renewal},
    time::Backoff,
};

/// A lease, and when the call that last extended it was sent. The store's expiry is no earlier
/// than that plus the lease's length, whatever the two clocks read.
pub(super) struct OpenLease {
    lease: Lease,
    sent: Instant,
}

impl OpenLease {
    /// The deadline comes a tenth of the lease early, which leaves time to drop the handlers.
    fn deadline(&self) -> Instant {
        self.sent + self.lease.ttl.mul_f64(0.9)
    }
}

/// Opens a lease. It retries every error but one that `is_fatal` picks.
pub(super) async fn open_lease(
    shared: &Shared,
    is_fatal: impl Fn(&Error) -> bool,
) -> Result<OpenLease, Error> {
    let loop_health = &shared.loops().lease;
    let mut backoff = Backoff::default();
    loop {
        let (lease, sent) = (
            Lease::new(shared.kinds(), shared.settings.lease),
            Instant::now(),
        );
        match loop_health
            .call(
                "open a lease",
                call_timeout(shared),
                shared.store.open_lease(&lease),
            )
            .await
        {
            Ok(()) => {
                let open = OpenLease { lease, sent };
                shared.deadline.set(open.deadline());
                shared.change(|held| held.set_lease(open.lease.clone()));
                return Ok(open);
            }
            Err(error) if is_fatal(&error) => return Err(error),
            Err(_) => loop_health.sleep(backoff.next_wait()).await,
        }
    }
}

/// Renews the lease, and opens a fresh one whenever it is lost.
pub(super) async fn keep_lease(shared: Arc<Shared>, first: OpenLease) {
    let mut next = Ok(first);
    // With no error fatal, `open` never gives up, so this loop never ends.
    while let Ok(mut open) = next {
        while timeout_at(open.deadline(), renew(&shared, &mut open)).await == Ok(true) {}
        lose(&shared);
        next = open_lease(&shared, |_| false).await;
    }
}

/// Renews at a third of the lease, or sooner to hear of a cancel. Tells whether it is held.
async fn renew(shared: &Shared, open: &mut OpenLease) -> bool {
    let loop_health = &shared.loops().lease;
    tokio::select! {
        biased;
        () = loop_health.sleep_until(open.sent + open.lease.ttl / 3) => {}
        () = shared.renewal_wanted.notified() => {}
    }
    let mut backoff = Backoff::up_to((open.lease.ttl / 10).min(Duration::from_secs(1)));
    loop {
        let sent = Instant::now();
        match loop_health
            .call(
                "renew the lease",
                call_timeout(shared),
                shared.store.renew(&open.lease),
            )
            .await
        {
            Ok(Renewal::Held { cancel }) => {
                if !cancel.is_empty() {
                    let (cancel, grace) = (HashSet::<_>::from_iter(cancel), shared.settings.grace);
                    let chosen = |id| cancel.contains(&id);
                    shared.change(|held| held.interrupt(CancelReason::Cancelled, grace, chosen));
                }
                open.sent = sent;
                return shared.deadline.extend(open.deadline());
            }
            Ok(Renewal::Lost) => return false,
            Err(_) => loop_health.sleep(backoff.next_wait()).await,
        }
    }
}

fn lose(shared: &Shared) {
    let running = shared.change(|held| {
        held.lose_lease();
        held.running()
    });
    tracing::error!(
        running,
        "the lease was not renewed in time, so its handlers are dropped"
    );
}

/// The timeout is short enough that a call which hangs leaves time for another.
fn call_timeout(shared: &Shared) -> Duration {
    (shared.settings.lease / 4).clamp(Duration::from_secs(1), crate::health::CALL_TIMEOUT)
}
