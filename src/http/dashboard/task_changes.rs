//! The buttons that retry, cancel, reschedule and delete tasks, and their confirmations.

use axum::http::Uri;
use serde::Deserialize;

use super::{
    Answer, Confirm, Frame, render,
    search::{query, search_context},
};
use crate::{
    Status,
    frontend::{Search, Selection, is_any_stopping, parse_ids, parse_time},
    http::{
        changes::{ACTIONS, Changes, word},
        extract::{Form, Id, filled_fields},
    },
    store::Action,
};

/// How the dashboard speaks of an action.
pub(super) struct Wording {
    pub(super) word: &'static str,
    pub(super) verb: &'static str,
    consequence: &'static str,
}

fn wording(action: Action) -> Wording {
    let (verb, consequence) = match action {
        Action::Retry => (
            "Retry",
            "A retried task becomes due now, with fresh attempts.",
        ),
        Action::Cancel => (
            "Cancel",
            "A task that waits or has failed ends as cancelled. A running handler is told to stop.",
        ),
        Action::Delete => (
            "Delete",
            "This cannot be undone. A deleted task's key is free again, so the same work could be \
             enqueued and done a second time. Processing tasks are left alone.",
        ),
        Action::Reschedule(_) => ("Reschedule", "A pending task becomes due at the new time."),
    };
    Wording {
        word: word(action),
        verb,
        consequence,
    }
}

/// The actions that apply to any of `tasks`, each given by its status and whether it holds a line.
pub(super) fn offered(tasks: impl Iterator<Item = (Status, bool)> + Clone) -> Vec<Wording> {
    let applies = |&action: &Action| {
        tasks.clone().any(|(status, holds_line)| {
            action.statuses().contains(&status) || (holds_line && action == Action::Cancel)
        })
    };
    ACTIONS.into_iter().filter(applies).map(wording).collect()
}

pub(super) async fn confirm(action: Action, frame: Frame, changes: Changes, Id(id): Id) -> Answer {
    let store = changes.app.store();
    store.find_task(id).await?;
    let Wording {
        word,
        verb,
        consequence,
    } = wording(action);
    render(&Confirm {
        frame,
        question: format!("{verb} task {id}?"),
        consequence,
        warning: Selection::of_ids(store, action, &[id]).await?.warning(),
        conditions: Vec::new(),
        address: format!("tasks/{id}/{word}"),
        ids: None,
        button: Some(format!("{verb} the task")),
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

#[derive(Deserialize)]
pub(super) struct NewTime {
    run_at: String,
}

pub(super) async fn reschedule(
    frame: Frame,
    changes: Changes,
    id: Id,
    Form(NewTime { run_at }): Form<NewTime>,
) -> Answer {
    let time = parse_time("run_at", &run_at, Some(frame.zone))?;
    change(Action::Reschedule(time), frame, changes, id).await
}

pub(super) async fn confirm_all(
    action: Action,
    frame: Frame,
    changes: Changes,
    Form(search): Form<Search>,
) -> Answer {
    let (store, conditions) = (changes.app.store(), query(&search, None));
    let selection = Selection::of(store, action, &search, &search_context(&changes.app)).await?;
    let (limited, ids) = match &selection.more {
        Some(more) => (query(more, None), None),
        None => {
            let ids = Vec::from_iter(selection.ids.iter().map(ToString::to_string));
            (conditions.clone(), Some(ids.join(",")))
        }
    };
    let Wording {
        word,
        verb,
        consequence,
    } = wording(action);
    let button = (!selection.is_empty()).then(|| format!("{verb} {}", selection.size()));
    render(&Confirm {
        frame,
        question: match &button {
            Some(button) if conditions.is_empty() => format!("{button}, of every kind?"),
            Some(button) => format!("{button}?"),
            None => format!("There is no task to {word}"),
        },
        consequence,
        warning: selection.warning(),
        conditions: form_urlencoded::parse(conditions.as_bytes())
            .into_owned()
            .collect(),
        address: format!("tasks/{word}?all=true&{limited}"),
        ids,
        button,
        back: format!("tasks?{conditions}"),
    })
}

/// The body of a confirmation. Its conditions are in the address.
#[derive(Deserialize)]
pub(super) struct Confirmed {
    ids: Option<String>,
}

pub(super) async fn change_all(
    action: Action,
    frame: Frame,
    changes: Changes,
    address: Uri,
    Form(confirmed): Form<Confirmed>,
) -> Answer {
    let search: Search = filled_fields(address.query().unwrap_or_default().as_bytes())?;
    let filter = search.change_filter(&search_context(&changes.app))?;
    let ids = confirmed.ids.as_deref().map(parse_ids).transpose()?;
    let count = changes.tasks(action, &filter, ids).await?;
    let done = match is_any_stopping(changes.app.store(), action, &filter).await {
        true => "stop",
        false => word(action),
    };
    frame.done(
        &format!("tasks?{}", query(&search, None)),
        &format!("{done}:{count}"),
    )
}
