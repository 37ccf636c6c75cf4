//! The busiest partitions of a kind, with their pauses and limits.

use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use super::{Answer, Frame, encoded, render, text};
use crate::{
    frontend::PartitionRow,
    http::{App, changes::Changes, extract::Form},
    store::{KindState, PartitionChange},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Named {
    kind: String,
    partition: String,
}

#[derive(Template)]
#[template(path = "partitions.html")]
struct List {
    frame: Frame,
    state: KindState,
    /// The name that was searched for.
    partition: String,
    rows: Vec<PartitionRow>,
}

/// The address of a kind's page, from the router's root.
pub(super) fn address(kind: &str) -> String {
    format!("kinds/partitions?kind={}", encoded(kind.trim()))
}

pub(super) async fn list(
    State(app): State<App>,
    frame: Frame,
    Form(Named { kind, partition }): Form<Named>,
) -> Answer {
    let rows = match partition.trim() {
        "" => PartitionRow::busiest(app.store(), &kind, PartitionRow::DEFAULT_LIMIT).await?,
        name => vec![PartitionRow::read(app.store(), &kind, name).await?],
    };
    let state = app.store().kind_state(&kind).await?;
    render(&List {
        frame,
        state,
        partition,
        rows,
    })
}

pub(super) async fn pause(
    paused: bool,
    frame: Frame,
    changes: Changes,
    Form(form): Form<Named>,
) -> Answer {
    changes
        .partition(PartitionChange::new(&form.kind, form.partition).paused(paused))
        .await?;
    frame.done(
        &address(&form.kind),
        if paused { "pause" } else { "resume" },
    )
}

pub(super) async fn restore(frame: Frame, changes: Changes, Form(form): Form<Named>) -> Answer {
    changes
        .partition(PartitionChange::new(&form.kind, form.partition).limits(None))
        .await?;
    frame.done(&address(&form.kind), "save")
}
