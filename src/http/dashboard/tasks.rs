//! The list of tasks, one task's page, and their buttons.

use askama::Template;
use axum::extract::State;
use chrono_tz::Tz;

use super::{
    Answer, Confirm, Frame,
    frame::{Secrets, render_refused},
    render, text,
};
use crate::{
    Cause, Explanation, Page, Status, TaskId, TaskRecord, TaskSummary,
    frontend::Search,
    http::{
        App,
        changes::{ACTIONS, Changes, word},
        extract::{Form, Id},
        failure::Failure,
    },
    store::Action,
};

/// The browser's date field has no zone, and the page labels it as UTC.
const ZONE: Option<Tz> = Some(Tz::UTC);

/// How the dashboard speaks of an action.
struct Wording {
    word: &'static str,
    verb: &'static str,
    consequence: &'static str,
}

fn wording(action: Action) -> Wording {
    let (verb, consequence) = match action {
        Action::Retry => (
            "Retry",
            "Those that failed or were cancelled become due now, with fresh attempts.",
        ),
        Action::Cancel => (
            "Cancel",
            "Pending tasks end, and running handlers are told to stop.",
        ),
        Action::Delete => (
            "Delete",
            "This cannot be undone. A deleted task's key is free again, so the same work could be \
             enqueued and done a second time. Processing tasks are left alone.",
        ),
    };
    Wording {
        word: word(action),
        verb,
        consequence,
    }
}

/// The actions that apply to any of `statuses`.
fn offered(statuses: impl Iterator<Item = Status> + Clone) -> Vec<Wording> {
    let actions = ACTIONS.into_iter();
    let applies = |action: &Action| {
        statuses
            .clone()
            .any(|status| action.statuses().contains(&status))
    };
    actions.filter(applies).map(wording).collect()
}

/// The conditions as a query string, at the page that starts past `cursor`.
fn query(search: &Search, cursor: Option<TaskId>) -> String {
    let search = Search {
        cursor,
        limit: None,
        all: None,
        ..search.clone()
    };
    serde_urlencoded::to_string(search).unwrap_or_default()
}

#[derive(Template)]
#[template(path = "tasks.html")]
struct List {
    frame: Frame,
    search: Search,
    conditions: String,
    tasks: Vec<TaskSummary>,
    older: Option<String>,
    actions: Vec<Wording>,
    failure: Option<Failure>,
}

impl List {
    fn is_chosen(&self, status: &Status) -> bool {
        let chosen = self.search.status.as_deref().map(str::parse::<Status>);
        matches!(chosen, Some(Ok(chosen)) if chosen == *status)
    }
}

pub(super) async fn list(
    State(app): State<App>,
    frame: Frame,
    Form(search): Form<Search>,
) -> Answer {
    let found = async { app.store().list_tasks(&search.list_request(ZONE)?).await };
    let (tasks, next, failure) = match found.await {
        Ok(Page { items, next }) => (app.masked(items), next, None),
        Err(error) => (Vec::new(), None, Some(Failure::from(error))),
    };
    // Later pages may hold other statuses than this one does.
    let is_whole = search.status.is_some() || (next.is_none() && search.cursor.is_none());
    let page = List {
        frame,
        conditions: query(&search, None),
        older: next.map(|next| query(&search, Some(next))),
        actions: match is_whole {
            true => offered(tasks.iter().map(|task| task.status)),
            false => offered(Status::ALL.iter().copied()),
        },
        search,
        tasks,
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
                Cause::NoConsumer | Cause::Paused | Cause::LeaseExpired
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
    let stored = app.store().find_task(id).await?;
    let task = app.masked(stored.clone());
    let secrets = Secrets::between(&stored, &task);
    detail(&app, frame, task, secrets).await
}

pub(super) async fn reveal(frame: Frame, changes: Changes, Id(id): Id) -> Answer {
    let task = changes.reveal_task(id).await?;
    detail(&changes.app, frame, task, Secrets::Revealed).await
}

async fn detail(app: &App, frame: Frame, task: TaskRecord, secrets: Secrets) -> Answer {
    render(&Detail {
        frame,
        explanation: app.masked(app.operations.explain(task.id).await?),
        actions: offered([task.status].into_iter()),
        task,
        secrets,
    })
}

pub(super) async fn confirm_delete(frame: Frame, Id(id): Id) -> Answer {
    frame.check_may_write()?;
    let Wording {
        verb, consequence, ..
    } = wording(Action::Delete);
    render(&Confirm {
        frame,
        question: format!("Delete task {id}?"),
        consequence,
        conditions: Vec::new(),
        verb,
        back: format!("tasks/{id}"),
    })
}

pub(super) async fn change(action: Action, frame: Frame, changes: Changes, Id(id): Id) -> Answer {
    changes.task(action, id).await?;
    match action {
        Action::Delete => frame.done("tasks", "delete:1"),
        _ => frame.done(&format!("tasks/{id}"), word(action)),
    }
}

pub(super) async fn confirm_all(
    action: Action,
    frame: Frame,
    Form(search): Form<Search>,
) -> Answer {
    frame.check_may_write()?;
    search.change_filter(ZONE).map(drop)?;
    let Wording {
        verb, consequence, ..
    } = wording(action);
    let query = query(&search, None);
    let which = if query.is_empty() {
        "of every kind"
    } else {
        "that matches"
    };
    render(&Confirm {
        frame,
        question: format!("{verb} every task {which}?"),
        consequence,
        conditions: form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect(),
        verb,
        back: format!("tasks?{query}"),
    })
}

pub(super) async fn change_all(
    action: Action,
    frame: Frame,
    changes: Changes,
    Form(search): Form<Search>,
) -> Answer {
    let count = changes.tasks(action, &search.change_filter(ZONE)?).await?;
    let page = format!("tasks?{}", query(&search, None));
    frame.done(&page, &format!("{}:{count}", word(action)))
}
