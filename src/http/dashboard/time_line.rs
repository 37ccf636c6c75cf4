//! Where the steps of a task lie between its enqueue and its end.

use chrono::{DateTime, Utc};

use super::text;
use crate::{StepReport, StepState, TaskRecord, time::between};

/// The most steps that are drawn, apart from those that are still open.
const DRAWN: usize = 200;

pub(super) struct TimeLine<'a> {
    pub(super) start: DateTime<Utc>,
    pub(super) end: DateTime<Utc>,
    pub(super) bars: Vec<Bar<'a>>,
    /// How many earlier steps are not drawn.
    pub(super) left_out: u64,
}

pub(super) struct Bar<'a> {
    pub(super) step: &'a StepReport,
    pub(super) tone: &'static str,
    /// Its ends, as percentages of the line.
    pub(super) from: String,
    pub(super) to: String,
    /// Blank if its end is not known.
    pub(super) duration: String,
}

impl<'a> TimeLine<'a> {
    pub(super) fn new(task: &TaskRecord, steps: &'a [StepReport], now: &DateTime<Utc>) -> Self {
        let is_open =
            |step: &StepReport| matches!(step.state, StepState::Waiting | StepState::Running);
        let end_of = |step: &StepReport| step.finished_at.or(is_open(step).then_some(*now));
        let start = task.created_at;
        let end = steps
            .iter()
            .filter_map(end_of)
            .fold(task.finished_at.unwrap_or(*now), Ord::max);
        let place = |time| {
            let share =
                between(start, time).as_secs_f64() / between(start, end).as_secs_f64().max(1e-6);
            format!("{:.2}%", share.min(1.0) * 100.0)
        };
        let first = steps.len().saturating_sub(DRAWN);
        let drawn = steps
            .iter()
            .enumerate()
            .filter(|&(at, step)| at >= first || is_open(step));
        let bars = Vec::from_iter(drawn.map(|(_, step)| Bar {
            step,
            tone: tone(step),
            from: place(step.started_at),
            to: place(end_of(step).unwrap_or(step.started_at)),
            duration: text::or_blank(end_of(step).map(|end| text::elapsed(&step.started_at, &end))),
        }));
        let left_out = (steps.len() - bars.len()) as u64;
        Self {
            start,
            end,
            bars,
            left_out,
        }
    }
}

fn tone(step: &StepReport) -> &'static str {
    let counts = step.children.as_ref().map(|children| &children.counts);
    match step.state {
        StepState::Done if counts.is_some_and(|it| it.failed > 0) => "bad",
        StepState::Done if counts.is_some_and(|it| it.cancelled > 0) => "warn",
        StepState::Done | StepState::Sent => "good",
        StepState::Waiting | StepState::Running => "info",
        StepState::TimedOut => "warn",
        StepState::Abandoned => "quiet",
    }
}
