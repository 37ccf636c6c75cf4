//! Help with testing your handlers, your schedules and a store of your own.
//!
//! | To | Use |
//! |---|---|
//! | call a handler directly | [`TestTask`] |
//! | run days of retries and cron fires in milliseconds | [`Timelapse`] |
//! | set a store's clock | [`TestClock`] |
//! | prove a store of your own | [`conformance`] |

mod clock;
pub mod conformance;
mod task;
mod timelapse;

pub use self::{
    clock::TestClock,
    task::{TaskProbe, TestTask},
    timelapse::Timelapse,
};
