//! What a suite found.

use std::{
    fmt,
    io::{Write, stderr},
};

use super::check::{Checked, Stop};

/// How each case of a [`Suite`](super::Suite) ended. It displays as a line for each.
#[derive(Debug)]
#[must_use = "a failed case goes unseen unless the report is checked"]
pub struct Report {
    pub(super) results: Vec<(&'static str, Checked)>,
}

impl Report {
    /// The name of each case that failed, and the rule that the store broke.
    pub fn failures(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.results.iter().filter_map(|result| match result {
            (name, Err(Stop::Failed(reason))) => Some((*name, reason.as_str())),
            _ => None,
        })
    }

    /// The name of each case that was skipped, and the feature that the store lacks.
    pub fn skipped(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.results.iter().filter_map(|result| match result {
            (name, Err(Stop::Lacks(feature))) => Some((*name, *feature)),
            _ => None,
        })
    }

    /// Names the skipped cases on standard error.
    ///
    /// # Panics
    ///
    /// Panics with the whole report if a case failed.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.failures().next().is_none(), "\n{self}");
        for (name, feature) in self.skipped() {
            // The test harness would hide what `eprintln!` writes.
            let _ = writeln!(stderr(), "skipped {name}: the store lacks {feature}");
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |(name, result): &(_, Checked)| match result {
            Ok(()) => writeln!(f, "ok      {name}"),
            Err(Stop::Lacks(feature)) => writeln!(f, "skipped {name}: the store lacks {feature}"),
            Err(Stop::Failed(reason)) => {
                writeln!(f, "FAILED  {name}\n\t{}", reason.replace('\n', "\n\t"))
            }
        };
        self.results.iter().try_for_each(line)
    }
}
