//! The list of tasks, and one task's page.

use askama::Template;
use axum::extract::State;

use super::{
    Answer, Frame,
    frame::{Secrets, render_refused},
    render,
    search::{query, search_context},
    task_changes::{Wording, offered},
    text,
    time_line::TimeLine,
};
use crate::{
    Cause, Explanation, Status, TaskRecord, TaskSummary, WorkflowReport,
    frontend::{Found, Search, Shown},
    http::{
        App,
        changes::Changes,
        extract::{Form, Id},
        failure::Failure,
    },
};

#[derive(Template)]
#[template(path = "tasks.html")]
struct List {
    frame: Frame,
    search: Search,
    conditions: String,
    tasks: Vec<TaskSummary>,
    hint: Option<String>,
    older: Option<String>,
    actions: Vec<Wording>,
    failure: Option<Failure>,
}

impl List {
    fn statuses(&self) -> Vec<(String, bool)> {
        let chosen = text::or_blank(self.search.status.as_deref()).to_lowercase();
        super::options(chosen.trim(), &Search::statuses())
    }
}

pub(super) async fn list(
    State(app): State<App>,
    frame: Frame,
    Form(search): Form<Search>,
) -> Answer {
    let (tasks, next, hint, failure) =
        match Found::by(&search, &search_context(&app), app.store()).await {
            Ok(Found { page, hint }) => (app.masked(page.items), page.next, hint, None),
            Err(error) => (Vec::new(), None, None, Some(Failure::from(error))),
        };
    // Later pages may hold other statuses than this one does.
    let is_whole = search.status.is_some() || (next.is_none() && search.cursor.is_none());
    // A bulk cancel takes a failed task only if the search names its status.
    let names_status = search.status.is_some();
    let page = List {
        frame,
        conditions: query(&search, None),
        older: next.map(|next| query(&search, Some(next))),
        actions: match is_whole {
            true => offered(
                tasks
                    .iter()
                    .map(|task| (task.status, task.holds_line && names_status)),
            ),
            false => offered(Status::ALL.iter().map(|&status| (status, false))),
        },
        search,
        tasks,
        hint,
        failure,
    };
    match &page.failure {
        Some(failure) => render_refused(&page, failure.status),
        None => render(&page),
    }
}

#[derive(Template)]
#[template(path = "task.html")]
struct Detail {
    frame: Frame,
    task: TaskRecord,
    workflow: Option<WorkflowReport>,
    explanation: Explanation,
    secrets: Secrets,
    actions: Vec<Wording>,
}

impl Detail {
    /// Waiting that ends by itself is plain; the rest needs a person.
    fn tone(&self) -> &'static str {
        let needs_help = |cause| {
            matches!(
                cause,
                Cause::NoConsumer | Cause::Paused | Cause::LeaseExpired | Cause::SetAside
            )
        };
        let mut reasons = self.explanation.reasons.iter();
        match reasons.any(|reason| needs_help(reason.cause)) {
            true => "warn",
            false => self.task.status.as_str(),
        }
    }
}

pub(super) async fn show(State(app): State<App>, frame: Frame, Id(id): Id) -> Answer {
    let stored = app.task(id).await?;
    let task = app.masked(stored.clone());
    let secrets = Secrets::between(&stored, &task);
    detail(&app, frame, task, secrets).await
}

pub(super) async fn reveal(frame: Frame, changes: Changes, Id(id): Id) -> Answer {
    let task = changes.reveal_task(id).await?;
    detail(&changes.app, frame, task, Secrets::Revealed).await
}

async fn detail(app: &App, mut frame: Frame, shown: Shown, secrets: Secrets) -> Answer {
    let Shown { task, workflow } = shown;
    frame.revise_notice(|word| match (word, task.status) {
        ("cancel", _) if task.cancel_requested => Some("stop"),
        ("cancel", Status::Cancelled) | ("retry" | "reschedule" | "signal" | "unawaited", _) => {
            Some(word)
        }
        _ => None,
    });
    render(&Detail {
        frame,
        explanation: app.masked(app.operations.explain(task.id).await?),
        actions: offered([(task.status, task.holds_line)].into_iter()),
        task,
        workflow,
        secrets,
    })
}
