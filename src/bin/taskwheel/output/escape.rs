//! Keeps users' text from commanding the terminal that shows it.

/// Controls start escape sequences and forge lines; the others break or reorder a line.
fn is_harmful(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with each harmful character spelled out, as in `\n` or `\u{1b}`.
pub(crate) fn harmless(text: &str) -> String {
    replace_harmful(text, |c| c.escape_default().to_string())
}

/// The same JSON value, on one line. Stored JSON keeps its own spacing, and a JSON string may hold
/// any character from DEL up as it is.
pub(super) fn harmless_json(json: &str) -> String {
    replace_harmful(json, |c| match c {
        '\t' | '\n' | '\r' => " ".to_owned(),
        _ => format!("\\u{:04x}", u32::from(c)),
    })
}

fn replace_harmful(text: &str, spell: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match is_harmful(c) {
            true => safe.push_str(&spell(c)),
            false => safe.push(c),
        }
    }
    safe
}
