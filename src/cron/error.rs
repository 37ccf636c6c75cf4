//! The error for text that is not a cron expression, a dialect or a time zone.

use std::fmt;

use crate::Error;

/// Why a cron expression, a dialect or a time zone was refused.
///
/// The message names the field, the value and what is allowed. The value is escaped and cut short,
/// so the message is one line that is safe in a log or a terminal.
///
/// ```
/// let error = taskwheel::Cron::parse("0 24 * * *").unwrap_err();
/// assert_eq!(error.to_string(), r#"invalid hour "24" in a unix cron: allowed are 0-23"#);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CronError {
    /// The field of a schedule that such text goes in.
    field: &'static str,
    message: String,
}

impl CronError {
    /// Any user text in `message` must be [`Quoted`].
    pub(super) fn new(message: String) -> Self {
        Self {
            field: "cron",
            message,
        }
    }

    pub(super) fn about(self, field: &'static str) -> Self {
        Self { field, ..self }
    }
}

/// An [`Error::Invalid`] for the field `cron`, `dialect` or `timezone`.
impl From<CronError> for Error {
    fn from(error: CronError) -> Self {
        // `Error::Invalid` opens with these words itself.
        let openings = ["invalid ", "cron ", "dialect ", "time zone "];
        let reason = openings.iter().fold(&*error.message, |rest, opening| {
            rest.strip_prefix(opening).unwrap_or(rest)
        });
        Self::invalid(error.field, reason)
    }
}

/// Displays user text in quotes, escaped and cut short.
pub(super) struct Quoted<'a>(pub(super) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_CHARS: usize = 48;
        match self.0.char_indices().nth(MAX_CHARS) {
            Some((cut, _)) => write!(f, "{:?}...", &self.0[..cut]),
            None => write!(f, "{:?}", self.0),
        }
    }
}
