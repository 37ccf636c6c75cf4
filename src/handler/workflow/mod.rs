//! Steps, waits and children: what makes a handler a workflow.

mod children;
mod run;
mod shards;
mod steps;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
mod transaction;
mod waits;

pub use self::children::{Child, Joined, Spawned};
pub(super) use self::shards::run_shards;
