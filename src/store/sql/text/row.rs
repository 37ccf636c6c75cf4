//! One row of an answer, read by the names of its columns.
//!
//! No value makes a read fail: plain SQL may have put anything there, and one odd row must not
//! stop the rest of its batch.

use chrono::{DateTime, Utc};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Status, TaskId, task::limits::MAX_COUNT, time::LATEST};

/// The name of a column. To ask for one that the statement does not select is a bug, and panics.
pub(crate) type Column = &'static str;

/// A driver's row. A NULL, like a value of another type, reads as `None`.
pub(crate) trait RowValues: Send + Sync {
    /// Any integer or boolean, but not a decimal such as a `SUM`.
    fn maybe_int(&self, column: Column) -> Option<i64>;
    fn maybe_bytes(&self, column: Column) -> Option<&[u8]>;
    /// A time, as microseconds since 1970.
    fn maybe_micros(&self, column: Column) -> Option<i64>;
}

pub(crate) type Row = Box<dyn RowValues>;

impl dyn RowValues {
    pub(crate) fn int(&self, column: Column) -> i64 {
        self.maybe_int(column).unwrap_or_default()
    }

    pub(crate) fn flag(&self, column: Column) -> bool {
        self.int(column) != 0
    }

    pub(crate) fn id(&self) -> TaskId {
        TaskId::new(self.int("id"))
    }

    /// The schema allows no other word, so the fallback only keeps a damaged row from running.
    pub(crate) fn status(&self) -> Status {
        self.text("status").parse().unwrap_or(Status::Failed)
    }

    pub(crate) fn size(&self, column: Column) -> usize {
        usize::try_from(self.int(column)).unwrap_or_default()
    }

    pub(crate) fn maybe_count(&self, column: Column) -> Option<u32> {
        Some(self.maybe_int(column)?.clamp(0, MAX_COUNT.into()) as u32)
    }

    pub(crate) fn count(&self, column: Column) -> u32 {
        self.maybe_count(column).unwrap_or_default()
    }

    pub(crate) fn maybe_text(&self, column: Column) -> Option<String> {
        Some(String::from_utf8_lossy(self.maybe_bytes(column)?).into_owned())
    }

    pub(crate) fn text(&self, column: Column) -> String {
        self.maybe_text(column).unwrap_or_default()
    }

    /// Bytes that are not UTF-8 become NULs, which no JSON holds: a guess might pay a wrong bill.
    pub(crate) fn maybe_json(&self, column: Column) -> Option<String> {
        let bytes = self.maybe_bytes(column)?;
        Some(match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => String::from_utf8_lossy(bytes).replace('\u{fffd}', "\0"),
        })
    }

    /// A collection that [`json_unless_empty`] wrote.
    pub(crate) fn collection<T: DeserializeOwned + Default>(&self, column: Column) -> T {
        self.maybe_bytes(column)
            .and_then(|json| serde_json::from_slice(json).ok())
            .unwrap_or_default()
    }

    pub(crate) fn maybe_time(&self, column: Column) -> Option<DateTime<Utc>> {
        let micros = self.maybe_micros(column)?;
        DateTime::from_timestamp_micros(micros.clamp(0, LATEST.timestamp_micros()))
    }

    pub(crate) fn time(&self, column: Column) -> DateTime<Utc> {
        self.maybe_time(column).unwrap_or_default()
    }
}

/// A collection as it is stored: JSON, or NULL if it is empty.
pub(crate) fn json_unless_empty<T: Serialize + Default + PartialEq>(
    collection: &T,
) -> Option<String> {
    (*collection != T::default()).then(|| serde_json::to_string(collection).ok())?
}
