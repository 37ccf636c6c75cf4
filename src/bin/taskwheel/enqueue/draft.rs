//! A task as the command line or a line of a file spells it.

use std::str::FromStr;

use clap::Args;
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;
use taskwheel::{
    Error, Metadata, NewTask,
    frontend::{self, parse_duration},
};

#[derive(Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Draft {
    /// The kind, which names the handler
    #[arg(required_unless_present = "file")]
    kind: Option<String>,
    /// The payload, as JSON: '{"user": 7}', or '"Ada"' for a string [default: null]
    #[arg(allow_negative_numbers = true)]
    #[serde(default, deserialize_with = "json_text")]
    payload: Option<String>,
    /// Add nothing if a task of this kind has this key already
    #[arg(long, value_name = "K")]
    key: Option<String>,
    /// Run it no sooner than this from now, such as 90s, 5m or 2d
    #[arg(long, value_name = "DURATION")]
    delay: Option<String>,
    /// Run it no sooner than this, such as 2030-01-31T09:00:00Z or '2030-01-31 09:00 Asia/Shanghai'
    #[arg(long, value_name = "TIME")]
    run_at: Option<String>,
    /// Within a kind, higher goes first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[serde(default, deserialize_with = "whole_number")]
    priority: Option<i16>,
    /// Override the handler's number of attempts
    #[arg(long, value_name = "N")]
    #[serde(default, deserialize_with = "whole_number")]
    max_attempts: Option<u32>,
    /// Tasks that share a serial key run one at a time, in the order enqueued
    #[arg(long, value_name = "K")]
    serial_key: Option<String>,
    /// Let the tasks behind it under its serial key run even if it fails
    #[arg(long)]
    #[serde(default, deserialize_with = "yes_or_no")]
    continue_on_failure: bool,
    /// A string for the handler and its middleware; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = entry)]
    #[serde(default, deserialize_with = "entries")]
    metadata: Vec<(String, String)>,
}

impl Draft {
    /// The task, if a store would accept it.
    pub(super) fn into_task(self) -> Result<NewTask, Error> {
        let kind = self
            .kind
            .ok_or_else(|| Error::invalid("kind", "it is missing"))?;
        let payload = self.payload.as_deref().unwrap_or("null");
        let mut task =
            NewTask::from_json(kind.trim(), payload).priority(self.priority.unwrap_or(0));
        task = match (&self.delay, &self.run_at) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid(
                    "delay",
                    "give a delay or a time to run at, not both",
                ));
            }
            (Some(delay), None) => task.delay(parse_duration("delay", delay)?),
            (None, Some(time)) => task.run_at(frontend::parse_time("run_at", time, None)?),
            (None, None) => task,
        };
        if let Some(key) = self.key {
            task = task.key(key);
        }
        if let Some(key) = self.serial_key {
            task = task.serial_key(key);
        }
        if self.continue_on_failure {
            task = task.continue_on_failure();
        }
        if let Some(attempts) = self.max_attempts {
            task = task.max_attempts(attempts);
        }
        for (name, value) in self.metadata {
            task = task.metadata(name, value);
        }
        frontend::check_task(&task).map(|()| task)
    }
}

/// As written, since parsing it would round big numbers.
fn json_text<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<String>, D::Error> {
    Ok(Some(<&RawValue>::deserialize(reader)?.get().to_owned()))
}

/// Also `"3"` and `3.0`, as spreadsheets and data frames export it. `"3.000"` may be thousands.
fn whole_number<'de, D, T>(reader: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr,
{
    let read = |raw: &RawValue| {
        let digits = raw.get().trim_matches('"').trim();
        let number = digits.strip_suffix(".0").unwrap_or(digits).parse();
        number.map_err(|_| {
            de::Error::custom(format_args!("{raw} is not a whole number within its range"))
        })
    };
    Option::<&RawValue>::deserialize(reader)?
        .map(read)
        .transpose()
}

/// Also `"TRUE"`, `1` and `null`, as spreadsheets export it.
fn yes_or_no<'de, D: Deserializer<'de>>(reader: D) -> Result<bool, D::Error> {
    let raw = <&RawValue>::deserialize(reader)?;
    match &*raw.get().trim_matches('"').trim().to_lowercase() {
        "true" | "1" => Ok(true),
        "false" | "0" | "null" | "" => Ok(false),
        _ => Err(de::Error::custom(format_args!(
            "{raw} is not true or false"
        ))),
    }
}

fn entries<'de, D: Deserializer<'de>>(reader: D) -> Result<Vec<(String, String)>, D::Error> {
    Ok(Option::<Metadata>::deserialize(reader)?
        .into_iter()
        .flatten()
        .collect())
}

fn entry(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("there is no = in it")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}
