//! Every kind that has a limit, a task or a consumer.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Error, KindLimits, TaskAdmin, store::KindChange, word::parse_word};

/// A kind's limits, beside what they bear on.
#[derive(Debug, Default, Serialize)]
pub struct KindRow {
    pub kind: String,
    pub paused: bool,
    #[serde(flatten)]
    pub limits: KindLimits,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared: Option<KindLimits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_hook: Option<String>,
    pub processing: u64,
    pub consumers: u64,
}

impl KindRow {
    /// The limits of each partition, if there are any.
    pub fn of_each_partition(&self) -> Option<KindLimits> {
        Some(self.limits.of_each_partition()).filter(KindLimits::is_limited)
    }

    /// The code's limits, if an operator's differ from them.
    pub fn overridden(&self) -> Option<KindLimits> {
        self.declared.filter(|declared| *declared != self.limits)
    }
}

/// Hands back to the code the limits of `kind` that are named in `fields`, or all if none is.
pub async fn restoring_limits(
    store: &dyn TaskAdmin,
    kind: &str,
    fields: &[&str],
) -> Result<KindChange, Error> {
    type Restore = fn(KindChange) -> KindChange;
    const LIMITS: [(&str, Restore); 4] = [
        ("concurrency", KindChange::restore_concurrency),
        ("rate", KindChange::restore_rate),
        (
            "partition_concurrency",
            KindChange::restore_partition_concurrency,
        ),
        ("partition_rate", KindChange::restore_partition_rate),
    ];
    let parse = |name: &&str| parse_word("field", name, &LIMITS, |(name, _)| name);
    let limits: Vec<_> = match fields {
        [] => LIMITS.into(),
        fields => fields.iter().map(parse).collect::<Result<_, _>>()?,
    };
    if store.kind_state(kind).await?.declared.is_none() {
        let message = format!("no code has declared limits for {kind:?}");
        return Err(Error::Conflict(message));
    }
    let restores = limits.into_iter().map(|(_, restore)| restore);
    Ok(restores.fold(KindChange::new(kind), |change, restore| restore(change)))
}

/// The rows, by kind.
pub async fn every_kind(store: &dyn TaskAdmin) -> Result<Vec<KindRow>, Error> {
    let mut kinds = BTreeMap::<_, KindRow>::new();
    for state in store.kinds().await? {
        let row = kinds.entry(state.kind).or_default();
        (row.paused, row.limits, row.declared) = (state.paused, state.limits, state.declared);
        row.failure_hook = state.failure_hook;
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
