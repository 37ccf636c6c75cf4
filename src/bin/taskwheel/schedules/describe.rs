//! Schedules, for people.

use chrono::{DateTime, Utc};
use taskwheel::{
    Backfill, EditedField, Misfire, Overlap, ScheduleReport, ScheduleRun,
    frontend::{
        Versioned,
        text::{duration, indented, or_blank, or_default, relative},
    },
};

use crate::output::{Cell, Text, counted};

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
            Cell::maybe(
                report
                    .next_fire
                    .map(|at| relative(at.to_utc(), now))
                    .or_else(|| after_run(report)),
            ),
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
    let findings = reports().flat_map(|report| &report.findings);
    if findings.clone().next().is_some() {
        text.heading("Troubles");
        text.facts(findings.map(|finding| {
            let name = finding.schedule.as_deref().unwrap_or_default();
            (name, Cell::new(&finding.message))
        }));
    }
    let edited = reports().filter(|report| !report.edited.is_empty());
    if edited.clone().next().is_some() {
        text.heading("Changed from the code");
        text.facts(edited.map(|report| {
            let fields = Vec::from_iter(report.edited.iter().map(|field| field.as_str()));
            (report.schedule.name(), Cell::new(fields.join(", ")))
        }));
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
        (
            "Next fire",
            Cell::maybe(next_fire(report, now).or_else(|| after_run(report))),
        ),
        ("Starts", Cell::maybe(schedule.get_starts_at())),
        ("Ends", Cell::maybe(schedule.get_ends_at())),
        ("Jitter", Cell::maybe(schedule.get_jitter())),
        ("Shards", Cell::maybe(schedule.get_shards())),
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
    text.section("Except", schedule.get_except());
    text.section("Description", schedule.get_description());
    text.section("Payload", schedule.get_payload_json().map(indented));
    let edited = report.edited_fields();
    if !edited.is_empty() {
        let cell = |value: &str| Cell::new(or_default(value)).within(60);
        let row = |it: &EditedField| [Cell::new(it.field), cell(&it.value), cell(&it.declared)];
        text.heading("Changed from the code");
        text.table(["FIELD", "NOW", "IN THE CODE"], edited.iter().map(row));
    }
    if !report.findings.is_empty() {
        text.heading("Troubles");
        report
            .findings
            .iter()
            .for_each(|finding| text.line(finding));
    }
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

/// Whether and when the schedule fires, as a sentence.
pub(super) fn forecast(report: &ScheduleReport, now: DateTime<Utc>) -> String {
    if let Some(when) = after_run(report) {
        return format!("It fires next {when} has ended");
    }
    match (&report.error, next_fire(report, now)) {
        (Some(error), _) => format!("It does not fire: {error}"),
        (None, Some(next)) if report.unread => {
            format!("No live scheduler reads it; with one, it would fire on {next}")
        }
        (None, Some(next)) => format!("It fires next on {next}"),
        (None, None) if report.ended => "It has ended, and will not fire again".to_owned(),
        // A finding then says that schedulers read other rows in place of this one.
        (None, None) if report.unread && !report.findings.is_empty() => {
            "No live scheduler reads this row".to_owned()
        }
        (None, None) => "It does not fire until it is resumed".to_owned(),
    }
}

/// What a backfill did or would do, as sentences.
pub(super) fn backfill(backfill: &Backfill, is_dry_run: bool) -> String {
    let instants = &backfill.instants;
    let Some((first, last)) = instants.first().zip(instants.last()) else {
        return "The schedule has no past instant in that period.".to_owned();
    };
    let found = format!(
        "The period has {}, from {} to {} {}.",
        counted(instants.len() as u64, "instant"),
        first.format("%a %F %T"),
        last.format("%a %F %T"),
        last.timezone()
    );
    let tasks = counted(backfill.added as u64, "task");
    match instants.len() - backfill.added {
        _ if is_dry_run => format!("{found} Nothing was enqueued."),
        0 => format!("{found} Enqueued {tasks}."),
        rest => format!("{found} Enqueued {tasks}; {rest} had one from an earlier backfill."),
    }
}

fn after_run(report: &ScheduleReport) -> Option<String> {
    Some(format!(
        "{} after its run",
        duration(&report.delay_after_run()?)
    ))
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
        (None, _) if report.ended => Cell::new("ended"),
        (None, true) if report.unread => Cell::new("active, no scheduler").wary(),
        (None, false) => Cell::new("paused").wary(),
        (None, true) => Cell::new("active"),
    }
}
