//! Workers: each runs one handler at a time, until no batch is queued for it.

use std::{
    future::{pending, poll_fn},
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::Arc,
    task::Poll,
    time::Duration,
};

use tokio::{
    task::unconstrained,
    time::{Instant, sleep, sleep_until},
};
use tracing::{Instrument, Span};

use super::{
    held_tasks::FinishedBatch,
    outbox::EndedClaim,
    outcome::{self, Ending},
    queue::{PerTask, Queued},
    report::{self, Run},
    shared::Shared,
};
use crate::{CancelReason, Next, TaskContext, handler::AnyHandler, time::after};

/// How long a worker whose handlers never wait may keep its thread.
const TIME_SLICE: Duration = Duration::from_millis(1);

pub(super) async fn work(shared: Arc<Shared>, slot: usize) {
    let mut finished = None;
    let (mut slice_began, mut now) = (Instant::now(), Instant::now());
    while let Some((lane, batch)) = finish_and_start_next(&shared, slot, finished.take(), now) {
        if now - slice_began > TIME_SLICE {
            tokio::task::yield_now().await;
            now = Instant::now();
            slice_began = now;
        }
        finished = Some(run(&shared, lane, batch, &mut now).await);
    }
}

/// Hands in the last batch and takes the next, under one lock.
fn finish_and_start_next(
    shared: &Shared,
    slot: usize,
    finished: Option<FinishedBatch>,
    now: Instant,
) -> Option<(usize, PerTask<Queued>)> {
    let mut held = shared.held();
    let finished_lane = finished.as_ref().map(|batch| batch.lane);
    let had_outcomes = held.outbox().has_outcomes();
    if let Some(batch) = finished {
        held.finish(slot, batch);
    }
    // After a freeze, what never started is handed back, and does not count as a lost run.
    if shared.deadline.has_passed(now) {
        held.release(|queue| queue.remove(|_| true));
    }
    held.release_expired(now);
    let is_first_outcome = !had_outcomes && held.outbox().has_outcomes();
    let next = held.start(slot, now, |lane| shared.handlers[lane].settings.timeout);
    let mut lanes = finished_lane
        .into_iter()
        .chain(next.as_ref().map(|&(lane, _)| lane));
    let is_low = next.is_none() || lanes.any(|lane| held.is_low(lane));
    drop(held);
    if is_first_outcome {
        shared.settle_wanted.notify_one();
    }
    if is_low {
        shared.held_changed.notify_one();
    }
    next
}

/// Runs one batch, and moves `now` on to its end.
async fn run(
    shared: &Shared,
    lane: usize,
    batch: PerTask<Queued>,
    now: &mut Instant,
) -> FinishedBatch {
    let (handler, metrics, started) = (&shared.handlers[lane], &shared.metrics[lane], *now);
    let split_up = |task: Queued| {
        let waited = task.waited + started.saturating_duration_since(task.received);
        (task.context, task.payload, waited)
    };
    let (tasks, payloads, waits): (PerTask<_>, _, PerTask<_>) =
        batch.into_iter().map(split_up).collect();
    let (span, count) = (report::span(&tasks), tasks.len());
    let ending = call_handler(shared, handler, &tasks, payloads, &span, started).await;
    *now = Instant::now();

    let (result, duration) = (ending.into_result(), *now - started);
    metrics.count_batch();
    let end = |(context, waited): (TaskContext, Duration)| {
        let mut run = Run {
            span: match count {
                1 => span.clone(),
                _ => report::span(std::slice::from_ref(&context)),
            },
            waited,
            duration,
            error: None,
            splits: false,
        };
        let outcome = result.as_ref().map(|result| {
            let decision = outcome::decide(result, &context, count, &handler.settings);
            (run.error, run.splits) = (decision.error, decision.splits);
            decision.outcome
        });
        if outcome.is_none() {
            report::lost(metrics, &run);
        }
        let run = Some(run);
        (EndedClaim { lane, context, run }, outcome)
    };
    FinishedBatch {
        lane,
        duration,
        tasks: tasks.into_iter().zip(waits).map(end).collect(),
    }
}

/// Polls the middleware and the handler until they return or must be dropped.
async fn call_handler(
    shared: &Shared,
    handler: &AnyHandler,
    tasks: &[TaskContext],
    payloads: PerTask<String>,
    span: &Span,
    started: Instant,
) -> Ending {
    let running = Next::new(&shared.middleware, handler, tasks, payloads).run();
    let mut running = pin!(Some(running.instrument(span.clone())));
    // A handler that spends Tokio's whole budget at every poll must not starve its own timers.
    let cut_short = cut_short(shared, tasks, handler.settings.timeout, started);
    let mut cut_short = pin!(unconstrained(cut_short));
    let ending = poll_fn(|cx| {
        // After a freeze the handler may be woken before the lease's loop is, so each poll checks.
        if shared.deadline.has_passed(Instant::now()) {
            cancel_all(tasks, CancelReason::LeaseLost);
        }
        if tasks[0].cancel_reason() == Some(CancelReason::LeaseLost) {
            return Poll::Ready(Ending::LeaseLost);
        }
        match running
            .as_mut()
            .as_pin_mut()
            .map(|running| running.poll(cx))
        {
            Some(Poll::Ready(result)) => Poll::Ready(Ending::Returned(result)),
            _ => cut_short.as_mut().poll(cx),
        }
    })
    .await;
    // The handler is gone before anyone hears of its end. Its destructors may panic too.
    let _ = catch_unwind(AssertUnwindSafe(|| running.set(None)));
    ending
}

/// Completes when the handler must be dropped. It is polled only once the handler has had to wait,
/// so that a quick one costs no timer.
async fn cut_short(
    shared: &Shared,
    tasks: &[TaskContext],
    timeout: Option<Duration>,
    started: Instant,
) -> Ending {
    let grace_over = async {
        tasks[0].run_stopping().await;
        sleep(shared.settings.grace).await;
    };
    let timed_out = async {
        let Some(timeout) = timeout else {
            return pending().await;
        };
        sleep_until(after(started, timeout)).await;
        timeout
    };
    tokio::select! {
        biased;
        () = tasks[0].lease_lost() => Ending::LeaseLost,
        parked = tasks[0].only_waits() => {
            parked.map_or_else(|failure| Ending::Returned(Err(failure)), Ending::Parked)
        }
        () = grace_over => Ending::GraceOver,
        timeout = timed_out => {
            cancel_all(tasks, CancelReason::TimedOut);
            Ending::TimedOut(timeout)
        }
    }
}

fn cancel_all(tasks: &[TaskContext], reason: CancelReason) {
    tasks.iter().for_each(|task| task.cancel(reason));
}
