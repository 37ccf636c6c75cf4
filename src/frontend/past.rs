//! The fields of a [`Draft`] that say what happened to its task in another system.

use chrono::{DateTime, Utc};

use super::{Draft, parse_time};
use crate::{Error, NewTask, Status, Tz, word::shown};

impl Draft {
    /// `due` is when the draft says that the task is to run, if it says.
    pub(super) fn with_past(
        &self,
        mut task: NewTask,
        due: Option<DateTime<Utc>>,
        zone: Option<Tz>,
    ) -> Result<NewTask, Error> {
        if let Some(attempts) = self.attempts {
            task = task.attempts_used(attempts);
        }
        let error = filled(&self.last_error);
        if let Some(error) = error {
            task = task.last_error(error);
        }
        let status = self.status.as_deref().map(status).transpose()?;
        let time = filled(&self.finished_at).map(|time| parse_time("finished_at", time, zone));
        match (status.unwrap_or(Status::Pending), time.transpose()?) {
            (Status::Pending, None) => Ok(task),
            (Status::Pending, Some(_)) => Err(Error::invalid(
                "finished_at",
                "it goes only with the status succeeded or failed, and this task would run",
            )),
            (status, None) => Err(Error::invalid(
                "finished_at",
                format!("a task that {status} needs it"),
            )),
            (Status::Succeeded, Some(time)) => Ok(task.already_succeeded(time)),
            // Many task tables say FAILED of a row that waits for its retry.
            (_, Some(time)) if due > Some(time) => Err(Error::invalid(
                "status",
                "a failed task is never retried by itself, and this one is due after its failure: \
                 to keep the retry, write pending and no finished_at; if it failed for good, give \
                 no time to run at",
            )),
            (_, Some(time)) => Ok(task.already_failed(time, error.unwrap_or("no error was given"))),
        }
    }
}

/// Exports write a missing value as a blank one.
fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

fn status(word: &str) -> Result<Status, Error> {
    let reason = match &*word.trim().to_lowercase() {
        "pending" => return Ok(Status::Pending),
        "succeeded" | "success" => return Ok(Status::Succeeded),
        "failed" => return Ok(Status::Failed),
        "processing" => {
            "may have taken effect already: wait until it ends, or write pending to run it again, \
             or failed to leave it to an operator"
        }
        _ => "is none of pending, succeeded and failed",
    };
    Err(Error::invalid(
        "status",
        format!("{:?} {reason}", shown(word)),
    ))
}
