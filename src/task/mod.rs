//! A task as data: new, stored and claimed.

mod children;
mod claim;
mod enqueued;
mod failure;
mod id;
mod imported;
pub(crate) mod json;
pub(crate) mod limits;
mod new;
mod origin;
mod outcome;
mod past;
mod policy;
mod progress;
mod record;
mod shape;
mod status;
mod step;
pub(crate) mod stored_json;
mod valid;
mod workflow;

pub(crate) use self::{
    children::Cascade, claim::MAX_RECOVERIES, new::SCHEDULE_LINE, policy::KEY_LINE,
    workflow::Retried,
};
pub use self::{
    children::Children,
    claim::{AsClaim, AsClaims, Claim, ClaimedTask},
    enqueued::Enqueued,
    failure::{FailedTask, FailureCause},
    id::{LeaseId, TaskId, Token},
    new::NewTask,
    origin::Origin,
    outcome::Outcome,
    past::Past,
    policy::{KeyPolicy, KeyRule},
    progress::Progress,
    record::{Attempt, TaskRecord},
    status::Status,
    step::{NewStep, Step, StepKind},
    valid::{Due, Metadata, ValidTask},
    workflow::{Dependencies, NewWait, Shard, Wait, Workflow},
};
