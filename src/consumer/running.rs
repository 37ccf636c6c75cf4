//! Workers: each runs one handler at a time, until the board has nothing for it.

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
    board::Done,
    crew::Crew,
    lane::Queued,
    report::{self, Run},
    verdict::{self, Ending},
};
use crate::{CancelReason, Next, TaskContext, store::Outcome, time::after};

/// How long a worker whose handlers never wait may keep its thread.
const TURN: Duration = Duration::from_millis(1);

pub(super) async fn work(crew: Arc<Crew>, slot: usize) {
    let mut finished = None;
    let (mut turn_began, mut now) = (Instant::now(), Instant::now());
    while let Some(task) = swap(&crew, slot, finished.take(), now) {
        if now - turn_began > TURN {
            tokio::task::yield_now().await;
            now = Instant::now();
            turn_began = now;
        }
        finished = Some(run(&crew, task, &mut now).await);
    }
}

/// Hands in the last task and takes the next, under one lock.
fn swap(
    crew: &Crew,
    slot: usize,
    finished: Option<(Done, Option<Outcome>)>,
    now: Instant,
) -> Option<Queued> {
    let mut board = crew.board();
    let finished_lane = finished.as_ref().map(|(done, _)| done.lane);
    let had_results = !board.outbox.is_empty();
    if let Some((done, outcome)) = finished {
        board.finish(slot, done, outcome);
    }
    // After a freeze, what never started is handed back, and does not count as a lost run.
    if crew.deadline.has_passed(now) {
        board.release(|_| true);
    }
    let is_first_result = !had_results && !board.outbox.is_empty();
    let task = board.start(slot, now, |lane| crew.handlers[lane].settings.timeout);
    let mut lanes = finished_lane
        .into_iter()
        .chain(task.as_ref().map(|task| task.lane));
    let is_low = task.is_none() || lanes.any(|lane| board.lanes[lane].is_low());
    drop(board);
    if is_first_result {
        crew.settle_wanted.notify_one();
    }
    if is_low {
        crew.board_changed.notify_one();
    }
    task
}

/// Runs one task, and moves `now` on to its end.
async fn run(crew: &Crew, task: Queued, now: &mut Instant) -> (Done, Option<Outcome>) {
    let Queued {
        lane,
        context,
        payload,
        received,
        waited,
        ..
    } = task;
    let (handler, started) = (&crew.handlers[lane], *now);
    let span = report::span(&context);
    let ending = {
        let running = Next::new(&crew.middleware, handler, &context, payload).run();
        let mut running = pin!(Some(running.instrument(span.clone())));
        // A handler that spends Tokio's whole budget at every poll must not starve its own timers.
        let cut_short = cut_short(crew, &context, handler.settings.timeout, started);
        let mut cut_short = pin!(unconstrained(cut_short));
        let ending = poll_fn(|cx| {
            // After a freeze the handler may be woken before the lease's loop is, so each poll checks.
            if crew.deadline.has_passed(Instant::now()) {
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

    let (outcome, error) = verdict::judge(ending, &context, &handler.settings);
    let run = Run {
        span,
        waited: waited + started.saturating_duration_since(received),
        duration: *now - started,
        error,
    };
    if outcome.is_none() {
        report::lost(&crew.meters[lane], &run);
    }
    (
        Done {
            lane,
            context,
            run: Some(run),
        },
        outcome,
    )
}

/// Completes when the handler must be dropped. Polled only once the handler has had to wait, so
/// that a quick one costs no timer.
async fn cut_short(
    crew: &Crew,
    context: &TaskContext,
    timeout: Option<Duration>,
    started: Instant,
) -> Ending {
    let grace_over = async {
        context.cancelled().await;
        sleep(crew.settings.grace).await;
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
