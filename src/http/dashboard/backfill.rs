//! The form that backfills a schedule, after it has shown the instants.

use askama::Template;
use serde::Deserialize;

use super::{Answer, Frame, frame::render_refused, render, schedules::page_of, text};
use crate::{
    Backfill,
    frontend::BackfillRequest,
    http::{changes::Changes, extract::Form, failure::Failure},
};

/// The form, as typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Draft {
    name: String,
    from: String,
    to: String,
}

impl Draft {
    async fn send(&self, changes: &Changes, dry_run: bool) -> Result<Backfill, Failure> {
        let (from, to) = (self.from.clone(), self.to.clone());
        let request = BackfillRequest { from, to, dry_run };
        changes.backfill(&self.name, &request).await
    }
}

#[derive(Template)]
#[template(path = "backfill.html")]
struct Page {
    frame: Frame,
    draft: Draft,
    /// The dry run, once a period has been typed.
    plan: Option<Backfill>,
    failure: Option<Failure>,
}

impl Page {
    /// The period from the first instant that is shown to just after the last. It is what gets
    /// confirmed, since a typed `now` or `2h ago` moves on.
    fn shown_period(&self) -> Option<(String, String)> {
        let instants = &self.plan.as_ref()?.instants;
        let end = *instants.last()? + chrono::TimeDelta::seconds(1);
        Some((instants.first()?.to_rfc3339(), end.to_rfc3339()))
    }
}

fn show(frame: Frame, draft: Draft, plan: Result<Option<Backfill>, Failure>) -> Answer {
    let mut page = Page {
        frame,
        draft,
        plan: None,
        failure: None,
    };
    match plan {
        Ok(plan) => {
            page.plan = plan;
            render(&page)
        }
        Err(failure) => {
            let status = page.failure.insert(failure).status;
            render_refused(&page, status)
        }
    }
}

pub(super) async fn plan(frame: Frame, changes: Changes, Form(draft): Form<Draft>) -> Answer {
    let _exists = changes.app.operations.read_schedule(&draft.name).await?;
    let plan = match draft.from.is_empty() && draft.to.is_empty() {
        true => Ok(None),
        false => draft.send(&changes, true).await.map(Some),
    };
    show(frame, draft, plan)
}

pub(super) async fn run(frame: Frame, changes: Changes, Form(draft): Form<Draft>) -> Answer {
    match draft.send(&changes, false).await {
        Ok(backfill) => frame.done(&page_of(&draft.name), &format!("run:{}", backfill.added)),
        Err(failure) => show(frame, draft, Err(failure)),
    }
}
