//! The form that creates or edits a schedule, and shows its next fires before it is saved.

use std::collections::HashMap;

use askama::Template;
use axum::http::StatusCode;
use chrono::DateTime;
use serde::Deserialize;

use super::{
    Answer, Frame,
    frame::render_refused,
    options, render,
    schedules::{Choice, page_of},
    text,
};
use crate::{
    Dialect, Error, Misfire, Overlap, Schedule, ScheduleField, Tz,
    frontend::version,
    http::{PREVIEWED_FIRES, changes::Changes, extract::Form, failure::Failure},
    store::with_fixed_fields,
    timezone_names,
};

/// The form, as typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Draft {
    name: String,
    /// That of the schedule when the form was opened; `None` for a new one.
    version: Option<String>,
    enabled: bool,
    /// The text of each other [`ScheduleField`], by its name.
    #[serde(flatten)]
    texts: HashMap<String, String>,
}

impl Draft {
    fn of(schedule: &Schedule) -> Self {
        let text = |field: &ScheduleField| (field.to_string(), schedule.field(*field));
        Self {
            name: schedule.name().to_owned(),
            version: None,
            enabled: schedule.is_enabled(),
            texts: ScheduleField::ALL.iter().map(text).collect(),
        }
    }

    fn text(&self, field: &str) -> &str {
        self.texts.get(field).map_or("", String::as_str)
    }

    /// The schedule `name`, with the `shown` fields as typed and the others as in `old`.
    fn schedule(&self, name: &str, shown: &[ScheduleField], old: &Schedule) -> Schedule {
        let set = |schedule: Schedule, &field: &ScheduleField| match field {
            _ if !shown.contains(&field) => field.copy(old, schedule),
            ScheduleField::Enabled => schedule.enabled(self.enabled),
            // A browser sends every line end as CRLF.
            _ => schedule.with_field(field, self.text(field.as_str()).replace("\r\n", "\n")),
        };
        ScheduleField::ALL.iter().fold(Schedule::new(name, ""), set)
    }
}

#[derive(Template)]
#[template(path = "editor.html")]
struct Editor {
    frame: Frame,
    draft: Draft,
    /// The fields that the store keeps.
    shown: Vec<ScheduleField>,
    /// The schedule that the form describes.
    schedule: Schedule,
    /// Empty until a cron is typed.
    fires: Result<Vec<DateTime<Tz>>, Error>,
    /// Why saving was refused.
    failure: Option<Failure>,
}

impl Editor {
    async fn new(frame: Frame, changes: &Changes, draft: Draft) -> Result<Self, Failure> {
        let store = changes.schedule_store()?;
        let shown = store.kept_fields();
        // The cron can be tried before the schedule has a name.
        let name = Some(draft.name.trim()).filter(|name| !name.is_empty());
        let schedule = draft.schedule(name.unwrap_or("new"), &shown, &Schedule::new("", ""));
        let schedule = with_fixed_fields(store, schedule);
        let fires = match schedule.get_cron() {
            "" => Ok(Vec::new()),
            _ => {
                let fires = changes.app.operations.preview(&schedule).await;
                fires.map(|fires| fires.take(PREVIEWED_FIRES).collect())
            }
        };
        Ok(Self {
            frame,
            draft,
            shown,
            schedule,
            fires,
            failure: None,
        })
    }

    fn shows(&self, field: &str) -> bool {
        self.shown.iter().any(|shown| shown.as_str() == field)
    }

    /// Whether someone else saved first.
    fn is_outdated(&self) -> bool {
        let failure = self.failure.as_ref();
        self.draft.version.is_some()
            && failure.is_some_and(|failure| failure.status == StatusCode::CONFLICT)
    }
}

pub(super) async fn blank(frame: Frame, changes: Changes) -> Answer {
    let draft = Draft {
        enabled: true,
        ..Draft::default()
    };
    render(&Editor::new(frame, &changes, draft).await?)
}

pub(super) async fn open(frame: Frame, changes: Changes, Form(choice): Form<Choice>) -> Answer {
    let schedule = changes.schedule_store()?.schedule(&choice.name).await?;
    let draft = Draft {
        version: Some(version(&schedule)),
        ..Draft::of(&changes.app.masked(schedule.clone()))
    };
    render(&Editor::new(frame, &changes, draft).await?)
}

pub(super) async fn preview(frame: Frame, changes: Changes, Form(draft): Form<Draft>) -> Answer {
    render(&Editor::new(frame, &changes, draft).await?)
}

pub(super) async fn save(frame: Frame, changes: Changes, Form(draft): Form<Draft>) -> Answer {
    let saved = async {
        let shown = changes.schedule_store()?.kept_fields();
        let over = |old: &Schedule| draft.schedule(&draft.name, &shown, old);
        match &draft.version {
            Some(seen) => changes.edit_schedule(&draft.name, seen, over).await,
            None => changes.create_schedule(over(&Schedule::new("", ""))).await,
        }
    };
    let Err(failure) = saved.await else {
        return frame.done(&page_of(draft.name.trim()), "save");
    };
    let (status, mut editor) = (failure.status, Editor::new(frame, &changes, draft).await?);
    editor.failure = Some(failure);
    render_refused(&editor, status)
}
