//! The gauges that only a look at the whole store can give.

use std::{collections::HashMap, time::Duration};

use super::Operations;
use crate::{
    ListRequest,
    health::{CALL_TIMEOUT, LoopHealth},
    metrics,
    store::KindStatistics,
};

impl Operations {
    /// Sets `taskwheel_backlog_tasks` and the other gauges of the whole store, now and
    /// after every `interval` (a second at least), until the future is dropped. One instance of a
    /// cluster is enough. A store error is logged and counted, and leaves the gauges as they were.
    ///
    /// ```
    /// use std::time::Duration;
    /// use taskwheel::prelude::*;
    ///
    /// # #[tokio::main] async fn main() {
    /// let operations = Operations::new(MemoryStore::new());
    /// tokio::spawn(operations.record_backlog(Duration::from_secs(15)));
    /// # }
    /// ```
    pub fn record_backlog(&self, interval: Duration) -> impl Future<Output = ()> + Send + use<> {
        let store = self.store.clone();
        async move {
            let loop_health = LoopHealth::new("backlog");
            let mut kinds = HashMap::new();
            loop {
                if let Ok(statistics) = loop_health
                    .call("count tasks", CALL_TIMEOUT, store.statistics())
                    .await
                {
                    // A kind whose last task is gone must fall to zero.
                    kinds
                        .values_mut()
                        .for_each(|counts| *counts = KindStatistics::default());
                    kinds.extend(
                        statistics
                            .kinds
                            .into_iter()
                            .map(|counts| (counts.kind.clone(), counts)),
                    );
                    for (kind, counts) in &kinds {
                        metrics::backlog(kind).set(counts.due as f64);
                        metrics::parked(kind).set(counts.parked as f64);
                        metrics::retrying(kind).set(counts.retrying as f64);
                        let failed_at = counts.last_failed_at.unwrap_or_default();
                        metrics::last_failure(kind).set(failed_at.timestamp() as f64);
                        let age = counts.oldest_due_age.unwrap_or_default();
                        metrics::oldest_due_age(kind).set(age.as_secs_f64());
                        let age = counts.oldest_blocked_age.unwrap_or_default();
                        metrics::oldest_blocked_age(kind).set(age.as_secs_f64());
                    }
                }
                let set_aside = store.tasks_set_aside(ListRequest::MAX_LIMIT);
                if let Ok(tasks) = loop_health
                    .call("list the tasks set aside", CALL_TIMEOUT, set_aside)
                    .await
                {
                    metrics::set_aside().set(tasks.len() as f64);
                }
                loop_health
                    .sleep(interval.max(Duration::from_secs(1)))
                    .await;
            }
        }
    }
}
