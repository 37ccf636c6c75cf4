//! The loops that recover lost tasks, prune old ones, and show that the consumer lives.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{batch_size::BatchSize, held_tasks::HeldTasks, plan::PREFETCH_TASKS, shared::Shared};
use crate::{
    Error, Retention,
    health::{CALL_TIMEOUT, LoopHealth},
    metrics,
    store::{PruneRequest, RecoverRequest, Recovered},
};

/// One call recovers as many tasks as a consumer fetches ahead, since each call costs several round
/// trips.
const RECOVER_BATCH: usize = PREFETCH_TASKS;
const PRUNE_BATCH: usize = 2000;
/// A call that takes longer than this makes the next batch smaller.
const BATCH_TIME: Duration = Duration::from_secs(5);

pub(super) async fn recover_tasks(shared: &Shared) {
    let settings = &shared.settings;
    let interval = (settings.lease / 10).min(settings.poll_interval.saturating_mul(3));
    let mut size = batch_size(RECOVER_BATCH);
    loop {
        shared.loops().recover.sleep(interval).await;
        // After an outage, results go first: recovery would make their tasks run again.
        if !shared.loops().settle.is_failing()
            && recover(shared, &mut size).await.is_ok()
            && shared.held().abandon_failed_claims()
        {
            shared.settle_wanted.notify_one();
        }
    }
}

/// Recovers once before the first claim. A failure is retried by [`recover_tasks`].
pub(super) async fn recover_at_start(shared: &Shared) {
    let _ = recover(shared, &mut batch_size(RECOVER_BATCH)).await;
}

/// Takes back every task that has no live lease, and ends every one that has expired.
async fn recover(shared: &Shared, size: &mut BatchSize) -> Result<(), Error> {
    let batch = |limit| async move {
        let request = RecoverRequest {
            max_recoveries: shared.settings.max_recoveries,
            ..RecoverRequest::new(limit)
        };
        let Recovered {
            requeued,
            ended,
            expired,
        } = shared.store.recover(&request).await?;
        metrics::recoveries().add(requeued + ended);
        if requeued + ended > 0 {
            tracing::warn!(requeued, ended, "recovered the tasks of an expired lease");
            shared.change(HeldTasks::request_poll);
        }
        metrics::expirations().add(expired);
        if expired > 0 {
            tracing::error!(
                expired,
                "tasks failed: they did not start before their expiry"
            );
        }
        Ok(expired.max(requeued + ended))
    };
    let _recovery = shared.recovery.lock().await;
    in_batches(&shared.loops().recover, "recover tasks", size, batch).await
}

pub(super) async fn prune_tasks(shared: &Shared) {
    let (loop_health, groups) = (&shared.loops().prune, kinds_by_retention(shared));
    let periods = groups.iter().flat_map(|(retention, _)| {
        let classes = [(false, false), (false, true), (true, false)];
        let periods = classes.map(|(keyed, failed)| retention.period(keyed, failed));
        periods.into_iter().chain([retention.payload_period()])
    });
    let Some(shortest) = periods.flatten().min() else {
        return;
    };
    let interval = shortest
        .min(Duration::from_secs(60))
        .max(shared.settings.poll_interval);
    let (mut size, groups) = (batch_size(PRUNE_BATCH), &groups);
    let batch = |limit| async move {
        let mut pruned = 0;
        for (retention, kinds) in groups {
            if pruned < limit {
                let request = PruneRequest::new(kinds.iter().copied(), *retention, limit - pruned);
                pruned += shared.store.prune(&request).await?;
            }
        }
        Ok(pruned)
    };
    loop {
        let wait = match in_batches(loop_health, "prune tasks", &mut size, batch).await {
            Ok(()) => interval,
            Err(_) => interval.min(Duration::from_secs(2)),
        };
        loop_health.sleep(wait).await;
    }
}

/// Kinds with the same retention are pruned by one call.
fn kinds_by_retention(shared: &Shared) -> Vec<(Retention, Vec<&str>)> {
    let mut groups: Vec<(Retention, Vec<&str>)> = Vec::new();
    for handler in &shared.handlers {
        let retention = shared.settings.retention_of(handler);
        match groups.iter_mut().find(|(theirs, _)| *theirs == retention) {
            Some((_, kinds)) => kinds.push(&handler.kind),
            None => groups.push((retention, vec![&handler.kind])),
        }
    }
    groups
}

fn batch_size(most: usize) -> BatchSize {
    BatchSize::new(most, most, BATCH_TIME)
}

/// Calls `batch` with a limit until it handles fewer tasks than that, or fails.
async fn in_batches<F: Future<Output = Result<usize, Error>>>(
    loop_health: &LoopHealth,
    purpose: &'static str,
    size: &mut BatchSize,
    batch: impl Fn(usize) -> F,
) -> Result<(), Error> {
    loop {
        let (limit, sent) = (size.get(), Instant::now());
        let handled = loop_health.call(purpose, CALL_TIMEOUT, batch(limit)).await;
        let count = handled.inspect_err(|error| size.failed(limit, error))?;
        size.succeeded(count, sent.elapsed());
        if count < limit {
            return Ok(());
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
