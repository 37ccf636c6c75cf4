//! The dashboard: pages rendered on the server, and forms that work without a script.
//!
//! A name travels in the query string, because a browser would rewrite a path that held `..`.

mod assets;
mod chart;
mod editor;
mod frame;
mod kinds;
mod overview;
mod schedules;
mod tasks;

use askama::Template;
use axum::{
    Router,
    extract::{OriginalUri, Request},
    http::header::{CONTENT_LENGTH, CONTENT_TYPE},
    middleware::{Next, from_fn},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};

pub(super) use self::assets::asset_routes;
use self::frame::{Frame, render};
use super::{App, changes::ACTIONS, failure::Failure};
use crate::{frontend::text, store::Action};

type Answer = Result<Response, Failure>;

pub(super) fn routes() -> Router<App> {
    let task = |action| move |frame, changes, id| tasks::change(action, frame, changes, id);
    let mut routes = Router::new()
        .route("/", get(to_overview))
        .route("/overview", get(overview::show))
        .route("/tasks", get(tasks::list))
        .route("/tasks/{id}", get(tasks::show).post(tasks::reveal))
        .route("/tasks/{id}/retry", post(task(Action::Retry)))
        .route("/tasks/{id}/cancel", post(task(Action::Cancel)))
        .route(
            "/tasks/{id}/delete",
            get(tasks::confirm_delete).post(task(Action::Delete)),
        )
        .route("/kinds", get(kinds::list))
        .route("/kinds/limits", get(kinds::edit).post(kinds::save))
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
            "/schedules/delete",
            get(schedules::confirm_delete).post(schedules::delete),
        )
        .route("/schedules/refresh", post(schedules::refresh));
    for action in ACTIONS {
        let word = super::changes::word(action);
        let confirm = move |frame, search| tasks::confirm_all(action, frame, search);
        let change =
            move |frame, changes, search| tasks::change_all(action, frame, changes, search);
        routes = routes.route(&format!("/tasks/{word}"), get(confirm).post(change));
    }
    for (paused, word) in [(true, "pause"), (false, "resume")] {
        let kind = move |frame, changes, form| kinds::pause(paused, frame, changes, form);
        let schedule = move |frame, changes, form| schedules::pause(paused, frame, changes, form);
        routes = routes
            .route(&format!("/kinds/{word}"), post(kind))
            .route(&format!("/schedules/{word}"), post(schedule));
    }
    routes
}

/// A page at the bare prefix would resolve its relative links outside the router.
async fn to_overview(OriginalUri(uri): OriginalUri) -> Redirect {
    match uri.path().rsplit('/').next().unwrap_or_default() {
        "" => Redirect::to("overview"),
        prefix => Redirect::to(&format!("./{prefix}/overview")),
    }
}

/// Asks before a change that cannot be undone. Its form posts to the page's own address.
#[derive(Template)]
#[template(path = "confirm.html")]
struct Confirm {
    frame: Frame,
    question: String,
    consequence: &'static str,
    conditions: Vec<(String, String)>,
    verb: &'static str,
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
