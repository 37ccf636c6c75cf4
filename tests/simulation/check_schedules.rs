//! What must hold of the schedules, judged by the operator's edits and the moves of the cursors.

use taskwheel::prelude::*;

use crate::{
    check_tasks::at_most,
    ensure,
    history::{History, Move, Ms, ScheduleHistory, ms_at},
    operator::SCHEDULES_GO_ON,
};

const MISFIRE: Ms = 60_000;
/// How late a process may be for an instant, and still trust that it has seen every edit.
const LONGEST_OVERSLEEP: Ms = 5000;
/// How long after the faults end the schedulers may take to be on time again.
const RECOVERY: Ms = 5000;

pub(crate) fn check(history: &History) -> Result<(), String> {
    for schedule in &history.schedules {
        let named = |fault| format!("{}: {fault}", schedule.name);
        check_schedule(history, schedule).map_err(named)?;
    }
    Ok(())
}

fn check_schedule(history: &History, schedule: &ScheduleHistory) -> Result<(), String> {
    for pair in schedule.moves.windows(2) {
        let (last, step) = (&pair[0], &pair[1]);
        match step.version {
            Some(version) => check_fire(schedule, last, step, version)?,
            None if step.through == last.through => check_new_terms(schedule, last, step)?,
            None => ensure!(
                schedule.misfire == Misfire::Skip && step.at > step.through + MISFIRE,
                "{step:?} missed instants with no reason"
            ),
        }
    }
    check_overlap(history, schedule)?;
    check_on_time_again(history, schedule)
}

fn check_fire(
    schedule: &ScheduleHistory,
    last: &Move,
    step: &Move,
    version: usize,
) -> Result<(), String> {
    let (instant, versions) = (step.through, &schedule.versions);
    ensure!(instant > last.through, "{step:?} fires twice");
    ensure!(instant <= step.at, "{step:?} is early");
    let period = versions[version]
        .period
        .filter(|period| instant.is_multiple_of(*period));
    let period = period.ok_or_else(|| format!("{step:?} is no instant of its schedule"))?;
    let replaced = versions.get(version + 1).map_or(Ms::MAX, |next| next.from);
    ensure!(
        instant <= replaced,
        "{step:?} fires on terms that had been replaced"
    );

    let previous = instant - period;
    let is_misfire = schedule.misfire != Misfire::All && step.at > previous + MISFIRE;
    // A fire may be the first write after edits that left the terms as they were.
    let is_before_edit = previous <= step.since && versions.iter().any(|it| it.from == step.since);
    ensure!(
        previous <= last.through.max(last.since) || is_misfire || is_before_edit,
        "{step:?} missed {previous}"
    );

    // Terms that went away and came back are taken for unchanged only if nobody wrote that down,
    // or the fire is too prompt for the process to doubt itself.
    let same = versions[..=version]
        .iter()
        .rev()
        .take_while(|it| it.period == Some(period));
    let edited = same.last().unwrap().from;
    let has_returned = versions
        .iter()
        .any(|it| it.period == Some(period) && it.from <= instant);
    let counts = match is_for(&last.terms, period) {
        true => instant > last.since && has_returned,
        false => instant >= edited || (has_returned && edited <= instant + LONGEST_OVERSLEEP),
    };
    ensure!(
        counts,
        "{step:?} makes up an instant from before the edit at {edited}"
    );
    Ok(())
}

fn is_for(terms: &str, period: Ms) -> bool {
    terms
        .to_lowercase()
        .ends_with(&format!(" {}s", period / 1000))
}

/// New terms give up the instants that are still to fire, so they need a reason.
fn check_new_terms(schedule: &ScheduleHistory, last: &Move, step: &Move) -> Result<(), String> {
    let was_edited = schedule
        .versions
        .iter()
        .any(|it| (last.since..=step.at).contains(&it.from));
    ensure!(
        step.terms != last.terms || was_edited,
        "{step:?} starts anew with no edit"
    );
    Ok(())
}

fn check_overlap(history: &History, schedule: &ScheduleHistory) -> Result<(), String> {
    let is_its = |task: &_| {
        history
            .schedule_of(task)
            .is_some_and(|it| it.name == schedule.name)
    };
    for step in schedule
        .moves
        .iter()
        .filter(|step| step.answer == Fired::Skipped)
    {
        let mut tasks = history.tasks.iter().filter(|task| is_its(task));
        let overlaps = tasks.any(|task| {
            (ms_at(task.created_at)..=ms_at(task.finished_at.unwrap())).contains(&step.at)
        });
        ensure!(
            schedule.overlap == Overlap::Skip && overlaps,
            "{step:?} overlaps nothing"
        );
    }
    match schedule.overlap {
        Overlap::Allow => Ok(()),
        _ => at_most(1, &history.runs_where(is_its)),
    }
}

fn check_on_time_again(history: &History, schedule: &ScheduleHistory) -> Result<(), String> {
    let is_catching_up = schedule.misfire == Misfire::All && !history.blackout.is_empty();
    let last = schedule.versions[schedule.versions.len() - 2];
    let Some(period) = last.period.filter(|_| !is_catching_up) else {
        return Ok(());
    };
    let first = (history.faults_end + RECOVERY).next_multiple_of(period);
    // A poison may take a process down at the very instant.
    let leeway = 200;
    for instant in (first..history.faults_end + SCHEDULES_GO_ON - leeway).step_by(period as usize) {
        let is_on_time = |step: &Move| step.through == instant && step.at <= instant + leeway;
        ensure!(
            schedule.moves.iter().any(is_on_time),
            "{instant} was missed after the faults ended"
        );
    }
    Ok(())
}
