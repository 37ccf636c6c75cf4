//! Counts as people type them.

use crate::{Error, task::limits::MAX_COUNT};

pub fn parse_count(field: &'static str, typed: &str) -> Result<u32, Error> {
    let mistake = |_| {
        Error::invalid(
            field,
            format!("it is not a whole number from 1 to {MAX_COUNT}"),
        )
    };
    typed.trim().parse().map_err(mistake)
}

/// A number from a field that may be left blank.
pub fn parse_optional_count(field: &'static str, typed: &str) -> Result<Option<u32>, Error> {
    let typed = Some(typed).filter(|typed| !typed.trim().is_empty());
    typed.map(|typed| parse_count(field, typed)).transpose()
}
