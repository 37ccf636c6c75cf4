//! The dashboard: pages rendered on the server, and forms that work without a script.
//!
//! A name travels in the query string, because a browser would rewrite a path that held `..`.

mod assets;
mod backfill;
mod chart;
mod editor;
mod frame;
mod kinds;
mod limits;
mod overview;
mod partitions;
mod repeats;
mod schedules;
mod search;
mod signal;
mod task_changes;
mod tasks;
mod time_line;

use askama::Template;
use axum::{
    Router,
    extract::{OriginalUri, Request},
    http::{
        StatusCode,
        header::{CONTENT_LENGTH, CONTENT_TYPE},
    },
    middleware::{Next, from_fn},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};

pub(super) use self::assets::asset_routes;
use self::frame::{Frame, render};
use super::{App, changes::ACTIONS, failure::Failure, guard};
use crate::{frontend::text, store::Action};

type Answer = Result<Response, Failure>;

pub(super) fn routes(app: &App) -> Router<App> {
    let task = |action| move |frame, changes, id| task_changes::change(action, frame, changes, id);
    let confirm =
        |action| move |frame, changes, id| task_changes::confirm(action, frame, changes, id);
    let mut routes = Router::new()
        .route("/", get(to_overview))
        .route("/overview", get(overview::show))
        .route("/tasks", get(tasks::list))
        .route("/tasks/{id}", get(tasks::show).post(tasks::reveal))
        .route("/tasks/signal", get(signal::open).post(signal::send))
        .route("/tasks/{id}/retry", post(task(Action::Retry)))
        .route(
            "/tasks/{id}/cancel",
            get(confirm(Action::Cancel)).post(task(Action::Cancel)),
        )
        .route(
            "/tasks/{id}/delete",
            get(confirm(Action::Delete)).post(task(Action::Delete)),
        )
        .route("/tasks/{id}/reschedule", post(task_changes::reschedule))
        .route("/kinds", get(kinds::list))
        .route("/kinds/limits", get(limits::open).post(limits::save))
        .route("/kinds/partitions", get(partitions::list))
        .route("/kinds/partitions/restore", post(partitions::restore))
        .route("/kinds/restore", post(kinds::restore))
        .route("/schedules", get(schedules::list))
        .route(
            "/schedules/show",
            get(schedules::show).post(schedules::reveal),
        )
        .route("/schedules/new", get(editor::blank).post(editor::save))
        .route("/schedules/edit", get(editor::open).post(editor::save))
        .route("/schedules/preview", post(editor::preview))
        .route("/schedules/run", post(schedules::run_now))
        .route(
            "/schedules/backfill",
            get(backfill::plan).post(backfill::run),
        )
        .route("/schedules/restore", post(schedules::restore))
        .route(
            "/schedules/reset",
            get(schedules::confirm_reset).post(schedules::reset),
        )
        .route(
            "/schedules/delete",
            get(schedules::confirm_delete).post(schedules::delete),
        )
        .route("/schedules/refresh", post(schedules::refresh));
    for action in ACTIONS {
        let word = super::changes::word(action);
        let confirm =
            move |frame, changes, search| task_changes::confirm_all(action, frame, changes, search);
        let change = move |frame, changes, address, confirmed| {
            task_changes::change_all(action, frame, changes, address, confirmed)
        };
        routes = routes.route(&format!("/tasks/{word}"), get(confirm).post(change));
    }
    for (paused, word) in [(true, "pause"), (false, "resume")] {
        let kind = move |frame, changes, form| kinds::pause(paused, frame, changes, form);
        let partition = move |frame, changes, form| partitions::pause(paused, frame, changes, form);
        let schedule = move |frame, changes, form| schedules::pause(paused, frame, changes, form);
        routes = routes
            .route(&format!("/kinds/{word}"), post(kind))
            .route(&format!("/kinds/partitions/{word}"), post(partition))
            .route(&format!("/schedules/{word}"), post(schedule));
    }
    repeats::answer_repeats(routes, app)
}

/// A page at the bare prefix would resolve its relative links outside the router.
async fn to_overview(OriginalUri(uri): OriginalUri) -> Redirect {
    match uri.path().rsplit('/').next().unwrap_or_default() {
        "" => Redirect::to("overview"),
        prefix => Redirect::to(&format!("./{prefix}/overview")),
    }
}

/// As the value of a parameter.
fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// Each word of a list, and whether it is chosen. Any other choice is listed too, so that
/// submitting the form cannot turn it into the default unseen.
fn options(chosen: &str, words: &[impl ToString]) -> Vec<(String, bool)> {
    let words = words.iter().map(ToString::to_string);
    let mut options: Vec<_> = words.map(|word| (word.clone(), word == chosen)).collect();
    if !chosen.is_empty() && options.iter().all(|(_, is_chosen)| !is_chosen) {
        options.push((chosen.to_owned(), true));
    }
    options
}

/// Asks before a change that cannot be undone.
#[derive(Template)]
#[template(path = "confirm.html")]
struct Confirm {
    frame: Frame,
    question: String,
    consequence: &'static str,
    warning: Option<String>,
    conditions: Vec<(String, String)>,
    /// Where the form posts to.
    address: String,
    /// The tasks that were counted.
    ids: Option<String>,
    /// `None` if there is nothing to change.
    button: Option<String>,
    back: String,
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    frame: Frame,
    failure: Failure,
}

/// Shows each [`Failure`] of `routes` as a page, with its status and its other headers.
pub(super) fn with_error_pages(routes: Router) -> Router {
    routes.route_layer(from_fn(async |request: Request, next: Next| {
        let frame = Frame::anonymous(request.uri());
        let (mut head, body) = next.run(request).await.into_parts();
        let Some(failure) = head.extensions.remove::<Failure>() else {
            return Response::from_parts(head, body);
        };
        head.headers.remove(CONTENT_TYPE);
        head.headers.remove(CONTENT_LENGTH);
        (head, render(&ErrorPage { frame, failure })).into_response()
    }))
}

/// A router whose default fallback is a page. A fallback of our own could not be merged into a
/// service that has one.
pub(super) fn not_found_page() -> Router {
    Router::new().layer(from_fn(async |request: Request, _: Next| {
        let frame = Frame::anonymous(request.uri());
        let failure = Failure::new(StatusCode::NOT_FOUND, "there is no such page");
        let page = (failure.status, render(&ErrorPage { frame, failure }));
        guard::with_headers(page.into_response())
    }))
}
