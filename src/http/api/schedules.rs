//! The routes about schedules.

use axum::{Json, extract::State, http::StatusCode};
use chrono::DateTime;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Answer, List};
use crate::{
    Execution, Page, Schedule, ScheduleReport, ScheduleState, TaskId,
    http::{
        App,
        changes::{Changes, next_fires, version},
        extract::{JsonBody, Name, Query, present},
        failure::Failure,
    },
};

#[derive(Serialize)]
pub(super) struct Versioned {
    #[serde(flatten)]
    report: ScheduleReport,
    version: String,
}

impl From<ScheduleReport> for Versioned {
    fn from(report: ScheduleReport) -> Self {
        let version = version(&report.schedule);
        Self { report, version }
    }
}

/// `None` keeps a setting, and `Some(None)` restores its default.
type Setting<T> = Option<Option<T>>;

/// The body of a creation or an edit.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Fields {
    name: Option<String>,
    version: Option<String>,
    cron: Option<String>,
    enabled: Option<bool>,
    #[serde(deserialize_with = "present")]
    dialect: Setting<String>,
    #[serde(deserialize_with = "present")]
    timezone: Setting<String>,
    #[serde(deserialize_with = "present")]
    kind: Setting<String>,
    #[serde(deserialize_with = "present")]
    payload: Setting<Box<RawValue>>,
    #[serde(deserialize_with = "present")]
    max_attempts: Setting<u32>,
    #[serde(deserialize_with = "present")]
    group: Setting<String>,
    #[serde(deserialize_with = "present")]
    description: Setting<String>,
    #[serde(deserialize_with = "present")]
    overlap: Setting<String>,
    #[serde(deserialize_with = "present")]
    misfire: Setting<String>,
}

impl Fields {
    /// Built afresh, so that a row which could not be mapped can be mended.
    fn over(&self, old: &Schedule) -> Schedule {
        fn text<'a>(new: &'a Setting<String>, old: Option<&'a str>) -> &'a str {
            new.as_ref()
                .map_or(old, Option::as_deref)
                .unwrap_or_default()
        }
        let payload = self.payload.as_ref();
        let payload = payload.map_or(old.get_payload(), |new| new.as_deref().map(RawValue::get));
        let name = self.name.as_deref().unwrap_or(old.name());
        Schedule::new(name, self.cron.as_deref().unwrap_or(old.get_cron()))
            .enabled(self.enabled.unwrap_or(old.is_enabled()))
            .dialect(text(&self.dialect, old.get_dialect()))
            .timezone(text(&self.timezone, old.get_timezone()))
            .kind(text(&self.kind, old.get_kind()))
            .payload_json(payload.unwrap_or_default())
            .max_attempts(self.max_attempts.unwrap_or(old.get_max_attempts()))
            .group(text(&self.group, old.get_group()))
            .description(text(&self.description, old.get_description()))
            .overlap(text(&self.overlap, old.get_overlap()))
            .misfire(text(&self.misfire, old.get_misfire()))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Group {
    group: Option<String>,
}

pub(super) async fn list(
    State(app): State<App>,
    Query(Group { group }): Query<Group>,
) -> Answer<List<Versioned>> {
    let reports = app.operations.list_schedules(group.as_deref()).await?;
    let items = reports.into_iter().map(Versioned::from).collect();
    Ok(Json(List { items }))
}

pub(super) async fn find(State(app): State<App>, Name(name): Name) -> Answer<Versioned> {
    Ok(Json(app.operations.find_schedule(&name).await?.into()))
}

pub(super) async fn create(
    changes: Changes,
    JsonBody(fields): JsonBody<Fields>,
) -> Result<(StatusCode, Json<Versioned>), Failure> {
    let schedule = fields.over(&Schedule::new("", ""));
    let name = Name(schedule.name().to_owned());
    changes.create_schedule(schedule).await?;
    Ok((StatusCode::CREATED, find(State(changes.app), name).await?))
}

pub(super) async fn edit(
    changes: Changes,
    Name(name): Name,
    JsonBody(fields): JsonBody<Fields>,
) -> Answer<Versioned> {
    let missing = || Failure::invalid("version", "it is missing: send the one that you last read");
    let seen = fields.version.as_deref().ok_or_else(missing)?;
    changes
        .edit_schedule(&name, seen, |old| fields.over(old))
        .await?;
    find(State(changes.app), Name(name)).await
}

pub(super) async fn pause(
    paused: bool,
    changes: Changes,
    Name(name): Name,
) -> Result<StatusCode, Failure> {
    changes.pause_schedule(&name, paused).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn delete(changes: Changes, Name(name): Name) -> Result<StatusCode, Failure> {
    changes.delete_schedule(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize)]
pub(super) struct Run {
    task: Option<TaskId>,
    skipped: bool,
}

pub(super) async fn run_now(changes: Changes, Name(name): Name) -> Answer<Run> {
    let task = changes.run_now(&name).await?;
    let skipped = task.is_none();
    Ok(Json(Run { task, skipped }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Paging {
    cursor: Option<TaskId>,
    limit: Option<usize>,
}

pub(super) async fn history(
    State(app): State<App>,
    Name(name): Name,
    Query(Paging { cursor, limit }): Query<Paging>,
) -> Answer<Page<Execution>> {
    Ok(Json(
        app.operations
            .history(&name, cursor, limit.unwrap_or(50))
            .await?,
    ))
}

pub(super) async fn refresh(changes: Changes) -> Answer<List<ScheduleState>> {
    let items = changes.refresh().await?;
    Ok(Json(List { items }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Terms {
    cron: String,
    #[serde(default)]
    dialect: String,
    #[serde(default)]
    timezone: String,
}

pub(super) async fn fires(
    State(app): State<App>,
    Query(terms): Query<Terms>,
) -> Answer<List<DateTime<Tz>>> {
    let schedule = Schedule::new("preview", terms.cron)
        .dialect(terms.dialect)
        .timezone(terms.timezone);
    let items = next_fires(&app, &schedule, app.now().await?)?;
    Ok(Json(List { items }))
}
