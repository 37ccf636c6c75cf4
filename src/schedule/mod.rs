//! Schedules as data, and where they come from.

mod declaration;
mod definition;
mod policy;
mod source;
mod timetable;

pub use self::{
    declaration::EditedField,
    definition::Schedule,
    policy::{Misfire, Overlap},
    source::ScheduleSource,
};
pub(crate) use self::{
    source::{by_name, find},
    timetable::{Defaults, Timetable},
};
