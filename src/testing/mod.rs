//! Help with testing your handlers, your schedules and a store of your own.
//!
//! | To | Use |
//! |---|---|
//! | call a handler directly | [`TestTask`] |
//! | call `after_shards` directly | [`TestChildren`] |
//! | run days of retries, workflows and cron fires in milliseconds | [`Timelapse`] |
//! | set a store's clock | [`TestClock`] |
//! | prove a store of your own | [`conformance`] |

mod children;
mod clock;
pub mod conformance;
mod task;
mod timelapse;

pub use self::{
    children::TestChildren,
    clock::TestClock,
    task::{TaskProbe, TestTask},
    timelapse::Timelapse,
};
