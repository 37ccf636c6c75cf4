//! An edit of the limits of a kind or of one partition.

use serde::Deserialize;

use super::{PartitionRow, parse_count, present};
use crate::{
    Error, KindLimits, Rate, TaskAdmin,
    store::{KindChange, PartitionChange},
};

/// Each limit stays if it is `None`, and is lifted if it is `Some(None)`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitsEdit {
    #[serde(deserialize_with = "present")]
    pub concurrency: Option<Option<u32>>,
    #[serde(deserialize_with = "present")]
    pub rate: Option<Option<Rate>>,
    #[serde(deserialize_with = "present")]
    pub partition_concurrency: Option<Option<u32>>,
    #[serde(deserialize_with = "present")]
    pub partition_rate: Option<Option<Rate>>,
}

impl LimitsEdit {
    /// Reads the four limits, in the order of the fields. The word `none` lifts one. A blank value is
    /// a mistake, since an unset shell variable must not lift a limit.
    pub fn parse(
        [concurrency, rate, partition_concurrency, partition_rate]: [Option<&str>; 4],
    ) -> Result<Self, Error> {
        fn limit<T>(
            text: Option<&str>,
            parse: impl Fn(&str) -> Result<T, Error>,
        ) -> Result<Option<Option<T>>, Error> {
            let unless_none = |text: &str| {
                (!text.trim().eq_ignore_ascii_case("none"))
                    .then(|| parse(text))
                    .transpose()
            };
            text.map(unless_none).transpose()
        }
        Ok(Self {
            concurrency: limit(concurrency, |text| parse_count("concurrency", text))?,
            rate: limit(rate, str::parse)?,
            partition_concurrency: limit(partition_concurrency, |text| {
                parse_count("partition_concurrency", text)
            })?,
            partition_rate: limit(partition_rate, |text| {
                text.parse().map_err(|error| match error {
                    Error::Invalid { reason, .. } => Error::invalid("partition_rate", reason),
                    other => other,
                })
            })?,
        })
    }

    pub fn of_kind(&self, kind: &str) -> KindChange {
        let mut change = KindChange::new(kind);
        if let Some(limit) = self.concurrency {
            change = change.concurrency(limit);
        }
        if let Some(rate) = self.rate {
            change = change.rate(rate);
        }
        if let Some(limit) = self.partition_concurrency {
            change = change.partition_concurrency(limit);
        }
        if let Some(rate) = self.partition_rate {
            change = change.partition_rate(rate);
        }
        change
    }

    /// Gives a partition limits of its own. One that is not named keeps the value that is in force.
    pub async fn of_partition(
        &self,
        store: &dyn TaskAdmin,
        kind: &str,
        partition: &str,
    ) -> Result<PartitionChange, Error> {
        if self.partition_concurrency.is_some() || self.partition_rate.is_some() {
            return Err(Error::invalid(
                "limits",
                "one partition takes only a concurrency and a rate",
            ));
        }
        let row = PartitionRow::read(store, kind, partition).await?;
        let limits = KindLimits::new()
            .concurrency(self.concurrency.unwrap_or(row.concurrency))
            .rate(self.rate.unwrap_or(row.rate));
        Ok(PartitionChange::new(kind, partition).limits(limits))
    }
}
