//! The tests that every store must pass.
//!
//! Each case gets a fresh, empty store, and uses only its traits. [`task_store_tests!`] gives
//! each case a `#[test]` of its own, and [`Suite`] runs them from any code:
//!
//! ```
//! use taskwheel::{MemoryStore, testing::conformance::Suite};
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
//! let report = Suite::task_store(|| async { MemoryStore::new() }).run().await;
//! report.assert_passed();
//! # }
//! ```
//!
//! The cases wait on the store's own clock, so they need no way to set it. One that is about a
//! feature outside the store's [`Capabilities`](crate::store::Capabilities) checks that using
//! the feature is an error, and is then reported as skipped.

mod batching;
mod calendars;
mod cases;
mod check;
mod report;
mod rig;
mod running_consumer;
mod suite;

mod admin;
mod admin_changes;
mod admin_kinds;
mod admin_search;
mod children;
mod claiming;
mod consuming;
mod dependencies;
mod enqueueing;
mod expiry;
mod features;
mod firing;
mod held_lines;
mod hooks;
mod importing;
mod key_policies;
mod leases;
mod partitions;
mod payloads;
mod progress;
mod pruning;
mod schedules;
mod scheduling;
mod serial_keys;
mod settling;
mod surviving;
mod workflows;

#[doc(hidden)]
pub use self::cases::block_on;
pub use self::{report::Report, suite::Suite};
#[doc(inline)]
pub use crate::{
    __schedule_store_tests as schedule_store_tests, __task_admin_tests as task_admin_tests,
    __task_store_tests as task_store_tests,
};
