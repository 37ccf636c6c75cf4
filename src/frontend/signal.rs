//! A signal as a request, a form or a command line spells it.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::draft::json_text;
use crate::{
    Error, TaskAdmin, TaskId, TaskStoreExt,
    task::{
        json,
        limits::{STEP_BYTES, check_name},
    },
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    /// The task, unless `kind` and `key` name it.
    #[serde(skip)]
    pub id: Option<TaskId>,
    pub kind: Option<String>,
    pub key: Option<String>,
    pub name: String,
    /// JSON text. Without one, the value is `null`.
    #[serde(default, deserialize_with = "json_text")]
    pub value: Option<String>,
}

/// What came of a [`Signal`].
#[derive(Debug, Serialize)]
pub struct Signalled {
    pub task: TaskId,
    /// `false` if it came too late.
    pub accepted: bool,
}

impl Signalled {
    pub const TOO_LATE: &str =
        "the task has this signal already, has stopped waiting for it, or has succeeded";
}

impl Signal {
    pub async fn send(&self, store: &dyn TaskAdmin) -> Result<Signalled, Error> {
        check_name("name", self.name.trim())?;
        let value = json::check("value", self.value.as_deref().unwrap_or("null"), STEP_BYTES)?;
        let value = RawValue::from_string(value).map_err(Error::store)?;
        let task = match (self.id, &self.kind, &self.key) {
            (Some(id), None, None) => id,
            (None, Some(kind), Some(key)) => store.find_task_by_key(kind, key).await?.id,
            (id, kind, _) => {
                let field = if id.is_some() {
                    "id"
                } else if kind.is_some() {
                    "key"
                } else {
                    "kind"
                };
                return Err(Error::invalid(
                    field,
                    "name the task either by its id, or by its kind and key",
                ));
            }
        };
        let accepted = store.signal(task, &self.name, value).await?;
        Ok(Signalled { task, accepted })
    }
}
