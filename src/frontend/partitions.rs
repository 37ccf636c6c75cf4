//! The partitions of a kind, each with the limits that are in force.

use serde::Serialize;

use crate::{Error, KindLimits, PartitionSummary, Rate, TaskAdmin};

#[derive(Debug, Serialize)]
pub struct PartitionRow {
    #[serde(flatten)]
    pub summary: PartitionSummary,
    pub concurrency: Option<u32>,
    pub rate: Option<Rate>,
}

impl PartitionRow {
    /// How many are listed unless more are asked for.
    pub const DEFAULT_LIMIT: usize = 50;

    pub async fn read(store: &dyn TaskAdmin, kind: &str, partition: &str) -> Result<Self, Error> {
        let summary = store.partition_summary(kind, partition).await?;
        Ok(Self::new(summary, &store.kind_state(kind).await?.limits))
    }

    pub async fn busiest(
        store: &dyn TaskAdmin,
        kind: &str,
        limit: usize,
    ) -> Result<Vec<Self>, Error> {
        let limits = store.kind_state(kind).await?.limits;
        let summaries = store.busiest_partitions(kind, limit).await?.into_iter();
        Ok(summaries
            .map(|summary| Self::new(summary, &limits))
            .collect())
    }

    fn new(summary: PartitionSummary, kind: &KindLimits) -> Self {
        let KindLimits {
            concurrency, rate, ..
        } = summary.limits_in(kind);
        Self {
            summary,
            concurrency,
            rate,
        }
    }

    /// The limits that are in force.
    pub fn limits(&self) -> KindLimits {
        KindLimits::new()
            .concurrency(self.concurrency)
            .rate(self.rate)
    }
}
