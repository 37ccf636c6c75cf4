//! The life of a task, from its enqueue until it is pruned.

mod claim;
mod enqueue;
mod group;
mod lease;
pub(crate) mod limits;
mod probe;
mod prune;
pub(crate) mod records;
mod recover;
pub(crate) mod refused;
mod serial;
mod settle;
mod take;
pub(crate) mod write;

pub(crate) use self::{
    claim::claim,
    enqueue::{enqueue, insert},
    group::GroupCommit,
    lease::{close_lease, open_lease, renew},
    probe::PageStarts,
    prune::prune,
    recover::recover,
    settle::{checkpoint, complete, settle},
};
