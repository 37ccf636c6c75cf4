//! Schedules, for people.

use chrono::{DateTime, Utc};
use taskwheel::{
    Misfire, Overlap, ScheduleReport, ScheduleRun,
    frontend::{
        Versioned,
        text::{duration, indented, or_blank, relative},
    },
};

use crate::output::{Cell, Text};

pub(super) fn list(text: &mut Text, schedules: &[Versioned], now: DateTime<Utc>) {
    if schedules.is_empty() {
        return text.line("There is no schedule.");
    }
    let reports = || schedules.iter().map(|found| &found.report);
    let rows = reports().map(|report| {
        let (schedule, last_run) = (&report.schedule, report.last_run.as_ref());
        [
            Cell::new(schedule.name()),
            Cell::maybe(schedule.get_group()),
            Cell::new(schedule.get_cron()).within(40),
            Cell::maybe(zone(report)).within(40),
            state(report),
            Cell::maybe(report.next_fire.map(|at| relative(at.to_utc(), now))),
            Cell::number(report.skips),
            Cell::maybe(last_run.map(|run| relative(run.scheduled_for, now))),
            last_run
                .map(|run| Cell::status(run.status))
                .unwrap_or_default(),
        ]
    });
    let titles = [
        "NAME",
        "GROUP",
        "CRON",
        "ZONE",
        "STATE",
        "NEXT FIRE",
        "SKIPS",
        "LAST RUN",
        "RESULT",
    ];
    text.table(titles, rows);
    let mistakes = reports()
        .filter_map(|report| Some((report.schedule.name(), Cell::new(report.error.as_ref()?))));
    if reports().any(|report| report.error.is_some()) {
        text.heading("Mistakes");
        text.facts(mistakes);
    }
}

pub(super) fn schedule(text: &mut Text, report: &ScheduleReport, now: DateTime<Utc>) {
    let schedule = &report.schedule;
    text.heading(format_args!("Schedule {}", schedule.name()));
    text.facts([
        ("State", state(report)),
        ("Mistake", Cell::maybe(report.error.as_ref()).bad()),
        ("Cron", Cell::new(schedule.get_cron())),
        ("Dialect", Cell::maybe(schedule.get_dialect())),
        ("Zone", Cell::maybe(zone(report))),
        ("Next fire", Cell::maybe(next_fire(report, now))),
        (
            "Kind",
            Cell::new(schedule.get_kind().unwrap_or(schedule.name())),
        ),
        ("Attempts", Cell::maybe(schedule.get_max_attempts())),
        (
            "Overlap",
            Cell::new(
                schedule
                    .get_overlap()
                    .unwrap_or(Overlap::default().as_str()),
            ),
        ),
        (
            "Misfire",
            Cell::new(
                schedule
                    .get_misfire()
                    .unwrap_or(Misfire::default().as_str()),
            ),
        ),
        ("Skips", Cell::new(report.skips)),
        ("Group", Cell::maybe(schedule.get_group())),
    ]);
    text.section("Description", schedule.get_description());
    text.section("Payload", schedule.get_payload_json().map(indented));
}

pub(super) fn runs(text: &mut Text, runs: &[ScheduleRun]) {
    if runs.is_empty() {
        return text.line("No run is on record.");
    }
    let rows = runs.iter().map(|run| {
        [
            Cell::number(run.task),
            Cell::new(run.scheduled_for.format("%F %T UTC")),
            Cell::maybe(run.started_at.map(|at| at.format("%F %T UTC"))),
            Cell::number(or_blank(run.duration.as_ref().map(duration))),
            Cell::status(run.status),
            Cell::maybe(run.error.as_ref()).bad(),
        ]
    });
    text.table(
        [
            "TASK",
            "FIRED FOR",
            "STARTED",
            "DURATION",
            "RESULT",
            "ERROR",
        ],
        rows,
    );
}

/// Whether and when it fires, as a sentence.
pub(super) fn outlook(report: &ScheduleReport, now: DateTime<Utc>) -> String {
    match (&report.error, next_fire(report, now)) {
        (Some(error), _) => format!("It does not fire: {error}"),
        (None, Some(next)) => format!("It fires next on {next}"),
        (None, None) if report.schedule.is_enabled() => "It has fired for the last time".to_owned(),
        (None, None) => "It does not fire until it is resumed".to_owned(),
    }
}

fn next_fire(report: &ScheduleReport, now: DateTime<Utc>) -> Option<String> {
    let at = report.next_fire?;
    Some(format!(
        "{} {} ({})",
        at.format("%a %F %T"),
        at.timezone(),
        relative(at.to_utc(), now)
    ))
}

/// Its own, or else the scheduler's.
fn zone(report: &ScheduleReport) -> Option<&str> {
    let applied = report.next_fire.map(|at| at.timezone().name());
    applied.or(report.schedule.get_timezone())
}

fn state(report: &ScheduleReport) -> Cell {
    match (&report.error, report.schedule.is_enabled()) {
        (Some(_), _) => Cell::new("invalid").bad(),
        (None, false) => Cell::new("paused").wary(),
        (None, true) => Cell::new("active"),
    }
}
