//! Masking the secrets in what operators are shown.

mod cards;
mod json;
mod names;
mod text;

use std::{fmt, ops::Range, sync::Arc};

use self::names::Names;

/// Which values the API and the dashboard replace with [`[masked]`](Self::MASK).
///
/// The default rule masks card numbers, the password in a URL, and the value under each usual name
/// for a secret, such as `password`, `token`, `api_key` or `cvv`. A name is compared by its words,
/// so `token` also covers `accessToken` and `X-Auth-Token`.
///
/// ```
/// use taskwheel::Redaction;
///
/// let rule = Redaction::new().mask("date_of_birth").show("page_token");
/// assert_eq!(
///     rule.json(r#"{"dateOfBirth":"1815-12-10","page_token":"p2","accessToken":"a1"}"#),
///     r#"{"dateOfBirth":"[masked]","page_token":"p2","accessToken":"[masked]"}"#,
/// );
/// assert_eq!(rule.text("4111 1111 1111 1111 was declined"), "[masked] was declined");
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Redaction {
    names: Arc<Names>,
    /// Whether card numbers and the passwords in URLs are masked, whatever name they are under.
    by_shape: bool,
}

impl Default for Redaction {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Redaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redaction").finish_non_exhaustive()
    }
}

impl Redaction {
    /// What stands in place of a secret.
    pub const MASK: &str = "[masked]";

    /// The default rule.
    pub fn new() -> Self {
        Self {
            names: Arc::new(Names::usual()),
            by_shape: true,
        }
    }

    /// A rule that masks nothing, until [`mask`](Self::mask) adds a name.
    pub fn none() -> Self {
        Self {
            names: Arc::default(),
            by_shape: false,
        }
    }

    /// Also masks the value under each name that holds the words of `name`.
    pub fn mask(mut self, name: &str) -> Self {
        Arc::make_mut(&mut self.names).add_secret(name);
        self
    }

    /// Does not take this whole name for a secret's. A card number under it is still masked.
    pub fn show(mut self, name: &str) -> Self {
        Arc::make_mut(&mut self.names).add_exception(name);
        self
    }

    /// Masks a message, where a secret may be written as in JSON, a header, a URL or `Debug` output.
    pub fn text(&self, text: &str) -> String {
        let mut secrets = text::named_values(text, &self.names);
        if self.by_shape {
            secrets.extend(text::url_passwords(text));
            secrets.extend(cards::find(text));
            secrets.sort_by_key(|secret| secret.start);
        }
        replace(text, secrets.into_iter().map(|span| (span, Self::MASK)))
    }

    /// Masks JSON text, and keeps the rest of it as it is written. The text may be cut short with
    /// `…`. Anything else is masked as [`text`](Self::text).
    pub fn json(&self, json: &str) -> String {
        json::mask(json, self).unwrap_or_else(|| self.text(json))
    }

    /// Masks `value`, which is kept under `name`, as in a task's metadata.
    pub fn value(&self, name: &str, value: &str) -> String {
        match self.names.is_secret(name, value) {
            true => Self::MASK.to_owned(),
            false => self.text(value),
        }
    }
}

/// Replaces spans of `text`, which come in order. One that overlaps an earlier one extends it.
pub(crate) fn replace(
    text: &str,
    spans: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (span, replacement) in spans {
        if span.start >= copied {
            replaced += &text[copied..span.start];
            replaced += replacement.as_ref();
        }
        copied = copied.max(span.end);
    }
    replaced + &text[copied..]
}
