//! What operators read and change.
//!
//! It has no index of its own, since each would slow every task down. It reads the indexes that
//! consumers need, and bounds its work by the shape of its queries.

pub(crate) mod change;
pub(crate) mod children;
pub(crate) mod held;
pub(crate) mod kinds;
pub(crate) mod list;
pub(crate) mod partitions;
mod parts;
pub(crate) mod read;
pub(crate) mod series;
pub(crate) mod statistics;
