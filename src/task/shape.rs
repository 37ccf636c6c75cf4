//! A stored task as JSON, for the API and the command alike.

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::{Status, TaskRecord, stored_json::Stored};
use crate::time::unless_never;

/// The fields under their own names, with [`history`](TaskRecord::history) in place of
/// `failures`. The payload, the checkpoint and the output are JSON values; one that plain SQL left
/// invalid is a string. A `run_at` that stands for never is `null`. The
/// [`workflow`](TaskRecord::workflow) is the store's own record, and is left out.
impl Serialize for TaskRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        macro_rules! fields {
            ($($field:ident)+) => { $(map.serialize_entry(stringify!($field), &self.$field)?;)+ };
        }
        fields!(id kind key partition status priority);
        map.serialize_entry("run_at", &unless_never(self.run_at))?;
        fields!(created_at started_at finished_at);
        fields!(attempts max_attempts recoveries last_error consumer cancel_requested);
        fields!(expires_at failure_cause hook hook_for);
        fields!(policy serial_key blocked holds_line continue_on_failure origin metadata progress);
        fields!(parent);
        let is_pending = self.status == Status::Pending;
        map.serialize_entry("parked_at", &self.parked_at.filter(|_| is_pending))?;
        map.serialize_entry("payload", &Stored::new(&self.payload))?;
        map.serialize_entry("checkpoint", &self.checkpoint.as_deref().map(Stored::new))?;
        map.serialize_entry("output", &self.output.as_deref().map(Stored::new))?;
        map.serialize_entry("history", &self.history())?;
        map.end()
    }
}
