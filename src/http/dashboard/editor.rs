//! The form that creates or edits a schedule, and shows its next fires before it is saved.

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
    Dialect, Error, Misfire, Overlap, Schedule, Tz,
    frontend::parse_optional_count,
    frontend::version,
    http::{PREVIEWED_FIRES, changes::Changes, extract::Form, failure::Failure},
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
    cron: String,
    timezone: String,
    dialect: String,
    kind: String,
    max_attempts: String,
    overlap: String,
    misfire: String,
    group: String,
    description: String,
    payload: String,
}

impl Draft {
    fn of(schedule: &Schedule) -> Self {
        let word = |word: Option<&str>| text::or_blank(word).to_lowercase();
        Self {
            name: schedule.name().to_owned(),
            version: None,
            enabled: schedule.is_enabled(),
            cron: schedule.get_cron().to_owned(),
            timezone: text::or_blank(schedule.get_timezone()),
            dialect: word(schedule.get_dialect()),
            kind: text::or_blank(schedule.get_kind()),
            max_attempts: text::or_blank(schedule.get_max_attempts()),
            overlap: word(schedule.get_overlap()),
            misfire: word(schedule.get_misfire()),
            group: text::or_blank(schedule.get_group()),
            description: text::or_blank(schedule.get_description()),
            payload: text::or_blank(schedule.get_payload_json()),
        }
    }

    fn schedule(&self, name: &str) -> Result<Schedule, Error> {
        // A browser sends every line end as CRLF.
        let lines = |text: &str| text.replace("\r\n", "\n");
        Ok(Schedule::new(name, &self.cron)
            .enabled(self.enabled)
            .timezone(&self.timezone)
            .dialect(&self.dialect)
            .kind(&self.kind)
            .max_attempts(parse_optional_count("max_attempts", &self.max_attempts)?)
            .overlap(&self.overlap)
            .misfire(&self.misfire)
            .group(&self.group)
            .description(lines(&self.description))
            .payload_json(lines(&self.payload)))
    }
}

#[derive(Template)]
#[template(path = "editor.html")]
struct Editor {
    frame: Frame,
    draft: Draft,
    /// Empty until a cron is typed.
    fires: Result<Vec<DateTime<Tz>>, Error>,
    /// Why saving was refused.
    failure: Option<Failure>,
}

impl Editor {
    async fn new(frame: Frame, changes: &Changes, draft: Draft) -> Result<Self, Failure> {
        changes.schedule_store()?;
        // The cron can be tried before the schedule has a name.
        let name = Some(draft.name.trim()).filter(|name| !name.is_empty());
        let preview = async || {
            let schedule = draft.schedule(name.unwrap_or("new"))?;
            let fires = changes.app.operations.preview(&schedule).await?;
            Ok(fires.take(PREVIEWED_FIRES).collect())
        };
        let fires = match draft.cron.trim() {
            "" => Ok(Vec::new()),
            _ => preview().await,
        };
        Ok(Self {
            frame,
            draft,
            fires,
            failure: None,
        })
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
        let schedule = draft.schedule(&draft.name)?;
        match &draft.version {
            Some(seen) => changes.edit_schedule(&draft.name, seen, |_| schedule).await,
            None => changes.create_schedule(schedule).await,
        }
    };
    let Err(failure) = saved.await else {
        return frame.done(&page_of(draft.name.trim()), "save");
    };
    let (status, mut editor) = (failure.status, Editor::new(frame, &changes, draft).await?);
    editor.failure = Some(failure);
    render_refused(&editor, status)
}
