//! A signal as a request, a form or a command line spells it.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::draft::json_text;
use crate::{
    Error, StepKind, TaskAdmin, TaskId, TaskStoreExt,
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
    /// Whether the task was waiting for a signal of this name. If not, the name may be misspelled.
    pub awaited: bool,
}

impl Signalled {
    pub const TOO_LATE: &str =
        "the task has this signal already, has stopped waiting for it, or has succeeded";
    pub const NOT_AWAITED: &str = "The task was not waiting for a signal of this name. It keeps the signal, in case it does later";
}

impl Signal {
    pub async fn send(&self, store: &dyn TaskAdmin) -> Result<Signalled, Error> {
        check_name("name", self.name.trim())?;
        let value = json::check("value", self.value.as_deref().unwrap_or("null"), STEP_BYTES)?;
        let value = RawValue::from_string(value).map_err(Error::store)?;
        let task = match (self.id, &self.kind, &self.key) {
            (Some(id), None, None) => store.find_task(id).await?,
            (None, Some(kind), Some(key)) => store.find_task_by_key(kind, key).await?,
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
        let mut waits = task.workflow().waits.iter();
        let awaited = waits.any(|it| it.kind == StepKind::Signal && it.name == self.name.trim());
        let accepted = store.signal(task.id, &self.name, value).await?;
        Ok(Signalled {
            task: task.id,
            accepted,
            awaited: awaited && accepted && !task.status.is_finished(),
        })
    }
}
