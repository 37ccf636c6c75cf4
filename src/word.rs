//! One word of a fixed set, as people type it.

use crate::Error;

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
        let shown = &typed[..typed.floor_char_boundary(48)];
        let reason = format!("{shown:?} is not one of {}", allowed.join(", "));
        Error::invalid(field, reason)
    })
}
