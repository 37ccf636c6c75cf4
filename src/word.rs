//! Short text as people type it.

use crate::Error;

/// As much of `typed` as an error quotes.
pub(crate) fn shown(typed: &str) -> &str {
    &typed[..typed.floor_char_boundary(48)]
}

pub(crate) fn parse_word<T: Copy>(
    field: &'static str,
    text: &str,
    all: &[T],
    word: impl Fn(T) -> &'static str,
) -> Result<T, Error> {
    let typed = text.trim();
    let mut values = all.iter().copied();
    let found = values.find(|&value| typed.eq_ignore_ascii_case(word(value)));
    found.ok_or_else(|| {
        let allowed: Vec<_> = all.iter().copied().map(&word).collect();
        let shown = shown(typed);
        let reason = format!("{shown:?} is not one of {}", allowed.join(", "));
        Error::invalid(field, reason)
    })
}
