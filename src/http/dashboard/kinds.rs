//! The kinds, with their pauses and limits.

use askama::Template;
use axum::{extract::State, http::StatusCode};
use serde::Deserialize;

use super::{Answer, Frame, encoded, frame::render_refused, render, text};
use crate::{
    KindLimits, Rate,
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
    /// The kind and its limits when the form was opened, as JSON.
    seen: Option<String>,
}

/// The kind, its concurrency and its rate.
type Seen = (String, Option<u32>, Option<Rate>);

impl Draft {
    /// Changes only the fields that the operator has changed, and only if nobody else has.
    fn change(&self, stored: KindLimits) -> Result<KindChange, Failure> {
        let rate = Some(self.rate.trim()).filter(|rate| !rate.is_empty());
        let rate = rate.map(str::parse::<Rate>).transpose()?;
        let concurrency = parse_optional_count("concurrency", &self.concurrency)?;
        let (seen_concurrency, seen_rate) =
            match self.seen.as_deref().map(serde_json::from_str::<Seen>) {
                Some(Ok((kind, concurrency, rate))) if kind == self.kind.trim() => {
                    (concurrency, rate)
                }
                Some(_) => (None, None),
                None => (stored.concurrency, stored.rate),
            };
        let mut change = KindChange::new(&self.kind);
        if is_changed(
            "concurrency",
            concurrency,
            seen_concurrency,
            stored.concurrency,
        )? {
            change = change.concurrency(concurrency);
        }
        if is_changed("rate", rate, seen_rate, stored.rate)? {
            change = change.rate(rate);
        }
        Ok(change)
    }
}

fn is_changed<T: PartialEq + ToString>(
    field: &str,
    typed: Option<T>,
    seen: Option<T>,
    stored: Option<T>,
) -> Result<bool, Failure> {
    if typed == seen || stored == seen || stored == typed {
        return Ok(typed != seen);
    }
    let stored = stored.map_or("no limit".to_owned(), |limit| limit.to_string());
    let message = format!("someone else has set the {field} to {stored}: open the form again");
    Err(Failure::new(StatusCode::CONFLICT, message).about(field))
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
    let seen: Seen = (
        draft.kind.trim().to_owned(),
        limits.concurrency,
        limits.rate,
    );
    draft.seen = serde_json::to_string(&seen).ok();
    draft.concurrency = text::or_blank(limits.concurrency);
    draft.rate = text::or_blank(limits.rate);
    render(&Limits {
        frame,
        draft,
        failure: None,
    })
}

pub(super) async fn save(frame: Frame, changes: Changes, Form(draft): Form<Draft>) -> Answer {
    let saved = async {
        let stored = changes.app.store().kind_state(&draft.kind).await?;
        changes.kind(draft.change(stored.limits)?).await
    };
    let Err(failure) = saved.await else {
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
