//! What a kind's cluster-wide limits let a claim take.

use std::time::Duration;

use chrono::{DateTime, Utc};

use super::{KindLimits, Rate, Remaining};
use crate::time::{CENTURY, between, later};

impl Rate {
    /// How many may start together: one, plus a tenth of a second's worth.
    pub fn burst(&self) -> u32 {
        1 + (Duration::from_millis(100).as_nanos() / self.interval().as_nanos()) as u32
    }

    fn interval(&self) -> Duration {
        (self.period().min(CENTURY) / self.count().max(1)).max(Duration::from_nanos(1))
    }

    /// How far ahead of even spacing a start may be. The part beyond the burst absorbs the time
    /// that a claim takes, which would otherwise be lost from every interval.
    fn tolerance(&self) -> Duration {
        let slack = (self.interval() / 2).min(Duration::from_millis(50));
        self.interval() * (self.burst() - 1) + slack
    }
}

/// A kind's limits, and the state of its rate (the generic cell rate algorithm).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Valve {
    pub(super) limits: KindLimits,
    /// When the next start would be if all so far had been evenly spaced.
    pub(super) paced_until: Option<DateTime<Utc>>,
}

impl Valve {
    pub(super) fn is_limited(&self) -> bool {
        self.limits.concurrency.is_some() || self.limits.rate.is_some()
    }

    /// How many tasks may be claimed beside the `running` ones.
    pub(super) fn allowance(&self, running: usize, now: DateTime<Utc>) -> usize {
        self.free_slots(running).min(self.starts_allowed(now))
    }

    pub(super) fn spend(&mut self, claimed: usize, now: DateTime<Utc>) {
        if let Some(rate) = self.limits.rate {
            let spent = rate.interval().saturating_mul(claimed as u32);
            self.paced_until = Some(later(now, self.debt(rate, now) + spent));
        }
    }

    /// What to say of due tasks that are left when `running` are processing.
    pub(super) fn remaining(&self, running: usize, now: DateTime<Utc>) -> Remaining {
        match self.limits.rate {
            _ if self.free_slots(running) == 0 => Remaining::Held(None),
            Some(rate) if self.starts_allowed(now) == 0 => {
                // Waiting for half a burst keeps a high rate to about 20 claims a second.
                let refill = rate.interval() * (rate.burst() - 1) / 2;
                let wait = self.debt(rate, now) - rate.tolerance() + refill;
                Remaining::Held(Some(later(now, wait + Duration::from_micros(1))))
            }
            _ => Remaining::Due,
        }
    }

    fn free_slots(&self, running: usize) -> usize {
        let limit = self.limits.concurrency;
        limit.map_or(usize::MAX, |limit| (limit as usize).saturating_sub(running))
    }

    fn starts_allowed(&self, now: DateTime<Utc>) -> usize {
        let Some(rate) = self.limits.rate else {
            return usize::MAX;
        };
        let credit = rate.tolerance().checked_sub(self.debt(rate, now));
        credit.map_or(0, |credit| {
            1 + (credit.as_nanos() / rate.interval().as_nanos()) as usize
        })
    }

    /// How far the starts so far are ahead of even spacing. More than a full burst can only come
    /// from a clock that was set back or a rate that was raised, and is forgiven.
    fn debt(&self, rate: Rate, now: DateTime<Utc>) -> Duration {
        let debt = between(now, self.paced_until.unwrap_or(now));
        let most = rate.tolerance() + rate.interval() + Duration::from_secs(1);
        if debt > most { Duration::ZERO } else { debt }
    }
}
