//! What every page shows around its content, and how one page leads to the next.

use askama::Template;
use axum::{
    extract::FromRequestParts,
    http::{StatusCode, Uri, request::Parts},
    response::{Html, IntoResponse, Redirect},
};
use chrono::{DateTime, TimeZone, Utc};

use super::{Answer, assets::FINGERPRINT, text};
use crate::http::{App, Operator, extract::NOTICE, failure::Failure};

/// What a redirect can announce, by its word in the address. No link can put other text there.
const NOTICES: [(&str, &str); 9] = [
    ("retry", "Retried"),
    ("cancel", "Cancelled"),
    ("delete", "Deleted"),
    ("save", "Saved"),
    ("pause", "Paused"),
    ("resume", "Resumed"),
    ("run", "Enqueued"),
    (
        "skip",
        "Skipped, because an earlier task of this schedule is unfinished",
    ),
    ("refresh", "The scheduler has read every schedule again"),
];

pub(super) struct Frame {
    /// The way from this page up to the router's root, such as `./../`.
    pub(super) root: String,
    /// The address of this page, less its notice.
    pub(super) here: String,
    /// The first segment of the path.
    section: String,
    pub(super) operator: Option<Operator>,
    pub(super) notice: Option<String>,
    pub(super) now: DateTime<Utc>,
}

impl FromRequestParts<App> for Frame {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Failure> {
        Ok(Self {
            operator: request.extensions.get().cloned(),
            notice: notice(&request.uri),
            now: app.now().await?,
            ..Self::anonymous(&request.uri)
        })
    }
}

impl Frame {
    /// A frame that needs neither an operator nor the store.
    pub(super) fn anonymous(uri: &Uri) -> Self {
        let mut segments = uri.path().split('/').skip(1);
        let pairs = uri.query().unwrap_or_default().split('&');
        let pairs: Vec<_> = pairs
            .filter(|pair| pair.split('=').next() != Some(NOTICE))
            .collect();
        let page = uri.path().rsplit('/').next().unwrap_or_default();
        Self {
            section: segments.next().unwrap_or_default().to_owned(),
            root: format!("./{}", "../".repeat(segments.count())),
            here: format!("./{page}?{}", pairs.join("&")),
            operator: None,
            notice: None,
            now: Utc::now(),
        }
    }

    pub(super) fn is_in(&self, section: &str) -> bool {
        self.section == section
    }

    pub(super) fn may_write(&self) -> bool {
        self.operator.as_ref().is_some_and(Operator::may_write)
    }

    pub(super) fn check_may_write(&self) -> Result<(), Failure> {
        self.may_write()
            .then_some(())
            .ok_or_else(Failure::read_only)
    }

    pub(super) fn asset(&self, name: &str) -> String {
        format!("{}assets/{name}?{:x}", self.root, *FINGERPRINT)
    }

    pub(super) fn relative<Z: TimeZone>(&self, time: &DateTime<Z>) -> String {
        text::relative(time.to_utc(), self.now)
    }

    /// Leads to `page`, which announces one of the [`NOTICES`]; `word:3` adds a number of tasks.
    pub(super) fn done(&self, page: &str, word: &str) -> Answer {
        let separator = if page.contains('?') { '&' } else { '?' };
        let address = format!("{}{page}{separator}{NOTICE}={word}", self.root);
        Ok(Redirect::to(&address).into_response())
    }
}

/// What a page does with the secrets of its task or schedule.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Secrets {
    Absent,
    Masked,
    /// Such a page does not refresh itself, which would mask them again.
    Revealed,
}

impl Secrets {
    pub(super) fn between<T: PartialEq>(stored: &T, shown: &T) -> Self {
        match stored == shown {
            true => Self::Absent,
            false => Self::Masked,
        }
    }
}

fn notice(uri: &Uri) -> Option<String> {
    let mut pairs = form_urlencoded::parse(uri.query()?.as_bytes());
    let (_, value) = pairs.find(|(name, _)| name == NOTICE)?;
    let (word, count) = value.split_once(':').unwrap_or((&value, ""));
    let (_, text) = NOTICES.into_iter().find(|&(known, _)| known == word)?;
    Some(match count.parse() {
        Ok(1) => format!("{text} 1 task."),
        Ok(count) => format!("{text} {} tasks.", text::number(&count)),
        Err(_) => format!("{text}."),
    })
}

pub(super) fn render(page: &impl Template) -> Answer {
    let failed = |error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error);
    Ok(Html(page.render().map_err(failed)?).into_response())
}

/// A form again, as it was typed, under the status of the failure that it shows.
pub(super) fn render_refused(page: &impl Template, status: StatusCode) -> Answer {
    Ok((status, render(page)?).into_response())
}
