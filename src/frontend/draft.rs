//! A task as the command line, a line of a file or a request spells it.

use std::{str::FromStr, time::Duration};

use chrono::Utc;
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use super::{check_task, parse_duration, parse_time, text::excerpt};
use crate::{Error, Metadata, NewTask, TaskId, Tz, time::later};

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(deny_unknown_fields)]
pub struct Draft {
    /// The kind, which names the handler
    #[cfg_attr(feature = "cli", arg(required_unless_present = "file"))]
    kind: Option<String>,
    /// The payload, as JSON: '{"user": 7}', or '"Ada"' for a string [default: null]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(default, deserialize_with = "json_text")]
    payload: Option<String>,
    /// Add nothing if a task of this kind has this key already
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    key: Option<String>,
    /// Add nothing while a task of this kind with this key is waiting or running
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    unique: Option<String>,
    /// Take the place of the waiting task with this key, or wait for the running one
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    replace: Option<String>,
    /// Replace, and run once this key has been left alone for --quiet, or after --at-most
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    debounce: Option<String>,
    /// How long a debounced key must be left alone
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    quiet: Option<String>,
    /// The longest that a debounced task waits
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    at_most: Option<String>,
    /// Replace, and start this key at most once in --period
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    throttle: Option<String>,
    /// The least time between the starts of a throttled key
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    period: Option<String>,
    /// Run it no sooner than this from now, such as 90s, 5m or 2d
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    delay: Option<String>,
    /// Run it no sooner than this, such as 2030-01-31T09:00:00Z or '2030-01-31 09:00 Asia/Shanghai'
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    run_at: Option<String>,
    /// Start no run later than this from now
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    expires_in: Option<String>,
    /// Start no run later than this time
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    expires_at: Option<String>,
    /// Within a kind, higher goes first [default: 0]
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "N", allow_negative_numbers = true)
    )]
    #[serde(default, deserialize_with = "whole_number")]
    priority: Option<i16>,
    /// Override the handler's number of attempts
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    #[serde(default, deserialize_with = "whole_number")]
    max_attempts: Option<u32>,
    /// Tasks that share a serial key run one at a time, in the order enqueued
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    serial_key: Option<String>,
    /// The tenant, such as a customer's name; the partitions of a kind take turns
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    partition: Option<String>,
    /// Let the tasks behind it under its serial key run even if it fails
    #[cfg_attr(feature = "cli", arg(long))]
    #[serde(default, deserialize_with = "yes_or_no")]
    continue_on_failure: bool,
    /// Run it once these tasks have succeeded, and cancel it if one does not; commas between them
    #[cfg_attr(feature = "cli", arg(long, value_name = "IDS", value_delimiter = ','))]
    #[serde(default, deserialize_with = "ids")]
    after: Vec<TaskId>,
    /// Run it once these tasks have ended, in any way
    #[cfg_attr(feature = "cli", arg(long, value_name = "IDS", value_delimiter = ','))]
    #[serde(default, deserialize_with = "ids")]
    after_finished: Vec<TaskId>,
    /// Split it into so many tasks, which each get the payload and know their shard
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    #[serde(default, deserialize_with = "whole_number")]
    shards: Option<u32>,
    /// A string for the handler and its middleware; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME=VALUE", value_parser = entry))]
    #[serde(default, deserialize_with = "entries")]
    metadata: Vec<(String, String)>,
    #[cfg_attr(feature = "cli", arg(skip))]
    pub(super) status: Option<String>,
    #[cfg_attr(feature = "cli", arg(skip))]
    pub(super) finished_at: Option<String>,
    #[cfg_attr(feature = "cli", arg(skip))]
    #[serde(default, deserialize_with = "whole_number")]
    pub(super) attempts: Option<u32>,
    #[cfg_attr(feature = "cli", arg(skip))]
    pub(super) last_error: Option<String>,
}

impl Draft {
    /// The task, if a store would accept it.
    pub fn into_task(self) -> Result<NewTask, Error> {
        self.into_task_in(None)
    }

    /// Like [`into_task`](Self::into_task), with a zone for the times that name none.
    pub fn into_task_in(self, zone: Option<Tz>) -> Result<NewTask, Error> {
        let kind = (self.kind.as_ref()).ok_or_else(|| Error::invalid("kind", "it is missing"))?;
        let payload = self.payload.as_deref().unwrap_or("null");
        let mut task =
            NewTask::from_json(kind.trim(), payload).priority(self.priority.unwrap_or(0));
        let due;
        (task, due) = match (&self.delay, &self.run_at) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid(
                    "delay",
                    "give a delay or a time to run at, not both",
                ));
            }
            (Some(delay), None) => {
                let delay = parse_duration("delay", delay)?;
                (task.delay(delay), Some(later(Utc::now(), delay)))
            }
            (None, Some(time)) => {
                let time = parse_time("run_at", time, zone)?;
                (task.run_at(time), Some(time))
            }
            (None, None) => (task, None),
        };
        task = match (&self.expires_in, &self.expires_at) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid(
                    "expires_in",
                    "give it or expires_at, not both",
                ));
            }
            (Some(life), None) => task.expires_in(parse_duration("expires_in", life)?),
            (None, Some(time)) => task.expires_at(parse_time("expires_at", time, zone)?),
            (None, None) => task,
        };
        task = self.with_past(self.with_policy(task)?, due, zone)?;
        if let Some(key) = self.key {
            task = task.key(key);
        }
        if let Some(key) = self.serial_key {
            task = task.serial_key(key);
        }
        if let Some(partition) = self.partition {
            task = task.partition(partition.trim());
        }
        if self.continue_on_failure {
            task = task.continue_on_failure();
        }
        if let Some(attempts) = self.max_attempts {
            task = task.max_attempts(attempts);
        }
        if let Some(count) = self.shards {
            task = task.shards(count);
        }
        task = task.after(self.after).after_finished(self.after_finished);
        for (name, value) in self.metadata {
            task = task.metadata(name, value);
        }
        check_task(&task).map(|()| task)
    }

    fn with_policy(&self, mut task: NewTask) -> Result<NewTask, Error> {
        let duration =
            |field, text: &Option<String>, policy, key: &Option<String>| match (text, key) {
                (Some(text), Some(_)) => parse_duration(field, text),
                (None, None) => Ok(Duration::ZERO),
                (None, Some(_)) => Err(Error::invalid(field, format!("{policy} needs it"))),
                (Some(_), None) => {
                    Err(Error::invalid(field, format!("it goes only with {policy}")))
                }
            };
        let quiet = duration("quiet", &self.quiet, "debounce", &self.debounce)?;
        let at_most = duration("at_most", &self.at_most, "debounce", &self.debounce)?;
        let period = duration("period", &self.period, "throttle", &self.throttle)?;
        if let Some(key) = &self.unique {
            task = task.unique(key);
        }
        if let Some(key) = &self.replace {
            task = task.replace(key);
        }
        if let Some(key) = &self.debounce {
            task = task.debounce(key, quiet, at_most);
        }
        if let Some(key) = &self.throttle {
            task = task.throttle(key, period);
        }
        Ok(task)
    }
}

/// As written, since parsing it would round big numbers.
pub(super) fn json_text<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<String>, D::Error> {
    Ok(Some(<&RawValue>::deserialize(reader)?.get().to_owned()))
}

/// Also `"3"` and `3.0`, as spreadsheets and data frames export it. `"3.000"` may be thousands.
fn whole_number<'de, D, T>(reader: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr,
{
    let read = |raw: &RawValue| {
        parse_whole(raw.get()).ok_or_else(|| {
            de::Error::custom(format_args!("{raw} is not a whole number within its range"))
        })
    };
    Option::<&RawValue>::deserialize(reader)?
        .map(read)
        .transpose()
}

fn parse_whole<T: FromStr>(json: &str) -> Option<T> {
    let digits = json.trim().trim_matches('"').trim();
    digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
}

/// An array, one id, or a string with commas. Each id is read as [`whole_number`] reads.
fn ids<'de, D: Deserializer<'de>>(reader: D) -> Result<Vec<TaskId>, D::Error> {
    let raw = <&RawValue>::deserialize(reader)?.get();
    let list = raw
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    if raw == "null" || list.unwrap_or(raw.trim_matches('"')).trim().is_empty() {
        return Ok(Vec::new());
    }
    let id = |item: &str| {
        let mistake = || de::Error::custom(format_args!("{} is not a task's id", excerpt(item)));
        parse_whole(item).ok_or_else(mistake)
    };
    list.unwrap_or(raw).split(',').map(id).collect()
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

#[cfg(feature = "cli")]
fn entry(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("there is no = in it")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}
