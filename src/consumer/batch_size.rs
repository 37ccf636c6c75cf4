//! How many tasks to put in one call, learnt from how long the calls take.

use std::time::Duration;

use crate::{Error, health::CALL_TIMEOUT};

/// A call for at most this many tasks is taken to cost only its round trips.
const SMALL_BATCH: usize = 8;

pub(super) struct BatchSize {
    size: usize,
    most: usize,
    /// How long a call should take.
    target: Duration,
    /// How long a call takes however few tasks it has.
    overhead: Duration,
}

impl BatchSize {
    pub(super) fn new(first: usize, most: usize, target: Duration) -> Self {
        Self {
            size: first,
            most,
            target,
            overhead: Duration::ZERO,
        }
    }

    pub(super) fn get(&self) -> usize {
        self.size
    }

    /// Learns from a call that handled `count` tasks in `time`.
    pub(super) fn succeeded(&mut self, count: usize, time: Duration) {
        self.overhead = match count {
            ..=SMALL_BATCH => time,
            _ => time.min(self.overhead),
        };
        // On a slow link no call meets the target, and a smaller batch would gain nothing.
        let target = (self.overhead * 2).clamp(self.target, CALL_TIMEOUT / 2);
        let fitting = (count as f64 * target.div_duration_f64(time)) as usize;
        let least = if time <= target { self.size } else { 1 };
        self.size = fitting.clamp(least, self.most);
    }

    /// Halves the size if a call for `count` tasks timed out, since it might do so for ever.
    pub(super) fn failed(&mut self, count: usize, error: &Error) {
        if matches!(error, Error::Timeout(_)) && count > 0 {
            self.size = count.div_ceil(2);
        }
    }
}
