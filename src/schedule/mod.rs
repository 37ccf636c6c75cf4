//! Schedules as data, and where they come from.

mod definition;
mod policy;
mod source;
mod timetable;

pub(crate) use self::timetable::{Defaults, Timetable};
pub use self::{
    definition::Schedule,
    policy::{Misfire, Overlap},
    source::ScheduleSource,
};
