//! A stored task as JSON, for the API and the command alike.

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::{TaskRecord, stored_json::Stored};

/// The fields under their own names, with [`history`](TaskRecord::history) in place of
/// `failures`. The payload, the checkpoint and the output are JSON values; one that plain SQL left
/// invalid is a string.
impl Serialize for TaskRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        macro_rules! fields {
            ($($field:ident)+) => { $(map.serialize_entry(stringify!($field), &self.$field)?;)+ };
        }
        fields!(id kind key status priority run_at created_at started_at finished_at);
        fields!(attempts max_attempts recoveries last_error consumer cancel_requested);
        fields!(expires_at failure_cause hook hook_for);
        fields!(policy serial_key blocked holds_line continue_on_failure origin metadata progress);
        fields!(parent parked_at workflow);
        map.serialize_entry("payload", &Stored::new(&self.payload))?;
        map.serialize_entry("checkpoint", &self.checkpoint.as_deref().map(Stored::new))?;
        map.serialize_entry("output", &self.output.as_deref().map(Stored::new))?;
        map.serialize_entry("history", &self.history())?;
        map.end()
    }
}
