//! A place in a JSON value, written without any of the value's data.

use std::fmt;

use crate::task::limits::cut;

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// A field or a variant, whose name comes from the program.
    Name(&'static str),
    Index(usize),
    /// A key of a map. Keys are data, so it prints as `*`.
    Key,
}

/// The steps to a value, innermost first, as an error collects them on its way out.
#[derive(Debug, Default)]
pub(super) struct Path(Vec<Step>);

impl Path {
    pub(super) fn prepend(&mut self, step: Step) {
        self.0.push(step);
    }

    /// Puts the path, unless it is empty, in front of a statement about the value that it leads to.
    pub(super) fn locate(&self, statement: impl fmt::Display) -> String {
        if self.0.is_empty() {
            return statement.to_string();
        }
        let steps = self.0.iter().rev().map(|step| match step {
            Step::Name(name) => format!(".{name}"),
            Step::Index(index) => format!("[{index}]"),
            Step::Key => ".*".to_owned(),
        });
        let path = cut(String::from_iter(steps).trim_start_matches('.'), 256);
        format!("at `{path}`, {statement}")
    }
}
