//! The memory store's time.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use tokio::time::Instant;

use crate::time::LATEST;

pub(super) enum Clock {
    /// The system's time, plus however far Tokio's paused clock has run ahead of it.
    System {
        wall: DateTime<Utc>,
        real: std::time::Instant,
        tokio: Instant,
    },
    Custom(Box<dyn Fn() -> DateTime<Utc> + Send + Sync>),
}

impl Clock {
    pub(super) fn system() -> Self {
        Self::System {
            wall: Utc::now(),
            real: std::time::Instant::now(),
            tokio: Instant::now(),
        }
    }

    pub(super) fn now(&mut self) -> DateTime<Utc> {
        let now = match self {
            Self::Custom(now) => now().clamp(DateTime::UNIX_EPOCH, LATEST),
            Self::System { wall, real, tokio } => {
                // Only steps and suspends are taken from the system, so paused time stays exact.
                let step = Utc::now() - (*wall + real.elapsed());
                if step.abs() > TimeDelta::milliseconds(500) {
                    *wall += step;
                }
                *wall + tokio.elapsed()
            }
        };
        now.trunc_subsecs(6)
    }
}
