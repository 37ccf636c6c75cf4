//! What every request passes before its handler, and every response after.

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderName, HeaderValue, StatusCode, header},
    middleware::{Next, from_fn_with_state, map_response},
    response::{IntoResponse, Response},
};
use tower_http::csrf::CsrfLayer;
use tracing::Instrument;

use super::{Auth, failure::Failure};

/// Should escaping ever fail, a page still runs no script but ours, and no other site frames it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; \
                      frame-ancestors 'self'";

const HEADERS: [(HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::CONTENT_SECURITY_POLICY, POLICY),
    // With `no-referrer`, a browser would hide the origin of our own forms.
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

/// Lets only an operator through, and only one who may write with a method that is not safe.
pub(super) fn admit_operators(routes: Router, auth: Auth) -> Router {
    let refuse = |_| {
        let message = "a page of another site can change nothing here";
        Failure::new(StatusCode::FORBIDDEN, message).into_response()
    };
    routes
        .route_layer(from_fn_with_state(auth, authorise))
        .route_layer(CsrfLayer::new().with_rejection_response(refuse))
}

pub(super) fn add_headers(routes: Router) -> Router {
    routes.route_layer(map_response(async |response| with_headers(response)))
}

pub(super) fn with_headers(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        let entry = response.headers_mut().entry(name);
        entry.or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn authorise(State(auth): State<Auth>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let operator = match auth.identify(&head).await {
        Ok(operator) => operator,
        Err(refusal) => return refusal,
    };
    let only_reads = head.method.is_safe();
    if !only_reads && !operator.may_write() {
        return Failure::read_only().into_response();
    }
    head.extensions.insert(operator);
    let answer = next.run(Request::from_parts(head, body));
    if only_reads {
        return answer.await;
    }
    // A client that hangs up must not stop a change between the store and the log.
    let answer = tokio::spawn(answer.in_current_span()).await;
    answer.unwrap_or_else(|error| {
        Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error).into_response()
    })
}
