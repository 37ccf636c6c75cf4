//! Schedules as data, and where they come from.

mod definition;
mod policy;
mod source;
mod timetable;

pub use self::{
    definition::Schedule,
    policy::{Misfire, Overlap},
    source::ScheduleSource,
};
pub(crate) use self::{
    source::by_name,
    timetable::{Defaults, Timetable},
};
