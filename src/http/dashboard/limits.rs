//! The form that sets the limits of a kind, or of one partition.

use askama::Template;
use axum::{extract::State, http::StatusCode};
use serde::Deserialize;

use super::{Answer, Frame, frame::render_refused, partitions, render, text};
use crate::{
    Error, KindLimits,
    frontend::{LimitsEdit, PartitionRow},
    http::{App, changes::Changes, extract::Form, failure::Failure},
};

/// The form, as typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Draft {
    kind: String,
    /// The one partition that it is about.
    partition: Option<String>,
    concurrency: String,
    rate: String,
    partition_concurrency: String,
    partition_rate: String,
    /// The kind and the limits when the form was opened, as JSON.
    seen: Option<String>,
}

type Seen = (String, KindLimits);

impl Draft {
    async fn stored(&self, app: &App) -> Result<KindLimits, Error> {
        Ok(match &self.partition {
            Some(name) => PartitionRow::read(app.store(), &self.kind, name)
                .await?
                .limits(),
            None => app.store().kind_state(&self.kind).await?.limits,
        })
    }

    /// Changes only the fields that the operator has changed, and only if nobody else has.
    fn edit(&self, stored: KindLimits) -> Result<LimitsEdit, Failure> {
        let fields = [
            &self.concurrency,
            &self.rate,
            &self.partition_concurrency,
            &self.partition_rate,
        ];
        let typed = LimitsEdit::parse(
            fields.map(|text| Some(&**text).filter(|text| !text.trim().is_empty())),
        )?;
        let seen = match self.seen.as_deref().map(serde_json::from_str::<Seen>) {
            Some(Ok((kind, limits))) if kind == self.kind.trim() => limits,
            Some(_) => KindLimits::new(),
            None => stored,
        };
        macro_rules! changes {
            ($($field:ident)+) => {
                LimitsEdit { $($field: change(stringify!($field), typed.$field.flatten(), seen.$field, stored.$field)?,)+ }
            };
        }
        Ok(changes!(concurrency rate partition_concurrency partition_rate))
    }

    /// The page that the form was opened from.
    fn back(&self) -> String {
        match self.partition {
            Some(_) => partitions::address(&self.kind),
            None => "kinds".to_owned(),
        }
    }
}

fn change<T: PartialEq + ToString>(
    field: &str,
    typed: Option<T>,
    seen: Option<T>,
    stored: Option<T>,
) -> Result<Option<Option<T>>, Failure> {
    if typed == seen || stored == seen || stored == typed {
        return Ok((typed != seen).then_some(typed));
    }
    let stored = stored.map_or("no limit".to_owned(), |limit| limit.to_string());
    let message = format!(
        "someone else has set the {} to {stored}: open the form again",
        field.replace('_', " ")
    );
    Err(Failure::new(StatusCode::CONFLICT, message).about(field))
}

#[derive(Template)]
#[template(path = "limits.html")]
struct Limits {
    frame: Frame,
    draft: Draft,
    has_partitions: bool,
    failure: Option<Failure>,
}

impl Limits {
    fn new(app: &App, frame: Frame, draft: Draft, failure: Option<Failure>) -> Self {
        let has_partitions = app.store().partitions().is_some();
        Self {
            frame,
            draft,
            has_partitions,
            failure,
        }
    }
}

pub(super) async fn open(
    State(app): State<App>,
    frame: Frame,
    Form(mut draft): Form<Draft>,
) -> Answer {
    frame.check_may_write()?;
    let limits = draft.stored(&app).await?;
    let seen: Seen = (draft.kind.trim().to_owned(), limits);
    draft.seen = serde_json::to_string(&seen).ok();
    draft.concurrency = text::or_blank(limits.concurrency);
    draft.rate = text::or_blank(limits.rate);
    draft.partition_concurrency = text::or_blank(limits.partition_concurrency);
    draft.partition_rate = text::or_blank(limits.partition_rate);
    render(&Limits::new(&app, frame, draft, None))
}

pub(super) async fn save(frame: Frame, changes: Changes, Form(draft): Form<Draft>) -> Answer {
    let saved = async {
        let (app, kind) = (&changes.app, &draft.kind);
        let edit = draft.edit(draft.stored(app).await?)?;
        match &draft.partition {
            Some(name) => {
                changes
                    .partition(edit.of_partition(app.store(), kind, name).await?)
                    .await
            }
            None => changes.kind(edit.of_kind(kind)).await,
        }
    };
    match saved.await {
        Ok(()) => frame.done(&draft.back(), "save"),
        Err(failure) => {
            let status = failure.status;
            render_refused(
                &Limits::new(&changes.app, frame, draft, Some(failure)),
                status,
            )
        }
    }
}
