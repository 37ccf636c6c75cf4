//! The loop that writes outcomes back.

use std::time::Duration;

use tokio::time::Instant;

use super::{outbox::EndedClaim, report, shared::Shared};
use crate::{
    Error,
    health::CALL_TIMEOUT,
    store::{Outcome, SettleRequest, Settled, Settlement, one_each},
    time::Backoff,
};

/// How long a busy consumer waits after a call that had nothing to write, as when handlers use
/// `complete_in`. Such calls would otherwise follow each other, and slow those handlers.
const PAUSE_AFTER_NO_WRITE: Duration = Duration::from_millis(25);

/// Settles whatever finished while the last call was in flight. So batches grow with the load,
/// and a lone task waits for no timer.
pub(super) async fn settle_tasks(shared: &Shared) {
    // Tasks that another transaction had locked wait apart, and hold up no others.
    let mut busy = Vec::new();
    let mut while_busy = Backoff::up_to(Duration::from_secs(1));
    let mut retry_at = None;
    let mut after_failure = Backoff::default();
    loop {
        if retry_at.take_if(|at| *at <= Instant::now()).is_some() {
            let mut held = shared.held();
            for (ended, outcome) in busy.drain(..) {
                held.outbox().push(ended, outcome);
            }
        }
        let (tasks, request) = shared.held().outbox().take_batch();
        if tasks.is_empty() && request.abandoned.is_empty() {
            let wanted = shared.settle_wanted.notified();
            match retry_at {
                Some(at) => drop(tokio::time::timeout_at(at, wanted).await),
                None => wanted.await,
            }
            continue;
        }
        // The outbox has room again, which the claim loop may be waiting for.
        shared.held_changed.notify_one();
        match settle(shared, &request).await {
            Ok(answers) => {
                after_failure.reset();
                let is_known = |answer: &Settled| matches!(answer, Settled::AlreadySettled(_));
                let wrote_nothing = request.abandoned.is_empty() && answers.iter().all(is_known);
                busy.extend(apply_answers(shared, tasks, request, answers));
                if wrote_nothing && shared.held().has_backlog() {
                    shared.loops().settle.sleep(PAUSE_AFTER_NO_WRITE).await;
                }
            }
            // The loop never gives up, since that would run the tasks again.
            Err(error) => {
                shared.held().outbox().put_back(tasks, request, &error);
                shared.loops().settle.sleep(after_failure.next_wait()).await;
            }
        }
        if busy.is_empty() {
            while_busy.reset();
        } else {
            retry_at.get_or_insert_with(|| Instant::now() + while_busy.next_wait());
        }
    }
}

async fn settle(shared: &Shared, request: &SettleRequest) -> Result<Vec<Settled>, Error> {
    let (count, sent) = (request.settlements.len(), Instant::now());
    let call = async { one_each(shared.store.settle(request).await?, count) };
    let answers = shared
        .loops()
        .settle
        .call("settle tasks", CALL_TIMEOUT, call)
        .await?;
    shared.held().outbox().batch_written(count, sent.elapsed());
    Ok(answers)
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
