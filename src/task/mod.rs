//! A task as data: new, stored and claimed.

mod claim;
mod id;
pub(crate) mod json;
pub(crate) mod limits;
mod new;
mod outcome;
mod policy;
mod record;
pub(crate) mod shape;
mod status;

pub(crate) use self::policy::KEY_LINE;
pub(crate) use self::{claim::MAX_RECOVERIES, new::SCHEDULE_LINE};
pub use self::{
    claim::{AsClaim, AsClaims, Claim, ClaimedTask},
    id::{LeaseId, TaskId, Token},
    new::{Due, Enqueued, Metadata, NewTask, Origin, ValidTask},
    outcome::Outcome,
    policy::{KeyPolicy, KeyRule},
    record::{Attempt, TaskRecord},
    status::Status,
};
