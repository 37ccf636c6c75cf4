//! Masking JSON text in place, since parsing it would round big numbers and reorder keys.

use serde::de::IgnoredAny;

use super::{Redaction, replace, text};

/// `None` if `json` is neither JSON nor the start of some.
pub(super) fn mask(json: &str, rule: &Redaction) -> Option<String> {
    let uncut = json.strip_suffix('…');
    match serde_json::from_str::<IgnoredAny>(uncut.unwrap_or(json)) {
        Err(error) if !(error.is_eof() && uncut.is_some()) => return None,
        _ => {}
    }
    let (mut changes, mut at) = (Vec::new(), 0);
    // The name that the next value is under, and the last value that itself gave a name.
    let (mut name, mut given_name) = (String::new(), String::new());
    while let Some(skipped) = json[at..].find(|c: char| !c.is_whitespace() && !",:]}".contains(c)) {
        let (start, rest) = (at + skipped, &json[at + skipped..]);
        let under = std::mem::take(&mut name);
        let is_secret = rule.names.is_secret(&under, rest) && !is_blank(rest);
        at = start + length(rest, is_secret);
        let token = &json[start..at];
        let masked = if is_secret {
            Redaction::MASK.to_owned()
        } else {
            let content = decode(token);
            let masked = rule.text(&content);
            let is_changed = masked != content;
            // As in a list of headers: `{"name": "X-Api-Key", "value": "…"}`.
            if json[at..].trim_start().starts_with(':') {
                name = match content.eq_ignore_ascii_case("value") {
                    true if given_name.is_empty() => {
                        name_after_value(&json[at..]).unwrap_or(content)
                    }
                    true => std::mem::take(&mut given_name),
                    false => content,
                };
            } else if names_next_item(&json[..start], &content, &json[at..]) {
                name = content;
            } else if gives_name(&under) {
                given_name = content;
            } else if token == "{" {
                given_name.clear();
            }
            if !is_changed {
                continue;
            }
            masked
        };
        changes.push((start..at, serde_json::Value::from(masked).to_string()));
    }
    let masked = replace(json, changes);
    let lost_cut_mark = uncut.is_some() && !masked.trim_end_matches('"').ends_with('…');
    Some(masked + if lost_cut_mark { "…" } else { "" })
}

/// Whether the value under `key` names the `value` beside it.
fn gives_name(key: &str) -> bool {
    ["name", "key"].contains(&&*key.to_ascii_lowercase())
}

/// The name that follows a value, as in `{"value": "…", "name": "X-Api-Key"}`. `rest` begins after
/// the key `"value"`.
fn name_after_value(mut rest: &str) -> Option<String> {
    let mut token_after = |separator| {
        let next = rest.trim_start().strip_prefix(separator)?.trim_start();
        let token;
        (token, rest) = next.split_at(length(next, false));
        Some(decode(token))
    };
    let (_, key, name) = (token_after(':')?, token_after(',')?, token_after(':')?);
    gives_name(&key).then_some(name)
}

/// Whether `item`, between `before` and `after`, names the next item of its list. The first of a
/// pair does, as in `["X-Api-Key", "…"]`, and so does a program's option, such as `--password`.
fn names_next_item(before: &str, item: &str, after: &str) -> bool {
    let Some(next) = after.trim_start().strip_prefix(',').map(str::trim_start) else {
        return false;
    };
    let is_name = item
        .chars()
        .all(|c| c.is_alphanumeric() || "-_".contains(c));
    let after_next = next[length(next, false)..].trim_start();
    let is_pair = before.trim_end().ends_with('[')
        && (after_next.is_empty() || after_next.starts_with([']', '…']));
    let is_option =
        item.starts_with("--") && !next.starts_with("\"--") && !after_next.starts_with(':');
    is_name && (is_pair || is_option)
}

/// That a secret is missing is worth seeing, and gives nothing away.
fn is_blank(value: &str) -> bool {
    let blanks = ["null", "true", "false", "\"\""];
    blanks.iter().any(|blank| value.starts_with(blank))
}

/// The length of the token that starts `json`, or of the `whole` array or object that it opens.
fn length(json: &str, whole: bool) -> usize {
    match json.as_bytes() {
        [b'"', ..] => text::quoted(json).map_or(json.len(), |(_, length)| length),
        [b'[' | b'{', ..] if whole => {
            let mut values = serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>();
            match values.next() {
                Some(Ok(_)) => values.byte_offset(),
                _ => json.len(),
            }
        }
        [b'[' | b'{', ..] => 1,
        _ => json
            .find([',', ']', '}', ' ', '\t', '\r', '\n'])
            .unwrap_or(json.len()),
    }
}

/// What a token spells. A string that is cut short keeps its escapes.
fn decode(token: &str) -> String {
    let Some(content) = token.strip_prefix('"') else {
        return token.to_owned();
    };
    serde_json::from_str(token).unwrap_or_else(|_| content.to_owned())
}
