//! Every task that a consumer holds: queued, running, or waiting to be settled.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

use super::{
    Counts,
    lane::{Lane, Queued},
    report::Run,
};
use crate::{
    CancelReason, TaskContext, TaskId,
    health::Phase,
    store::{Lease, Outcome, Token},
    time::after,
};

/// A claim that has ended, on its way to the store.
pub(super) struct Done {
    pub(super) lane: usize,
    pub(super) context: TaskContext,
    /// `None` if it never started.
    pub(super) run: Option<Run>,
}

/// What a worker is doing.
pub(super) struct Slot {
    pub(super) context: TaskContext,
    /// When its future will have been dropped, unless it blocks its thread.
    pub(super) gone_by: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Board {
    pub(super) phase: Phase,
    pub(super) stopping: bool,
    /// `None` between leases, when nothing may be claimed.
    pub(super) lease: Option<Lease>,
    pub(super) lease_lost_at: Option<Instant>,

    pub(super) lanes: Vec<Lane>,
    pub(super) queued_bytes: usize,
    /// How long the last claim took.
    pub(super) claim_time: Duration,
    starts: u64,
    /// One for each worker there has been at one time; `vacant` lists those that have no worker.
    pub(super) slots: Vec<Option<Slot>>,
    vacant: Vec<usize>,
    pub(super) outbox: VecDeque<(Done, Outcome)>,
    /// Tokens of claims that did not arrive, to hand back.
    pub(super) abandoned: Vec<Token>,
    /// Failed claims, each with its time: one may still commit after it has been handed back.
    pub(super) doubted: Vec<(Token, Instant)>,

    /// The tasks and abandoned tokens that the store has yet to hear the end of.
    pub(super) unsettled: usize,
    /// Those of them whose run has ended, and would be repeated if its result were dropped.
    pub(super) results: usize,
    pub(super) holds_suspect: bool,
    /// Any kind may have become due: claim at the next free slot.
    pub(super) poll: bool,
    /// The last claim found nothing, and nothing has happened here since it was sent.
    pub(super) quiet: bool,
    pub(super) counts: Counts,
}

impl Board {
    pub(super) fn running(&self) -> usize {
        self.lanes.iter().map(|lane| lane.running).sum()
    }

    pub(super) fn queued(&self) -> usize {
        self.lanes.iter().map(|lane| lane.queue.len()).sum()
    }

    pub(super) fn receive(&mut self, task: Queued) {
        self.unsettled += 1;
        self.quiet = false;
        self.queued_bytes += task.bytes;
        self.holds_suspect |= task.context.claimed().is_suspect();
        self.lanes[task.lane].queue.push_back(task);
    }

    /// The slots of the workers to start, so that every task that could run has one.
    pub(super) fn hire(&mut self, concurrency: usize) -> Vec<usize> {
        let workers = self.slots.len() - self.vacant.len();
        let startable: usize = self.lanes.iter().map(Lane::startable).sum();
        let wanted = (self.running() + startable).min(concurrency);
        let slot = |_| {
            self.vacant.pop().unwrap_or_else(|| {
                self.slots.push(None);
                self.slots.len() - 1
            })
        };
        (workers..wanted).map(slot).collect()
    }

    /// The next task for the worker in `slot`, from the lane with the fewest running. With
    /// `None`, the worker must end.
    pub(super) fn start(
        &mut self,
        slot: usize,
        now: Instant,
        timeout: impl Fn(usize) -> Option<Duration>,
    ) -> Option<Queued> {
        let lanes = self.lanes.iter_mut().filter(|lane| lane.startable() > 0);
        let Some(lane) = lanes.min_by_key(|lane| (lane.running, lane.last_start)) else {
            self.vacant.push(slot);
            return None;
        };
        let task = lane.queue.pop_front()?;
        self.starts += 1;
        lane.last_start = self.starts;
        lane.running += 1;
        self.queued_bytes -= task.bytes;
        self.slots[slot] = Some(Slot {
            context: task.context.clone(),
            gone_by: timeout(task.lane).map(|timeout| after(now, timeout)),
        });
        Some(task)
    }

    /// Frees a slot. With no outcome, the lease was lost and the task is left to recovery.
    pub(super) fn finish(&mut self, slot: usize, done: Done, outcome: Option<Outcome>) {
        self.slots[slot] = None;
        let lane = &mut self.lanes[done.lane];
        lane.running -= 1;
        if let Some(run) = &done.run {
            lane.pace.count(run.duration);
            self.results += 1;
        }
        match outcome {
            Some(outcome) => self.outbox.push_back((done, outcome)),
            None => {
                self.counts.lost += 1;
                self.forget(&done);
            }
        }
    }

    /// Lets go of a task, and notes what its end may have made claimable.
    pub(super) fn forget(&mut self, done: &Done) {
        let task = done.context.claimed();
        let lane = &mut self.lanes[done.lane];
        // A lane that is held until a set time gains nothing from a free slot.
        lane.due |= lane.held && lane.due_at.is_none();
        self.unsettled -= 1;
        self.results -= usize::from(done.run.is_some());
        self.quiet = false;
        self.holds_suspect &= !task.is_suspect();
        self.poll |= task.is_suspect() || task.serial_key.is_some();
    }

    pub(super) fn abandon(&mut self, token: Token) {
        self.unsettled += 1;
        self.abandoned.push(token);
    }

    /// Hands back the queued tasks that `unwanted` picks.
    pub(super) fn release(&mut self, unwanted: impl Fn(&Queued) -> bool) {
        for lane in &mut self.lanes {
            let (released, kept): (VecDeque<_>, _) = lane.queue.drain(..).partition(&unwanted);
            lane.queue = kept;
            for Queued {
                lane,
                context,
                bytes,
                ..
            } in released
            {
                self.queued_bytes -= bytes;
                self.outbox.push_back((
                    Done {
                        lane,
                        context,
                        run: None,
                    },
                    Outcome::Released,
                ));
            }
        }
    }

    /// Hands back the queued tasks that `chosen` picks, and asks the running ones to stop.
    pub(super) fn interrupt(
        &mut self,
        reason: CancelReason,
        grace: Duration,
        chosen: impl Fn(TaskId) -> bool,
    ) {
        self.release(|task| chosen(task.context.id()));
        let gone_by = after(Instant::now(), grace);
        for slot in self
            .slots
            .iter_mut()
            .flatten()
            .filter(|slot| chosen(slot.context.id()))
        {
            slot.context.cancel(reason);
            slot.gone_by = Some(slot.gone_by.map_or(gone_by, |earlier| earlier.min(gone_by)));
        }
    }
}
