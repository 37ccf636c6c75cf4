//! The seam between the loops and a database: the traits, their requests and their answers.
//!
//! A service needs only the [prelude](crate::prelude). This module is for whoever writes or wraps
//! a [`TaskStore`].

mod capabilities;
mod claim;
mod ext;
mod fire;
mod flow;
mod lease;
#[cfg(feature = "memory")]
mod memory;
mod schedule_store;
mod settle;
mod task_store;
mod upkeep;
mod wakeup;

#[cfg(feature = "memory")]
pub use self::memory::MemoryStore;
pub(crate) use self::task_store::one_each;
pub use self::{
    capabilities::Capabilities,
    claim::{Batch, ClaimRequest, Claimed, Remaining, Want},
    ext::TaskStoreExt,
    fire::{Cursor, Cursors, Fire, Fired, Guard},
    flow::{KindLimits, Rate},
    lease::{Lease, Renewal},
    schedule_store::ScheduleStore,
    settle::{SettleRequest, Settled, Settlement},
    task_store::TaskStore,
    upkeep::{PruneRequest, RecoverRequest, Recovered, Retention},
    wakeup::Wakeup,
};
pub use crate::task::{AsClaim, Claim, ClaimedTask, Due, LeaseId, Outcome, Token, ValidTask};
