//! How many tasks of each kind to claim.

use std::{cmp::Reverse, collections::BinaryHeap};

use tokio::time::Instant;

use super::lane::Lane;

/// The most tasks, and the most bytes, that wait in a consumer for a slot.
pub(super) const PREFETCH_TASKS: usize = 4096;
pub(super) const PREFETCH_BYTES: usize = 8 << 20;

pub(super) struct Plan {
    /// Every lane with its count, the most deserving first.
    pub(super) counts: Vec<(usize, usize)>,
    pub(super) total: usize,
}

/// Sets how far ahead each lane fetches, from its handler's pace.
pub(super) fn look_ahead(lanes: &mut [Lane], now: Instant) {
    for lane in lanes.iter_mut() {
        let pace = lane.pace.at(now);
        lane.ahead = if lane.limited { 0 } else { pace };
    }
    let wanted: usize = lanes.iter().map(|lane| lane.ahead).sum();
    if wanted > PREFETCH_TASKS {
        let share = PREFETCH_TASKS as f64 / wanted as f64;
        lanes
            .iter_mut()
            .for_each(|lane| lane.ahead = (lane.ahead as f64 * share) as usize);
    }
}

/// The next claim, if one is worth making. To `poll` is to ask even if no lane is known to be due.
pub(super) fn plan(
    lanes: &[Lane],
    concurrency: usize,
    queued_bytes: usize,
    poll: bool,
) -> Option<Plan> {
    let has_room = |lane: &Lane| lane.queue.is_empty() || queued_bytes * 2 <= PREFETCH_BYTES;
    let is_hungry = |lane: &Lane| lane.due && lane.is_low() && has_room(lane);
    if !poll && !lanes.iter().any(is_hungry) {
        return None;
    }
    let sum = |of: fn(&Lane) -> usize| lanes.iter().map(of).sum::<usize>();
    let free = (concurrency - sum(|lane| lane.running)).min(2 * PREFETCH_TASKS);
    let waiting = sum(|lane| lane.queue.len().min(lane.ahead + lane.startable()));
    let total = (free + sum(|lane| lane.ahead))
        .saturating_sub(waiting)
        .min(PREFETCH_TASKS);

    let mut order: Vec<usize> = (0..lanes.len()).collect();
    order.sort_by_key(|&at| {
        (
            lanes[at].running + lanes[at].queue.len(),
            lanes[at].last_start,
        )
    });
    let slots = share_slots(lanes, &order, free);
    let count = |at: usize| match &lanes[at] {
        lane if !has_room(lane) => 0,
        lane if lane.due => {
            (slots[at] + lane.ahead).saturating_sub(lane.running + lane.queue.len())
        }
        // One is enough to find out, and lets a kind that is new in the store take its turn.
        lane => usize::from(lane.queue.is_empty() && slots[at] < lane.limit),
    };
    let counts: Vec<_> = order.iter().map(|&at| (at, count(at))).collect();
    let is_worthwhile =
        |&(at, count): &(usize, usize)| count > 0 && (poll || is_hungry(&lanes[at]));
    (total > 0 && counts.iter().any(is_worthwhile)).then_some(Plan { counts, total })
}

/// How many slots each lane will fill in the next moment: each one that is free, or about to be,
/// goes to the lane with work that has the fewest.
fn share_slots(lanes: &[Lane], order: &[usize], free: usize) -> Vec<usize> {
    let ending = |lane: &Lane| lane.running.min(lane.ahead);
    let most = |lane: &Lane| match lane.due {
        true => lane.limit,
        false => lane.running + lane.startable(),
    };
    let mut slots: Vec<_> = lanes
        .iter()
        .map(|lane| lane.running - ending(lane))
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
