//! Text as people type it, made plain.

use super::error::{CronError, Quoted};

const MAX_BYTES: usize = 1024;

/// The normal form of a cron text: plain signs, single spaces, fields in upper case and macros in
/// lower case.
pub(crate) fn clean(text: &str) -> String {
    let mut text = tidy(text);
    if text.starts_with('@') {
        text.make_ascii_lowercase();
    } else {
        text.make_ascii_uppercase();
    }
    text
}

/// Turns full-width characters into ASCII, drops invisible ones, and leaves one space between words.
pub(super) fn tidy(text: &str) -> String {
    let plain: String = text.chars().filter_map(plain_char).collect();
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn plain_char(typed: char) -> Option<char> {
    match typed {
        '！'..='～' => char::from_u32(typed as u32 - '！' as u32 + '!' as u32),
        '\u{200b}' | '\u{feff}' => None, // zero-width space, byte order mark
        _ => Some(typed),
    }
}

/// Refuses overlong text before any work is spent on it.
pub(super) fn check_length(what: &str, text: &str) -> Result<(), CronError> {
    if text.len() <= MAX_BYTES {
        return Ok(());
    }
    Err(CronError::new(format!(
        "invalid {what} {}: it has {} bytes, and the limit is {MAX_BYTES}",
        Quoted(text),
        text.len()
    )))
}
