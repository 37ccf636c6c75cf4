//! Every task that a consumer holds: queued, running, or waiting to be settled.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    Counts,
    lane::{Backlog, Lane},
    outbox::{EndedClaim, Outbox},
    plan::{self, PREFETCH_BYTES, PREFETCH_TASKS, Plan},
    queue::{PerTask, Queue, Queued},
    report::RunResult,
    slots::Slots,
};
use crate::{
    CancelReason, Status, TaskId,
    health::Phase,
    store::{ClaimRequest, Lease, LeaseId, Outcome, Token},
    time::after,
};

/// A batch that has waited this long for a slot is handed back, for an idler consumer to take.
const MAX_QUEUE_WAIT: Duration = Duration::from_secs(1);

/// A batch whose handler has returned or been dropped.
pub(super) struct FinishedBatch {
    pub(super) lane: usize,
    pub(super) duration: Duration,
    /// A task with no outcome was lost with the lease, and is left to recovery.
    pub(super) tasks: PerTask<(EndedClaim, Option<Outcome>)>,
}

#[derive(Default)]
pub(super) struct HeldTasks {
    phase: Phase,
    stopping: bool,
    /// Between two leases this is `None`, and nothing may be claimed.
    lease: Option<Lease>,
    lease_lost_at: Option<Instant>,

    lanes: Vec<Lane>,
    queued_bytes: usize,
    /// No queued task expires before this.
    first_expiry: Option<Instant>,
    last_claim_time: Duration,
    /// How many batches have been started.
    starts: u64,
    running_tasks: usize,
    slots: Slots,
    outbox: Outbox,

    /// The number of tasks and abandoned tokens whose end the store has not confirmed.
    unsettled: usize,
    /// How many unsettled tasks have finished a run, which a dropped result would repeat.
    unwritten_results: usize,
    holds_suspect: bool,
    /// Any kind may have become due, so the next free slot calls for a claim.
    poll: bool,
    /// The last claim found nothing, and nothing has happened here since it was sent.
    quiet: bool,
    counts: Counts,
}

/// What the consumer reports about itself.
impl HeldTasks {
    pub(super) fn phase(&self) -> Phase {
        self.phase
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stopping
    }

    pub(super) fn lease_id(&self) -> Option<LeaseId> {
        self.lease.as_ref().map(|lease| lease.id)
    }

    pub(super) fn lease_lost_at(&self) -> Option<Instant> {
        self.lease_lost_at
    }

    pub(super) fn counts(&self) -> Counts {
        self.counts
    }

    pub(super) fn slots(&self) -> &Slots {
        &self.slots
    }

    /// How many tasks are in the hands of a handler.
    pub(super) fn running(&self) -> usize {
        self.running_tasks
    }

    /// How many tasks have yet to start.
    pub(super) fn queued(&self) -> usize {
        self.sum(|lane| lane.queue.tasks())
    }

    /// Whether its handlers have work that waits, and the outbox has room for their outcomes.
    pub(super) fn has_backlog(&self) -> bool {
        self.sum(Lane::queued) > 0 && !self.outbox.is_full()
    }

    pub(super) fn unsettled(&self) -> usize {
        self.unsettled
    }

    pub(super) fn unwritten_results(&self) -> usize {
        self.unwritten_results
    }

    fn sum(&self, of: impl Fn(&Lane) -> usize) -> usize {
        self.lanes.iter().map(of).sum()
    }
}

/// Starting, stopping and the lease.
impl HeldTasks {
    pub(super) fn begin(&mut self, lanes: Vec<Lane>) {
        self.lanes = lanes;
        self.phase = Phase::Running;
    }

    pub(super) fn begin_stopping(&mut self, grace: Duration) {
        self.stopping = true;
        self.interrupt(CancelReason::Shutdown, grace, |_| true);
    }

    pub(super) fn end(&mut self) {
        self.phase = Phase::Stopped;
        self.interrupt(CancelReason::LeaseLost, Duration::ZERO, |_| true);
        // The tasks' contexts hold the store, which a handle must not keep open.
        self.outbox = Outbox::default();
        self.slots.finish_all();
    }

    pub(super) fn set_lease(&mut self, lease: Lease) {
        self.lease = Some(lease);
        self.poll = true;
    }

    pub(super) fn take_lease(&mut self) -> Option<Lease> {
        self.lease.take()
    }

    /// Drops the handlers. Their tasks are left to recovery and not handed back, since one of them
    /// may be what stalled the process, and that has to be counted. Results are still settled.
    pub(super) fn lose_lease(&mut self) {
        self.lease = None;
        self.lease_lost_at = Some(Instant::now());
        self.outbox.forget_failed_claims();
        self.interrupt(CancelReason::LeaseLost, Duration::ZERO, |_| true);
    }

    /// Hands back the queued tasks that `chosen` picks, and asks the running ones to stop.
    pub(super) fn interrupt(
        &mut self,
        reason: CancelReason,
        grace: Duration,
        chosen: impl Fn(TaskId) -> bool,
    ) {
        self.release(|queue| queue.remove(|task| chosen(task.context.id())));
        self.slots.cancel(reason, grace, chosen);
    }

    /// Hands back the queued tasks that may no longer start, for the store to fail.
    pub(super) fn release_expired(&mut self, now: Instant) {
        let has_passed = |expiry: Option<Instant>| expiry.is_some_and(|at| at <= now);
        if has_passed(self.first_expiry) {
            self.release(|queue| queue.remove(|task| has_passed(task.expires)));
            let expiries = self
                .lanes
                .iter()
                .filter_map(|lane| lane.queue.first_expiry());
            self.first_expiry = expiries.min();
        }
    }

    /// Hands back the tasks that `remove` takes out of each queue, and tells whether there were any.
    pub(super) fn release(&mut self, remove: impl Fn(&mut Queue) -> Vec<Queued>) -> bool {
        let mut has_released = false;
        for (at, lane) in self.lanes.iter_mut().enumerate() {
            for task in remove(&mut lane.queue) {
                self.queued_bytes -= task.bytes;
                let ended = EndedClaim {
                    lane: at,
                    context: task.context,
                    run: None,
                };
                self.outbox.push(ended, Outcome::Released);
                has_released = true;
            }
        }
        has_released
    }
}

/// Claiming.
impl HeldTasks {
    pub(super) fn mark_due(&mut self, lane: usize) {
        self.lanes[lane].mark_due();
    }

    pub(super) fn request_poll(&mut self) {
        self.poll = true;
    }

    /// Whether nothing is held and a claim has shown that nothing is due. If only that claim is
    /// missing, this asks for it.
    pub(super) fn confirm_idle(&mut self) -> bool {
        let is_drained = self.unsettled == 0;
        self.poll |= is_drained && !self.quiet;
        let expects_work = self.poll || self.lanes.iter().any(Lane::expects_work);
        is_drained && !expects_work && self.lease.is_some()
    }

    /// Does what is due by `now`, and tells whether that left tasks to hand back.
    pub(super) fn advance_to(&mut self, now: Instant, next_poll: Instant) -> bool {
        self.poll |= next_poll <= now;
        self.lanes.iter_mut().for_each(|lane| lane.advance_to(now));
        let has_released = self.next_release().is_some_and(|at| at <= now)
            && self.release(|queue| queue.remove_overdue(MAX_QUEUE_WAIT, now));
        let most = self.outbox.batch_size();
        plan::set_prefetch(&mut self.lanes, now, self.last_claim_time, most);
        has_released
    }

    /// When [`advance_to`](Self::advance_to) will next have something to do.
    pub(super) fn next_timer(&self, next_poll: Instant) -> Option<Instant> {
        let due = self.lanes.iter().filter_map(Lane::due_at);
        let ready = self
            .lanes
            .iter()
            .filter_map(|lane| lane.queue.next_ready_at());
        let poll = (!self.poll).then_some(next_poll);
        due.chain(ready)
            .chain(self.next_release())
            .chain(poll)
            .min()
    }

    fn next_release(&self) -> Option<Instant> {
        let oldest = self
            .lanes
            .iter()
            .filter_map(|lane| lane.queue.oldest_ready_at())
            .min();
        oldest.map(|ready_at| ready_at + MAX_QUEUE_WAIT)
    }

    /// Whether there is a lease, and settling keeps up. Results that pile up would outlast a stop
    /// or be lost in a crash, and their tasks would run again.
    pub(super) fn may_claim(&self) -> bool {
        // Outcomes whose rows are locked wait outside the outbox, and need a bound too.
        let waiting = self.unsettled - self.running() - self.sum(|lane| lane.queue.filling_tasks());
        self.lease.is_some() && !self.outbox.is_full() && waiting < 2 * PREFETCH_TASKS
    }

    /// Plans the next claim, if one is worth making, and counts it as sent.
    pub(super) fn begin_claim<'a>(
        &mut self,
        concurrency: usize,
        kind_of: impl Fn(usize) -> &'a str,
    ) -> Option<(Plan, ClaimRequest)> {
        // A batch that waits to fill must not keep other tasks out.
        let queued_bytes = self.queued_bytes - self.sum(|lane| lane.queue.filling_bytes());
        let plan = plan::plan(&self.lanes, concurrency, queued_bytes, self.poll)?;
        let kinds = plan
            .counts
            .iter()
            .map(|&(lane, count)| (kind_of(lane), count));
        let request = ClaimRequest {
            total: plan.total,
            bytes: PREFETCH_BYTES.saturating_sub(queued_bytes),
            suspect: !self.holds_suspect,
            ..ClaimRequest::new(self.lease.as_ref()?, kinds)
        };
        self.lanes.iter_mut().for_each(Lane::begin_claim);
        self.poll = false;
        self.quiet = self.unsettled == 0;
        Some((plan, request))
    }

    /// Hands back whatever a claim took that failed or was dropped.
    pub(super) fn fail_claim(&mut self, token: Token) {
        self.abandon(token);
        self.outbox.remember_failed_claim(token);
        self.poll = true;
    }

    /// Hands failed claims back again, and tells whether there were any. Recovery never touches
    /// the tasks of a live lease, so nothing else would free those of a claim that commits late.
    pub(super) fn abandon_failed_claims(&mut self) -> bool {
        let abandoned = self.outbox.abandon_failed_claims();
        self.unsettled += abandoned;
        abandoned > 0
    }

    pub(super) fn abandon(&mut self, token: Token) {
        self.unsettled += 1;
        self.outbox.abandon(token);
    }

    /// Whether tasks that were claimed under `lease` may still be run.
    pub(super) fn accepts(&self, lease: LeaseId) -> bool {
        !self.stopping && self.lease_id() == Some(lease)
    }

    pub(super) fn set_last_claim_time(&mut self, time: Duration) {
        self.last_claim_time = time;
    }

    pub(super) fn is_held_back(&self, lane: usize) -> bool {
        self.lanes[lane].is_held_back()
    }

    /// Records what a claim said of one lane's kind.
    pub(super) fn end_claim(&mut self, lane: usize, backlog: Backlog, limited: bool, now: Instant) {
        self.lanes[lane].end_claim(backlog, limited, now);
    }

    pub(super) fn receive(&mut self, lane: usize, task: Queued) {
        self.unsettled += 1;
        self.quiet = false;
        self.queued_bytes += task.bytes;
        self.first_expiry = self.first_expiry.into_iter().chain(task.expires).min();
        self.holds_suspect |= task.context.claimed().is_suspect();
        self.lanes[lane].push(task);
    }
}

/// Running.
impl HeldTasks {
    /// Reserves a slot for each worker that must be spawned so that every batch that could run has
    /// one.
    pub(super) fn reserve_slots(&mut self, concurrency: usize) -> Vec<usize> {
        let workers = self.sum(|lane| lane.running() + lane.startable());
        self.slots.reserve_up_to(workers.min(concurrency))
    }

    /// Gives the worker in `slot` the next batch of the lane with the fewest running, and names
    /// that lane. If there is none, the slot is vacated and the worker must end.
    pub(super) fn start(
        &mut self,
        slot: usize,
        now: Instant,
        timeout_of: impl Fn(usize) -> Option<Duration>,
    ) -> Option<(usize, PerTask<Queued>)> {
        let lanes = self.lanes.iter_mut().enumerate();
        let lanes = lanes.filter(|(_, lane)| lane.startable() > 0);
        let Some((at, lane)) = lanes.min_by_key(|(_, lane)| (lane.running(), lane.last_start()))
        else {
            self.slots.vacate(slot);
            return None;
        };
        self.starts += 1;
        let tasks = lane.start(self.starts)?;
        self.running_tasks += tasks.len();
        self.queued_bytes -= tasks.iter().map(|task| task.bytes).sum::<usize>();
        let contexts = tasks.iter().map(|task| task.context.clone());
        let dropped_by = timeout_of(at).map(|timeout| after(now, timeout));
        self.slots.start(slot, contexts.collect(), dropped_by);
        Some((at, tasks))
    }

    /// Frees a slot, and passes the tasks of its batch on.
    pub(super) fn finish(&mut self, slot: usize, batch: FinishedBatch) {
        let count = batch.tasks.len();
        self.slots.finish(slot);
        self.lanes[batch.lane].finish(batch.duration);
        self.running_tasks -= count;
        self.unwritten_results += count;
        for (ended, outcome) in batch.tasks {
            if ended.run.as_ref().is_some_and(|run| run.splits) {
                let splits = &mut self.lanes[batch.lane].splits;
                splits.remember(ended.context.id(), count);
            }
            match outcome {
                Some(outcome) => self.outbox.push(ended, outcome),
                None => self.forget(&ended, None, Some(RunResult::Lost)),
            }
        }
    }

    pub(super) fn is_low(&self, lane: usize) -> bool {
        self.lanes[lane].is_low()
    }
}

/// Settling.
impl HeldTasks {
    pub(super) fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    /// Lets go of a task, counts its run, and notes what its end may have made claimable. The
    /// `status` is the task's new one, unless the task was no longer this consumer's.
    pub(super) fn forget(
        &mut self,
        ended: &EndedClaim,
        status: Option<Status>,
        result: Option<RunResult>,
    ) {
        let (task, lane) = (ended.context.claimed(), &mut self.lanes[ended.lane]);
        lane.note_claim_ended();
        if status == Some(Status::Pending) {
            lane.mark_due();
        } else {
            lane.splits.forget(task.id);
        }
        if let Some(result) = result {
            self.counts.add(result);
            self.unwritten_results -= 1;
        }
        self.unsettled -= 1;
        self.quiet = false;
        self.holds_suspect &= !task.is_suspect();
        self.poll |= task.is_suspect() || task.serial_key.is_some() || task.partition.is_some();
    }

    /// Lets go of so many abandoned tokens, whose tasks are pending again.
    pub(super) fn forget_abandoned(&mut self, count: usize) {
        self.unsettled -= count;
        self.poll |= count > 0;
    }
}
