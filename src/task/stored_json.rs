//! Stored JSON text as part of a JSON answer.

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// Stored text: the JSON value that it spells, digit for digit, or else a string.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Stored<'a> {
    Json(&'a RawValue),
    Text(&'a str),
}

impl<'a> Stored<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        serde_json::from_str(text).map_or(Self::Text(text), Self::Json)
    }
}

pub(crate) fn as_stored<S: Serializer>(
    text: &Option<String>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    text.as_deref().map(Stored::new).serialize(serializer)
}
