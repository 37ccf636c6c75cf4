//! The most tasks, ids or points in one request of an operator's.

use crate::Error;

pub(super) const MAX_BATCH: usize = 1000;

pub(super) fn check_batch(field: &'static str, count: usize) -> Result<(), Error> {
    if count <= MAX_BATCH {
        return Ok(());
    }
    let reason = format!("{count} is over the limit of {MAX_BATCH}");
    Err(Error::invalid(field, reason))
}
