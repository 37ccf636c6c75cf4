//! How far each schedule has fired.

use chrono::{DateTime, Utc};

/// How far a schedule has fired. The task store keeps it, apart from the operator's row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cursor {
    /// The schedule's name.
    pub name: String,
    /// Goes up by one with each change; 0 before the first.
    pub version: u64,
    /// The cron, dialect and zone, as text that only the scheduler reads.
    pub terms: String,
    /// When those terms took effect. No earlier instant fires.
    pub since: DateTime<Utc>,
    /// The latest instant that fired or was skipped.
    pub fired_through: Option<DateTime<Utc>>,
    /// How many fires were [skipped](super::Fired::Skipped). The store counts them, run-now
    /// included, and ignores this field of a [`Fire`](super::Fire).
    pub skips: u64,
}

impl Cursor {
    /// The cursor of a name that has none stored.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            version: 0,
            terms: String::new(),
            since: DateTime::UNIX_EPOCH,
            fired_through: None,
            skips: 0,
        }
    }
}

/// The answer of [`TaskStore::cursors`](super::TaskStore::cursors).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cursors {
    /// The store's time.
    pub now: DateTime<Utc>,
    /// In any order.
    pub cursors: Vec<Cursor>,
}

impl Cursors {
    /// The answer at the store's time `now`.
    pub fn new(now: DateTime<Utc>, cursors: Vec<Cursor>) -> Self {
        Self { now, cursors }
    }
}
