//! What is wrong with the system, and what to do about it.

use std::fmt;

use serde::Serialize;

use super::{
    Operations,
    checks::{self, Observations},
    snapshot::Snapshot,
};
use crate::{Error, ListRequest, Statistics, Status, TaskFilter, TaskId};

/// Everything that looks wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The findings, in the order of [`Trouble`]'s variants.
    pub findings: Vec<Finding>,
}

impl Diagnosis {
    /// Whether nothing was found.
    pub fn is_healthy(&self) -> bool {
        self.findings.is_empty()
    }
}

/// One thing that looks wrong. It prints as its message and its advice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Which trouble it is.
    pub trouble: Trouble,
    /// What was seen.
    pub message: String,
    /// What to do.
    pub advice: String,
    /// The kind that it is about.
    pub kind: Option<String>,
    /// A task that shows it.
    pub task: Option<TaskId>,
    /// The schedule that it is about.
    pub schedule: Option<String>,
}

impl Finding {
    pub(super) fn new(trouble: Trouble, message: String, advice: impl Into<String>) -> Self {
        Self {
            trouble,
            message,
            advice: advice.into(),
            kind: None,
            task: None,
            schedule: None,
        }
    }

    pub(super) fn task(mut self, id: TaskId) -> Self {
        self.task = Some(id);
        self
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}", self.trouble, self.message, self.advice)
    }
}

/// The troubles that a [`Diagnosis`] detects. Each prints as a heading for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trouble {
    /// Tasks are due, and their kind is paused or has no live consumer.
    NotConsumed,
    /// A process lives, but does no work.
    Stuck,
    /// A task is processing for too long, or with no consumer.
    StaysProcessing,
    /// Consumers are working and falling behind, or a serial key's line is held up.
    Backlog,
    /// A lease expired under a task, and it was started again.
    RanTwice,
    /// A schedule has a mistake, and does not fire.
    InvalidSchedule,
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotConsumed => "Nothing is consumed",
            Self::Stuck => "A process is stuck",
            Self::StaysProcessing => "A task stays in processing",
            Self::Backlog => "The backlog grows",
            Self::RanTwice => "A task may have run twice",
            Self::InvalidSchedule => "A schedule is invalid",
        })
    }
}

impl Operations {
    /// Looks for every [`Trouble`].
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

    /// Diagnoses, and gives the statistics that it read, which are too costly to read twice for one page.
    pub(crate) async fn diagnose_and_count(&self) -> Result<(Diagnosis, Statistics), Error> {
        let store = self.store();
        let processing = ListRequest::new(TaskFilter::new().status(Status::Processing));
        let processing = processing.oldest_first().limit(ListRequest::MAX_LIMIT);
        let (snapshot, processing) = Snapshot::around(store, store.list_tasks(&processing)).await?;
        let observations = Observations {
            snapshot,
            statistics: store.statistics().await?,
            processing: processing.items,
            max_due_age: self.max_due_age,
            max_run_time: self.max_run_time,
        };
        let mut findings: Vec<_> = observations.findings().collect();
        findings.extend(checks::of_health(&self.health()));
        match self.list_schedules(None).await {
            Ok(reports) => findings.extend(reports.iter().filter_map(checks::of_schedule)),
            Err(error) => findings.push(checks::of_source(&error)),
        }
        findings.sort_by_key(|finding| finding.trouble);
        Ok((Diagnosis { findings }, observations.statistics))
    }
}
