//! The rules that every store follows, as pure functions of a task's record and the time.
//!
//! A store adds only storage and atomicity: it locks a [`TaskRecord`](crate::TaskRecord), applies
//! a rule, and writes the record back.
//!
//! ```
//! use std::time::Duration;
//! use taskwheel::{Status, TaskId, TaskRecord, chrono::Utc, store::*};
//!
//! let now = Utc::now();
//! let mut task = TaskRecord::stored(TaskId::new(1), "greet", "null", now);
//! let request = ClaimRequest::new(&Lease::new(["greet"], Duration::from_secs(30)), [("greet", 1)]);
//! rules::claim(&mut task, &request, now);
//!
//! let success = Outcome::Succeeded { output: None };
//! let first = rules::settle(&mut task, request.token, &success, now);
//! let second = rules::settle(&mut task, request.token, &success, now);
//! assert_eq!(first, Settled::Applied(Status::Succeeded));
//! assert_eq!(second, Settled::AlreadySettled(Status::Succeeded));
//! ```

mod budget;
mod children;
mod hook;
mod keys;
mod limiter;
mod overlap;
mod parking;
mod payloads;
mod review;
mod steps;
mod transition;
mod turns;

#[cfg(any(feature = "mysql", feature = "postgres", feature = "sqlite"))]
pub(super) use self::payloads::EMPTY_PAYLOAD;
pub use self::{
    budget::{Budget, claim_order},
    children::{change_child, children_to_change, children_to_count, count_child},
    hook::{calls_hook, hook},
    keys::{enqueue, give_way, last_started},
    limiter::KindLimiter,
    overlap::{awaits_retry, displace},
    payloads::empty_payload,
    review::{Nudge, awaits_tasks, needs_its_targets, nudges, review},
    steps::{fill_step, spawn, takes_signal},
    transition::{
        abandon, cancel, checkpoint, claim, expire, fail, is_prunable, recover, reschedule, retry,
        settle, stale_answer,
    },
    turns::{PartitionState, shares},
};
