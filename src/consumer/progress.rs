//! The loop that saves the progress of running tasks.

use std::time::Duration;

use tokio::time::sleep;

use super::shared::Shared;
use crate::health::{CALL_TIMEOUT, LoopHealth};

const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// Saves what has changed, about once a second. While no task reports progress it sets no timer.
pub(super) async fn save_progress(shared: &Shared) {
    let link = &shared.link;
    let Some(store) = link.store.progress_store() else {
        link.progress_set.notified().await;
        return tracing::warn!(
            "the store does not support progress, so `set_progress` has no effect"
        );
    };
    // Its failures are logged and counted. They harm no task, so they are no part of the health.
    let loop_health = LoopHealth::new("progress");
    let mut saved = Vec::new();
    loop {
        let (lease, latest) = {
            let held = shared.held();
            (held.lease_id(), held.slots().progress())
        };
        if latest.is_empty() && saved.is_empty() {
            link.progress_set.notified().await;
            continue;
        }
        if let Some(lease) = lease.filter(|_| latest != saved) {
            let save = store.save_progress(lease, &latest);
            if loop_health
                .call("save progress", CALL_TIMEOUT, save)
                .await
                .is_ok()
            {
                saved = latest;
            }
        }
        sleep(SAVE_INTERVAL).await;
    }
}
