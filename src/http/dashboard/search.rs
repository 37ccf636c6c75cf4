//! A search for tasks, as the dashboard's forms and links hold it.

use crate::{
    TaskId, Tz,
    frontend::{Search, SearchContext},
    http::App,
};

/// The form says that a time with no zone is in UTC.
pub(super) fn search_context(app: &App) -> SearchContext {
    SearchContext {
        zone: Some(Tz::UTC),
        ..app.search_context()
    }
}

/// The conditions as a query string, at the page that starts past `cursor`.
pub(super) fn query(search: &Search, cursor: Option<TaskId>) -> String {
    let search = Search {
        cursor,
        limit: None,
        all: None,
        ..search.clone()
    };
    serde_urlencoded::to_string(search).unwrap_or_default()
}
