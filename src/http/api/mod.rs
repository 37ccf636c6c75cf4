//! The JSON API.

mod kinds;
mod partitions;
mod schedules;
mod system;
mod tasks;

use axum::{
    Json, Router,
    routing::{any, get, patch, post, put},
};

use super::{
    App,
    changes::{ACTIONS, word},
    failure::{Failure, no_route},
};
use crate::store::Action;

type Answer<T> = Result<Json<T>, Failure>;

pub(super) fn routes() -> Router<App> {
    const PARTITION: &str = "/api/kinds/{name}/partitions/{partition}";
    let task = |action| move |changes, id| tasks::change(action, changes, id);
    let mut routes = Router::new()
        .route("/api/diagnosis", get(system::diagnosis))
        .route("/api/statistics", get(system::statistics))
        .route("/api/series", get(system::series))
        .route("/api/consumers", get(system::consumers))
        .route("/api/tasks", get(tasks::list).post(tasks::enqueue))
        .route(
            "/api/tasks/{id}",
            get(tasks::find).delete(task(Action::Delete)),
        )
        .route("/api/tasks/{id}/retry", post(task(Action::Retry)))
        .route("/api/tasks/{id}/cancel", post(task(Action::Cancel)))
        .route("/api/tasks/{id}/reschedule", post(tasks::reschedule))
        .route("/api/tasks/{id}/signal", post(tasks::signal))
        .route("/api/tasks/signal", post(tasks::signal_by_key))
        .route("/api/tasks/{id}/reveal", post(tasks::reveal))
        .route("/api/tasks/{id}/explanation", get(tasks::explain))
        .route("/api/tasks/{id}/wait", get(tasks::wait))
        .route("/api/kinds", get(kinds::list))
        .route("/api/kinds/{name}", get(kinds::find))
        .route(
            "/api/kinds/{name}/hook",
            put(kinds::set_hook).delete(kinds::clear_hook),
        )
        .route("/api/kinds/{name}/limits", patch(kinds::limit))
        .route("/api/kinds/{name}/restore", post(kinds::restore))
        .route("/api/kinds/{name}/partitions", get(partitions::list))
        .route(PARTITION, get(partitions::find))
        .route(&format!("{PARTITION}/limits"), patch(partitions::limit))
        .route(&format!("{PARTITION}/restore"), post(partitions::restore))
        .route(
            "/api/schedules",
            get(schedules::list).post(schedules::create),
        )
        .route(
            "/api/schedules/{name}",
            get(schedules::find)
                .patch(schedules::edit)
                .delete(schedules::delete),
        )
        .route("/api/schedules/{name}/run", post(schedules::run_now))
        .route("/api/schedules/{name}/backfill", post(schedules::backfill))
        .route("/api/schedules/{name}/restore", post(schedules::restore))
        .route("/api/schedules/{name}/reset", post(schedules::reset))
        .route("/api/schedules/{name}/reveal", post(schedules::reveal))
        .route("/api/schedules/{name}/history", get(schedules::history))
        // These two stand apart, because any word after `schedules/` may be a schedule's name.
        .route("/api/fires", get(schedules::fires))
        .route("/api/refresh", post(schedules::refresh))
        .route("/api/{*rest}", any(no_route));
    for action in ACTIONS {
        let change = move |changes, search, body| tasks::change_all(action, changes, search, body);
        routes = routes.route(&format!("/api/tasks/{}", word(action)), post(change));
    }
    for (paused, word) in [(true, "pause"), (false, "resume")] {
        let kind = move |changes, name| kinds::pause(paused, changes, name);
        let partition = move |changes, kind, name| partitions::pause(paused, changes, kind, name);
        let schedule = move |changes, name| schedules::pause(paused, changes, name);
        routes = routes
            .route(&format!("/api/kinds/{{name}}/{word}"), post(kind))
            .route(&format!("{PARTITION}/{word}"), post(partition))
            .route(&format!("/api/schedules/{{name}}/{word}"), post(schedule));
    }
    routes
}

/// A probe has no credentials, so this route asks for none.
pub(super) fn health_route() -> Router<App> {
    Router::new().route("/health", get(system::health))
}
