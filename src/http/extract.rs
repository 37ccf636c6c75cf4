//! A request's path, query and body. Unlike axum's own extractors, these name the field at fault.

use std::{collections::HashMap, fmt::Display};

use axum::{
    body::Bytes,
    extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Path, Request},
    http::{StatusCode, request::Parts},
};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{App, failure::Failure};
use crate::{TaskId, task::limits::PAYLOAD_BYTES};

/// The parameter with which a redirect tells a page what was done. It is no field of a form.
pub(super) const NOTICE: &str = "done";
/// The parameter that tells one showing of a form from another. It is no field of the form either.
pub(super) const FORM_ID: &str = "form";
const OTHER_FIELDS_BYTES: usize = 64 << 10;
/// The most objects in an array.
const MOST_ITEMS: usize = 10_000;

/// The API's query string. A blank value counts, so that `kind=$UNSET` cannot widen a deletion.
pub(super) struct Query<T>(pub(super) T);

/// Refuses a query string, since ignoring `?dry_run=true` would do what cannot be undone.
pub(super) struct NoQuery;

/// A form's fields, from the query string or else the body. A blank one counts as absent.
pub(super) struct Form<T>(pub(super) T);

/// A JSON body, whatever its `Content-Type` says.
pub(super) struct JsonBody<T>(pub(super) T);

/// A JSON body that is one object, or an array of them.
pub(super) enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

/// The route's `{name}`: a kind, or the name of a schedule.
pub(super) struct Name(pub(super) String);

/// The route's `{partition}`.
pub(super) struct Partition(pub(super) String);

/// The route's `{id}`.
pub(super) struct Id(pub(super) TaskId);

/// The parameter `fields`, which is a list with commas. If it is absent, all fields are meant.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fields {
    fields: Option<String>,
}

impl Fields {
    pub(super) fn names(&self) -> Vec<&str> {
        self.fields.iter().flat_map(|it| it.split(',')).collect()
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        decode_pairs(request.uri.query().unwrap_or_default()).map(Self)
    }
}

impl<S: Sync> FromRequestParts<S> for NoQuery {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        let message = "this route takes no query string: put the fields in the JSON body";
        match request.uri.query() {
            None | Some("") => Ok(Self),
            Some(_) => Err(Failure::new(StatusCode::BAD_REQUEST, message)),
        }
    }
}

impl<T: DeserializeOwned> FromRequest<App> for Form<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        let query = request.uri().query().unwrap_or_default().to_owned();
        let body = body(request, app).await?;
        let encoded = if body.is_empty() {
            query.as_bytes()
        } else {
            &body
        };
        filled_fields(encoded).map(Self)
    }
}

impl<T: DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        json_object(json_text(&body(request, app).await?)).map(Self)
    }
}

impl<T: DeserializeOwned> FromRequest<App> for OneOrMany<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        let body = body(request, app).await?;
        let text = json_text(&body);
        if !text.trim_ascii_start().starts_with(b"[") {
            return json_object(text).map(Self::One);
        }
        let items: Vec<&RawValue> = serde_json::from_slice(text).map_err(|error| {
            let message = format_args!("the body is not a JSON array: {error}");
            Failure::new(StatusCode::BAD_REQUEST, message)
        })?;
        if items.len() > MOST_ITEMS {
            let count = items.len();
            let message =
                format_args!("the array has {count} items, and the limit is {MOST_ITEMS}");
            return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        let read = |(index, item): (usize, &RawValue)| {
            json_object(item.get().as_bytes()).map_err(|failure| failure.at_index(index))
        };
        let items = items.into_iter().enumerate().map(read);
        items.collect::<Result<_, _>>().map(Self::Many)
    }
}

fn json_text(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

fn json_object<T: DeserializeOwned>(text: &[u8]) -> Result<T, Failure> {
    let malformed = |reason: &dyn Display| {
        let message = format_args!("the body is not a JSON object: {reason}");
        Failure::new(StatusCode::BAD_REQUEST, message)
    };
    // serde would fill a struct from an array too, by position.
    if !text.trim_ascii_start().starts_with(b"{") {
        return Err(malformed(&"it does not start with {"));
    }
    let mut reader = serde_json::Deserializer::from_slice(text);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        if error.inner().is_data() {
            mistake(&error)
        } else {
            malformed(error.inner())
        }
    })?;
    reader.end().map_err(|error| malformed(&error))?;
    Ok(value)
}

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        segment(request, "name").await.map(Self)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Partition {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        segment(request, "partition").await.map(Self)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        Ok(Self(segment(request, "id").await?.parse()?))
    }
}

/// By name, and the last of that name, because the prefix may have parameters too.
async fn segment(request: &mut Parts, name: &str) -> Result<String, Failure> {
    let segments = Path::<HashMap<String, String>>::from_request_parts(request, &()).await;
    let Path(mut segments) = segments.map_err(|error| Failure::invalid(name, error.body_text()))?;
    Ok(segments.remove(name).unwrap_or_default())
}

pub(super) async fn body(mut request: Request, app: &App) -> Result<Bytes, Failure> {
    // A form spells a byte of a payload in up to three.
    let payload = app.store().capabilities().max_payload_bytes;
    let limit = payload.min(PAYLOAD_BYTES) * 3 + OTHER_FIELDS_BYTES;
    DefaultBodyLimit::max(limit).apply(&mut request);
    let body = Bytes::from_request(request, &()).await;
    body.map_err(|error| match error.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => Failure::new(
            status,
            format!("the body is over the limit of {limit} bytes"),
        ),
        status => Failure::new(status, error.body_text()),
    })
}

pub(super) fn filled_fields<T: DeserializeOwned>(encoded: &[u8]) -> Result<T, Failure> {
    let filled = form_urlencoded::parse(encoded)
        .filter(|(name, value)| !value.trim().is_empty() && name != NOTICE && name != FORM_ID);
    let mut pairs = form_urlencoded::Serializer::new(String::new());
    decode_pairs(&pairs.extend_pairs(filled).finish())
}

fn decode_pairs<T: DeserializeOwned>(encoded: &str) -> Result<T, Failure> {
    let reader = serde_urlencoded::Deserializer::new(form_urlencoded::parse(encoded.as_bytes()));
    serde_path_to_error::deserialize(reader).map_err(|error| mistake(&error))
}

fn mistake(error: &serde_path_to_error::Error<impl Display>) -> Failure {
    let (path, reason) = (error.path().to_string(), error.inner().to_string());
    // A field that is missing or repeated has no path: serde names it in the message alone.
    let field = match path.as_str() {
        "." => reason.split('`').nth(1).unwrap_or("request"),
        path => path,
    };
    let opening = format!("invalid {field}: ");
    Failure::invalid(field, reason.strip_prefix(&opening).unwrap_or(&reason))
}
