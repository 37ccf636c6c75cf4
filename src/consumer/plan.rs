//! How many tasks of each kind to claim.

use std::{cmp::Reverse, collections::BinaryHeap, time::Duration};

use tokio::time::Instant;

use super::lane::{Lane, PREFETCH_WINDOW};

/// The most tasks, and the most bytes, that wait in a consumer for a slot.
pub(super) const PREFETCH_TASKS: usize = 4096;
pub(super) const PREFETCH_BYTES: usize = 8 << 20;

pub(super) struct Plan {
    /// Every lane with its count of tasks, the most deserving first.
    pub(super) counts: Vec<(usize, usize)>,
    pub(super) total: usize,
}

/// Sets how far ahead each lane fetches, from the rate of its runs.
///
/// That is a [`PREFETCH_WINDOW`] of work or, from a slow store, enough to last four claims and
/// at most four windows. Less would starve the handlers, and keep the claims too small to catch up.
pub(super) fn set_prefetch(lanes: &mut [Lane], now: Instant, claim_time: Duration, most: usize) {
    let windows = (4.0 * claim_time.div_duration_f64(PREFETCH_WINDOW)).clamp(1.0, 4.0);
    for lane in lanes.iter_mut() {
        lane.prefetch_for(windows, now);
    }
    // Lanes get equal shares of `most`, since shares by rate would let a lane that got more keep
    // getting more.
    let mut by_want = Vec::from_iter(lanes.iter_mut().filter(|lane| lane.prefetch() > 0));
    by_want.sort_by_key(|lane| Reverse(lane.prefetch_tasks()));
    let mut unshared = most;
    while let Some(lane) = by_want.pop() {
        lane.cap_prefetch(unshared / (by_want.len() + 1));
        unshared -= lane.prefetch_tasks();
    }
}

/// The next claim, if one is worth making. To `poll` is to ask even if no lane is known to be due.
pub(super) fn plan(
    lanes: &[Lane],
    concurrency: usize,
    queued_bytes: usize,
    poll: bool,
) -> Option<Plan> {
    let has_room = |lane: &Lane| lane.queued() == 0 || queued_bytes * 2 <= PREFETCH_BYTES;
    let needs_refill = |lane: &Lane| lane.is_due() && lane.is_low() && has_room(lane);
    if !poll && !lanes.iter().any(needs_refill) {
        return None;
    }
    let sum = |of: fn(&Lane) -> usize| lanes.iter().map(of).sum::<usize>();
    let free = (concurrency - sum(Lane::running)).min(2 * PREFETCH_TASKS);
    let waiting = sum(|lane| lane.queued().min(lane.prefetch() + lane.startable()));
    let total = (free + sum(Lane::prefetch)).saturating_sub(waiting);

    let mut order: Vec<usize> = (0..lanes.len()).collect();
    order.sort_by_key(|&at| {
        (
            lanes[at].running() + lanes[at].queued(),
            lanes[at].last_start(),
        )
    });
    let slots = share_slots(lanes, &order, free);
    let count = |at: usize| match &lanes[at] {
        lane if !has_room(lane) => 0,
        lane if lane.is_due() => {
            (slots[at] + lane.prefetch()).saturating_sub(lane.running() + lane.queued())
        }
        // Asking for one batch shows whether any is due, and gives a new kind its turn.
        lane => usize::from(lane.queued() == 0 && slots[at] < lane.limit()),
    };
    let counts: Vec<_> = order.iter().map(|&at| (at, count(at))).collect();
    // A poll tells nothing of a lane that is known to be due, and would only split its batch.
    let is_wanted = |lane: &Lane| needs_refill(lane) || (poll && !lane.is_due());
    let is_worthwhile = |&(at, count): &(usize, usize)| count > 0 && is_wanted(&lanes[at]);
    (total > 0 && counts.iter().any(is_worthwhile)).then(|| in_tasks(lanes, counts, total))
}

/// Turns counts of batches into counts of tasks, such that a backlog gives only full batches.
fn in_tasks(lanes: &[Lane], mut counts: Vec<(usize, usize)>, mut total: usize) -> Plan {
    let sizes = lanes.iter().map(Lane::batch_size);
    let most = sizes.fold(PREFETCH_TASKS, usize::max);
    for (at, count) in counts.iter_mut().filter(|(_, count)| *count > 0) {
        let (lane, size) = (&lanes[*at], lanes[*at].batch_size());
        let batches = (*count).min(most / size);
        *count = batches * size - lane.queue.filling_tasks() % size;
        total += *count - batches;
    }
    let total = total.min(most);
    Plan { counts, total }
}

/// How many slots each lane will fill in the next window: each one that is free, or about to be,
/// goes to the lane with work that has the fewest.
fn share_slots(lanes: &[Lane], order: &[usize], free: usize) -> Vec<usize> {
    let ending = |lane: &Lane| lane.running().min(lane.prefetch());
    let most = |lane: &Lane| match lane.is_due() {
        true => lane.limit(),
        false => lane.running() + lane.startable(),
    };
    let mut slots: Vec<_> = lanes
        .iter()
        .map(|lane| lane.running() - ending(lane))
        .collect();
    let ranked = order
        .iter()
        .enumerate()
        .map(|(rank, &at)| Reverse((slots[at], rank, at)));
    let mut fewest: BinaryHeap<_> = ranked.collect();
    let mut unshared = free + lanes.iter().map(ending).sum::<usize>();
    while unshared > 0
        && let Some(Reverse((_, rank, at))) = fewest.pop()
    {
        if slots[at] < most(&lanes[at]) {
            slots[at] += 1;
            unshared -= 1;
            fewest.push(Reverse((slots[at], rank, at)));
        }
    }
    slots
}

#[cfg(test)]
mod tests {
    use super::{
        super::{lane::Backlog, queue::Queued},
        *,
    };
    use crate::{
        TaskContext, TaskId,
        store::{ClaimedTask, Token},
    };

    fn queued() -> Queued {
        let task = ClaimedTask::new(TaskId::new(1), "", chrono::Utc::now());
        let (context, payload) = TaskContext::new("job".into(), task, Token::random(), 1, None);
        Queued {
            expires: None,
            context,
            payload,
            bytes: 0,
            received: Instant::now(),
            waited: Duration::ZERO,
        }
    }

    fn lane(limit: usize, running: usize, prefetch: usize) -> Lane {
        Lane::with(limit, running, prefetch)
    }

    fn quiet(mut lane: Lane) -> Lane {
        lane.begin_claim();
        lane
    }

    fn count_runs(lane: &mut Lane, count: usize, duration: Duration) {
        for _ in 0..count {
            lane.push(queued());
            lane.start(0);
            lane.finish(duration);
        }
    }

    fn asked(
        lanes: &[Lane],
        concurrency: usize,
        poll: bool,
    ) -> Option<(Vec<(usize, usize)>, usize)> {
        plan(lanes, concurrency, 0, poll).map(|plan| (plan.counts, plan.total))
    }

    #[test]
    fn free_slots_go_to_the_lanes_with_the_fewest_running() {
        let lanes = [lane(10, 4, 0), lane(10, 0, 0)];
        assert_eq!(asked(&lanes, 10, false), Some((vec![(1, 5), (0, 1)], 6)));
    }

    #[test]
    fn what_one_lane_cannot_use_goes_to_the_others() {
        let lanes = [lane(2, 0, 0), lane(10, 0, 0)];
        assert_eq!(asked(&lanes, 10, false), Some((vec![(0, 2), (1, 8)], 10)));
    }

    #[test]
    fn nothing_is_claimed_for_which_there_is_no_slot() {
        assert_eq!(asked(&[lane(4, 4, 0), lane(4, 0, 0)], 4, true), None);
        assert_eq!(asked(&[lane(2, 2, 0)], 10, true), None);
    }

    #[test]
    fn a_lane_with_nothing_known_to_be_due_asks_for_one_and_only_at_a_poll() {
        let lanes = [quiet(lane(8, 0, 100))];
        assert_eq!(asked(&lanes, 8, false), None);
        assert_eq!(asked(&lanes, 8, true).unwrap().0, [(0, 1)]);
    }

    #[test]
    fn a_poll_tops_up_a_due_lane_only_once_it_is_half_empty() {
        let with_queued = |count| {
            let mut lane = lane(4, 4, 100);
            (0..count).for_each(|_| lane.push(queued()));
            [lane]
        };
        assert_eq!(asked(&with_queued(51), 4, true), None);
        assert_eq!(asked(&with_queued(50), 4, true), Some((vec![(0, 50)], 50)));
    }

    #[test]
    fn a_fast_lane_fetches_ahead_while_its_slots_are_full() {
        assert_eq!(
            asked(&[lane(4, 4, 100)], 4, false),
            Some((vec![(0, 100)], 100))
        );
    }

    #[test]
    fn a_claim_is_bounded_whatever_the_concurrency() {
        let (_, total) = asked(&[lane(usize::MAX, 0, 0)], usize::MAX, false).unwrap();
        assert_eq!(total, PREFETCH_TASKS);
    }

    #[test]
    fn looking_ahead_follows_fast_runs_within_the_bound_and_fades() {
        let mut lanes = [(); 5].map(|()| lane(8, 0, 0));
        let (fast, slow) = (Duration::from_millis(1), Duration::from_secs(1));
        let runs = [
            (30_000, fast),
            (10_000, fast),
            (10_000, slow),
            (10_000, fast),
            (96, fast),
        ];
        for (lane, (count, duration)) in lanes.iter_mut().zip(runs) {
            count_runs(lane, count, duration);
        }
        let now = Instant::now();
        lanes[3].end_claim(Backlog::Due, true, now);
        set_prefetch(&mut lanes, now, Duration::ZERO, PREFETCH_TASKS);
        let half = (PREFETCH_TASKS - 96) / 2;
        assert_eq!(lanes.each_ref().map(Lane::prefetch), [half, half, 0, 0, 96]);
        set_prefetch(
            &mut lanes,
            now + Duration::from_secs(2),
            Duration::ZERO,
            PREFETCH_TASKS,
        );
        assert_eq!(lanes.map(|lane| lane.prefetch()), [0; 5]);
    }

    #[test]
    fn slow_claims_are_outlasted_up_to_four_windows() {
        let ahead = [10, 50, 60_000].map(|claim_millis| {
            let mut lanes = [lane(8, 0, 0)];
            count_runs(&mut lanes[0], 100, Duration::ZERO);
            set_prefetch(
                &mut lanes,
                Instant::now(),
                Duration::from_millis(claim_millis),
                PREFETCH_TASKS,
            );
            lanes[0].prefetch()
        });
        assert_eq!(ahead, [100, 200, 400]);
    }
}
