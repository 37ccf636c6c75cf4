//! The styles, the script and the icon, which are compiled in.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::LazyLock,
};

use axum::{
    Router,
    http::header::{CACHE_CONTROL, CONTENT_TYPE},
    routing::get,
};

use crate::http::App;

const STYLES: &str = concat!(
    include_str!("assets/layout.css"),
    include_str!("assets/content.css"),
    include_str!("assets/tables.css"),
    include_str!("assets/charts.css"),
    include_str!("assets/forms.css"),
);

const ASSETS: [(&str, &str, &str); 3] = [
    ("/assets/dashboard.css", "text/css; charset=utf-8", STYLES),
    (
        "/assets/dashboard.js",
        "text/javascript; charset=utf-8",
        include_str!("assets/dashboard.js"),
    ),
    (
        "/assets/icon.svg",
        "image/svg+xml",
        include_str!("assets/icon.svg"),
    ),
];

/// Part of each asset's address, so that a browser may keep one until an upgrade changes it.
pub(super) static FINGERPRINT: LazyLock<u64> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    ASSETS.hash(&mut hasher);
    hasher.finish()
});

/// They hold no data, and the page that asks for a token needs them, so they are not guarded.
pub(in crate::http) fn asset_routes() -> Router<App> {
    ASSETS
        .into_iter()
        .fold(Router::new(), |routes, (path, media_type, text)| {
            let headers = [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=86400")];
            routes.route(path, get((headers, text)))
        })
}
