//! The seam between the loops and a database: the traits, their requests and their answers.
//!
//! A service needs only the [prelude](crate::prelude). This module is for whoever writes or wraps
//! a [`TaskStore`].

mod admin;
mod backfill;
mod capabilities;
mod claim;
mod cursor;
mod ext;
mod failure;
mod failure_hooks;
mod fire;
pub(crate) mod import;
mod key_policies;
mod lease;
mod limits;
#[cfg(feature = "memory")]
mod memory;
mod partitions;
mod peers;
mod progress;
pub mod rules;
mod schedule_store;
mod schedulers;
mod settle;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
mod sql;
mod task_store;
mod upkeep;
mod wakeup;
mod workflows;

#[cfg(feature = "memory")]
pub use self::memory::MemoryStore;
#[cfg(feature = "http")]
pub(crate) use self::schedule_store::with_fixed_fields;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
pub use self::sql::*;
pub(crate) use self::{
    admin::errors,
    backfill::Backfiller,
    cursor::{TimingEdit, is_far_ahead},
    partitions::PARTITIONS,
    peers::{Peer, Peers, Profile, Schedulers},
    schedule_store::{SQL_SOURCE, not_found as schedule_not_found},
    task_store::one_each,
    workflows::{WORKFLOWS, new_step},
};
pub use self::{
    admin::{
        Action, ChangeRequest, ChildCounts, HeldLine, KindChange, KindState, KindStatistics,
        ListRequest, LiveConsumer, Page, Point, Series, SeriesRequest, SetAside, Statistics,
        TaskAdmin, TaskFilter, TaskRef, TaskSummary, Waiting,
    },
    backfill::Backfill,
    capabilities::Capabilities,
    claim::{Batch, ClaimRequest, Claimed, Remaining, Want},
    cursor::{Cursor, Cursors, NewestTask},
    ext::TaskStoreExt,
    failure_hooks::FailureHookStore,
    fire::{Fire, Fired, Guard},
    import::{Import, ImportSource, Imported},
    key_policies::KeyPolicyStore,
    lease::{Lease, Renewal},
    limits::{KindLimits, Rate},
    partitions::{PartitionChange, PartitionStore, PartitionSummary},
    progress::ProgressStore,
    rules::Budget,
    schedule_store::ScheduleStore,
    schedulers::{SchedulerRecord, SchedulerRegistry},
    settle::{SettleRequest, Settled, Settlement},
    task_store::TaskStore,
    upkeep::{PruneRequest, RecoverRequest, Recovered, Retention},
    wakeup::Wakeup,
    workflows::WorkflowStore,
};
pub use crate::task::{
    AsClaim, AsClaims, Children, Claim, ClaimedTask, Dependencies, Due, LeaseId, NewStep, NewWait,
    Outcome, Past, Step, Token, ValidTask, Wait, Workflow,
};
