//! A form that is submitted twice, as by a double click, makes its change once.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header::LOCATION},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::Answer;
use crate::http::{
    App, Operator,
    extract::{FORM_ID, body},
};

/// A repeat that comes later than this is meant.
const REMEMBERED: Duration = Duration::from_secs(10);

/// Where a submission that succeeded led, and when. It is locked while one is being handled.
type Outcome = Arc<tokio::sync::Mutex<Option<(HeaderValue, Instant)>>>;

/// The recent submissions, by a hash of who sent what.
#[derive(Default)]
struct Submissions {
    hasher: RandomState,
    outcomes: Mutex<HashMap<u64, Outcome>>,
}

impl Submissions {
    fn outcome(&self, submission: impl std::hash::Hash) -> Outcome {
        let mut outcomes = self.outcomes.lock();
        outcomes.retain(|_, outcome| {
            let is_recent = |(_, at): &(_, Instant)| at.elapsed() < REMEMBERED;
            Arc::strong_count(outcome) > 1
                || outcome
                    .try_lock()
                    .is_ok_and(|led| led.as_ref().is_some_and(is_recent))
        });
        Arc::clone(
            outcomes
                .entry(self.hasher.hash_one(submission))
                .or_default(),
        )
    }
}

/// Answers the repeat of a form that has a [`FORM_ID`] as its first submission was answered.
pub(super) fn answer_repeats(routes: Router<App>, app: &App) -> Router<App> {
    let state = (app.clone(), Arc::default());
    routes.route_layer(from_fn_with_state(state, submit))
}

async fn submit(
    State((app, submissions)): State<(App, Arc<Submissions>)>,
    request: Request,
    next: Next,
) -> Answer {
    let mut pairs = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    if request.method() != Method::POST || !pairs.any(|(name, _)| name == FORM_ID) {
        return Ok(next.run(request).await);
    }
    let (head, fields) = request.into_parts();
    let fields = body(Request::new(fields), &app).await?;
    let operator = head.extensions.get().map(Operator::name);
    let outcome = submissions.outcome((operator, &head.uri, &fields));
    let mut led = outcome.lock().await;
    if let Some((location, _)) = &*led {
        return Ok((StatusCode::SEE_OTHER, [(LOCATION, location)]).into_response());
    }
    let response: Response = next.run(Request::from_parts(head, fields.into())).await;
    let location = response.headers().get(LOCATION).cloned();
    *led = location.map(|location| (location, Instant::now()));
    Ok(response)
}
