//! What is wrong with the system, and what to do about it.

use serde::Serialize;

use super::{
    Finding, Operations,
    checks::{self, Observations},
    snapshot::Snapshot,
};
use crate::{Error, ListRequest, Statistics, Status, TaskFilter};

/// Everything that looks wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The findings, with causes before the troubles that they lead to.
    pub findings: Vec<Finding>,
}

impl Diagnosis {
    /// Whether nothing was found.
    pub fn is_healthy(&self) -> bool {
        self.findings.is_empty()
    }
}

impl Operations {
    /// Looks for every [`Trouble`](super::Trouble).
    ///
    /// ```
    /// use taskwheel::{Trouble, prelude::*};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// let store = MemoryStore::new();
    /// store.enqueue(NewTask::new("mail", "Ada")).await?;
    ///
    /// let diagnosis = Operations::new(store).diagnose().await?;
    /// assert_eq!(diagnosis.findings[0].trouble, Trouble::NotConsumed);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn diagnose(&self) -> Result<Diagnosis, Error> {
        Ok(self.diagnose_and_count().await?.0)
    }

    /// Diagnoses, and also returns the statistics, which are too costly to read twice for one page.
    pub(crate) async fn diagnose_and_count(&self) -> Result<(Diagnosis, Statistics), Error> {
        let store = self.store();
        let processing = ListRequest::new(TaskFilter::new().status(Status::Processing));
        let processing = processing.oldest_first().limit(ListRequest::MAX_LIMIT);
        let (snapshot, processing) = Snapshot::around(store, store.list_tasks(&processing)).await?;
        let statistics = store.statistics().await?;
        let late = self.max_due_age.min(checks::STUCK_AFTER_IDLE);
        let observations = Observations {
            snapshot,
            partitions: self.waiting_partitions(&statistics, late).await?,
            statistics,
            processing: processing.items,
            max_due_age: self.max_due_age,
            max_run_time: self.max_run_time,
        };
        let mut findings: Vec<_> = observations.findings().collect();
        findings.extend(self.failing_kinds(&observations.statistics).await?);
        findings.extend(self.held_tasks().await?);
        findings.extend(
            self.stranded_waits(&observations.statistics, &observations.snapshot)
                .await?,
        );
        findings.extend(checks::of_hooks(&observations.snapshot));
        findings.extend(checks::of_health(&self.health()));
        match self.list_schedules(None).await {
            Ok(reports) => findings.extend(reports.into_iter().flat_map(|it| it.findings)),
            Err(error) => findings.push(checks::of_source(&error)),
        }
        findings.sort_by_key(|finding| finding.trouble.rank());
        Ok((Diagnosis { findings }, observations.statistics))
    }
}
