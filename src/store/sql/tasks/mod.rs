//! The life of a task, from its enqueue until it is pruned.

mod arrivals;
mod claim;
mod dependencies;
mod enqueue;
mod expire;
mod fence;
mod functions;
mod group;
mod hooks;
pub(crate) mod imports;
mod insert;
pub(crate) mod key_rows;
mod lease;
mod levels;
pub(crate) mod limits;
mod lines;
pub(crate) mod newest;
mod nudges;
pub(crate) mod partition_rows;
mod partition_sweep;
mod payloads;
mod policies;
pub(crate) mod portable;
mod probe;
pub(crate) mod progress;
mod prune;
pub(crate) mod queueing;
pub(crate) mod records;
mod recover;
pub(crate) mod refused;
mod review;
mod review_nudges;
mod review_rounds;
mod settle;
mod stalled;
pub(super) mod step_rows;
pub(crate) mod steps;
mod take;
mod taker;
mod turns;
pub(crate) mod write;

pub(crate) use self::{
    claim::{ClaimHints, claim},
    enqueue::{enqueue, enqueue_in, fenced_feature},
    fence::Fence,
    group::GroupCommit,
    hooks::save_hook,
    insert::insert,
    lease::{close_lease, open_lease, renew},
    policies::cancel_key,
    prune::prune,
    recover::{Sweeps, recover},
    settle::{checkpoint, complete, complete_all, settle},
};
