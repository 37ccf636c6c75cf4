//! Comparing servers' versions, such as `8.0.36-log`.

use crate::Error;

pub(super) fn is_at_least(version: &str, least: &[u32]) -> bool {
    let parts = version.split(|c: char| !c.is_ascii_digit());
    let numbers = parts.map_while(|part| part.parse::<u32>().ok());
    numbers.ge(least.iter().copied())
}

/// Refuses a `version` of the server `name` that is below `least`, and says that it lacks `need`.
pub(super) fn require(name: &str, version: &str, least: &[u32], need: &str) -> Result<(), Error> {
    if is_at_least(version, least) {
        return Ok(());
    }
    let least: Vec<_> = least.iter().map(u32::to_string).collect();
    Err(Error::Setup(format!(
        "{name} {version:?} is too old: upgrade to {} or later, for {need}",
        least.join(".")
    )))
}
