//! One run of a consumer, from its first lease to its last write.

use std::{convert::Infallible, future::pending, pin::pin, sync::Arc, time::Duration};

use futures::{FutureExt, stream::BoxStream};
use tokio::{
    task::JoinSet,
    time::{Instant, timeout, timeout_at},
};

use super::{
    board::Board,
    claiming::{self, Until},
    crew::Crew,
    lease, rouser, settling, upkeep,
};
use crate::{CancelReason, Error, health::Phase, on_drop::OnDrop, store::Wakeup, time::after};

// What a stop may take beyond the grace period. With the default of 25 s it ends before 30 s.
const LAST_CLAIM: Duration = Duration::from_secs(1);
const LAST_DROP: Duration = Duration::from_millis(500);
const LAST_SETTLE: Duration = Duration::from_millis(2500);
const CLOSING: Duration = Duration::from_secs(1);

pub(super) async fn serve(
    crew: Arc<Crew>,
    until: Until,
    shutdown: impl Future,
) -> Result<(), Error> {
    crew.board().phase = Phase::Running;
    let _stopped = OnDrop(|| {
        let mut board = crew.board();
        board.phase = Phase::Stopped;
        board.interrupt(CancelReason::LeaseLost, Duration::ZERO, |_| true);
        // These hold the store, which a handle must not keep open.
        board.outbox.clear();
        board.slots.fill_with(|| None);
    });
    let mut shutdown = pin!(shutdown.map(drop));
    let tenure = tokio::select! {
        biased;
        () = &mut shutdown => return Ok(()),
        tenure = lease::open(&crew, Error::is_fatal_at_start) => tenure?,
    };
    tracing::info!(kinds = ?Vec::from_iter(crew.kinds()), concurrency = crew.settings.concurrency, "consumer started");

    // Dropping a set aborts its tasks, so nothing outlives this future. The lease has a task of
    // its own, which a handler that blocks this future's thread does not hold up.
    let (mut workers, mut keeper) = (JoinSet::new(), JoinSet::new());
    keeper.spawn(lease::keep(Arc::clone(&crew), tenure));
    let _rouser = rouser::start((crew.settings.lease / 10).min(Duration::from_secs(1)));
    tokio::select! {
        biased;
        never = background(&crew, crew.store.wakeups()) => match never {},
        () = foreground(&crew, &mut workers, until, shutdown) => {}
    }
    keeper.abort_all();
    close_lease(&crew).await;
    tracing::info!("consumer stopped");
    Ok(())
}

async fn background(crew: &Crew, wakeups: BoxStream<'static, Wakeup>) -> Infallible {
    futures::join!(
        claiming::hear_wakeups(crew, wakeups),
        settling::settle_tasks(crew),
        upkeep::recover_tasks(crew),
        upkeep::prune_tasks(crew),
        upkeep::log_heartbeats(crew),
    );
    pending().await
}

async fn foreground(
    crew: &Arc<Crew>,
    workers: &mut JoinSet<()>,
    until: Until,
    shutdown: impl Future,
) {
    let grace = crew.settings.grace;
    let stopped_at = {
        let mut claiming = pin!(async {
            // What a crashed process left is due now. A failure is retried in the background.
            let _ = upkeep::recover(crew).await;
            claiming::claim_tasks(crew, workers, until).await;
        });
        tokio::select! {
            biased;
            _ = shutdown => {}
            () = &mut claiming => return,
        }
        let stopped_at = Instant::now();
        crew.change(|board| {
            board.stopping = true;
            board.interrupt(CancelReason::Shutdown, grace, |_| true);
        });
        let _ = timeout(LAST_CLAIM, claiming).await;
        stopped_at
    };

    // Each worker drops its own handler when the grace period ends. Results get all of it too.
    let dropped_by = after(stopped_at, grace) + LAST_DROP;
    let has_ended = |board: &Board| board.running() + board.results == 0;
    let _ = timeout_at(dropped_by, wait_for(crew, has_ended)).await;
    let _ = timeout(
        LAST_SETTLE,
        wait_for(crew, |board| board.unsettled == board.running()),
    )
    .await;
}

async fn wait_for(crew: &Crew, condition: impl Fn(&Board) -> bool) {
    while !condition(&crew.board()) {
        crew.board_changed.notified().await;
    }
}

/// Closing lets others recover at once whatever is left, so a handler that still blocks its
/// thread keeps the lease until it expires.
async fn close_lease(crew: &Crew) {
    let (lease, blocked, left) = {
        let mut board = crew.board();
        (board.lease.take(), board.running(), board.unsettled)
    };
    if left > 0 {
        tracing::warn!(
            left,
            blocked,
            "stopping with unsettled tasks, which will be recovered"
        );
    }
    if let Some(lease) = lease.filter(|_| blocked == 0) {
        let closing = crew.store.close_lease(&lease);
        let _ = crew
            .loops()
            .lease
            .watch("close the lease", CLOSING, closing)
            .await;
    }
}
