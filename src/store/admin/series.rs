//! Throughput and backlog over time, worked out from the tasks that are still kept.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;

use super::{TaskFilter, batch_limit::check_batch};
use crate::{Error, Status, TaskRecord};

/// Which stretch of the recent past to chart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct SeriesRequest {
    /// One kind, or all.
    pub kind: Option<String>,
    /// The time that each point covers: whole seconds, from one second to one day.
    pub step: Duration,
    /// How many points: from 1 to 1,000.
    pub points: usize,
}

impl Default for SeriesRequest {
    /// The last hour, by the minute.
    fn default() -> Self {
        Self::new(Duration::from_secs(60), 60)
    }
}

impl SeriesRequest {
    /// The last `points` steps, over all kinds.
    pub fn new(step: Duration, points: usize) -> Self {
        Self {
            kind: None,
            step,
            points,
        }
    }

    /// Only this kind.
    pub fn kind(mut self, kind: impl AsRef<str>) -> Self {
        self.kind = Some(kind.as_ref().trim().to_owned());
        self
    }

    /// The check that a store makes before it reads.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the field that is past its limit.
    pub fn validate(&self) -> Result<(), Error> {
        let step_seconds = self.step.as_secs();
        if !(1..=86_400).contains(&step_seconds) || self.step.subsec_nanos() > 0 {
            let reason = "it is not a whole number of seconds between one second and one day";
            return Err(Error::invalid("step", reason));
        }
        if self.points == 0 {
            return Err(Error::invalid("points", "a series has at least one"));
        }
        check_batch("points", self.points)?;
        let kind = self.kind.as_deref().unwrap_or_default();
        TaskFilter::new().kind(kind).validate()
    }

    /// The series at the store's time `now`, with nothing counted yet.
    ///
    /// # Errors
    ///
    /// Those of [`validate`](Self::validate).
    pub fn empty(&self, now: DateTime<Utc>) -> Result<Series, Error> {
        self.validate()?;
        let step_seconds = self.step.as_secs();
        let step = step_seconds as i64;
        let last = now.timestamp() - now.timestamp().rem_euclid(step);
        let point = |back| Point {
            at: DateTime::UNIX_EPOCH + TimeDelta::seconds(last - back * step),
            ..Point::default()
        };
        Ok(Series {
            now,
            step_seconds,
            points: (0..self.points as i64).rev().map(point).collect(),
            sampled: false,
        })
    }
}

/// Throughput and backlog over time. Tasks that were deleted or pruned no longer count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Series {
    /// The store's time, which falls within the last point.
    pub now: DateTime<Utc>,
    /// The time that each point covers.
    pub step_seconds: u64,
    /// Oldest first.
    pub points: Vec<Point>,
    /// Whether there were too many tasks to read, so that the numbers are estimates.
    pub sampled: bool,
}

/// One step of a [`Series`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Point {
    /// When the step starts: a multiple of its length since the Unix epoch.
    pub at: DateTime<Utc>,
    /// The tasks that succeeded in it.
    pub succeeded: u64,
    /// The tasks that failed for good in it.
    pub failed: u64,
    /// The tasks that were past their time and unfinished at its end.
    pub backlog: u64,
}

impl Series {
    /// Counts one more task.
    pub fn count(&mut self, task: &TaskRecord) {
        let due_at = task.run_at.max(task.created_at);
        self.count_alike(1, task.status, due_at, task.finished_at);
    }

    /// Counts `tasks` that fell due in one step and finished in one step.
    pub(crate) fn count_alike(
        &mut self,
        tasks: u64,
        status: Status,
        due_at: DateTime<Utc>,
        finished_at: Option<DateTime<Utc>>,
    ) {
        // How many steps have started by then; 0 is before the series.
        let started = |time| self.points.partition_point(|point| point.at <= time);
        let (due, finished) = (started(due_at), finished_at.map(started));
        let waited_until = finished.map_or(self.points.len(), |step| step.saturating_sub(1));
        if due_at <= self.now {
            let waiting = self.points.iter_mut().take(waited_until);
            for point in waiting.skip(due.saturating_sub(1)) {
                point.backlog += tasks;
            }
        }
        match (finished, status) {
            (Some(step @ 1..), Status::Succeeded) => self.points[step - 1].succeeded += tasks,
            (Some(step @ 1..), Status::Failed) => self.points[step - 1].failed += tasks,
            _ => {}
        }
    }
}
