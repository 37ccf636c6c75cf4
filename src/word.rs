//! Short text as people type it.

use crate::Error;

/// As much of `typed` as an error quotes.
pub(crate) fn shown(typed: &str) -> &str {
    &typed[..typed.floor_char_boundary(48)]
}

/// Turns full-width characters and typographic dashes into ASCII, drops invisible characters and
/// the quotes around the whole, and leaves one space between words.
pub(crate) fn tidy(typed: &str) -> String {
    let plain: String = typed.chars().filter_map(plain_char).collect();
    let words: Vec<_> = unquoted(&plain).split_whitespace().collect();
    words.join(" ")
}

fn plain_char(typed: char) -> Option<char> {
    match typed {
        // Chinese and Japanese write a range with a wave, and a list with an ideographic comma.
        '～' | '〜' | '\u{2010}'..='\u{2015}' | '\u{2212}' => Some('-'),
        '、' | '､' => Some(','),
        '！'..='｝' => char::from_u32(typed as u32 - '！' as u32 + '!' as u32),
        // These are the zero-width characters, the marks of direction and the byte order mark.
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => None,
        _ => Some(typed),
    }
}

/// The text inside the quotes that surround it, if any do.
pub(crate) fn unquoted(text: &str) -> &str {
    const QUOTES: [(char, char); 6] = [
        ('"', '"'),
        ('\'', '\''),
        ('`', '`'),
        ('“', '”'),
        ('‘', '’'),
        ('「', '」'),
    ];
    let text = text.trim();
    let inside = |&(open, close): &(char, char)| text.strip_prefix(open)?.strip_suffix(close);
    QUOTES.iter().find_map(inside).unwrap_or(text)
}

pub(crate) fn parse_word<T: Copy>(
    field: &'static str,
    text: &str,
    all: &[T],
    word: impl Fn(T) -> &'static str,
) -> Result<T, Error> {
    let typed = tidy(text);
    let mut values = all.iter().copied();
    let found = values.find(|&value| typed.eq_ignore_ascii_case(word(value)));
    found.ok_or_else(|| {
        let allowed: Vec<_> = all.iter().copied().map(&word).collect();
        let shown = shown(&typed);
        let reason = format!("{shown:?} is not one of {}", allowed.join(", "));
        Error::invalid(field, reason)
    })
}
