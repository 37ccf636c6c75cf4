//! Text as people type it, made plain.

use super::error::{CronError, Quoted};
use crate::word::{tidy, unquoted};

const MAX_BYTES: usize = 1024;

/// The normal form of a cron text: plain signs, single spaces, no quotes and no comment, fields in
/// upper case and macros in lower case.
pub(crate) fn clean(text: &str) -> String {
    let lines = unquoted(text).lines().map(tidy);
    let lines: Vec<_> = lines.map(|line| uncommented(&line).to_owned()).collect();
    let mut text = tidy(&lines.join(" "));
    if text.starts_with('@') {
        text.make_ascii_lowercase();
    } else {
        text.make_ascii_uppercase();
    }
    text
}

/// A tidy line up to its comment, which starts with a `#` at the start of a word.
///
/// `FRI #3` may be `FRI#3` with a stray space, so it stays and is refused: without the `#3`, the
/// cron would fire every week.
fn uncommented(line: &str) -> &str {
    if line.starts_with('#') {
        return "";
    }
    let Some((code, comment)) = line.split_once(" #") else {
        return line;
    };
    let first_part = comment.split(" #").next().unwrap_or(comment);
    let is_digit = |c: char| c.is_ascii_digit();
    let is_nth_weekday = code.ends_with(|c: char| c.is_ascii_alphanumeric())
        && comment.trim_start().starts_with(is_digit)
        && (comment.starts_with(is_digit) || !first_part.contains(char::is_alphabetic));
    if is_nth_weekday { line } else { code }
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
