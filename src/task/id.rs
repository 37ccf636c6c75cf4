//! The identifiers of tasks, leases and claims.

use std::{
    fmt,
    hash::{BuildHasher, RandomState},
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use crate::Error;

macro_rules! identifier {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(i64);

        impl $name {
            /// Wraps the number that a store keeps.
            pub const fn new(number: i64) -> Self {
                Self(number)
            }

            /// The number that a store keeps.
            pub const fn get(self) -> i64 {
                self.0
            }
        }

        impl From<$name> for i64 {
            fn from(id: $name) -> i64 {
                id.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

identifier! {
    /// A task's number. Later tasks get higher ones, and none is used twice.
    TaskId
}

identifier! {
    /// The random name of one lease.
    LeaseId
}

identifier! {
    /// The random proof of one claim, which guards every write about the tasks claimed.
    Token
}

impl FromStr for TaskId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = text.trim().trim_start_matches('#').parse();
        number
            .map(Self)
            .map_err(|_| Error::invalid("id", "a task's id is a whole number"))
    }
}

impl LeaseId {
    /// A fresh one.
    pub fn random() -> Self {
        Self(random())
    }
}

impl Token {
    /// The token of a `TestTask`, which no store has claimed. A random one is never negative.
    #[cfg(any(
        feature = "testing",
        feature = "sqlite",
        feature = "postgres",
        feature = "mysql"
    ))]
    pub(crate) const UNCLAIMED: Self = Self(-1);

    /// A fresh one.
    pub fn random() -> Self {
        Self(random())
    }
}

/// Keyed by the operating system, where `fastrand` would repeat in a program that seeds it.
fn random() -> i64 {
    (RandomState::new().hash_one(()) >> 1) as i64
}
