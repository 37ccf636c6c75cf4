//! Everything that the command prints. Answers go to stdout, and remarks to stderr.

mod escape;
mod text;

use std::{
    fmt::Display,
    io::{self, ErrorKind, Write},
};

use console::style;
use serde::Serialize;

pub(crate) use self::{
    escape::harmless,
    text::{Cell, Text, counted},
};
use crate::failure::{Failure, Outcome};

#[derive(Clone, Copy)]
pub(crate) struct Output {
    json: bool,
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints `value` as one line of JSON, or else what `describe` writes.
    pub(crate) fn answer(
        self,
        value: &impl Serialize,
        describe: impl FnOnce(&mut Text),
    ) -> Outcome {
        let printed = if self.json {
            escape::harmless_json(&serde_json::to_string(value).map_err(Failure::failed)?) + "\n"
        } else {
            let mut text = Text::default();
            describe(&mut text);
            text.into_string()
        };
        match io::stdout().write_all(printed.as_bytes()) {
            // A reader such as `head` may stop when it has seen enough.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::failed(
                format_args!("cannot print the answer: {error}"),
            )),
            _ => Ok(()),
        }
    }

    /// An answer of one sentence.
    pub(crate) fn say(self, value: &impl Serialize, sentence: impl Display) -> Outcome {
        self.answer(value, |text| text.line(sentence))
    }

    /// Tells people how to reach the next page. JSON has a field for it.
    pub(crate) fn more(self, next: Option<taskwheel::TaskId>) {
        if let Some(id) = next.filter(|_| !self.json) {
            note(format_args!("there are more: go on with --cursor {id}"));
        }
    }
}

pub(crate) fn note(message: impl Display) {
    remark(style("note:").yellow().for_stderr(), message, "\n");
}

pub(crate) fn error(message: impl Display) {
    remark(style("error:").red().bold().for_stderr(), message, "\n");
}

/// Whether the next line of stdin says yes.
pub(crate) fn confirm(question: impl Display) -> bool {
    remark(
        style("warning:").yellow().bold().for_stderr(),
        question,
        " [y/N] ",
    );
    let mut reply = String::new();
    if !matches!(io::stdin().read_line(&mut reply), Ok(1..)) {
        let _ = writeln!(io::stderr());
    }
    matches!(&*reply.trim().to_lowercase(), "y" | "yes")
}

fn remark(label: impl Display, message: impl Display, end: &str) {
    // With stderr closed, there is nowhere to say so.
    let _ = write!(
        io::stderr(),
        "{label} {}{end}",
        harmless(&message.to_string())
    );
}
