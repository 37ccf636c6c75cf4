//! The operators' schedules, their cursors, their fires and their schedulers.

mod cursors;
mod fire;
mod rows;
pub(crate) mod schedulers;

pub(crate) use self::{
    cursors::{cursors, prune_cursors},
    fire::fire,
    rows::{all, fenced_feature, named, revision, swap},
};
