//! Pausing and limiting a kind.

use serde::Serialize;

use crate::{Error, KindLimits, Rate, TaskStore, store::PARTITIONS, task::limits::check_name};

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
    /// The kind of the task that each of its final failures adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_hook: Option<String>,
    /// The limits that the code last declared. A limit that differs from its own here is an
    /// operator's, and stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared: Option<KindLimits>,
    /// Whether its limits have been declared or set. If they have and nothing is on record as
    /// `declared`, both count as an operator's.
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
            failure_hook: None,
            declared: None,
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
    concurrency: LimitChange<u32>,
    rate: LimitChange<Rate>,
    partition_concurrency: LimitChange<u32>,
    partition_rate: LimitChange<Rate>,
}

/// What an edit does to one limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LimitChange<T> {
    Keep,
    Set(Option<T>),
    Declare(Option<T>),
    Restore,
}

impl<T: Copy + PartialEq> LimitChange<T> {
    fn value(self) -> Option<T> {
        match self {
            Self::Set(value) | Self::Declare(value) => value,
            Self::Keep | Self::Restore => None,
        }
    }

    /// The new limit, given the stored one and what was declared before, if that is known.
    fn applied_to(self, stored: Option<T>, declared: Option<Option<T>>) -> Option<T> {
        match self {
            Self::Set(value) => value,
            Self::Declare(value) if declared == Some(stored) => value,
            Self::Restore => declared.unwrap_or(stored),
            Self::Keep | Self::Declare(_) => stored,
        }
    }
}

impl KindChange {
    /// An edit of `kind` that changes nothing yet.
    pub fn new(kind: impl AsRef<str>) -> Self {
        Self {
            kind: kind.as_ref().trim().to_owned(),
            paused: None,
            concurrency: LimitChange::Keep,
            rate: LimitChange::Keep,
            partition_concurrency: LimitChange::Keep,
            partition_rate: LimitChange::Keep,
        }
    }

    /// Pauses or resumes it.
    pub fn paused(mut self, paused: bool) -> Self {
        self.paused = Some(paused);
        self
    }

    /// Sets its concurrency limit; `None` lifts it.
    pub fn concurrency(mut self, limit: impl Into<Option<u32>>) -> Self {
        self.concurrency = LimitChange::Set(limit.into());
        self
    }

    /// Sets its rate; `None` lifts it.
    pub fn rate(mut self, rate: impl Into<Option<Rate>>) -> Self {
        self.rate = LimitChange::Set(rate.into());
        self
    }

    /// Sets the concurrency limit of each of its partitions; `None` lifts it.
    pub fn partition_concurrency(mut self, limit: impl Into<Option<u32>>) -> Self {
        self.partition_concurrency = LimitChange::Set(limit.into());
        self
    }

    /// Sets the rate of each of its partitions; `None` lifts it.
    pub fn partition_rate(mut self, rate: impl Into<Option<Rate>>) -> Self {
        self.partition_rate = LimitChange::Set(rate.into());
        self
    }

    /// Hands the concurrency limit of each partition back to the code.
    pub fn restore_partition_concurrency(mut self) -> Self {
        self.partition_concurrency = LimitChange::Restore;
        self
    }

    /// Hands the rate of each partition back to the code.
    pub fn restore_partition_rate(mut self) -> Self {
        self.partition_rate = LimitChange::Restore;
        self
    }

    pub(crate) fn limits_partitions(&self) -> bool {
        self.named_limits().of_each_partition().is_limited()
    }

    /// Refuses a limit that `store` would keep and not enforce.
    pub(crate) fn check_support(&self, store: &(impl TaskStore + ?Sized)) -> Result<(), Error> {
        match self.limits_partitions() && store.partitions().is_none() {
            true => Err(Error::Unsupported(PARTITIONS)),
            false => Ok(()),
        }
    }

    /// Hands its concurrency limit back to the code, if the code has declared its limits.
    pub fn restore_concurrency(mut self) -> Self {
        self.concurrency = LimitChange::Restore;
        self
    }

    /// Hands its rate back to the code, if the code has declared its limits.
    pub fn restore_rate(mut self) -> Self {
        self.rate = LimitChange::Restore;
        self
    }

    pub(super) fn declaring(mut self, limits: KindLimits) -> Self {
        self.concurrency = LimitChange::Declare(limits.concurrency);
        self.rate = LimitChange::Declare(limits.rate);
        self.partition_concurrency = LimitChange::Declare(limits.partition_concurrency);
        self.partition_rate = LimitChange::Declare(limits.partition_rate);
        self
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
        self.named_limits().validate()
    }

    /// Edits the stored state. The answer is false for a declaration that changes no limit, unless
    /// it is the first to give the kind its limits. Store the state all the same.
    pub fn apply_to(&self, state: &mut KindState) -> bool {
        let before = state.clone();
        // A kind that has never had limits is as if the code had declared none.
        let declared = state.declared.or((!state.limits_set).then(KindLimits::new));
        let KindLimits {
            concurrency,
            rate,
            partition_concurrency,
            partition_rate,
        } = state.limits;
        // Limits that were set before any declaration was on record had none for partitions.
        let or_none = declared.unwrap_or_default();
        state.paused = self.paused.unwrap_or(state.paused);
        state.limits = KindLimits {
            concurrency: (self.concurrency)
                .applied_to(concurrency, declared.map(|it| it.concurrency)),
            rate: self.rate.applied_to(rate, declared.map(|it| it.rate)),
            partition_concurrency: (self.partition_concurrency)
                .applied_to(partition_concurrency, Some(or_none.partition_concurrency)),
            partition_rate: (self.partition_rate)
                .applied_to(partition_rate, Some(or_none.partition_rate)),
        };
        match (self.concurrency, self.rate) {
            (LimitChange::Declare(_), _) => {
                (state.declared, state.limits_set) = (Some(self.named_limits()), true);
                return !before.limits_set || state.limits != before.limits;
            }
            (LimitChange::Set(_), LimitChange::Set(_)) => state.limits_set = true,
            // The limit that the operator left alone is still to follow a later declaration.
            (LimitChange::Set(_), _) | (_, LimitChange::Set(_)) => {
                (state.declared, state.limits_set) = (declared, true);
            }
            _ => {}
        }
        true
    }

    fn named_limits(&self) -> KindLimits {
        let limits = KindLimits::new().concurrency(self.concurrency.value());
        limits
            .rate(self.rate.value())
            .partition_concurrency(self.partition_concurrency.value())
            .partition_rate(self.partition_rate.value())
    }
}
