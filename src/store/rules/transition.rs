//! Every change of a task's status.

use chrono::{DateTime, SecondsFormat, SubsecRound, Utc};

use super::parking::{park, park_retried, park_until_woken};
use crate::{
    Error, FailureCause, Status, TaskRecord,
    store::{ClaimRequest, Outcome, PruneRequest, Settled, Token},
    task::{
        SCHEDULE_LINE,
        limits::{ERROR_BYTES, MAX_COUNT, cut},
    },
    time::later,
};

const FAILURES_KEPT: usize = 10;
const FAILURE_BYTES: usize = 1 << 10;

/// Gives a pending task to the consumer that made `request`.
pub fn claim(task: &mut TaskRecord, request: &ClaimRequest, now: DateTime<Utc>) {
    task.status = Status::Processing;
    task.token = Some(request.token);
    task.lease = Some(request.lease);
    task.consumer = Some(request.consumer.clone());
    task.started_at = Some(now);
}

/// Why a worker's write under `token` must change nothing, or `None` if the token owns the task.
pub fn stale_answer(task: &TaskRecord, token: Token) -> Option<Settled> {
    match task.status {
        _ if task.token != Some(token) => Some(Settled::Stale),
        Status::Processing => None,
        status => Some(Settled::AlreadySettled(status)),
    }
}

/// Records how a run ended, if `token` owns the task, and gives the store's answer.
pub fn settle(
    task: &mut TaskRecord,
    token: Token,
    outcome: &Outcome,
    now: DateTime<Utc>,
) -> Settled {
    if let Some(answer) = stale_answer(task, token) {
        return answer;
    }
    if let Some(error) = outcome.error() {
        note_failure(task, error, now);
    }
    if outcome.uses_attempt() {
        task.attempts = task.attempts.saturating_add(1).min(MAX_COUNT);
    }
    if let Some(delay) = outcome.delay() {
        task.run_at = later(now, delay);
        keep_throttle(task);
    }
    task.output = outcome.output().map(str::to_owned);
    move_to(task, outcome.status(), now);
    task.failure_cause = outcome.failure_cause();
    if let (Outcome::Parked { waits }, Status::Pending) = (outcome, task.status)
        && !task.cancel_requested
    {
        park(task, waits, now);
    }
    Settled::Applied(task.status)
}

/// Saves progress, if `token` owns the task. A checkpoint that differs from the last shows that the
/// task gets further between crashes, so its count of recoveries starts again.
///
/// # Errors
///
/// [`Error::Stale`], if the token does not own the task.
pub fn checkpoint(task: &mut TaskRecord, token: Token, progress: &str) -> Result<(), Error> {
    if stale_answer(task, token).is_some() {
        return Err(Error::Stale);
    }
    if task.checkpoint.as_deref() != Some(progress) {
        (task.checkpoint, task.recoveries) = (Some(progress.to_owned()), 0);
    }
    Ok(())
}

/// Hands a task back if one of `tokens` owns it. Those claims never reached their consumer.
pub fn abandon(task: &mut TaskRecord, tokens: &[Token], now: DateTime<Utc>) {
    if tokens
        .iter()
        .any(|&token| stale_answer(task, token).is_none())
    {
        task.token = None;
        move_to(task, Status::Pending, now);
    }
}

/// Takes back a processing task whose lease is gone, and answers with its new status.
pub fn recover(task: &mut TaskRecord, max_recoveries: u32, now: DateTime<Utc>) -> Status {
    task.token = None;
    task.recoveries = task.recoveries.saturating_add(1).min(MAX_COUNT);
    if task.recoveries <= max_recoveries {
        note_failure(task, "the lease expired: its consumer died or stalled", now);
        keep_throttle(task);
        move_to(task, Status::Pending, now);
    } else {
        let times = task.recoveries;
        let error = format!("the lease expired {times} times: this task may crash its process");
        note_failure(task, &error, now);
        fail_by(task, FailureCause::Crashes, now);
    }
    task.status
}

/// Fails a task that cannot go on, with no attempt used. The answer is `false` if it has finished.
pub fn fail(task: &mut TaskRecord, error: &str, now: DateTime<Utc>) -> bool {
    if task.status.is_finished() {
        return false;
    }
    task.token = None;
    note_failure(task, error, now);
    fail_by(task, FailureCause::Error, now);
    true
}

/// Clears an expiry that has passed, unless the task is running. If it is pending, it fails as
/// expired, and the answer is `true`.
pub fn expire(task: &mut TaskRecord, now: DateTime<Utc>) -> bool {
    let has_passed = |expiry: &mut _| *expiry <= now && task.status != Status::Processing;
    let (Some(expiry), Status::Pending) = (task.expires_at.take_if(has_passed), task.status) else {
        return false;
    };
    let time = expiry.to_rfc3339_opts(SecondsFormat::Secs, true);
    let error = match task.last_error.as_ref().filter(|_| task.attempts > 0) {
        Some(cause) => format!("expired at {time} while waiting to retry after: {cause}"),
        None if task.started_at.is_some() => {
            format!("expired at {time} before it could finish: part of its work may be done")
        }
        None => format!("expired at {time} before it could run"),
    };
    task.last_error = Some(cut(error, ERROR_BYTES));
    fail_by(task, FailureCause::Expired, now);
    true
}

/// Cancels a pending task or a failed one that holds its line, or asks a running one to stop. For
/// any other the answer is `false`. A parent stays parked until its children have ended.
pub fn cancel(task: &mut TaskRecord, now: DateTime<Utc>) -> bool {
    match task.status {
        Status::Pending => move_to(task, Status::Cancelled, now),
        Status::Failed if task.holds_line => move_to(task, Status::Cancelled, now),
        Status::Processing => task.cancel_requested = true,
        _ => return false,
    }
    true
}

/// Makes a task due now, with fresh counts. The answer is `false` unless it had failed or been
/// cancelled. A store must not retry a task whose policy's key a later task has taken.
pub fn retry(task: &mut TaskRecord, now: DateTime<Utc>) -> bool {
    if !matches!(task.status, Status::Failed | Status::Cancelled) {
        return false;
    }
    task.attempts = 0;
    task.recoveries = 0;
    task.token = None;
    task.run_at = now;
    task.expires_at.take_if(|expiry| *expiry <= now);
    task.cancel_requested = false;
    task.blocked = task.serial_key.is_some();
    move_to(task, Status::Pending, now);
    park_retried(task, now);
    true
}

/// Makes a pending task due at `time`. For a parked one, or any other, the answer is `false`.
pub fn reschedule(task: &mut TaskRecord, time: DateTime<Utc>) -> bool {
    let is_pending = task.status == Status::Pending && task.parked_at.is_none();
    if is_pending {
        task.run_at = time.max(DateTime::UNIX_EPOCH).trunc_subsecs(6);
    }
    is_pending
}

/// Whether `request` may delete the task. A store must also keep it while its
/// [`hook`](TaskRecord::hook) is unfinished.
pub fn is_prunable(task: &TaskRecord, request: &PruneRequest, now: DateTime<Utc>) -> bool {
    let is_past = |finished_at| {
        (request.retention).has_passed(task.key.is_some(), task.status, finished_at, now)
            && later(finished_at, task.throttle_period()) <= now
    };
    task.finished_at.is_some_and(is_past) && !task.holds_line && request.kinds.contains(&task.kind)
}

/// Fails a task that waits to retry, since a later fire of its schedule takes its place.
pub(super) fn supersede(task: &mut TaskRecord, now: DateTime<Utc>) {
    let cause = task.last_error.as_deref().unwrap_or("an error");
    let error = format_args!("superseded by a later fire while waiting to retry after: {cause}");
    task.last_error = Some(cut(error, ERROR_BYTES));
    fail_by(task, FailureCause::Superseded, now);
}

fn fail_by(task: &mut TaskRecord, cause: FailureCause, now: DateTime<Utc>) {
    move_to(task, Status::Failed, now);
    task.failure_cause = Some(cause);
}

/// Keeps a throttled task's next run a period after its last.
fn keep_throttle(task: &mut TaskRecord) {
    let period = task.throttle_period();
    if let Some(start) = task.started_at.filter(|_| !period.is_zero()) {
        task.run_at = task.run_at.max(later(start, period));
    }
}

fn move_to(task: &mut TaskRecord, status: Status, now: DateTime<Utc>) {
    // A task that was asked to stop never waits for another run.
    let status = match status {
        Status::Pending if task.cancel_requested => Status::Cancelled,
        status => status,
    };
    if status == Status::Cancelled && !task.status.is_finished() && task.workflow().has_children {
        // A review cancels the children, and then the parent.
        set_status(task, Status::Pending, now);
        park_until_woken(task, now);
        (task.cancel_requested, task.expires_at) = (true, None);
    } else {
        set_status(task, status, now);
    }
}

pub(super) fn set_status(task: &mut TaskRecord, status: Status, now: DateTime<Utc>) {
    // The time at which a parked task would have woken means nothing once it has ended. One that
    // its timer woke is still marked while it runs, and keeps the delay that its run asks for.
    if task.parked_at.take().is_some() && task.status == Status::Pending {
        task.run_at = task.run_at.min(now);
    }
    task.status = status;
    task.finished_at = task.status.is_finished().then_some(now);
    task.blocked &= !task.status.is_finished();
    // The line of a schedule or of a key policy goes on, since its runs do not depend on each other.
    let goes_on = task.continue_on_failure || task.policy.is_some();
    let is_held = |key: &String| !goes_on && !key.starts_with(SCHEDULE_LINE);
    task.holds_line =
        task.status == Status::Failed && task.serial_key.as_ref().is_some_and(is_held);
    task.cancel_requested = false;
    task.lease = None;
    task.failure_cause = None;
    task.progress = None;
    task.expires_at.take_if(|_| status == Status::Succeeded);
}

fn note_failure(task: &mut TaskRecord, error: &str, now: DateTime<Utc>) {
    let number = task.attempts.saturating_add(1);
    let failure = task.attempt(number, now, Some(cut(error, FAILURE_BYTES)));
    let surplus = task.failures.len().saturating_sub(FAILURES_KEPT - 1);
    task.failures.drain(..surplus);
    task.failures.push(failure);
    task.last_error = Some(cut(error, ERROR_BYTES));
}
