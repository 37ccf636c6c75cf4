//! What a consumer has yet to tell the store: outcomes, and claims to hand back.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

use super::{plan::PREFETCH_TASKS, report::Run};
use crate::{
    TaskContext,
    store::{AsClaim, Outcome, SettleRequest, Token},
};

/// The most outcomes in a call that each need a write of their own.
const SINGLE_WRITES: usize = 256;
/// How long after a claim has failed the database might still carry it out.
const LATE_COMMIT_WINDOW: Duration = Duration::from_secs(60);

/// A claim that has ended, on its way to the store.
pub(super) struct EndedClaim {
    pub(super) lane: usize,
    pub(super) context: TaskContext,
    /// The task's run, or `None` if it never started.
    pub(super) run: Option<Run>,
}

#[derive(Default)]
pub(super) struct Outbox {
    outcomes: VecDeque<(EndedClaim, Outcome)>,
    /// The tokens of claims whose tasks did not arrive or are not wanted.
    abandoned: Vec<Token>,
    /// The tokens of failed claims, each with the time of its failure. Such a claim may still
    /// commit after it has been handed back.
    failed_claims: Vec<(Token, Instant)>,
}

impl Outbox {
    pub(super) fn has_outcomes(&self) -> bool {
        !self.outcomes.is_empty()
    }

    pub(super) fn push(&mut self, ended: EndedClaim, outcome: Outcome) {
        self.outcomes.push_back((ended, outcome));
    }

    pub(super) fn abandon(&mut self, token: Token) {
        self.abandoned.push(token);
    }

    pub(super) fn remember_failed_claim(&mut self, token: Token) {
        self.failed_claims.push((token, Instant::now()));
    }

    /// Abandons each failed claim once more, in case it committed late, and counts them.
    pub(super) fn abandon_failed_claims(&mut self) -> usize {
        let (now, before) = (Instant::now(), self.abandoned.len());
        self.failed_claims.retain(|&(token, failed_at)| {
            if !self.abandoned.contains(&token) {
                self.abandoned.push(token);
            }
            now < failed_at + LATE_COMMIT_WINDOW
        });
        self.abandoned.len() - before
    }

    pub(super) fn forget_failed_claims(&mut self) {
        self.failed_claims.clear();
    }

    /// Takes what the next call should write. The claims are in the order of its settlements.
    pub(super) fn take_batch(&mut self) -> (Vec<EndedClaim>, SettleRequest) {
        let mut single_writes = 0;
        let fitting = self
            .outcomes
            .iter()
            .take(PREFETCH_TASKS)
            .take_while(|(_, outcome)| {
                single_writes += usize::from(!outcome.is_plain());
                single_writes <= SINGLE_WRITES
            });
        let count = fitting.count();
        let (ended, outcomes): (Vec<_>, Vec<_>) = self.outcomes.drain(..count).unzip();
        let claims = ended.iter().map(|ended| ended.context.claim());
        let mut request = SettleRequest::new(claims.zip(outcomes));
        request.abandoned = std::mem::take(&mut self.abandoned);
        (ended, request)
    }
}
