//! The operators' schedules, their cursors, and firing them.

mod cursors;
mod fire;
mod rows;

pub(crate) use self::{
    cursors::cursors,
    fire::fire,
    rows::{all, named, revision, swap},
};
