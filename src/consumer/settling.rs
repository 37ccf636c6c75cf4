//! The loop that writes outcomes back.

use std::time::Duration;

use tokio::time::Instant;

use super::{outbox::EndedClaim, report, shared::Shared};
use crate::{
    health::CALL_TIMEOUT,
    store::{Outcome, SettleRequest, Settled, Settlement, one_each},
    time::Backoff,
};

/// Settles whatever finished while the last call was in flight. So batches grow with the load,
/// and a lone task waits for no timer.
pub(super) async fn settle_tasks(shared: &Shared) {
    // Tasks that another transaction had locked wait apart, and hold up no others.
    let mut busy = Vec::new();
    let mut backoff = Backoff::up_to(Duration::from_secs(1));
    let mut retry_at = None;
    loop {
        if retry_at.take_if(|at| *at <= Instant::now()).is_some() {
            let mut held = shared.held();
            for (ended, outcome) in busy.drain(..) {
                held.settle_again(ended, outcome);
            }
        }
        let (tasks, request) = shared.held().take_batch();
        if tasks.is_empty() && request.abandoned.is_empty() {
            let wanted = shared.settle_wanted.notified();
            match retry_at {
                Some(at) => drop(tokio::time::timeout_at(at, wanted).await),
                None => wanted.await,
            }
            continue;
        }
        let answers = settle(shared, &request).await;
        busy.extend(apply_answers(shared, tasks, request, answers));
        if busy.is_empty() {
            backoff.reset();
        } else {
            retry_at.get_or_insert_with(|| Instant::now() + backoff.next_wait());
        }
    }
}

/// Retries until the store answers, since giving up would run the tasks again.
async fn settle(shared: &Shared, request: &SettleRequest) -> Vec<Settled> {
    let loop_health = &shared.loops().settle;
    let mut backoff = Backoff::default();
    loop {
        let call = async {
            one_each(
                shared.store.settle(request).await?,
                request.settlements.len(),
            )
        };
        match loop_health.call("settle tasks", CALL_TIMEOUT, call).await {
            Ok(answers) => return answers,
            Err(_) => loop_health.sleep(backoff.next_wait()).await,
        }
    }
}

/// Reports and forgets the tasks that are settled, and returns those that were busy.
fn apply_answers(
    shared: &Shared,
    tasks: Vec<EndedClaim>,
    request: SettleRequest,
    answers: Vec<Settled>,
) -> Vec<(EndedClaim, Outcome)> {
    let mut busy = Vec::new();
    let mut settled = Vec::with_capacity(tasks.len());
    for ((ended, settlement), answer) in tasks.into_iter().zip(request.settlements).zip(answers) {
        let Settlement { outcome, .. } = settlement;
        let status = match answer {
            Settled::Applied(status) | Settled::AlreadySettled(status) => Some(status),
            Settled::Stale => None,
            Settled::Busy => {
                busy.push((ended, outcome));
                continue;
            }
        };
        let result = ended
            .run
            .as_ref()
            .map(|run| report::settled(&shared.metrics[ended.lane], run, &outcome, status));
        settled.push((ended, status, result));
    }

    let mut held = shared.held();
    for (ended, status, result) in &settled {
        held.forget(ended, *status, *result);
    }
    held.forget_abandoned(request.abandoned.len());
    drop(held);
    shared.held_changed.notify_one();
    busy
}
