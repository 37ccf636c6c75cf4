//! An error as HTTP tells it.

use axum::{
    Json,
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
};
use serde::Serialize;

use crate::{Error, task::limits::cut};

/// A message may quote its input, which may be as long as the body.
const MESSAGE_BYTES: usize = 2 << 10;

/// The response is JSON. It also carries the failure itself, for the dashboard to show as a page.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Failure {
    #[serde(skip)]
    pub(super) status: StatusCode,
    #[serde(rename = "error")]
    pub(super) message: String,
    pub(super) field: Option<String>,
}

impl Failure {
    pub(super) fn new(status: StatusCode, message: impl std::fmt::Display) -> Self {
        Self {
            status,
            message: cut(message, MESSAGE_BYTES),
            field: None,
        }
    }

    pub(super) fn invalid(field: &str, reason: impl std::fmt::Display) -> Self {
        let message = format_args!("invalid {field}: {reason}");
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message).about(field)
    }

    pub(super) fn read_only() -> Self {
        Self::new(StatusCode::FORBIDDEN, "your access is read-only")
    }

    /// Says which item of the body's array it is about.
    pub(super) fn at_index(mut self, index: usize) -> Self {
        self.message = format!("at index {index}: {}", self.message);
        self
    }

    pub(super) fn is_about(&self, field: &str) -> bool {
        self.field.as_deref() == Some(field)
    }

    pub(super) fn about(mut self, field: &str) -> Self {
        self.field = Some(cut(field, MESSAGE_BYTES));
        self
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid { field, .. } => {
                return Self::new(StatusCode::UNPROCESSABLE_ENTITY, error).about(field);
            }
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) | Error::Incomplete(_) | Error::Stale => StatusCode::CONFLICT,
            Error::Unsupported(_) => StatusCode::NOT_IMPLEMENTED,
            Error::Timeout(_) => StatusCode::GATEWAY_TIMEOUT,
            Error::Setup(_) | Error::Schema(_) | Error::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self)).into_response();
        response.extensions_mut().insert(self);
        response
    }
}

pub(super) async fn wrong_method(method: Method) -> Failure {
    let message = format!("this route does not take {method}");
    Failure::new(StatusCode::METHOD_NOT_ALLOWED, message)
}

pub(super) async fn no_route() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "there is no such route")
}
