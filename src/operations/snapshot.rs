//! The state of the cluster that an explanation or a diagnosis is worked out from.

use std::collections::{BTreeSet, HashMap};

use crate::{
    Error, KindLimits, TaskAdmin,
    store::{KindState, LeaseId, LiveConsumer},
};

/// Who consumes what, and what holds each kind back.
pub(super) struct Snapshot {
    consumers: Vec<LiveConsumer>,
    kinds: HashMap<String, KindState>,
}

impl Snapshot {
    /// Awaits `read` between two looks at the consumers. So one that started or stopped meanwhile
    /// is not taken for dead.
    pub(super) async fn around<T>(
        store: &dyn TaskAdmin,
        read: impl Future<Output = Result<T, Error>>,
    ) -> Result<(Self, T), Error> {
        let before = store.consumers().await?;
        let answer = read.await?;
        let mut consumers = store.consumers().await?;
        consumers.extend(before);
        let kinds = store.kinds().await?.into_iter();
        let kinds = kinds.map(|state| (state.kind.clone(), state)).collect();
        Ok((Self { consumers, kinds }, answer))
    }

    pub(super) fn limits(&self, kind: &str) -> KindLimits {
        let state = self.kinds.get(kind);
        state.map(|state| state.limits).unwrap_or_default()
    }

    /// Each kind that has a failure hook, with the hook's kind.
    pub(super) fn failure_hooks(&self) -> BTreeSet<(&str, &str)> {
        let kinds = self.kinds.values();
        kinds
            .filter_map(|state| Some((&*state.kind, state.failure_hook.as_deref()?)))
            .collect()
    }

    pub(super) fn is_paused(&self, kind: &str) -> bool {
        self.kinds.get(kind).is_some_and(|state| state.paused)
    }

    pub(super) fn is_live(&self, lease: Option<LeaseId>) -> bool {
        self.consumers.iter().any(|live| Some(live.lease) == lease)
    }

    /// The names of the consumers that run an older release.
    pub(super) fn older_consumers(&self) -> BTreeSet<&str> {
        let older = self.consumers.iter().filter(|live| live.older_release);
        older.map(|live| &*live.name).collect()
    }

    pub(super) fn consumers_of(&self, kind: &str) -> impl Iterator<Item = &LiveConsumer> {
        let handles = move |live: &&LiveConsumer| live.kinds.iter().any(|known| known == kind);
        self.consumers.iter().filter(handles)
    }

    /// Says so if no live consumer handles `kind`, with a handled kind that it may be a slip for.
    pub(super) fn unhandled(&self, kind: &str) -> Option<String> {
        if self.consumers_of(kind).next().is_some() {
            return None;
        }
        let handled = self.consumers.iter().flat_map(|live| &live.kinds);
        let hint = match nearest(kind, handled.map(String::as_str).collect()) {
            Some(near) => format!(", and {near:?} is spelled nearly the same"),
            None if self.consumers.is_empty() => ", or any other kind".to_owned(),
            None => String::new(),
        };
        Some(format!("no live consumer handles {kind:?}{hint}"))
    }
}

/// The closest name that differs only in case and punctuation, and by up to a quarter of its letters.
fn nearest<'a>(typed: &str, names: BTreeSet<&'a str>) -> Option<&'a str> {
    let letters = |name: &str| {
        name.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    let typed = letters(typed);
    let tolerance = typed.chars().count().div_ceil(4).min(2);
    let distances = names
        .into_iter()
        .map(|name| (strsim::osa_distance(&typed, &letters(name)), name));
    let (distance, name) = distances.min()?;
    (distance <= tolerance).then_some(name)
}
