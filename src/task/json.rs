//! JSON text that a handler is sure to be able to read back.

use std::io;

use serde::Serialize;
use serde_json::value::RawValue;

use super::limits::check_size;
use crate::Error;

/// The deepest nesting that `serde_json` reads.
const MAX_DEPTH: usize = 127;

/// Serialises `value`, and stops as soon as it is too long or too deep.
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
    let invalid = |error: &dyn std::error::Error| Error::invalid(field, error.to_string());
    serde_json::to_writer(&mut writer, value).map_err(|error| invalid(&error))?;
    String::from_utf8(writer.bytes).map_err(|error| invalid(&error))
}

/// Checks JSON text as a person saved it, and drops the space around it.
pub(crate) fn check(field: &'static str, text: &str, limit: usize) -> Result<String, Error> {
    let text = text.trim_start_matches('\u{feff}').trim();
    check_size(field, text.len(), limit)?;
    let raw: &RawValue = serde_json::from_str(text)
        .map_err(|error| Error::invalid(field, format!("it is not JSON: {error}")))?;
    encode(field, raw, limit)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        "[".repeat(depth) + &"]".repeat(depth)
    }

    fn refusal(result: Result<String, Error>) -> String {
        result.unwrap_err().to_string()
    }

    #[test]
    fn the_depth_that_is_accepted_is_the_depth_that_can_be_read() {
        for depth in [MAX_DEPTH, MAX_DEPTH + 1] {
            let is_readable = serde_json::from_str::<serde_json::Value>(&nested(depth)).is_ok();
            assert_eq!(check("payload", &nested(depth), 1000).is_ok(), is_readable);
        }
        assert!(refusal(check("payload", &nested(100_000), 1 << 20)).contains("nests deeper"));
    }

    #[test]
    fn brackets_in_strings_are_not_nesting() {
        let brackets = "[{".repeat(200);
        let value = ["\\", &brackets, "\"", &brackets];
        assert_eq!(
            encode("payload", &value, 1000).unwrap(),
            serde_json::json!(value).to_string()
        );
    }

    #[test]
    fn the_limit_is_exact() {
        assert_eq!(encode("output", "abc", 5).unwrap(), r#""abc""#);
        assert_eq!(
            refusal(encode("output", "abc", 4)),
            "invalid output: it is over the limit of 4 bytes"
        );
    }

    #[test]
    fn saved_text_loses_only_its_byte_order_mark_and_the_space_around_it() {
        let text = r#"{"b": 1.50, "a": 18446744073709551616}"#;
        assert_eq!(
            check("payload", &format!("\u{feff} {text}\r\n"), 100).unwrap(),
            text
        );
        for broken in ["", "{", "1 2", "{'a': 1}"] {
            assert!(refusal(check("payload", broken, 100)).contains("it is not JSON"));
        }
    }
}
