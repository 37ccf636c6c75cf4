//! How far a running task has come.

use std::fmt;

use serde::Serialize;

/// How much of its work a running task has done, in units that its handler chose.
///
/// ```
/// assert_eq!(taskwheel::Progress::new(3, 8).to_string(), "3 of 8 (37%)");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// The units done, which are never more than the total.
    pub done: u64,
    /// All the units.
    pub total: u64,
}

impl Progress {
    /// `done` of `total`. A `done` over the total counts as the total, and neither passes `i64::MAX`.
    pub fn new(done: u64, total: u64) -> Self {
        let total = total.min(i64::MAX.unsigned_abs());
        Self {
            done: done.min(total),
            total,
        }
    }

    /// The share that is done, rounded down so that only finished work is 100. With no total it is 0.
    pub fn percent(&self) -> u8 {
        let percent = (u128::from(self.done) * 100).checked_div(self.total.into());
        percent.map_or(0, |percent| percent.min(100) as u8)
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} ({}%)", self.done, self.total, self.percent())
    }
}
