//! The kinds, with their pauses and limits.

use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use super::{Answer, Frame, frame::render_refused, render, text};
use crate::{
    Error, Rate,
    frontend::{KindRow, every_kind, parse_optional_count},
    http::{App, changes::Changes, extract::Form, failure::Failure},
    store::KindChange,
};

#[derive(Template)]
#[template(path = "kinds.html")]
struct List {
    frame: Frame,
    kinds: Vec<KindRow>,
}

pub(super) async fn list(State(app): State<App>, frame: Frame) -> Answer {
    let kinds = every_kind(app.store()).await?;
    render(&List { frame, kinds })
}

/// The form, as typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Draft {
    kind: String,
    concurrency: String,
    rate: String,
}

impl Draft {
    fn change(&self) -> Result<KindChange, Error> {
        let rate = Some(self.rate.trim()).filter(|rate| !rate.is_empty());
        Ok(KindChange::new(&self.kind)
            .concurrency(parse_optional_count("concurrency", &self.concurrency)?)
            .rate(rate.map(str::parse::<Rate>).transpose()?))
    }
}

#[derive(Template)]
#[template(path = "limits.html")]
struct Limits {
    frame: Frame,
    draft: Draft,
    failure: Option<Failure>,
}

pub(super) async fn edit(
    State(app): State<App>,
    frame: Frame,
    Form(mut draft): Form<Draft>,
) -> Answer {
    frame.check_may_write()?;
    let limits = app.store().kind_state(&draft.kind).await?.limits;
    draft.concurrency = text::or_blank(limits.concurrency);
    draft.rate = text::or_blank(limits.rate);
    render(&Limits {
        frame,
        draft,
        failure: None,
    })
}

pub(super) async fn save(frame: Frame, changes: Changes, Form(draft): Form<Draft>) -> Answer {
    let Err(failure) = async { changes.kind(draft.change()?).await }.await else {
        return frame.done("kinds", "save");
    };
    let (status, failure) = (failure.status, Some(failure));
    render_refused(
        &Limits {
            frame,
            draft,
            failure,
        },
        status,
    )
}

pub(super) async fn pause(
    paused: bool,
    frame: Frame,
    changes: Changes,
    Form(draft): Form<Draft>,
) -> Answer {
    changes
        .kind(KindChange::new(draft.kind).paused(paused))
        .await?;
    frame.done("kinds", if paused { "pause" } else { "resume" })
}
