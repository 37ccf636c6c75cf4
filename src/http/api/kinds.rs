//! The routes that pause and limit a kind.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;

use super::Answer;
use crate::{
    frontend::{KindRow, LimitsEdit, List, every_kind},
    http::{
        App,
        changes::Changes,
        extract::{Fields, JsonBody, Name, Query},
        failure::Failure,
    },
    store::{KindChange, KindState},
};

pub(super) async fn list(State(app): State<App>) -> Answer<List<KindRow>> {
    let items = every_kind(app.store()).await?;
    Ok(Json(List { items }))
}

pub(super) async fn find(State(app): State<App>, Name(kind): Name) -> Answer<KindState> {
    Ok(Json(app.store().kind_state(&kind).await?))
}

pub(super) async fn pause(
    paused: bool,
    changes: Changes,
    Name(kind): Name,
) -> Result<StatusCode, Failure> {
    changes.kind(KindChange::new(kind).paused(paused)).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn limit(
    changes: Changes,
    Name(kind): Name,
    JsonBody(limits): JsonBody<LimitsEdit>,
) -> Answer<KindState> {
    changes.kind(limits.of_kind(&kind)).await?;
    find(State(changes.app), Name(kind)).await
}

pub(super) async fn restore(
    changes: Changes,
    Name(kind): Name,
    Query(fields): Query<Fields>,
) -> Answer<KindState> {
    changes.restore_limits(&kind, &fields.names()).await?;
    find(State(changes.app), Name(kind)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hook {
    hook_kind: String,
}

pub(super) async fn set_hook(
    changes: Changes,
    Name(kind): Name,
    JsonBody(Hook { hook_kind }): JsonBody<Hook>,
) -> Result<StatusCode, Failure> {
    changes.hook(&kind, Some(&hook_kind)).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn clear_hook(changes: Changes, Name(kind): Name) -> Result<StatusCode, Failure> {
    changes.hook(&kind, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
