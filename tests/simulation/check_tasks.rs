//! What must hold of the tasks, judged by the handlers' own records.

use taskwheel::{TaskRecord, chrono::DateTime, prelude::*};

use crate::{
    ensure,
    history::{End, History, Ms, Run, ms_at},
    work::{CLUSTER_LIMIT, LIMITED, MAX_ATTEMPTS, NARROW, PACED, PER_SECOND, PLAIN, POISON},
    workflows::is_in_workflow,
};

const MAX_RECOVERIES: u32 = 5;

pub(crate) fn check(history: &History) -> Result<(), String> {
    let is_stranded =
        |task: &&TaskRecord| task.status == Status::Pending && task.parked_at.is_some();
    let stranded = history.tasks.iter().rfind(is_stranded);
    ensure!(stranded.is_none(), "{stranded:?} is stranded");
    let unfinished = history.tasks.iter().find(|task| !task.status.is_finished());
    ensure!(unfinished.is_none(), "{unfinished:?} never ended");
    for task in history.tasks.iter().filter(|task| !is_in_workflow(task)) {
        let runs = history.runs_where(|other| other.id == task.id);
        if task.finished_at == Some(DateTime::UNIX_EPOCH) {
            let is_untouched = runs.is_empty() && task.hook.is_none();
            ensure!(is_untouched, "the imported {task:?} ran or called a hook");
            continue;
        }
        check_owners(task, &runs)?;
        // A replacement starts the counts again.
        if history
            .replacements
            .iter()
            .filter(|it| it.1 == task.id)
            .count()
            < 2
        {
            check_attempts(task, &runs)?;
        }
        ensure!(
            has_reason_to_end(history, task, &runs),
            "{task:?} ended so for no reason"
        );
        check_turn(history, task, &runs)?;
        check_hooks(history, task)?;
        let late = runs
            .iter()
            .find(|run| expiry(task).is_some_and(|at| run.started > at));
        ensure!(late.is_none(), "{late:?} began after {task:?} had expired");
    }
    check_replacements(history)?;
    check_limits(history)
}

/// A run of the key starts after its last enqueue. That its runs never overlap is [`check_turn`]'s.
fn check_replacements(history: &History) -> Result<(), String> {
    let Some(&(at, id)) = history.replacements.last() else {
        return Ok(());
    };
    let (task, runs) = (history.task(id), history.runs_where(|task| task.id == id));
    ensure!(
        runs.iter().any(|run| run.started >= at) || task.recoveries > MAX_RECOVERIES,
        "{task:?} did not run after it was enqueued at {at}"
    );
    Ok(())
}

fn has_successor(history: &History, task: &TaskRecord) -> bool {
    let finished = ms_at(task.finished_at.unwrap());
    let mut replacements = history.replacements.iter();
    task.policy.is_some() && replacements.any(|&(at, id)| id > task.id && at <= finished)
}

/// The store clears an expiry that has passed, so the operator notes it in the metadata too.
fn expiry(task: &TaskRecord) -> Option<Ms> {
    let life = task
        .metadata
        .get("life")
        .filter(|_| task.hook_for.is_none())?;
    Some(ms_at(task.created_at) + life.parse::<Ms>().unwrap())
}

fn check_hooks(history: &History, task: &TaskRecord) -> Result<(), String> {
    let hooks = history
        .tasks
        .iter()
        .filter(|hook| hook.hook_for == Some(task.id))
        .count();
    let has_hook = task.kind == PLAIN && task.hook_for.is_none();
    let expected = match task.status {
        Status::Failed if has_hook => 1..=1,
        // The operator cancels a failed task that holds its line.
        Status::Cancelled if has_hook && history.cancels.contains(&task.id) => 0..=1,
        _ => 0..=0,
    };
    ensure!(expected.contains(&hooks), "{task:?} has {hooks} hooks");
    Ok(())
}

fn check_owners(task: &TaskRecord, runs: &[&Run]) -> Result<(), String> {
    for pair in runs.windows(2) {
        ensure!(pair[0].until <= pair[1].started, "two owners: {pair:?}");
    }
    let finished = ms_at(task.finished_at.unwrap());
    let late = runs.iter().find(|run| run.until > finished);
    ensure!(
        late.is_none(),
        "{task:?} ran after it had finished: {late:?}"
    );
    Ok(())
}

/// Whether the run was a failure of the handler's own, after which another attempt may follow.
fn is_failure(run: &Run) -> bool {
    match run.end {
        // The failure of a whole batch never uses a last attempt.
        _ if run.is_shared && run.attempt == MAX_ATTEMPTS => false,
        End::Erred => run.cancel_reason.is_none(),
        End::Panicked => run.cancel_reason != Some(CancelReason::Cancelled),
        End::Dropped => run.cancel_reason == Some(CancelReason::TimedOut),
        _ => false,
    }
}

fn uses_attempt(run: &Run) -> bool {
    is_failure(run) || run.end == End::Succeeded || (run.end == End::GaveUp && !run.is_shared)
}

/// Only a failure uses an attempt, and only an expired lease makes a result go unrecorded.
fn check_attempts(task: &TaskRecord, runs: &[&Run]) -> Result<(), String> {
    let used = runs
        .iter()
        .map(|run| run.attempt - 1)
        .chain([task.attempts]);
    let used = Vec::from_iter(used);
    ensure!(
        used[0] == 0 && task.attempts <= MAX_ATTEMPTS,
        "the attempts of {task:?} are {used:?}"
    );
    let mut unrecorded = 0;
    for (index, run) in runs.iter().enumerate() {
        let is_last = index + 1 == runs.len();
        if used[index + 1] == used[index] {
            unrecorded += u32::from(uses_attempt(run));
            continue;
        }
        let may_use_one = if is_last {
            uses_attempt(run)
        } else {
            is_failure(run)
        };
        ensure!(
            may_use_one && used[index + 1] == used[index] + 1,
            "the attempts of {task:?} are {used:?}, after {run:?}"
        );
    }
    ensure!(
        unrecorded <= task.recoveries,
        "{unrecorded} results of {task:?} were not recorded"
    );
    Ok(())
}

fn has_reason_to_end(history: &History, task: &TaskRecord, runs: &[&Run]) -> bool {
    let recorded = runs.last().filter(|run| run.attempt == task.attempts);
    let ended = |end| recorded.is_some_and(|run| run.end == end);
    let failed = recorded.is_some_and(|run| is_failure(run));
    let overlap = history.schedule_of(task).map(|schedule| schedule.overlap);
    let may_supersede = matches!(overlap, Some(Overlap::Skip | Overlap::Replace));
    let error = task.last_error.as_deref().unwrap_or_default();
    match task.status {
        Status::Succeeded => ended(End::Succeeded),
        Status::Cancelled => {
            history.cancels.contains(&task.id)
                || overlap == Some(Overlap::Replace)
                || has_successor(history, task)
        }
        _ if error.starts_with("expired") => {
            expiry(task).is_some_and(|at| at <= ms_at(task.finished_at.unwrap()))
        }
        _ if task.recoveries > MAX_RECOVERIES => {
            task.kind == POISON || met_other_faults(history, task)
        }
        _ if error.starts_with("superseded") => may_supersede && task.attempts > 0,
        _ => ended(End::GaveUp) || (failed && task.attempts == MAX_ATTEMPTS),
    }
}

/// From its second recovery on, a task shares no process with a poison that is suspected too. So
/// a poison's neighbour runs out of recoveries only if other faults add to them.
fn met_other_faults(history: &History, task: &TaskRecord) -> bool {
    let claims = history.claims.iter().filter(|&&(_, id)| id == task.id);
    claims.filter(|&&(at, _)| at < history.faults_end).count() >= 2
}

fn check_turn(history: &History, task: &TaskRecord, runs: &[&Run]) -> Result<(), String> {
    let (Some(first), Some(_)) = (runs.first(), &task.serial_key) else {
        return Ok(());
    };
    let earlier = history.tasks.iter().take_while(|other| other.id < task.id);
    for ahead in earlier.filter(|other| other.serial_key == task.serial_key) {
        let finished = ms_at(ahead.finished_at.unwrap());
        // The operator cancels each failed task that holds its line, so none of those stays failed.
        let may_fail =
            ahead.continue_on_failure || ahead.policy.is_some() || ahead.origin.is_some();
        ensure!(
            finished <= first.started && (may_fail || ahead.status != Status::Failed),
            "{first:?} is out of turn, before {ahead:?}"
        );
    }
    Ok(())
}

fn check_limits(history: &History) -> Result<(), String> {
    at_most(
        CLUSTER_LIMIT,
        &history.runs_where(|task| task.kind == LIMITED),
    )?;
    for node in 0..=history.runs.iter().map(|run| run.node).max().unwrap_or(0) {
        for (limit, kind) in [(history.concurrency, None), (1, Some(NARROW))] {
            let mut runs = history.runs_where(|task| kind.is_none_or(|kind| task.kind == kind));
            runs.retain(|run| run.node == node && run.takes_slot);
            at_most(limit, &runs)?;
        }
    }
    evenly_spaced(history, 1000 / Ms::from(PER_SECOND), |task| {
        task.kind == PACED
    })
}

/// Checks that the claims of the tasks that pass `of` come no more often than once in each `pace`.
pub(crate) fn evenly_spaced(
    history: &History,
    pace: Ms,
    of: impl Fn(&TaskRecord) -> bool,
) -> Result<(), String> {
    const SLACK: Ms = 50;
    let paced = history
        .claims
        .iter()
        .filter(|&&(_, id)| of(history.task(id)));
    let mut evenly_spaced = 0;
    for &(at, id) in paced {
        ensure!(
            at + SLACK >= evenly_spaced,
            "task {id} was claimed at {at}, faster than its rate"
        );
        evenly_spaced = evenly_spaced.max(at) + pace;
    }
    Ok(())
}

pub(crate) fn at_most(limit: usize, runs: &[&Run]) -> Result<(), String> {
    for (index, run) in runs.iter().enumerate() {
        let others = runs[..index]
            .iter()
            .filter(|other| other.until > run.started);
        ensure!(others.count() < limit, "over {limit} at once, with {run:?}");
    }
    Ok(())
}
