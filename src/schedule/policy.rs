//! What a schedule does about runs that overlap and instants that were missed.

use std::{fmt, str::FromStr};

use crate::{Error, word::parse_word};

/// What a fire does while an earlier task of its schedule is unfinished, anywhere in the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Overlap {
    /// Adds no task while one is running or has yet to start. One that is only waiting to retry
    /// is failed as superseded, so that a bad run cannot block its schedule.
    #[default]
    Skip,
    /// Adds a task regardless.
    Allow,
    /// Adds a task, which runs after the earlier ones.
    Queue,
    /// Cancels the earlier tasks, and adds one that runs once they have stopped. One that is
    /// waiting to retry is failed as superseded instead.
    Replace,
}

/// What becomes of instants that are over 60 seconds late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Misfire {
    /// The latest of them fires.
    #[default]
    Once,
    /// None of them fires.
    Skip,
    /// All of them fire in order, and run one at a time. A run that is only waiting to retry holds
    /// back the next only under [`Overlap::Queue`].
    /// [`Operations::reset_schedule`](crate::Operations::reset_schedule) ends a catch-up.
    All,
}

macro_rules! words {
    ($policy:ident, $field:literal: $($variant:ident = $word:literal),+) => {
        impl $policy {
            /// Every policy, the default first.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            #[doc = concat!("The word in the `", $field, "` column.")]
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl fmt::Display for $policy {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl FromStr for $policy {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                parse_word($field, text, Self::ALL, Self::as_str)
            }
        }
    };
}

words!(Overlap, "overlap": Skip = "skip", Allow = "allow", Queue = "queue", Replace = "replace");
words!(Misfire, "misfire": Once = "once", Skip = "skip", All = "all");
