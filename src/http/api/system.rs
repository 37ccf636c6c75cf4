//! The routes about the system as a whole.

use std::time::Duration;

use axum::{
    Json,
    extract::State,
    http::{StatusCode, request::Parts},
};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::Answer;
use crate::{
    Diagnosis, Health, Statistics,
    duration::parse_duration,
    frontend::List,
    http::{App, extract::Query},
    store::{LiveConsumer, Series, SeriesRequest},
};

#[derive(Serialize)]
pub(super) struct HealthReport {
    healthy: bool,
    /// For operators alone: a problem may quote the store's error.
    #[serde(flatten)]
    details: Option<Health>,
}

pub(super) async fn health(
    State(app): State<App>,
    request: Parts,
) -> (StatusCode, Json<HealthReport>) {
    let health = app.operations.health();
    let healthy = health.is_healthy();
    // A custom check may need the very database that hangs, and a probe must still get its answer.
    let operator = timeout(Duration::from_millis(500), app.auth.identify(&request)).await;
    let details = matches!(operator, Ok(Ok(_))).then(|| app.masked(health));
    let status = match healthy {
        true => StatusCode::OK,
        false => StatusCode::SERVICE_UNAVAILABLE,
    };
    (status, Json(HealthReport { healthy, details }))
}

pub(super) async fn diagnosis(State(app): State<App>) -> Answer<Diagnosis> {
    Ok(Json(app.masked(app.operations.diagnose().await?)))
}

pub(super) async fn statistics(State(app): State<App>) -> Answer<Statistics> {
    Ok(Json(app.store().statistics().await?))
}

pub(super) async fn consumers(State(app): State<App>) -> Answer<List<LiveConsumer>> {
    let items = app.store().consumers().await?;
    Ok(Json(List { items }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SeriesQuery {
    kind: Option<String>,
    step: Option<String>,
    points: Option<usize>,
}

pub(super) async fn series(
    State(app): State<App>,
    Query(stretch): Query<SeriesQuery>,
) -> Answer<Series> {
    let mut request = SeriesRequest::default();
    request.points = stretch.points.unwrap_or(request.points);
    if let Some(step) = stretch.step {
        request.step = parse_duration("step", &step)?;
    }
    if let Some(kind) = stretch.kind {
        request = request.kind(kind);
    }
    Ok(Json(app.store().series(&request).await?))
}
