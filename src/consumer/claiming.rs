//! The loop that fetches tasks and starts workers for them.

use std::{collections::HashMap, sync::Arc};

use futures::{StreamExt, stream::BoxStream};
use tokio::{task::JoinSet, time::Instant};

use super::{
    held_tasks::HeldTasks, lane::Backlog, plan::Plan, queue::Queued, running, shared::Shared,
};
use crate::{
    Error, TaskContext,
    health::CALL_TIMEOUT,
    on_drop::OnDrop,
    store::{ClaimRequest, Claimed, Remaining, Wakeup, one_each},
    time::{Backoff, after, between},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    Stopped,
    Idle,
}

enum Step {
    Claim(Plan, ClaimRequest),
    Wait(Option<Instant>),
    End,
}

/// Claims until the consumer is stopping or, if so asked, idle.
pub(super) async fn claim_tasks(shared: &Arc<Shared>, workers: &mut JoinSet<()>, until: Until) {
    let loop_health = &shared.loops().claim;
    let mut backoff = Backoff::default();
    let mut next_poll = Instant::now();
    loop {
        while workers.try_join_next().is_some() {}
        match next_step(shared, workers, until, next_poll) {
            Step::End => return,
            Step::Wait(None) => shared.held_changed.notified().await,
            Step::Wait(Some(wake)) => tokio::select! {
                biased;
                () = shared.held_changed.notified() => {}
                () = loop_health.sleep_until(wake) => {}
            },
            Step::Claim(plan, request) => {
                let may_be_last = until == Until::Idle && shared.held().unsettled() == 0;
                let no_recovery = match may_be_last {
                    true => Some(shared.recovery.lock().await),
                    false => None,
                };
                next_poll = after(Instant::now(), shared.settings.poll_interval);
                let has_worked = claim(shared, &plan, &request).await;
                drop(no_recovery);
                if has_worked {
                    backoff.reset();
                } else {
                    loop_health.sleep(backoff.next_wait()).await;
                }
            }
        }
    }
}

/// Does what is due, starts a worker for each batch that can run, and says what to do next.
fn next_step(
    shared: &Arc<Shared>,
    workers: &mut JoinSet<()>,
    until: Until,
    next_poll: Instant,
) -> Step {
    let mut held = shared.held();
    if held.is_stopping() || (until == Until::Idle && held.confirm_idle()) {
        return Step::End;
    }
    if held.advance_to(Instant::now(), next_poll) {
        shared.settle_wanted.notify_one();
    }
    let slots = held.reserve_slots(shared.settings.concurrency);
    let step = plan_step(shared, &mut held, next_poll);
    drop(held);
    for slot in slots {
        workers.spawn(running::work(Arc::clone(shared), slot));
    }
    step
}

fn plan_step(shared: &Shared, held: &mut HeldTasks, next_poll: Instant) -> Step {
    if held.may_claim() && !shared.loops().settle.is_failing() {
        let kind_of = |lane: usize| &*shared.handlers[lane].kind;
        if let Some((plan, request)) = held.begin_claim(shared.settings.concurrency, kind_of) {
            return Step::Claim(plan, request);
        }
        // With every slot taken, no claim may come for a long time to show that claims work.
        shared.loops().claim.forget_failure();
    }
    Step::Wait(held.next_timer(next_poll))
}

/// Makes one claim, and tells whether it worked.
async fn claim(shared: &Shared, plan: &Plan, request: &ClaimRequest) -> bool {
    // A claim that fails, or is dropped at a stop, may have taken tasks all the same.
    let on_failure = OnDrop(|| shared.change(|held| held.fail_claim(request.token)));
    let sent = Instant::now();
    let (loop_health, call) = (&shared.loops().claim, send_claim(shared, request));
    let Ok(claimed) = loop_health.call("claim tasks", CALL_TIMEOUT, call).await else {
        return false;
    };
    std::mem::forget(on_failure);
    shared.held().set_last_claim_time(sent.elapsed());
    deliver(shared, plan, request, claimed, sent);
    true
}

async fn send_claim(shared: &Shared, request: &ClaimRequest) -> Result<Claimed, Error> {
    let Claimed { now, batches } = match shared.store.claim(request).await {
        Err(Error::Stale) => {
            // Only the lease's loop may give a lease up, and open the next.
            shared.renewal_wanted.notify_one();
            return Err(Error::store("the lease has expired"));
        }
        answer => answer?,
    };
    Ok(Claimed::new(now, one_each(batches, request.kinds.len())?))
}

/// Queues the claimed tasks.
fn deliver(
    shared: &Shared,
    plan: &Plan,
    request: &ClaimRequest,
    mut claimed: Claimed,
    sent: Instant,
) {
    let received = Instant::now();
    let mut tasks = Vec::new();
    for (&(lane, _), batch) in plan.counts.iter().zip(&mut claimed.batches) {
        let handler = &shared.handlers[lane];
        tasks.extend(batch.tasks.drain(..).map(|task| {
            let (bytes, waited) = (task.bytes(), between(task.run_at, claimed.now));
            let expires = (task.expires_at).map(|time| after(sent, between(claimed.now, time)));
            let (kind, link) = (Arc::clone(&handler.kind), Some(Arc::clone(&shared.link)));
            let attempts = handler.settings.max_attempts;
            let (context, payload) = TaskContext::new(kind, task, request.token, attempts, link);
            let task = Queued {
                context,
                payload,
                bytes,
                received,
                waited,
                expires,
            };
            (lane, task)
        }));
    }

    let mut held = shared.held();
    if !held.accepts(request.lease) {
        held.abandon(request.token);
        shared.settle_wanted.notify_one();
        return;
    }
    for (&(lane, count), batch) in plan.counts.iter().zip(&claimed.batches) {
        let locally = |time| after(received, between(claimed.now, time));
        // A claim that asks for none of a kind cannot show that its tasks are free again. To believe
        // so would let two kinds that are held back call for each other's claims without end.
        let is_withheld = tasks.is_empty() && (count > 0 || held.is_held_back(lane));
        let backlog = match batch.remaining {
            Remaining::Nothing => Backlog::Empty,
            Remaining::Due if is_withheld => Backlog::Locked,
            Remaining::Due => Backlog::Due,
            Remaining::Later(time) => Backlog::DueAt(locally(time)),
            Remaining::Held(until) => Backlog::AtLimit {
                until: until.map(locally),
                awaits_end: until.is_none() || batch.awaits_end,
            },
        };
        held.end_claim(lane, backlog, batch.limited, received);
    }
    for (lane, task) in tasks {
        held.receive(lane, task);
    }
}

/// Passes the store's hints on to the claim loop and the lease.
pub(super) async fn forward_wakeups(shared: &Shared, mut wakeups: BoxStream<'static, Wakeup>) {
    let lanes: HashMap<_, usize> = shared.kinds().zip(0..).collect();
    while let Some(wakeup) = wakeups.next().await {
        match wakeup {
            Wakeup::Kind(kind) => match lanes.get(kind.as_str()) {
                Some(&lane) => shared.held().mark_due(lane),
                None => continue,
            },
            Wakeup::AnyKind => shared.held().request_poll(),
            Wakeup::Renew => shared.renewal_wanted.notify_one(),
        }
        shared.held_changed.notify_one();
    }
}
