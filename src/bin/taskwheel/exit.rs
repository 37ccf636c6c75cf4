//! What the command prints when it fails, and its exit status.

use std::process::ExitCode;

use clap::error::ContextValue;

use crate::{
    failure::Failure,
    output::{self, harmless},
};

pub(crate) fn report(failure: Failure) -> ExitCode {
    if let Failure::Misuse(message) | Failure::Failed(message) = &failure {
        output::error(message);
    }
    match failure {
        Failure::Misuse(_) => ExitCode::from(2),
        _ => ExitCode::FAILURE,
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
