//! The JSON API, the dashboard and a health route, as one axum router.
//!
//! Start at [`AdminRouter`]. The manual's page `docs/http.md` lists the routes.

mod api;
mod auth;
mod changes;
mod dashboard;
mod extract;
mod failure;
mod guard;
mod masking;

use std::{fmt, sync::Arc};

use axum::Router;
use chrono::{DateTime, Utc};

pub use self::auth::{Access, Auth, Operator};
use self::masking::Mask;
use crate::{
    Error, Operations, Redaction, ScheduleSource, ScheduleStore, TaskAdmin, TaskId,
    frontend::{SearchContext, Shown},
};

/// How many of a schedule's next fires a preview shows.
const PREVIEWED_FIRES: usize = 5;

/// Builds the router of the JSON API, the dashboard and `/health`.
///
/// ```no_run
/// use taskwheel::axum::{self, Router};
/// use taskwheel::http::{Access, AdminRouter, Auth};
/// use taskwheel::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<(), BoxError> {
/// let store = MemoryStore::new();
/// let auth = Auth::token(std::env::var("ADMIN_TOKEN")?, Access::ReadWrite)?;
/// let admin = AdminRouter::new(Operations::new(store.clone()), auth).schedule_store(store);
///
/// let app = Router::new().nest_service("/admin", admin.build());
/// axum::serve(tokio::net::TcpListener::bind("127.0.0.1:8080").await?, app).await?;
/// # Ok(()) }
/// ```
#[must_use = "it serves nothing until it is built and mounted"]
pub struct AdminRouter {
    app: App,
    merged: Router,
}

/// What every handler has.
#[derive(Clone)]
struct App {
    operations: Operations,
    auth: Auth,
    redaction: Redaction,
    /// `None` if the schedules are read-only.
    schedule_store: Option<Arc<dyn ScheduleStore>>,
}

impl App {
    fn store(&self) -> &dyn TaskAdmin {
        self.operations.store()
    }

    /// The task `id`, with nothing masked.
    async fn task(&self, id: TaskId) -> Result<Shown, Error> {
        Shown::of(self.store().find_task(id).await?, &self.operations).await
    }

    fn masked<T: Mask>(&self, mut answer: T) -> T {
        answer.mask(&self.redaction);
        answer
    }

    /// For the API, where a time must name its zone.
    fn search_context(&self) -> SearchContext {
        SearchContext {
            zone: None,
            redaction: Some(self.redaction.clone()),
        }
    }

    async fn now(&self) -> Result<DateTime<Utc>, Error> {
        crate::frontend::now(self.store()).await
    }
}

impl AdminRouter {
    /// Serves `operations` to those whom `auth` admits.
    ///
    /// `/health` reports on the consumers and the scheduler that `operations` was given. The
    /// schedules of its [source](Operations::source) can be listed, refreshed and run, not edited.
    pub fn new(operations: Operations, auth: Auth) -> Self {
        let app = App {
            operations,
            auth,
            redaction: Redaction::new(),
            schedule_store: None,
        };
        Self {
            app,
            merged: Router::new(),
        }
    }

    /// Lets operators edit the schedules in `store`, and lists them unless the operations have a
    /// [source](Operations::source) of their own.
    ///
    /// If that source's [id](ScheduleSource::source_id) is not the store's, an edit would change
    /// other rows than those listed. The schedules then stay read-only, and an error is logged.
    pub fn schedule_store(mut self, store: impl ScheduleStore) -> Self {
        let store = Arc::new(store);
        match self
            .app
            .operations
            .given_source()
            .map(ScheduleSource::source_id)
        {
            None => self.app.operations = self.app.operations.source(store.clone()),
            Some(id) if id == store.source_id() => {}
            Some(_) => {
                tracing::error!(
                    "the schedules stay read-only: `AdminRouter::schedule_store` was given another \
                     source than `Operations::source`"
                );
                return self;
            }
        }
        self.app.schedule_store = Some(store);
        self
    }

    /// Masks by `rule`, in place of [`Redaction::new`].
    ///
    /// ```
    /// use taskwheel::http::{Access, AdminRouter, Auth};
    /// use taskwheel::{Redaction, prelude::*};
    ///
    /// # let (store, auth) = (MemoryStore::new(), Auth::anyone(Access::ReadOnly));
    /// let admin = AdminRouter::new(Operations::new(store), auth)
    ///     .redact(Redaction::new().mask("iban").show("page_token"));
    /// ```
    pub fn redact(mut self, rule: Redaction) -> Self {
        self.app.redaction = rule;
        self
    }

    /// Puts routes of your own, such as `/metrics`, behind the same authorisation. They find the
    /// [`Operator`] among the request's extensions. A fallback is not a route, and is not guarded.
    pub fn merge(mut self, routes: Router) -> Self {
        self.merged = self.merged.merge(routes);
        self
    }

    /// The router. Its links are relative, so it works under any prefix and behind a proxy.
    ///
    /// Mount it with [`Router::nest_service`], which answers both `/admin` and `/admin/`;
    /// [`Router::nest`] answers only the first.
    ///
    /// # Panics
    ///
    /// If a [merged](Self::merge) route has the path and the method of a built-in one.
    pub fn build(self) -> Router {
        let Self { mut app, merged } = self;
        app.operations.redaction = Some(app.redaction.clone());
        let guarded = |routes| guard::admit_operators(routes, app.auth.clone());
        let finished = |routes: Router<App>| {
            let routes = routes.method_not_allowed_fallback(failure::wrong_method);
            routes.with_state(app.clone())
        };
        let api = guarded(finished(api::routes()).merge(merged));
        let pages = dashboard::with_error_pages(guarded(finished(dashboard::routes(&app))));
        let open = finished(api::health_route().merge(dashboard::asset_routes()));
        guard::add_headers(api.merge(pages).merge(open)).merge(dashboard::not_found_page())
    }
}

impl fmt::Debug for AdminRouter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AdminRouter")
            .field("auth", &self.app.auth)
            .finish_non_exhaustive()
    }
}
