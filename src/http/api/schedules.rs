//! The routes about schedules.

use axum::{Extension, Json, extract::State, http::StatusCode};
use chrono::DateTime;
use serde::Deserialize;

use super::Answer;
use crate::{
    Backfill, Page, Schedule, ScheduleField, ScheduleReport, ScheduleRun, ScheduleState, TaskId,
    Tz,
    frontend::{BackfillRequest, Changed, List, RunNow, ScheduleEdit, Versioned},
    http::{
        App, Operator, PREVIEWED_FIRES,
        changes::Changes,
        extract::{Fields, JsonBody, Name, NoQuery, Query},
        failure::Failure,
    },
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Group {
    group: Option<String>,
}

/// The version is a hash, against which a short secret could be guessed. So an operator who may
/// not edit gets that of the masked schedule.
fn masked(app: &App, may_write: bool, report: ScheduleReport) -> Versioned {
    if !may_write {
        return app.masked(report).into();
    }
    let mut versioned = Versioned::from(report);
    versioned.report = app.masked(versioned.report);
    versioned
}

/// The schedule as it is after a change.
async fn saved(Changes { app, .. }: &Changes, name: &str) -> Answer<Versioned> {
    Ok(Json(masked(
        app,
        true,
        app.operations.find_schedule(name).await?,
    )))
}

pub(super) async fn list(
    State(app): State<App>,
    Extension(operator): Extension<Operator>,
    Query(Group { group }): Query<Group>,
) -> Answer<List<Versioned>> {
    let reports = app.operations.list_schedules(group.as_deref()).await?;
    let shown = |report| masked(&app, operator.may_write(), report);
    let items = reports.into_iter().map(shown).collect();
    Ok(Json(List { items }))
}

pub(super) async fn find(
    State(app): State<App>,
    Extension(operator): Extension<Operator>,
    Name(name): Name,
) -> Answer<Versioned> {
    let report = app.operations.find_schedule(&name).await?;
    Ok(Json(masked(&app, operator.may_write(), report)))
}

pub(super) async fn reveal(changes: Changes, Name(name): Name) -> Answer<Versioned> {
    Ok(Json(changes.reveal_schedule(&name).await?.into()))
}

pub(super) async fn create(
    changes: Changes,
    JsonBody(fields): JsonBody<ScheduleEdit>,
) -> Result<(StatusCode, Json<Versioned>), Failure> {
    let schedule = fields.over(&Schedule::new("", ""));
    let name = schedule.name().to_owned();
    changes.create_schedule(schedule).await?;
    Ok((StatusCode::CREATED, saved(&changes, &name).await?))
}

pub(super) async fn edit(
    changes: Changes,
    Name(name): Name,
    JsonBody(fields): JsonBody<ScheduleEdit>,
) -> Answer<Versioned> {
    let missing = || Failure::invalid("version", "it is missing: send the one that you last read");
    let seen = fields.version.as_deref().ok_or_else(missing)?;
    changes
        .edit_schedule(&name, seen, |old| fields.over(old))
        .await?;
    saved(&changes, &name).await
}

pub(super) async fn pause(
    paused: bool,
    changes: Changes,
    Name(name): Name,
) -> Result<StatusCode, Failure> {
    changes.pause_schedule(&name, paused).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn restore(
    changes: Changes,
    Name(name): Name,
    Query(fields): Query<Fields>,
) -> Answer<Versioned> {
    changes.restore_schedule(&name, &fields.names()).await?;
    saved(&changes, &name).await
}

pub(super) async fn reset(changes: Changes, Name(name): Name) -> Answer<Changed> {
    let count = changes.reset_schedule(&name).await?;
    Ok(Json(Changed { count }))
}

pub(super) async fn delete(changes: Changes, Name(name): Name) -> Result<StatusCode, Failure> {
    changes.delete_schedule(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn run_now(changes: Changes, Name(name): Name) -> Answer<RunNow> {
    Ok(Json(changes.run_now(&name).await?))
}

pub(super) async fn backfill(
    changes: Changes,
    Name(name): Name,
    _: NoQuery,
    JsonBody(request): JsonBody<BackfillRequest>,
) -> Answer<Backfill> {
    Ok(Json(changes.backfill(&name, &request).await?))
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
) -> Answer<Page<ScheduleRun>> {
    let runs = app
        .operations
        .schedule_history(&name, cursor, limit.unwrap_or(50));
    Ok(Json(app.masked(runs.await?)))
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
    #[serde(default)]
    starts_at: String,
    #[serde(default)]
    ends_at: String,
    #[serde(default)]
    except: String,
}

pub(super) async fn fires(
    State(app): State<App>,
    Query(terms): Query<Terms>,
) -> Answer<List<DateTime<Tz>>> {
    let schedule = Schedule::new("preview", terms.cron)
        .dialect(terms.dialect)
        .timezone(terms.timezone)
        .with_field(ScheduleField::StartsAt, terms.starts_at)
        .with_field(ScheduleField::EndsAt, terms.ends_at)
        .except(terms.except);
    let items = app
        .operations
        .preview(&schedule)
        .await?
        .take(PREVIEWED_FIRES)
        .collect();
    Ok(Json(List { items }))
}
