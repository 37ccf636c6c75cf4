//! What a pending task waits for.

use std::fmt;

use chrono::{DateTime, Utc};

use crate::{Status, TaskRecord};

/// What a pending task waits for. [`KindStatistics`](super::KindStatistics) has a count for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Waiting {
    /// Its time has come, and it waits for a consumer.
    Due,
    /// Its time has not come, and no attempt has failed.
    Delayed,
    /// An attempt has failed, and the time of the next has not come.
    Retrying,
    /// It waits for the task ahead of it under its serial key.
    Blocked,
    /// It waits for a sleep, a signal, its children or its dependencies, and is not blocked.
    Parked,
}

impl Waiting {
    /// Every way of waiting.
    pub const ALL: &[Self] = &[
        Self::Due,
        Self::Delayed,
        Self::Retrying,
        Self::Parked,
        Self::Blocked,
    ];

    /// What `task` waits for at the store's time `now`; `None` unless it is pending.
    pub fn of(task: &TaskRecord, now: DateTime<Utc>) -> Option<Self> {
        (task.status == Status::Pending).then_some(match task.attempts {
            _ if task.blocked => Self::Blocked,
            _ if task.run_at <= now => Self::Due,
            _ if task.is_parked(now) => Self::Parked,
            0 => Self::Delayed,
            _ => Self::Retrying,
        })
    }

    /// Its word, which the API and the command take as a status.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Due => "due",
            Self::Delayed => "delayed",
            Self::Retrying => "retrying",
            Self::Blocked => "blocked",
            Self::Parked => "parked",
        }
    }
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
