//! The JSON answers that are no type of the library's own.

use serde::Serialize;
use siphasher::sip::SipHasher24;

use crate::{Fired, Schedule, ScheduleReport, TaskId};

/// A list is an object, as a page is, so that it can gain fields.
#[derive(Debug, Serialize)]
pub struct List<T> {
    pub items: Vec<T>,
}

/// How many tasks a change applied to.
#[derive(Debug, Serialize)]
pub struct Changed {
    pub count: u64,
}

/// What came of run-now.
#[derive(Debug, Serialize)]
pub struct RunNow {
    /// `None` if the overlap policy skipped it.
    pub task: Option<TaskId>,
    skipped: bool,
}

impl From<Fired> for RunNow {
    fn from(fired: Fired) -> Self {
        let task = match fired {
            Fired::Enqueued(id) => Some(id),
            _ => None,
        };
        let skipped = task.is_none();
        Self { task, skipped }
    }
}

/// A schedule's report, with the version that an edit must quote.
#[derive(Debug, Serialize)]
pub struct Versioned {
    #[serde(flatten)]
    pub report: ScheduleReport,
    version: String,
}

impl From<ScheduleReport> for Versioned {
    fn from(report: ScheduleReport) -> Self {
        let version = version(&report.schedule);
        Self { report, version }
    }
}

/// Changes whenever any field does. It is a hash because plain SQL would not bump a counter.
/// Instances must agree on it whatever built them, which `std::hash` does not promise.
pub(crate) fn version(schedule: &Schedule) -> String {
    let mut bytes = serde_json::to_vec(schedule).unwrap_or_default();
    bytes.extend(schedule.get_payload_json().unwrap_or_default().bytes());
    format!("{:016x}", SipHasher24::new().hash(&bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value is OpenSSL's SipHash-2-4, with a key of zeros, of the JSON and then the payload.
    #[test]
    fn a_version_is_the_same_in_every_build() {
        let schedule = Schedule::new("report", "@daily").payload(7);
        assert_eq!(version(&schedule), "298240847477c8f7");
    }
}
