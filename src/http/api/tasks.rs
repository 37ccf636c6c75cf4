//! The routes about tasks.

use std::time::Duration;

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::Deserialize;

use super::Answer;
use crate::{
    Enqueued, Error, Explanation, TaskRecord,
    duration::parse_duration,
    frontend::{Changed, Draft, Found, List, Search, Shown, Signal, Signalled, parse_time},
    http::{
        App,
        changes::Changes,
        extract::{Id, JsonBody, NoQuery, OneOrMany, Query, body},
        failure::Failure,
    },
    store::Action,
};

const USUAL_WAIT: Duration = Duration::from_secs(25);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(super) async fn list(State(app): State<App>, Query(search): Query<Search>) -> Answer<Found> {
    let mut found = Found::by(&search, &app.search_context(), app.store()).await?;
    found.page = app.masked(found.page);
    Ok(Json(found))
}

pub(super) async fn enqueue(
    changes: Changes,
    _: NoQuery,
    body: OneOrMany<Draft>,
) -> Result<Response, Failure> {
    let status = |answers: &[Enqueued]| {
        let is_added = |answer: &Enqueued| !answer.is_duplicate() && !answer.is_replaced();
        match answers.iter().any(is_added) {
            true => StatusCode::CREATED,
            false => StatusCode::OK,
        }
    };
    match body {
        OneOrMany::One(draft) => {
            let answer = changes.enqueue(draft.into_task()?).await?;
            Ok((status(&[answer]), Json(answer)).into_response())
        }
        OneOrMany::Many(drafts) => {
            let task = |(index, draft): (usize, Draft)| {
                (draft.into_task()).map_err(|error| Failure::from(error).at_index(index))
            };
            let tasks = drafts.into_iter().enumerate().map(task);
            let answers = changes
                .enqueue_all(tasks.collect::<Result<_, _>>()?)
                .await?;
            Ok((status(&answers), Json(List { items: answers })).into_response())
        }
    }
}

pub(super) async fn find(State(app): State<App>, Id(id): Id) -> Answer<Shown> {
    Ok(Json(app.masked(app.task(id).await?)))
}

pub(super) async fn reveal(changes: Changes, Id(id): Id) -> Answer<Shown> {
    Ok(Json(changes.reveal_task(id).await?))
}

pub(super) async fn explain(State(app): State<App>, Id(id): Id) -> Answer<Explanation> {
    Ok(Json(app.masked(app.operations.explain(id).await?)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WaitQuery {
    timeout: Option<String>,
}

/// A task that is still unfinished is a 202, since a 504 would read as a proxy's failure.
pub(super) async fn wait(
    State(app): State<App>,
    Id(id): Id,
    Query(WaitQuery { timeout }): Query<WaitQuery>,
) -> Result<(StatusCode, Json<TaskRecord>), Failure> {
    let timeout = timeout.map_or(Ok(USUAL_WAIT), |text| parse_duration("timeout", &text))?;
    if timeout > LONGEST_WAIT {
        return Err(Failure::invalid(
            "timeout",
            "it is over the limit of 5 minutes",
        ));
    }
    let task = match app.operations.wait(id, timeout).await {
        Err(Error::Timeout(_)) => app.store().find_task(id).await?,
        other => other?,
    };
    let status = match task.status.is_finished() {
        true => StatusCode::OK,
        false => StatusCode::ACCEPTED,
    };
    Ok((status, Json(app.masked(task))))
}

pub(super) async fn change(
    action: Action,
    changes: Changes,
    Id(id): Id,
) -> Result<StatusCode, Failure> {
    changes.task(action, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NewTime {
    run_at: String,
}

pub(super) async fn reschedule(
    changes: Changes,
    id: Id,
    JsonBody(NewTime { run_at }): JsonBody<NewTime>,
) -> Result<StatusCode, Failure> {
    let time = parse_time("run_at", &run_at, None)?;
    change(Action::Reschedule(time), changes, id).await
}

pub(super) async fn signal(
    changes: Changes,
    Id(id): Id,
    _: NoQuery,
    JsonBody(signal): JsonBody<Signal>,
) -> Answer<Signalled> {
    signal_by_key(
        changes,
        NoQuery,
        JsonBody(Signal {
            id: Some(id),
            ..signal
        }),
    )
    .await
}

pub(super) async fn signal_by_key(
    changes: Changes,
    _: NoQuery,
    JsonBody(signal): JsonBody<Signal>,
) -> Answer<Signalled> {
    Ok(Json(changes.signal(&signal).await?))
}

pub(super) async fn change_all(
    action: Action,
    changes: Changes,
    Query(search): Query<Search>,
    request: Request,
) -> Answer<Changed> {
    // Ignoring a condition in the body would change more tasks than were meant.
    if !body(request, &changes.app).await?.is_empty() {
        let message = "this route takes no body: put the conditions in the query string";
        return Err(Failure::new(StatusCode::BAD_REQUEST, message));
    }
    let filter = search.change_filter(&changes.app.search_context())?;
    let count = changes.tasks(action, &filter, None).await?;
    Ok(Json(Changed { count }))
}
