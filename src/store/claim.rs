//! Asking a store for due tasks.

use chrono::{DateTime, Utc};

use super::{ClaimedTask, Lease, LeaseId, Token};

/// How many tasks of which kinds a consumer will take.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClaimRequest {
    /// The lease that the tasks will live under.
    pub lease: LeaseId,
    /// The consumer's name, to record on each task.
    pub consumer: String,
    /// Minted by the caller, so that it can hand the tasks back if the answer is lost.
    pub token: Token,
    /// The kinds, the most deserving first.
    pub kinds: Vec<Want>,
    /// The most tasks, over all kinds.
    pub total: usize,
    /// The most [bytes](ClaimedTask::bytes), over all kinds. The first task may exceed it.
    pub bytes: usize,
    /// Whether one [suspect](ClaimedTask::is_suspect) may be among them. Others are passed over.
    pub suspect: bool,
}

/// One kind's part of a [`ClaimRequest`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Want {
    /// The kind.
    pub kind: String,
    /// The most tasks of it. With 0, the store only says what remains.
    pub count: usize,
}

impl ClaimRequest {
    /// A request under a fresh token for so many tasks of each kind, with no other limit.
    pub fn new(lease: &Lease, kinds: impl IntoIterator<Item = (impl Into<String>, usize)>) -> Self {
        let kinds = kinds.into_iter().map(|(kind, count)| Want {
            kind: kind.into(),
            count,
        });
        Self {
            lease: lease.id,
            consumer: lease.consumer.clone(),
            token: Token::random(),
            kinds: kinds.collect(),
            total: usize::MAX,
            bytes: usize::MAX,
            suspect: true,
        }
    }
}

/// The answer to a [`ClaimRequest`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claimed {
    /// The store's time.
    pub now: DateTime<Utc>,
    /// One for each kind asked, in that order.
    pub batches: Vec<Batch>,
}

impl Claimed {
    /// The answer at the store's time `now`.
    pub fn new(now: DateTime<Utc>, batches: Vec<Batch>) -> Self {
        Self { now, batches }
    }
}

/// One kind's part of a [`Claimed`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batch {
    /// The tasks claimed, in the order in which they should start.
    pub tasks: Vec<ClaimedTask>,
    /// What is left.
    pub remaining: Remaining,
    /// Whether the kind has a cluster-wide limit, so that none of it should be fetched ahead.
    pub limited: bool,
    /// Whether the end of a task, for which no wake-up comes, may cut short the time in `remaining`.
    pub(crate) awaits_end: bool,
}

impl Batch {
    /// The batch of a kind with no cluster-wide limit.
    pub fn new(tasks: Vec<ClaimedTask>, remaining: Remaining) -> Self {
        Self {
            tasks,
            remaining,
            limited: false,
            awaits_end: false,
        }
    }
}

/// What a claim left of a kind, which tells the consumer when to ask again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remaining {
    /// Nothing that this consumer could claim.
    #[default]
    Nothing,
    /// The request's limits were reached, and more may be due.
    Due,
    /// The next task falls due at this time.
    Later(DateTime<Utc>),
    /// Tasks are due, but a cluster-wide limit holds them: until this time, or until one ends.
    Held(Option<DateTime<Utc>>),
}

impl Remaining {
    /// What remains of a kind, when this and `other` remain of two parts of it.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        use Remaining::{Due, Held, Later, Nothing};
        match (self, other) {
            (Due, _) | (_, Due) => Due,
            (Nothing, only) | (only, Nothing) => only,
            (Later(a), Later(b)) => Later(a.min(b)),
            (Held(a), Held(b)) => Held(a.into_iter().chain(b).min()),
            (Held(until), Later(time)) | (Later(time), Held(until)) => {
                Held(Some(until.unwrap_or(time).min(time)))
            }
        }
    }
}
