//! Every kind that has a limit, a task or a consumer.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Error, KindLimits, TaskAdmin};

/// A kind's limits, beside what they bear on.
#[derive(Debug, Default, Serialize)]
pub struct KindRow {
    pub kind: String,
    pub paused: bool,
    #[serde(flatten)]
    pub limits: KindLimits,
    pub processing: u64,
    pub consumers: u64,
}

/// The rows, by kind.
pub async fn every_kind(store: &dyn TaskAdmin) -> Result<Vec<KindRow>, Error> {
    let mut kinds = BTreeMap::<_, KindRow>::new();
    for state in store.kinds().await? {
        let row = kinds.entry(state.kind).or_default();
        (row.paused, row.limits) = (state.paused, state.limits);
    }
    for counts in store.statistics().await?.kinds {
        kinds.entry(counts.kind).or_default().processing = counts.processing;
    }
    let consumers = store.consumers().await?;
    for kind in consumers.into_iter().flat_map(|consumer| consumer.kinds) {
        kinds.entry(kind).or_default().consumers += 1;
    }
    let named = |(kind, row)| KindRow { kind, ..row };
    Ok(kinds.into_iter().map(named).collect())
}
