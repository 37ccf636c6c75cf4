//! How errors are compared. It is done here and not in SQL, so that every store gives the same
//! answer, and a search can see an error as it is masked.

use super::TaskSummary;
use crate::{Redaction, task::limits::cut};

const HEADLINE_WORDS: usize = 30;

/// In lower case, with one space between words.
pub(super) fn fold(text: &str) -> String {
    Vec::from_iter(text.split_whitespace())
        .join(" ")
        .to_lowercase()
}

/// The first words of an error, by which failures are grouped. A summary's error gives the same
/// as the whole one. It is never blank, since a form would drop a blank condition.
pub(crate) fn headline(error: Option<&str>, redaction: Option<&Redaction>) -> String {
    let start = cut(error.unwrap_or_default(), TaskSummary::ERROR_BYTES);
    let shown = redaction.map(|rule| rule.text(&start)).unwrap_or(start);
    match Vec::from_iter(shown.split_whitespace().take(HEADLINE_WORDS)) {
        words if words.is_empty() => "(no message)".to_owned(),
        words => words.join(" "),
    }
}

/// `headline` with `*` for each number, id or address, which differ from one task to the next.
pub(crate) fn pattern(headline: &str) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "@.-_+".contains(c);
    let mut pattern = String::new();
    for piece in headline.split_inclusive(|c| !is_in_word(c)) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let varies = word.contains(|c: char| c.is_ascii_digit() || c == '@');
        pattern.extend([if varies { "*" } else { word }, &piece[word.len()..]]);
    }
    pattern
}
