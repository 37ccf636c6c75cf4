//! The loop that fetches tasks and starts workers for them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt, stream::BoxStream};
use tokio::{task::JoinSet, time::Instant};

use super::{
    board::Board,
    crew::Crew,
    lane::Queued,
    plan::{self, PREFETCH_BYTES, PREFETCH_TASKS, Plan},
    running,
};
use crate::{
    Error, TaskContext,
    health::CALL_TIMEOUT,
    on_drop::OnDrop,
    store::{ClaimRequest, Claimed, Remaining, Wakeup, one_each},
    time::{Backoff, after, between},
};

/// A task that has waited this long for a slot is handed back, for an idler consumer to take.
const QUEUE_PATIENCE: Duration = Duration::from_secs(1);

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
pub(super) async fn claim_tasks(crew: &Arc<Crew>, workers: &mut JoinSet<()>, until: Until) {
    let loop_health = &crew.loops().claim;
    let mut backoff = Backoff::default();
    let mut next_poll = Instant::now();
    loop {
        while workers.try_join_next().is_some() {}
        match next_step(crew, until, next_poll) {
            Step::End => return,
            Step::Wait(None) => crew.board_changed.notified().await,
            Step::Wait(Some(wake)) => tokio::select! {
                biased;
                () = crew.board_changed.notified() => {}
                () = loop_health.sleep_until(wake) => {}
            },
            Step::Claim(plan, request) => {
                next_poll = after(Instant::now(), crew.settings.poll_interval);
                if claim(crew, workers, &plan, &request).await {
                    backoff.reset();
                } else {
                    loop_health.sleep(backoff.next_wait()).await;
                }
            }
        }
    }
}

fn next_step(crew: &Crew, until: Until, next_poll: Instant) -> Step {
    let now = Instant::now();
    let board = &mut *crew.board();
    let is_drained = until == Until::Idle && board.unsettled == 0;
    let expects_work = board.poll || board.lanes.iter().any(|lane| lane.due || lane.held);
    let is_idle = is_drained && board.quiet && !expects_work && board.lease.is_some();
    if board.stopping || is_idle {
        return Step::End;
    }
    board.poll |= next_poll <= now || (is_drained && !board.quiet);
    for lane in &mut board.lanes {
        lane.due |= lane.due_at.take_if(|at| *at <= now).is_some();
    }
    if first_release(board).is_some_and(|at| at <= now) {
        board.release(|task| task.received + QUEUE_PATIENCE <= now);
        crew.settle_wanted.notify_one();
    }
    plan::look_ahead(&mut board.lanes, now, board.claim_time);

    request(crew, board).unwrap_or_else(|| {
        let due = board.lanes.iter().filter_map(|lane| lane.due_at);
        Step::Wait(
            due.chain(first_release(board))
                .chain((!board.poll).then_some(next_poll))
                .min(),
        )
    })
}

fn first_release(board: &Board) -> Option<Instant> {
    let oldest = board.lanes.iter().filter_map(|lane| lane.queue.front());
    oldest.map(|task| task.received + QUEUE_PATIENCE).min()
}

fn request(crew: &Crew, board: &mut Board) -> Option<Step> {
    let concurrency = crew.settings.concurrency;
    // Results that cannot be settled would pile up, and run again after a crash.
    if board.unsettled - board.running() >= 2 * PREFETCH_TASKS || crew.loops().settle.is_failing() {
        return None;
    }
    let lease = board.lease.as_ref()?;
    let Some(plan) = plan::plan(&board.lanes, concurrency, board.queued_bytes, board.poll) else {
        // With every slot taken, no claim may come for a long time to show that claims work.
        crew.loops().claim.forget_failure();
        return None;
    };
    let kinds = plan
        .counts
        .iter()
        .map(|&(lane, count)| (&*crew.handlers[lane].kind, count));
    let request = ClaimRequest {
        total: plan.total,
        bytes: PREFETCH_BYTES.saturating_sub(board.queued_bytes),
        suspect: !board.holds_suspect,
        ..ClaimRequest::new(lease, kinds)
    };
    // Cleared before the call, so that a wake-up which comes during it is not lost.
    board.lanes.iter_mut().for_each(|lane| lane.due = false);
    board.poll = false;
    board.quiet = board.unsettled == 0;
    Some(Step::Claim(plan, request))
}

/// Makes one claim, and answers whether it worked.
async fn claim(
    crew: &Arc<Crew>,
    workers: &mut JoinSet<()>,
    plan: &Plan,
    request: &ClaimRequest,
) -> bool {
    // A claim that fails, or is dropped at a stop, may have taken tasks all the same.
    let in_doubt = OnDrop(|| {
        crew.change(|board| {
            board.abandon(request.token);
            board.doubted.push((request.token, Instant::now()));
            board.poll = true;
        });
    });
    let sent = Instant::now();
    let (loop_health, call) = (&crew.loops().claim, ask(crew, request));
    let Ok(claimed) = loop_health.call("claim tasks", CALL_TIMEOUT, call).await else {
        return false;
    };
    std::mem::forget(in_doubt);
    crew.board().claim_time = sent.elapsed();
    for slot in deliver(crew, plan, request, claimed) {
        workers.spawn(running::work(Arc::clone(crew), slot));
    }
    true
}

async fn ask(crew: &Crew, request: &ClaimRequest) -> Result<Claimed, Error> {
    let Claimed { now, batches } = match crew.store.claim(request).await {
        Err(Error::Stale) => {
            // Only the lease's loop may give a lease up, and open the next.
            crew.renewal_wanted.notify_one();
            return Err(Error::store("the lease has expired"));
        }
        answer => answer?,
    };
    Ok(Claimed::new(now, one_each(batches, request.kinds.len())?))
}

/// Puts claimed tasks on the board, and answers with the slots that need a worker.
fn deliver(crew: &Crew, plan: &Plan, request: &ClaimRequest, mut claimed: Claimed) -> Vec<usize> {
    let received = Instant::now();
    let mut tasks = Vec::new();
    for (&(lane, _), batch) in plan.counts.iter().zip(&mut claimed.batches) {
        let handler = &crew.handlers[lane];
        tasks.extend(batch.tasks.drain(..).map(|task| {
            let (bytes, waited) = (task.bytes(), between(task.run_at, claimed.now));
            let (kind, store) = (Arc::clone(&handler.kind), Some(Arc::clone(&crew.store)));
            let attempts = handler.settings.max_attempts;
            let (context, payload) = TaskContext::new(kind, task, request.token, attempts, store);
            Queued {
                lane,
                context,
                payload,
                bytes,
                received,
                waited,
            }
        }));
    }

    let mut board = crew.board();
    if board.stopping
        || board
            .lease
            .as_ref()
            .is_none_or(|lease| lease.id != request.lease)
    {
        board.abandon(request.token);
        crew.settle_wanted.notify_one();
        return Vec::new();
    }
    for (&(lane, count), batch) in plan.counts.iter().zip(&claimed.batches) {
        let lane = &mut board.lanes[lane];
        let locally = |time| after(received, between(claimed.now, time));
        // Tasks were due and none came: another transaction has them locked, perhaps for long.
        let contended = batch.remaining == Remaining::Due && count > 0 && tasks.is_empty();
        if !contended {
            lane.contention.reset();
        }
        lane.limited = batch.limited;
        lane.held = contended || matches!(batch.remaining, Remaining::Held(_));
        lane.due |= batch.remaining == Remaining::Due && !contended;
        lane.due_at = match batch.remaining {
            Remaining::Later(time) | Remaining::Held(Some(time)) => Some(locally(time)),
            _ => contended.then(|| received + lane.contention.next_wait()),
        };
    }
    tasks.into_iter().for_each(|task| board.receive(task));
    board.hire(crew.settings.concurrency)
}

/// Passes the store's hints on to the claim loop and the lease.
pub(super) async fn hear_wakeups(crew: &Crew, mut wakeups: BoxStream<'static, Wakeup>) {
    let lanes: HashMap<_, usize> = crew.kinds().zip(0..).collect();
    while let Some(wakeup) = wakeups.next().await {
        match wakeup {
            Wakeup::Kind(kind) => match lanes.get(kind.as_str()) {
                Some(&lane) => crew.board().lanes[lane].due = true,
                None => continue,
            },
            Wakeup::AnyKind => crew.board().poll = true,
            Wakeup::Renew => crew.renewal_wanted.notify_one(),
        }
        crew.board_changed.notify_one();
    }
}
