//! What every page shows around its content, and how one page leads to the next.

use askama::Template;
use axum::{
    extract::FromRequestParts,
    http::{StatusCode, Uri, request::Parts},
    response::{Html, IntoResponse, Redirect},
};
use chrono::{DateTime, TimeZone, Utc};

use super::{Answer, assets::FINGERPRINT, text};
use crate::{
    Tz,
    frontend::Signalled,
    http::{
        App, Operator,
        extract::{FORM_ID, NOTICE},
        failure::Failure,
    },
};

/// What a redirect can announce, by its word in the address. No link can put other text there.
const NOTICES: [(&str, &str); 15] = [
    ("retry", "Retried"),
    ("cancel", "Cancelled"),
    ("stop", "Asked to stop"),
    ("delete", "Deleted"),
    ("reschedule", "Rescheduled"),
    ("save", "Saved"),
    ("pause", "Paused"),
    ("resume", "Resumed"),
    ("restore", "Handed back to the code"),
    ("reset", "Reset the schedule, and cancelled"),
    ("run", "Enqueued"),
    ("signal", "Sent the signal"),
    ("unawaited", Signalled::NOT_AWAITED),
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
    /// The word of one of the [`NOTICES`], and the number of tasks that it is about.
    notice: Option<(&'static str, Option<u64>)>,
    /// Tells the forms on this page from those on any other showing of it.
    form_id: u64,
    /// The zone of every time on the page.
    pub(super) zone: Tz,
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
            form_id: fastrand::u64(..),
            zone: Tz::UTC,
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

    /// With the zone's full name, since an abbreviation such as CST stands for several.
    pub(super) fn absolute<Z: TimeZone>(&self, time: &DateTime<Z>) -> String {
        format!(
            "{} {}",
            time.with_timezone(&self.zone).format("%F %T"),
            self.zone
        )
    }

    /// Where a form posts to, such that a repeat of its submission is known for one.
    pub(super) fn action(&self, page: impl AsRef<str>) -> String {
        self.address(page.as_ref(), FORM_ID, &self.form_id.to_string())
    }

    /// Leads to `page`, which announces one of the [`NOTICES`]; `word:3` adds a number of tasks.
    pub(super) fn done(&self, page: &str, word: &str) -> Answer {
        Ok(Redirect::to(&self.address(page, NOTICE, word)).into_response())
    }

    fn address(&self, page: &str, name: &str, value: &str) -> String {
        let separator = if page.contains('?') { '&' } else { '?' };
        format!("{}{page}{separator}{name}={value}", self.root)
    }

    /// Replaces or drops the notice, which what the page shows may have made untrue.
    pub(super) fn revise_notice(&mut self, revise: impl Fn(&'static str) -> Option<&'static str>) {
        self.notice = self
            .notice
            .and_then(|(word, count)| Some((revise(word)?, count)));
    }

    pub(super) fn notice(&self) -> Option<String> {
        let (word, count) = self.notice?;
        let (_, text) = NOTICES.into_iter().find(|&(known, _)| known == word)?;
        let said = match count {
            Some(1) => format!("{text} 1 task."),
            Some(count) => format!("{text} {} tasks.", text::number(&count)),
            None => format!("{text}."),
        };
        Some(match word {
            "stop" => {
                said + " A task that is processing ends when its handler does, and a parent when its children have."
            }
            _ => said,
        })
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

fn notice(uri: &Uri) -> Option<(&'static str, Option<u64>)> {
    let mut pairs = form_urlencoded::parse(uri.query()?.as_bytes());
    let (_, value) = pairs.find(|(name, _)| name == NOTICE)?;
    let (word, count) = value.split_once(':').unwrap_or((&value, ""));
    let (word, _) = NOTICES.into_iter().find(|&(known, _)| known == word)?;
    Some((word, count.parse().ok()))
}

pub(super) fn render(page: &impl Template) -> Answer {
    let failed = |error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error);
    Ok(Html(page.render().map_err(failed)?).into_response())
}

/// A form again, as it was typed, under the status of the failure that it shows.
pub(super) fn render_refused(page: &impl Template, status: StatusCode) -> Answer {
    Ok((status, render(page)?).into_response())
}
