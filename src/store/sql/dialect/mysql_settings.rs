//! The settings of MySQL and MariaDB under which the store cannot work, or would damage data.

use super::traits::Settings;
use crate::Error;

pub(super) const SELECT: &str = "SHOW SESSION VARIABLES WHERE Variable_name IN (
    'autocommit', 'binlog_format', 'character_set_client', 'character_set_connection',
    'character_set_results', 'log_bin', 'max_allowed_packet', 'sql_log_bin', 'sql_select_limit')";

/// A statement with a thousand keys of the longest kind needs this much.
const SMALLEST_PACKET: usize = 1 << 20;

/// Checks the store's own connections, and returns the most bytes that a statement may have.
pub(super) fn check(settings: &Settings) -> Result<usize, Error> {
    check_character_sets(settings)?;
    let is = |name, value| settings.get(name).is_some_and(|found| found == value);
    let number = |name| settings.get(name).and_then(|found| found.parse().ok());
    let packet = number("max_allowed_packet").unwrap_or(usize::MAX);
    let refusal = if is("autocommit", "OFF") {
        "autocommit is off on the pool's connections, so leases would never be committed: run \
         `SET autocommit = 1` in the pool's `after_connect`"
    } else if is("binlog_format", "STATEMENT") && is("log_bin", "ON") && is("sql_log_bin", "ON") {
        "binlog_format is STATEMENT, under which the server refuses every write at READ COMMITTED: \
         set it to ROW or MIXED"
    } else if number("sql_select_limit").is_some_and(|limit| limit < i32::MAX as usize) {
        "sql_select_limit is set, so reads would silently miss tasks: set it to DEFAULT, on the \
         server or in the pool's `after_connect`"
    } else if packet < SMALLEST_PACKET {
        "max_allowed_packet is under 1 MiB, which is too small for a batch: raise it"
    } else {
        return Ok(packet);
    };
    Err(Error::Setup(refusal.to_owned()))
}

pub(super) fn check_character_sets(settings: &Settings) -> Result<(), Error> {
    let sets = settings
        .iter()
        .filter(|(name, _)| name.starts_with("character_set_"));
    // An empty value means that results are sent as they are stored.
    match sets
        .into_iter()
        .find(|(_, set)| !matches!(set.as_str(), "utf8mb4" | ""))
    {
        None => Ok(()),
        Some((name, set)) => Err(Error::Setup(format!(
            "the connection's {name} is {set}, which would damage text such as emoji: connect with \
             `charset=utf8mb4`, or with no charset at all"
        ))),
    }
}
