//! The loops that recover lost tasks, prune old ones, and show that the consumer lives.

use std::time::Duration;

use tokio::time::sleep;

use super::{held_tasks::HeldTasks, shared::Shared};
use crate::{
    Error,
    health::CALL_TIMEOUT,
    metrics,
    store::{PruneRequest, RecoverRequest, Recovered},
};

/// The batches are small enough that no upkeep transaction keeps other writers waiting for long.
const RECOVER_BATCH: usize = 500;
const PRUNE_BATCH: usize = 2000;

pub(super) async fn recover_tasks(shared: &Shared) {
    let settings = &shared.settings;
    let interval = (settings.lease / 10).min(settings.poll_interval.saturating_mul(3));
    loop {
        shared.loops().recover.sleep(interval).await;
        // After an outage, results go first: recovery would make their tasks run again.
        if !shared.loops().settle.is_failing()
            && recover(shared).await.is_ok()
            && shared.held().abandon_failed_claims()
        {
            shared.settle_wanted.notify_one();
        }
    }
}

/// Takes back every task that has no live lease.
pub(super) async fn recover(shared: &Shared) -> Result<(), Error> {
    let request = RecoverRequest {
        max_recoveries: shared.settings.max_recoveries,
        ..RecoverRequest::new(RECOVER_BATCH)
    };
    loop {
        let call = shared.store.recover(&request);
        let Recovered { requeued, ended } = shared
            .loops()
            .recover
            .call("recover tasks", CALL_TIMEOUT, call)
            .await?;
        metrics::recoveries().add(requeued + ended);
        if requeued + ended > 0 {
            tracing::warn!(requeued, ended, "recovered the tasks of an expired lease");
            shared.change(HeldTasks::request_poll);
        }
        if requeued + ended < RECOVER_BATCH {
            return Ok(());
        }
    }
}

pub(super) async fn prune_tasks(shared: &Shared) {
    let (loop_health, retention) = (&shared.loops().prune, shared.settings.retention);
    let classes = [(false, false), (false, true), (true, false)];
    let periods = classes
        .into_iter()
        .filter_map(|(keyed, failed)| retention.period(keyed, failed));
    let Some(shortest) = periods.min() else {
        return;
    };
    let interval = shortest
        .min(Duration::from_secs(60))
        .max(shared.settings.poll_interval);
    let request = PruneRequest::new(shared.kinds(), retention, PRUNE_BATCH);
    loop {
        match loop_health
            .call("prune tasks", CALL_TIMEOUT, shared.store.prune(&request))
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

pub(super) async fn log_heartbeats(shared: &Shared) {
    loop {
        sleep(shared.settings.heartbeat_interval).await;
        let health = shared.monitor.health();
        let (running, queued, counts) = {
            let held = shared.held();
            (held.running(), held.queued(), held.counts())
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
