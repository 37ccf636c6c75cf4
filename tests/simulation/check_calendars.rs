//! Two schedules that nobody edits, a calendar and a fixed delay, and what must hold of their tasks.

use std::time::Duration;

use taskwheel::{TaskRecord, prelude::*};

use crate::{
    ensure,
    history::{History, Ms, ms_at, time_at},
    operator::SCHEDULES_GO_ON,
    work::PLAIN,
};

/// The instants that the calendar keeps, in seconds.
const KEPT: [Ms; 6] = [4, 6, 8, 16, 18, 20];
const DELAY: Ms = 2000;

pub(crate) fn schedules() -> [Schedule; 2] {
    let calendar = Schedule::new("calendar", "@every 2s")
        .starts_at(time_at(4000))
        .ends_at(time_at(20_000))
        .except("10-15 * * * * *")
        .jitter(Duration::from_secs(5))
        .overlap(Overlap::Allow)
        .misfire(Misfire::All);
    [calendar, Schedule::new("delay", "@after 2s")].map(|it| it.kind(PLAIN).payload(0))
}

/// The instant and the task of each fire of the schedule `name`.
fn fires<'h>(history: &'h History, name: &str) -> Vec<(Ms, &'h TaskRecord)> {
    let fire = |task: &'h TaskRecord| {
        let origin = task.origin.as_ref().filter(|it| it.schedule == name)?;
        Some((ms_at(origin.scheduled_for), task))
    };
    history.tasks.iter().filter_map(fire).collect()
}

pub(crate) fn check(history: &History) -> Result<(), String> {
    check_calendar(history)?;
    check_fixed_delay(history)
}

fn check_calendar(history: &History) -> Result<(), String> {
    let fired = Vec::from_iter(
        fires(history, "calendar")
            .iter()
            .map(|&(instant, _)| instant),
    );
    let kept = KEPT.map(|second| second * 1000);
    // A catch-up after a blackout may be cut short by the end of the simulation.
    let is_whole = fired.len() == kept.len() || !history.blackout.is_empty();
    ensure!(
        kept.starts_with(&fired) && is_whole,
        "{fired:?} are not the calendar's instants"
    );
    Ok(())
}

fn check_fixed_delay(history: &History) -> Result<(), String> {
    let mut due = 0;
    for (instant, task) in fires(history, "delay") {
        ensure!(
            instant == due && ms_at(task.created_at) >= due,
            "task {} did not keep its fixed delay, which ended at {due}",
            task.id
        );
        due = ms_at(task.finished_at.unwrap()) + DELAY;
    }
    let end = history.faults_end + SCHEDULES_GO_ON;
    ensure!(
        due + DELAY > end,
        "the fixed delay was due at {due}, and stalled"
    );
    Ok(())
}
