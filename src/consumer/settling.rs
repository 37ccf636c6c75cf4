//! The loop that writes outcomes back.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    board::{Board, Done},
    crew::Crew,
    plan::PREFETCH_TASKS,
    report,
};
use crate::{
    Status,
    health::CALL_TIMEOUT,
    store::{AsClaim, Outcome, SettleRequest, Settled, Settlement, one_each},
    time::Backoff,
};

/// The most outcomes in a call that each need a write of their own.
const SINGLE_WRITES: usize = 256;

/// Settles whatever finished while the last call was in flight. So batches grow with the load,
/// and a lone task waits for no timer.
pub(super) async fn settle_tasks(crew: &Crew) {
    // Tasks that another transaction had locked. They wait apart, and hold up no others.
    let mut busy = Vec::new();
    let mut backoff = Backoff::up_to(Duration::from_secs(1));
    let mut retry_at = None;
    loop {
        if retry_at.take_if(|at| *at <= Instant::now()).is_some() {
            crew.board().outbox.extend(busy.drain(..));
        }
        let (tasks, request) = take_batch(&mut crew.board());
        if tasks.is_empty() && request.abandoned.is_empty() {
            let wanted = crew.settle_wanted.notified();
            match retry_at {
                Some(at) => drop(tokio::time::timeout_at(at, wanted).await),
                None => wanted.await,
            }
            continue;
        }
        let answers = settle(crew, &request).await;
        busy.extend(conclude(crew, tasks, request, answers));
        if busy.is_empty() {
            backoff.reset();
        } else {
            retry_at.get_or_insert_with(|| Instant::now() + backoff.next_wait());
        }
    }
}

fn take_batch(board: &mut Board) -> (Vec<Done>, SettleRequest) {
    let mut single_writes = 0;
    let fitting = board
        .outbox
        .iter()
        .take(PREFETCH_TASKS)
        .take_while(|(_, outcome)| {
            single_writes += usize::from(!outcome.is_plain());
            single_writes <= SINGLE_WRITES
        });
    let count = fitting.count();
    let (tasks, outcomes): (Vec<_>, Vec<_>) = board.outbox.drain(..count).unzip();
    let claims = tasks.iter().map(|done| done.context.claim());
    let mut request = SettleRequest::new(claims.zip(outcomes));
    request.abandoned = std::mem::take(&mut board.abandoned);
    (tasks, request)
}

/// Never gives up: the alternative is to run the tasks again.
async fn settle(crew: &Crew, request: &SettleRequest) -> Vec<Settled> {
    let loop_health = &crew.loops().settle;
    let mut backoff = Backoff::default();
    loop {
        let call = async { one_each(crew.store.settle(request).await?, request.settlements.len()) };
        match loop_health.call("settle tasks", CALL_TIMEOUT, call).await {
            Ok(answers) => return answers,
            Err(_) => loop_health.sleep(backoff.next_wait()).await,
        }
    }
}

/// Reports and forgets the tasks that are settled, and answers with those that were busy.
fn conclude(
    crew: &Crew,
    tasks: Vec<Done>,
    request: SettleRequest,
    answers: Vec<Settled>,
) -> Vec<(Done, Outcome)> {
    let mut busy = Vec::new();
    let mut ended = Vec::with_capacity(tasks.len());
    for ((done, settlement), answer) in tasks.into_iter().zip(request.settlements).zip(answers) {
        let Settlement { outcome, .. } = settlement;
        let status = match answer {
            Settled::Applied(status) | Settled::AlreadySettled(status) => Some(status),
            Settled::Stale => None,
            Settled::Busy => {
                busy.push((done, outcome));
                continue;
            }
        };
        let result = done
            .run
            .as_ref()
            .map(|run| report::settled(&crew.meters[done.lane], run, &outcome, status));
        ended.push((done, status, result));
    }

    let mut board = crew.board();
    for (done, status, result) in &ended {
        board.forget(done);
        board.lanes[done.lane].due |= *status == Some(Status::Pending);
        if let Some(result) = result {
            board.counts.add(*result);
        }
    }
    board.unsettled -= request.abandoned.len();
    board.poll |= !request.abandoned.is_empty();
    drop(board);
    crew.board_changed.notify_one();
    busy
}
