//! JSON text that a handler is sure to be able to read back, and errors that quote none of it.

mod finite;
mod mismatch;
mod path;
#[cfg(test)]
mod tests;

use std::{cell::RefCell, collections::BTreeMap, io};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use self::finite::Finite;
use super::limits::check_size;
use crate::Error;

/// The deepest nesting that `serde_json` reads.
const MAX_DEPTH: usize = 127;

/// Serialises `value`, and stops as soon as it is too long or too deep, or has a number that
/// JSON cannot hold.
pub(crate) fn encode(
    field: &'static str,
    value: &(impl Serialize + ?Sized),
    limit: usize,
) -> Result<String, Error> {
    let mut writer = LimitedJson {
        bytes: Vec::with_capacity(128),
        limit,
        depth: 0,
        in_string: false,
        escaped: false,
    };
    let path = RefCell::default();
    let reason = match serde_json::to_writer(&mut writer, &Finite::new(value, &path)) {
        Ok(()) => return String::from_utf8(writer.bytes).map_err(Error::store),
        Err(error) if error.is_io() => error.to_string(),
        Err(error) => path.borrow().locate(error),
    };
    Err(Error::invalid(field, reason))
}

/// Why stored text was not decoded. The message quotes nothing from the text.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DecodeError {
    #[error("it is not JSON: {0}")]
    Syntax(serde_json::Error),
    /// The text is JSON, so another version of the type may accept it.
    #[error("{0}")]
    Mismatch(String),
}

impl DecodeError {
    pub(crate) fn of(self, field: &'static str) -> Error {
        Error::invalid(field, self.to_string())
    }
}

pub(crate) fn decode<T: DeserializeOwned>(text: &str) -> Result<T, DecodeError> {
    // A row inserted by plain SQL may hold a file as Windows saved it.
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).map_err(|_| match text.parse() {
        Ok(value) => DecodeError::Mismatch(mismatch::explain::<T>(&value)),
        Err(error) => DecodeError::Syntax(error),
    })
}

/// Checks JSON text as a person saved it, and drops the space around it.
pub(crate) fn check(field: &'static str, text: &str, limit: usize) -> Result<String, Error> {
    let text = text.trim_start_matches('\u{feff}').trim();
    check_size(field, text.len(), limit)?;
    let raw: &RawValue = serde_json::from_str(text)
        .map_err(|error| Error::invalid(field, format!("it is not JSON: {error}")))?;
    encode(field, raw, limit)
}

/// Whether two texts differ at most in their spaces, their escapes and the order of their keys.
/// Numbers are compared as written, since parsing would round big ones.
pub(crate) fn is_same(a: &str, b: &str) -> bool {
    is_same_within(a, b, MAX_DEPTH)
}

fn is_same_within(a: &str, b: &str, depth: usize) -> bool {
    fn both<'a, T: serde::Deserialize<'a>>(a: &'a str, b: &'a str) -> Option<(T, T)> {
        Some((serde_json::from_str(a).ok()?, serde_json::from_str(b).ok()?))
    }
    let is_same_part =
        |(a, b): (&RawValue, &RawValue)| depth > 0 && is_same_within(a.get(), b.get(), depth - 1);
    if a == b {
        true
    } else if let Some((a, b)) = both::<BTreeMap<String, &RawValue>>(a, b) {
        a.keys().eq(b.keys()) && a.into_values().zip(b.into_values()).all(is_same_part)
    } else if let Some((a, b)) = both::<Vec<&RawValue>>(a, b) {
        a.len() == b.len() && a.into_iter().zip(b).all(is_same_part)
    } else {
        both::<String>(a, b).is_some_and(|(a, b)| a == b)
    }
}

struct LimitedJson {
    bytes: Vec<u8>,
    limit: usize,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl io::Write for LimitedJson {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            let reason = format!("it is over the limit of {} bytes", self.limit);
            return Err(io::Error::other(reason));
        }
        // Most of a payload is plain text inside strings, which a fast search can vouch for.
        let is_plain =
            self.in_string && !self.escaped && !bytes.contains(&b'"') && !bytes.contains(&b'\\');
        for byte in if is_plain { &[] } else { bytes } {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'[' | b'{' if self.depth == MAX_DEPTH => {
                    let reason = format!("it nests deeper than the limit of {MAX_DEPTH} levels");
                    return Err(io::Error::other(reason));
                }
                b'[' | b'{' => self.depth += 1,
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        self.bytes.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
