//! What a consumer has yet to tell the store: outcomes, and claims to hand back.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

use super::{batch_size::BatchSize, plan::PREFETCH_TASKS, report::Run};
use crate::{
    Error, TaskContext,
    store::{AsClaim, Outcome, SettleRequest, Token},
};

/// How long one call to settle should take. A consumer holds up to three such batches: one in
/// flight, one in the outbox, and one of tasks fetched ahead.
const SETTLE_TIME: Duration = Duration::from_millis(400);
/// The size of a batch until a call has shown how fast the store is.
const FIRST_BATCH: usize = 64;
/// How long after a claim has failed the database might still carry it out.
const LATE_COMMIT_WINDOW: Duration = Duration::from_secs(60);

/// A claim that has ended, on its way to the store.
pub(super) struct EndedClaim {
    pub(super) lane: usize,
    pub(super) context: TaskContext,
    /// The task's run, or `None` if it never started.
    pub(super) run: Option<Run>,
}

pub(super) struct Outbox {
    batch_size: BatchSize,
    outcomes: VecDeque<(EndedClaim, Outcome)>,
    /// The tokens of claims whose tasks did not arrive or are not wanted.
    abandoned: Vec<Token>,
    /// The tokens of failed claims, each with the time of its failure. Such a claim may still
    /// commit after it has been handed back.
    failed_claims: Vec<(Token, Instant)>,
}

impl Default for Outbox {
    fn default() -> Self {
        Self {
            batch_size: BatchSize::new(FIRST_BATCH, PREFETCH_TASKS, SETTLE_TIME),
            outcomes: VecDeque::new(),
            abandoned: Vec::new(),
            failed_claims: Vec::new(),
        }
    }
}

impl Outbox {
    /// How many outcomes the store writes in one call of a reasonable length.
    pub(super) fn batch_size(&self) -> usize {
        self.batch_size.get()
    }

    pub(super) fn is_full(&self) -> bool {
        self.outcomes.len() >= self.batch_size()
    }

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
        let count = self.outcomes.len().min(self.batch_size());
        let (ended, outcomes): (Vec<_>, Vec<_>) = self.outcomes.drain(..count).unzip();
        let claims = ended.iter().map(|ended| ended.context.claim());
        let mut request = SettleRequest::new(claims.zip(outcomes));
        request.abandoned = std::mem::take(&mut self.abandoned);
        (ended, request)
    }

    pub(super) fn batch_written(&mut self, count: usize, time: Duration) {
        self.batch_size.succeeded(count, time);
    }

    /// Puts a batch that could not be written back at the front.
    pub(super) fn put_back(
        &mut self,
        ended: Vec<EndedClaim>,
        request: SettleRequest,
        error: &Error,
    ) {
        self.batch_size.failed(ended.len(), error);
        for (ended, settlement) in ended.into_iter().zip(request.settlements).rev() {
            self.outcomes.push_front((ended, settlement.outcome));
        }
        self.abandoned.extend(request.abandoned);
    }
}
