//! What a kind's cluster-wide limits let a claim take.

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::{
    KindLimits, Rate,
    store::Remaining,
    time::{CENTURY, between, later},
};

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
///
/// Under a lock on the kind, a claim asks for the [allowance](Self::allowance),
/// [spends](Self::spend) what it took, and stores [`paced_until`](Self::paced_until).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KindLimiter {
    /// The limits in force.
    pub limits: KindLimits,
    /// When the next start would be if all so far had been evenly spaced.
    pub paced_until: Option<DateTime<Utc>>,
}

impl KindLimiter {
    /// How many tasks may be claimed beside the `running` ones.
    pub fn allowance(&self, running: usize, now: DateTime<Utc>) -> usize {
        self.free_slots(running).min(self.starts_allowed(now))
    }

    /// Records that tasks were claimed.
    pub fn spend(&mut self, claimed: usize, now: DateTime<Utc>) {
        if let Some(rate) = self.limits.rate {
            let spent = rate.interval().saturating_mul(claimed as u32);
            self.paced_until = Some(later(now, self.debt(rate, now) + spent));
        }
    }

    /// What to say of due tasks that are left when `running` are processing.
    pub fn remaining(&self, running: usize, now: DateTime<Utc>) -> Remaining {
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

#[cfg(test)]
mod tests {
    use super::*;

    const START: DateTime<Utc> = DateTime::from_timestamp(1_000_000, 0).unwrap();

    fn limiter(limits: KindLimits) -> KindLimiter {
        KindLimiter {
            limits,
            paced_until: None,
        }
    }

    fn paced(rate: Rate) -> KindLimiter {
        limiter(KindLimits::new().rate(rate))
    }

    #[test]
    fn a_concurrency_limit_allows_its_free_slots() {
        let limiter = limiter(KindLimits::new().concurrency(3));
        assert_eq!(
            [0, 2, 3, 9].map(|running| limiter.allowance(running, START)),
            [3, 1, 0, 0]
        );
        assert_eq!(limiter.remaining(2, START), Remaining::Due);
        assert_eq!(limiter.remaining(3, START), Remaining::Held(None));
    }

    #[test]
    fn however_long_the_lull_only_a_burst_starts_together() {
        for (per_second, burst) in [(1, 1), (9, 1), (10, 2), (50, 6), (1000, 101)] {
            let rate = Rate::per_second(per_second);
            let mut limiter = paced(rate);
            limiter.spend(1, START);
            let allowance = limiter.allowance(0, later(START, Duration::from_secs(3600)));
            assert_eq!((allowance, rate.burst() as usize), (burst, burst));
        }
    }

    #[test]
    fn claiming_whenever_told_to_keeps_the_rate() {
        for per_second in [1, 3, 50, 7000] {
            let rate = Rate::per_second(per_second);
            let (mut limiter, mut now, mut started, mut claims) = (paced(rate), START, 0, 0);
            while now < later(START, Duration::from_secs(100)) {
                let allowance = limiter.allowance(0, now);
                assert!(allowance > 0);
                limiter.spend(allowance, now);
                (started, claims) = (started + allowance as u32, claims + 1);
                let Remaining::Held(Some(next)) = limiter.remaining(0, now) else {
                    panic!("the allowance was spent");
                };
                now = next;
            }
            assert!(
                started.abs_diff(100 * per_second) <= rate.burst(),
                "{started} at {rate:?}"
            );
            assert!(claims <= 2100, "{claims} claims at {rate:?}");
        }
    }

    #[test]
    fn a_clock_that_is_set_back_does_not_stall_the_kind() {
        let mut limiter = paced(Rate::per_second(1));
        limiter.spend(1, later(START, Duration::from_secs(3600)));
        assert_eq!(limiter.allowance(0, START), 1);
    }
}
