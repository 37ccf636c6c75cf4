//! The loops that recover lost tasks, prune old ones, and show that the consumer lives.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::crew::Crew;
use crate::{
    Error,
    health::CALL_TIMEOUT,
    metrics,
    store::{PruneRequest, RecoverRequest, Recovered},
};

/// Small enough that no upkeep transaction keeps other writers waiting for long.
const RECOVER_BATCH: usize = 500;
const PRUNE_BATCH: usize = 2000;
/// How long after a failed claim the database might still carry it out.
const DOUBT: Duration = Duration::from_secs(60);

pub(super) async fn recover_tasks(crew: &Crew) {
    let settings = &crew.settings;
    let interval = (settings.lease / 10).min(settings.poll_interval.saturating_mul(3));
    loop {
        crew.loops().recover.sleep(interval).await;
        // After an outage, results go first: recovery would make their tasks run again.
        if !crew.loops().settle.is_failing() && recover(crew).await.is_ok() {
            abandon_doubted(crew);
        }
    }
}

/// Takes back every task that has no live lease.
pub(super) async fn recover(crew: &Crew) -> Result<(), Error> {
    let request = RecoverRequest {
        max_recoveries: crew.settings.max_recoveries,
        ..RecoverRequest::new(RECOVER_BATCH)
    };
    loop {
        let call = crew.store.recover(&request);
        let Recovered { requeued, ended } = crew
            .loops()
            .recover
            .call("recover tasks", CALL_TIMEOUT, call)
            .await?;
        metrics::recoveries().add(requeued + ended);
        if requeued + ended > 0 {
            tracing::warn!(requeued, ended, "recovered the tasks of an expired lease");
            crew.change(|board| board.poll = true);
        }
        if requeued + ended < RECOVER_BATCH {
            return Ok(());
        }
    }
}

/// Tasks under a live lease are never recovered, so a claim that commits late is handed back here.
fn abandon_doubted(crew: &Crew) {
    let now = Instant::now();
    let mut board = crew.board();
    for (token, failed_at) in std::mem::take(&mut board.doubted) {
        if !board.abandoned.contains(&token) {
            board.abandon(token);
            crew.settle_wanted.notify_one();
        }
        if now < failed_at + DOUBT {
            board.doubted.push((token, failed_at));
        }
    }
}

pub(super) async fn prune_tasks(crew: &Crew) {
    let (loop_health, retention) = (&crew.loops().prune, crew.settings.retention);
    let classes = [(false, false), (false, true), (true, false)];
    let periods = classes
        .into_iter()
        .filter_map(|(keyed, failed)| retention.period(keyed, failed));
    let Some(shortest) = periods.min() else {
        return;
    };
    let interval = shortest
        .min(Duration::from_secs(60))
        .max(crew.settings.poll_interval);
    let request = PruneRequest::new(crew.kinds(), retention, PRUNE_BATCH);
    loop {
        match loop_health
            .call("prune tasks", CALL_TIMEOUT, crew.store.prune(&request))
            .await
        {
            Ok(PRUNE_BATCH..) => {}
            Ok(_) => loop_health.sleep(interval).await,
            Err(_) => {
                loop_health
                    .sleep(interval.min(Duration::from_secs(2)))
                    .await
            }
        }
    }
}

pub(super) async fn log_heartbeats(crew: &Crew) {
    loop {
        sleep(crew.settings.heartbeat_interval).await;
        let health = crew.monitor.health();
        let (running, queued, counts) = {
            let board = crew.board();
            (board.running(), board.queued(), board.counts)
        };
        tracing::info!(
            target: "taskwheel::heartbeat",
            running,
            queued,
            succeeded = counts.succeeded,
            retried = counts.retried,
            failed = counts.failed,
            health = health.to_string(),
            "consumer is alive"
        );
    }
}
