//! Finding the secrets that a message quotes.

use std::ops::Range;

use super::names::Names;

/// The spans of the values that follow the name of a secret, in order.
pub(super) fn named_values(text: &str, names: &Names) -> Vec<Range<usize>> {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let (mut values, mut at, mut previous) = (Vec::new(), 0, 0..0);
    while let Some(skipped) = text[at..].find(is_in_name) {
        let start = at + skipped;
        let rest = text[start..].trim_start_matches(is_in_name);
        at = text.len() - rest.len();
        let name = &text[start..at];
        let phrase = (&text[previous.end..start] == " ").then(|| &text[previous.start..at]);
        previous = start..at;
        let is_tag = text[..start].ends_with('<');
        let value = value_after(name, rest, is_tag);
        let Some(value) = value.or_else(|| second_of_pair(&text[..start], rest)) else {
            continue;
        };
        // In an escaped message, a name may follow `\n`.
        let unescaped = name.get(1..).filter(|_| text[..start].ends_with('\\'));
        let is_secret = |name| names.is_secret(name, value);
        if is_secret(name)
            || unescaped.is_some_and(is_secret)
            || phrase.is_some_and(|phrase| names.has_phrase(phrase))
        {
            let (offset, span) = (text.len() - value.len(), secret_in(name, value, is_tag));
            at = offset + span.end;
            values.extend((!span.is_empty()).then_some(offset + span.start..at));
        }
    }
    values
}

/// If `rest`, which follows `name`, gives it a value: the text from where that starts.
fn value_after<'a>(name: &str, rest: &'a str, is_tag: bool) -> Option<&'a str> {
    if is_tag && let Some(content) = rest.strip_prefix('>') {
        return Some(content);
    }
    let sign = rest.trim_start_matches(['\\', '"', '\'', '`', ']', ')', ' ']);
    if sign.starts_with("::") || sign.starts_with("://") {
        return None;
    }
    let signs = ["=>", "=", ":", "："];
    if let Some(value) = signs.iter().find_map(|known| sign.strip_prefix(known)) {
        return Some(value.trim_start());
    }
    // After a mere space, as in "cvv 123", an ordinary word goes on with the sentence.
    let value = rest.strip_prefix(' ')?;
    let word = value.split(char::is_whitespace).next()?;
    let is_value = quoted(word).is_some() || word.contains(|c: char| c.is_ascii_digit());
    (is_value || name.eq_ignore_ascii_case("bearer")).then_some(value)
}

/// If the name between `before` and `after` starts a pair, as in `("x-api-key", "abc")`: the text
/// from where the second string starts.
fn second_of_pair<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    let quotes = ['"', '\''];
    let before = before.strip_suffix(quotes)?.trim_end_matches('\\');
    let after = after.trim_start_matches('\\').strip_prefix(quotes)?;
    let second = after.strip_prefix(',')?.trim_start();
    let is_string = second.trim_start_matches('\\').starts_with(quotes);
    (before.trim_end().ends_with('(') && is_string).then_some(second)
}

/// The part of `value` to mask, which is less its quotes.
fn secret_in(name: &str, value: &str, is_tag: bool) -> Range<usize> {
    let name = name.to_ascii_lowercase();
    let up_to = |ends: &[char]| 0..value.find(ends).unwrap_or(value.len());
    if let Some((content, _)) = quoted(value) {
        content
    } else if is_tag {
        up_to(&['<'])
    } else if (name.ends_with("authorization") || name.ends_with("cookie"))
        && !value.starts_with(['[', '{'])
    {
        // These headers hold spaces.
        up_to(&['\r', '\n'])
    } else {
        let schemes = ["Bearer ", "Basic "];
        let rest = schemes.iter().find_map(|scheme| value.strip_prefix(scheme));
        let rest = rest.unwrap_or(value);
        0..value.len() - rest.len() + value_length(rest)
    }
}

/// If `text` starts with a string in quotes, which may themselves be escaped: the span between
/// them, and the length with them. A string that is never closed runs to the end.
pub(super) fn quoted(text: &str) -> Option<(Range<usize>, usize)> {
    let escapes = text.len() - text.trim_start_matches('\\').len();
    let quote = text[escapes..].chars().next();
    let quote = quote.filter(|quote| matches!(quote, '"' | '\'' | '`'))?;
    let start = escapes + 1;
    let mut quotes = text[start..].match_indices(quote).map(|(at, _)| start + at);
    // Each level of escaping doubles the backslashes inside the string.
    let closing = quotes.find(|&at| {
        let backslashes = at - text[..at].trim_end_matches('\\').len();
        backslashes % (2 * escapes + 2) == escapes
    });
    Some(match closing {
        Some(at) => (start..at - escapes, at + 1),
        None => (start..text.len(), text.len()),
    })
}

/// The length of the unquoted value that starts `text`: a word, with all that its brackets enclose.
fn value_length(text: &str) -> usize {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(next) = text[at..].chars().next() {
        let rest = &text[at + next.len_utf8()..];
        match next {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            _ if depth == 0 && ends_value(next, rest) => break,
            '"' | '\\' if depth > 0 => {
                let escapes = || text[at..].len() - text[at..].trim_start_matches('\\').len();
                at += quoted(&text[at..]).map_or_else(escapes, |(_, length)| length);
                continue;
            }
            _ => {}
        }
        at += next.len_utf8();
    }
    at
}

/// A password may hold punctuation, so that ends a value only by what follows it.
fn ends_value(next: char, rest: &str) -> bool {
    let starts_pair = || {
        let sign = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        sign.len() < rest.len() && sign.starts_with('=')
    };
    match next {
        '&' | ';' | ',' if starts_pair() => true,
        ',' | ';' | ')' | ']' | '}' | '"' | '\'' => {
            // The limit keeps a long run of punctuation from being read again at each mark.
            let word = rest.chars().take(8).find(|&c| !",;)]}".contains(c));
            word.is_none_or(|c| c.is_whitespace() || matches!(c, '"' | '\\' | '{'))
        }
        _ => next.is_whitespace(),
    }
}

/// The spans of the passwords in URLs, and of what may be the start of one that `…` cuts short.
pub(super) fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, separator)| {
        let start = at + separator.len();
        let is_end = |c: char| c.is_whitespace() || matches!(c, '/' | '"');
        let authority = text[start..].split(is_end).next()?;
        let end = authority.rfind('@').or_else(|| authority.find('…'))?;
        let colon = authority[..end].find(':')?;
        Some(start + colon + 1..start + end)
    })
}
