//! Telling a store how claims ended.

use super::{Claim, Outcome, Token};
use crate::Status;

/// Outcomes to record, and claims to undo.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SettleRequest {
    /// The outcomes, no two of them for one claim.
    pub settlements: Vec<Settlement>,
    /// Tokens whose claim never reached the consumer. Every task that is `processing` under one
    /// goes back to `pending`, with its counts and its place unchanged.
    pub abandoned: Vec<Token>,
}

impl SettleRequest {
    /// A request to record these outcomes.
    pub fn new(outcomes: impl IntoIterator<Item = (Claim, Outcome)>) -> Self {
        let settlements = outcomes.into_iter();
        Self {
            settlements: settlements
                .map(|(claim, outcome)| Settlement { claim, outcome })
                .collect(),
            abandoned: Vec::new(),
        }
    }
}

/// How one claim ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settlement {
    /// The guard.
    pub claim: Claim,
    /// What to record.
    pub outcome: Outcome,
}

/// The answer to a [`Settlement`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Settled {
    /// The outcome is recorded, and the task now has this status.
    Applied(Status),
    /// The task was settled under this token before, by `complete_in` or by a call whose answer
    /// was lost, and has this status.
    AlreadySettled(Status),
    /// The task is gone, or carries another token or none. Nothing changed.
    Stale,
    /// Another transaction has the task locked. Ask again.
    Busy,
}
