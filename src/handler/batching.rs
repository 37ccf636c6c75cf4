//! The size of a handler's batches.

use std::time::Duration;

/// How a handler's tasks are put in batches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Batching {
    pub(crate) size: usize,
    pub(crate) wait: Duration,
}

impl Batching {
    pub(crate) const MAX_SIZE: usize = 10_000;
    pub(crate) const MAX_WAIT: Duration = Duration::from_secs(3600);
    /// To a consumer, each task of a plain handler is a batch of one.
    pub(crate) const SINGLE: Self = Self {
        size: 1,
        wait: Duration::ZERO,
    };
    pub(super) const DEFAULT: Self = Self {
        size: 100,
        wait: Duration::ZERO,
    };
}
