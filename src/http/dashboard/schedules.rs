//! The list of schedules, one schedule's page, and their buttons.

use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use super::{Answer, Confirm, Frame, encoded, frame::Secrets, render, text};
use crate::{
    Error, Page, ScheduleField, ScheduleReport, ScheduleRun, ScheduleStore, TaskId,
    http::{App, changes::Changes, extract::Form},
    parse_timezone,
    store::schedule_not_found,
};

const RUNS_ON_A_PAGE: usize = 25;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Choice {
    pub(super) name: String,
    group: Option<String>,
    cursor: Option<TaskId>,
    /// The field that is to be handed back to the code.
    field: String,
    /// Whether a button of the list was pressed, and so leads back there.
    listed: bool,
}

impl Choice {
    /// A button names its row exactly. Once `report ` is gone, its buttons must not act on
    /// `report`, as a typed name with a stray space would.
    async fn check_exact(&self, changes: &Changes) -> Result<(), Error> {
        if self.name.trim() == self.name {
            return Ok(());
        }
        let found = changes.app.operations.find_schedule(&self.name).await?;
        match found.schedule.name() == self.name {
            true => Ok(()),
            false => Err(schedule_not_found(&self.name)),
        }
    }

    fn back(&self) -> String {
        match self.listed {
            true => self.list(),
            false => page_of(&self.name),
        }
    }

    /// The list, with the filter that it had.
    fn list(&self) -> String {
        match &self.group {
            Some(group) => format!("schedules?group={}", encoded(group)),
            None => "schedules".to_owned(),
        }
    }
}

fn is_pausable(store: Option<&dyn ScheduleStore>) -> bool {
    store.is_some_and(|store| store.kept_fields().contains(&ScheduleField::Enabled))
}

pub(super) fn page_of(name: &str) -> String {
    format!("schedules/show?name={}", encoded(name))
}

#[derive(Template)]
#[template(path = "schedules.html")]
struct List {
    frame: Frame,
    reports: Vec<ScheduleReport>,
    group: Option<String>,
    editable: bool,
    pausable: bool,
    refreshable: bool,
}

impl List {
    /// The parameters that lead a button back to this list.
    fn way_back(&self) -> String {
        let group = self.group.as_deref().unwrap_or_default();
        format!("listed=true&group={}", encoded(group))
    }

    fn groups(&self) -> impl Iterator<Item = (Option<&str>, &[ScheduleReport])> {
        let groups = self
            .reports
            .chunk_by(|a, b| a.schedule.get_group() == b.schedule.get_group());
        groups.map(|reports| (reports[0].schedule.get_group(), reports))
    }
}

pub(super) async fn list(
    State(app): State<App>,
    frame: Frame,
    Form(choice): Form<Choice>,
) -> Answer {
    let reports = app
        .operations
        .list_schedules(choice.group.as_deref())
        .await?;
    render(&List {
        editable: frame.may_write() && app.schedule_store.is_some(),
        pausable: is_pausable(app.schedule_store.as_deref()),
        refreshable: frame.may_write() && app.operations.has_scheduler(),
        frame,
        reports: app.masked(reports),
        group: choice.group,
    })
}

#[derive(Template)]
#[template(path = "schedule.html")]
struct Detail {
    frame: Frame,
    report: ScheduleReport,
    history: Page<ScheduleRun>,
    secrets: Secrets,
    is_first_page: bool,
    editable: bool,
    pausable: bool,
}

pub(super) async fn show(
    State(app): State<App>,
    frame: Frame,
    Form(choice): Form<Choice>,
) -> Answer {
    let stored = app.operations.find_schedule(&choice.name).await?;
    let report = app.masked(stored.clone());
    let secrets = Secrets::between(&stored.schedule, &report.schedule);
    detail(&app, frame, &choice, report, secrets).await
}

pub(super) async fn reveal(frame: Frame, changes: Changes, Form(choice): Form<Choice>) -> Answer {
    let report = changes.reveal_schedule(&choice.name).await?;
    detail(&changes.app, frame, &choice, report, Secrets::Revealed).await
}

async fn detail(
    app: &App,
    mut frame: Frame,
    choice: &Choice,
    report: ScheduleReport,
    secrets: Secrets,
) -> Answer {
    let named_zone = || parse_timezone(report.schedule.get_timezone()?).ok();
    let zone = report.next_fire.map(|at| at.timezone()).or_else(named_zone);
    frame.zone = zone.unwrap_or(frame.zone);
    frame.revise_notice(|word| match (word, report.schedule.is_enabled()) {
        ("pause", true) | ("resume", false) => None,
        _ => Some(word),
    });
    let history = app
        .operations
        .schedule_history(&choice.name, choice.cursor, RUNS_ON_A_PAGE);
    let history = app.masked(history.await?);
    render(&Detail {
        editable: frame.may_write() && app.schedule_store.is_some(),
        pausable: is_pausable(app.schedule_store.as_deref()),
        frame,
        report,
        history,
        secrets,
        is_first_page: choice.cursor.is_none(),
    })
}

pub(super) async fn pause(
    paused: bool,
    frame: Frame,
    changes: Changes,
    Form(choice): Form<Choice>,
) -> Answer {
    choice.check_exact(&changes).await?;
    changes.pause_schedule(&choice.name, paused).await?;
    frame.done(&choice.back(), if paused { "pause" } else { "resume" })
}

pub(super) async fn run_now(frame: Frame, changes: Changes, Form(choice): Form<Choice>) -> Answer {
    choice.check_exact(&changes).await?;
    let run = changes.run_now(&choice.name).await?;
    frame.done(&choice.back(), run.task.map_or("skip", |_| "run:1"))
}

pub(super) async fn refresh(frame: Frame, changes: Changes, Form(choice): Form<Choice>) -> Answer {
    changes.refresh().await?;
    frame.done(&choice.list(), "refresh")
}

pub(super) async fn restore(frame: Frame, changes: Changes, Form(choice): Form<Choice>) -> Answer {
    choice.check_exact(&changes).await?;
    changes
        .restore_schedule(&choice.name, &[&choice.field])
        .await?;
    frame.done(&choice.back(), "restore")
}

pub(super) async fn confirm_reset(
    frame: Frame,
    changes: Changes,
    Form(choice): Form<Choice>,
) -> Answer {
    choice.check_exact(&changes).await?;
    let report = changes.app.operations.find_schedule(&choice.name).await?;
    let name = report.schedule.name();
    render(&Confirm {
        frame,
        question: format!("Reset the schedule {name}?"),
        consequence: "It then counts from now. The instants that it has missed never fire, and all \
                      of its pending tasks are cancelled. A task that is running goes on.",
        conditions: Vec::new(),
        address: format!("schedules/reset?name={}", encoded(name)),
        warning: None,
        ids: None,
        button: Some("Reset the schedule".to_owned()),
        back: choice.back(),
    })
}

pub(super) async fn reset(frame: Frame, changes: Changes, Form(choice): Form<Choice>) -> Answer {
    choice.check_exact(&changes).await?;
    let cancelled = changes.reset_schedule(&choice.name).await?;
    frame.done(&choice.back(), &format!("reset:{cancelled}"))
}

pub(super) async fn confirm_delete(
    frame: Frame,
    changes: Changes,
    Form(choice): Form<Choice>,
) -> Answer {
    choice.check_exact(&changes).await?;
    let schedule = changes.schedule_store()?.schedule(&choice.name).await?;
    render(&Confirm {
        frame,
        question: format!("Delete the schedule {}?", schedule.name()),
        consequence: "This cannot be undone. Its tasks stay. If the service declares this \
                      schedule, its next start brings it back: pause it instead.",
        conditions: Vec::new(),
        address: format!("schedules/delete?name={}", encoded(schedule.name())),
        warning: None,
        ids: None,
        button: Some("Delete the schedule".to_owned()),
        back: choice.back(),
    })
}

pub(super) async fn delete(frame: Frame, changes: Changes, Form(choice): Form<Choice>) -> Answer {
    choice.check_exact(&changes).await?;
    changes.delete_schedule(&choice.name).await?;
    frame.done("schedules", "delete")
}
