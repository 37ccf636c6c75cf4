//! The part of a store that gives the tenants of a kind their turns.

use std::time::Duration;

use async_trait::async_trait;
use serde::Serialize;

use crate::{Error, KindLimits, task::limits::check_name, time::as_seconds};

/// A store whose claims let the [partitions](crate::NewTask::partition) of a kind take turns, by
/// the rules of [`PartitionState`](super::rules::PartitionState). Its lists honour a filter by partition.
///
/// A service calls the methods of [`TaskAdmin`](crate::TaskAdmin) in place of this trait.
#[async_trait]
pub trait PartitionStore: Send + Sync {
    /// Edits a partition atomically, by [`PartitionChange::apply_to`].
    async fn save_partition(&self, change: &PartitionChange) -> Result<(), Error>;

    /// The partitions of `kind` that have an unfinished task, a pause or limits of their own, in any
    /// order: the one named `only`, or else at least the first `limit` by
    /// [`busiest_first`](PartitionSummary::busiest_first).
    async fn read_partitions(
        &self,
        kind: &str,
        only: Option<&str>,
        limit: usize,
    ) -> Result<Vec<PartitionSummary>, Error>;
}

/// The feature's name in errors.
pub(crate) const PARTITIONS: &str = "partitions";

/// An edit of one partition, which leaves alone whatever it does not name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct PartitionChange {
    /// Its kind.
    pub kind: String,
    /// Its name.
    pub partition: String,
    pub(super) paused: Option<bool>,
    pub(super) limits: Option<Option<KindLimits>>,
}

impl PartitionChange {
    /// An edit that changes nothing yet.
    pub fn new(kind: impl AsRef<str>, partition: impl AsRef<str>) -> Self {
        Self {
            kind: kind.as_ref().trim().to_owned(),
            partition: partition.as_ref().trim().to_owned(),
            paused: None,
            limits: None,
        }
    }

    /// Pauses or resumes it.
    pub fn paused(mut self, paused: bool) -> Self {
        self.paused = Some(paused);
        self
    }

    /// Gives it limits of its own, or with `None` those that its kind has for each partition.
    /// Either of the two concurrencies of `limits` may be set, and either of its two rates.
    pub fn limits(mut self, limits: impl Into<Option<KindLimits>>) -> Self {
        self.limits = Some(limits.into());
        self
    }

    /// Checks it as the built-in stores do.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], which names the field.
    pub fn validate(&self) -> Result<(), Error> {
        check_name("kind", &self.kind)?;
        check_name("partition", &self.partition)?;
        let Some(limits) = self.limits.flatten() else {
            return Ok(());
        };
        let twice = (limits
            .concurrency
            .and(limits.partition_concurrency)
            .map(|_| "concurrency"))
        .or(limits.rate.and(limits.partition_rate).map(|_| "rate"));
        match twice {
            Some(field) => Err(Error::invalid(
                field,
                "one partition takes only one such limit",
            )),
            None => limits.validate(),
        }
    }
}

/// The backlog of one partition, and what holds it back.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PartitionSummary {
    /// Its name.
    pub partition: String,
    /// Its pending tasks whose time has come, and that are not blocked.
    pub due: u64,
    /// All its pending tasks.
    pub pending: u64,
    /// Its tasks that a consumer has claimed.
    pub processing: u64,
    /// How long its oldest due task has been due.
    #[serde(rename = "oldest_due_age_seconds", serialize_with = "as_seconds")]
    pub oldest_due_age: Option<Duration>,
    /// Whether none of its tasks is claimed.
    pub paused: bool,
    /// Its own concurrency and rate, in place of those that its kind has for each partition.
    pub limits: Option<KindLimits>,
}

impl PartitionSummary {
    /// A partition with no task, which nothing holds back.
    pub fn new(partition: impl Into<String>) -> Self {
        Self {
            partition: partition.into(),
            ..Self::default()
        }
    }

    /// The concurrency and the rate in force, if its kind has the limits `kind`.
    pub fn limits_in(&self, kind: &KindLimits) -> KindLimits {
        self.limits.unwrap_or(kind.of_each_partition())
    }

    /// The order of a list: by due, then by processing, then by pending tasks, and then by name.
    pub fn busiest_first(&self, other: &Self) -> std::cmp::Ordering {
        let counts = |it: &Self| (it.due, it.processing, it.pending);
        counts(other)
            .cmp(&counts(self))
            .then_with(|| self.partition.cmp(&other.partition))
    }
}
