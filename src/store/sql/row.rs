//! One row of an answer. Reading never fails: plain SQL may have put anything there, and one odd
//! row must not stop the rest of its batch.

use chrono::{DateTime, Utc};

use crate::{TaskId, task::limits::MAX_COUNT, time::LATEST};

/// A NULL, like a value of another type, reads as `None`.
pub(super) trait Row: Send + Sync {
    /// Any integer or boolean, but not a decimal such as a `SUM`.
    fn maybe_int(&self, column: usize) -> Option<i64>;
    fn maybe_bytes(&self, column: usize) -> Option<&[u8]>;
    /// Microseconds since 1970.
    fn maybe_micros(&self, column: usize) -> Option<i64>;
}

impl dyn Row {
    pub(super) fn int(&self, column: usize) -> i64 {
        self.maybe_int(column).unwrap_or_default()
    }

    pub(super) fn flag(&self, column: usize) -> bool {
        self.int(column) != 0
    }

    pub(super) fn id(&self, column: usize) -> TaskId {
        TaskId::new(self.int(column))
    }

    pub(super) fn size(&self, column: usize) -> usize {
        usize::try_from(self.int(column)).unwrap_or_default()
    }

    pub(super) fn maybe_count(&self, column: usize) -> Option<u32> {
        Some(self.maybe_int(column)?.clamp(0, MAX_COUNT.into()) as u32)
    }

    pub(super) fn count(&self, column: usize) -> u32 {
        self.maybe_count(column).unwrap_or_default()
    }

    pub(super) fn maybe_text(&self, column: usize) -> Option<String> {
        Some(String::from_utf8_lossy(self.maybe_bytes(column)?).into_owned())
    }

    pub(super) fn text(&self, column: usize) -> String {
        self.maybe_text(column).unwrap_or_default()
    }

    /// Bytes that are not UTF-8 become NULs, which no JSON holds: a guess might pay a wrong bill.
    pub(super) fn maybe_json(&self, column: usize) -> Option<String> {
        let bytes = self.maybe_bytes(column)?;
        Some(match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => String::from_utf8_lossy(bytes).replace('\u{fffd}', "\0"),
        })
    }

    pub(super) fn maybe_time(&self, column: usize) -> Option<DateTime<Utc>> {
        let micros = self
            .maybe_micros(column)?
            .clamp(0, LATEST.timestamp_micros());
        DateTime::from_timestamp_micros(micros)
    }

    pub(super) fn time(&self, column: usize) -> DateTime<Utc> {
        self.maybe_time(column).unwrap_or_default()
    }
}
