//! One run of a consumer, from its first lease to its last write.

use std::{convert::Infallible, future::pending, pin::pin, sync::Arc, time::Duration};

use futures::{FutureExt, stream::BoxStream};
use tokio::{
    task::JoinSet,
    time::{Instant, timeout, timeout_at},
};

use super::{
    claiming::{self, Until},
    held_tasks::HeldTasks,
    lease, progress, runtime_waker, settling,
    shared::Shared,
    upkeep,
};
use crate::{Error, on_drop::OnDrop, store::Wakeup, time::after};

// These bound what a stop takes beyond the grace period. With the default of 25 s, a stop ends
// before 30 s.
const LAST_CLAIM_TIMEOUT: Duration = Duration::from_secs(1);
const LAST_DROP_TIMEOUT: Duration = Duration::from_millis(500);
const LAST_SETTLE_TIMEOUT: Duration = Duration::from_millis(2500);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

const FIRST_RECOVERY_WAIT: Duration = Duration::from_millis(250);

pub(super) async fn serve(
    shared: Arc<Shared>,
    until: Until,
    shutdown: impl Future,
) -> Result<(), Error> {
    shared.held().begin(shared.new_lanes());
    let _stopped = OnDrop(|| shared.held().end());
    let mut shutdown = pin!(shutdown.map(drop));
    let open = tokio::select! {
        biased;
        () = &mut shutdown => return Ok(()),
        open = lease::open_lease(&shared, Error::is_fatal_at_start) => open?,
    };
    tracing::info!(kinds = ?Vec::from_iter(shared.kinds()), concurrency = shared.settings.concurrency, "consumer started");

    // Dropping a set aborts its tasks, so nothing outlives this future. The lease has a task of
    // its own, which a handler that blocks this future's thread does not hold up.
    let (mut workers, mut lease_loop) = (JoinSet::new(), JoinSet::new());
    lease_loop.spawn(lease::keep_lease(Arc::clone(&shared), open));
    let _waker = runtime_waker::start((shared.settings.lease / 10).min(Duration::from_secs(1)));
    tokio::select! {
        biased;
        never = background(&shared, shared.store.wakeups()) => match never {},
        () = foreground(&shared, &mut workers, until, shutdown) => {}
    }
    lease_loop.abort_all();
    close_lease(&shared).await;
    tracing::info!("consumer stopped");
    Ok(())
}

async fn background(shared: &Shared, wakeups: BoxStream<'static, Wakeup>) -> Infallible {
    futures::join!(
        claiming::forward_wakeups(shared, wakeups),
        settling::settle_tasks(shared),
        progress::save_progress(shared),
        upkeep::recover_tasks(shared),
        upkeep::prune_tasks(shared),
        upkeep::log_heartbeats(shared),
    );
    pending().await
}

async fn foreground(
    shared: &Arc<Shared>,
    workers: &mut JoinSet<()>,
    until: Until,
    shutdown: impl Future,
) {
    let grace = shared.settings.grace;
    let stopped_at = {
        let mut claiming = pin!(recover_and_claim(shared, workers, until));
        tokio::select! {
            biased;
            _ = shutdown => {}
            () = &mut claiming => return,
        }
        let stopped_at = Instant::now();
        shared.change(|held| held.begin_stopping(grace));
        let _ = timeout(LAST_CLAIM_TIMEOUT, claiming).await;
        stopped_at
    };

    // Each worker drops its own handler when the grace period ends. Results may take as long.
    let dropped_by = after(stopped_at, grace) + LAST_DROP_TIMEOUT;
    let has_ended = |held: &HeldTasks| held.running() + held.unwritten_results() == 0;
    let _ = timeout_at(dropped_by, wait_for(shared, has_ended)).await;
    let _ = timeout(
        LAST_SETTLE_TIMEOUT,
        wait_for(shared, |held| held.unsettled() == held.running()),
    )
    .await;
}

/// Recovers first, since what a crashed process left is due now. A long recovery, as of many
/// expired tasks, goes on beside the claims, unless they must tell when all is done.
async fn recover_and_claim(shared: &Arc<Shared>, workers: &mut JoinSet<()>, until: Until) {
    let mut recovering = pin!(upkeep::recover_at_start(shared).fuse());
    match until {
        Until::Idle => (&mut recovering).await,
        Until::Stopped => drop(timeout(FIRST_RECOVERY_WAIT, &mut recovering).await),
    }
    tokio::select! {
        biased;
        () = recovering.then(|()| pending()) => {}
        () = claiming::claim_tasks(shared, workers, until) => {}
    }
}

async fn wait_for(shared: &Shared, condition: impl Fn(&HeldTasks) -> bool) {
    while !condition(&shared.held()) {
        shared.held_changed.notified().await;
    }
}

/// Closing lets others recover at once whatever is left, so a handler that still blocks its
/// thread keeps the lease until it expires.
async fn close_lease(shared: &Shared) {
    let (lease, blocked, left) = {
        let mut held = shared.held();
        (held.take_lease(), held.running(), held.unsettled())
    };
    if left > 0 {
        tracing::warn!(
            left,
            blocked,
            "stopping with unsettled tasks, which will be recovered"
        );
    }
    if let Some(lease) = lease.filter(|_| blocked == 0) {
        let closing = shared.store.close_lease(&lease);
        let _ = shared
            .loops()
            .lease
            .watch("close the lease", CLOSE_TIMEOUT, closing)
            .await;
    }
}
