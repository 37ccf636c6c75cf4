//! The form that sends a signal.

use askama::Template;
use axum::http::StatusCode;
use serde::Deserialize;

use super::{Answer, Frame, frame::render_refused, render, text};
use crate::{
    frontend::{Signal, Signalled},
    http::{changes::Changes, extract::Form, failure::Failure},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Draft {
    id: Option<String>,
    kind: Option<String>,
    key: Option<String>,
    name: String,
    value: Option<String>,
}

#[derive(Template)]
#[template(path = "signal.html")]
struct Page {
    frame: Frame,
    draft: Draft,
    failure: Option<Failure>,
}

pub(super) async fn open(frame: Frame, Form(draft): Form<Draft>) -> Answer {
    frame.check_may_write()?;
    render(&Page {
        frame,
        draft,
        failure: None,
    })
}

pub(super) async fn send(frame: Frame, changes: Changes, Form(draft): Form<Draft>) -> Answer {
    let failure = match try_send(&changes, &draft).await {
        Ok(Signalled {
            task,
            accepted: true,
            awaited,
        }) => {
            let notice = if awaited { "signal" } else { "unawaited" };
            return frame.done(&format!("tasks/{task}"), notice);
        }
        Ok(_) => Failure::new(
            StatusCode::CONFLICT,
            format!("nothing was sent: {}", Signalled::TOO_LATE),
        ),
        Err(failure) => failure,
    };
    let status = failure.status;
    render_refused(
        &Page {
            frame,
            draft,
            failure: Some(failure),
        },
        status,
    )
}

async fn try_send(changes: &Changes, draft: &Draft) -> Result<Signalled, Failure> {
    // A value cannot be taken back, and one of the wrong type fails the task in every later run.
    if draft.value.is_none() {
        let reason = "it is blank: write null if the handler expects no value";
        return Err(Failure::invalid("value", reason));
    }
    let signal = Signal {
        id: draft.id.as_deref().map(str::parse).transpose()?,
        kind: draft.kind.clone(),
        key: draft.key.clone(),
        name: draft.name.clone(),
        value: draft.value.clone(),
    };
    changes.signal(&signal).await
}
