//! Why a command did not succeed, and the exit status that says so.

use std::{fmt::Display, process::ExitCode};

use clap::error::ContextValue;
use taskwheel::Error;

use crate::output::{self, harmless};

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

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    pub(crate) fn report(self) -> ExitCode {
        if let Self::Misuse(message) | Self::Failed(message) = &self {
            output::error(message);
        }
        ExitCode::from(if matches!(self, Self::Misuse(_)) {
            2
        } else {
            1
        })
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

/// Exits as clap does. It quotes what it refuses, which may be a misplaced URL with its password.
pub(crate) fn refuse(mut error: clap::Error) -> ! {
    let quoted = error.context().filter_map(|(kind, value)| match value {
        ContextValue::String(text) if text.contains("://") => Some((kind, "a URL".to_owned())),
        ContextValue::String(text) if harmless(text) != *text => Some((kind, harmless(text))),
        _ => None,
    });
    for (kind, text) in quoted.collect::<Vec<_>>() {
        error.insert(kind, ContextValue::String(text));
        // clap's tips would repeat the argument as it was typed.
        error.remove(clap::error::ContextKind::Suggested);
    }
    error.exit()
}
