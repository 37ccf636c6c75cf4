//! The routes that list, pause and limit the partitions of a kind.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;

use super::Answer;
use crate::{
    frontend::{LimitsEdit, List, PartitionRow},
    http::{
        App,
        changes::Changes,
        extract::{JsonBody, Name, Partition, Query},
        failure::Failure,
    },
    store::PartitionChange,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Length {
    limit: Option<usize>,
}

pub(super) async fn list(
    State(app): State<App>,
    Name(kind): Name,
    Query(Length { limit }): Query<Length>,
) -> Answer<List<PartitionRow>> {
    let limit = limit.unwrap_or(PartitionRow::DEFAULT_LIMIT);
    let items = PartitionRow::busiest(app.store(), &kind, limit).await?;
    Ok(Json(List { items }))
}

pub(super) async fn find(
    State(app): State<App>,
    Name(kind): Name,
    Partition(partition): Partition,
) -> Answer<PartitionRow> {
    Ok(Json(
        PartitionRow::read(app.store(), &kind, &partition).await?,
    ))
}

pub(super) async fn pause(
    paused: bool,
    changes: Changes,
    Name(kind): Name,
    Partition(partition): Partition,
) -> Result<StatusCode, Failure> {
    changes
        .partition(PartitionChange::new(kind, partition).paused(paused))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn limit(
    changes: Changes,
    kind: Name,
    partition: Partition,
    JsonBody(limits): JsonBody<LimitsEdit>,
) -> Answer<PartitionRow> {
    let change = limits
        .of_partition(changes.app.store(), &kind.0, &partition.0)
        .await?;
    changes.partition(change).await?;
    find(State(changes.app), kind, partition).await
}

pub(super) async fn restore(
    changes: Changes,
    kind: Name,
    partition: Partition,
) -> Answer<PartitionRow> {
    changes
        .partition(PartitionChange::new(&kind.0, &partition.0).limits(None))
        .await?;
    find(State(changes.app), kind, partition).await
}
