//! Workers: each runs one handler at a time, until no task is queued for it.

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
use tracing::Instrument;

use super::{
    lane::Queued,
    outbox::EndedClaim,
    outcome::{self, Ending},
    report::{self, Run},
    shared::Shared,
};
use crate::{CancelReason, Next, TaskContext, store::Outcome, time::after};

/// How long a worker whose handlers never wait may keep its thread.
const TIME_SLICE: Duration = Duration::from_millis(1);

pub(super) async fn work(shared: Arc<Shared>, slot: usize) {
    let mut finished = None;
    let (mut slice_began, mut now) = (Instant::now(), Instant::now());
    while let Some(task) = finish_and_start_next(&shared, slot, finished.take(), now) {
        if now - slice_began > TIME_SLICE {
            tokio::task::yield_now().await;
            now = Instant::now();
            slice_began = now;
        }
        finished = Some(run(&shared, task, &mut now).await);
    }
}

/// Hands in the last task and takes the next, under one lock.
fn finish_and_start_next(
    shared: &Shared,
    slot: usize,
    finished: Option<(EndedClaim, Option<Outcome>)>,
    now: Instant,
) -> Option<Queued> {
    let mut held = shared.held();
    let finished_lane = finished.as_ref().map(|(ended, _)| ended.lane);
    let had_outcomes = held.outbox().has_outcomes();
    if let Some((ended, outcome)) = finished {
        held.finish(slot, ended, outcome);
    }
    // After a freeze, what never started is handed back, and does not count as a lost run.
    if shared.deadline.has_passed(now) {
        held.release(|_| true);
    }
    let is_first_outcome = !had_outcomes && held.outbox().has_outcomes();
    let task = held.start(slot, now, |lane| shared.handlers[lane].settings.timeout);
    let mut lanes = finished_lane
        .into_iter()
        .chain(task.as_ref().map(|task| task.lane));
    let is_low = task.is_none() || lanes.any(|lane| held.is_low(lane));
    drop(held);
    if is_first_outcome {
        shared.settle_wanted.notify_one();
    }
    if is_low {
        shared.held_changed.notify_one();
    }
    task
}

/// Runs one task, and moves `now` on to its end.
async fn run(shared: &Shared, task: Queued, now: &mut Instant) -> (EndedClaim, Option<Outcome>) {
    let Queued {
        lane,
        context,
        payload,
        received,
        waited,
        ..
    } = task;
    let (handler, started) = (&shared.handlers[lane], *now);
    let span = report::span(&context);
    let ending = {
        let running = Next::new(&shared.middleware, handler, &context, payload).run();
        let mut running = pin!(Some(running.instrument(span.clone())));
        // A handler that spends Tokio's whole budget at every poll must not starve its own timers.
        let cut_short = cut_short(shared, &context, handler.settings.timeout, started);
        let mut cut_short = pin!(unconstrained(cut_short));
        let ending = poll_fn(|cx| {
            // After a freeze the handler may be woken before the lease's loop is, so each poll checks.
            if shared.deadline.has_passed(Instant::now()) {
                context.cancel(CancelReason::LeaseLost);
            }
            if context.cancel_reason() == Some(CancelReason::LeaseLost) {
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
    };
    *now = Instant::now();

    let (outcome, error) = outcome::decide(ending, &context, &handler.settings);
    let run = Run {
        span,
        waited: waited + started.saturating_duration_since(received),
        duration: *now - started,
        error,
    };
    if outcome.is_none() {
        report::lost(&shared.metrics[lane], &run);
    }
    (
        EndedClaim {
            lane,
            context,
            run: Some(run),
        },
        outcome,
    )
}

/// Completes when the handler must be dropped. It is polled only once the handler has had to wait,
/// so that a quick one costs no timer.
async fn cut_short(
    shared: &Shared,
    context: &TaskContext,
    timeout: Option<Duration>,
    started: Instant,
) -> Ending {
    let grace_over = async {
        context.cancelled().await;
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
        () = context.cancelled_for(CancelReason::LeaseLost) => Ending::LeaseLost,
        () = grace_over => Ending::GraceOver,
        timeout = timed_out => {
            context.cancel(CancelReason::TimedOut);
            Ending::TimedOut(timeout)
        }
    }
}
