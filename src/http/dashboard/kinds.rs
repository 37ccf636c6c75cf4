//! The kinds, with their pauses and limits.

use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use super::{Answer, Frame, encoded, render, text};
use crate::{
    frontend::{KindRow, every_kind},
    http::{App, changes::Changes, extract::Form},
    store::KindChange,
};

#[derive(Template)]
#[template(path = "kinds.html")]
struct List {
    frame: Frame,
    kinds: Vec<KindRow>,
    has_partitions: bool,
}

pub(super) async fn list(State(app): State<App>, frame: Frame) -> Answer {
    let kinds = every_kind(app.store()).await?;
    let has_partitions = app.store().partitions().is_some();
    render(&List {
        frame,
        kinds,
        has_partitions,
    })
}

/// The kind that a button is about.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Named {
    kind: String,
}

pub(super) async fn pause(
    paused: bool,
    frame: Frame,
    changes: Changes,
    Form(form): Form<Named>,
) -> Answer {
    changes
        .kind(KindChange::new(form.kind).paused(paused))
        .await?;
    frame.done("kinds", if paused { "pause" } else { "resume" })
}

/// The limit that is to be handed back to the code.
#[derive(Deserialize)]
pub(super) struct Restored {
    kind: String,
    field: String,
}

pub(super) async fn restore(frame: Frame, changes: Changes, Form(form): Form<Restored>) -> Answer {
    changes.restore_limits(&form.kind, &[&form.field]).await?;
    frame.done("kinds", "restore")
}
