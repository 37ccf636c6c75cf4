//! Pausing and limiting a kind.

use serde::Serialize;

use crate::{Error, KindLimits, Rate, task::limits::check_name};

/// What holds a kind back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KindState {
    /// Its name.
    pub kind: String,
    /// Whether none of its tasks is claimed. Enqueueing goes on.
    pub paused: bool,
    /// Its limits.
    #[serde(flatten)]
    pub limits: KindLimits,
    /// Whether its limits have been declared or set, after which a declaration changes nothing.
    #[serde(skip)]
    pub limits_set: bool,
}

impl KindState {
    /// A kind that nothing holds back.
    pub fn new(kind: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            paused: false,
            limits: KindLimits::new(),
            limits_set: false,
        }
    }
}

/// An edit of one kind, which leaves alone whatever it does not name.
///
/// ```
/// use taskwheel::prelude::*;
/// use taskwheel::store::KindChange;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let store = MemoryStore::new();
/// store.set_limits("mail", KindLimits::new().concurrency(4).rate(Rate::per_second(9))).await?;
/// store.change_kind(&KindChange::new("mail").rate(None)).await?;
/// assert_eq!(store.kind_state("mail").await?.limits, KindLimits::new().concurrency(4));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct KindChange {
    kind: String,
    paused: Option<bool>,
    concurrency: Option<Option<u32>>,
    rate: Option<Option<Rate>>,
    is_declaration: bool,
}

impl KindChange {
    /// An edit of `kind` that changes nothing yet.
    pub fn new(kind: impl AsRef<str>) -> Self {
        Self {
            kind: kind.as_ref().trim().to_owned(),
            paused: None,
            concurrency: None,
            rate: None,
            is_declaration: false,
        }
    }

    /// Pauses or resumes it.
    pub fn paused(mut self, paused: bool) -> Self {
        self.paused = Some(paused);
        self
    }

    /// Sets its concurrency limit; `None` lifts it.
    pub fn concurrency(mut self, limit: impl Into<Option<u32>>) -> Self {
        self.concurrency = Some(limit.into());
        self
    }

    /// Sets its rate; `None` lifts it.
    pub fn rate(mut self, rate: impl Into<Option<Rate>>) -> Self {
        self.rate = Some(rate.into());
        self
    }

    pub(super) fn limits(kind: &str, limits: KindLimits, is_declaration: bool) -> Self {
        Self {
            is_declaration,
            ..Self::new(kind)
                .concurrency(limits.concurrency)
                .rate(limits.rate)
        }
    }

    /// The kind that it edits.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The check that a store makes before it changes anything.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the field that is wrong.
    pub fn validate(&self) -> Result<(), Error> {
        check_name("kind", &self.kind)?;
        let limits = KindLimits::new().concurrency(self.concurrency.flatten());
        limits.rate(self.rate.flatten()).validate()
    }

    /// Edits the stored state. False, with nothing changed, for a declaration that comes too late.
    pub fn apply_to(&self, state: &mut KindState) -> bool {
        if self.is_declaration && state.limits_set {
            return false;
        }
        state.paused = self.paused.unwrap_or(state.paused);
        let limits = &mut state.limits;
        limits.concurrency = self.concurrency.unwrap_or(limits.concurrency);
        limits.rate = self.rate.unwrap_or(limits.rate);
        state.limits_set |= self.concurrency.is_some() || self.rate.is_some();
        true
    }
}
