//! The mapping of a [`SqlSchedules`] as JSON, which a service and the command can share.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{SqlSchedules, store::SqlStore};
use crate::{Error, store::sql::schedules::Form};

type Pairs = BTreeMap<String, Value>;

/// Each key stands for the method of that name.
#[derive(Deserialize)]
struct Written {
    table: String,
    on_off: Option<(Value, Value)>,
    #[serde(default)]
    values: BTreeMap<String, Pairs>,
    #[serde(default)]
    fixed: Pairs,
    #[serde(default)]
    filter: Pairs,
    #[serde(default)]
    on_insert: Pairs,
    #[serde(flatten)]
    columns: BTreeMap<String, String>,
}

/// A string without its quotes, or any other value as it is written.
fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

impl SqlSchedules {
    /// The mapping that the `taskwheel` command takes: an object with the `table`, and a key for
    /// each method that is to be called.
    ///
    /// ```
    /// use taskwheel::{SqlSchedules, prelude::*};
    ///
    /// # fn example(store: AnyStore) -> Result<(), taskwheel::Error> {
    /// let jobs = SqlSchedules::from_json(store, r#"{
    ///     "table": "sys_job", "name": "job_name", "cron": "cron_expression",
    ///     "enabled": "status", "on_off": [0, 1],
    ///     "overlap": "concurrent", "values": {"overlap": {"0": "allow", "1": "skip"}},
    ///     "fixed": {"dialect": "quartz"}, "filter": {"job_group": "DEFAULT"}
    /// }"#)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], if the text is not such an object or has an unknown key.
    pub fn from_json<P>(store: SqlStore<P>, json: &str) -> Result<Self, Error> {
        let written: Written = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| Error::invalid("mapping", error.to_string()))?;
        let mut table = Self::new(store, written.table);
        for (key, column) in written.columns {
            table = match key.as_str() {
                "name" => table.name(column),
                "payload_text" => table.payload_text(column),
                "retries" => table.retries(column),
                field => table.column(field.parse()?, column, Form::Same),
            };
        }
        if let Some((on, off)) = &written.on_off {
            table = table.on_off(text(on), text(off));
        }
        for (field, values) in &written.values {
            table = table.values(field.parse()?, values.iter().map(|it| (it.0, text(it.1))));
        }
        for (field, value) in &written.fixed {
            table = table.fixed(field.parse()?, text(value));
        }
        for (column, value) in &written.filter {
            table = table.filter(column, text(value));
        }
        for (column, value) in &written.on_insert {
            table = table.on_insert(column, text(value));
        }
        Ok(table)
    }
}
