//! How the partitions of a kind take turns.

use std::time::Duration;

use chrono::{DateTime, Utc};

use super::limiter::KindLimiter;
use crate::{
    KindLimits,
    store::{PartitionChange, Remaining},
    time::{LATEST, later},
};

/// The end of a task wakes a partition that is full. It is looked at after this long all the same,
/// in case plain SQL has ended one.
const FULL_WAIT: Duration = Duration::from_secs(60);
/// The wait of a partition whose due tasks this claim had to pass over.
const PASSED_OVER_WAIT: Duration = Duration::from_millis(100);

/// One partition of a kind, and its place in that kind's queue of partitions.
///
/// A claim takes the partitions whose [`next_turn`](Self::next_turn) has come, earliest first,
/// gives each its [share](shares), and [ends their turns](Self::end_turn). So one that is idle,
/// delayed, full or paused costs a claim nothing. The tasks with no partition form one more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionState {
    /// Whether none of its tasks is claimed.
    pub paused: bool,
    /// Its own concurrency and rate, in place of those that its kind has for each partition.
    pub limits: Option<KindLimits>,
    /// The state of its rate, as in a [`KindLimiter`].
    pub paced_until: Option<DateTime<Utc>>,
    /// When it may next start a task; `None` if it is not in the queue.
    pub next_turn: Option<DateTime<Utc>>,
    /// Whether it has due tasks that a limit holds back, or that a claim had to pass over.
    pub is_held: bool,
}

impl PartitionState {
    /// The concurrency and the rate in force, if its kind has the limits `kind`.
    pub fn limits_in(&self, kind: &KindLimits) -> KindLimits {
        self.limits.unwrap_or(kind.of_each_partition())
    }

    fn limiter(&self, kind: &KindLimits) -> KindLimiter {
        KindLimiter {
            limits: self.limits_in(kind),
            paced_until: self.paced_until,
        }
    }

    /// Notes that it has a task that is due at `time`. If it is in the queue, it keeps its place.
    pub fn arrive(&mut self, time: DateTime<Utc>, now: DateTime<Utc>) {
        let time = time.max(now);
        if self.paused {
            (self.next_turn, self.is_held) = (None, false);
        } else if self.next_turn.is_none_or(|turn| time < turn) {
            (self.next_turn, self.is_held) = (Some(time), false);
        }
    }

    /// Notes that one of its tasks has stopped or is gone, or that its kind's limits have changed.
    pub fn reconsider(&mut self, now: DateTime<Utc>) {
        // The turn of a task that is parked with no deadline never comes, and would outlive the task.
        if self.is_held || self.next_turn == Some(LATEST) {
            self.arrive(now, now);
        }
    }

    /// How many tasks it may start beside the `running` ones.
    pub fn allowance(&self, kind: &KindLimits, running: usize, now: DateTime<Utc>) -> usize {
        match self.paused {
            true => 0,
            false => self.limiter(kind).allowance(running, now),
        }
    }

    /// Ends a turn in which it started `taken` tasks beside the `running` ones. `next_due` is the
    /// time of its next task, and may be any past time if one is due. If it goes on at once, it goes
    /// to the back of the queue.
    pub fn end_turn(
        &mut self,
        kind: &KindLimits,
        running: usize,
        taken: usize,
        next_due: Option<DateTime<Utc>>,
        now: DateTime<Utc>,
    ) {
        let mut limiter = self.limiter(kind);
        if taken > 0 {
            limiter.spend(taken, now);
        }
        self.paced_until = limiter.paced_until.filter(|&time| time > now);
        (self.next_turn, self.is_held) = match (next_due, limiter.remaining(running + taken, now)) {
            _ if self.paused => (None, false),
            // Its pace must be remembered until then, and that turn forgets it.
            (None, _) => (self.paced_until, false),
            (Some(time), _) if time > now => (Some(time), false),
            (_, Remaining::Held(until)) => (until.or(Some(later(now, FULL_WAIT))), true),
            _ if taken == 0 => (Some(later(now, PASSED_OVER_WAIT)), true),
            _ => (Some(now), false),
        };
    }

    /// What a claim says of its kind, if it is the first in the queue. `is_any_held` says whether
    /// some partition of that queue [is held](Self::is_held).
    pub fn remaining(&self, is_any_held: bool, now: DateTime<Utc>) -> Remaining {
        match self.next_turn {
            None => Remaining::Nothing,
            Some(time) if time <= now => Remaining::Due,
            Some(time) if is_any_held => Remaining::Held(Some(time)),
            Some(time) => Remaining::Later(time),
        }
    }

    /// Whether there is nothing to remember of it.
    pub fn is_blank(&self) -> bool {
        *self == Self::default()
    }
}

impl PartitionChange {
    /// Edits the stored state. Then let the partition [arrive](PartitionState::arrive).
    pub fn apply_to(&self, partition: &mut PartitionState) {
        let own = |limits: KindLimits| {
            let concurrency = limits.concurrency.or(limits.partition_concurrency);
            KindLimits::new()
                .concurrency(concurrency)
                .rate(limits.rate.or(limits.partition_rate))
        };
        partition.paused = self.paused.unwrap_or(partition.paused);
        partition.limits = self
            .limits
            .map_or(partition.limits, |limits| limits.map(own));
    }
}

/// Deals `count` starts to partitions with these allowances, one each in turn.
pub fn shares(mut count: usize, allowances: &[usize]) -> Vec<usize> {
    let mut shares = vec![0; allowances.len()];
    loop {
        let open = Vec::from_iter((0..shares.len()).filter(|&at| shares[at] < allowances[at]));
        if open.is_empty() || count == 0 {
            return shares;
        }
        let each = (count / open.len()).max(1);
        for at in open {
            let more = each.min(allowances[at] - shares[at]).min(count);
            (shares[at], count) = (shares[at] + more, count - more);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_even_within_the_allowances_and_the_first_get_the_rest() {
        const ANY: usize = usize::MAX;
        assert_eq!(shares(2, &[ANY; 4]), [1, 1, 0, 0]);
        assert_eq!(shares(11, &[ANY, 0, 2, ANY]), [5, 0, 2, 4]);
        assert_eq!(shares(ANY, &[3, 1]), [3, 1]);
    }
}
