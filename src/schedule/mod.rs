//! Schedules as data, and where they come from.

mod calendar;
mod declaration;
mod definition;
mod exclusions;
mod field;
mod policy;
mod source;
mod timetable;

pub use self::{
    declaration::EditedField,
    definition::Schedule,
    field::ScheduleField,
    policy::{Misfire, Overlap},
    source::ScheduleSource,
};
pub(crate) use self::{
    source::{by_name, find},
    timetable::{Defaults, Timetable},
};
