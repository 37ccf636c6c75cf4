//! The operators' schedules, their cursors, their fires and their schedulers.

mod cursors;
mod fire;
mod layout;
mod mapping;
mod own_table;
mod rows;
pub(crate) mod schedulers;

pub(crate) use self::{
    cursors::{cursors, prune_cursors},
    fire::fire,
    mapping::{Form, Mapping},
    own_table::OwnTable,
    rows::{all, fenced_feature, named, revision, swap},
};
