//! The life of a task, from its enqueue until it is pruned.

mod claim;
mod enqueue;
mod group;
mod lease;
pub(crate) mod limits;
mod lines;
mod nudges;
mod probe;
mod prune;
pub(crate) mod records;
mod recover;
pub(crate) mod refused;
mod settle;
mod stalled;
mod take;
pub(crate) mod write;

pub(crate) use self::{
    claim::claim,
    enqueue::{enqueue, insert},
    group::GroupCommit,
    lease::{close_lease, open_lease, renew},
    lines::LineSweep,
    probe::PageStarts,
    prune::prune,
    recover::recover,
    settle::{checkpoint, complete, complete_all, settle},
};
