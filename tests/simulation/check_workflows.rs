//! What must hold of workflows, dependents and shards, once every task has ended.

use std::iter::successors;

use taskwheel::{TaskRecord, prelude::*};

use crate::{
    ensure,
    history::{History, Ms, ms_at},
    workflows::{CHILDREN, Event, NAP, is_in_workflow},
    world::simulate,
};

pub(crate) fn check(history: &History) -> Result<(), String> {
    for task in history.tasks.iter().filter(|task| is_in_workflow(task)) {
        let events = events_of(history, task);
        check_values(&events).map_err(|fault| format!("{task:?} {fault}"))?;
        check_children(history, task, &events)?;
        check_targets(history, task)?;
    }
    check_overlap(history)
}

fn events_of(history: &History, task: &TaskRecord) -> Vec<(Ms, Event)> {
    let events = history.events.iter().filter(|it| it.1 == task.id);
    events.map(|&(at, _, event)| (at, event)).collect()
}

fn end_of(task: &TaskRecord) -> Ms {
    ms_at(task.finished_at.unwrap())
}

fn claims_of(history: &History, task: &TaskRecord) -> impl Iterator<Item = Ms> {
    let claims = history.claims.iter().filter(|claim| claim.1 == task.id);
    claims.map(|&(at, _)| at)
}

fn last_claim(history: &History, task: &TaskRecord, until: Ms) -> Option<Ms> {
    claims_of(history, task).filter(|&at| at <= until).max()
}

/// When a retry last reached the task at once.
fn own_retry(history: &History, task: &TaskRecord) -> Option<Ms> {
    let mut events = events_of(history, task).into_iter();
    events.rfind(|it| it.1 == Event::Retried).map(|it| it.0)
}

/// When the task or an ancestor was last retried, which may have rewritten how and when it ended.
/// An ancestor's retry reaches a task late if it has to wait for one that is stopping.
fn last_retry(history: &History, task: &TaskRecord) -> Option<Ms> {
    let family = successors(Some(task), |task| Some(history.task(task.parent?)));
    family.filter_map(|task| own_retry(history, task)).max()
}

fn check_values(events: &[(Ms, Event)]) -> Result<(), String> {
    let signals = Vec::from_iter(events.iter().filter_map(|&(_, event)| match event {
        Event::Signalled(value) => Some(value),
        _ => None,
    }));
    ensure!(signals.len() < 2, "took the signals {signals:?}");
    for &(seen_at, seen) in events {
        let Event::Saw(name, value) = seen else {
            continue;
        };
        ensure!(
            name != "signal" || value == signals.first().copied(),
            "saw {value:?} of the signals {signals:?}"
        );
        let began = events[0].0;
        ensure!(
            name != "nap" || seen_at >= began + NAP,
            "woke early, at {seen_at}"
        );
        for &(at, event) in events {
            let differs = matches!(event, Event::Saw(other, _) if other == name && event != seen);
            ensure!(!differs, "saw two values of {name}");
            ensure!(
                event != Event::Worked(name) || at <= seen_at,
                "did {name} again at {at}"
            );
        }
    }
    Ok(())
}

fn check_children(
    history: &History,
    task: &TaskRecord,
    events: &[(Ms, Event)],
) -> Result<(), String> {
    let children = Vec::from_iter(history.tasks.iter().filter(|it| it.parent == Some(task.id)));
    let expected = if task.workflow().has_children {
        CHILDREN
    } else {
        0
    };
    ensure!(
        children.len() == expected as usize,
        "{task:?} has the children {children:?}"
    );
    for (child, index) in children.iter().zip(0..) {
        let shard = child.workflow().shard.map(|shard| shard.index);
        ensure!(
            shard == task.workflow().shards.and(Some(index)),
            "{child:?} is not shard {index}"
        );
        let is_done = child.status == Status::Succeeded;
        ensure!(
            task.status != Status::Succeeded || is_done,
            "{task:?} succeeded without {child:?}"
        );
        // A parent waits for each child to end once, and not for one that an operator then retries alone.
        let is_too_late = |at| {
            at >= end_of(task) || events_of(history, child).contains(&(at, Event::ParentWasEnding))
        };
        if last_retry(history, child).is_some_and(is_too_late) {
            continue;
        }
        let is_late = claims_of(history, child).any(|at| at > end_of(task));
        let is_awaited = task.status == Status::Failed || end_of(child) <= end_of(task);
        ensure!(!is_late && is_awaited, "{child:?} went on after {task:?}");
    }
    let retried = children
        .iter()
        .filter_map(|it| last_retry(history, it))
        .max();
    let was_retried_alone =
        (children.iter()).any(|it| own_retry(history, it) > own_retry(history, task));
    // A retry that meets a run reaches the children only after that run, and so after its join.
    let is_retried_after =
        |at| retried.is_some_and(|it| it >= at || Some(it) > last_claim(history, task, at));
    for &(at, event) in events {
        if let Event::Joined { succeeded } = event
            && !was_retried_alone
            && !is_retried_after(at)
        {
            ensure!(
                children.iter().all(|child| end_of(child) <= at),
                "{task:?} joined before {children:?} had ended"
            );
            let successes = children.iter().filter(|it| it.status == Status::Succeeded);
            ensure!(
                succeeded == successes.count(),
                "{task:?} miscounted {children:?}"
            );
        }
    }
    Ok(())
}

fn check_targets(history: &History, task: &TaskRecord) -> Result<(), String> {
    let Some(dependencies) = &task.workflow().dependencies else {
        return Ok(());
    };
    let mut may_be_cancelled = events_of(history, task)
        .iter()
        .any(|it| it.1 == Event::Cancelled);
    for target in dependencies.all().map(|id| history.task(id)) {
        let (is_strict, was_retried) = (
            dependencies.after.contains(&target.id),
            last_retry(history, target).is_some(),
        );
        let has_succeeded = target.status == Status::Succeeded;
        may_be_cancelled |= is_strict && (was_retried || !has_succeeded);
        let is_met = |at| match is_strict {
            true => has_succeeded && end_of(target) <= at,
            false => was_retried || end_of(target) <= at,
        };
        ensure!(
            claims_of(history, task).all(is_met),
            "{task:?} ran before its target {target:?}"
        );
    }
    ensure!(
        task.status != Status::Cancelled || may_be_cancelled,
        "{task:?} was cancelled for no reason"
    );
    Ok(())
}

/// Under the policies that put a schedule's runs in a line, one starts when the last has ended.
fn check_overlap(history: &History) -> Result<(), String> {
    let is_in_line =
        |task: &&TaskRecord| task.workflow().shards.is_some() && task.serial_key.is_some();
    let runs = history.tasks.iter().filter(is_in_line);
    let runs = Vec::from_iter(runs.filter(|run| last_retry(history, run).is_none()));
    for [earlier, later] in runs.array_windows() {
        ensure!(
            claims_of(history, later).all(|at| end_of(earlier) <= at),
            "{later:?} overlaps {earlier:?}"
        );
    }
    Ok(())
}

#[test]
fn a_miscount_is_excused_by_an_ancestors_retry_during_the_run_but_not_before_it() {
    let has_retry = |history: &History| history.events.iter().any(|it| it.2 == Event::Retried);
    let mut histories = (0..300).map(simulate).filter(|it| !has_retry(it));
    let found = histories.find_map(|history| {
        let (task, claimed, joined) = history.events.iter().find_map(|&(at, id, event)| {
            let task = history.task(id);
            let claimed = last_claim(&history, task, at)?;
            let is_join = matches!(event, Event::Joined { .. });
            (is_join && task.parent.is_some() && claimed + 1 < at).then_some((task, claimed, at))
        })?;
        Some((task.clone(), claimed, joined, history))
    });
    let (task, claimed, joined, history) = found.expect("a child joins some time into a run");
    let verdict_with_retry_at = |at| {
        let mut history = history.clone();
        (history.events).push((at, task.parent.unwrap(), Event::Retried));
        let succeeded = CHILDREN as usize + 1;
        check_children(&history, &task, &[(joined, Event::Joined { succeeded })])
    };
    assert_eq!(verdict_with_retry_at(claimed + 1), Ok(()));
    let fault = verdict_with_retry_at(claimed - 1).unwrap_err();
    assert!(fault.contains("miscounted"), "{fault}");
}
