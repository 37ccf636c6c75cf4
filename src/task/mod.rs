//! A task as data: new, stored and claimed.

mod claim;
mod failure;
mod id;
mod imported;
pub(crate) mod json;
pub(crate) mod limits;
mod new;
mod outcome;
mod past;
mod policy;
mod progress;
mod record;
pub(crate) mod shape;
mod status;

pub(crate) use self::policy::KEY_LINE;
pub(crate) use self::{claim::MAX_RECOVERIES, new::SCHEDULE_LINE};
pub use self::{
    claim::{AsClaim, AsClaims, Claim, ClaimedTask},
    failure::{FailedTask, FailureCause},
    id::{LeaseId, TaskId, Token},
    new::{Due, Enqueued, Metadata, NewTask, Origin, ValidTask},
    outcome::Outcome,
    past::Past,
    policy::{KeyPolicy, KeyRule},
    progress::Progress,
    record::{Attempt, TaskRecord},
    status::Status,
};
