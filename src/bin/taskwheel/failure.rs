//! Why a command did not succeed.

use std::fmt::Display;

use taskwheel::Error;

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    /// The command line is wrong, and nothing was done.
    Misuse(String),
    Failed(String),
    /// The output has already said why.
    Reported,
}

impl Failure {
    pub(crate) fn misuse(message: impl Display) -> Self {
        Self::Misuse(message.to_string())
    }

    /// For an error that may come from JSON on the command line.
    pub(crate) fn with_quoting_hint(error: Error) -> Self {
        match &error {
            Error::Invalid { reason, .. } if reason.contains("not JSON") => {
                Self::misuse(format_args!(
                    r#"{error}; quote it for the shell, as in '{{"user": 7}}' or '"Ada"'"#
                ))
            }
            _ => error.into(),
        }
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }
}

/// Where an invalid value did not come from the command line, use [`Failure::failed`].
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid { .. } => Self::misuse(error),
            _ => Self::failed(error),
        }
    }
}
